"""Frozen dataclasses that can be passed to compiled functions."""

from dataclasses import dataclass, fields
from typing import Annotated, TypeAlias, TypeVar, dataclass_transform, get_type_hints

import jax

T = TypeVar("T")

Static: TypeAlias = Annotated[T, "static"]
"""Marks a field as part of the compiled program, and not one of its inputs."""


@dataclass_transform(frozen_default=True)
def pytree(cls: type[T]) -> type[T]:
    cls = dataclass(frozen=True)(cls)
    hints, names = get_type_hints(cls, include_extras=True), [f.name for f in fields(cls)]  # type: ignore[arg-type]
    static = [name for name in names if "static" in getattr(hints[name], "__metadata__", ())]
    inputs = [name for name in names if name not in static]
    return jax.tree_util.register_dataclass(cls, inputs, static)
