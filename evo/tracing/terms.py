"""Numbers that the rules work out from the deal, kept as expressions."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from fractions import Fraction
from functools import partial, reduce
from importlib import import_module
from typing import Any

import jax.numpy as jnp
import numpy as np

from evo.core import chance
from evo.strategies.arrays import Array, ranks
from evo.strategies.errors import InputError
from evo.tracing.elementary import MONOTONE

MOST_TERMS = 2**19
_LARGEST_INTEGER = 2**31 - 1
"""Games are sampled in 32 bits, so a number that may be larger is kept as a float."""

_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_COMPARISONS = {"lt": operator.lt, "le": operator.le, "eq": operator.eq}


class Term:
    """An operation on other terms. Equal expressions are one object, made by `Terms`.

    Attributes:
        data: A constant's value, a dealt number's place in the deal, or what else `op` needs.
        kind: bool, int or float, but for what only an opaque operation makes or uses.
        continuous: Whether it can take a continuum of values.
        places: The places in the deal that it depends on, as the bits of an integer.
        low, high: Bounds on its values.
        serial: Higher than that of any term made before it, and so than its arguments'.
        fault: True on the deals on which it rests on an index that is out of range.
    """

    __slots__ = (
        *("args", "continuous", "data", "fault", "high", "kind"),
        *("line", "low", "op", "places", "serial"),
    )
    op: str
    args: tuple[Term, ...]
    data: Any
    kind: type
    continuous: bool
    places: int
    low: float
    high: float
    fault: Term | None
    line: int
    serial: int

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"


class Terms:
    """Makes the terms of one game, and keeps the `sources` that their deal comes from."""

    host_only = ("_line", "_made")

    def __init__(self, line: Callable[[], int]) -> None:
        self.sources: list[chance.Source] = []
        self.owners: list[int] = []
        """For each place in the deal, the index of its source."""
        self._line = line
        self._made: dict[object, Term] = {}
        self.true, self.false = self.constant(True), self.constant(False)

    def deal(self, source: chance.Source) -> list[Term]:
        """Add a source to the deal, and return its numbers."""
        finite, first = chance.is_finite(source), len(self.owners)
        self.owners += [len(self.sources)] * len(ends := chance.ranges([source]))
        self.sources.append(source)
        dealt = []
        for place, (low, high) in enumerate(ends, first):
            dealt.append(
                term := self._term("dealt", (), int if finite else float, place, low, high)
            )
            term.places, term.continuous = 1 << place, not finite
        return dealt

    def given(self, kind: type) -> Term:
        """Adds a place for an `int` or a `bool` that is given and not dealt, such as a state's."""
        place, bound = len(self.owners), 1 if kind is bool else math.inf
        self.owners.append(-1)
        term = self._term("dealt", (), kind, place, 0 if kind is bool else -bound, bound)
        term.places = 1 << place
        return term

    def source(self, place: int) -> chance.Source:
        return self.sources[self.owners[place]]

    def siblings(self, place: int) -> list[int]:
        """Returns all the places that share this one's source, such as the draws from a deck."""
        first = self.owners.index(self.owners[place])
        return list(range(first, first + len(chance.ranges([self.source(place)]))))

    def constant(self, value: Any) -> Term:
        if (term := self._made.get((type(value), value))) is not None:
            return term
        plain = value.item() if isinstance(value, np.generic | np.ndarray) else value
        plain = plain if type(plain) in (bool, int, Fraction) else float(plain)
        plain = math.nan if plain != plain else plain  # one object, so that it is one term
        small = isinstance(plain, int) and abs(plain) <= _LARGEST_INTEGER
        kind = type(plain) if small else float
        ends = (-math.inf, math.inf) if plain != plain else (float(plain),) * 2
        term = self._made[type(value), value] = self._term("constant", (), kind, plain, *ends)
        return term

    def arithmetic(self, op: str, a: Term, b: Term) -> Term:
        """Returns a `op` b, where `op` is "add", "sub" or "mul". As in Python, True counts as 1."""
        if op == "mul" and a.kind is b.kind is bool:
            return self.both(a, b)
        if a.is_constant and b.is_constant:
            return self.constant(_ARITHMETIC[op](a.data, b.data))
        corners = [_ARITHMETIC[op](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        kind = float if float in (a.kind, b.kind) else int
        for kept, other in ((a, b), (b, a))[: 1 + (op != "sub")]:
            if other.is_constant and other.data == (op == "mul") and kept.kind is kind:
                return kept
            if other.is_constant and other.data == 0 and op == "mul":
                return self.constant(kind(0))
        return self._term(op, (a, b), kind, None, *_hull(corners))

    def negative(self, a: Term) -> Term:
        return self.arithmetic("mul", self.constant(-1), a)

    def quotient(self, a: Term, b: Term) -> Term:
        safe = b.low > 0 or b.high < 0
        corners = [x / y for x in (a.low, a.high) for y in (b.low, b.high)] if safe else []
        return self._term("div", (a, b), float, None, *_hull(corners))

    def floor_quotient(self, a: Term, b: Term, kind: type | None = None) -> Term:
        ratio = self.quotient(a, b)
        kind = kind or (float if float in (a.kind, b.kind) else int)
        # One lower, since 1 // 0.1 is 9.
        low = np.floor(ratio.low) - (b.kind is float and ratio.low != 0)
        return self._term("floor_divide", (a, b), kind, None, low, np.floor(ratio.high))

    def floor(self, a: Term) -> Term:
        return (
            self.floor_quotient(a, self.constant(1), int) if a.kind is float else self.cast(a, int)
        )

    def ceiling(self, a: Term) -> Term:
        return self.negative(self.floor(self.negative(a)))

    def nearest(self, a: Term) -> Term:
        """Rounds to the nearest integer. As in Python and NumPy, a half goes to the even one."""
        shifted = self.arithmetic("add", a, self.constant(0.5))
        above = self.floor(shifted)
        is_odd = self.cast(self.remainder(above, self.constant(2)), bool)
        is_too_high = self.both(self.compare("eq", above, shifted), is_odd)
        return self.arithmetic("sub", above, is_too_high)

    def remainder(self, a: Term, b: Term) -> Term:
        return self.arithmetic("sub", a, self.arithmetic("mul", b, self.floor_quotient(a, b)))

    def power(self, a: Term, b: Term) -> Term:
        # Python rounds the power of a float once, where a product would round at each factor.
        as_product = a.continuous or a.kind is not float or (b.is_constant and 0 <= b.data <= 2)
        if as_product and b.is_constant and float(b.data).is_integer() and abs(b.data) <= 64:
            factors, one = [a] * int(abs(b.data)), self.constant(1.0 if b.kind is float else 1)
            product = reduce(partial(self.arithmetic, "mul"), factors, one)
            return product if b.data >= 0 else self.quotient(self.constant(1), product)
        with np.errstate(all="ignore"):
            corners = np.power([[float(a.low)], [float(a.high)]], [b.low, b.high]).ravel().tolist()
        whole = float not in (a.kind, b.kind) and b.low >= 0
        return self._term(
            "power", (a, b), int if whole else float, None, *_hull(corners * (a.low >= 0))
        )

    def function(self, name: str, *args: Term) -> Term:
        """Applies the function of floats that has this `name` in NumPy or `scipy.special`."""
        ends = [-1.0, 1.0] if name in ("sin", "cos") else []
        if name in MONOTONE:
            with np.errstate(all="ignore"):
                ends = _library(np, name)(np.array([args[0].low, args[0].high], float)).tolist()
        return self._term("function", args, float, name, *_hull(ends))

    def opaque(self, operation: Callable[..., Array], args: Sequence[Term], kind: type) -> Term:
        """Returns a term for any hashable `operation` on arrays that have one entry per deal."""
        return self._term("opaque", tuple(args), kind, operation, -math.inf, math.inf)

    def element(self, arrays: Term, index: int, kind: type) -> Term:
        """Returns the result with this `index` of an `opaque` operation that has several."""
        return self._term("element", (arrays,), kind, index, -math.inf, math.inf)

    def cast(self, a: Term, kind: type) -> Term:
        if a.kind is kind:
            return a
        if kind is bool:
            return self.negation(self.compare("eq", a, self.constant(0)))
        if kind is int and a.kind is float:
            return self.select(self.is_negative(a), self.ceiling(a), self.floor(a))
        return self._term("cast", (a,), kind, None, a.low, a.high)

    def compare(self, op: str, a: Term, b: Term) -> Term:
        """Returns the truth of a `op` b, where `op` is "lt", "le" or "eq"."""
        holds = _COMPARISONS[op]
        if op == "eq":
            sure, possible = a.low == a.high == b.low == b.high, a.low <= b.high and b.low <= a.high
        else:
            sure, possible = holds(a.high, b.low), holds(a.low, b.high)
        if (sure or not possible) and not (a.fault or b.fault):
            return self.constant(bool(sure))
        return self._term(op, (a, b), bool)

    def is_negative(self, a: Term) -> Term:
        return self.compare("lt", a, self.constant(0))

    def negation(self, a: Term) -> Term:
        return a.args[0] if a.op == "not" else self._term("not", (a,), bool)

    def both(self, a: Term, b: Term) -> Term:
        if a.is_constant or b.is_constant:
            return self.false if self.false in (a, b) else b if a is self.true else a
        return self._term("and", (a, b), bool)

    def either(self, a: Term, b: Term) -> Term:
        return self.negation(self.both(self.negation(a), self.negation(b)))

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if condition.is_constant or (a is b and not condition.fault):
            return a if a is b or condition.data else b
        kind = max(a.kind, b.kind, key=(bool, int, float).index)
        return self._term(
            "select", (condition, a, b), kind, None, min(a.low, b.low), max(a.high, b.high)
        )

    def maximum(self, a: Term, b: Term) -> Term:
        return self.select(self.compare("lt", a, b), b, a)

    def minimum(self, a: Term, b: Term) -> Term:
        return self.select(self.compare("lt", b, a), b, a)

    def absolute(self, a: Term) -> Term:
        return self.select(self.is_negative(a), self.negative(a), a)

    def sign(self, a: Term) -> Term:
        zero, one, minus = (self.constant(a.kind(n) if a.kind is float else n) for n in (0, 1, -1))
        below = self.select(self.is_negative(a), minus, zero)
        return self.select(self.compare("lt", zero, a), one, below)

    def faulty(self, a: Term, fault: Term) -> Term:
        """Returns `a`, marked as an error to use on the deals on which `fault` holds."""
        if fault is self.false:
            return a
        term = self._term("checked", (a,), a.kind, fault, a.low, a.high)
        term.fault = self.either(fault, a.fault or self.false)
        return term

    def _term(
        self,
        op: str,
        args: tuple[Term, ...],
        kind: type,
        data: Any = None,
        low: float = 0,
        high: float = 1,
    ) -> Term:
        key = (op, args, kind, data)
        if (term := self._made.get(key)) is not None:
            return term
        if len(self._made) > MOST_TERMS:
            raise InputError(f"the rules take over {MOST_TERMS:,} steps: give this loop a bound")
        term = Term()
        if kind is int and args and _LARGEST_INTEGER < max(-low, high) < math.inf:
            kind = float
        term.op, term.args, term.kind, term.data = op, args, kind, data
        term.low, term.high = (0, 1) if kind is bool and args else (float(low), float(high))
        term.places = reduce(operator.or_, (arg.places for arg in args), 0)
        term.continuous = kind not in (bool, int) and op != "floor_divide"
        term.continuous &= any(arg.continuous for arg in args)
        term.line, term.serial, term.fault = self._line(), len(self._made), None
        self._made[key] = term
        if any(arg.fault for arg in args):
            term.fault = self._fault(term)
        elif args and op not in ("opaque", "checked") and all(arg.is_constant for arg in args):
            with np.errstate(all="ignore"):
                term = self._made[key] = self.constant(apply(term, [*map(_value, args)])[()])
        return term

    def _fault(self, term: Term) -> Term | None:
        """Returns when a term uses a bad index. Branches not taken and products with 0 use none."""
        faults = [arg.fault or self.false for arg in term.args]
        if term.op == "select":
            faults[1:] = [self.select(self._unchecked(term.args[0]), *faults[1:])]
        elif term.op in ("mul", "and") and not all(arg.fault for arg in term.args):
            sound = next(arg for arg in term.args if not arg.fault)
            faults = [self.both(self.either(*faults), self.cast(sound, bool))]
        fault = reduce(self.either, faults)
        return None if fault is self.false else fault

    def _unchecked(self, a: Term) -> Term:
        """Returns a copy of `a` with no `fault`, from which a fault's condition can be built."""
        if a.fault is None:
            return a
        if (twin := self._made.get(("unchecked", a))) is None:
            twin = copy(a)
            twin.fault, twin.serial = None, len(self._made)
            self._made["unchecked", a] = twin
        return twin


def in_order(terms: Iterable[Term], known: Any = ()) -> Iterator[Term]:
    """Returns the terms and all their subterms, arguments first, skipping those in `known`."""
    found, pending = set(), list(terms)
    while pending:
        if (term := pending.pop()) not in found and term not in known:
            found.add(term)
            pending += term.args
    return iter(sorted(found, key=operator.attrgetter("serial")))


def evaluate(
    terms: Sequence[Term], deal: Any, known: dict[Term, Array], xp: Any = np, dtype: str = "float64"
) -> list[Array]:
    """Returns the terms' values on `deal`, which has an array per place. Caches them in `known`.

    A term that depends on no dealt number may come as a scalar.
    """
    with np.errstate(all="ignore"):  # a branch that is not taken may well divide by zero
        for term in in_order(terms, known):
            if term.op == "dealt":
                known[term] = deal[term.data]
            else:
                known[term] = apply(term, [known[arg] for arg in term.args], xp, dtype)
    return [known[term] for term in terms]


def apply(term: Term, values: Sequence[Array], xp: Any = np, dtype: str = "float64") -> Array:
    """Returns a term's value from the `values` of its arguments, with floats of `dtype`."""
    dtypes: dict[type, str] = {bool: "bool", int: dtype.replace("float", "int"), float: dtype}

    def cast(arrays: Iterable[Array], kind: type) -> list[Array]:
        return [xp.asarray(array, dtypes[kind]) for array in arrays]

    name = {"power": "pow", "function": term.data}.get(term.op) if term.kind is float else None
    if xp is np and dtype == "float64" and not term.continuous and name is not None:
        return _as_python_rounds(term, name, cast(values, float))

    match term.op:
        case "constant":
            return _value(term)
        case "add" | "sub" | "mul":
            return xp.asarray(_ARITHMETIC[term.op](*cast(values, term.kind)))
        case "lt" | "le" | "eq":
            kind = float if any(arg.kind is float for arg in term.args) else int
            return xp.asarray(_COMPARISONS[term.op](*cast(values, kind)))
        case "not":
            return xp.logical_not(*values)
        case "and":
            return xp.logical_and(*values)
        case "select":
            return xp.where(values[0], *cast(values[1:], term.kind))
        case "div":
            return xp.divide(*cast(values, float))
        case "floor_divide" | "power":
            kind = float if float in (term.kind, *(arg.kind for arg in term.args)) else int
            values = [getattr(xp, term.op)(*cast(values, kind))]
        case "function":
            values = [_library(xp, term.data)(*cast(values, float))]
        case "opaque":
            return term.data(xp, *values)
        case "element":
            values = [values[0][term.data]]
    if term.kind is object:  # a random key
        return values[0]
    return cast(values, term.kind)[0]


def _as_python_rounds(term: Term, name: str, values: Sequence[Array]) -> Array:
    """Evaluates a function of dice with `math`, or with NumPy where `math` has no answer.

    The two may differ in the last digit, which decides whether the cube root of 1,000 is 10.
    """
    in_numpy: Any = np.power if term.op == "power" else _library(np, name)
    in_math = getattr(math, name.replace("arc", "a"), in_numpy)

    def one(*numbers: float) -> float:
        try:
            return float(in_math(*numbers))
        except (ValueError, OverflowError):
            return float(in_numpy(*numbers))

    columns = [column.ravel() for column in np.broadcast_arrays(*values)]
    cases = ranks(columns, len(columns[0]))
    rows = np.zeros(cases.max(initial=-1) + 1, int)
    rows[cases] = np.arange(len(cases))
    found = np.array(list(map(one, *(column[rows] for column in columns))), float)
    return found[cases].reshape(np.broadcast_shapes(*map(np.shape, values)))


def _value(constant: Term) -> Any:
    return constant.kind(constant.data)


def _library(xp: Any, name: str) -> Any:
    if hasattr(np, name):
        return getattr(xp, name)
    return getattr(import_module("jax.scipy.special" if xp is jnp else "scipy.special"), name)


def _hull(corners: Sequence[float]) -> tuple[float, float]:
    if not corners or any(map(math.isnan, corners)):
        return -math.inf, math.inf
    return min(corners), max(corners)
