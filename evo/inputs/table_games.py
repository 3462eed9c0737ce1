"""Make a game of a payoff table, with its known answer."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from evo.analytic import table
from evo.formats.nfg import format_nfg
from evo.formats.table import PayoffTable, check_actions, distinct_labels
from evo.games import matrix
from evo.rules.known import Known
from evo.rules.protocol import Game, RuleValue
from evo.rules.rulebook import read_truth
from strategies.domain import Domain
from strategies.errors import InputError, quoted, unknown
from strategies.parse import action_name

_LARGEST_PAYOFF = 1e30


def from_arrays(given: Any) -> PayoffTable:
    """The row's payoffs as a matrix, or a pair of matrices. A data frame lends its labels."""
    if isinstance(given, tuple | list) and [getattr(x, "ndim", 0) for x in given] == [2, 2]:
        given = _alike(*given)
    try:
        payoffs = np.asarray(given)
        payoffs = payoffs.astype(float) if payoffs.dtype.kind in "biufO" else np.zeros(())
    except (TypeError, ValueError):
        payoffs = np.zeros(())
    if payoffs.ndim != 2 and (payoffs.ndim != 3 or len(payoffs) != 2):
        found = f"an array of shape {payoffs.shape}" if payoffs.ndim else quoted(given)
        raise InputError(
            f"the game is {found}: give a name, a file, a function under @game, a matrix of the "
            "row's payoffs, or a pair of matrices of one shape"
        )
    first, labels = given if payoffs.ndim == 2 else given[0], []
    for count, side, frame in zip(
        payoffs.shape[-2:], ("rows", "columns"), ("index", "columns"), strict=True
    ):
        check_actions(count, side)
        named = getattr(first, frame) if hasattr(first, "columns") else [""] * count
        labels.append(distinct_labels(list(map(str, named))))
    if not np.isfinite(payoffs).all():
        *_, row, column = np.argwhere(~np.isfinite(payoffs))[0] + 1
        raise InputError(f"the payoff in row {row}, column {column} is not finite: give a number")
    return PayoffTable(labels[0], labels[1], *payoffs.reshape(-1, *payoffs.shape[-2:]))


def _alike(ours: Any, theirs: Any) -> tuple[Any, Any]:
    """A pair of matrices, with the second's rows and columns in the order of any labels."""
    if ours.shape != theirs.shape:
        raise InputError(
            f"the matrices have shapes {ours.shape} and {theirs.shape}: give a pair of matrices "
            "of one shape, both with the first seat's actions down the rows"
        )
    if not (hasattr(ours, "columns") and hasattr(theirs, "columns")):
        return ours, theirs
    sides = [(list(ours.index), list(theirs.index)), (list(ours.columns), list(theirs.columns))]
    if any(a != b and (set(a) != set(b) or len(set(a)) < len(a)) for a, b in sides):
        raise InputError("the two data frames have different labels: give them the same ones")
    order = ([b.index(x) for x in a] if a != b else range(len(a)) for a, b in sides)
    return ours, np.asarray(theirs)[np.ix_(*map(list, order))]


def as_nfg(game: Game) -> bytes:
    """A table's game as a file that reads back as it, to the last bit."""
    assert isinstance(game.play, matrix.Matrix)
    (rows, columns), (ours, theirs) = (s.layout.domains[0] for s in game.seats), game.play.tables
    return format_nfg(PayoffTable(rows.actions, columns.actions, ours, theirs.T), "matrix").encode()


def table_game(
    name: str, found: PayoffTable, rules: Mapping[str, RuleValue]
) -> tuple[Game, Callable[[], Known | None]]:
    """The game, and a function that solves it."""
    for key in rules.keys() - {"symmetric"}:
        raise unknown("rule", key, ["symmetric"])
    symmetric = read_truth("symmetric", rules.get("symmetric", False))
    ours, theirs, columns = found.payoffs, found.column_payoffs, found.columns
    if max(np.abs(ours).max(), 0 if theirs is None else np.abs(theirs).max()) > _LARGEST_PAYOFF:
        raise InputError(f"{name} has a payoff beyond ±{_LARGEST_PAYOFF:g}: scale the table down")
    if symmetric:
        if len(found.rows) != len(columns):
            shape = f"{len(found.rows)} rows and {len(columns)} columns"
            raise InputError(f"{name} has {shape}: symmetric=true needs a square table")
        if set(found.rows) == set(columns):  # the same actions, perhaps in another order
            order = [columns.index(label) for label in found.rows]
            ours, theirs = ours[:, order], None if theirs is None else theirs[:, order]
        if theirs is not None and not np.allclose(theirs, ours.T, rtol=1e-12, atol=0):
            raise InputError(f"{name} pays the two players differently: leave out symmetric=true")
        theirs, columns = ours.T, found.rows
    payoffs = ours, -ours if theirs is None else theirs
    game = matrix.build(name, (found.rows, columns), payoffs, symmetric=symmetric)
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
