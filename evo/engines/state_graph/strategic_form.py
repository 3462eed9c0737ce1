"""List the extreme equilibria of a small two-player tree, through its reduced strategic form.

A pure strategy chooses only at the information sets that its own choices do not rule out. A
strategy is held as a realisation plan: for each of a seat's sequences, the chance that it plays it.
Mixtures with the same plan play alike (Kuhn, 1953), so they count as one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from math import lcm, prod
from typing import NamedTuple, TypeAlias

import numpy as np

from evo.algebra.rationals import rational
from evo.core.game import Game
from evo.engines.normal_form import enumeration
from evo.engines.state_graph.graph import CHANCE, Graph, Layer
from evo.engines.state_graph.histories import Histories, Sequences, behaviour, histories
from evo.engines.unfolded import table_of, unfolded
from evo.strategies import shapes
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve

Plan: TypeAlias = tuple[Fraction, ...]

_MOST_HISTORIES, _MOST_CELLS = 2**18, 2**16
_fractions = np.vectorize(rational, [object])


class Unlisted(Exception):
    """A game's equilibria cannot be listed. The message says why, worded to follow its name."""


class Equilibrium(NamedTuple):
    strategies: tuple[Curve, ...]
    values: tuple[Fraction, ...]


def equilibria(game: Game) -> list[Equilibrium]:
    """Returns every extreme equilibrium exactly, the least mixed first, or raises `Unlisted`."""
    found = _exact_histories(game)
    rows, columns = map(_pure_plans, found.seats)
    # Over a common denominator, the products below are of whole numbers, which is far quicker.
    paid = found.odds * _fractions(found.payoffs + np.c_[[*game.units.offsets]])
    scale = lcm(*(x.denominator for x in paid.flat))
    forms = np.zeros((2, rows.shape[1], columns.shape[1]), object)
    for form, own in zip(forms, paid, strict=True):
        np.add.at(form, tuple(found.sequences), np.array([int(x * scale) for x in own], object))
    table = np.stack([rows @ form @ columns.T for form in forms])
    if game.units.opposed:
        ours, theirs = enumeration.optimal_strategies(table[0])
        pairs = list(product(_corners(ours, rows), _corners(theirs, columns)))
    else:
        mixed = enumeration.every_equilibrium(table)
        pairs = _extreme_pairs([(_plan(x, rows), _plan(y, columns)) for x, y in mixed])
    if len(pairs) > enumeration.MOST_EQUILIBRIA:
        raise Unlisted(f"has over {enumeration.MOST_EQUILIBRIA:,} of them")
    pairs.sort(key=lambda pair: (-(pair[0] + pair[1]).count(Fraction(0)), pair))
    first, second = (_behaviour(game, found.seats, index) for index in (0, 1))
    return [
        Equilibrium(
            (first(x), second(y)),
            tuple(Fraction(np.array(x) @ form @ np.array(y), scale) for form in forms),
        )
        for x, y in pairs
    ]


def _exact_histories(game: Game) -> Histories:
    """Returns the histories with exact probabilities. Raises `Unlisted` before the slow part."""
    if len(game.seats) != 2:
        raise Unlisted(f"has {len(game.seats)} seat{'s' * (len(game.seats) > 1)}")
    if game.is_repeated:
        raise Unlisted("is repeated")
    graph = game.unfold() if game.is_linear else None
    domains = (domain for seat in game.seats for domain in seat.layout.domains)
    if not isinstance(graph, Graph) or graph.lost or any(x.every_card is None for x in domains):
        raise Unlisted("has no small, finite tree")
    if (found := histories(game, graph, _MOST_HISTORIES)) is None:
        raise Unlisted(f"has over {_MOST_HISTORIES:,} histories")
    for seat in found.seats:
        if seat.forgets:
            raise Unlisted("has a seat that forgets, whose mixtures are no behaviour strategies")
    height, width = map(_count, found.seats)
    if height * width > _MOST_CELLS or not (
        game.units.opposed or enumeration.can_list(height, width)
    ):
        size = " × ".join(f"{x:,}" if x < 10**9 else "over 10⁹" for x in (height, width))
        raise Unlisted(f"has {size} pure strategies, which is too many")
    exact = replace(graph, start=_fractions(graph.start), layers=tuple(map(_exact, graph.layers)))
    found = histories(game, exact, _MOST_HISTORIES)
    assert found is not None
    return found


def _exact(layer: Layer) -> Layer:
    """Returns the layer with fractions that sum to exactly 1, so that rounding breaks no tie."""
    if layer.seat != CHANCE:
        return layer
    chances, totals = _fractions(layer.keys), np.zeros(layer.sources.max() + 1, object)
    np.add.at(totals, layer.sources, chances)
    return layer._replace(keys=chances / totals[layer.sources])


def _following(seat: Sequences) -> Iterator[tuple[int, list[list[int]]]]:
    """Yields each sequence, last first, with those of each information set that follows it."""
    sets: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for code, number in seat.numbers.items():
        before, entry = divmod(code, seat.entries)
        sets[before][entry // seat.me.actions].append(number)
    for number in reversed(range(1 + len(seat.numbers))):
        yield number, list(sets[number].values())


def _count(seat: Sequences) -> int:
    """Returns the number of the seat's reduced pure strategies."""
    counts: dict[int, int] = {}
    for number, sets in _following(seat):
        counts[number] = prod(sum(counts[x] for x in choices) for choices in sets)
    return counts[0]


def _pure_plans(seat: Sequences) -> Array:
    """Returns the pure realisation plans (strategies, sequences), as Python integers 0 and 1."""
    plans: dict[int, list[tuple[int, ...]]] = {}
    for number, sets in _following(seat):
        ways = ([plan for x in choices for plan in plans[x]] for choices in sets)
        plans[number] = [sum(parts, (number,)) for parts in product(*ways)]
    found = np.zeros((len(plans[0]), len(plans)), object)
    for row, played in zip(found, plans[0], strict=True):
        row[list(played)] = 1
    return found


def _plan(mixture: Array, pure: Array) -> Plan:
    return tuple(mixture[mixture > 0] @ pure[mixture > 0])


def _corners(mixtures: list[Array], pure: Array) -> list[Plan]:
    """Returns the extreme points among the realisation plans of these mixed strategies."""
    plans = frozenset(_plan(mixture, pure) for mixture in mixtures)
    return [plan for plan in plans if _is_extreme(plan, plans)]


def _extreme_pairs(pairs: list[tuple[Plan, Plan]]) -> list[tuple[Plan, Plan]]:
    """Returns the pairs in which each plan is extreme among those paired with the other."""
    ours, theirs = defaultdict(set), defaultdict(set)
    for x, y in pairs:
        ours[y].add(x)
        theirs[x].add(y)
    is_extreme = cache(_is_extreme)
    return [
        (x, y)
        for x, y in set(pairs)
        if is_extreme(x, frozenset(ours[y])) and is_extreme(y, frozenset(theirs[x]))
    ]


def _is_extreme(plan: Plan, plans: frozenset[Plan]) -> bool:
    """Returns whether `plan` is no mixture of the others. The empty sequence makes Σ weights 1."""
    from scipy.optimize import nnls

    others = np.array(list(plans - {plan}), float)
    return not len(others) or bool(nnls(others.T, np.array(plan, float))[1] > 1e-12)


def _behaviour(game: Game, seats: list[Sequences], index: int) -> Callable[[Plan], Curve]:
    """Returns a function from a realisation plan of seat `index` to its behaviour strategy.

    Where the plan's own choices rule a decision out, any action will do. It takes the best reply
    to random play, and so not a dominated one.
    """
    seat, payoffs = seats[index], unfolded(game)
    assert payoffs is not None
    random = tuple(shapes.constant(me.layout) for me in game.seats)
    reply = table_of(payoffs.best_response(random, index).response, seat.me.layout)

    @cache
    def strategy(plan: Plan) -> Curve:
        weights = np.bincount(seat.codes % seat.entries, np.array(plan[1:], float), seat.entries)
        is_reached = weights.reshape(-1, seat.me.actions).any(axis=1).repeat(seat.me.actions)
        return behaviour(seat.me, np.where(is_reached, weights, reply))

    return strategy
