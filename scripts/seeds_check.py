"""Hold default runs to their stated precision over many seeds: scripts/seeds_check.py [SEEDS]

For each run it prints how many seeds were within the bound, and the worst. Where there are error
bars, it prints the root mean square of error ÷ standard error, which is near 1 if they are honest.
"""

import sys
from pathlib import Path

from evo.cli import process

process.prepare(None)  # before JAX is imported

import jax  # noqa: E402
import numpy as np  # noqa: E402
import optax  # noqa: E402

import evo  # noqa: E402

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
DRAW, LE_HER, GUESS = "draw-or-stand", "le-her", "higher-lower"

LOGISTIC = evo.Family(
    init=lambda key: {"cut": 0.3, "slope": 5.0},
    apply=lambda params, card: jax.nn.sigmoid(params["slope"] * (params["cut"] - card)),
)

# The game, its options, and the bounds on the analytic error and on exploitability.
CHECKS = [
    (DRAW, {}, 1e-9, 1e-9),
    (LE_HER, {}, 1e-6, 1e-9),
    (GUESS, {}, 1e-9, 1e-9),
    *((game, {"method": "gradient"}, 1e-9, 1e-9) for game in (DRAW, LE_HER)),
    *((game, {"family": f}, 1, 1e-5) for game in (DRAW, LE_HER, GUESS) for f in ("mixed", "table")),
    *((game, {"method": "fictitious-play"}, 1, 1e-5) for game in (DRAW, LE_HER)),
    (DRAW, {"method": "evolution"}, 1e-6, 1),
    (DRAW, {"method": "evolution", "rules": {"players": 3}}, 1e-6, 1),
    (LE_HER, {"method": "evolution"}, 1e-3, 1e-7),
    *((game, {"method": "replicator"}, 1, 1e-4) for game in (DRAW, LE_HER)),
    *((game, {"method": "double-oracle"}, 1, 1e-10) for game in (DRAW, LE_HER)),
    (DRAW, {"method": "moran"}, 0.02, 1),
    (DRAW, {"payoffs": "sampled"}, 1e-3, 1),
    (LE_HER, {"payoffs": "sampled"}, 1, 2e-4),
    (DRAW, {"method": "evolution", "payoffs": "sampled"}, 5e-3, 1),
    (EXAMPLES / "draw_or_stand.py", {"method": "fictitious-play,gradient"}, 5e-4, 1),
    (DRAW, {"family": "neural"}, 1, 1e-4),
    (LE_HER, {"family": "neural"}, 1, 1e-3),
    (EXAMPLES / "von_neumann_poker.py", {"family": "neural"}, 1, 2e-3),
    (DRAW, {"family": LOGISTIC, "optimizer": optax.adam(0.02)}, 1, 1e-4),
    (DRAW, {"family": LOGISTIC, "method": "evolution"}, 1, 1e-4),
]


def main(seeds: int) -> int:
    missed = False
    for game, options, most_error, most_exploitability in CHECKS:
        runs = [evo.run(game, seed=seed, **options) for seed in range(seeds)]
        errors, gaps = np.array([(run.analytic.error, run.exploitability) for run in runs]).T
        good = (errors <= most_error) & (gaps <= most_exploitability) & [r.agrees for r in runs]
        shown = {k: type(v).__name__ if hasattr(v, "init") else v for k, v in options.items()}
        line = f"{good.sum()}/{seeds} {Path(game).name} {shown}: "
        line += f"error ≤ {errors.max():.0e}, exploitability ≤ {gaps.max():.0e}"
        if runs[0].seats[0].thresholds_stderr:
            misses = [
                (run.seats[0].thresholds[0] - run.analytic.seats[0].thresholds[0])
                / run.seats[0].thresholds_stderr[0]
                for run in runs
            ]
            line += f", error ÷ standard error {np.sqrt(np.mean(np.square(misses))):.2f}"
        print(line, flush=True)
        missed |= good.mean() < 0.95
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
