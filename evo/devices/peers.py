"""Keep the processes of a cluster in step. A process on its own is the first, and never waits.

Every process must join the same round robins. So none decides from the disk, which the first is
writing to: the first decides, and tells the others.
"""

import itertools
import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax

from evo.strategies.errors import InputError

Plain = TypeVar("Plain", bound=bool | str | None)

PATIENCE_SECONDS = 7 * 24 * 3600
"""For a process that is slow. One that is lost is found by its heartbeat, much sooner."""

_turns = itertools.count()


def is_first() -> bool:
    return not jax.distributed.is_initialized() or _cluster().process_id == 0


def from_first(decide: Callable[[], Plain]) -> Plain:
    """Call `decide` in the first process only. All get its answer, or its `InputError`."""
    if not jax.distributed.is_initialized():
        return decide()
    key = f"evo/{next(_turns)}"
    if is_first():
        try:
            outcome: dict[str, object] = {"answer": decide(), "refusal": None}
        except InputError as error:
            outcome = {"refusal": str(error)}
        _cluster().client.key_value_set(key, json.dumps(outcome))
    told = _heard(key)
    if told["refusal"]:
        raise InputError(told["refusal"])
    return told["answer"]  # type: ignore[no-any-return]


def from_all(own: dict[str, str]) -> list[dict[str, str]]:
    """What each process of the cluster gives, in order."""
    key = f"evo/{next(_turns)}"
    _cluster().client.key_value_set(f"{key}/{_cluster().process_id}", json.dumps(own))
    return [_heard(f"{key}/{process}") for process in range(_cluster().num_processes)]


def all_arrive(seconds: int) -> bool:
    """Whether every process of the cluster calls this too, within `seconds`."""
    try:
        _cluster().client.wait_at_barrier("evo/end", 1000 * seconds)
    except jax.errors.JaxRuntimeError:
        return False
    return True


def _heard(key: str) -> Any:
    return json.loads(_cluster().client.blocking_key_value_get(key, 1000 * PATIENCE_SECONDS))


def _cluster() -> Any:
    """JAX keeps its key-value store private, so nothing but a cluster depends on it."""
    from jax._src.distributed import global_state

    return global_state
