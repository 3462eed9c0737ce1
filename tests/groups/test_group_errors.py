"""What cannot be played by head count is refused with its cause and its fix, or keeps its tree."""

import random
from collections import Counter
from pathlib import Path

import pytest

import evo
from evo.core.engine import engine_of
from evo.inputs.loading import load

TWO_THIRDS = Path(__file__).parents[2] / "examples" / "groups" / "two_thirds.py"
SEATS = [f"p{n}" for n in range(20)]


def each(play, seats=SEATS, symmetric=True, **more):
    """A game in which `play(deal, ask, seat)` gives each seat's payoff."""

    @evo.game(seats=seats, symmetric=symmetric, **more)
    def rules(deal, ask):
        return [play(deal, ask, seat) for seat in seats]

    return rules


def together(pay, seats=SEATS, actions=2):
    """A game in which `pay(deal, choices)` gives all the payoffs."""

    @evo.game(seats=seats, symmetric=True)
    def rules(deal, ask):
        return pay(deal, [ask(seat, "x", range(actions)) for seat in seats])

    return rules


def plain(deal, ask, seat):
    return ask(seat, "x", [0, 1])


@evo.game(seats=SEATS, symmetric=True, start=0)
def with_a_state(deal, ask, state):
    return [plain(deal, ask, seat) for seat in SEATS]


MISTAKES = {
    "not marked symmetric: add symmetric=True": each(plain, symmetric=False),
    "1,001 seats: use at most 1,000": each(plain, [f"p{n}" for n in range(1001)]),
    "it has a state": with_a_state,
    "Uniform is continuous: use a Die": each(plain, deal=[evo.Uniform()] * 100),
    "Normal is continuous": each(lambda d, a, s: plain(d, a, s) + d(evo.Normal())),
    "an action is continuous": each(lambda d, a, s: a(s, "x", evo.Between(0, 1))),
    "'p0' sees or knows": each(lambda d, a, s: a(s, "x", [0, 1], sees=d(evo.Die(6)))),
    "sees or knows something": each(lambda d, a, s: a(s, "x", [0, 1], knows=0)),
    "'p0' has a second decision": each(lambda d, a, s: plain(d, a, s) and a(s, "y", [0, 1])),
    "has a second decision": each(lambda d, a, s: a(s, f"x{d[0]}", [0, 1]), deal=[evo.Die(2)]),
    "'p3' is not always given a choice": each(lambda d, a, s: s == "p3" or plain(d, a, s)),
    "actions on offer vary": each(lambda d, a, s: a(s, "x", [0, len(s)])),
    "unknown seat 'P0'": each(lambda d, a, s: plain(d, a, s.upper())),
    "too many outcomes": each(lambda d, a, s: plain(d, a, s) * d(evo.Die(6))),
    "depends on who sits where": together(lambda d, x: [n == x.index(max(x)) for n in range(20)]),
    "who sits where: treat all seats alike": together(lambda d, x: [x[0] + x[5]] * 20),
    "can give another result": together(lambda d, x: [random.random()] * 20),
    "return 20 payoffs": together(lambda d, x: x[1:]),
    "a payoff is a str": together(lambda d, x: list(map(str, x))),
    "a payoff is nan": together(lambda d, x: [float("nan")] * 20),
    "ZeroDivisionError": together(lambda d, x: [1 / sum(x)] * 20),
}


@pytest.mark.parametrize(
    "words", [pytest.param(x, marks=[pytest.mark.slow] * ("outcomes" in x)) for x in MISTAKES]
)
def test_rules_that_do_not_fit_are_refused(words):
    with pytest.raises(evo.InputError, match=rf"test_group_errors.py, line \d+: .*{words}"):
        evo.list_games(MISTAKES[words])


REQUESTS = {
    "too many head counts to play: mix fewer": lambda: evo.evaluate(TWO_THIRDS, "coin"),
    "too many head counts to list": lambda: evo.run(TWO_THIRDS, method="replicator", out=None),
    "use solver, replicator": lambda: evo.run(each(plain), method="double-oracle", out=None),
    "has 20 seats: leave it out": lambda: evo.run(TWO_THIRDS, all=True, out=None),
    "has no cards": lambda: evo.evaluate(TWO_THIRDS, "0", card=1),
    "has no tree": lambda: evo.export(TWO_THIRDS, to="game.efg"),
    "evo tournament --csv": lambda: evo.export(TWO_THIRDS, to="game.nfg"),
    "use evo.evaluate": lambda: evo.payoff_function(TWO_THIRDS),
    "20 in all": lambda: evo.evaluate(TWO_THIRDS, "0", "1"),
    "name the entrants": lambda: evo.round_robin(
        TWO_THIRDS, rules={"players": 900, "highest": 300}
    ),
}


@pytest.mark.parametrize("words", REQUESTS)
def test_requests_that_cannot_be_met_are_refused(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(evo.InputError, match=words):
        REQUESTS[words]()


@pytest.mark.slow
def test_a_game_whose_equilibrium_mixes_too_many_actions_is_refused():
    def crowding(deal, taken):
        counts = Counter(taken)
        return [-counts[own] for own in taken]

    crowded = together(crowding, [f"p{n}" for n in range(600)], actions=3)
    with pytest.raises(evo.InputError, match=r"finds no equilibrium .* use fewer seats or actions"):
        evo.run(crowded, out=None)


def test_a_small_game_keeps_its_tree():
    assert engine_of(load(each(plain, SEATS[:10])).game).head_counts is None


def test_a_small_game_with_too_many_paths_is_played_by_head_count():
    run = evo.run(TWO_THIRDS, rules={"players": 5}, out=None)
    assert run.seats[0].strategy == "choose:0"


@pytest.mark.slow
def test_so_is_one_whose_dice_make_the_paths():
    prizes = list(range(300))
    lottery = together(lambda d, x: [prizes[d(evo.Die(300)) - 1] * sum(x)] * 10, SEATS[:10], 3)
    assert engine_of(load(lottery).game).head_counts is not None


@pytest.mark.slow
def test_a_small_game_that_is_no_group_gets_the_error_of_its_tree():
    ring = together(lambda d, x: [x[n] * x[n - 1] for n in range(5)], SEATS[:5], 101)
    with pytest.raises(evo.InputError, match="over 1,048,576 paths"):
        evo.list_games(ring)
