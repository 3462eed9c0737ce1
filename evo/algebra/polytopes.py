"""Integrate polynomials over polytopes, by eliminating one variable at a time.

A *cell* is a polytope, given by the linear forms that are positive inside it. A function is a sum
of polynomials, each confined to its cell. To integrate over x, cut each cell by which of its lower
bounds L on x is highest and which upper bound U is lowest, and replace p by P(U) − P(L), where P
is p's antiderivative. The cells that are left are those of Fourier–Motzkin elimination.

*Symbols* are variables that are never integrated over. Each has a value, which only settles which
of two bounds is the tighter. So a result is a polynomial in them that holds near those values.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from evo.algebra import polynomials as poly
from evo.algebra.polynomials import Polynomial

ONE = -1
"""The variable index that stands for the constant term of a linear form."""
_THIN = 1e-15
_HIGHEST_POWER = 120
"""The highest exponent in an integral, so that those of a product of two fit in a byte."""

Row: TypeAlias = tuple[tuple[int, int], ...]
"""A linear form as (variable, coefficient) pairs in order, with no common factor."""


class TooManyCells(Exception):
    """Raised when an integral exceeds its work allowance or `_HIGHEST_POWER`."""


class Form:
    """A linear form, `direction` · x + `level`. Within a `Space`, equal forms are one object."""

    __slots__ = ("axis", "coefficients", "direction", "level", "mark", "opposite", "row", "serial")

    def __init__(self, row: Row, symbols: Mapping[int, Fraction], serial: int) -> None:
        free = [(v, c) for v, c in row if v != ONE and v not in symbols]
        scale = math.gcd(*(c for _, c in free)) or 1
        self.row, self.coefficients, self.serial = row, dict(free), serial
        self.mark = hash(row)
        self.direction = tuple((v, c // scale) for v, c in free)
        self.opposite = tuple((v, -c) for v, c in self.direction)
        fixed = sum(c * symbols.get(v, 1) for v, c in row if v not in self.coefficients)
        self.level = float(fixed / scale)
        self.axis = self.direction[0] if len(free) == 1 else None
        """Its variable and sign, if it bounds a single variable."""

    @property
    def place(self) -> float:
        """The value of its variable at which the form is zero, if it has only one variable."""
        return -self.level * self.direction[0][1]

    def __hash__(self) -> int:
        return self.mark  # not its address, so that sums come in the same order in every process


Cell: TypeAlias = frozenset[Form]
Function: TypeAlias = dict[Cell, Polynomial]

EVERYWHERE: Cell = frozenset()


class PolynomialPiece(NamedTuple):
    """An interval on which some functions are `polynomials`. `start` is `low` in the symbols."""

    low: float
    high: float
    start: Polynomial
    polynomials: list[Polynomial]


def row_of(linear: Polynomial) -> Row:
    """Returns a rational linear polynomial as a `Row`, scaled by a positive factor."""
    scale = math.lcm(*(c.denominator for c in linear.values()))
    return _reduced({(m.bit_length() - 1) >> 3: int(c * scale) for m, c in linear.items()})


def negated(row: Row) -> Row:
    return tuple((v, -c) for v, c in row)


def add_to(function: Function, cell: Cell | None, p: Polynomial, factor: Any = 1) -> None:
    if cell is not None and p and not poly.accumulate(function.setdefault(cell, {}), p, factor):
        del function[cell]


class Space:
    """Builds cells and integrals, with coefficients of type `number` and a work `allowance`."""

    def __init__(
        self,
        number: Callable[[Any], Any] = float,
        symbols: Mapping[int, Fraction] | None = None,
        allowance: float = math.inf,
    ) -> None:
        self.number, self.symbols, self.allowance = number, symbols or {}, allowance
        self.forms: dict[Row, Form] = {}
        self._combined: dict[tuple[int, int, int, int], Form] = {}

    def form(self, row: Row) -> Form:
        if (form := self.forms.get(row)) is None:
            form = self.forms[row] = Form(row, self.symbols, len(self.forms))
        return form

    def spend(self, work: float) -> None:
        """Deducts `work` from the allowance. It is counted, not timed, in rough microseconds."""
        self.allowance -= work
        if self.allowance < 0:
            raise TooManyCells

    def cell(self, forms: Iterable[Form]) -> Cell | None:
        """Returns the cell where all `forms` are positive, or None if it is plainly empty.

        Forms implied by a parallel form or by the bounding box are dropped.
        """
        tightest: dict[Row, Form] = {}
        for form in forms:
            if not form.direction:
                if form.level <= 0:
                    return None
            elif (rival := tightest.get(form.direction)) is None or form.level < rival.level:
                tightest[form.direction] = form
        self.spend(4 + len(tightest))
        box, kept, slanted = {}, [], []
        for form in tightest.values():
            facing = tightest.get(form.opposite)
            if facing is not None and form.level + facing.level <= 0:
                return None
            if form.axis is None:
                slanted.append(form)
            else:
                box[form.axis] = form.level
                kept.append(form)
        for form in slanted:
            least = most = form.level
            for v, c in form.direction:
                low, high = -box.get((v, 1), math.inf), box.get((v, -1), math.inf)
                least += c * (low if c > 0 else high)
                most += c * (high if c > 0 else low)
            if most <= 0:
                return None
            if least < 0:
                kept.append(form)
        return frozenset(kept)

    def product(self, ours: Function, theirs: Function) -> Function:
        self.spend(len(ours) * len(theirs) / 4)
        found: Function = {}
        boxed = [(cell, q, _box(cell)) for cell, q in theirs.items()]
        for cell, p in ours.items():
            facing = [((v, -sign), level) for (v, sign), level in _box(cell).items()]
            for other, q, box in boxed:
                for axis, level in facing:
                    if box.get(axis, math.inf) <= -level:
                        break
                else:
                    if (both := self.cell(cell | other)) is not None:
                        self.spend(len(p) * len(q) / 4)
                        add_to(found, both, poly.times(p, q))
        return found

    def integral(self, function: Function, variables: Iterable[int]) -> Function:
        """Returns `function` integrated over those of the `variables` that its cells bound."""
        left = set(variables)
        while left := left & (present := _variables(function)):
            variable = _cheapest(function, left)
            left.remove(variable)
            function = self._integral(function, variable)
        if len(present) == 1 and len(function) > 8:
            function = self._disjoint(function)
        return function

    def substituted(self, function: Function, variable: int, value: Polynomial) -> Function:
        """Returns `function` with the rational linear polynomial `value` put for `variable`."""
        equation = self.form(row_of(poly.plus(value, {poly.monomial(variable): -1})))
        weight, value = -equation.coefficients[variable], poly.converted(value, self.number)

        def rewritten(form: Form) -> Form:
            c = form.coefficients.get(variable)
            return self._combination(weight, form, c, equation) if c else form

        found: Function = {}
        for cell, p in function.items():
            self.spend(4 * len(p))
            add_to(found, self.cell(map(rewritten, cell)), poly.substituted(p, variable, value))
        return found

    def shadow(self, cell: Cell | None, kept: int | None = None) -> Cell | None:
        """Returns the cell's projection onto the variable `kept`, or None if it is empty."""
        while cell and (left := _variables([cell]) - {kept}):
            lows, highs, rest = _bounds(cell, _cheapest([cell], left))
            self.spend(4 * len(lows) * len(highs))
            gaps = (self._combination(b, low, a, high) for a, low in lows for b, high in highs)
            cell = self.cell([*rest, *gaps])
        return cell

    def bound(self, form: Form, variable: int, number: Callable[[Any], Any]) -> Polynomial:
        """Returns the value of `variable` at which the form is zero, in the other variables."""
        scale = form.coefficients[variable]
        return {
            0 if v == ONE else poly.monomial(v): -c / scale
            if number is float
            else number(Fraction(-c, scale))
            for v, c in form.row
            if v != variable
        }

    def stretches(self, functions: Sequence[Function]) -> Iterator[PolynomialPiece]:
        """Yields disjoint intervals, in order, with each univariate function's polynomial."""
        for low, high, polynomials in _sweep(functions):
            if high.place - low.place > _THIN:
                start = self.bound(low, low.direction[0][0], self.number)
                yield PolynomialPiece(low.place, high.place, start, polynomials)

    def _disjoint(self, function: Function) -> Function:
        """Returns a univariate function on disjoint cells, so that its products have few cells."""
        if any(len(cell) != 2 for cell in function):
            return function

        def facing(form: Form, sign: int) -> Form:
            return form if form.direction[0][1] == sign else self.form(negated(form.row))

        self.spend(10 * len(function))
        return {
            frozenset((facing(low, 1), facing(high, -1))): p
            for low, high, (p,) in _sweep([function])
            if p
        }

    def _integral(self, function: Function, variable: int) -> Function:
        found: Function = {}
        for cell, p in function.items():
            lows, highs, rest = _bounds(cell, variable)
            raised = {
                power + 1: {term: c / (power + 1) for term, c in part.items()}
                for power, part in poly.by_power(p, variable).items()
            }
            if max(raised) > _HIGHEST_POWER:
                raise TooManyCells
            box = [form for form in rest if form.axis is not None]
            tops = list(self._tightest(highs, box, raised, variable))
            for a, low, above, bottom in self._tightest(lows, box, raised, variable):
                for b, high, below, top in tops:
                    part = self.cell([*rest, *above, *below, self._combination(b, low, a, high)])
                    add_to(found, part, top)
                    add_to(found, part, bottom, -1)
        return found

    def _tightest(
        self,
        bounds: list[tuple[int, Form]],
        box: list[Form],
        raised: dict[int, Polynomial],
        variable: int,
    ) -> Iterator[tuple[int, Form, list[Form], Polynomial]]:
        """Yields (weight, bound, where it is tightest, antiderivative at it) for each bound."""
        for a, form in bounds:
            where = [self._combination(a, g, -b, form) for b, g in bounds if g is not form]
            if not where or self.cell(box + where) is not None:
                value = poly.horner(raised, self.bound(form, variable, self.number))
                self.spend(8 + len(value) * max(raised) / 2)
                yield a, form, where, value

    def _combination(self, a: int, ours: Form, b: int, theirs: Form) -> Form:
        key = (a, ours.serial, b, theirs.serial)
        if (form := self._combined.get(key)) is None:
            total = poly.accumulate({v: a * c for v, c in ours.row}, dict(theirs.row), b)
            form = self._combined[key] = self.form(_reduced(total))
            self.spend(10)
        return form


def _reduced(coefficients: dict[int, int]) -> Row:
    common = math.gcd(*coefficients.values()) or 1
    return tuple(sorted((v, c // common) for v, c in coefficients.items() if c))


def _box(cell: Cell) -> dict[tuple[int, int], float]:
    return {form.axis: form.level for form in cell if form.axis is not None}


def _variables(cells: Iterable[Cell]) -> set[int]:
    return {v for form in EVERYWHERE.union(*cells) for v in form.coefficients}


def _cheapest(cells: Iterable[Cell], variables: set[int]) -> int:
    """Returns the variable that shares forms with the fewest others; in a tie, the highest."""
    if len(variables) == 1:
        return next(iter(variables))
    neighbours: dict[int, set[int]] = defaultdict(set)
    for form in EVERYWHERE.union(*cells):
        for v in form.coefficients:
            neighbours[v].update(form.coefficients)
    return min(variables, key=lambda v: (len(neighbours[v]), -v))


def _bounds(
    cell: Cell, variable: int
) -> tuple[list[tuple[int, Form]], list[tuple[int, Form]], list[Form]]:
    """Splits a cell's inequalities into lower bounds on `variable`, upper bounds, and the rest.

    Each bound is the size of the variable's coefficient, paired with the whole inequality.
    """
    lows, highs, rest = [], [], []
    for form in cell:
        if (c := form.coefficients.get(variable)) is None:
            rest.append(form)
        elif c > 0:
            lows.append((c, form))
        else:
            highs.append((-c, form))
    return lows, highs, rest


def _sweep(functions: Sequence[Function]) -> Iterator[tuple[Form, Form, list[Polynomial]]]:
    """Yields each pair of consecutive interval ends, and each function's polynomial between."""
    ends: dict[float, Form] = {}
    changes = defaultdict(list)
    for index, function in enumerate(functions):
        for cell, p in function.items():
            for form in cell:
                ends.setdefault(form.place, form)
                changes[form.place].append((index, form.direction[0][1], p))
    totals: list[Polynomial] = [{} for _ in functions]
    counts: list[dict[int, int]] = [{} for _ in functions]
    for low, high in pairwise(sorted(ends)):
        for index, sign, p in changes[low]:
            poly.accumulate(totals[index], p, sign)
            poly.accumulate(counts[index], dict.fromkeys(p, 1), sign)
        # A term that no open interval has is what rounding left behind.
        totals = [
            {term: c for term, c in total.items() if term in count}
            for total, count in zip(totals, counts, strict=True)
        ]
        yield ends[low], ends[high], [dict(total) for total in totals]
