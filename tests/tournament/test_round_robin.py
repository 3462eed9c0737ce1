"""Round robins: every way of playing one gives the same table, with honest error bars."""

import numpy as np
import pytest

import evo
from evo import Die, game
from evo.tournament import round_robin

FAMILIES = ["0.3", "mixed:0.2..0.9", "table:1,0.25,0.5", "intervals:0..0.2,0.5..0.7"]
ODD_COUNT = 20_011


@game(seats=["a", "b", "c"], deal=[Die(4)] * 3)
def commons(deal, ask):
    """Neither symmetric nor constant-sum: takers split a prize that grows with the seat."""
    takes = [
        ask(seat, "take", [True, False], sees=card) for seat, card in zip("abc", deal, strict=True)
    ]
    return [(deal[s] * (s + 1) / sum(takes) - 1) if takes[s] else 0.5 for s in range(3)]


@game(seats=["a", "b"], deal=[Die(4)] * 2, symmetric=True)
def market(deal, ask):
    """Symmetric, but not constant-sum."""
    a, b = (ask(s, "enter", [False, True], sees=card) for s, card in zip("ab", deal, strict=True))
    return a * (deal[0] - 3 * b), b * (deal[1] - 3 * a)


CASES = {
    "one seat": ("higher-lower", {}, FAMILIES),
    "symmetric": ("draw-or-stand", {}, FAMILIES),
    "asymmetric": ("le-her", {}, ["6.5", "mixed:3..9", "pierre=intervals:1..4,9"]),
    "three symmetric seats": ("draw-or-stand", {"players": 3, "faces": 4}, ["1.5", "coin"]),
    "general-sum": (market, {}, ["1", "2.5", "coin"]),
    "three general-sum seats": (commons, {}, ["2", "coin", "c=3.5"]),
}


def by_evaluation(spec, rules, table):
    """The table, one `evo.evaluate` at a time."""
    (info,) = evo.list_games(spec, rules=rules)
    first = next(iter(info.seats))

    def cell(row, column):
        others = column.split() if len(info.seats) > 1 else []
        return evo.evaluate(spec, f"{first}={row}", *others, rules=rules).seats[0].value

    return np.array([[cell(row, column) for column in table.columns] for row in table.rows])


def scores(table):
    return {(standing.seat, standing.strategy): standing for standing in table.standings}


@pytest.mark.parametrize("case", CASES)
def test_an_exact_table_holds_the_evaluated_payoffs(case):
    spec, rules, entrants = CASES[case]
    table = evo.round_robin(spec, *entrants, rules=rules, payoffs="exact")
    np.testing.assert_allclose(table.payoffs, by_evaluation(spec, rules, table), atol=1e-12, rtol=0)
    assert (table.games, table.deals, table.stderr.any()) == (0, "exact", False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "deals"),
    [
        *((case, "shared") for case in CASES),
        *((case, "independent") for case in ("symmetric", "general-sum", "three symmetric seats")),
    ],
)
def test_a_sampled_table_is_within_its_errors_of_the_exact_one(case, deals):
    spec, rules, entrants = CASES[case]
    exact = evo.round_robin(spec, *entrants, rules=rules, payoffs="exact")
    options = {"games": ODD_COUNT, "independent": deals == "independent"}
    table = evo.round_robin(spec, *entrants, rules=rules, **options)
    assert (table.games, table.deals) == (ODD_COUNT, deals)
    assert (np.abs(table.payoffs - exact.payoffs) <= 4.5 * table.stderr + 1e-7).all()
    assert 0 < table.stderr.max() < 2 / ODD_COUNT**0.5
    for key, expected in scores(exact).items():
        found = scores(table)[key]
        assert abs(found.score - expected.score) <= 4.5 * found.score_stderr + 1e-7
    if case == "symmetric":
        assert (np.diag(table.payoffs) == 0.5).all()
        assert (np.diag(table.stderr) == 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("independent", [False, True])
def test_95_percent_intervals_cover_95_percent_of_the_time(independent):
    spec, _, entrants = CASES["one seat"]
    exact = evo.round_robin(spec, *entrants, payoffs="exact").payoffs
    tables = [
        evo.round_robin(spec, *entrants, games=ODD_COUNT, independent=independent, seed=seed)
        for seed in range(60)
    ]
    covered = np.mean([np.abs(t.payoffs - exact) <= 1.96 * t.stderr for t in tables])
    assert 0.9 < covered < 0.985


def test_a_seed_fixes_the_table():
    first, again, other = (
        evo.round_robin("draw-or-stand", *FAMILIES, games=ODD_COUNT, seed=seed).payoffs
        for seed in (2**40, 2**40, 0)
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("games", [2, 63, 65])
def test_exactly_the_games_asked_for_are_played(games):
    table = evo.round_robin("higher-lower", 0, 1, games=games)
    wins = table.payoffs[:, 0] * games
    assert wins == pytest.approx(wins.round())
    assert wins.sum() == pytest.approx(games)  # one of the two is right on every deal


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "entrants", "options"),
    [
        ("draw-or-stand", FAMILIES, {"games": ODD_COUNT}),
        ("le-her", [4, 5.5, 7, 9], {"games": 999, "independent": True}),
        ("draw-or-stand", FAMILIES, {"payoffs": "exact"}),
    ],
)
def test_tiles_make_the_same_table(monkeypatch, spec, entrants, options):
    whole = evo.round_robin(spec, *entrants, **options)
    monkeypatch.setattr(round_robin, "TILE", 2)
    tiled = evo.round_robin(spec, *entrants, **options)
    np.testing.assert_allclose(
        [tiled.payoffs, tiled.stderr], [whole.payoffs, whole.stderr], 0, 1e-6
    )
    for key, expected in scores(whole).items():
        found = scores(tiled)[key]
        assert found.score == pytest.approx(expected.score, abs=1e-6)
        assert found.score_stderr == pytest.approx(expected.score_stderr, abs=1e-6)


def test_standard_errors_follow_the_textbook_formula():
    """With a game to each batch, and one column, both are the plain error of a mean."""
    table = evo.round_robin("higher-lower", 0.5, games=40)
    wins = table.payoffs.item()
    assert 0 < wins < 1
    expected = np.sqrt(wins * (1 - wins) / 39)
    assert [table.stderr.item(), table.standings[0].score_stderr] == pytest.approx([expected] * 2)
