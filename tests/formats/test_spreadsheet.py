import csv

import numpy as np
import pytest

from evo.formats.numerals import read_number
from evo.formats.spreadsheet import write_rows


def test_written_cells_are_exact_and_never_formulas(tmp_path):
    path = tmp_path / "out.csv"
    write_rows(path, [["=1+1", " @a", "-x", 'a,"b"', "é", None, np.float64(-1 / 3), np.int64(7)]])
    assert list(csv.reader(path.read_text("utf-8-sig").splitlines())) == [
        ["'=1+1", "' @a", "'-x", 'a,"b"', "é", "", "-0.3333333333333333", "7"]
    ]


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        (".80", ".", 0.8),
        ("−1,5e3", ",", -1500),
        ("0.7 %", ".", 0.007),
        ("-2/3", ".", -2 / 3),
        ("-1½", ".", -1.5),
        ("1,234.5", ".", 1234.5),
        ("1\u202f234,5", ",", 1234.5),
        ("-$2", ".", -2),
        ("1e999999999", ".", np.inf),
        ("1/0", ".", np.inf),
        ("9" * 400 + "/3", ".", np.inf),
        *((text, ".", None) for text in ["", "nan", "1_0", "0,5", "10²", "1 2", "9" * 5000 + "/3"]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_numbers(text, mark, value):
    assert read_number(text, mark) == value
