"""Every extreme equilibrium of a small table for two, in exact arithmetic.

They are the matching pairs of vertices of the two polytopes in `tableaux.py` (Mangasarian, 1964).
Any other equilibrium is a mixture of some of them.
"""

from collections.abc import Iterator
from math import comb

import numpy as np

from evo.listeners import if_slow
from evo.solvers import pivoting
from evo.solvers.tableaux import ExactTableau, exact_tableaux
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError

MOST_EQUILIBRIA = 10_000
_MOST_WORK, _LITTLE_WORK, _MOST_BASES = 2**28, 2**17, 2**17
_MOST_PATHS, _LARGEST_TRIED = 4, 128 * 128
_ADVICE = "leave out --all, or remove some actions"


def every_equilibrium(payoffs: Array) -> list[tuple[Array, Array]]:
    """Both players' chances as fractions, for `payoffs` (2, R, C). Those that mix least are first.

    Raises `InputError` if there are too many, and at once if the table is too large.
    """
    _, height, width = payoffs.shape
    if _work(height, width) > _MOST_WORK:
        raise InputError(
            f"a table of {height:,} × {width:,} is too large to list all its equilibria "
            f"(16 × 16 is the largest square): {_ADVICE}"
        )
    ours, theirs = (dict(_vertices(tableau)) for tableau in exact_tableaux(payoffs))
    marks = list(theirs)
    # For each action, a bit for every vertex of theirs at which its weight or slack is positive.
    clashes = [
        int("".join("01"[mark >> action & 1] for mark in reversed(marks)), 2)
        for action in range(height + width)
    ]
    found = []
    for mark, rows in ours.items():
        free = (1 << len(marks)) - 1
        for action in _bits(mark):
            free &= ~clashes[action]
        found += [(rows, theirs[marks[index]]) for index in _bits(free)]
        if len(found) > MOST_EQUILIBRIA:
            raise InputError(f"the table has over {MOST_EQUILIBRIA:,} equilibria: {_ADVICE}")
    return sorted(found, key=lambda pair: (np.count_nonzero(x := np.hstack(pair)), *-x))


def has_several(payoffs: Array) -> bool | None:
    """Whether a table has more than one equilibrium, or None if a quick look cannot tell."""
    pure = len(pivoting.pure_equilibria(payoffs))
    if pure > 1 or len(payoffs) != 2 or payoffs[0].size > _LARGEST_TRIED:
        return pure > 1 or None
    if _work(*payoffs.shape[1:]) <= _LITTLE_WORK:
        return len(every_equilibrium(payoffs)) > 1
    labels = np.linspace(0, sum(payoffs.shape[1:]) - 1, _MOST_PATHS).astype(int).tolist()
    first, *others = (np.hstack(pivoting.solve(payoffs, label=x)) for x in (None, *labels))
    return any(abs(other - first).max() > 1e-6 for other in others) or None


def _work(height: int, width: int) -> int:
    """The cells, times the most vertices that either polytope can have (McMullen, 1970)."""
    facets = height + width

    def most(dimension: int) -> int:
        half, rest = dimension // 2, (dimension + 1) // 2
        return comb(facets - rest, half) + comb(facets - half - 1, rest - 1)

    return height * width * max(most(height), most(width))


def _vertices(origin: ExactTableau) -> Iterator[tuple[int, Array]]:
    """Each vertex but the origin: which variables are positive there, and its chances."""
    pending, seen, report = [origin], {frozenset(origin.outside)}, if_slow("listing equilibria")
    for done in range(_MOST_BASES):
        report(done / len(seen), f"{done:,} vertices")
        here = pending.pop()
        if here is not origin:
            yield here.positive(), here.chances()
        for column in range(len(here.outside)):
            row = here.blocking(column)
            basis = frozenset(
                [*here.outside[:column], here.inside[row], *here.outside[column + 1 :]]
            )
            if basis not in seen:
                seen.add(basis)
                pending.append(neighbour := here.copy())
                neighbour.pivot(row, column)
        if not pending:
            return
    raise InputError(f"the table has over {_MOST_BASES:,} vertices to try: {_ADVICE}")


def _bits(number: int) -> Iterator[int]:
    while number:
        yield (top := number.bit_length() - 1)
        number ^= 1 << top
