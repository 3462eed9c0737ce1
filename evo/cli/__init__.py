"""The `evo` command: thin wrappers over the public API, and the only code that prints."""

from evo.cli.entry import main

__all__ = ["main"]
