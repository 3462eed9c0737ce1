"""Work out what a strategy of any kind does at every information set of a listed game."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from evo.core.game import Game, Profile
from evo.engines.stochastic.model import Model, graph_in, model_of
from evo.listeners import if_slow
from evo.strategies import chances, shapes
from evo.strategies.arrays import Array, ratio
from evo.strategies.by_state import (
    Learned,
    Rule,
    Ruled,
    Situation,
    among_offered,
    cells_of,
)
from evo.strategies.curve import Curve
from evo.strategies.domain import Domain
from evo.strategies.errors import InputError, quoted, unknown
from evo.strategies.functions import Family
from evo.strategies.state_families import OwnOfState, illegal
from evo.strategies.state_tables import StateTable
from evo.strategies.states import spelt
from evo.tracing.menus import Menu
from evo.tracing.questions import action_value

_BLOCK, _DUST = 2**12, 1e-12


def profile_of(game: Game, strategies: Profile) -> Array:
    """Returns the chance (E,) of every entry, given one strategy for each seat."""
    listing = graph_in(game).listing
    profile = np.zeros(len(listing.entry_sets))
    for seat, strategy in enumerate(strategies):
        profile[listing.entries_of(seat)] = chances_of(game, strategy, seat)
    return profile


def chances_of(game: Game, strategy: Curve, seat: int) -> Array:
    """Returns the chance of each of the seat's entries. Runs on the host."""
    if isinstance(strategy, Ruled) and strategy.rule:
        return by_rule(game, strategy.rule, seat)
    graph, layout = graph_in(game), game.seats[seat].layout
    sets, entries = graph.listing.sets, graph.listing.entries_of(seat)
    own, actions = graph.listing.entry_sets[entries], sets.actions[entries]
    if isinstance(strategy, Learned):
        distinct, places = np.unique(own, return_inverse=True)
        found = chances.in_blocks(
            lambda some: _weights(strategy, graph.situations(some, game.seats[seat].actions)),
            distinct,
            _BLOCK,
        )
        if not np.isfinite(weights := found[places, actions]).all():
            raise illegal(getattr(strategy.family, "name", ""))
    else:
        cells = cells_of(layout, sets.decisions[own], sets.cards[own])
        weights = strategy.by_cell(layout.cells())[sets.decisions[own], cells, actions]
        weights = np.where(weights > _DUST, weights, 0)
    return ratio(weights, np.bincount(own, weights)[own], 1 / np.diff(sets.starts)[own])


@lru_cache(maxsize=8)
def by_rule(game: Game, rule: Rule, seat: int) -> Array:
    """Returns `chances_of` a strategy that follows this `rule`."""
    graph, model, source = graph_in(game), model_of(game), rule.source
    if isinstance(source, StateTable):
        return source.on(graph.listing, seat)
    if isinstance(source, Learned):
        return chances_of(game, source, seat)
    if (member := as_member(game, rule, seat)) is not None:
        return chances_of(game, member, seat)
    sets, own = graph.listing.sets, np.flatnonzero(graph.listing.sets.seats == seat)
    states = model.coding.states(graph.listing.rows[sets.states[own]])
    each = zip(states, graph.menus[own].tolist(), sets.cards[own].tolist(), strict=True)
    found, report = list[float](), if_slow("reading a strategy")
    with blamed(source):
        for done, (state, menu, card) in enumerate(each):
            found += called(model, source, state, model.step.menus.menus[menu], card)
            report(done / len(own), "state by state")
    return np.array(found)


@lru_cache(maxsize=64)
def as_member(game: Game, rule: Rule, seat: int) -> Learned | None:
    """Returns a function `(card, state)` as a `Learned` strategy, if JAX can trace it; else None.

    That is only tried in a game that is large enough to have been traced itself.
    """
    function, model, layout = rule.source, model_of(game), game.seats[seat].layout
    if not callable(function) or model.tree is None or not model.coding.is_numeric:
        return None

    def apply(params: Any, card: Array, state: Any) -> Array:
        found = jax.numpy.asarray(function(card, state))
        if found.dtype.kind not in "bf":  # a whole number may be an action
            raise TypeError
        return found

    family = OwnOfState(layout, source=Family(lambda key: 0.0, apply))
    try:
        member = family.resolved(family.example)
    except InputError:
        return None
    space, traced = family.space, np.asarray(family.sampled(member))
    with blamed(function):
        for n, state in enumerate(model.coding.states(space.rows)):
            offered = np.flatnonzero(space.offered[n]).tolist()
            menu = Menu(seat, int(space.decisions[n]), tuple(offered))
            plain = called(model, function, state, menu, int(space.cards[n]))
            if not np.allclose(plain, traced[n, offered], atol=1e-6):
                return None
    return member  # type: ignore[return-value]


def blamed(function: Any) -> Any:
    """Returns a context that reports any error as one in this strategy's function."""
    name = getattr(function, "__name__", "<lambda>")
    return chances.blaming(
        "a strategy's function" if name == "<lambda>" else quoted(name), function
    )


def called(
    model: Model, function: Callable[[Any, Any], Any], state: Hashable, menu: Menu, card: int
) -> list[float]:
    """Returns the chance of each action on the `menu`, from a user's function `(card, state)`.

    It may return an action, a dict of chances by action, or chances as a function of a card does.
    """
    asked = model.step.menus.decisions[menu.seat][menu.decision]
    returned, names = function(card, state), [asked.names[action] for action in menu.actions]
    if type(returned) in (bool, float) and len(names) == 2 and 0 <= returned <= 1:
        return [1.0 * returned, 1.0 - returned]

    def place(action: Any) -> int | None:
        number = asked.actions.get(action_value(action))
        if number in menu.actions:
            return menu.actions.index(number)
        return names.index(action) if isinstance(action, str) and action in names else None

    try:
        entries = returned if isinstance(returned, tuple) else (returned,)
        are_chances = isinstance(returned, list | np.ndarray | jax.Array | np.bool_ | bool) or any(
            isinstance(entry, float | np.floating) for entry in entries
        )
        if not (are_chances or isinstance(returned, Mapping)) and place(returned) is not None:
            return [float(n == place(returned)) for n in range(len(names))]
        if isinstance(returned, str | Mapping):
            given = {returned: 1} if isinstance(returned, str) else returned
            for action in (x for x in given if given[x] and place(x) is None):
                raise unknown("action", str(action), names)
            places = {place(action): chance for action, chance in given.items()}
            returned = [places.get(n, 0.0) for n in range(len(names))]
        elif np.shape(returned) == (len(asked.names),) != (len(names),):
            weights = np.asarray(returned, float)[list(menu.actions)]
            returned = among_offered(weights, np.ones(len(names)))
        elif (
            not are_chances
            and np.ndim(returned) == 0
            and (len(names) > 2 or returned not in (0, 1))
        ):
            raise unknown("action", str(returned), names)
        domain = Domain(tuple(names))
        found = chances.as_chances(returned, domain, np)
        return chances.checked(found[None], np.ones(1), domain)[0].tolist()  # type: ignore[no-any-return]
    except InputError as error:
        raise InputError(f"in state {quoted(spelt(state))}, {error}") from None


@jax.jit
def _weights(strategy: Learned, situations: Situation) -> Array:
    return strategy.weights(situations)


def simplest(game: Game, seat: int, found: Array) -> Curve:
    """Returns the chances of the seat's entries as a strategy: a plain curve if they are one."""
    graph, layout = graph_in(game), game.seats[seat].layout
    sets, entries = graph.listing.sets, graph.listing.entries_of(seat)
    own, cells = graph.listing.entry_sets[entries], layout.cells()
    table = np.zeros((*np.diff(cells).shape, layout.legal.shape[-1]))
    places = sets.decisions[own], cells_of(layout, sets.decisions[own], sets.cards[own])
    table[*places, sets.actions[entries]] = found
    totals = table.sum(axis=-1, keepdims=True)
    if (np.minimum(totals, np.abs(totals - 1)) < _DUST).all():
        uniform = shapes.constant(layout).heights
        # A card that never comes up copies the next one up, so that a threshold is a card.
        table = shapes.filled(ratio(table, totals, uniform)[:, ::-1], totals[:, ::-1, 0] > 0)
        curve = Curve.table(layout, table[:, ::-1])
        if np.abs(chances_of(game, curve, seat) - found).max(initial=0) < 1e-15:
            return curve
    return Ruled.of(StateTable(graph.listing, seat, found), layout)
