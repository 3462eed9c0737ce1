"""A mistake in a game file gets one short line, with its line number and the fix."""

import textwrap

import pytest

import evo
from evo.tracing import exploring, mistakes

TEMPLATE = """\
import itertools, math, random; calls = itertools.count()
import numpy as np, jax.numpy as jnp
from evo import Beta, Deck, Die, Known, Normal, Uniform, game
{top}
{decorator}
def rules({parameters}):
    x, y, die = deal
    mine = ask({ask})
    yours = ask("b", "move", ["left", "right"], sees=y)
{ending}
"""
LINES = {"top": 4, "decorator": 5, "parameters": 5, "ask": 8, "ending": 10}
SETUP = 'seats=["a", "b"], deal=[Uniform(), Uniform(), Die(6)]'
MOVE = '"a", "move", ["left", "right"]'
SOUND = {
    "top": "",
    "decorator": f"@game({SETUP})",
    "parameters": "deal, ask, *, n=2",
    "ask": f"{MOVE}, sees=x",
    "ending": 'return x * (mine == "left"), y * (yours == "right")',
}

MISTAKES = {
    "top": [
        ("if True print()", "fix the Python syntax"),
        ("import my_helpers", "put it in this file's folder"),
        ("raise SystemExit", "SystemExit"),
    ],
    "decorator": [
        ("@game", "write @game(seats="),
        ("@game()", "write @game(seats="),
        ('@game(["a", "b"], [Uniform()])', "write @game(seats="),
        ("@game(seats=2)", "list 1 to 1,000 different names"),
        ('@game(seats=["a", "a"])', "list 1 to 1,000 different names"),
        ('@game(seats={"a", "b"})', "list 1 to 1,000 different names"),
        ('@game(seats=["a", "b"], deal=[Uniform, Uniform])', "with their brackets"),
        ('@game(seats=["a", "b"], deal=Uniform)', "with their brackets"),
        ('@game(seats=["a", "b"], deal=[Die()] * 65)', "deal fewer"),
        ('@game(seats=["a", "b"], deal=[Deck(13, 4)])', "Deck(13, suits=4, draws=2)"),
        ('@game(seats=["a", "b"], deal=[Deck(2, draws=3)])', "from 1 to 2"),
        ('@game(seats=["a", "b"], deal=[Uniform(1, 0)])', "the lower first"),
        ('@game(seats=["a", "b"], deal=[Die(2, weights=[1])])', "give 2 numbers"),
        ('@game(seats=["a", "b"], deal=[Die(2, weights=[0, 0])])', "not all 0"),
        ('@game(seats=["a", "b"], deal=[Normal(0, -1)])', "use a positive number"),
        ('@game(seats=["a", "b"], deal=[Beta(2)])', "Beta(2, 3)"),
        ('@game(seats=["a", "b"], deal=lambda m: [Die(m)])', "m is not a rule"),
        (f'@game({SETUP}, limits={{"n": 3}})', "give (lowest, highest)"),
        (f'@game({SETUP}, limits={{"m": (1, 3)}})', "Choose from n"),
        ('@game(seats=["a", "b"], deal=[Die()] * 3, symmetric=True)', "leave out symmetric=True"),
        (f"@game({SETUP}, known=0.5)", "give a Known("),
        (f'@game({SETUP}, known=Known(strategies="0.5"))', "one for each seat"),
        (f"@game({SETUP}, known=Known(values=0.5))", "one for each seat"),
        (f"@game({SETUP}, known=Known(values=(0.5,)))", "does not fit the 2 seats"),
        (f'@game({SETUP}, known=Known(("0.5", "7")))', "use a number from 0 to 1"),
    ],
    "parameters": [
        ("deal", "def rules(deal, ask"),
        ("ask, deal", "def rules(deal, ask"),
        ("deal, ask, **settings", "def rules(deal, ask"),
    ],
    "ask": [
        ('"a", ["left", "right"], sees=x', 'write ask("seat", "decision"'),
        (f"{MOVE}, x", 'write ask("seat", "decision"'),
        (f"{MOVE}, see=x", 'write ask("seat", "decision"'),
        ('"c", "move", ["left", "right"]', "Choose from a, b"),
        ('"a", "move", []', "offer one or more"),
        ('"a", "move", ["left", "left"]', "each of them once"),
        ('"a", "move", 2', "give them in order"),
        ('"a", "move", {"left", "right"}', "give them in order"),
        ('"a", "move", range(10**12)', "offer fewer"),
        ('"a", "move", [x, y]', "offer fixed ones"),
        (f"{MOVE}, sees=(x, y)", "two continuous numbers"),
        (f"{MOVE}, sees='high'", "give one number"),
        (f"{MOVE}, knows=str(x)", "pass it as sees"),
        (f"{MOVE}, sees=x + y, within=(0, 1)", "widen the range"),
        (f"{MOVE}, sees=x, within=1", "give two numbers"),
        (f"{MOVE}, sees=jnp.log(x - y), within=(0, 1)", "check divisions"),
        (f"{MOVE}, sees=die * 1000", "show a coarser number"),
        (f"{MOVE}, sees=die + 10**9", "show a smaller one"),
        (f"{MOVE}, knows=y", "pass it as sees"),
        (f"{MOVE}, knows=die / 0", "pass it as sees"),
        (f"{MOVE}, knows=jnp.floor(y * 3000), sees=die * 500", "give it fewer"),
    ],
    "ending": [
        ("if x > y: return 1, 0", "ends with no return"),
        ("return np.mean([x, y]), 0", "or jax.numpy"),
        ("return float(x), 0", "use it as it is"),
        ("return {1: 2}[x], 0", "round it first"),
        ("return [0, 1][x], 0", "convert it with int"),
        ("return [1, 2, 3, 4, 5, 6][die], 0", "count from 1"),
        ("return jnp.arange(6)[die], 0", "count from 1"),
        ("return {1: 2}[die], 0", "KeyError: 2"),
        ("return deal(6), 0", "deal(Die(6))"),
        ("return sum(deal(Die(2)) for _ in range(100)), 0", "deal fewer"),
        ("return x * (random.random() < 1e-9), 0", "take all chance from deal"),
        ("return x * next(calls), 0", "keep no state"),
        ("return jnp.arange(2)[x], 0", ".astype(int)"),
        ("return jnp.array([x > y, y > x]) - jnp.ones(2, bool)", "make it numbers first"),
        ("return x > 0.5 & y > 0.5, 0", "add brackets"),
        ("first, second = deal", "one name to each value"),
        ("return z, 0", "name 'z' is not defined"),
        ("return random.random(), 0", "take all chance from deal"),
        ("return x * np.random.default_rng().random(), 0", "take all chance from deal"),
        ("x > y", "ends with no return"),
        ('if mine == "left": return 1, 0', "ends with no return"),
        ('return {"a": 1, "b": 0}', "in seat order"),
        ("return x", "return 2, one for each seat"),
        ("return 1, 2, 3", "return 2, one for each seat"),
        ("return jnp.ones(2), 0", "give one number"),
        ("return x * 1j, 0", "give a real number"),
        ("return jnp.log(x - y), 0", "a payoff is nan"),
        ('while ask("a", "again", ["yes", "no"]) == "yes": pass', "bound the loop"),
        ("return (again := lambda: again())()", "the game never ends"),
        ('return sum(ask("a", str(n), range(8)) for n in range(3)), 0', "over 100 paths"),
    ],
}


def written(folder, **parts):
    parts = SOUND | parts
    file = folder / "mine.py"
    file.write_text(
        TEMPLATE.format(**parts | {"ending": textwrap.indent(parts["ending"], " " * 4)})
    )
    return file


def complaint(folder, **parts):
    with pytest.raises(evo.InputError) as caught:
        evo.evaluate(written(folder, **parts), "equilibrium", "nothing")
    return str(caught.value)


def test_the_template_is_a_sound_game(tmp_path):
    assert complaint(tmp_path).startswith("unknown strategy 'nothing'")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "code", "fix"), [(part, *case) for part, cases in MISTAKES.items() for case in cases]
)
def test_a_mistake_names_its_line_and_the_fix(tmp_path, monkeypatch, part, code, fix):
    monkeypatch.setattr(exploring, "MOST_PATHS", 100)
    message = complaint(tmp_path, **{part: code})
    assert message.startswith(f"mine.py, line {LINES[part]}: ")
    assert fix in message
    assert "\n" not in message
    assert len(message) < 200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "code"),
    [
        ("ending", "while True: mine = yours"),
        ("top", "while True: math.sqrt(2)"),
        (
            "decorator",
            "@game(seats=['a', 'b'], deal=lambda: [n for n in itertools.count() if n < 0])",
        ),
    ],
)
def test_a_loop_that_asks_nobody_is_interrupted(tmp_path, monkeypatch, part, code):
    monkeypatch.setattr(mistakes, "_PATIENCE_SECONDS", 1)
    message = complaint(tmp_path, **{part: code})
    assert message == f"mine.py, line {LINES[part]}: the game never ends: give this loop a bound"


def test_a_file_with_no_game(tmp_path):
    assert complaint(tmp_path, decorator="").startswith("mine.py has no game: put @game")


@pytest.mark.parametrize(
    ("ending", "warned"),
    [
        (SOUND["ending"], False),
        (SOUND["ending"].replace('"left"', '"lfet"'), True),
        ('ask("b", "then", [0, 1], knows=mine)\nreturn 0, 0', True),
        # A move that costs nothing here still matters if it does on some other path.
        ('return x * (mine == "left") * (yours == "left"), 0', False),
    ],
)
def test_a_misspelt_action_gets_a_warning(tmp_path, caplog, ending, warned):
    evo.list_games(written(tmp_path, ending=ending))
    line = "mine.py, line 8: at 'move', 'left' and 'right' lead to the same game"
    assert (line in caplog.text) == warned


def test_passing_the_action_on_does_not_hide_a_misspelling(caplog):
    @evo.game(seats=["a", "b"], deal=[evo.Die(2)])
    def raises(deal, ask):
        bet = ask("a", "bet", ["small", "big"])
        calls = ask("b", "call", [True, False], knows={"bet": bet})
        return calls * (1 if bet == "smal" else 3), deal[0]

    (info,) = evo.list_games(raises)
    assert "'small' and 'big' lead to the same game" in caplog.text
    assert (info.payoff_range, info.constant_sum, info.strategies) == (3, None, ("coin",))
