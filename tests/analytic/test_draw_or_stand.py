"""Known answers for draw-or-stand, against published figures and brute-force best responses."""

from fractions import Fraction
from itertools import product
from math import comb, sqrt

import pytest
from scipy.integrate import quad

from evo.analytic import draw_or_stand


def solve(players=2, redraws=1, faces=None, visible=False):
    return draw_or_stand.solve(players=players, redraws=redraws, faces=faces, visible=visible)


def thresholds(text):
    return [Fraction(part.removeprefix("threshold:")) for part in text.split(";")]


def redraw_chance(threshold, face):
    return min(1, max(0, threshold - face + 1))


def dice_gain(players, faces, mine):
    """What a best response gains over 1/N when all the others play `mine`, in exact fractions."""
    die = range(1, faces + 1)
    ending, reach = dict.fromkeys(die, 0), Fraction(1)
    for threshold in [*mine, 0]:
        for face in die:
            ending[face] += reach * (1 - redraw_chance(threshold, face)) / faces
        reach *= sum(redraw_chance(threshold, face) for face in die) / Fraction(faces)
    standing, lower, others = [], 0, players - 1
    for face in die:
        standing.append(
            sum(
                comb(others, tied) * ending[face] ** tied * lower ** (others - tied) / (tied + 1)
                for tied in range(players)
            )
        )
        lower += ending[face]
    best = sum(standing) / faces
    for _ in mine:
        best = sum(max(best, worth) for worth in standing) / faces
    return best - Fraction(1, players)


@pytest.mark.parametrize(
    ("players", "redraws", "expected", "tolerance"),
    [
        (2, 1, [(sqrt(5) - 1) / 2], 1e-15),
        (3, 1, [0.691153188362], 1e-12),
        (10, 1, [0.852521620029], 1e-12),
        (2, 2, [0.742807268809, 0.657173927851], 1e-12),
        (3, 2, [0.796598401534, 0.729227404790], 1e-12),
    ],
)
def test_known_thresholds(players, redraws, expected, tolerance):
    known = solve(players, redraws)
    assert known.strategies == (known.strategies[0],) * players
    assert thresholds(known.strategies[0]) == pytest.approx(expected, abs=tolerance)
    assert known.values == (Fraction(1, players),) * players
    assert known.unique


@pytest.mark.parametrize(("players", "redraws"), [*product([2, 3, 6, 10], [1, 3, 5])])
def test_each_threshold_is_the_card_worth_as_much_as_the_redraw(players, redraws):
    mine = [float(t) for t in thresholds(solve(players, redraws).strategies[0])]

    def standing(card):
        lower = card
        for threshold in reversed(mine):
            lower = threshold * lower + max(0, card - threshold)
        return lower ** (players - 1)

    redrawing = 0.0
    for threshold in reversed(mine):
        redrawing, _ = quad(lambda x, floor=redrawing: max(floor, standing(x)), 0, 1, points=mine)
        assert standing(threshold) == pytest.approx(redrawing, abs=1e-14)


def test_known_dice():
    assert solve(faces=6).strategies == ("threshold:3",) * 2
    assert solve(faces=20).strategies == ("threshold:12",) * 2
    assert solve(faces=20).unique


def test_a_tie_on_one_face_is_not_unique():
    assert dice_gain(2, 6, [4]) == 0
    assert not solve(faces=6).unique


@pytest.mark.parametrize(
    ("players", "redraws", "faces"),
    [*product([2, 3, 10], [1, 2, 5], [2, 3, 6, 7, 11, 30]), (2, 5, 1000), (10, 1, 1000)],
)
def test_no_reply_gains_with_dice(players, redraws, faces):
    mine = thresholds(solve(players, redraws, faces).strategies[0])
    assert len(mine) == redraws
    assert dice_gain(players, faces, mine) <= (0 if players == 2 else 1e-15)


def test_two_players_mix_in_exact_fractions():
    known = solve(redraws=2, faces=13)
    mine = thresholds(known.strategies[0])
    assert all(threshold.denominator > 1 for threshold in mine)
    assert dice_gain(2, 13, mine) == 0
    assert known.unique


@pytest.mark.parametrize("rules", [(3, 1, 14), (3, 3, 13), (5, 4, 39), (2, 4, 53)])
def test_no_reply_gains_where_the_equilibrium_mixes(rules):
    players, _, faces = rules
    known = solve(*rules)
    mine = thresholds(known.strategies[0])
    assert any(threshold.denominator > 1 for threshold in mine)
    assert dice_gain(players, faces, mine) < 1e-15
    assert known.unique is (players == 2)


def test_visible_redraw():
    known = solve(visible=True)
    (first,), second = map(thresholds, known.strategies)
    assert float(4 * first**3 + 4 * first) == pytest.approx(3, abs=1e-14)
    assert second == pytest.approx([0.5, 0.660951], abs=5e-7)
    assert known.values == pytest.approx((0.4943334180, 0.5056665820), abs=1e-10)


@pytest.mark.parametrize("faces", range(2, 13))
def test_no_reply_gains_with_visible_dice(faces):
    die = range(1, faces + 1)
    known = solve(faces=faces, visible=True)
    (first,), second = map(thresholds, known.strategies)

    def share(mine, theirs):
        return Fraction((mine > theirs) + (mine >= theirs), 2)

    def against_second(card, threshold):
        return sum(
            redraw_chance(threshold, y) * share(card, fresh)
            + (1 - redraw_chance(threshold, y)) * share(card, y)
            for y, fresh in product(die, die)
        ) / (faces**2)

    redrawing = sum(against_second(x, second[0]) for x in die) / faces
    best_first = sum(max(redrawing, against_second(x, second[1])) for x in die) / faces

    best_second = 0
    redrew = dict.fromkeys(die, first / faces**2)
    stood = {x: Fraction(1 - redraw_chance(first, x), faces) for x in die}
    for ending in (redrew, stood):
        standing = [sum(ending[x] * share(y, x) for x in die) for y in die]
        best_second += sum(max(worth, sum(standing) / faces) for worth in standing) / faces

    assert (best_first, best_second) == known.values
    assert best_first + best_second == 1
    assert not (known.unique and faces % 2)
