"""What the rules may say, in plain Python, NumPy or `jax.numpy`, and that it means the same."""

import math
import statistics
from copy import deepcopy
from fractions import Fraction
from itertools import product
from math import sqrt

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

import evo
from evo import Beta, Deck, Die, Exponential, Normal, Uniform, game
from evo.core import chance
from evo.core.rows import stacked
from evo.inputs.loading import load

POINTS = [0, 5, 1, 7, 2]


def paying(function, sources):
    """A game in which playing pays `function` of the deal."""

    @game(seats=["a"], deal=sources)
    def rules(deal, ask):
        return function(*deal) if ask("a", "go", ["play", "leave"]) == "play" else -99

    return rules


def mean_of(function, sources):
    found = evo.evaluate(paying(function, sources), "play")
    assert found.certificate == "exact"
    return found.seats[0].value


def counted(a, b):
    steps = 0
    while a < 9 and not b > 3:
        a, steps = a + b, steps + 1
    return steps


def matched(a, b):
    match a > b, b:
        case True, int():
            return 3
    return 1


ON_DICE = [
    lambda a, b: a if a > b else -b,
    lambda a, b: (a > 1 and b < 3) or not a == b,  # noqa: SIM201
    lambda a, b: max(a, b) - 2 * min(a, b, 3) + abs(a - b),
    lambda a, b: sorted([a, b, 2])[1] + sum([a, b]),
    lambda a, b: POINTS[a] + {1: 2, 2: 3, 3: 5, 4: 7}[b],
    lambda a, b: (a > 2) + (b > 2) - (a == b) + -(a < b),
    lambda a, b: a // b + a % b + (-a) // 3 + a / b + divmod(a, 2)[1],
    lambda a, b: a**b + 2**-a + a**0.5 + 10 ** (3 * a) / 1e12,
    lambda a, b: round(a / 2) + int(-a / 3) + math.floor(b / 3) + math.ceil(b / 3) + float(a),
    lambda a, b: math.sqrt(a) + sqrt(b) + math.log(a, 2) + math.comb(4, b) + math.factorial(a),
    lambda a, b: len({a, b}) + (a in (1, 4)) + len(f"{a * b}") + len("x" * a) + sum(range(b)),
    lambda a, b: Fraction(1, 3) * a + (a * 0.1 > 0.3) + (a == "one") + (a is None),
    lambda a, b: np.maximum(a, b) + np.sign(a - b) + np.array(POINTS)[a] + np.mean([a, b]),
    lambda a, b: np.float64(2) * a + np.where(a > b, 1, 2) + (np.int64(2) < a),
    lambda a, b: deepcopy([a])[0] + ((a, b) > (2, 2)) + (a & b) + ((a > 2) ^ (b > 2)),
    lambda a, b: jnp.asarray(POINTS)[a] + jnp.arange(100.0).reshape(10, 10)[a, b],
    lambda a, b: jnp.sort(jnp.array([a, b, 2]))[1] + jnp.argmax(jnp.array([a, b, 3])),
    lambda a, b: jnp.cumsum(jnp.array([a, b]))[-1] + jnp.dot(jnp.array([a, b]), jnp.arange(2)),
    lambda a, b: jnp.floor_divide(-a, b) + jnp.mod(-a, 3) + jnp.round(a / 2) + jnp.clip(a, 2, 3),
    lambda a, b: jnp.zeros(5).at[a].set(b).sum() + jnp.isin(a, jnp.array([1, 4])),
    lambda a, b: jax.lax.fori_loop(0, a, lambda i, total: total + i * b, 0),
    lambda a, b: jax.lax.cond(a > b, lambda: a * 1.0, lambda: b * 0.5) + jax.nn.relu(a - b),
    lambda a, b: jax.random.uniform(jax.random.fold_in(jax.random.key(0), a)),
    lambda a, b: 1 if jnp.abs(a - b) > 1 else jnp.array([a, b])[jnp.array([0, 0, 1])].sum(),
    counted,
    matched,
    lambda a, b: (a if isinstance(a, int) else 0) + (type(b) is int) + ((a == b) is True),
    lambda a, b: Fraction(a, b) + statistics.mean([a, b]),
    lambda a, b: np.isin(a, [1, 2]) + np.interp(a, [0, 5], [0, 1]) + np.digitize(b, [2, 3]),
]


@pytest.mark.slow
@pytest.mark.parametrize("function", ON_DICE)
def test_dice_behave_like_whole_numbers(function):
    every = [float(function(a, b)) for a, b in product(range(1, 5), repeat=2)]
    assert mean_of(function, [Die(4)] * 2) == pytest.approx(np.mean(every), rel=1e-13)


@pytest.mark.parametrize(
    ("function", "mean"),
    [
        (lambda x, y: max(x, y), 2 / 3),
        (lambda x, y: x if (x > y) is True else 0, 1 / 3),
        (lambda x, y: x if isinstance(x, float) else 0, 1 / 2),
        (lambda x, y: round(np.minimum(5 * x, 2.5)) + jnp.round(jnp.maximum(y, 0.5)), 1.6 + 0.5),
        (lambda x, y: round(np.minimum(x, 0.25), 1), 0.18),
        (lambda x, y: jnp.maximum(x, y), 2 / 3),
        (lambda x, y: abs(x - y) if x + y < 1 else 0, 1 / 6),
        (lambda x, y: jnp.where(x + y < 1, jnp.abs(x - y), 0), 1 / 6),
        (lambda x, y: sorted([x, y, 0.5])[0], 7 / 24),
        (lambda x, y: jnp.sort(jnp.array([x, y, 0.5]))[0], 7 / 24),
        (lambda x, y: x**2 * y / 2 + np.square(y), 1 / 12 + 1 / 3),
        (lambda x, y: POINTS[int(x * 5)] + round(y), 3.5),
        (lambda x, y: (x + y) % 1 + (x == y) + (max(x, y) == x), 1),
        (lambda x, y: jnp.floor(3 * x) + (2 * y).astype(int) + np.sum([x, y]) / 2, 2),
        (lambda x, y: 1e9 if x > 1 - 2**-30 and y < 0.5 else 0, 1e9 * 2**-31),
    ],
)
def test_uniform_cards_are_integrated_exactly(function, mean):
    assert mean_of(function, [Uniform()] * 2) == pytest.approx(
        mean, abs=1e-13, rel=1e-6 * (0.46 < mean < 0.47)
    )


@pytest.mark.parametrize(
    ("sources", "function", "reason"),
    [
        ([Normal()], lambda x: x, "it deals from Normal"),
        ([Exponential()], lambda x: x, "it deals from Exponential"),
        ([Beta(2, 2)], lambda x: x, "it deals from Beta"),
        ([Uniform()] * 2, lambda x, y: 1 if x * y > 0.5 else 0, "compares a product of cards"),
        ([Uniform()], lambda x: math.exp(x), "takes exp of a card"),
        ([Uniform(1, 2)], lambda x: 1 / x, "divides by a card"),
        ([Uniform()], lambda x: jnp.interp(x, jnp.arange(2.0), jnp.ones(2)), "a card"),
        ([Uniform()] * 8, lambda *x: jnp.sort(jnp.array(x))[4], "too many cells"),
    ],
)
def test_what_cannot_be_integrated_says_why(monkeypatch, sources, function, reason):
    monkeypatch.setattr("evo.engines.polytopes.cells._MOST_WORK", 1e5)
    played = load(paying(function, sources)).game
    assert reason in played.inexact
    assert played.unfold() is None


def test_estimates_in_plain_python_are_right_and_never_called_exact():
    @game(seats=["a"])
    def rules(deal, ask):
        x, y = deal(Uniform()), deal(Uniform())
        if x < 0.25 or ask("a", "go", ["leave", "play"], sees=x) == "leave":
            return 0
        return math.sqrt(x) if x * y > 0.25 else -1

    def worth(x):
        return (1 - 0.25 / x) * x**0.5 - 0.25 / x

    found = evo.evaluate(rules, 0.4, card=0.5)
    assert (found.certificate, found.estimated_because[-27:]) == (
        "estimated",
        "compares a product of cards",
    )
    (seat,) = found.seats
    assert abs(seat.value - integrate.quad(worth, 0.4, 1)[0]) < 5 * seat.value_stderr < 1e-4
    assert found.actions["play"] == pytest.approx(worth(0.5), abs=5 * found.actions_stderr["play"])
    with pytest.raises(evo.InputError, match="has no exact payoffs, since line"):
        evo.evaluate(rules, 0.4, payoffs="exact")


def test_a_branch_that_no_probed_deal_takes_is_still_played():
    played = load(paying(lambda x: 7 if x > 5 else 0, [Normal()])).game
    dealt = played.sequence_form.work_out([np.array([0.0, 6.0])], 2, "float64")
    assert stacked(dealt.outcomes[0])[0].tolist() == [0, 7]


@pytest.mark.parametrize(
    ("source", "law"),
    [
        (Normal(2, 3), stats.norm(2, 3)),
        (Exponential(4), stats.expon(scale=1 / 4)),
        (Beta(2, 5), stats.beta(2, 5)),
        (Beta(0.3, 0.6), stats.beta(0.3, 0.6)),
    ],
)
@pytest.mark.parametrize("xp", [np, jnp])
def test_a_continuous_source_deals_its_quantiles(source, law, xp):
    words = np.linspace(0, 2**32 - 1, 1001).astype("uint32")
    (dealt,) = chance.deal([source], [xp.asarray(words)])
    assert dealt.dtype == "float32"
    np.testing.assert_allclose(
        dealt, law.ppf(chance.unit(words).astype(float)), rtol=2e-4, atol=2e-5
    )


def test_a_face_of_weight_zero_never_comes_up():
    die = Die(4, weights=[0, 1, 0, 3])
    assert mean_of(lambda a: {2: 4, 4: 8}[a], [die]) == 7
    assert chance.deal([die], [np.array([0, 2**32 - 1], "uint32")])[0].tolist() == [2, 4]


def test_a_case_too_rare_for_any_sample_is_found():
    @game(seats=["a"])
    def rules(deal, ask):
        if sum(deal(Die(6)) for _ in range(12)) < 72:
            return 0
        return 6**12 * ask("a", "take", [1, 2])

    assert evo.evaluate(rules, "2").seats[0].value == pytest.approx(2)


def test_each_call_of_deal_with_a_deck_takes_a_new_deck():
    @game(seats=["a"])
    def rules(deal, ask):
        (a, b), (c, _) = deal(Deck(3, draws=2)), deal(Deck(3, draws=2))
        return a == (b if ask("a", "pick", ["same", "new"]) == "same" else c)

    assert evo.evaluate(rules, "coin", card=1).actions == pytest.approx({"same": 0, "new": 1 / 3})


def test_what_a_seat_is_shown():
    @game(seats=["a"], deal=[Uniform(), Uniform(), Die(3)])
    def rules(deal, ask):
        x, y, die = deal
        assert ask("a", "forced", ["only"]) == "only"
        if x + y > 0.5:
            return 0
        return ask("a", "pick", range(die), sees=("shown", die > 2, 4 * x - y)) * x

    (info,) = evo.list_games(rules)
    assert [(d.name, d.actions, d.cards) for d in info.seats["a"]] == [
        ("pick knowing seen=('shown', False, ·)", ("0", "1"), (-0.5, 2)),
        ("pick knowing seen=('shown', True, ·)", ("0", "1", "2"), (-0.5, 2)),
    ]


def test_a_card_with_a_chance_of_its_own_gets_its_own_best_reply():
    @game(seats=["a"], deal=[Uniform()])
    def rules(deal, ask):
        score = max(deal[0], 0.5)
        return (score == 0.5) == ask("a", "guess", [True, False], sees=score)

    found = evo.evaluate(rules, 0.75)
    assert (found.certificate, found.seats[0].value) == ("exact", pytest.approx(0.75))
    assert found.seats[0].best_reply.value == pytest.approx(1, abs=1e-12)


def test_an_index_out_of_range_is_an_error_only_where_it_is_used():
    points = jnp.array([3.0, 4.0, 5.0])
    assert (
        mean_of(lambda a: jnp.where(a < 3, points[a], 0) + points[a] * (a < 2), [Die(4)]) == 13 / 4
    )
    for function in (
        lambda a: points[a],
        lambda a: points[a] > 4,
        lambda a: jnp.arange(99)[a * 25],
    ):
        with pytest.raises(evo.InputError, match="an index is out of range"):
            mean_of(function, [Die(4)])


def test_terms_are_numbered_apart_so_that_they_sort_into_an_order_of_work():
    points = jnp.array([0, 2, 1, 0])
    rules = paying(lambda a: jnp.where(a < 4, points[points[points[a]]], 0), [Die(4)])
    terms = set(load(rules).game.play.terms._made.values())
    assert len({term.serial for term in terms}) == len(terms)


def test_game_files_import_their_own_neighbours(tmp_path):
    for prize in (3, 5):
        (folder := tmp_path / str(prize)).mkdir()
        (folder / "prizes.py").write_text(
            f"from math import sqrt\ndef prize(x): return {prize} * sqrt(x * 0 + 1)"
        )
        (folder / "mine.py").write_text(
            "from evo import Uniform, game\nfrom prizes import prize\n"
            "@game(seats=['a'])\ndef rules(deal, ask):\n    import prizes\n"
            "    return prize(deal(Uniform())) * ask('a', 'x', [0, 1])"
        )
        assert evo.evaluate(folder / "mine.py", "1").seats[0].value == prize
        assert sorted(path.name for path in folder.iterdir()) == ["mine.py", "prizes.py"]


def test_a_test_of_a_continuous_cards_type_is_refused():
    with pytest.raises(evo.InputError, match="do not test its type"):
        mean_of(lambda x: x if type(x) is float else 0, [Uniform()])


def test_math_is_left_as_it_was():
    mean_of(lambda a: sqrt(a), [Die(2)])
    assert type(math.sqrt) is type(sqrt) is type(len)


def test_a_long_game_is_refused_by_a_forecast():
    @game(seats=["a", "b"], recall=False)
    def pig(deal, ask):
        scores, turn, pot = [0, 0], 0, 0
        while scores[turn] + pot < 100:
            roll = deal(Die(6))
            pot = 0 if roll == 1 else pot + roll
            if roll == 1 or ask("ab"[turn], "go", ["roll", "hold"], sees=pot) == "hold":
                scores[turn], turn, pot = scores[turn] + pot, 1 - turn, 0
        return 1 - turn, turn

    with pytest.raises(evo.InputError, match="over 1,048,576 paths"):
        evo.list_games(pig)
