"""Seeded random games with a state, against the same game as a tree and against other solvers."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

import evo
from evo import Die, Next, game
from evo.engines.stochastic import listing_states
from evo.inputs.loading import load

SEATS = ["a", "b", "c"]
STATES, END = 4, -1


def seeds(quick, all_of_them):
    return [
        *range(quick),
        *(pytest.param(x, marks=pytest.mark.slow) for x in range(quick, all_of_them)),
    ]


def random_step(seed, seats, kind, *, ends):
    """Tables by [state, die, first action, second action]: what follows, and what is paid."""
    rng = np.random.default_rng(seed)
    following = rng.integers(END if ends else 0, STATES, (STATES, 2, 2, 2))
    paid = rng.uniform(-1, 1, (*following.shape, seats)).round(3)
    if seats == 2 and kind != "general":
        paid[..., 1] = -paid[..., 0]
    movers = rng.integers(seats, size=STATES)

    def step(deal, ask, place, known):
        die = int(deal(Die(2, weights=[1, 2])))
        mover = int(movers[place])
        first = ask(SEATS[mover], "lead", [0, 1], sees=die, knows=known)
        other = SEATS[(mover + 1) % seats]
        if kind == "private":
            second = ask(other, "follow", [0, 1], knows=(*known, first))
        elif kind == "simultaneous":
            second = ask(other, "follow", [0, 1], sees=die, knows=known)
        else:
            second = ask(other, "follow", [0, 1], sees=die, knows=(*known, first))
        cell = place, die - 1, first, second
        return int(following[cell]), paid[cell], cell

    return step, following, paid, movers


@pytest.mark.parametrize("seed", seeds(1, 6))
@pytest.mark.parametrize(
    ("seats", "kind"),
    [
        (1, "turns"),
        (2, "turns"),
        (2, "simultaneous"),
        (2, "private"),
        (2, "general"),
        (3, "general"),
    ],
)
def test_a_game_with_a_state_agrees_with_its_tree(seed, seats, kind):
    step, *_ = random_step(seed, seats, kind, ends=True)
    discount, length = (1.0, 0.8)[seed % 2], 3

    @game(seats=SEATS[:seats], start=(0, 0), discount=discount)
    def with_state(deal, ask, state):
        time, place = state
        place, paid, _ = step(deal, ask, place, ())
        return paid if place == END or time + 1 == length else Next((time + 1, place), paid)

    @game(seats=SEATS[:seats])
    def as_tree(deal, ask):
        place, total, history = 0, 0, ()
        for time in range(length):
            place, paid, cell = step(deal, ask, place, history)
            total, history = total + discount**time * paid, (*history, cell)
            if place == END:
                break
        return total

    ours, theirs = (evo.run(x, out=None, method="solver") for x in (with_state, as_tree))
    assert ours.status == "converged"
    assert ours.worst_exploitability < 1e-11
    assert [x.value for x in ours.seats] == pytest.approx([x.value for x in theirs.seats], abs=1e-9)
    ours, theirs = (evo.evaluate(x, "choose:0@0.3,1@0.7").seats for x in (with_state, as_tree))
    for one, other in zip(ours, theirs, strict=True):
        assert one.value == pytest.approx(other.value, abs=1e-12)
        assert one.best_reply.value == pytest.approx(other.best_reply.value, abs=1e-12)


def matrix_value(table):
    rows, columns = table.shape
    found = linprog(
        [0] * rows + [-1],
        A_ub=np.c_[-table.T, np.ones(columns)],
        b_ub=np.zeros(columns),
        A_eq=[[1] * rows + [0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    return -found.fun


@pytest.mark.parametrize("seed", seeds(1, 8))
def test_a_discounted_cycle_agrees_with_shapleys_iteration(seed):
    step, following, paid, movers = random_step(seed, 2, "simultaneous", ends=seed % 2)

    @game(seats=SEATS[:2], start=0, discount=0.5)
    def cyclic(deal, ask, place):
        place, payoffs, _ = step(deal, ask, place, ())
        return payoffs if place == END else Next(place, payoffs)

    values = np.zeros(STATES + 1)
    for _ in range(32):
        tables = paid[..., 0] + 0.5 * values[following]
        tables = np.where(movers[:, None, None, None] == 0, tables, tables.swapaxes(2, 3))
        values[:-1] = [matrix_value(one) / 3 + 2 * matrix_value(two) / 3 for one, two in tables]
    run = evo.run(cyclic, out=None)
    assert run.worst_exploitability < 1e-11
    assert run.seats[0].value == pytest.approx(values[0], abs=1e-8)


@pytest.mark.parametrize("seed", seeds(8, 60))
def test_an_undiscounted_cycle_agrees_with_a_search_of_all_pure_strategies(seed):
    """Many of these games can be stalled for ever, which pays 0."""
    rng, count = np.random.default_rng(seed), 6
    movers, prizes = np.arange(count) % 2, rng.choice([-3, -2, -1, 1, 2, 3], 2)
    following = rng.integers(count + 2, size=(count, 2, 2))
    following[..., 1] = np.where(rng.random((count, 2)) < 0.7, following[..., 0], following[..., 1])
    following[:-1, 0, 0] = np.arange(1, count)  # so that every state comes up

    @game(seats=SEATS[:2], start=0)
    def cyclic(deal, ask, place):
        place = following[place, ask(SEATS[movers[place]], "go", [0, 1]), deal(Die(2)) - 1]
        return Next(place) if place < count else (prizes[place - count], -prizes[place - count])

    def values(actions):
        moves = np.eye(count + 2)
        moves[:count] = np.eye(count + 2)[following[np.arange(count), actions]].mean(axis=1)
        return np.linalg.matrix_power(moves, 2**16)[:count, count:] @ prizes

    table = np.array(list(map(values, product((0, 1), repeat=count)))).reshape(*[2] * count, count)
    expected = table.min(axis=(1, 3, 5)).max(axis=(0, 1, 2))
    run = evo.run(cyclic, out=None)
    assert run.worst_exploitability < 1e-11
    assert [run.seats[0].at(x).value for x in range(count)] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", seeds(2, 20))
def test_a_general_sum_cycle_is_solved(seed):
    step, *_ = random_step(seed, 2 + seed % 2, "general", ends=False)

    @game(seats=SEATS[: 2 + seed % 2], start=0, discount=0.9)
    def cyclic(deal, ask, place):
        return Next(*step(deal, ask, place, ())[:2])

    assert evo.run(cyclic, out=None).worst_exploitability < 1e-9


def mixed_rules():
    @game(seats=SEATS[:2], start=("a", (0, 0), False), deal=[Die(3)], discount=0.9)
    def rules(deal, ask, state):
        mover, (x, y), doubled = state
        take = ask(mover, "take", range(1, 2 + min(x % 4, 2)), sees=(deal[0], y > 3), knows=doubled)
        if doubled and ask(mover, "again", ["yes", "no"], sees=x) == "yes":
            take += deal(evo.Deck(3, draws=2))[1]
        x, y = (x + take * deal[0]) % 13, max(y, x) // 2 + take
        if x == y:
            return x / 4, -y
        return Next(("b" if mover == "a" else "a", (x, y), not doubled and x > y), (x - y, 0.5))

    return rules


def test_a_step_in_arrays_is_the_same_game_as_state_by_state(monkeypatch):
    plain = mixed_rules()
    assert load(plain).game.play.tree is None
    monkeypatch.setattr(listing_states, "_SMALL", 16)
    monkeypatch.setattr(listing_states, "_WIDE", 2)
    traced = mixed_rules()
    assert load(traced).game.play.tree is not None
    ours, theirs = (evo.evaluate(x, "coin") for x in (plain, traced))
    assert ours.states == theirs.states > 100
    assert ours.seats[0].value == pytest.approx(theirs.seats[0].value, abs=1e-12)
    assert ours.worst_exploitability == pytest.approx(theirs.worst_exploitability, abs=1e-11)
    # The two listings are in different orders, and a table carries over from one to the other.
    replies = [seat.best_reply for seat in ours.seats]
    ours, theirs = (evo.evaluate(x, *replies).seats[1].value for x in (plain, traced))
    assert ours == pytest.approx(theirs, abs=1e-12)


def test_a_trace_that_disagrees_with_the_rules_is_not_used(monkeypatch):
    monkeypatch.setattr(listing_states, "_SMALL", 16)
    monkeypatch.setattr(listing_states, "_WIDE", 2)

    @game(seats=["a"], start=(0, 0))
    def rules(deal, ask, state):
        x, y = state
        x, y = x + ask("a", "go", [1, 2]), y + deal(Die(2))
        return Next((x, y)) if x < 20 else repr(y).isdigit() * y

    assert evo.run(rules, out=None).seats[0].value == 30
