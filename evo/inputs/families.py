"""Find the family that a user means: by name, in a Python file, or as an object."""

from functools import lru_cache
from os import PathLike
from typing import TypeAlias

import jax
import numpy as np

from evo.core.engine import require
from evo.core.game import Game, Seat
from evo.inputs.python_files import defined_in, split_address
from evo.inputs.settings import PYTHON, checked
from evo.strategies import functions
from evo.strategies.errors import InputError, quoted
from evo.strategies.families import FAMILIES, Family
from evo.strategies.functions import MOST_DECISIONS, Functions, Neural, Own, Polyline
from evo.strategies.network import PERCEPTRON, Network, SharedNetwork
from evo.strategies.parametric import sketched
from evo.strategies.state_families import OwnOfState, StateNetwork, takes_state

FamilySpec: TypeAlias = str | PathLike[str] | functions.Family

_FUNCTIONS = {family.name: family for family in (Neural, Polyline)}


def families_of(game: Game, spec: FamilySpec) -> tuple[Family, ...]:
    """Returns the family fitted to each role, for a `spec` that `settings.checked` has passed."""
    if spec in FAMILIES:
        require(game, "table family" if spec == "table" else "threshold family", f"family {spec}")
    name = "of your own"
    if spec == SharedNetwork.name:
        name, spec = SharedNetwork.name, PERCEPTRON
    if isinstance(spec, str) and spec not in (*FAMILIES, *_FUNCTIONS):
        file, wanted = split_address(spec)
        name = f"{file.name}:{wanted}" if wanted else file.name
        spec = defined_in(file, wanted, functions.Family, "family", "set one to evo.Family(…)")
    assert not isinstance(spec, PathLike)
    if isinstance(spec, Network):
        require(game, "network family", f"family {name}")
    return tuple(_fitted(seat, spec, name) for seat in game.roles)


def named_families(game: Game, spec: FamilySpec | None) -> tuple[Family, ...]:
    """Returns each role's family for an unchecked option, or () if it was left out."""
    return () if spec is None else families_of(game, checked("family", spec))


def saved_as(spec: FamilySpec) -> str:
    """Returns the family's name for a run's configuration, with any path made absolute."""
    if isinstance(spec, functions.Family):
        return PYTHON
    file, name = split_address(str(spec))
    return f"{file.resolve()}{f':{name}' if name else ''}" if file.suffix else str(spec)


def fingerprint(family: Functions) -> float:
    """Returns a checksum of the family's example parameters and of the strategy they give."""
    areas = np.asarray(family.sampled(sketched(family.apply(family.example))))
    numbers = np.concatenate([leaf.ravel() for leaf in (areas, *jax.tree.leaves(family.example))])
    return float(numbers @ np.cos(np.arange(len(numbers))))


@lru_cache(maxsize=64)
def _fitted(seat: Seat, spec: FamilySpec, name: str) -> Family:
    if spec in ("threshold", "mixed") and not seat.layout.two_way:
        raise InputError(
            f"family {spec} needs two actions, and {seat.name} has {seat.actions}: "
            "use --family table"
        )
    if isinstance(spec, str) and spec in FAMILIES:
        return FAMILIES[spec](seat.layout)
    if isinstance(spec, Network):
        network = StateNetwork if seat.layout.has_state else SharedNetwork
        return _tried(network(seat.layout, histories=seat.histories, source=spec, name=name))
    if len(seat.decisions) > MOST_DECISIONS:
        raise InputError(
            f"seat {quoted(seat.name)} has {len(seat.decisions):,} decisions, and a family of "
            f"functions takes {MOST_DECISIONS}: use --family table or network"
        )
    if not isinstance(spec, functions.Family):
        return _FUNCTIONS[str(spec)](seat.layout)
    if takes_state(spec) and seat.layout.has_state:
        family = OwnOfState(seat.layout, source=spec, name=name)
        family.check(family.example)
        return family
    return _tried(Own(seat.layout, source=spec, name=name))


def _tried(family: Functions) -> Functions:
    sketched(family.apply(family.example))  # any mistake shows now, before there is work to lose
    return family
