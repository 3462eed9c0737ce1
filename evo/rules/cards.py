"""The numbers that a game's rules are handed. They work in plain Python, NumPy and `jax.numpy`.

Arithmetic on a card only builds a term. Where Python needs a value, as for `if` or an index, the
`Table` asks its replay to fork. A card is a JAX tracer, so that JAX's functions come to the
table too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive, set_current_trace

from evo.rules import primitives
from evo.rules.terms import Term, Terms
from evo.strategies.errors import InputError

UNPRINTABLE = "‹a continuous number›"

_PLAIN = tuple(map(np.dtype, (bool, int, float)))
_MATH = {
    **{name: name for name in ("sqrt", "cbrt", "exp", "exp2", "expm1", "log1p", "log2", "log10")},
    **{
        name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot", "erf", "erfc")
    },
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}


class Table(jax.core.Trace):  # type: ignore[misc,type-arg,unused-ignore]
    """Where cards are made. `fork` returns a term's value on the path that is being replayed.

    If it is `eager`, every comparison forks at once.
    """

    def __init__(self, terms: Terms, fork: Callable[[Term], Any], *, eager: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.terms, self.fork, self.eager = terms, fork, eager
        self.used_jax = False
        self._cards: dict[Term, Card] = {}
        self.results: dict[tuple[object, ...], Card | None] = {}

    def card(self, term: Term) -> Card:
        if (card := self._cards.get(term)) is None:
            aval = jax.core.ShapedArray((), np.dtype(term.kind), weak_type=term.kind is not bool)
            card = self._cards[term] = Card(self, aval, term)
        return card

    def term(self, value: Any) -> Term | None:
        """The term for one number of any type, and None for anything else."""
        if type(value) is Card:
            return value.term  # type: ignore[no-any-return]
        if isinstance(value, int | float | np.bool_ | Real):
            return self.terms.constant(value)
        is_array = isinstance(value, np.ndarray | jax.Array) and not isinstance(
            value, jax.core.Tracer
        )
        if is_array and not value.shape and value.dtype.kind in "biufO":
            return self.term(value.item())
        return None

    @contextmanager
    def in_use(self, names: Sequence[dict[str, Any]]) -> Iterator[None]:
        """Have JAX and `math` work on cards. Modules' `names` may hold imports from `math`."""
        lifted = {
            getattr(math, name): self._lifted(name) for name in (*_MATH, "log", "pow", "fabs")
        }
        swaps = [
            (space, name, value)
            for space in (vars(math), *names)
            for name, value in space.items()
            if type(value) is type(len) and value in lifted
        ]
        try:
            for space, name, value in swaps:
                space[name] = lifted[value]
            with jax.enable_x64(True), set_current_trace(self):
                yield
        finally:
            for space, name, value in swaps:
                space[name] = value

    def _lifted(self, name: str) -> Callable[..., Any]:
        plain, terms = getattr(math, name), self.terms

        def function(*values: Any) -> Any:
            if Card not in map(type, values) or None in (args := list(map(self.term, values))):
                return plain(*values)
            found: list[Any] = args
            if name == "log":
                logs = [terms.function("log", arg) for arg in found]
                return self.card(terms.quotient(*logs) if logs[1:] else logs[0])
            special: dict[str, Any] = {"pow": terms.power, "fabs": terms.absolute}
            return self.card(
                special[name](*found) if name in special else terms.function(_MATH[name], *found)
            )

        return function

    def process_primitive(self, primitive: Primitive, args: Sequence[Any], params: Any, /) -> Any:
        self.used_jax = True
        with jax.core.eval_context(), np.errstate(all="ignore"):
            if Card not in map(type, args):
                return primitive.bind(*args, **params)
            shapes, _ = primitive.abstract_eval(*map(jax.typeof, args), **params)
            shapes = shapes if primitive.multiple_results else [shapes]
            arrays = [arg.terms if type(arg) is Card else arg for arg in args]
            found = primitives.Reader(self.terms).apply(
                primitive, arrays, list(map(jax.typeof, args)), shapes, params
            )
        cards = [
            Card(self, shape, array)
            if primitives.has_terms(array)
            else jnp.asarray(array, shape.dtype)
            for array, shape in zip(found, shapes, strict=True)
        ]
        return cards if primitive.multiple_results else cards[0]

    def process_custom_jvp_call(self, _: Any, fun: Any, __: Any, args: Any, /, **___: Any) -> Any:
        with set_current_trace(self):
            return fun.call_wrapped(*args)

    def process_custom_vjp_call(self, _: Any, fun: Any, *rest: Any, **__: Any) -> Any:
        return self.process_custom_jvp_call(None, fun, None, rest[-1])

    def stage_value(self, value: Any) -> Any:
        if type(value) is Card:
            return value
        with jax.core.eval_context():
            return jax.device_put(value)


def _binary(name: str, make: Callable[[Terms, Term, Term], Term | None]) -> Callable[..., Any]:
    """The operator `name`. What is not for two single numbers is left to JAX."""

    def operation(card: Card, other: Any) -> Any:
        table = card.table
        key = (name, card.operand, other.operand if type(other) is Card else table.term(other))
        if (found := table.results.get(key)) is None and None not in key:
            term = make(table.terms, key[1], key[2])  # type: ignore[arg-type]
            found = table.results[key] = None if term is None else table.card(term)
        if found is not None:
            return bool(found) if table.eager and name in _COMPARISONS else found
        if isinstance(other, list | tuple | str) and "mul" in name:
            return other * card.__index__()
        if not isinstance(other, np.ndarray | np.generic | jax.Array | int | float | complex):
            return NotImplemented
        return getattr(jax.core.Tracer, f"__{name}__")(card, other)

    return operation


def _logical(make: Callable[[Terms, Term, Term], Term]) -> Callable[[Terms, Term, Term], Any]:
    return lambda terms, a, b: make(terms, a, b) if a.kind is b.kind is bool else None


_OPERATORS: dict[str, Callable[[Terms, Term, Term], Term | None]] = {
    "add": lambda terms, a, b: terms.arithmetic("add", a, b),
    "sub": lambda terms, a, b: terms.arithmetic("sub", a, b),
    "mul": lambda terms, a, b: terms.arithmetic("mul", a, b),
    "truediv": Terms.quotient,
    "floordiv": Terms.floor_quotient,
    "mod": Terms.remainder,
    "pow": Terms.power,
    "and": _logical(Terms.both),
    "or": _logical(Terms.either),
    "xor": _logical(lambda terms, a, b: terms.negation(terms.compare("eq", a, b))),
}
_COMPARISONS: dict[str, Callable[[Terms, Term, Term], Term]] = {
    "lt": lambda terms, a, b: terms.compare("lt", a, b),
    "le": lambda terms, a, b: terms.compare("le", a, b),
    "gt": lambda terms, a, b: terms.compare("lt", b, a),
    "ge": lambda terms, a, b: terms.compare("le", b, a),
    "eq": lambda terms, a, b: terms.compare("eq", a, b),
    "ne": lambda terms, a, b: terms.negation(terms.compare("eq", a, b)),
}


class Card(jax.core.Tracer):  # type: ignore[misc,type-arg,unused-ignore]
    """A number that stands for its value on every deal, or an array of such numbers."""

    __slots__ = ("operand", "table", "term", "terms")

    def __init__(self, table: Table, aval: Any, terms: Any) -> None:
        super().__init__(table, aval)
        self.table, self.terms = table, np.asarray(terms, object)
        self.term: Any = None if self.terms.shape else self.terms.item()
        # JAX's own code counts on a narrow type staying narrow, so that arithmetic is left to it.
        self.operand = self.term if aval.dtype in _PLAIN else None

    def value(self, use: str = "a Python number") -> Any:
        """What it is on this path. Only a card with few values has one."""
        if self.term is None:
            raise InputError(f"an array of cards is used as {use}: take one of them")
        if self.term.continuous:
            raise InputError(
                f"a continuous card is used as {use}: use it as it is, or round it first"
            )
        return self.table.fork(self.term)

    def __bool__(self) -> bool:
        if self.term is None:
            return bool(self.value("a condition"))
        return bool(self.table.fork(self.table.terms.cast(self.term, bool)))

    def __int__(self) -> int:
        return int(self.__trunc__().value())

    def __index__(self) -> int:
        if self.term is None or self.dtype.kind == "f":
            raise TypeError("a fraction is used as an index: convert it with int(…)")
        return int(self.value())

    def __float__(self) -> float:
        return float(self.value("a Python float"))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.value("a key"))

    def __format__(self, spec: str) -> str:
        if self.term is None:
            return str(self.tolist())
        return UNPRINTABLE if self.term.continuous else format(self.value(), spec)

    def __repr__(self) -> str:
        return format(self)

    __str__ = __repr__

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> Any:
        return self * 1

    def __abs__(self) -> Any:
        return self._unary(Terms.absolute, jnp.abs)

    def __floor__(self) -> Any:
        return self._unary(Terms.floor, jnp.floor)

    def __ceil__(self) -> Any:
        return self._unary(Terms.ceiling, jnp.ceil)

    def __trunc__(self) -> Any:
        return self._unary(lambda terms, a: terms.cast(a, int), jnp.trunc)

    def __round__(self, digits: int | None = None) -> Any:
        if self.term is not None and not self.term.continuous:
            return round(self.value(), digits)  # Python's own rule for halves
        scale = 10 ** (digits or 0)
        whole = (self * scale + 0.5).__floor__()
        return whole if digits is None else whole / scale

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __copy__(self) -> Card:
        return self

    def __deepcopy__(self, memo: object) -> Card:
        return self

    def item(self, *index: int) -> Any:
        return self[index].reshape(())

    def tolist(self) -> Any:
        return [row.tolist() for row in self] if self.shape else self

    def __array__(self, *args: Any, **options: Any) -> Any:
        """Dice become numbers. Continuous cards stay what they are, in an array of objects."""
        cards = np.empty(self.shape, object)
        for index, term in np.ndenumerate(self.terms):
            cards[index] = self.table.card(term) if term.continuous else self.table.fork(term)
        return (
            cards if any(term.continuous for term in self.terms.flat) else cards.astype(self.dtype)
        )

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        name = {"multiply": "mul", "subtract": "sub"}.get(ufunc.__name__, ufunc.__name__)
        if method == "__call__" and name in ("add", "sub", "mul") and args[0] is not self:
            return getattr(self, f"__r{name}__")(args[0])  # a NumPy number on the left
        function = _in_jax(ufunc.__name__)
        return (function if method == "__call__" else getattr(function, method))(*args, **options)

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> Any:
        # NumPy takes a list for an array, where JAX does not.
        joins = function.__name__.endswith(("stack", "concatenate", "select"))
        arrays = (jnp.asarray(x) if type(x) is list and not joins else x for x in args)
        return _in_jax(function.__name__)(*arrays, **options)

    def _unary(self, make: Callable[[Terms, Term], Term], on_arrays: Callable[..., Any]) -> Any:
        if self.term is None:
            return on_arrays(self)
        return self.table.card(make(self.table.terms, self.term))


def _in_jax(name: str) -> Any:
    if not hasattr(jnp, name):
        raise InputError(f"{name} does not work on cards: use plain Python, math or jax.numpy")
    return getattr(jnp, name)


def _add_operators() -> None:
    def reflected(make: Callable[[Terms, Term, Term], Any]) -> Callable[[Terms, Term, Term], Any]:
        return lambda terms, a, b: make(terms, b, a)

    made = _OPERATORS | _COMPARISONS | {f"r{k}": reflected(make) for k, make in _OPERATORS.items()}
    for name, make in made.items():
        setattr(Card, f"__{name}__", _binary(name, make))


_add_operators()
