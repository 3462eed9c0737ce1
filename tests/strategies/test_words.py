"""Strategies in plain words, and tables read as intervals."""

import numpy as np
import pytest

from strategies import shapes
from strategies.curve import Curve
from strategies.domain import Domain, Layout
from strategies.intervals import purify
from strategies.parse import parse
from strategies.text import to_text
from strategies.words import describe

LINE = Domain(("bet", "check"), 0, 1, whole=False)
CARDS = Domain(("bet", "check"), 1, 13)
THREE = Domain(("fold", "call", "raise"), 0, 1, whole=False)


def said(text, domain, visits=(1.0,)):
    edges = np.linspace(domain.start, domain.high, len(visits) + 1)[None]
    met = Curve.steps(edges, np.reshape(visits, (1, -1, 1)))
    return describe(parse(text, Layout((domain,))), domain, met, {"bet": "bets"}, rare=1e-6)


@pytest.mark.parametrize(
    ("text", "domain", "words"),
    [
        ("0.61803", LINE, "bets below 0.618"),
        ("intervals:0..1/9,7/9..1", LINE, "bets below 0.111 and above 0.778"),
        ("intervals:0.2..0.4", LINE, "bets between 0.200 and 0.400"),
        ("table:0.5", LINE, "bets with probability 0.5"),
        ("1", LINE, "always bets"),
        ("0", LINE, "always chooses check"),
        ("7.625", CARDS, "bets up to 7, and an 8 with probability 0.625"),
        ("intervals:3..5,12..13", CARDS, "bets from 3 to 5 and from 12 up"),
        (
            "choose:fold until 0.3 then raise",
            THREE,
            "chooses fold below 0.300; raise above 0.300",
        ),
        (
            "choose:fold@0.5,call@0.3,raise until 0.3 then call",
            THREE,
            "chooses fold (0.5), call (0.3) or raise (0.2) below 0.300; call above 0.300",
        ),
    ],
)
def test_words(text, domain, words):
    assert said(text, domain) == words


def test_cards_that_are_never_met_go_unsaid():
    noisy = "table:1,1,1,0,0,0,0,0,0,0,0.3,0.9,0.2"
    assert said(noisy, CARDS, visits=[1.0] * 10 + [0.0] * 3) == "bets up to 3"
    assert said(noisy, CARDS, visits=[1e-9]) is None


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ("1,0.25,0,0", {}, "threshold:0.3125"),
        ("0,0.25,1,1", {}, "intervals:0.4375..1"),
        ("0,0.5,0.5,0", {}, "intervals:0.375..0.625"),
        ("0.5", {"flip": True}, "intervals:0.5..1"),
        ("0.5", {"parts": 2}, "intervals:0..0.25,0.75..1"),
    ],
)
def test_a_mixed_stretch_becomes_the_fewest_intervals_of_the_same_size(table, options, expected):
    layout = Layout((LINE,))
    found = purify(parse(f"table:{table}", layout), LINE, **options)
    assert shapes.area_between(found, parse(expected, layout), LINE) < 1e-12, to_text(found, layout)
