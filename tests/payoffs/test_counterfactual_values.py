"""Counterfactual values agree, however a game with listed actions works them out."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import jax
import numpy as np
import pytest

from evo.core import chance, smoothing
from evo.core.best_response import best_response, swapped
from evo.core.engine import has_imperfect_recall
from evo.core.payoffs import assess_compiled
from evo.engines import checks
from evo.engines.normal_form.engine import game_of
from evo.engines.sequence_form import sources
from evo.formats.table import PayoffTable
from evo.inputs.loading import load
from evo.jax_utils import bits
from evo.strategies.curve import Curve, batch
from evo.strategies.families import Table, Threshold

EXAMPLES = Path(__file__).parents[2] / "examples"
BINS = 4
GAMES = {
    "draw-or-stand": ("draw-or-stand", {}),
    "two redraws": ("draw-or-stand", {"redraws": 2}),
    "three players, two redraws": ("draw-or-stand", {"players": 3, "redraws": 2}),
    "visible": ("draw-or-stand", {"visible": True}),
    "dice": ("draw-or-stand", {"faces": 6}),
    "dice, visible": ("draw-or-stand", {"faces": 5, "visible": True}),
    "dice, three players, two redraws": ("draw-or-stand", {"faces": 3, "players": 3, "redraws": 2}),
    "dice, four players": ("draw-or-stand", {"faces": 3, "players": 4}),
    "ten players, five redraws": ("draw-or-stand", {"players": 10, "redraws": 5}),
    "higher-lower": ("higher-lower", {}),
    "le-her": ("le-her", {}),
    "le-her, one suit": ("le-her", {"ranks": 5, "suits": 1}),
    # Continuous actions have checks of their own.
    **{x.stem: (x, {}) for x in sorted(EXAMPLES.glob("*.py")) if "Between" not in x.read_text()},
}
EVERY = [*GAMES, "table"]
FINITE_OR_INTEGRATED = [
    *(name for name, (spec, _) in GAMES.items() if isinstance(spec, str)),
    *("kuhn_poker", "larger_number", "table"),
]


@cache
def game_called(name):
    if name == "table":
        payoffs = np.array([[3.0, -1, 2], [0, 4, -2]])
        return game_of(
            name,
            PayoffTable((("a", "b"), ("x", "y", "z")), np.array([payoffs, 5 - payoffs], float)),
        )
    return load(*GAMES[name]).game


def on_fixed_deals(game):
    """The same 512 deals at every call, for a game with no exact payoffs."""
    deal = chance.probe(game.chance, 512)
    dealt = jax.device_get(game.sequence_form.work_out(deal, 512, "float64"))
    return sources.Listed(game=game, dealt=dealt, weights=np.full(512, 1 / 512))


def random_profile(game, seed=0):
    """Tables that are constant on each whole card, or on each of `BINS` bins."""
    rng = np.random.default_rng(seed)

    def table(layout):
        edges = layout.cells(BINS)
        weights = rng.exponential(size=(*np.diff(edges).shape, layout.legal.shape[-1]))
        weights *= layout.legal
        return Curve.steps(edges, weights / weights.sum(axis=-1, keepdims=True))

    return tuple(table(seat.layout) for seat in game.seats)


def assert_alike(ours, theirs, cells, within, but=""):
    """The value, and each curve's integral over every cell."""
    assert ours.value == pytest.approx(theirs.value, abs=within)
    for name in {"actions", "arrivals", "reach", "visits"} - {but}:
        found, expected = (getattr(one, name).areas(cells) for one in (ours, theirs))
        np.testing.assert_allclose(found, expected, atol=within, rtol=0, err_msg=name)


@pytest.mark.parametrize("name", [name for name in GAMES if name.startswith("dice")])
def test_the_closed_form_for_dice_agrees_with_the_rules(name):
    game = game_called(name)
    by_rules = sources.exact(load(*GAMES[name]).from_rules())
    profile = random_profile(game)
    for seat, me in enumerate(game.seats):
        found, expected = game.closed_form(profile, seat), by_rules.assess(profile, seat)
        assert_alike(found, expected, me.layout.cells(), 1e-12)


@pytest.mark.parametrize(
    "name", ["two redraws", "three players, two redraws", "visible", "higher-lower"]
)
def test_the_closed_form_for_uniform_cards_agrees_with_the_rules(name):
    game, by_rules = game_called(name), load(*GAMES[name]).from_rules()
    checks.check_symmetry(by_rules)
    assert not has_imperfect_recall(by_rules)
    profile = random_profile(game)
    for seat, me in enumerate(game.seats):
        found, expected = (
            game.closed_form(profile, seat),
            sources.on_host(by_rules).assess(profile, seat),
        )
        assert_alike(found, expected, me.layout.cells(16), 1e-12, but="reach")


@pytest.mark.parametrize("name", ["le-her", "kuhn_poker", "larger_number", "leduc_poker", "table"])
@pytest.mark.parametrize("weighed", [False, True])
def test_the_graph_agrees_with_the_list_of_deals(name, weighed):
    game = game_called(name) if name in EVERY else load(EXAMPLES / "classics" / f"{name}.py").game
    profile = random_profile(game)
    graph, listed = (
        source(game, imperfect_recall=weighed) for source in (sources.on_host, sources.exact)
    )
    for seat, me in enumerate(game.seats):
        assert_alike(
            graph.assess(profile, seat),
            listed.assess(profile, seat),
            me.layout.cells(),
            1e-12,
            but="reach",
        )


@pytest.mark.parametrize("name", ["three players, two redraws", "dice, four players"])
def test_direct_play_agrees_with_the_rules_on_the_same_deals(name):
    game = game_called(name)
    by_rules = load(*GAMES[name]).from_rules()
    assert by_rules.seats == game.seats
    assert (by_rules.payoff_range, by_rules.constant_sum) == (1, pytest.approx(game.constant_sum))
    profile, direct, by_rules = random_profile(game), on_fixed_deals(game), on_fixed_deals(by_rules)
    for seat, me in enumerate(game.seats):
        found, expected = direct.assess(profile, seat), by_rules.assess(profile, seat)
        assert_alike(found, expected, me.layout.cells(BINS), 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("visible", "three players, two redraws", "dice, four players"),
        *("higher-lower", "le-her", "kuhn_poker", "larger_number", "table", "showdown"),
    ],
)
def test_sampled_play_agrees_with_exact_payoffs(name):
    game, deals = game_called(name), 2**18
    profile, seat = random_profile(game), len(game.seats) - 1
    drawn = sources.Drawn(game=game, deals=deals, bins=BINS)
    found = jax.device_get(assess_compiled(drawn, profile, seat, bits.Draw(bits.keys(1)[0])))
    expected = sources.on_host(game).assess(profile, seat)
    four_errors = 4 * game.payoff_range / 2 / deals**0.5
    assert_alike(found, expected, game.seats[seat].layout.cells(BINS), four_errors, but="reach")


@pytest.mark.parametrize("name", [name for name in EVERY if name != "higher-lower"])
def test_payoffs_add_up_to_the_constant(name):
    game = game_called(name)
    payoffs, profile = sources.exact(game) or on_fixed_deals(game), random_profile(game)
    total = sum(payoffs.assess(profile, seat).value for seat in range(len(game.seats)))
    assert total == pytest.approx(game.constant_sum, abs=1e-12)


@pytest.mark.parametrize("name", EVERY)
def test_a_best_reply_beats_every_other_strategy(name):
    game = game_called(name)
    payoffs, profile = sources.on_host(game), random_profile(game)
    for seat, me in list(enumerate(game.seats))[-2:]:
        reply = best_response(payoffs.action_values, profile, seat, me)
        others = [random_profile(game, seed)[seat] for seed in range(4)]
        # Its own neighbours are the hardest to beat.
        for step in (-1, 1):
            shift = step * np.where(me.layout.whole, 1, me.layout.span / 256)
            inner = (reply.edges[:, 1:-1] + shift).clip(me.layout.start, me.layout.end)
            others.append(replace(reply, edges=np.hstack([me.layout.start, inner, me.layout.end])))
        best, *rest = (payoffs.payoff(swapped(profile, seat, s), seat) for s in (reply, *others))
        assert best >= max(rest) - 1e-12
        assert best > rest[0]


def slope(value, parameters, direction, step=1e-6):
    return (value(parameters + step * direction) - value(parameters - step * direction)) / 2 / step


@pytest.mark.parametrize("name", FINITE_OR_INTEGRATED)
def test_action_values_are_the_gradient_in_a_first_decisions_probabilities(name):
    game, rng = game_called(name), np.random.default_rng(0)
    assess, profile = sources.exact(game).assess, random_profile(game)
    seat, me = 0, game.seats[0]
    found, edges = assess(profile, seat), profile[seat].edges
    direction = rng.normal(size=profile[seat].heights.shape) * (me.depths == 0)[:, None, None]
    direction = (direction - direction[..., ::-1]) * me.layout.legal

    def value(heights):
        return assess(swapped(profile, seat, Curve.steps(edges, heights)), seat).value

    expected = slope(value, profile[seat].heights, direction)
    assert (found.actions.areas(edges) * direction).sum() == pytest.approx(expected, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, Threshold) for name in ("draw-or-stand", "higher-lower", "visible", "le-her")),
        ("le-her", Table),
    ],
)
def test_gradients_match_finite_differences_of_smoothed_payoffs(name, kind):
    game, rng = game_called(name), np.random.default_rng(0)
    assess, profile, seat = sources.exact(game).assess, random_profile(game), len(game.seats) - 1
    layout = game.seats[seat].layout
    family = kind(layout)
    parameters = family.init(rng)
    direction = rng.normal(size=parameters.shape)
    if kind is Table:
        direction -= direction[..., ::-1]
    smoothed = jax.jit(lambda p, tau: smoothing.smoothed(family.apply(p), layout, tau))
    gradient = jax.jit(
        jax.grad(lambda p, values, tau: smoothing.objective(values, layout, tau)(family.apply(p)))
    )
    for temperature in (0.002, 0.05, 0.5):  # the widest ramp runs off both ends of the axis

        def assessed(parameters, temperature=temperature):
            played = jax.device_get(smoothed(parameters, temperature))
            return assess(swapped(profile, seat, played), seat)

        found = gradient(parameters, assessed(parameters).actions, temperature)
        expected = slope(lambda p: assessed(p).value, parameters, direction)
        assert (np.asarray(found) * direction).sum() == pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["visible", "dice, three players, two redraws", "kuhn_poker", "showdown", "table"]
)
def test_every_source_gives_one_value_three_ways(name):
    game = game_called(name)
    payoffs, profile = sources.exact(game) or on_fixed_deals(game), random_profile(game)
    expected = [payoffs.assess(profile, seat).value for seat in range(len(profile))]
    np.testing.assert_allclose(jax.jit(payoffs.value)(profile), expected, atol=1e-12)
    rows, *others = (batch([strategy]) for strategy in profile)
    table = payoffs.host_table(0, rows, [None, *others])
    assert table.item() == pytest.approx(expected[0], abs=1e-12)
