import csv
from pathlib import Path

import pytest

import evo

SWEEP = "sweep table.csv --rule symmetric=false,true --games 64 --out grid"


def test_a_sweep_carries_on_where_it_stopped(cli, contents):
    def interrupt(task, share, remark):
        if task.startswith("2/2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        evo.sweep(
            "table.csv",
            rules={"symmetric": [False, True]},
            games=64,
            out="grid",
            progress=interrupt,
        )
    assert stop.value.__notes__[-1] == "To finish the sweep, run it again."
    first = contents("grid/symmetric=False")
    assert "other settings" in cli(f"{SWEEP} --seed 1").refusal

    outcome = cli(f"{SWEEP} --json")
    assert outcome.code == 0
    assert [run["rules"]["symmetric"] for run in outcome.json["runs"]] == [False, True]
    assert "1/2" not in outcome.err
    assert contents("grid/symmetric=False") == first

    rows = list(csv.DictReader(Path("grid/sweep.csv").read_text().splitlines()))
    assert [row["symmetric"] for row in rows] == ["false", "true"]
    for source in ("learned", "analytic"):
        assert [float(row[f"row.value.{source}"]) for row in rows] == pytest.approx([0, 0])
    assert Path("grid/sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_with_an_unconverged_cell_exits_1(cli):
    outcome = cli("sweep table.csv --games 64 --method regret --steps 3")
    assert (outcome.code, "step-limit" in outcome.out) == (1, True)
    assert Path("sweeps/table/sweep.csv").exists()
