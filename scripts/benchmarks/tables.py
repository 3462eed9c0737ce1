"""One equilibrium of a 30 × 30 table, against Nashpy's and QuantEcon's Lemke–Howson."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from tables_check import regret

import evo
from benchmarks.timing import Row, require, timed
from evo.solvers import pivoting


def pivots() -> Iterator[Row]:
    import nashpy
    from quantecon import game_theory

    def by_quantecon(payoffs: np.ndarray) -> tuple[np.ndarray, ...]:
        return game_theory.lemke_howson(game_theory.NormalFormGame(np.moveaxis(payoffs, 0, -1)))

    def by_nashpy(payoffs: np.ndarray) -> tuple[np.ndarray, ...]:
        with warnings.catch_warnings(action="ignore"):
            return nashpy.Game(*payoffs).lemke_howson(0)

    drawn = np.random.default_rng(0).random((300, 2, 30, 30))
    mixed = [x for x in drawn if not pivoting.pure_equilibria(x).size]
    for kind, tables in (("random", list(drawn)), ("with no pure equilibrium", mixed)):
        ours = timed(partial(_each, pivoting.solve, tables))
        require(max(map(regret, tables, ours.result)) < 1e-12, "an equilibrium")
        for name, solve, repeats in (("QuantEcon", by_quantecon, 5), ("Nashpy", by_nashpy, 1)):
            theirs = timed(partial(_each, solve, tables), repeats).seconds / len(tables)
            yield Row(f"30 × 30, {kind}", "s", ours.seconds / len(tables), name, theirs, 1)
    whole = timed(partial(_each, evo.run, mixed[:20]), 1).seconds / 20
    yield Row(
        "the whole evo.run, with its round robin and certificate", "s", whole, name, theirs, None
    )


def _each(solve, tables: list[np.ndarray]) -> list:
    return list(map(solve, tables))
