"""Read and write payoff tables, in the format that the file's suffix names."""

from pathlib import Path

import numpy as np

from evo.formats.atomic import write_atomically
from evo.formats.nfg import format_nfg, parse_nfg
from evo.formats.payoff_csv import parse_payoff_csv, payoff_rows
from evo.formats.spreadsheet import write_rows
from evo.formats.table import MOST_BYTES, PayoffTable
from evo.formats.text import naming, read_text
from strategies.errors import InputError

__all__ = ["SUFFIXES", "PayoffTable", "read_payoff_table", "write_payoff_table"]

SUFFIXES = (".csv", ".tsv", ".nfg")


def read_payoff_table(path: Path) -> PayoffTable:
    """The table in a .csv, .tsv or .nfg file. Any fault in the file raises `InputError`."""
    with naming(path):
        parse = parse_nfg if _is_gambit(path) else parse_payoff_csv
        return parse(read_text(path, MOST_BYTES))


def write_payoff_table(path: Path, table: PayoffTable) -> None:
    """Write `table` at full precision. CSV and TSV hold the row player's payoffs only."""
    with naming(path):
        for payoffs in (table.payoffs, table.column_payoffs):
            if payoffs is not None and not np.isfinite(payoffs).all():
                row, column = np.argwhere(~np.isfinite(payoffs))[0] + 1
                raise InputError(
                    f"row {row}, column {column} is not finite: check the game's payoffs"
                )
        if _is_gambit(path):
            write_atomically(path, format_nfg(table, path.stem).encode(errors="replace"))
        else:
            write_rows(path, payoff_rows(table))


def _is_gambit(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError("a payoff table is a .csv, .tsv or .nfg file: save it as one of those")
    return path.suffix.lower() == ".nfg"
