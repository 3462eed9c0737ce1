"""Count the seeds in which a simulated abundance is within two standard errors of the exact one.

.venv/bin/python scripts/evolution_check.py [SEEDS]
"""

import sys
from pathlib import Path

import evo

_EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
_ONE, _CYCLE = {"symmetric": True}, [[1.0, -1, 2], [2, 0, -1], [0, 1.5, 0.5]]
CASES = {
    "Moran": (_CYCLE, {"rules": _ONE, "individuals": 30}),
    "Moran, two seeds": (_CYCLE, {"rules": _ONE, "individuals": 30, "seeds": 2}),
    "Moran, slow to mix": ([[4, 0], [3, 2]], {"rules": _ONE, "individuals": 20}),
    "Moran, never mixing": ([[4, 0], [3, 2]], {"rules": _ONE, "individuals": 100}),
    "Moran, two populations": (([[3, 0], [0, 2]], [[1, 0], [0.5, 3]]), {"individuals": 6}),
    "Moran in groups": (_EXAMPLES / "groups" / "volunteer.py", {"rules": {"players": 10}}),
    "Wright–Fisher": (_CYCLE, {"rules": _ONE, "individuals": 30, "process": "wright-fisher"}),
    "death–birth": (
        _EXAMPLES / "evolving" / "donation.py",
        {"graph": "ring:10:2", "process": "death-birth", "intensity": 0.1},
    ),
}


def main() -> int:
    count, covered = int(sys.argv[1]) if sys.argv[1:] else 40, []
    for name, (game, options) in CASES.items():
        exact = evo.evolve(game, **options | {"seeds": None})
        assert exact.exact
        inside = 0
        for seed in range(count):
            own = evo.evolve(game, steps=1000, seed=seed, **options).populations[0]
            gap = abs(own.abundance[0] - exact.populations[0].abundance[0])
            inside += gap <= 2 * own.abundance_stderr[0]
        print(f"{name}: {inside} of {count}", flush=True)
        covered.append(inside / count)
    print(f"In all: {sum(covered) / len(covered):.1%}")
    return int(sum(covered) / len(covered) < 0.93)


if __name__ == "__main__":
    sys.exit(main())
