"""Small game trees, each of which takes another route through the compiled forms."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import evo

EXAMPLES = Path(__file__).parents[2] / "examples"
PRIZES = np.random.default_rng(2).normal(size=(3, 3, 2, 2, 2, 3)).tolist()


@evo.game(seats=["a", "b"], deal=[evo.Die(3), evo.Die(3)])
def general_sum(deal, ask):
    moves = []
    for turn in range(3):
        moves.append(ask("ab"[turn % 2], "move", [0, 1], sees=deal[turn % 2], knows=list(moves)))
    ours, theirs, _ = PRIZES[deal[0] - 1][deal[1] - 1][moves[0]][moves[1]][moves[2]]
    return ours + 1000, 50 * theirs


@evo.game(seats=["a", "b", "c"], deal=[evo.Deck(4, draws=3)])
def three_seats(deal, ask):
    moves = []
    for turn in (0, 1, 2, 0):
        moves.append(ask("abc"[turn], "move", ["in", "out"], sees=deal[turn], knows=list(moves)))
    paid = [1 + (moves[0] == "in") + (moves[3] == "in"), *(1 + (x == "in") for x in moves[1:3])]
    winner = max(range(3), key=lambda seat: (paid[seat], deal[seat]))
    return tuple(sum(paid) * (seat == winner) - paid[seat] for seat in range(3))


@evo.game(seats=["a", "b"], deal=[evo.Die(3), evo.Die(3)], symmetric=True)
def symmetric(deal, ask):
    bets = [ask(seat, "bet", [1, 2, 3], sees=die) for seat, die in zip("ab", deal, strict=True)]
    folds = [ask("ab"[i], "fold", [False, True], sees=deal[i], knows=bets[1 - i]) for i in (0, 1)]
    won = ((deal[0] > deal[1]) * 1 - (deal[0] < deal[1])) * sum(bets)
    won = bets[1] * folds[1] - bets[0] * folds[0] if any(folds) else won
    return won, -won


@evo.game(seats=["me"])
def sees_only_the_total(deal, ask):
    total = 0
    for turn in range(3):
        total += deal(evo.Die(4))
        if total > 7:
            return (0,)
        if ask("me", "go", ["stop", "roll"], sees=total, knows=turn) == "stop":
            break
    return (total,)


@evo.game(seats=["a", "b"])
def hidden_uniform(deal, ask):
    first = ask("a", "move", [0, 1, 2])
    second = ask("b", "move", [0, 1], knows=first > 0)
    won = (3 * second - first) * (deal(evo.Uniform()) < 0.3) + (first == second)
    return won, -won


GAMES = {
    "kuhn": EXAMPLES / "kuhn_poker.py",
    "general sum": general_sum,
    "three seats": three_seats,
    "symmetric": symmetric,
    "sees only the total": sees_only_the_total,
    "hidden uniform": hidden_uniform,
}


@pytest.fixture
def trees():
    return GAMES


@pytest.fixture(params=GAMES)
def tree(request):
    """Each game in turn, loaded once."""
    return _loaded(request.param)


@cache
def _loaded(name):
    from evo.inputs.loading import load

    return load(GAMES[name]).game


@pytest.fixture(autouse=True)
def _in_float64():
    from evo.devices.choice import running_on

    with running_on("cpu"):
        yield
