import os

import numpy as np
import pytest

from evo.formats.payoff_table import PayoffTable, read_payoff_table, write_payoff_table
from evo.formats.table import MOST_BYTES
from strategies.errors import InputError

CLEAN = ",a,b,é\nx,0.5,-1,2\ny,1.25,0,-3\n"
PAYOFFS = [[0.5, -1, 2], [1.25, 0, -3]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="game.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_payoff_table(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(each) for each in ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]),
        *(CLEAN.replace("\n", each) for each in ["\r\n", "\r", "\n\n", ",,\n,,,\n"]),
        *(CLEAN.replace(",", each) for each in [";", "\t", "|", " , "]),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My game\nSaved by Ann, on Monday\n\n" + CLEAN + "\nSource: lecture 3\n",
        "My game,,,,\n,,Column player,,\n,,a,b,é\n,x,0.5,-1,2\n,y,1.25,0,-3",
        "Ann against Bob" + CLEAN,
        CLEAN[1:],
        ',"a" ,b,é\nx,50%,−1,+2\ny,5/4,"0,0",-3e0\n',
    ],
)
def test_every_way_of_saving_gives_the_same_table(read, content):
    table = read(content, "GAME.CSV")
    assert (table.rows, table.columns) == (("x", "y"), ("a", "b", "é"))
    assert table.payoffs.tolist() == PAYOFFS
    assert table.column_payoffs is None


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("0.5,-1,2\n1.25,0,-3", "1|2", "1|2|3"),
        ("Title\n0,5;-1;2\n1,25;0;-3", "1|2", "1|2|3"),
        ("0.5  -1 2\n1.25 0 -3", "1|2", "1|2|3"),
        ("a,b,c\n0.5,-1,2\n1.25,0,-3", "1|2", "a|b|c"),
        ("x,0.5,-1,2\ny,1.25,0,-3", "x|y", "1|2|3"),
        (",0,1,2\n0,0.5,-1,2\n1,1.25,0,-3", "0|1", "0|1|2"),
        ("Strategy,0.1,0.2,0.3\n7,0.5,-1,2\n9,1.25,0,-3", "7|9", "0.1|0.2|0.3"),
        (",a,a,a (2)\n,0.5,-1,2\n\x1b[1m1\x07,1.25,0,-3", "1 (2)|1", "a|a (3)|a (2)"),
        (",1;2,3;4,c\n1;2,0.5,-1,2\n3;4,1.25,0,-3", "1;2|3;4", "1;2|3;4|c"),
    ],
)
def test_labels_are_optional(read, text, rows, columns):
    table = read(text)
    assert ("|".join(table.rows), "|".join(table.columns)) == (rows, columns)
    assert table.payoffs.tolist() == PAYOFFS


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.375,2", 1.375),
        ("1,375;2", 1.375),
        ("1.375;0.5", 1.375),
        ("1.375;0,5", 1375),
        ('"1,375",0.5', 1375),
    ],
)
def test_other_cells_settle_the_decimal_mark(read, text, value):
    assert read(text).payoffs[0, 0] == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n\n3\n5,6", "row 3, column 2 is missing"),
        ("1,2\n3,4,0\n5,6", "row 2, column 3 is one too many"),
        (",a,b\nx,,\ny,1,2", "row 2, column 2 is empty"),
        (",2\n3,4", "row 1, column 1 is empty"),
        ("nan,2\nnan,4", "row 1, column 1 holds 'nan'"),
        ("nan,nan\n3,4", "row 1, column 1 holds 'nan'"),
        ("1,x\n3,4", "row 1, column 2 holds 'x'"),
        ("1,2\nx,4", "row 2, column 1 holds 'x'"),
        ("1,2\n3,1e999999999", "row 2, column 2 .* not a finite number"),
        ("1.375;2", "decimals or thousands"),
        ("1,375\t2", "decimals or thousands"),
        ('"3,3","0,5"\n"5,0","1,1"', "pairs of payoffs"),
        ("1,-1;-1,1\n-1,1;1,-1", "a pair of payoffs"),
        ("a,1,2\nb,3,4\nTotal,4,6", "looks like totals"),
        ('1,2\n"3,4\n5,6', "row 2 has a stray quotation mark"),
        (" \n", "empty"),
        ("a,b\n", "no payoffs"),
        ("1,2\n" * 1025, "1,025 rows"),
        ("1,2\n" * 100_000, "limit of 1,024 rows"),
        ("1," * 1025, "1,025 columns"),
        (b"PK\x03\x04\x14\x00", "save the sheet as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=rf"game\.csv.*{message}"):
        read(content)


def test_paths_that_hold_no_table(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "huge.csv").touch()
    os.truncate(tmp_path / "huge.csv", MOST_BYTES + 1)
    faults = {"folder.csv": "folder,", "huge.csv": "64 MiB", "no.csv": "no such", "a.xlsx": ".tsv"}
    for name, message in faults.items():
        with pytest.raises(InputError, match=message):
            read_payoff_table(tmp_path / name)


def test_what_a_sheet_cannot_hold_is_not_written(tmp_path):
    labels, payoffs = ("a", "b"), np.array([[2.0, 0], [0, 1]])
    with pytest.raises(InputError, match="general-sum"):
        write_payoff_table(tmp_path / "a.csv", PayoffTable(labels, labels, payoffs, 2 - payoffs**2))
    with pytest.raises(InputError, match="row 1, column 1 is not finite"):
        write_payoff_table(tmp_path / "a.csv", PayoffTable(labels, labels, payoffs * np.nan))
    assert not list(tmp_path.iterdir())
