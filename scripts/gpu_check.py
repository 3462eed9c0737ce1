"""Check a GPU from a bare checkout, with no network: python scripts/gpu_check.py

It makes the three default runs, holds the GPU's tables and learners to the CPU's, and measures
the kernels beside the card's own matrix product. It needs jax with CUDA, optax, numpy and scipy.
`--device cpu` rehearses it without a GPU.
"""

import argparse
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import numpy as np
from benchmarks import finite, kernels
from benchmarks.timing import require, show

import evo
from evo.devices.choice import running_on

GAMES = ("draw-or-stand", "le-her", "higher-lower")


def default_runs(device: str) -> None:
    for game in GAMES:
        began = time.perf_counter()
        run = evo.run(game, device=device)
        print(
            f"{game}: "
            f"exploitability {run.exploitability:.0e} in {time.perf_counter() - began:.1f} s"
        )
        require(run.agrees, f"{game} misses its analytic answer")


def agreement(device: str) -> None:
    def both(function, *arguments, **options):
        return [function(*arguments, **options, device=kind) for kind in (device, "cpu")]

    for game in GAMES[:2]:
        for options in (
            {"games": 10**4},
            {"games": 2**22},
            {"independent": True, "games": 10**4},
            {"payoffs": "exact"},
        ):
            ours, cpu = both(evo.round_robin, game, population=129, **options)
            gap = np.abs(ours.payoffs - cpu.payoffs).max()
            print(f"{game} {options}: tables differ by {gap:.0e}")
            require(gap < 1e-6, "the tables differ from the CPU's")
    for game, size in ((finite.LEDUC, 129), (finite.WHEEL, 9)):
        ours, cpu = both(evo.round_robin, game, population=size)
        require(np.abs(ours.payoffs - cpu.payoffs).max() < 1e-12, f"{game.name}'s tables differ")
    ours, cpu = both(evo.round_robin, "pig", "9", "14", "19", rules={"goal": 30}, games=2**16)
    require(np.abs(ours.payoffs - cpu.payoffs).max() < 1e-6, "simulated games of Pig differ")
    for options in ({"individuals": 1000}, {"graph": "lattice:30x30", "process": "death-birth"}):
        pair = both(
            evo.evolve, "draw-or-stand", "0.4", "0.6", "0.8", steps=200, seeds=16, **options
        )
        ours, cpu = (found.populations[0] for found in pair)
        gaps = np.abs(np.subtract(ours.abundance, cpu.abundance))
        require((gaps <= 5 * np.add(ours.abundance_stderr, 1e-3)).all(), "evolution differs")
    for options, goal in (
        ({"method": "regret", "steps": 2000}, 1e-3),
        ({"method": "fictitious-play", "steps": 8000}, 0.02),
        ({"method": "double-oracle", "steps": 100}, 0.2),
        ({"method": "evolution", "steps": 1000}, 0.2),
        ({"family": "network", "steps": 2000}, 0.1),
    ):
        run = evo.run(finite.LEDUC, device=device, **options)
        print(f"Leduc {options}: {run.exploitability:.0e} in {run.stages[0].seconds:.1f} s")
        require(run.exploitability < goal, "a learner falls short on Leduc poker")
    sampled = {"payoffs": "sampled", "steps": 40}
    ours, cpu = both(evo.run, "le-her", **sampled)
    require(abs(ours.exploitability - cpu.exploitability) < 1e-4, "sampled learning differs")
    again = evo.run("le-her", device=device, **sampled)
    require(again.seats == ours.seats, "a sampled run does not reproduce bit for bit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    device = parser.parse_args().device
    try:
        print("On", ", ".join(evo.list_devices(device).names))
    except evo.InputError as error:
        parser.error(str(error))
    default_runs(device)
    agreement(device)
    scale = 16 if device == "gpu" else 1
    with running_on(device):
        for rows in (kernels.shared_deals, kernels.independent_games):
            for row in rows(scale):
                show(row)
        print(
            "Independent games of Le Her\n    "
            f"{kernels.independent_rate('le-her', 14, 2**22 * scale)[0]:.3g} games/s"
        )
        rate, _ = finite.pairings_a_second(1024 if device == "gpu" else 256)
        print(f"Liar's dice\n    {rate:.3g} exact pairings/s")
        print(f"    {finite.steps_a_second()[0]:.3g} steps of regret matching/s")
    print("Every check passed. The targets shown are for two CPU cores.")


if __name__ == "__main__":
    main()
