"""The rest of the product, on games with a state."""

import json
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evo
from evo import Die, Next, game
from evo.cli.entry import execute
from evo.dynamics.fixation import fixation_probability
from tests.states.small_games import (
    EXAMPLES,
    corridor,
    diary,
    environment,
    one_turn,
    piglet,
    wide_race,
)

NIM, PIG = EXAMPLES / "nim.py", {"goal": 30}
slow = pytest.mark.slow


def nim_rule(card, state):
    return state[1] % 4 or 1


def cautious(card, state):
    return (card < 12) | (state[2] > 24)


def assert_near(sampled, exact):
    assert sampled.games > 0 == exact.games
    assert (np.abs(sampled.payoffs - exact.payoffs) <= 4.5 * sampled.stderr + 1e-5).all()


@pytest.mark.parametrize(
    ("spec", "rules", "entrants", "options"),
    [
        pytest.param("pig", PIG, ["5", "12.5", "19"], {}, id="traced", marks=slow),
        pytest.param(
            "pig", PIG, ["-1", "29", "coin"], {"independent": True}, id="stalls", marks=slow
        ),
        pytest.param("pig", PIG, ["9", cautious], {}, id="traced function", marks=slow),
        pytest.param("pig", PIG, ["9", "equilibrium"], {}, id="table", marks=slow),
        pytest.param(NIM, {}, ["coin", "choose:3", nim_rule], {}, id="listed"),
        pytest.param(
            environment, {}, ["table:0.9;table:0.2", "coin"], {}, id="discounted", marks=slow
        ),
        pytest.param(
            EXAMPLES / "goofspiel.py", {}, ["coin", "equilibrium"], {}, id="at once", marks=slow
        ),
        pytest.param(
            EXAMPLES / "shut_the_box.py", {}, ["coin", "equilibrium"], {}, id="alone", marks=slow
        ),
    ],
)
def test_a_simulated_round_robin_agrees_with_the_exact_one(spec, rules, entrants, options):
    exact = evo.round_robin(spec, *entrants, rules=rules, payoffs="exact")
    sampled = evo.round_robin(spec, *entrants, rules=rules, games=2**13, **options)
    assert_near(sampled, exact)
    scores = ({(x.seat, x.strategy): x for x in own.standings} for own in (sampled, exact))
    for ours, theirs in zip(*(map(own.get, sorted(own)) for own in scores), strict=True):
        assert ours.score == pytest.approx(theirs.score, abs=4.5 * ours.score_stderr + 1e-5)


@pytest.mark.parametrize("payoffs", ["exact", pytest.param("sampled", marks=slow)])
def test_play_that_never_ends_pays_neither_seat(payoffs):
    stalled = evo.round_robin(piglet, "choose:hold", payoffs=payoffs)
    assert [standing.score for standing in stalled.standings] == [0, 0]
    ended = evo.round_robin(piglet, "choose:flip", "0", payoffs=payoffs)
    assert sum(standing.score for standing in ended.standings) == pytest.approx(2)
    assert ended.standings[0].elo is not None


@pytest.mark.parametrize(
    "function",
    [
        nim_rule,
        lambda card, state: str(nim_rule(card, state)),
        lambda card, state: {nim_rule(card, state): 1.0},
        lambda card, state: np.eye(3)[nim_rule(card, state) - 1],
        lambda card, state: np.eye(min(3, state[1]))[nim_rule(card, state) - 1].tolist(),
    ],
)
def test_a_function_of_the_state_returns_an_action_or_chances(function):
    assert evo.evaluate(NIM, function).worst_exploitability == 0


def test_an_action_that_is_not_on_offer_passes_its_chance_to_the_others():
    seat = evo.evaluate(NIM, "choose:1@0.1,2@0.3,3@0.6").seats[0]
    assert seat.at((0, 2)).probabilities == pytest.approx({"1": 0.25, "2": 0.75})
    assert evo.evaluate(NIM, "choose:3").seats[0].at((0, 2)).probabilities == {"1": 0.5, "2": 0.5}


def test_a_best_reply_can_be_played_and_gains_what_it_says():
    found = evo.evaluate(piglet, "0", rules={"goal": 5})
    reply = found.seats[0].best_reply
    assert reply.value > found.seats[0].value + 0.01
    again = evo.evaluate(piglet, reply, "0", rules={"goal": 5}).seats[0]
    assert again.value == pytest.approx(reply.value, abs=1e-13)
    assert reply.at((0, 0, 0, 0)).value == reply.value


def test_an_invasion_draws_the_seats_by_lot():
    def value(ours, theirs):
        pairs = ((ours, theirs), (theirs, ours))
        return np.mean([evo.evaluate(piglet, *x).seats[n].value for n, x in enumerate(pairs)])

    table = np.array([[value(a, b) for b in "01"] for a in "01"])
    found = evo.invade(piglet, "0", "1", individuals=20, intensity=5, trials=100)
    assert found.exact == pytest.approx(fixation_probability(table, 20, 5), rel=1e-12)


@pytest.mark.parametrize("goal", [2, pytest.param(5, marks=slow)])
def test_exact_gradients_match_differences(goal):
    """The smaller game is worked out in JAX, and the larger by a call to the host."""
    payoff = evo.payoff_function(piglet, rules={"goal": goal})
    ours, theirs = np.linspace(0.9, 0.3, goal), np.linspace(0.7, 0.5, goal)
    expected = [x.value for x in evo.evaluate(piglet, ours, theirs, rules={"goal": goal}).seats]
    assert jax.jit(payoff)(ours, theirs) == pytest.approx(expected, abs=1e-5)
    with jax.enable_x64(True):
        slopes, nudges = jax.jacrev(payoff)(ours, theirs), 1e-6 * np.eye(goal)
        up, down = (jax.vmap(payoff, (0, None))(ours + x, theirs) for x in (nudges, -nudges))
        np.testing.assert_allclose(slopes, (up - down).T / 2e-6, atol=1e-8)


@slow
@pytest.mark.parametrize(("spec", "shape"), [(piglet, (2,)), (environment, (2, 1, 2)), (NIM, (3,))])
def test_sampled_gradients_are_unbiased(spec, shape):
    tables = np.random.default_rng(0).uniform(0.3, 0.9, (2, *shape))
    tables = tables / tables.sum(axis=-1, keepdims=True) if spec is not piglet else tables
    exact = jax.jacrev(evo.payoff_function(spec))(*tables)
    sampled = jax.jacrev(evo.payoff_function(spec, payoffs="sampled", games=2**12))
    found = jax.lax.map(
        lambda key: sampled(*tables, key=key), jax.random.split(jax.random.key(0), 32)
    )
    assert (np.abs(found.mean(axis=0) - exact) <= 5 * found.std(axis=0) / 32**0.5 + 1e-5).all()
    assert np.abs(exact).max() > 5 * found.std(axis=0).max() / 32**0.5


@slow
@pytest.mark.parametrize("payoffs", ["exact", "sampled"])
@pytest.mark.parametrize("method", ["gradient", "evolution"])
def test_thresholds_are_learned(method, payoffs):
    run = evo.run(one_turn, method=method, payoffs=payoffs, steps=200, population=16, init="8")
    assert run.seats[0].thresholds[0] == pytest.approx(19.5, abs=2)
    assert run.exploitability < 0.05


@slow
def test_a_network_learns_what_no_rule_that_ignores_the_state_can():
    run = evo.run(NIM, rules={"counters": 10}, family="network", steps=600, out=None)
    assert run.exploitability < 0.01
    assert run.seats[0].at((0, 10)).probabilities["2"] > 0.98


LOOKING = evo.Family(
    init=lambda key: {"slope": 0.0, "level": 0.0},
    apply=lambda params, card, state: jax.nn.sigmoid(
        params["level"] - params["slope"] * (state - 10)
    ),
)


@slow
def test_a_family_of_ones_own_gets_the_state():
    run = evo.run(one_turn, family=LOOKING, steps=1500, learning_rate=0.1, out=None)
    assert run.exploitability < 0.1
    again = evo.evaluate(one_turn, run.seats[0].params, family=LOOKING)
    assert again.seats[0].value == pytest.approx(run.seats[0].value, abs=1e-12)


def test_a_family_with_a_hard_step_is_refused_a_gradient():
    hard = evo.Family(lambda key: 9.0, lambda cut, card, state: jnp.where(state < cut, 1.0, 0.0))
    with pytest.raises(evo.InputError, match="has no gradient"):
        evo.run(one_turn, family=hard, out=None)


@slow
@pytest.mark.parametrize("method", ["replicator", "moran"])
def test_a_roster_evolves(method):
    roster = {"kind": "table:1", "mean": "table:0"}
    run = evo.run(environment, method=method, roster=roster, out=None)
    (population,) = run.dynamics.populations
    assert population.time_average[population.strategies.index("mean")] > 0.8


@slow
def test_a_learner_may_pass_through_endless_costs():
    run = evo.run(
        corridor, method="evolution", family="mixed", payoffs="exact", steps=100, out=None
    )
    assert -1e9 < run.seats[0].value <= -80
    assert run.seats[0].value + run.exploitability == pytest.approx(-80, abs=1e-5)


def test_a_roster_with_endless_costs_is_refused():
    with pytest.raises(evo.InputError, match="costs add up without end"):
        evo.run(corridor, method="replicator", roster=["choose:on", "choose:back"], out=None)


@slow
@pytest.mark.parametrize(
    ("spec", "strategy", "value", "gain", "function"),
    [
        (wide_race, "choose:rest", 0, 18, lambda card, state: card < 6),
        (diary, "choose:keep", 6, 6, lambda card, written: "keep" if card > 3 else "drop"),
    ],
)
def test_a_game_too_large_to_list_gets_a_lower_bound(spec, strategy, value, gain, function):
    found = evo.evaluate(spec, strategy)
    assert (found.certificate, found.states, found.worst_exploitability) == ("estimated", 0, None)
    assert "no exact certificate" in found.unbounded_because
    assert found.seats[0].value == pytest.approx(value, abs=4 * found.seats[0].value_stderr + 1e-6)
    assert 0.7 * gain < found.exploitability_interval[0] <= gain
    table = evo.round_robin(spec, function, strategy, games=256)
    assert table.payoffs[0, -1] == pytest.approx(
        9 if spec is wide_race else 12, abs=4.5 * table.stderr[0, -1]
    )


@slow
@pytest.mark.parametrize(("spec", "best"), [(wide_race, 11), (diary, 2.5)])
def test_thresholds_evolve_in_a_game_too_large_to_list(spec, best):
    run = evo.run(spec, steps=24, population=8, out=None)
    assert run.status != "converged"
    assert run.seats[0].thresholds[0] == pytest.approx(best, abs=1.2)


class Colour(Enum):
    RED = 1
    BLUE = 2


class Hand(NamedTuple):
    cards: frozenset
    colour: Colour


@dataclass(frozen=True)
class Board:
    hand: Hand
    share: Fraction
    moves: tuple = ()


@game(seats=["a"], start=Board(Hand(frozenset("xyz"), Colour.RED), Fraction(1)))
def assorted(deal, ask, board):
    if not board.hand.cards:
        return board.share
    card = ask("a", "play", [*sorted(board.hand.cards), "pass"])
    if card == "pass":
        return 0
    hand = Hand(board.hand.cards - {card}, Colour.BLUE)
    return Next(Board(hand, board.share / 2, (*board.moves, card)[-2:]))


@cache
def assorted_seat():
    return evo.run(assorted, out=None).seats[0]


@pytest.mark.parametrize(
    "state",
    [
        Board(Hand(frozenset("xz"), Colour.BLUE), Fraction(1, 2), ("y",)),
        "(({'x', 'z'}, 'BLUE'), 1/2, ('y',))",
        "(({z, x}, BLUE), 1/2, [y])",
        "Board(share=1/2, hand=Hand(frozenset({'x', 'z'}), Colour.BLUE), moves=('y',))",
    ],
)
def test_a_state_is_found_as_itself_or_as_text(state):
    play = assorted_seat().at(state)
    assert (play.state, play.value) == ("(({'x', 'z'}, 'BLUE'), 1/2, ('y',))", 1 / 8)


def test_a_saved_run_keeps_its_table_as_arrays(tmp_path, capsys):
    folder = tmp_path / "nim"
    evo.run(NIM, rules={"counters": 200}, out=folder)
    assert (folder / "result.json").stat().st_size < 10_000
    assert evo.resume(folder).seats[1].at((1, 14)).probabilities == {"1": 0, "2": 1, "3": 0}
    (folder / "result.json").unlink()
    assert evo.resume(folder).seats[1].at((1, 15)).probabilities["3"] == 1
    command = ["evaluate", str(NIM), str(folder), "--rule", "counters=200", "--state", "(1, 14)"]
    assert execute([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["actions"] == found["at"][1]["choices"][0]["actions"] == {"1": -1, "2": 1, "3": -1}
    assert execute(command) == 0
    assert "In state (1, 14)" in capsys.readouterr().out


@slow
def test_the_report_draws_the_play_over_two_parts_of_the_state(tmp_path):
    evo.run("pig", rules=PIG, out=tmp_path)
    page = evo.write_report(tmp_path, parts="mine,3", state="(0, 0, 12, 0)").read_text()
    assert "first, by mine and points" in page
    assert "(0, mine, 12, points)" in page
    assert (tmp_path / "figures" / "policy-1.png").exists()
    with pytest.raises(evo.InputError, match="did you mean 'points'"):
        evo.write_report(tmp_path, parts="mine,pints")


@slow
def test_an_entrant_that_is_slow_to_simulate_gets_fewer_games_or_exact_payoffs():
    few, many = ([str(x / 2) for x in range(10, last)] for last in (16, 50))
    plain = evo.round_robin("pig", *many, rules={"goal": 40})
    slowed = evo.round_robin("pig", *many, "equilibrium", rules={"goal": 40})
    assert 0 < slowed.games < plain.games / 8
    assert evo.round_robin("pig", *few, "equilibrium", rules={"goal": 60}).games == 0


@game(seats=["me"], start=(0, 0b111111))
def masks(deal, ask, state):
    turns, mask = state
    if turns == 5 or ask("me", "go", ["roll", "stop"]) == "stop":
        return (mask >> 1) ^ turns
    return Next((turns + 1, mask & ~(1 << (deal(Die(6)) - 1))))


@slow
def test_bit_operations_are_simulated():
    entrants = "choose:roll", "coin"
    exact = evo.round_robin(masks, *entrants, payoffs="exact")
    assert_near(evo.round_robin(masks, *entrants, games=2**12), exact)


@slow
def test_sampled_evolution_follows_the_mean_and_not_the_usual_outcome():
    run = evo.run(one_turn, method="evolution", payoffs="sampled", out=None)
    assert run.exploitability < 0.05


@slow
def test_a_game_with_no_optimal_strategy_is_nearly_solved():
    @game(seats=["runner", "thrower"], start=0)
    def snowball(deal, ask, state):
        runs, throws = (ask(seat, "act", [False, True]) for seat in ("runner", "thrower"))
        if not (runs or throws):
            return Next(0)
        return (-1, 1) if runs and throws else (1, -1)

    assert evo.run(snowball, out=None).exploitability < 1e-5
