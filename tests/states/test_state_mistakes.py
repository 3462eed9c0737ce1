"""Mistakes in a game with a state each get one line that names the fix."""

import itertools
import random
from dataclasses import dataclass

import pytest

import evo
from evo import Between, Die, Next, Uniform, game
from evo.engines.stochastic import probing
from tests.states.small_games import EXAMPLES, one_turn, piglet, wide_race

CALLS = itertools.count()


@dataclass
class Thawed:
    points: int


class Opaque:
    pass


def go(ask):
    return ask("a", "go", ["on", "stop"]) == "on"


MISTAKES = {
    "a list at the start": ([0], lambda deal, ask, s: go(ask), "cannot be hashed.*use a tuple"),
    "a list later": (0, lambda deal, ask, s: Next([s]) if go(ask) else 0, "cannot be hashed"),
    "a list inside": (0, lambda deal, ask, s: Next((1, [s])) if go(ask) else 0, "cannot be hashed"),
    "a thawed dataclass": (Thawed(0), lambda deal, ask, s: go(ask), "frozen dataclass"),
    "an object": (Opaque(), lambda deal, ask, s: go(ask), "not equal to a copy"),
    "a counter": (0, lambda deal, ask, s: Next(s + 1) if go(ask) else s, "grows without end"),
    "a doubling": (1, lambda deal, ask, s: Next(s * 2) if go(ask) else 0, "grows without end"),
    "a history": ((), lambda deal, ask, s: Next((*s, go(ask))), "grows without end"),
    "a nest": ((), lambda deal, ask, s: Next((s, go(ask))), "grows without end"),
    "a count of calls": (0, lambda deal, ask, s: go(ask) + next(CALLS), "keeps something"),
    "a toggle": (0, lambda deal, ask, s: go(ask) + next(CALLS) % 2, "keeps something"),
    "its own chance": (
        0,
        lambda deal, ask, s: go(ask) + (random.random() > 2),
        "chance of its own",
    ),
    "an endless wage": (0, lambda deal, ask, s: Next(0, 1 + go(ask)), "add discount"),
    "an optional wage": (0, lambda deal, ask, s: Next(0, 1) if go(ask) else 0, "add discount"),
    "an endless cost": (0, lambda deal, ask, s: Next(0, -1 - go(ask)), "add discount"),
    "a uniform number": (0, lambda deal, ask, s: go(ask) * deal(Uniform()), r"use Die\(100\)"),
    "an amount": (0, lambda deal, ask, s: ask("a", "bid", Between(0, 1)), "list of amounts"),
    "no question": (0, lambda deal, ask, s: deal(Die(2)), "nobody decides"),
    "no return": (0, lambda deal, ask, s: Next(0) if go(ask) else None, "no return"),
    "a bare state": (0, lambda deal, ask, s: (go(ask), 1), r"return Next\(state\)"),
    "two payoffs": (0, lambda deal, ask, s: Next(go(ask), (1, 2)), "Next pays 2 payoffs"),
    "parts apart": (0, lambda deal, ask, s: Next(go(ask), 1, 2), r"as in Next\(\(a, b\)\)"),
    "a loop": (0, lambda deal, ask, s: sum(iter(lambda: go(ask), False)), "end it sooner"),
    "an error": (0, lambda deal, ask, s: go(ask) / s, r"line \d+: ZeroDivisionError"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_in_the_step(name, monkeypatch):
    monkeypatch.setattr(probing, "MOST_GROWTH", 2**13)
    start, step, message = MISTAKES[name]
    with pytest.raises(evo.InputError, match=message) as error:
        evo.run(game(seats=["a"], start=start)(step), out=None)
    assert "\n" not in str(error.value)


def test_a_wage_that_chance_must_end_is_no_mistake():
    @game(seats=["a"], start=0)
    def job(deal, ask, state):
        if not go(ask) or deal(Die(4)) == 1:
            return 0
        return Next(0, ask("a", "wage", [1, 2]))

    assert evo.run(job, out=None).seats[0].exact_value == "6"


@pytest.mark.parametrize(
    ("options", "step", "message"),
    [
        ({"start": 0}, lambda deal, ask: 0, r"\(deal, ask, state, "),
        ({"start": 0, "discount": 2}, lambda deal, ask, s: go(ask), "from 0 to 1"),
        ({"discount": 0.9}, lambda deal, ask: go(ask), "add start="),
        ({}, lambda deal, ask, state: go(ask), "add start="),
        ({}, lambda deal, ask: Next(go(ask)), "add start="),
        ({}, lambda deal, ask: sum(iter(lambda: go(ask), False)), "start= and Next"),
    ],
)
def test_a_mistake_in_the_form(options, step, message):
    with pytest.raises(evo.InputError, match=message):
        evo.list_games(game(seats=["a"], **options)(step))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: evo.evaluate(piglet, "coin", state=(0, 5, 0, 0)),
            r"never comes up.*\(0, 0, 0, 0\)",
        ),
        (lambda: evo.evaluate(piglet, "coin", state="(0, 0"), "never comes up"),
        (lambda: evo.evaluate(piglet, "coin", card=1), "use --state"),
        (lambda: evo.evaluate("le-her", "coin", state=0), "has no state"),
        (lambda: evo.evaluate("le-her", "coin").seats[0].at(0), "no table of states"),
        (lambda: evo.evaluate(piglet, "by state"), "give the run's folder"),
        (lambda: evo.evaluate(piglet, lambda card, state: "flop"), "in state .* action 'flop'"),
        (lambda: evo.evaluate(piglet, lambda card, state: 1.5), "between 0 and 1"),
        (lambda: evo.evaluate(one_turn, lambda card, state: state[0]), "TypeError"),
        (lambda: evo.evaluate(EXAMPLES / "nim.py", lambda card, state: 4), "action '4'"),
        (lambda: evo.run(piglet, method="regret", out=None), "has a state: use solver"),
        (lambda: evo.run(wide_race, method="solver", out=None), "too many states"),
        (lambda: evo.run(piglet, all=True, out=None), "leave it out"),
    ],
)
def test_a_request_that_does_not_fit(call, message):
    with pytest.raises(evo.InputError, match=message):
        call()


def test_a_table_from_other_rules_is_refused_where_it_is_silent():
    small = evo.run(EXAMPLES / "nim.py", rules={"counters": 9}, out=None)
    assert evo.evaluate(EXAMPLES / "nim.py", small, rules={"counters": 7}).exploitability == 0
    with pytest.raises(evo.InputError, match="does not say what to do in state"):
        evo.evaluate(EXAMPLES / "nim.py", small, rules={"counters": 12})
