"""Whatever a file holds, a reader gives a sound result or one clear line."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from evo.formats.nfg import own_nfg
from evo.formats.payoff_csv import payoff_rows
from evo.formats.payoff_table import read_payoff_table
from evo.formats.roster import read_roster
from evo.formats.spreadsheet import write_rows
from evo.formats.table import PayoffTable, distinct_labels
from evo.inputs.loading import load
from evo.strategies.errors import InputError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)

SAMPLES = {
    "table.csv": "Title\n,a,b\nx,0.5,-1\ny,1/2,3%\n",
    "table.tsv": "1,5\t2\n3\t4\n",
    "table.nfg": 'NFG 1 R "" { "a" "b" } { { "x" } 2 } { { "" 1, 2 } } 1 0',
    "pairs.csv": ',a,b,Total\nx,"(1, 2)","(0, 1)",1\ny,"(3, 4)","(5, 6)",8\n',
    "log.csv": "white,black,result\nAnn,Bob,1-0\nBob,Cy,draw\nCy,Ann,Ann\n",
    "tree.efg": 'EFG 2 R "" { "a" } c "" 1 "" { "h" 1/2 "t" 0.5 } 0 t "" 1 "" { 1 }\n'
    'p "" 1 1 "" { "x" "y" } 0 t "" 1 t "" 0',
    "roster.csv": 'name,strategy\nAnn,0.5\nBob,"table:1,0"\n',
}
pieces = st.sampled_from(
    [*",;|\t\n\r \"'\\{}=+-@.%/01é−\x1b", "", "nan", "1e999", "0.5", "1,234", "name", "Total"]
)
labels = st.lists(st.lists(pieces, max_size=5).map("".join), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 5))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.integers(0, 6)) :]
    return text.encode()


def texts_read(path):
    if path.stem == "roster":
        return [text for entry in read_roster(path) for text in (entry.name, entry.strategy)]
    if path.stem == "tree":
        return [x for seat in load(path).game.seats for x in seat.layout.domains[0].actions]
    table = read_payoff_table(path)
    assert table.payoffs.shape == (len(table.payoffs), *(len(set(x)) for x in table.actions))
    assert table.results or np.isfinite(table.payoffs).all()
    return [label for own in table.actions for label in own]


@pytest.mark.parametrize("name", SAMPLES)
@seeded
@given(data=st.data())
def test_any_file_gives_a_result_or_one_line(folder, name, data):
    (folder / name).write_bytes(data.draw(damaged(SAMPLES[name]) | st.binary(max_size=40)))
    try:
        texts = texts_read(folder / name)
    except InputError as error:
        texts = [str(error)]
    assert all(text and min(text) >= " " for text in texts)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".nfg"])
@seeded
@given(rows=labels.map(distinct_labels), columns=labels.map(distinct_labels), data=st.data())
def test_what_is_written_reads_back_exactly(folder, suffix, rows, columns, data):
    finite = st.floats(allow_nan=False, allow_infinity=False) | st.just(1.375)
    payoffs = data.draw(arrays(np.float64, (len(rows), len(columns)), elements=finite))
    both = suffix == ".nfg" or data.draw(st.booleans())
    written = PayoffTable((rows, columns), np.stack([payoffs, payoffs / 3][: 1 + both]))
    path = folder / f"written{suffix}"
    if suffix == ".nfg":
        path.write_text(own_nfg(written), "utf-8")
    else:
        write_rows(path, payoff_rows(written, None))
    table = read_payoff_table(path)
    assert table.actions == written.actions
    assert table.payoffs.tobytes() == written.payoffs.tobytes()
