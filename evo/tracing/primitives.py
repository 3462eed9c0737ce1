"""Read JAX's primitives as terms, so that rules in `jax.numpy` are understood like plain Python.

An array of cards is a NumPy array of terms. A primitive that is not known here becomes an opaque
term, which JAX works out: exactly for dice, and on samples for continuous cards.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, Primitive

from evo.strategies.arrays import Array
from evo.strategies.errors import InputError
from evo.tracing.elementary import FROM_JAX
from evo.tracing.terms import Term, Terms

_CALLS = ("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call")
_MOST_CHOICES = 64
"""A look-up among more entries than this is left to JAX."""

_MOVES: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": lambda x, *, shape, broadcast_dimensions, **_: np.broadcast_to(
        np.expand_dims(x, [d for d in range(len(shape)) if d not in broadcast_dimensions]), shape
    ),
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "copy": lambda x: x,
    "reshape": lambda x, *, new_sizes, dimensions, **_: x.transpose(
        dimensions or range(x.ndim)
    ).reshape(new_sizes),
    "rev": lambda x, *, dimensions: np.flip(x, dimensions),
    "slice": lambda x, *, start_indices, limit_indices, strides: x[
        (*map(slice, start_indices, limit_indices, strides or [1] * x.ndim), ...)
    ],
    "split": lambda x, *, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "squeeze": lambda x, *, dimensions: x.squeeze(tuple(dimensions)),
    "stack": lambda *xs, axis: np.stack(xs, axis),
    "stop_gradient": lambda x: x,
    "transpose": lambda x, *, permutation: x.transpose(permutation),
    "unstack": lambda x, *, axis: [
        np.take(x, [i], axis).squeeze(axis) for i in range(x.shape[axis])
    ],
}
"""Primitives that only move entries about."""


def has_terms(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == object


@dataclass(frozen=True)
class Reader:
    """Applies JAX's primitives to arrays of terms."""

    terms: Terms

    def apply(
        self,
        primitive: Primitive,
        arrays: Sequence[Any],
        given: Sequence[Any],
        wanted: Sequence[Any],
        params: dict[str, Any],
    ) -> list[Any]:
        """Returns the results of `primitive`, of types `wanted`, on `arrays` of types `given`."""
        name = primitive.name
        if name in _CALLS:
            return self._call(params.get("jaxpr") or params["call_jaxpr"], arrays)
        if any(shape.dtype.kind == "c" for shape in wanted if not _is_key(shape)):
            raise InputError("a card is made complex: give a real number")
        if any(map(has_terms, arrays)) or name == "dynamic_slice":
            known = not any(map(_is_key, (*given, *wanted)))
            found = self._known(name, arrays, wanted, params) if known else None
            if found is None:
                found = self._opaque(primitive, arrays, given, wanted, params)
            found = found if isinstance(found, list) else [found]
            return self._checked(name, arrays, params, [np.asarray(x, object) for x in found])
        if name in _MOVES and not _is_key(given[0]):  # JAX would compile even these
            found = _MOVES[name](*map(np.asarray, arrays), **params)
        elif name == "convert_element_type" and not _is_key(given[0]):
            found = np.asarray(arrays[0]).astype(wanted[0].dtype)
        else:
            found = primitive.bind(*map(_typed, arrays, given), **params)
        return list(found) if primitive.multiple_results else [found]

    def _call(self, closed: Any, arrays: Sequence[Any]) -> list[Any]:
        program = closed.jaxpr
        values = dict(
            zip([*program.constvars, *program.invars], [*closed.consts, *arrays], strict=True)
        )

        def read(atom: Any) -> Any:
            kind = atom.aval.dtype
            return np.asarray(atom.val, kind) if isinstance(atom, Literal) else values[atom]

        for step in program.eqns:
            given, wanted = ([v.aval for v in side] for side in (step.invars, step.outvars))
            found = self.apply(
                step.primitive, [*map(read, step.invars)], given, wanted, step.params
            )
            values |= zip(step.outvars, found, strict=True)
        return list(map(read, program.outvars))

    def _known(self, name: str, arrays: Sequence[Any], wanted: Any, params: dict[str, Any]) -> Any:
        kind = _kind(wanted[0])
        if name == "dynamic_slice":
            return self._slice(
                arrays[0], [self._terms(x).item() for x in arrays[1:]], wanted[0].shape
            )
        if name == "cond":
            return self._cond(self._terms(arrays[0]).item(), params["branches"], arrays[1:])
        if name == "scan" and params["length"] <= _MOST_CHOICES and float in map(_kind, wanted):
            return self._scan(arrays, params)
        if name in _MOVES:
            return _MOVES[name](*map(self._terms, arrays), **params)
        if (each := self._elementwise(name, kind, params)) is not None:
            return np.frompyfunc(each, len(arrays), 1)(*map(self._terms, arrays))
        if name == "sort" and len(arrays) == 1:
            return self._along(self._sorted, arrays[0], params["dimension"])
        if name == "dot_general" and not any(params["dimension_numbers"][1]):  # with no batch
            left, right = map(self._terms, arrays)
            return self._contracted(left, right, params["dimension_numbers"][0])
        if name in ("argmax", "argmin"):
            (axis,) = params["axes"]
            best = self._along(lambda row: [self._place(name, row)], arrays[0], axis)
            return best.squeeze(axis)
        whole, _, op = name.replace("cum", "cum_").partition("_")
        pair = self._elementwise({"sum": "add", "prod": "mul"}.get(op, op), kind, params)
        if whole == "reduce" and pair is not None and arrays[0].size:
            fold = np.frompyfunc(pair, 2, 1).reduce
            return reduce(lambda x, axis: fold(x, axis), sorted(params["axes"])[::-1], arrays[0])
        if whole == "cum" and pair is not None and not params["reverse"]:
            return np.frompyfunc(pair, 2, 1).accumulate(arrays[0], params["axis"])
        return None

    def _cond(self, index: Term, branches: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
        choose = np.frompyfunc(lambda *cases: self._choice(index, cases), len(branches), 1)
        results = zip(*(self._call(branch, arrays) for branch in branches), strict=True)
        return [choose(*map(self._terms, cases)) for cases in results]

    def _scan(self, arrays: Sequence[Any], params: dict[str, Any]) -> list[Any] | None:
        """Unrolls a short `scan`, or returns None if it is empty or its parameters are unknown."""
        if "num_carry" in params:
            fixed, carried = params["num_consts"], params["num_carry"]
        elif hasattr(params.get("ft_in"), "unpack"):  # as later versions of JAX have it
            fixed, carried, _ = map(len, params["ft_in"].unpack())
        else:
            return None
        carry, made = arrays[fixed : fixed + carried], {}
        for step in range(params["length"])[:: -1 if params["reverse"] else 1]:
            rows = (np.asarray(x)[step, ...] for x in arrays[fixed + carried :])
            found = self._call(params["jaxpr"], [*arrays[:fixed], *carry, *rows])
            carry, made[step] = found[:carried], list(map(self._terms, found[carried:]))
        stacks = zip(*(made[step] for step in sorted(made)), strict=True)
        return [*map(self._terms, carry), *map(np.stack, stacks)] if made else None

    def _elementwise(self, name: str, kind: type, params: dict[str, Any]) -> Any:
        t = self.terms

        def quotient(a: Term, b: Term) -> Term:
            """Divides, rounding toward zero."""
            size = t.floor_quotient(t.absolute(a), t.absolute(b))
            return t.select(
                t.compare("eq", t.is_negative(a), t.is_negative(b)), size, t.negative(size)
            )

        def select(which: Term, *cases: Term) -> Term:
            if which.kind is bool:
                return t.select(which, cases[1], cases[0])
            return self._choice(which, cases)

        def rounded(a: Term) -> Term | None:
            return t.cast(t.nearest(a), float) if a.continuous else t.function("rint", a)

        if name in ("add", "sub", "mul"):
            return partial(t.arithmetic, name)
        if name in ("lt", "le", "eq"):
            return partial(t.compare, name)
        if name in FROM_JAX:
            return partial(t.function, FROM_JAX[name])
        logic = {"and": t.both, "or": t.either, "not": t.negation} if kind is bool else {}
        known: dict[str, Any] = {
            **logic,
            "abs": t.absolute,
            "ceil": lambda a: t.cast(t.ceiling(a), float),
            "clamp": lambda low, a, high: t.minimum(t.maximum(a, low), high),
            "convert_element_type": lambda a: t.cast(a, kind),
            "div": t.quotient if kind is float else quotient,
            "floor": lambda a: t.cast(t.floor(a), float),
            "ge": lambda a, b: t.compare("le", b, a),
            "gt": lambda a, b: t.compare("lt", b, a),
            "integer_pow": lambda a: t.power(a, t.constant(params["y"])),
            "max": t.maximum,
            "min": t.minimum,
            "ne": lambda a, b: t.negation(t.compare("eq", a, b)),
            "neg": t.negative,
            "pow": t.power,
            "rem": lambda a, b: t.arithmetic("sub", a, t.arithmetic("mul", b, quotient(a, b))),
            "round": rounded if params.get("rounding_method") else None,
            "rsqrt": lambda a: t.quotient(t.constant(1), t.function("sqrt", a)),
            "select_n": select,
            "sign": t.sign,
            "square": lambda a: t.arithmetic("mul", a, a),
        }
        return known.get(name)

    def _terms(self, array: Any) -> Any:
        if has_terms(array):
            return array
        return np.asarray(np.frompyfunc(self.terms.constant, 1, 1)(np.asarray(array)), object)

    def _along(self, function: Callable[[list[Term]], list[Term]], array: Any, axis: int) -> Any:
        return np.apply_along_axis(lambda row: np.array(function([*row]), object), axis, array)

    def _contracted(self, left: Any, right: Any, axes: Sequence[Sequence[int]]) -> Any:
        if len(axes[0]) != 1 or left.size * right.size > _MOST_CHOICES**2:
            return None
        add, mul = (
            np.frompyfunc(partial(self.terms.arithmetic, op), 2, 1) for op in ("add", "mul")
        )
        pairs = zip(
            np.moveaxis(left, axes[0][0], 0), np.moveaxis(right, axes[1][0], 0), strict=True
        )
        return reduce(
            add, (mul.outer(np.asarray(a, object), np.asarray(b, object)) for a, b in pairs)
        )

    def _sorted(self, row: list[Term]) -> list[Term]:
        for last in range(1, len(row)):
            for i in range(last, 0, -1):
                pair = row[i - 1 : i + 1]
                row[i - 1 : i + 1] = self.terms.minimum(*pair), self.terms.maximum(*pair)
        return row

    def _place(self, name: str, row: list[Term]) -> Term:
        t, best, place = self.terms, row[0], self.terms.constant(0)
        for index, entry in enumerate(row[1:], 1):
            better = t.compare("lt", *((best, entry) if name == "argmax" else (entry, best)))
            best, place = t.select(better, entry, best), t.select(better, t.constant(index), place)
        return place

    def _choice(self, index: Term, entries: Sequence[Term]) -> Term:
        chosen = entries[-1]
        for place in reversed(range(len(entries) - 1)):
            within = self.terms.compare("le", index, self.terms.constant(place))
            chosen = self.terms.select(within, entries[place], chosen)
        return chosen

    def _slice(self, array: Any, starts: list[Term], sizes: Sequence[int]) -> Any:
        if np.size(array) > _MOST_CHOICES and not all(start.is_constant for start in starts):
            return None
        array = self._terms(array)
        for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):

            def window(row: list[Term], start: Term = start, size: int = size) -> list[Term]:
                return [self._choice(start, row[i : len(row) - size + 1 + i]) for i in range(size)]

            array = self._along(window, array, axis)
        return array

    def _checked(
        self, name: str, arrays: Sequence[Any], params: Any, found: list[Any]
    ) -> list[Any]:
        """Marks results as faulty where an index is out of range, which JAX would just clamp."""
        t = self.terms

        def outside(index: Term, size: int, taken: int) -> Term:
            return t.either(t.is_negative(index), t.compare("lt", t.constant(size - taken), index))

        if name == "dynamic_slice":
            starts = (self._terms(x).item() for x in arrays[1:])
            faults = map(outside, starts, np.shape(arrays[0]), params["slice_sizes"])
            fault: Any = reduce(t.either, faults, t.false)
        elif name == "gather" and params["mode"] == jax.lax.GatherScatterMode.PROMISE_IN_BOUNDS:
            numbers, indices = params["dimension_numbers"], self._terms(arrays[1])
            axes = list(numbers.start_index_map)
            sizes, taken = (np.array(x)[axes] for x in (np.shape(arrays[0]), params["slice_sizes"]))
            each = np.frompyfunc(outside, 3, 1)(indices, sizes, taken)
            fault = np.asarray(np.frompyfunc(t.either, 2, 1).reduce(each, -1), object)
            fault = np.expand_dims(fault, numbers.offset_dims)
        else:
            return found
        return [np.asarray(np.frompyfunc(t.faulty, 2, 1)(found[0], fault), object)]

    def _opaque(
        self, primitive: Primitive, arrays: Sequence[Any], given: Any, wanted: Any, params: Any
    ) -> list[Any]:
        fixed = tuple(None if has_terms(array) else array for array in arrays)
        # A loop's body is traced anew on every replay, so it is known by its text.
        text = re.sub(r" at 0x\w+", "", str(params))
        mark = (primitive, text, tuple(given), tuple(map(_content, fixed)))
        args = [term for array in arrays if has_terms(array) for term in array.flat]
        whole = self.terms.opaque(_Operation(mark, fixed, params), args, tuple)
        results, first = [], 0
        for shape in wanted:
            entries = [
                self.terms.element(whole, first + i, _kind(shape)) for i in range(shape.size)
            ]
            results.append(np.array(entries, object).reshape(shape.shape))
            first += shape.size
        return results


@dataclass(frozen=True)
class _Operation:
    """An opaque JAX primitive, mapped over deals, with its arguments and results flattened."""

    mark: tuple[Primitive, Any, tuple[Any, ...], object]
    fixed: tuple[Any, ...] = field(compare=False)
    params: dict[str, Any] = field(compare=False)

    @property
    def is_program(self) -> bool:
        """Whether the primitive runs the author's own code, which may do anything."""
        return self.mark[0].name.endswith(("while", "scan", "cond", "callback"))

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """Lower and upper bounds on the primitive's results."""
        if self.mark[0].name in ("gather", "dynamic_slice") and self.fixed[0] is not None:
            return float(np.min(self.fixed[0])), float(np.max(self.fixed[0]))
        return -np.inf, np.inf

    def __call__(self, xp: Any, *entries: Array) -> list[Array]:
        primitive, _, given, _ = self.mark

        def once(*entries: Array) -> list[Array]:
            unused, args = iter(entries), []
            for array, shape in zip(self.fixed, given, strict=True):
                if array is None:
                    parts = [_typed(next(unused), shape) for _ in range(shape.size)]
                    array = jnp.stack(parts).reshape(shape.shape)
                args.append(
                    _typed(np.array(array) if isinstance(array, np.ndarray) else array, shape)
                )
            found = primitive.bind(*args, **self.params)
            return [x.ravel() for x in (found if primitive.multiple_results else [found])]

        if any(np.ndim(entry) > 1 for entry in entries):  # a simulation has an array of games
            shape = np.broadcast_shapes(*map(np.shape, entries))
            flat = (xp.broadcast_to(entry, shape).ravel() for entry in entries)
            return [row.reshape(shape) for row in self(xp, *flat)]
        with jax.enable_x64(True):
            varying = [0 if np.ndim(entry) else None for entry in entries]
            found = (jax.vmap(once, varying, -1) if 0 in varying else once)(*entries)
        return [row for x in found for row in (x if _is_key(x) else xp.asarray(x))]


def _is_key(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jax.dtypes.prng_key))


def _kind(shape: Any) -> type:
    return (
        object if _is_key(shape) else {"b": bool, "i": int, "u": int}.get(shape.dtype.kind, float)
    )


def _typed(array: Any, shape: Any) -> Any:
    return array if _is_key(shape) else jnp.asarray(array, shape.dtype)


def _content(array: Any) -> bytes | None:
    if array is None:
        return None
    is_key = hasattr(array, "dtype") and _is_key(array)
    return np.asarray(jax.random.key_data(array) if is_key else array).tobytes()
