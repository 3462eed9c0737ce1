"""Interval arithmetic: guaranteed bounds on terms, for many boxes of deals at once.

A sample may miss a rare prize. These bounds cannot, though they may be loose or infinite.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from evo.core import chance
from evo.strategies.arrays import Array
from evo.tracing.elementary import MONOTONE
from evo.tracing.terms import Term, apply, in_order

_ALL = (-np.inf, np.inf)


class Span(NamedTuple):
    low: Array
    high: Array


class Bounds:
    """Interval bounds on terms, derived from those on the dealt numbers and any `given` terms."""

    def __init__(self, dealt: Sequence[Span], given: Mapping[Term, Span] | None = None) -> None:
        self._dealt, self._known = dealt, dict(given or {})

    @staticmethod
    def on_boxes(sources: Sequence[chance.Source], lows: Array, highs: Array) -> "Bounds":
        """Returns bounds for B boxes of deals, whose corners (places, B) are given as quantiles."""
        return Bounds([Span(*ends) for ends in chance.between_shares(sources, lows, highs)])

    def given(self, term: Term, span: Span) -> "Bounds":
        """Returns bounds for the same deals, given that `term` lies in the narrower `span`."""
        return Bounds(self._dealt, {term: span})

    def choosing(self, amount: Term, span: Span) -> "Bounds":
        """Returns bounds for the same deals, with the continuous action `amount` in `span`."""
        dealt = [*self._dealt[: amount.data], span, *self._dealt[amount.data + 1 :]]
        return Bounds(dealt, {t: x for t, x in self._known.items() if not t.places & amount.places})

    def __getitem__(self, term: Term) -> Span:
        if term not in self._known:
            with np.errstate(all="ignore"):
                for part in in_order([term], self._known):
                    low, high = self._span(part, [self._known[arg] for arg in part.args])
                    self._known[part] = Span(np.fmax(low, -np.inf), np.fmin(high, np.inf))
        return self._known[term]

    def possible(self, conditions: Iterable[Term]) -> Array:
        """Returns, for each box, whether the `conditions` might all hold there."""
        return reduce(np.logical_and, (self[term].high > 0 for term in conditions), np.True_)

    def _span(self, term: Term, args: Sequence[Span]) -> tuple[Array, Array]:
        a, b = (*args, None, None)[:2]
        twice = len(args) == 2 and term.args[0] is term.args[1]
        match term.op, a, b:
            case "constant", _, _:
                return term.low, term.high
            case "dealt", _, _:
                return self._dealt[int(term.data)]
            case "add", Span(), Span():
                return a.low + b.low, a.high + b.high
            case "sub", Span(), Span():
                return (0.0, 0.0) if twice else (a.low - b.high, a.high - b.low)
            case "mul", Span(), Span():
                return _product(_size(a), _size(a)) if twice else _product(a, b)
            case "div", Span(), Span():
                return _quotient(a, b)
            case "floor_divide", Span(), Span():
                return Span(*map(np.floor, _quotient(a, b)))
            case "power", Span(), Span():
                return _hull(np.power(np.maximum(x, 0), y) for x in a for y in b)
            case "lt", Span(), Span():
                return 1.0 * (a.high < b.low), 1.0 * (a.low < b.high)
            case "le", Span(), Span():
                return 1.0 * (a.high <= b.low), 1.0 * (a.low <= b.high)
            case "eq", Span(), Span():
                sure = (a.low == b.high) & (a.high == b.low)
                return 1.0 * sure, 1.0 * ((a.low <= b.high) & (b.low <= a.high))
            case "not", Span(), _:
                return 1 - a.high, 1 - a.low
            case "and", Span(), Span():
                return a.low * b.low, a.high * b.high
            case "select", Span(), _:
                yes, no = (self._branch(term.args[0], x, holds) for x, holds in _branches(term))
                first = (np.where(a.high > 0, *ends) for ends in zip(yes, no, strict=True))
                second = (np.where(a.low > 0, *ends) for ends in zip(yes, no, strict=True))
                return _hull([*first, *second])
            case "function", _, _:
                return _function(term, args)
            case "element", _, _:
                return (0.0, 1.0) if term.kind is bool else term.args[0].data.extremes
            case "cast" | "checked", Span(), _:
                return a
        return _ALL

    def _branch(self, condition: Term, branch: Term, holds: bool) -> Span:
        """Returns a branch's interval, narrowed if the condition compares it, as in `max`."""
        span = self._known[branch]
        if condition.op not in ("lt", "le"):
            return span
        lower, higher = condition.args if holds else condition.args[::-1]
        negated = branch.op == "mul" and branch.args[0].is_constant and branch.args[0].data == -1
        if branch is lower:
            return Span(*(np.minimum(x, self._known[higher].high) for x in span))
        if branch is higher:
            return Span(*(np.maximum(x, self._known[lower].low) for x in span))
        if negated and branch.args[1] is lower:
            return Span(*(np.maximum(x, -self._known[higher].high) for x in span))
        return span


def hidden_line(terms: Iterable[Term], everywhere: Bounds) -> int | None:
    """Returns the line of an opaque JAX loop or callback that leaves a term unbounded, if any."""
    pending, seen = list(terms), set()
    while pending:
        if (term := pending.pop()) in seen or np.isfinite(everywhere[term]).all():
            continue
        seen.add(term)
        if term.op == "opaque" and term.data.is_program:
            return term.line
        pending += term.args
    return None


def _branches(select: Term) -> Iterable[tuple[Term, bool]]:
    return zip(select.args[1:], (True, False), strict=True)


def _hull(corners: Iterable[Array]) -> Span:
    each = list(corners)
    return Span(reduce(np.minimum, each), reduce(np.maximum, each))


def _size(a: Span) -> Span:
    """Returns the interval of the absolute value."""
    return Span(np.maximum(np.maximum(a.low, -a.high), 0), np.maximum(a.high, -a.low))


def _product(a: Span, b: Span) -> Span:
    """Multiplies intervals. An infinite bound stands for a finite number, so 0 times it is 0."""
    corners = (x * y for x in a for y in b)
    return _hull(np.where(np.isnan(corner), 0, corner) for corner in corners)


def _quotient(a: Span, b: Span) -> Span:
    rising, falling = b.low >= 0, (b.high <= 0) & (b.low < 0)
    low = np.where(rising, 1 / b.high, np.where(falling, -1 / np.abs(b.high), -np.inf))
    high = np.where(rising, 1 / np.abs(b.low), np.where(falling, 1 / b.low, np.inf))
    return _product(a, Span(low, high))


def _function(term: Term, args: Sequence[Span]) -> tuple[Any, Any]:
    def at(*values: Array) -> Array:
        return apply(term, values)

    name, a = term.data, args[0]
    if name in MONOTONE:
        return _hull(at(np.clip(x, *MONOTONE[name])) for x in a)
    if name in ("cosh", "hypot"):
        return _hull(map(at, *map(_size, args)))
    if name in ("sin", "cos"):
        peak, ends = np.pi / 2 * (name == "sin"), _hull(map(at, a))
        bottom, top = (_passes(a, x, 2 * np.pi) for x in (peak + np.pi, peak))
        return np.where(bottom, -1, ends.low), np.where(top, 1, ends.high)
    if name == "tan":
        pole = _passes(a, np.pi / 2, np.pi)
        return np.where(pole, -np.inf, at(a.low)), np.where(pole, np.inf, at(a.high))
    return (-np.pi, np.pi) if name == "arctan2" else _ALL


def _passes(a: Span, place: float, period: float) -> Array:
    return np.ceil((a.low - place) / period) <= np.floor((a.high - place) / period)
