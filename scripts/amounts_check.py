"""Hold the certificate of continuous actions to losses that can be worked out by hand.

.venv/bin/python scripts/amounts_check.py [SEEDS]
"""

import sys
from pathlib import Path

import evo

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

# The example, its rules, everyone's strategy, and what a best reply gains.
CASES = [
    ("first_price.py", {}, "x/2", 0),
    # Half the value is the best bid, and earns ∫v²/4 where the truth earns nothing.
    ("first_price.py", {}, "x", 1 / 12),
    # Half the value again, but never above 0.4: that earns 31/150, for 1/5.
    ("first_price.py", {}, "0.4x", 1 / 150),
    # A hair above the tie earns ∫(v − 0.3) from 0.3 up, where the tie earns half of 0.2.
    ("first_price.py", {}, "0.3", 0.7**2 / 2 - 0.1),
    # Two thirds of the value earns ∫4v³/27.
    ("first_price.py", {"bidders": 3}, "x", 1 / 27),
    ("all_pay.py", {}, "x^2/2", 0),
    # A bid b wins 2b of the time. Above v = 1/2 it is best to bid 1/2, and below it nothing.
    ("all_pay.py", {}, "x/2", 1 / 8 - 1 / 12),
    ("all_pay.py", {"private": False}, "0..1", 0),
    # Bidding 1/2 wins for sure, where the mixture earns 1/2 − 1/4.
    ("all_pay.py", {"private": False}, "0..0.5", 1 / 4),
    # The reply 3/8 earns 9/64, for 1/8.
    ("cournot.py", {}, "1/4", 1 / 64),
]


def main(seeds: int) -> int:
    missed = 0
    for file, rules, strategy, truth in CASES:
        each = (evo.evaluate(EXAMPLES / file, strategy, rules=rules, seed=n) for n in range(seeds))
        ends = [found.exploitability_interval for found in each]
        held, width = sum(a <= truth <= b for a, b in ends), max(b - a for a, b in ends)
        print(
            f"{held}/{seeds} {file} {rules} {strategy}: {truth:.5f}, widest {width:.0e}", flush=True
        )
        missed += seeds - held
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
