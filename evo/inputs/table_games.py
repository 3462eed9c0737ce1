"""Make a game of a payoff table's file, with its known answer."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np

from evo.analytic import table
from evo.formats.payoff_table import read_payoff_table
from evo.games import matrix
from evo.rules.known import Known
from evo.rules.protocol import Game, RuleValue
from evo.rules.rulebook import read_truth
from strategies.domain import Domain
from strategies.errors import InputError, unknown
from strategies.parse import action_name

_LARGEST_PAYOFF = 1e30


def read_game(
    file: Path, rules: Mapping[str, RuleValue]
) -> tuple[Game, Callable[[], Known | None]]:
    """The game, and a function that solves it."""
    for key in rules.keys() - {"symmetric"}:
        raise unknown("rule", key, ["symmetric"])
    symmetric = read_truth("symmetric", rules.get("symmetric", False))
    found = read_payoff_table(file)
    ours, theirs, columns = found.payoffs, found.column_payoffs, found.columns
    if max(np.abs(ours).max(), 0 if theirs is None else np.abs(theirs).max()) > _LARGEST_PAYOFF:
        raise InputError(
            f"{file.name} has a payoff beyond ±{_LARGEST_PAYOFF:g}: scale the table down"
        )
    if symmetric:
        if len(found.rows) != len(columns):
            shape = f"{len(found.rows)} rows and {len(columns)} columns"
            raise InputError(f"{file.name} has {shape}: symmetric=true needs a square table")
        if set(found.rows) == set(columns):  # the same actions, perhaps in another order
            order = [columns.index(label) for label in found.rows]
            ours, theirs = ours[:, order], None if theirs is None else theirs[:, order]
        if theirs is not None and not np.allclose(theirs, ours.T, rtol=1e-12, atol=0):
            raise InputError(
                f"{file.name} pays the two players differently: leave out symmetric=true"
            )
        theirs, columns = ours.T, found.rows
    payoffs = ours, -ours if theirs is None else theirs
    game = matrix.build(file.name, (found.rows, columns), payoffs, symmetric=symmetric)
    game = replace(game, rules={"symmetric": symmetric})
    return game, cache(lambda: _solved(game, ours))


def _solved(game: Game, payoffs: np.ndarray) -> Known | None:
    """The linear programme's answer, for a constant-sum table."""
    if game.constant_sum is None:
        return None
    value, *mixtures, unique = table.solve(payoffs)

    def text(domain: Domain, weights: tuple[Fraction | float, ...]) -> str:
        return "choose:" + ",".join(
            f"{action_name(domain, a)}@{w}" for a, w in enumerate(weights) if w > 0
        )

    strategies = tuple(
        text(seat.decisions[0].domain, weights)
        for seat, weights in zip(game.seats, mixtures, strict=True)
    )
    both = (
        Fraction(game.constant_sum).limit_denominator(10**6)
        if isinstance(value, Fraction)
        else game.constant_sum
    )
    return Known(strategies, (value, both - value), unique)
