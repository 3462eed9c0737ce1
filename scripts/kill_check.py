"""Kill runs outright at random moments, and check that each resumes to the unbroken numbers.

.venv/bin/python scripts/kill_check.py [--kills 20] [--seed 0] [-- GAME OPTIONS…]
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

EVO = [sys.executable, "-m", "evo"]
RUN = ["draw-or-stand", "--payoffs", "sampled"]
"""Long enough for several checkpoints, and with random numbers to get wrong."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="for the moments")
    parser.add_argument("run", nargs="*", default=RUN, help="arguments of evo run")
    options = parser.parse_args()
    moments = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("cold", "unbroken"):  # the second is timed, with its code already compiled
            unbroken, began = Path(scratch, name), time.monotonic()
            finish("run", *options.run, "--out", unbroken)
        seconds, expected, identical = time.monotonic() - began, numbers(unbroken), 0
        for kill in range(1, options.kills + 1):
            folder = Path(scratch, str(kill))
            run, moment = ["run", *options.run, "--out", folder], moments.uniform(0, seconds)
            while not killed(run, moment):  # it finished first, so try again earlier
                folder.rename(f"{folder}-{moment}")
                moment *= moments.random()
            left = sorted(file.name for file in folder.glob("[!.]*"))
            finish(*(["resume", folder] if "run.json" in left else run))
            same = numbers(folder) == expected
            identical += same
            verdict, files = "identical" if same else "DIFFERENT", ", ".join(left) or "nothing"
            print(f"{kill}: {verdict}; killed at {moment:.2f} s, leaving {files}", flush=True)
    print(f"{identical} of {options.kills} resumed to the numbers of a {seconds:.1f} s run.")
    return identical != options.kills


def killed(arguments: list[Any], after: float) -> bool:
    try:
        subprocess.run([*EVO, *arguments], capture_output=True, timeout=after)  # then SIGKILL
    except subprocess.TimeoutExpired:
        return True
    return False


def finish(*arguments: Any) -> None:
    done = subprocess.run([*EVO, *arguments], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)


def numbers(folder: Path) -> list[Any]:
    """All that a run saved, but for its times and its path."""

    def timeless(record: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in record.items() if key not in ("seconds", "run_dir")}

    records = [(folder / name).read_text("utf-8") for name in ("result.json", "tournament.json")]
    tables = [(folder / name).read_text("utf-8") for name in ("history.csv", "population.csv")]
    return [
        *(json.loads(text, object_hook=timeless) for text in records),
        *(list(map(timeless, csv.DictReader(text.splitlines()))) for text in tables),
    ]


if __name__ == "__main__":
    sys.exit(main())
