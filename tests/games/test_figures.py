"""`evo.evaluate` against published figures, and against an evaluator written apart from it."""

from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest

import evo
from tests import reference

EXAMPLES = Path(__file__).parents[2] / "examples"
GOLDEN = (5**0.5 - 1) / 2


def exactly(expected, within=1e-12):
    return pytest.approx(np.array(expected, float), abs=within, rel=0)


def values(game, *strategies, **rules):
    return [seat.value for seat in evo.evaluate(game, *strategies, rules=rules).seats]


def ponder_this(x, y):
    """IBM Ponder This, February 2007."""
    return 0.5 + (x - y) * (1 - max(x, y) - x * y) / 2


def random_table(rng, cards):
    """The same strategy as text, and for the reference."""
    chances = [F(int(n), 7) for n in rng.integers(8, size=cards)]
    return "table:" + ",".join(map(str, chances)), reference.table(chances)


@pytest.mark.parametrize("x", [0, 0.1, 0.5, GOLDEN, 1])
@pytest.mark.parametrize("y", [0, 0.5, 0.9, 1])
def test_one_threshold_against_another(x, y):
    assert values("draw-or-stand", x, y) == exactly([ponder_this(x, y), ponder_this(y, x)])


def test_the_golden_threshold_is_its_own_best_reply():
    found = evo.evaluate("draw-or-stand", "golden")
    assert (found.certificate, found.exploitability) == ("exact", exactly(0))
    assert found.seats[0].thresholds == exactly([GOLDEN])
    assert found.seats[1].best_reply.thresholds == exactly([GOLDEN])


def test_what_each_action_is_worth_on_a_card():
    actions = evo.evaluate("draw-or-stand", 0.5, card=0.56).actions
    assert actions == {"redraw": exactly(0.375), "stand": exactly(0.34)}


@pytest.mark.parametrize(
    ("rival", "reply"), [(0.5, 7 / 12), (0.65, 309 / 520), (0.5**0.5, 1.5 * 0.5**0.5 - 0.5)]
)
def test_best_replies_to_popular_thresholds(rival, reply):
    found = evo.evaluate("draw-or-stand", rival)
    assert found.seats[0].best_reply.thresholds == exactly([reply])
    assert found.seats[0].best_reply.value == exactly(ponder_this(reply, rival))
    assert found.exploitability == exactly(ponder_this(reply, rival) - 0.5)


@pytest.mark.parametrize(
    ("game", "strategies", "value"),
    [
        ("draw-or-stand", ["7/12", "0.5"], F(97, 192)),
        ("draw-or-stand", ["0.5", "coin"], F(5, 8)),
        ("higher-lower", ["choose:higher"], F(1, 2)),
        ("higher-lower", ["choose:lower"], F(1, 2)),
        ("higher-lower", ["0.3"], F(71, 100)),
        ("higher-lower", ["1/2"], F(3, 4)),
        ("higher-lower", ["mixed:0..1"], F(2, 3)),
        ("le-her", ["7", "8"], F(2828, 5525)),
        ("le-her", ["7", "7"], F(2838, 5525)),
        ("le-her", ["6", "8"], F(2834, 5525)),
        ("le-her", ["6", "7"], F(2828, 5525)),
        ("le-her", ["pierre=7.625", "paul=6.375"], F(11327, 22100)),
        ("le-her", ["waldegrave"], F(11327, 22100)),
        ("le-her", ["rule-of-thumb"], F(8558, 16575)),
        ("le-her", ["mixed:7@1/3,6@2/3", "7.2"], F(2828 + 4 * 2838 + 2 * 2834 + 8 * 2828, 82875)),
    ],
)
def test_published_values(game, strategies, value):
    assert values(game, *strategies)[0] == exactly(value)


def test_waldegraves_weights_cannot_be_exchanged():
    assert evo.evaluate("le-her", 6.375, 7.625).exploitability == exactly(0)
    # Paul then gains by switching every 7, and Pierre by switching every 8.
    best_for_paul, best_for_pierre = (3 * 2828 + 5 * 2838) / 8, (5 * 2828 + 3 * 2834) / 8
    exchanged = evo.evaluate("le-her", 6.625, 7.375).exploitability
    assert exchanged == exactly((best_for_paul - best_for_pierre) / 5525 / 2)


@pytest.mark.parametrize(
    ("rules", "cuts"),
    [
        ({"players": 3}, [0.691153188362]),
        ({"players": 10}, [0.852521620029]),
        ({"redraws": 2}, [0.742807268809, 0.657173927851]),
        ({"players": 3, "redraws": 2}, [0.796598401534, 0.729227404790]),
        ({"faces": 20}, [12]),
    ],
)
def test_equilibria_of_draw_or_stand_variants(rules, cuts):
    found = evo.evaluate("draw-or-stand", ";".join(map(str, cuts)), rules=rules)
    assert found.exploitability == exactly(0)
    assert found.seats[-1].value == exactly(1 / len(found.seats))
    assert found.seats[-1].best_reply.thresholds == exactly(cuts, 1e-11)


def test_a_four_on_a_die_is_worth_exactly_a_redraw():
    found = evo.evaluate("draw-or-stand", 3, rules={"faces": 6}, card=4)
    assert found.exploitability == exactly(0)
    assert found.actions == {"redraw": exactly(3 / 8), "stand": exactly(3 / 8)}


def test_a_visible_redraw():
    (a,) = (root.real for root in np.roots([4, 0, 4, -3]) if not root.imag)
    profile, rules = (a, f"0.5;{(1 + a * a) / 2}"), {"visible": True}
    found = evo.evaluate("draw-or-stand", *profile, rules=rules, card="second.2=0.8")
    assert found.exploitability == exactly(0)
    assert found.seats[0].value == exactly(0.4943334180, 1e-10)
    assert found.seats[1].best_reply.thresholds == exactly([0.5, 0.660951], 1e-6)
    # First stood, so holds a number uniform on (a, 1).
    worth = {"redraw": exactly((1 - a) / 2), "stand": exactly((0.8 - a) / (1 - a))}
    assert found.actions == worth


@pytest.mark.parametrize(
    ("suits", "cuts", "value"), [(1, (7, 8), F(29, 52)), (8, ("103/16", "359/48"), 0.505853797830)]
)
def test_equilibria_of_other_decks(suits, cuts, value):
    found = evo.evaluate("le-her", *cuts, rules={"suits": suits})
    assert (found.seats[0].value, found.exploitability) == exactly([value, 0])


@pytest.mark.parametrize("dice", [False, True])
@pytest.mark.parametrize(("players", "redraws"), [(2, 1), (2, 2), (3, 2), (4, 5), (5, 1)])
def test_draw_or_stand_agrees_with_the_reference(players, redraws, dice):
    rng = np.random.default_rng(players)
    tables = [[random_table(rng, 5) for _ in range(redraws)] for _ in range(players)]
    texts = [";".join(text for text, _ in seat) for seat in tables]
    expected = reference.draw_or_stand(5, [[chance for _, chance in seat] for seat in tables])
    rules = {"players": players, "redraws": redraws, "faces": 5 if dice else None}
    assert values("draw-or-stand", *texts, **rules) == exactly(expected)


@pytest.mark.parametrize("faces", [None, 5])
def test_a_visible_redraw_agrees_with_the_reference(faces):
    rng = np.random.default_rng(0)
    texts, chances = zip(*(random_table(rng, 5) for _ in range(3)), strict=True)
    first = reference.visible_redraw(5, *chances)
    found = values("draw-or-stand", texts[0], ";".join(texts[1:]), visible=True, faces=faces)
    assert found == exactly([first, 1 - first])


def test_higher_lower_agrees_with_the_reference():
    text, chance = random_table(np.random.default_rng(0), 9)
    assert values("higher-lower", text) == exactly([reference.higher_lower(9, chance)])


@pytest.mark.parametrize(("ranks", "suits"), [(13, 4), (13, 1), (3, 1), (2, 2)])
def test_le_her_agrees_with_the_reference(ranks, suits):
    text, chance = random_table(np.random.default_rng(0), ranks)
    paul = reference.le_her(ranks, suits, chance, reference.threshold(F(7, 4)))
    assert values("le-her", text, "7/4", ranks=ranks, suits=suits) == exactly([paul, 1 - paul])


def test_kuhn_pokers_uniform_play():
    """The figure in OpenSpiel's tests."""
    found = evo.evaluate(EXAMPLES / "kuhn_poker.py", "coin")
    assert (found.certificate, found.exploitability) == ("exact", exactly(11 / 24))


@pytest.mark.parametrize(
    ("game", "strategies", "options", "message"),
    [
        ("draw-or-stnad", [0.5], {}, "did you mean 'draw-or-stand'"),
        ("draw-or-stand", [], {}, "has no strategy: give it one"),
        ("draw-or-stand", [0.5] * 3, {}, "3 strategies do not fill"),
        ("draw-or-stand", [1.5], {}, "1.5 is outside the card's range"),
        ("draw-or-stand", ["nan"], {}, "'nan' is not a number"),
        ("draw-or-stand", ["goldn"], {}, "did you mean 'golden'"),
        ("draw-or-stand", ["first=0.5", "first=0.6"], {}, "two strategies"),
        ("draw-or-stand", ["third=0.5"], {}, "unknown seat 'third'"),
        ("draw-or-stand", [0.5], {"card": 2}, "a number from 0 to 1"),
        ("draw-or-stand", [0.5], {"card": "first.bet=0.5"}, "unknown decision 'bet'"),
        ("draw-or-stand", [0.5], {"rules": {"players": 11}}, "from 2 to 10"),
        ("draw-or-stand", [0.5], {"rules": {"players": 2.5}}, "whole number"),
        ("draw-or-stand", [0.5], {"rules": {"player": 3}}, "did you mean 'players'"),
        ("draw-or-stand", [0.5], {"rules": {"visible": "maybe"}}, "true or false"),
        ("draw-or-stand", [0.5], {"rules": {"visible": True, "redraws": 2}}, "needs players=2"),
        ("le-her", [1], {"rules": {"ranks": 2, "suits": 1}}, "needs three"),
        ("le-her", [6], {"card": 6.5}, "whole number from 1 to 13"),
        ("le-her", [13, 6], {"card": "pierre=8"}, "never held"),
    ],
)
def test_bad_input_names_the_fix(game, strategies, options, message):
    with pytest.raises(evo.InputError, match=message):
        evo.evaluate(game, *strategies, **options)


def test_a_card_is_judged_by_the_best_play_afterwards():
    """Standing on 0.68 beats redrawing and then using 0.5, but not redrawing and playing well."""
    found = evo.evaluate("draw-or-stand", 0.5, rules={"redraws": 2}, card=0.68)
    assert found.decision == "first.draw"
    assert found.actions["redraw"] > found.actions["stand"]
    edge = found.seats[0].best_reply.thresholds[0]
    level = evo.evaluate("draw-or-stand", 0.5, rules={"redraws": 2}, card=edge).actions
    assert level["redraw"] == pytest.approx(level["stand"], abs=1e-12)
