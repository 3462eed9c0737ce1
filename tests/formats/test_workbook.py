import zipfile

import pytest
from openpyxl import Workbook

from evo.formats.payoff_table import read_payoff_table
from evo.formats.roster import read_roster
from evo.strategies.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(**sheets):
        book = Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_the_first_sheet_in_use_is_read_and_others_can_be_asked_for(saved):
    first = [
        ["My game"],
        [],
        [None, None, "a", "b"],
        [None, "x", 1.375, "2"],
        [None, "y", 1e-9, -4],
    ]
    path = saved(first=first, second=[["3,3", "0,5"], ["5,0", "1,1"]])
    table = read_payoff_table(path)
    assert table.payoffs.tolist() == [[[1.375, 2], [1e-9, -4]]]
    assert "--rule sheet=NAME" in table.notes[0]
    assert read_payoff_table(path, sheet="second").payoffs[1].tolist() == [[3, 5], [0, 1]]
    with pytest.raises(InputError, match="did you mean 'second'"):
        read_payoff_table(path, sheet="secnd")


def test_a_formula_that_was_never_worked_out_is_no_zero(saved):
    with pytest.raises(InputError, match="open the workbook and save it"):
        read_payoff_table(saved(one=[[1, "=1+1", 3], [3, 4, 5]]))


def test_a_roster_with_two_names_and_an_average(saved):
    rows = [["First name", "Last name", "Threshold"], ["Ann", "Lee", 0.6], ["Max", "Ray", 0.5]]
    notes = []
    entries = read_roster(saved(one=[*rows, ["Average", None, 0.55]]), note=notes.append)
    assert [(x.name, x.strategy) for x in entries] == [("Ann Lee", "0.6"), ("Max Ray", "0.5")]
    assert "'Average', is left out" in notes[0]


def test_an_archive_that_unpacks_too_far_is_not_opened(saved):
    path = saved(one=[[1, 2]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", b" " * 2**26)
    with pytest.raises(InputError, match="unpacks to 64 MiB"):
        read_payoff_table(path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="damaged"):
        read_payoff_table(path)
