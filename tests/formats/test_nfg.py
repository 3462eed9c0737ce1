import numpy as np
import pytest

from evo.formats.nfg import format_nfg, parse_nfg
from evo.formats.table import PayoffTable
from evo.strategies.errors import InputError

HEAD = 'NFG 1 R "A {game}" { "Ann" "Bob" }\n'
COUNTS = "{ 2 3 }"
LABELS = r'{ { "say \"a\", }" "" } { "l" "l" "r" } } "two' + '\nlines"'
FLAT = "\n1 -1 0 0 .80 5/2 1 -1 3e1 4 5 6"
OUTCOMES = '{ { "" 1, -1 } { "x" .80 5/2 } { "" 5,6 } { "" 3e1, 4 } }\n1 0 2 1 4 3'


@pytest.mark.parametrize("strategies", [COUNTS, LABELS])
@pytest.mark.parametrize("body", [FLAT, OUTCOMES])
def test_either_body_with_either_kind_of_strategies(strategies, body):
    table = parse_nfg(HEAD + strategies + body)
    assert table.payoffs[0].tolist() == [[1, 0.8, 30], [0, 1, 5]]
    assert table.payoffs[1].tolist() == [[-1, 2.5, 4], [0, -1, 6]]


def test_labels_are_unescaped_filled_in_and_distinct():
    table = parse_nfg(HEAD + LABELS + FLAT)
    assert table.actions == (('say "a", }', "2"), ("l", "l (2)", "r"))


def test_a_table_of_one_payoff_is_written_as_zero_sum():
    table = PayoffTable((("a",), ("b", "c")), np.array([[[1.0, -2.0]]]))
    assert parse_nfg(format_nfg(table, "title")).payoffs[1].tolist() == [[-1, 2]]


def test_with_three_players_the_first_still_changes_fastest():
    body = " ".join(f"{cell} {-cell} 7" for cell in range(12))
    table = parse_nfg('NFG 1 R "" { "a" "a" "" } { 2 3 2 }' + body)
    assert table.seats == ("a", "a (2)", "player3")
    assert table.payoffs[:, 1, 2, 0].tolist() == [5, -5, 7]
    assert np.array_equal(parse_nfg(format_nfg(table, "")).payoffs, table.payoffs)


def test_what_is_written_keeps_to_what_gambit_reads():
    labels = ("Zoë  K", 'a "b" \\', "策略", "Zoe K")
    table = PayoffTable((labels, ("x",)), np.array([[[1e16], [1e-7], [-0.0], [1e-30]]]))
    text = format_nfg(table, "é")
    assert text.isascii()
    assert not {"\\", "+"} & set(text.replace("U+", ""))
    assert "e-" not in text
    back = parse_nfg(text)
    assert back.actions[0] == ("Zoe K", "a 'b' /", "U+7B56U+7565", "Zoe K (2)")
    assert back.payoffs[0].tolist() == table.payoffs[0].tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('NFG 1 D "" { "a" "b" "c" } { 1 1 } 0 0 0', "for 2 players: give them for all 3"),
        ('EFG 2 R "" { "a" "b" }', "expected 'NFG 1 R'"),
        (HEAD + COUNTS + FLAT[:-2], "player 2's payoff in row 2, column 3.*end of the file"),
        (HEAD + COUNTS + FLAT + " 7", "line 3: expected no more.*'7'"),
        (HEAD + "{ 1 1 } 1e999999999 0", "finite number.*row 1, column 1"),
        (HEAD + '{ 1 1 } { { "" 1 2 } } 2', r"outcome of row 1, column 1 \(0 to 1\)"),
        (HEAD + '{ 1 1 } { { "" 1 2 3 } } 1', "2 payoffs"),
        (HEAD + "{ 1000000000 1000000000 }", "1 to 1,024"),
        (HEAD + '{ { } { "a" } }', "0 rows"),
        (HEAD + '{ { "a } }', "quotation marks"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_nfg(text)
