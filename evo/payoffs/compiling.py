"""`jax.jit`, with the options that this project's kernels want."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax

F = TypeVar("F", bound=Callable[..., Any])


def compiled(*static: str, donate: str | None = None) -> Callable[[F], F]:
    """Compile a function that is called from the host. `static` names its fixed arguments."""
    # XLA stops at 256-bit vectors unless told; hashing and comparing run twice as fast on 512.
    options = {"xla_cpu_prefer_vector_width": 512}
    return lambda function: jax.jit(
        function, static_argnames=static, donate_argnames=donate, compiler_options=options
    )  # type: ignore[return-value]
