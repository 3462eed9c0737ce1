"""In a checkout, this makes the top-level folder `strategies/` the package `evo.strategies`.

A wheel holds the folder here instead. Under its own name, a user's strategies.py would shadow it.
"""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[1] / "strategies")]
