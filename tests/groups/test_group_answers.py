"""Games that are played by head count: known answers, and agreement with the tree engine."""

import json
from itertools import product
from pathlib import Path

import jax
import numpy as np
import pytest

import evo
from evo.algebra.compositions import compositions, count, multinomial_weights, positions
from evo.cli.views import answers, listings
from evo.core.certificate import certify
from evo.core.engine import engine_of
from evo.engines.groups import building
from evo.engines.groups.referee import Referee
from evo.inputs.loading import load
from evo.strategies.curve import Curve

EXAMPLES = Path(__file__).parents[2] / "examples" / "groups"
VOLUNTEER, TWO_THIRDS = EXAMPLES / "volunteer.py", EXAMPLES / "two_thirds.py"


def names(players):
    return [f"p{n}" for n in range(players)]


def random_rules(seed, players, actions):
    """Rules with random payoffs for each head count, and a prize that is drawn among some seats."""
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(count(players, actions), actions)).round(2) + 1000 * (seed % 3 == 2)
    rows = {
        tuple(x): row.tolist() for x, row in zip(compositions(players, actions), table, strict=True)
    }

    def rules(deal, ask):
        taken = [ask(seat, "act", range(actions)) for seat in names(players)]
        row = rows[tuple(map(taken.count, range(actions)))]
        paid, entered = [row[x] for x in taken], [n for n, x in enumerate(taken) if x == 0]
        if seed % 2 and len(entered) > 1:
            paid[entered[deal(evo.Die(len(entered))) - 1]] += 1
        return paid

    return rules


def by_head_count(rules, players):
    return building.build("group", Referee(rules, {}, tuple(names(players)), ()))


def profile_of(game, chances):
    return tuple(Curve.table(game.seats[0].layout, own[None, None]) for own in chances)


def test_compositions_are_listed_in_order_and_weighed():
    listed = compositions(4, 3)
    assert listed.tolist() == [list(x) for x in product(range(5), repeat=3) if sum(x) == 4]
    assert positions(listed).tolist() == list(range(count(4, 3)))
    weights = multinomial_weights(listed, np.array([0.25, 0, 0.75]))
    assert weights.sum() == pytest.approx(1)
    assert weights[positions([1, 0, 3])] == pytest.approx(4 * 0.25 * 0.75**3)


@pytest.mark.parametrize("players", [11, 50, pytest.param(1000, marks=pytest.mark.slow)])
def test_the_volunteers_dilemma_has_its_mixed_equilibrium(players):
    run = evo.run(VOLUNTEER, rules={"players": players, "cost": 0.3}, out=None)
    assert (run.status, run.certificate, len(run.seats)) == ("converged", "exact", players)
    assert run.seats[-1].probabilities[0] == pytest.approx(
        1 - 0.3 ** (1 / (players - 1)), abs=1e-12
    )


@pytest.mark.parametrize(("multiplier", "gives"), [(3, 0), (25, 1)])
def test_public_goods_are_given_only_if_that_pays_the_giver(multiplier, gives):
    run = evo.run(EXAMPLES / "public_goods.py", rules={"multiplier": multiplier}, out=None)
    assert run.seats[0].probabilities == (gives, 1 - gives)
    assert run.seats[0].value == pytest.approx(gives * (multiplier - 1))


@pytest.mark.parametrize(
    "players", [20, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 1000))]
)
def test_all_guess_zero(players):
    run = evo.run(TWO_THIRDS, rules={"players": players}, out=None)
    assert (run.status, run.seats[0].strategy) == ("converged", "choose:0")
    assert run.seats[0].value == pytest.approx(1 / players)


def test_a_mixture_is_found_among_more_actions_than_can_be_listed():
    @evo.game(seats=names(30), symmetric=True)
    def roads(deal, ask):
        taken = [ask(seat, "road", range(40)) for seat in names(30)]
        tolls = {7: 0, 20: 3, 33: 6}
        return [-taken.count(x) - tolls.get(x, 100) for x in taken]

    run = evo.run(roads, out=None)
    expected = np.bincount([7, 20, 33], np.array([38, 29, 20]) / 87, 40)
    np.testing.assert_allclose(run.seats[0].probabilities, expected, atol=1e-11)


def test_hidden_dice_are_averaged():
    @evo.game(seats=names(20), deal=[evo.Deck(5, draws=2)], symmetric=True)
    def raffle(deal, ask):
        entered = [seat for seat in names(20) if ask(seat, "enter", ["in", "out"]) == "in"]
        winner = entered and entered[deal(evo.Die(len(entered))) - 1]
        return [sum(deal) * (seat == winner) - (seat in entered) for seat in names(20)]

    head_counts = engine_of(load(raffle).game).head_counts
    others = np.array([[0, 19], [2, 17], [19, 0]])
    np.testing.assert_allclose(head_counts(others), [[5, 0], [1, 0], [-0.7, 0]], atol=1e-13)
    np.testing.assert_allclose(head_counts(others, [0]), [[5], [1], [-0.7]])


@pytest.mark.parametrize("seed", range(6))
def test_random_groups_agree_with_their_trees(seed):
    rng = np.random.default_rng(seed)
    players, actions = int(rng.integers(3, 5)), int(rng.integers(2, 4))
    rules = random_rules(seed, players, actions)
    tree = load(evo.game(seats=names(players), symmetric=True)(rules)).game
    group = by_head_count(rules, players)
    assert engine_of(tree).head_counts is None

    def outcome(game, chances):
        seats = certify(game, profile_of(game, chances)).seats
        return np.array([(x.value + game.units.offsets[0], x.gain) for x in seats])

    chances = rng.dirichlet(np.ones(actions), players)
    chances[0], chances[-1] = np.eye(actions)[1], chances[1]
    expected = outcome(tree, chances)
    np.testing.assert_allclose(outcome(group, chances), expected, atol=1e-11)
    solved = engine_of(group).solve().strategies[0].total()
    assert outcome(tree, solved.repeat(players, axis=0))[:, 1].max() < 1e-10
    compiled, profile = engine_of(group).exact_payoffs(), profile_of(group, chances)
    values = expected[:, 0] - group.units.offsets[0]
    with jax.enable_x64():
        np.testing.assert_allclose(jax.jit(compiled.value)(profile), values, atol=1e-11)
        assessed = float(jax.jit(lambda x: compiled.assess(x, 1).value)(profile))
    assert assessed == pytest.approx(values[1], abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize(("players", "actions"), [(3, 12), (12, 2), (12, 4), (25, 3), (200, 2)])
def test_random_groups_are_solved(players, actions):
    for seed in range(0, 24, 2):
        assert engine_of(by_head_count(random_rules(seed, players, actions), players)).solve()


def test_seats_may_have_different_strategies(capsys):
    strategies = ["choose:volunteer@0.1,wait@0.9"] * 7 + ["choose:volunteer@0.2,wait@0.8"] * 4
    found = evo.evaluate(VOLUNTEER, *strategies, "wait", rules={"players": 12})
    someone = 1 - 0.9**7 * 0.8**4
    assert [found.seats[s].value for s in (0, 7, 11)] == pytest.approx(
        someone - np.r_[0.02, 0.04, 0]
    )
    answers.evaluation(found, None)
    assert "player 1 and 6 more" in capsys.readouterr().out


def test_what_is_printed_stays_short(capsys):
    listings.games(evo.list_games(TWO_THIRDS, rules={"players": 200}))
    answers.evaluation(evo.evaluate(TWO_THIRDS, "player 2=22", "33", rules={"players": 200}), None)
    assert len(capsys.readouterr().out) < 1000


def test_an_entrant_meets_copies_of_another():
    table = evo.round_robin(VOLUNTEER, "volunteer", "wait", "coin", rules={"players": 11})
    expected = [[0.8] * 3, [1, 0, 1 - 2**-10], [0.9, 0.4, 0.9 - 2**-11]]
    np.testing.assert_allclose(table.payoffs, expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", ["replicator", "regret", "fictitious-play", "gradient", "evolution"]
)
def test_learners_play_a_small_table(method):
    run = evo.run(VOLUNTEER, rules={"players": 12}, method=method, out=None)
    assert run.status == "converged"
    assert run.seats[0].probabilities[0] == pytest.approx(1 - 0.2 ** (1 / 11), abs=2e-3)


def test_the_payoff_function_has_exact_gradients():
    payoff = evo.payoff_function(VOLUNTEER, rules={"players": 11})
    slope = jax.grad(lambda x: payoff(x, *[0.1] * 10)[0])(0.5)
    assert slope == pytest.approx(0.9**10 - 0.2, abs=1e-6)


@pytest.mark.slow
def test_a_run_is_saved_resumed_and_reported(tmp_path):
    run = evo.run(TWO_THIRDS, out=tmp_path / "run")
    (tmp_path / "run" / "result.json").unlink()
    assert evo.resume(tmp_path / "run").seats == run.seats
    assert len(json.loads((tmp_path / "run" / "result.json").read_text())["seats"]) == 20
    evo.write_report(tmp_path / "run")
    assert (tmp_path / "run" / "report.html").exists()
    assert evo.evaluate(TWO_THIRDS, tmp_path / "run").exploitability == 0
