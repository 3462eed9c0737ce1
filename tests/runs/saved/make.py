"""Replace the two saved runs beside this file."""

import os
import shutil
from pathlib import Path

import evo
from evo.runs import conducting


def copy_part_way(task: str, share: float, remark: str) -> None:
    if task == "gradient" and share > 0 and not Path("interrupted").exists():
        shutil.copytree("finished", "interrupted")


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    for name in ("finished", "interrupted"):
        shutil.rmtree(name, ignore_errors=True)
    conducting.CHECKPOINT_SECONDS = 0
    evo.run("higher-lower", population=5, games=64, out="finished", progress=copy_part_way)
    for lock in Path().glob("*/.lock"):
        lock.unlink()
