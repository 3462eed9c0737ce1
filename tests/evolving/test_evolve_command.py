"""Saving, resuming, reporting and sweeping evolutions, and what they refuse."""

import io
import json
import os
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from PIL import Image

import evo
from evo.cli.entry import execute
from evo.evolving import runner
from evo.formats.edge_list import read_edges
from tests.evolving.test_chains import BATTLE, DONATION, ONE, STAR, TABLE, VOLUNTEER

slow = pytest.mark.slow


@slow
@pytest.mark.parametrize(
    ("spec", "options"),
    [(TABLE, {"rules": ONE, "graph": STAR}), ("draw-or-stand", {"individuals": 50, "init": 0.2})],
)
def test_an_interrupted_evolution_ends_with_the_same_numbers(spec, options, tmp_path, monkeypatch):
    def interrupt(task, share, remark):
        if share > 0.4:
            raise KeyboardInterrupt

    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0)
    options |= {"steps": 300, "seeds": 3}
    whole = evo.evolve(spec, **options)
    with pytest.raises(KeyboardInterrupt):
        evo.evolve(spec, out=tmp_path, progress=interrupt, **options)
    with pytest.raises(evo.InputError, match="unfinished"):
        evo.write_report(tmp_path)
    shares = []
    resumed = evo.resume(tmp_path, progress=lambda task, share, remark: shares.append(share))
    assert shares[0] > 0
    assert replace(resumed, seconds=0, run_dir=None) == replace(whole, seconds=0)
    assert evo.resume(tmp_path) == resumed
    np.testing.assert_equal(evo.resume(tmp_path).shares, whole.shares)
    assert "data:image/svg" in evo.write_report(tmp_path).read_text()


@slow
def test_the_numbers_do_not_depend_on_the_devices(tmp_path):
    def abundance(devices):
        command = [
            sys.executable,
            "-m",
            "evo",
            "evolve",
            str(DONATION),
            "--steps",
            "200",
            "--seeds",
            "5",
        ]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
        done = subprocess.run(
            [*command, "--json"], cwd=tmp_path, env=environment, capture_output=True, check=True
        )
        return json.loads(done.stdout)["populations"]

    assert abundance(1) == abundance(3)


@slow
def test_a_lattices_report_moves_and_keeps_names_as_text(tmp_path, capsys):
    (table := tmp_path / "game.csv").write_text(",<b>C,$D$\n<b>C,1,0\n$D$,1.9,0\n")
    page = tmp_path / "page.html"
    options = [
        "--graph",
        "lattice:30x20",
        "--process",
        "best-neighbour",
        "--shares",
        "9,1",
        "--self-play",
    ]
    saving = ["--out", str(tmp_path / "run"), "--report", str(page), "--rule", "symmetric=true"]
    assert execute(["evolve", str(table), "--steps", "30", *options, *saving]) == 0
    assert "<b>C" in capsys.readouterr().out
    assert "<b>C" not in page.read_text()
    assert "data:image/gif" in page.read_text()
    assert Image.open(io.BytesIO((tmp_path / "run/figures/lattice.gif").read_bytes())).n_frames > 10
    with pytest.raises(evo.InputError, match="holds an evolution"):
        evo.compare(tmp_path / "run")


@slow
def test_a_sweep_tabulates_abundance(tmp_path):
    options = ["--process", "rare-mutation", "--rule", "benefit=2,3", "--vary", "intensity=0,1"]
    assert execute(["sweep", str(DONATION), *options, "--out", str(tmp_path)]) == 0
    assert execute(["sweep", str(DONATION), *options, "--out", str(tmp_path), "--json"]) == 0
    header, first, second, *_ = (tmp_path / "sweep.csv").read_text().splitlines()
    assert header.startswith("benefit,intensity,cooperate,cooperate.stderr,defect")
    assert [float(row.split(",")[2]) for row in (first, second)] == pytest.approx(
        [0.5, 0], abs=1e-12
    )
    assert (tmp_path / "sweep.svg").exists()
    assert (
        "Who invades whom" in evo.write_report(tmp_path / "benefit=2.0,intensity=1.0").read_text()
    )


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n1 2\n",
        "# a path\n0\t1\n\n1\t2  # again\n2\t1\n",
        "My graph\nTarget,Source\n\u00e9,b\nb,c\nb,e\u0301\n",
        "Person A,Person B\nann,bob\nbob,cy\n",
        "u v\n0 1\n1 2\n",
        "0 1 {}\r\n1 2 {}\r\n",
        '\ufeffSource;Target;\n"a b";c;\nc;d;\n',
        "from,to,weight\na, b, 1\nb, c, 1",
        "# FromNodeId, ToNodeId\n7   9\n9   3\n",
    ],
)
def test_an_edge_list_reads_as_people_save_it(text, tmp_path):
    (path := tmp_path / "graph.txt").write_bytes(text.encode())
    assert read_edges(path).tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1\n1 2\n3\n", "line 3 has only '3', a node with no neighbour"),
        ("0 1\n1 2 x y\n", "line 2 has 'x y' after its two nodes"),
        ("0 1 0.5\n", "no weights"),
        ("0 1\n1 1\n", "line 2 joins '1' to itself"),
        ("# nothing\n", "no edge"),
    ],
)
def test_a_bad_edge_list_is_refused(text, message, tmp_path):
    (path := tmp_path / "graph.txt").write_text(text)
    with pytest.raises(evo.InputError, match=message):
        evo.evolve(DONATION, graph=path)


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (BATTLE, {"graph": "ring:10:2"}, "not symmetric"),
        (VOLUNTEER, {"graph": "ring:100:2"}, "play in pairs"),
        (VOLUNTEER, {"individuals": 20}, "cannot fill 50 seats"),
        (DONATION, {"individuals": 10**10}, "from 2 to 16,777,216"),
        (DONATION, {"individuals": 10**7, "seeds": 64}, "too large for memory"),
        (DONATION, {"graph": "lattice:100000x100000"}, "too large for memory"),
        (DONATION, {"graph": "ring:1000000000:2"}, "too large for memory"),
        (DONATION, {"graph": "ring:10:3"}, "even number"),
        (DONATION, {"graph": "grid:10"}, "use lattice:WxH"),
        (DONATION, {"graph": "ring:10:2", "individuals": 20}, "has 10 nodes"),
        (DONATION, {"graph": nx.empty_graph(3)}, "no neighbour"),
        (DONATION, {"graph": nx.DiGraph([(0, 1)])}, "directed"),
        (DONATION, {"process": "death-birth"}, "needs a graph"),
        (DONATION, {"process": "replicator", "graph": "ring:10:2"}, "well-mixed"),
        (DONATION, {"process": "moron"}, "did you mean 'moran'"),
        (DONATION, {"process": "rare-mutation", "mutation": 0.1}, "no effect"),
        (DONATION, {"process": "replicator", "intensity": 1e6}, "too fast"),
        (DONATION, {"shares": "1,2,3"}, "each of the 2 strategies"),
        ("draw-or-stand", {"shares": "equal"}, "start from --init"),
        ("prisoners-dilemma", {"graph": "ring:10:2"}, "one trait"),
    ],
)
def test_bad_input_is_refused_before_anything_is_saved(spec, options, message, tmp_path):
    with pytest.raises(evo.InputError, match=message):
        evo.evolve(spec, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_no_mutant_takes_over_a_graph_in_two_parts():
    with pytest.raises(evo.InputError, match="2 parts"):
        evo.invade(DONATION, "defect", "cooperate", graph=nx.Graph([(0, 1), (2, 3)]))
