"""Games from their rules alone, as whole commands: their time beside the built-in game's."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scipy.optimize import brentq

from benchmarks.commands import command, median
from benchmarks.timing import Row, require

_EXAMPLES = Path(__file__).parents[2] / "examples"
_FILES = Path(__file__).with_name("rule_files.py")


def from_rules() -> Iterator[Row]:
    quick = [
        *(
            [f"{_FILES}:{style}", "--rule", f"players={n}"]
            for style in ("plain", "in_jax")
            for n in (2, 3, 4)
        ),
        *([str(_EXAMPLES / name)] for name in ("von_neumann_poker.py", "showdown.py")),
    ]
    with tempfile.TemporaryDirectory() as cache:
        command("run draw-or-stand", cache)
        built_in = median("run draw-or-stand", cache).seconds
    for game, *options in quick:
        usage = median(["run", game, *options])
        require(
            usage.output["certificate"] == "exact" and usage.output["seats"][0]["exact_value"], game
        )
        work = " ".join(["evo run", Path(game).name, *options])
        yield Row(
            f"{work}, cold", "s", usage.seconds, "evo run draw-or-stand, warm", built_in, 1 / 1.5
        )

    # With F(t) = 1 − (1 − t)eᵗ, blackjack's first seat stops where F(a) = ∫ₐ¹F.
    stop = brentq(
        lambda a: 1 - (1 - a) * math.exp(a) - (1 - a - math.e + (2 - a) * math.exp(a)),
        0,
        0.9,
        xtol=1e-15,
    )
    for name, threshold, within, limit in (
        ("blackjack", stop, 1e-9, 30),
        ("wheel", 65, 0, 30),
        ("global_game", 0.5, 2e-3, 60),
    ):
        usage = command(["run", str(_EXAMPLES / "classics" / f"{name}.py")])
        error = abs(usage.output["seats"][0]["thresholds"][0] - threshold)
        require(error <= within, f"{name}'s threshold")
        work = f"evo run {name}.py: {usage.output['certificate']}, error {error:.0e}"
        yield Row(work, "s", usage.seconds, "limit", limit, 1)


def refusals() -> Iterator[Row]:
    for name, cause in (("pig", "paths"), ("coins", "paths"), ("endless", "never ends")):
        usage = command(["run", f"{_FILES}:{name}"], code=2)
        require(cause in usage.output, f"{name} was refused with {usage.output}")
        yield Row(f"Refusing {name}", "s", usage.seconds, "limit", 15, 1)
        yield Row(f"Refusing {name}", "GiB", usage.gibibytes, "limit", 2e9 / 2**30, 1)
