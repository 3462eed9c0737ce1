"""An exact answer is about the Python that the author wrote, however rare the branch.

The oracle calls the same function on every deal of ordinary numbers.
"""

import dataclasses
import enum
import functools
import math
import operator
import random
import statistics
from collections import Counter, OrderedDict, defaultdict
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import permutations, product
from numbers import Integral

import jax.numpy as jnp
import numpy as np
import pytest

import evo
from evo import Between, Deck, Die, Uniform, game
from evo.inputs.loading import load
from evo.tracing import constructs, exploring

pytestmark = pytest.mark.filterwarnings("ignore:divide by zero")

STATEMENTS = [
    "if ({x} > {k}) is True: total += {n}",
    "if ({x} == {k}) is not False: total -= {n}",
    "if max(a, b) is {x}: total += {n}",
    "if operator.is_({x} == {k}, True): total += {n}",
    "match {x} == {k}:\n    case True: total += {n}",
    "match {x}, {y} > 2:\n    case ({k}, False): total += {n}\n    case (int(m), _): total += m",
    "match {x} / 2:\n    case float(half) if half == {k}: total += {n}",
    "try: total += 1 / ({x} - {k}) > 9\nexcept ZeroDivisionError: total += {n}",
    "try: total += {n} // ({x} - {y}) % 3\nexcept ArithmeticError: total -= 7",
    "try: total += math.log({x} - {k} + 1.0) > 1\nexcept ValueError: total += {n}",
    "try: total += math.exp(710 * ({x} == {k})) > 9\nexcept OverflowError: total += {n}",
    "try: total += ({x} - {k}) ** -1 > 9\nexcept: total += {n}",
    "with suppress(ZeroDivisionError): total += {n} + 0 * (1 % ({x} - {k}))",
    "try: total += np.sqrt({x}) / ({x} - {k}) > 9\nexcept ZeroDivisionError: total += {n}",
    "try: total += [3, 4][{x} - {k}]\nexcept IndexError: total += 1",
    "total += len(str({x} * 10**10)) * ({y} == {k})",
    "total += len(str(2 ** ({x} - 2))) * ({y} == {k})",
    "total += len(f'{{({x} > 1) * ({y} > 1)}}') * ({y} == {k})",
    "total += {n} * (str({x} == {k}) == 'True')",
    "total += {n} * (type({x}) is int and {y} == {k})",
    "total += {n} * isinstance({x}, Integral) * ({y} == {k})",
    "total += {n} * isinstance(np.maximum({x}, 2), int) * ({y} == {k})",
    "total += {n} * (Fraction(1, 10) * {x} * 3 == Fraction(3, 10) * {x}) * ({y} == {k})",
    "total += {n} * (({x} * 3**40 + 1) % 3) * ({y} == {k})",
    "total += {n} * (Decimal({k}) == {x})",
    "total += {x}.bit_length() * ({y} == {k})",
    "total += round(np.minimum({x} / 2, 2.5)) + np.sqrt({x}) * 0",
    "total += ({x} is None) + ({x} > {y})",
]


def random_rules(rng):
    """One seat sees `a` and makes two choices. Each path then runs one or two odd statements."""
    lines = ["def rules(deal, ask):", "    a, b = deal", "    total = 0"]
    lines += ["    path = ask('p', 'first', [0, 2], sees=a) + ask('p', 'second', [0, 1], sees=a)"]
    for path in range(4):
        lines.append(f"    if path == {path}:")
        for statement in rng.sample(STATEMENTS, rng.randint(0, 2)) or ["total += {n} / 16"]:
            x, y = rng.sample("ab", 2)
            code = statement.format(x=x, y=y, k=rng.randint(1, 6), n=rng.randint(5, 60))
            lines += [" " * 8 + line for line in code.splitlines()]
    return "\n".join([*lines, "    return total"])


def defined(source):
    used = [math, operator, suppress, Decimal, Fraction, Integral]
    names = {"np": np} | {thing.__name__: thing for thing in used}
    exec(source, names)
    return names["rules"]


def payoff(rules, deal, choices):
    picks = iter(choices)
    return float(rules(deal, lambda seat, name, actions, **_: actions[next(picks)]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_random_dice_games_agree_with_plain_enumeration(seed):
    rng = random.Random(seed)
    rules = defined(random_rules(rng))
    if seed % 2:
        sources, deals = [Deck(6, draws=2)], list(permutations(range(1, 7), 2))
    else:
        sources, deals = [Die(6), Die(7)], list(product(range(1, 7), range(1, 8)))
    totals = defaultdict(lambda: np.zeros(4))
    for deal in deals:
        totals[deal[0]] += [payoff(rules, deal, plan) for plan in product((0, 1), repeat=2)]
    worth = np.array(list(totals.values())) / len(deals)

    found = evo.evaluate(game(seats=["p"], deal=sources)(rules), "coin")
    assert found.certificate == "exact"
    assert found.seats[0].value == pytest.approx(worth.mean(axis=1).sum(), abs=1e-11)
    assert found.seats[0].best_reply.value == pytest.approx(worth.max(axis=1).sum(), abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_construct_on_a_rare_deal_is_read_rightly(statement):
    """There are too many deals to try them all, so only the construct itself can give it away."""
    code = statement.format(x="a", y="b", k=37, n=5000).replace("\n", "\n    ")
    rules = defined(
        "def rules(deal, ask):\n    a, b = deal\n    total = 0\n"
        f"    if ask('p', 'go', [0, 1]): return np.sqrt(a)\n    {code}\n    return total"
    )
    mean = statistics.fmean(payoff(rules, d, [0]) for d in product(range(1, 39), repeat=2))
    found = evo.evaluate(game(seats=["p"], deal=[Die(38)] * 2)(rules), "choose:0")
    assert (found.certificate, found.seats[0].value) == ("exact", pytest.approx(mean, rel=1e-12))


class Judge:
    @staticmethod
    def holds(condition):
        return condition is True


@functools.cache
def strength(card):
    return 3 if card > 40 else card % 2


HELPERS = {"holds": functools.partial(lambda wanted, condition: condition is wanted, True)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "mean"),
    [
        (lambda a, b: 2500 * Judge().holds(a + b == 100), 1),
        (lambda a, b: 2500 * HELPERS["holds"](a + b == 100), 1),
        (lambda a, b: strength(a) + strength(b), 2),
        (lambda a, b: jnp.abs(a) * 0 + 2500 * ((a + b == 100) is True), 1),
    ],
)
def test_constructs_are_found_wherever_the_rules_can_reach(function, mean):
    @game(seats=["p"], deal=[Die(50)] * 2)
    def rules(deal, ask):
        return ask("p", "go", [0, 1]) and function(*deal)

    assert evo.evaluate(rules, "choose:1").seats[0].value == pytest.approx(mean)


def test_a_construct_in_a_module_that_the_rules_import(tmp_path):
    (tmp_path / "judging.py").write_text("def holds(condition): return condition is True")
    (file := tmp_path / "mine.py").write_text(
        "from evo import Die, game\n@game(seats=['p'], deal=[Die(4000)])\ndef rules(deal, ask):\n"
        "    import judging\n    return ask('p', 'go', [0, 4000]) * judging.holds(deal[0] == 7)"
    )
    assert evo.evaluate(file, "choose:4000").seats[0].value == pytest.approx(1)


class Suit(enum.Enum):
    HEARTS, SPADES = 1, 2


def test_harmless_uses_of_is_keep_the_cards_symbolic():
    marker = object()

    def rules(deal, ask, *, prize=None):
        suit = ask("p", "suit", list(Suit))
        return (suit is Suit.HEARTS) + (prize is None) + (suit is marker)

    assert constructs.Author(__file__, "").read(rules).constructs == []


def test_a_construct_that_makes_the_game_too_large_is_named(monkeypatch):
    monkeypatch.setattr(exploring, "MOST_PATHS", 500)

    @game(seats=["p"], deal=[Die(6)] * 5)
    def rules(deal, ask):
        return ask("p", "go", [0, 1]) * (max(deal) is deal[0])

    line = rules._function.__code__.co_firstlineno + 2
    with pytest.raises(evo.InputError, match=f"line {line}: `is` needs ordinary numbers"):
        load(rules)


def test_rules_for_arrays_cannot_also_ask_for_ordinary_truths():
    @game(seats=["p"], deal=[Die(6)])
    def rules(deal, ask):
        return ask("p", "go", [0, 1]) * ~(deal[0] > 2) + ((deal[0] > 4) is True)

    with pytest.raises(evo.InputError, match="write `not` in place of `~`"):
        load(rules)


def test_a_division_by_zero_that_nothing_catches_gets_a_warning(caplog):
    @game(seats=["p"], deal=[Die(4)])
    def rules(deal, ask):
        return ask("p", "go", [0, 1]) * (1 / (deal[0] - 1) > 0.75)

    assert evo.evaluate(rules, "choose:1").seats[0].value == pytest.approx(0.5)
    assert "on some deals Python raises ZeroDivisionError here" in caplog.text


def test_errors_on_continuous_cards_can_be_caught():
    @game(seats=["p"], deal=[Uniform()])
    def rules(deal, ask):
        try:
            return ask("p", "go", [0, 1]) * (math.sqrt(deal[0] - 0.25) >= 0)
        except ValueError:
            return 5

    (seat,) = evo.evaluate(rules, "choose:1").seats
    assert seat.value == pytest.approx(2, abs=5 * (seat.value_stderr or 0) + 1e-9)


@pytest.mark.slow
def test_a_contest_in_which_nobody_tries_is_shared():
    @game(seats=["a", "b"])
    def contest(deal, ask):
        efforts = [ask(seat, "effort", Between(0, 2)) for seat in "ab"]
        try:
            share = efforts[0] / sum(efforts)
        except ZeroDivisionError:
            share = 1 / 4
        return share - efforts[0], 1 - share - efforts[1]

    assert [seat.value for seat in evo.evaluate(contest, "0").seats] == pytest.approx([0.25, 0.75])


@dataclasses.dataclass
class Pot:
    size: float


class Hand:
    def __init__(self, *cards):
        self.cards = cards

    def __eq__(self, other):
        return sorted(self.cards) == sorted(other.cards)

    def __repr__(self):
        return f"Hand{self.cards}"


class Bare:
    def __init__(self, size):
        self.size = size


def chance_of_guessing(asking):
    """Of the best guess at a coin, when the seat is asked with the arguments `asking(heads)`."""

    @game(seats=["p"], deal=[Die(2), Die(2)])
    def rules(deal, ask):
        heads = bool(deal[0] == 1)
        options = {"actions": [0, 1], **asking(heads, deal[1])}
        return ask("p", "guess", **options) == heads

    labels = [decision.label for decision in load(rules).game.seats[0].decisions]
    assert len(set(labels)) == len(labels)
    return evo.evaluate(rules, "coin").seats[0].best_reply.value


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (3, 3.0),
        (1, True),
        (0.0, -0.0),
        (0.5, Fraction(1, 2)),
        (np.int64(3), np.float32(3)),
        ({"pot": 3, "raises": 1}, {"raises": 1, "pot": 3.0}),
        ([{"a": 1, "b": 2}], [OrderedDict(b=2, a=1)]),
        ({0, 8}, frozenset([8, 0])),
        (Counter("ab"), Counter({"b": 1, "a": 1, "c": 0})),
        ({"a": 1, "b": 2}.keys(), {"b": 1, "a": 2}.keys()),
        ({"bets": [1, 2]}, {"bets": np.array([1.0, 2.0])}),
        (Pot(3), Pot(3.0)),
        (Hand(1, 2), Hand(2, 1)),
        (Bare(3), Bare(3.0)),
    ],
)
def test_equal_facts_are_one_fact(one, other):
    assert chance_of_guessing(lambda heads, _: {"knows": one if heads else other}) == 0.5


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (1, "1"),
        (None, "None"),
        (0.1 + 0.2, 0.3),
        (np.array([1, 1 + 1e-12]), np.ones(2)),
        (Pot(3), Pot(4)),
        (Bare(3), Bare(4)),
        (Suit.HEARTS, Suit.SPADES),
        ({"a": 1}, {"b": 1}),
    ],
)
def test_different_facts_are_told_apart(one, other):
    assert chance_of_guessing(lambda heads, _: {"knows": one if heads else other}) == 1


@pytest.mark.parametrize(
    ("asking", "chance"),
    [
        (lambda heads, die: {"knows": die if heads else float(die)}, 0.5),
        (lambda heads, die: {"knows": die == 1 if heads else 2 - die}, 0.5),
        (lambda heads, die: {"knows": Counter([die, 3] if heads else [3, die])}, 0.5),
        (lambda heads, die: {"knows": Hand(die, 3) if heads else Hand(3, die)}, 0.5),
        (lambda heads, die: {"knows": [{"x": die, "y": 0} if heads else {"y": 0, "x": die}]}, 0.5),
        (lambda heads, die: {"sees": (die, 2 if heads else 2.0)}, 0.5),
        (lambda heads, die: {"actions": [0, 1] if heads else [0.0, 1.0]}, 0.5),
        (lambda heads, die: {"sees": die if heads else None}, 1),
    ],
)
def test_a_seat_learns_what_it_is_shown_and_no_more(asking, chance):
    assert chance_of_guessing(asking) == pytest.approx(chance)


def test_a_seat_remembers_its_own_action_by_value():
    @game(seats=["p"], deal=[Die(2)])
    def rules(deal, ask):
        ask("p", "stake", [1, 2] if deal[0] == 1 else [1.0, 2.0])
        return ask("p", "guess", [1, 2]) == deal[0]

    assert evo.evaluate(rules, "coin").seats[0].best_reply.value == pytest.approx(0.5)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c: (a * b) ** (1 / 3) >= c,
        lambda a, b, c: int(math.cbrt(a * b * c)) + int(math.pow(a * b * c, 1 / 3)),
        lambda a, b, c: (a / 10) ** 3 * (b / 10) ** 3 == (a * b / 100) ** 3,
        lambda a, b, c: math.exp(math.log(a * b)) // c,
        lambda a, b, c: np.int64(7) // (a * b - 323),
    ],
)
def test_functions_of_dice_are_rounded_as_python_rounds_them(function):
    @game(seats=["p"], deal=[Die(20)] * 3)
    def rules(deal, ask):
        return ask("p", "go", [0, 1]) and function(*deal)

    mean = statistics.fmean(function(*deal) for deal in product(range(1, 21), repeat=3))
    assert evo.evaluate(rules, "choose:1").seats[0].value == pytest.approx(mean, rel=1e-12)


def doubling(deal):
    for turn in range(50):
        if deal(Die(2)) == 1:
            return 1
        lost = 2 ** (turn + 1) - 1
    return -lost


def run_of_heads(deal):
    heads = 0
    while deal(Die(2)) == 1:
        heads += 1
    return heads


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gamble", "mean"),
    [
        (doubling, 0),
        (lambda deal: 2 * 6**18 * all(deal(Die(6)) == 6 for _ in range(18)), 2),
        (lambda deal: 2 ** min(run_of_heads(deal) + 1, 60), 61),
        (lambda deal: 2**72 * (run_of_heads(deal) >= 70), 4),
    ],
)
def test_a_loop_is_followed_for_as_long_as_its_payoffs_matter(gamble, mean):
    @game(seats=["p"])
    def rules(deal, ask):
        return gamble(deal) if ask("p", "go", ["leave", "play"]) == "play" else 0.5

    found = evo.evaluate(rules, "choose:play")
    assert found.seats[0].value == pytest.approx(mean, abs=1e-9)
    assert found.exploitability == pytest.approx(max(0.5 - mean, 0), abs=1e-9)
