import numpy as np
import pytest

from evo.formats.nfg import format_nfg, parse_nfg
from evo.formats.table import PayoffTable
from strategies.errors import InputError

HEAD = 'NFG 1 R "A {game}" { "Ann" "Bob" }\n'
COUNTS = "{ 2 3 }"
LABELS = r'{ { "say \"a\", }" "" } { "l" "l" "r" } } "two' + '\nlines"'
FLAT = "\n1 -1 0 0 .80 5/2 1 -1 3e1 4 5 6"
OUTCOMES = '{ { "" 1, -1 } { "x" .80 5/2 } { "" 5,6 } { "" 3e1, 4 } }\n1 0 2 1 4 3'


@pytest.mark.parametrize("strategies", [COUNTS, LABELS])
@pytest.mark.parametrize("body", [FLAT, OUTCOMES])
def test_either_body_with_either_kind_of_strategies(strategies, body):
    table = parse_nfg(HEAD + strategies + body)
    assert table.payoffs.tolist() == [[1, 0.8, 30], [0, 1, 5]]
    assert table.column_payoffs.tolist() == [[-1, 2.5, 4], [0, -1, 6]]


def test_labels_are_unescaped_filled_in_and_distinct():
    table = parse_nfg(HEAD + LABELS + FLAT)
    assert (table.rows, table.columns) == (('say "a", }', "2"), ("l", "l (2)", "r"))


def test_a_table_of_one_payoff_is_written_as_zero_sum():
    table = PayoffTable(("a",), ("b", "c"), np.array([[1.0, -2.0]]))
    assert parse_nfg(format_nfg(table, "title")).column_payoffs.tolist() == [[-1, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('NFG 1 D "" { "a" "b" "c" } { 1 1 1 } 0 0 0', "two players, and this game has 3"),
        ('EFG 2 R "" { "a" "b" }', "expected 'NFG 1 R'"),
        (HEAD + COUNTS + FLAT[:-2], "second player's payoff in row 2, column 3.*end of the file"),
        (HEAD + COUNTS + FLAT + " 7", "line 3: expected no more.*'7'"),
        (HEAD + "{ 1 1 } 1e999999999 0", "finite number.*row 1, column 1"),
        (HEAD + '{ 1 1 } { { "" 1 2 } } 2', r"outcome of row 1, column 1 \(0 to 1\)"),
        (HEAD + '{ 1 1 } { { "" 1 2 3 } } 1', "two payoffs"),
        (HEAD + "{ 1000000000 1000000000 }", "1 to 1,024"),
        (HEAD + '{ { } { "a" } }', "0 rows"),
        (HEAD + '{ { "a } }', "quotation marks"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_nfg(text)
