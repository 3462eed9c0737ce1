"""Tracers that stand for a game's cards in plain Python, NumPy and `jax.numpy`.

Arithmetic on a card only builds a term. Where Python needs a value, as for `if` or an index, the
`CardTrace` asks its replay to fork. A card is a JAX tracer, so that JAX's operations on it are
intercepted too.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive, set_current_trace

from evo.strategies.errors import InputError
from evo.tracing import primitives
from evo.tracing.constructs import Author, Construct, Realism
from evo.tracing.elementary import FROM_MATH
from evo.tracing.terms import Term, Terms

UNPRINTABLE = "‹a continuous number›"

NOT_WHOLE = "a fact in knows is not a whole number: pass it as sees, or round it"
AS_NUMBERS: Any = "as numbers"
"""With this key in its memo, `deepcopy` puts each card's value in the card's place."""

_EXACT_IN_FLOATS = 2.0**53
_OVERFLOWING = ("exp", "exp2", "expm1", "sinh", "cosh")
_ON_THE_LEFT = {"add": "add", "subtract": "sub", "multiply": "mul", "floor_divide": "floordiv"}
_DIVISIONS = ("truediv", "floordiv", "mod")
_ROUNDED = "exact arithmetic with a `Fraction`, a huge number or a remainder"
_PLAIN = tuple(map(np.dtype, (bool, int, float)))


class CardTrace(jax.core.Trace):  # type: ignore[misc,type-arg,unused-ignore]
    """The JAX trace that makes card tracers. `fork` returns a term's value on the current path.

    What a card cannot imitate at this level of `realism` is noted in `unimitated`, so that the
    rules can be read again with more ordinary values.
    """

    def __init__(
        self, terms: Terms, fork: Callable[[Term], Any], author: Author, realism: Realism
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.terms, self.fork, self.author, self.realism = terms, fork, author, realism
        self.unimitated: list[Construct] = []
        self.on_jax: Callable[[], None] = lambda: None
        """A hook that is called before each JAX operation."""
        self.used_jax = self.hashed = False
        self.inverted = False
        """Whether `~` has negated a comparison since this was last cleared."""
        self.rounded: set[Term] = set()
        """Terms made from dice that floats only approximate, though Python has them exactly."""
        self._cards: dict[Term, CardTracer] = {}
        self.results: dict[tuple[object, ...], CardTracer | None] = {}

    def need_real_dice(self, words: str) -> None:
        """Records that the running line needs ordinary numbers, for the reason given in `words`."""
        if not self.unimitated and (frame := next(self.author.frames(), None)) is not None:
            where = frame.f_code.co_filename, frame.f_lineno
            self.unimitated.append(Construct(Realism.DICE, words, *where))

    def raise_if(self, condition: Term, error: Exception) -> None:
        """Raises `error` on the deals where `condition` holds, if the rules may catch it."""
        if condition is not self.terms.false and self.author.may_catch() and self.fork(condition):
            raise error

    def card(self, term: Term) -> CardTracer:
        if (card := self._cards.get(term)) is None:
            aval = jax.core.ShapedArray((), np.dtype(term.kind), weak_type=term.kind is not bool)
            card = self._cards[term] = CardTracer(self, aval, term)
        return card

    def term(self, value: Any) -> Term | None:
        """Returns the term for a single number of any type, and None for anything else."""
        if type(value) is CardTracer:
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
        """Makes JAX and `math` accept cards, as well as `math` imports in the globals `names`."""
        lifted = {getattr(math, name): self._lifted(name) for name in (*FROM_MATH, "pow", "fabs")}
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
            if CardTracer not in map(type, values) or None in (
                args := list(map(self.term, values))
            ):
                return plain(*values)
            found: list[Any] = args
            if not any(arg.continuous for arg in found) and self.author.may_catch():
                return plain(*[x.value() if type(x) is CardTracer else x for x in values])
            if name == "log":
                logs = [terms.function("log", arg) for arg in found]
                result = terms.quotient(*logs) if logs[1:] else logs[0]
            elif name in ("pow", "fabs"):
                result = terms.power(*found) if name == "pow" else terms.absolute(*found)
            else:
                result = terms.function(FROM_MATH[name], *found)
            if not math.isfinite(result.high - result.low) and self.author.may_catch():
                finite = terms.compare("lt", terms.absolute(result), terms.constant(math.inf))
                self.raise_if(
                    terms.negation(finite),
                    OverflowError("math range error")
                    if name in _OVERFLOWING
                    else ValueError("math domain error"),
                )
            return self.card(result)

        return function

    def process_primitive(self, primitive: Primitive, args: Sequence[Any], params: Any, /) -> Any:
        self.on_jax()
        self.used_jax = True
        with jax.core.eval_context(), np.errstate(all="ignore"):
            if CardTracer not in map(type, args):
                return primitive.bind(*args, **params)
            shapes, _ = primitive.abstract_eval(*map(jax.typeof, args), **params)
            shapes = shapes if primitive.multiple_results else [shapes]
            arrays = [arg.terms if type(arg) is CardTracer else arg for arg in args]
            found = primitives.Reader(self.terms).apply(
                primitive, arrays, list(map(jax.typeof, args)), shapes, params
            )
        cards = [
            CardTracer(self, shape, array)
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
        if type(value) is CardTracer:
            return value
        with jax.core.eval_context():
            return jax.device_put(value)


def _binary(name: str, make: Callable[[Terms, Term, Term], Term | None]) -> Callable[..., Any]:
    """Returns the method for the binary operator `name`. It leaves arrays to JAX."""

    may_raise, compares = name.removeprefix("r") in (*_DIVISIONS, "pow"), name in _COMPARISONS

    def operation(card: CardTracer, other: Any) -> Any:
        card_trace = card.card_trace
        key = (
            name,
            card.operand,
            other.operand if type(other) is CardTracer else card_trace.term(other),
        )
        if may_raise and None not in key:
            _raise_as_python(card_trace, name, key[1], key[2])  # type: ignore[arg-type]
        if (found := card_trace.results.get(key)) is None and None not in key:
            term = make(card_trace.terms, key[1], key[2])  # type: ignore[arg-type]
            found = card_trace.results[key] = None if term is None else card_trace.card(term)
            if term is not None:
                _note_rounding(card_trace, name, term, key[1], key[2])  # type: ignore[arg-type]
        if found is not None:
            return bool(found) if compares and card_trace.realism else found
        if isinstance(other, list | tuple | str) and "mul" in name:
            return other * card.__index__()
        if not isinstance(other, np.ndarray | np.generic | jax.Array | int | float | complex):
            return NotImplemented
        return getattr(jax.core.Tracer, f"__{name}__")(card, other)

    return operation


def _raise_as_python(card_trace: CardTrace, name: str, card: Term, other: Term) -> None:
    """Let the rules catch a division by zero, or zero to a negative power, in operator `name`."""
    left, right = (other, card) if name.startswith("r") else (card, other)
    divisor, terms = left if name.endswith("pow") else right, card_trace.terms
    if divisor.low > 0 or divisor.high < 0 or not card_trace.author.may_catch():
        return
    is_zero = terms.compare("eq", divisor, terms.constant(0))
    fails = terms.both(is_zero, terms.is_negative(right)) if name.endswith("pow") else is_zero
    card_trace.raise_if(fails, ZeroDivisionError("division by zero"))


def _note_rounding(card_trace: CardTrace, name: str, result: Term, a: Term, b: Term) -> None:
    """Tracks the terms that floats only approximate, and asks for ordinary dice if that matters.

    Rounding does no harm in a payoff, but it can reverse a comparison or change a remainder.
    """
    if a.continuous or b.continuous:
        return
    fraction = b.is_constant and type(b.data) is Fraction
    rounded = fraction or a in card_trace.rounded or b in card_trace.rounded
    if name in _COMPARISONS and a.kind is not float and b not in card_trace.rounded:
        return
    if rounded and name.removeprefix("r") in (*_COMPARISONS, "floordiv", "mod"):
        card_trace.need_real_dice(_ROUNDED)
    size = max(-result.low, result.high)
    if rounded or _EXACT_IN_FLOATS < size < math.inf or ("mod" in name and result.kind is float):
        card_trace.rounded.add(result)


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


class CardTracer(jax.core.Tracer):  # type: ignore[misc,type-arg,unused-ignore]
    """A number that stands for its value on every deal, or an array of such numbers."""

    __slots__ = ("card_trace", "operand", "term", "terms")

    def __init__(self, card_trace: CardTrace, aval: Any, terms: Any) -> None:
        super().__init__(card_trace, aval)
        self.card_trace, self.terms = card_trace, np.asarray(terms, object)
        self.term: Any = None if self.terms.shape else self.terms.item()
        # JAX's own code counts on a narrow type staying narrow, so that arithmetic is left to it.
        self.operand = self.term if aval.dtype in _PLAIN else None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A Python number's type for the author's `isinstance` and `match`; a tracer for JAX."""
        card_trace = self.card_trace
        if self.term is None or not card_trace.author.is_testing_type(sys._getframe(1)):
            return CardTracer
        if not self.term.continuous and (card_trace.used_jax or self.term.kind is float):
            card_trace.need_real_dice("a test of a number's class")
        return self.term.kind  # type: ignore[no-any-return]

    def value(self, use: str = "a Python number") -> Any:
        """Returns the card's value on the path being replayed. A continuous card is an error."""
        if self.term is None:
            raise InputError(f"an array of cards is used as {use}: take one of them")
        if self.term.continuous:
            raise InputError(
                f"a continuous card is used as {use}: use it as it is, or round it first"
            )
        if self.term in self.card_trace.rounded:
            self.card_trace.need_real_dice(_ROUNDED)
        return self.card_trace.fork(self.term)

    def __bool__(self) -> bool:
        if self.term is None:
            return bool(self.value("a condition"))
        if self.term in self.card_trace.rounded:
            self.card_trace.need_real_dice(_ROUNDED)
        return bool(self.card_trace.fork(self.card_trace.terms.cast(self.term, bool)))

    def __int__(self) -> int:
        return int(self.__trunc__().value())

    def __index__(self) -> int:
        if self.term is None or self.dtype.kind == "f":
            raise TypeError("a fraction is used as an index: convert it with int(…)")
        return int(self.value())

    def __float__(self) -> float:
        return float(self.value("a Python float"))

    def __hash__(self) -> int:  # type: ignore[override]
        self.card_trace.hashed = True
        return hash(self.value("a key"))

    def __format__(self, spec: str) -> str:
        if self.term is None:
            return str(self.tolist())
        if self.term.continuous:
            return UNPRINTABLE
        value = self.value()
        if not spec and not _prints_alike(self.term, value):
            self.card_trace.need_real_dice("`str`")
        return format(value, spec)

    def __repr__(self) -> str:
        return format(self)

    __str__ = __repr__

    def __neg__(self) -> Any:
        return self * -1

    def __invert__(self) -> Any:
        self.card_trace.inverted |= self.dtype == bool
        return super().__invert__()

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
        scaled = self * scale
        if self.term is None:
            whole = jnp.round(scaled)
        else:
            whole = self.card_trace.card(self.card_trace.terms.nearest(scaled.term))
        return whole if digits is None else whole / scale

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __copy__(self) -> CardTracer:
        return self

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        if AS_NUMBERS not in memo:
            return self
        if any(term.continuous for term in self.terms.flat):
            raise InputError(NOT_WHOLE)
        return np.asarray(self) if self.term is None else self.value()

    def item(self, *index: int) -> Any:
        return self[index].reshape(())

    def tolist(self) -> Any:
        return [row.tolist() for row in self] if self.shape else self

    def __array__(self, *args: Any, **options: Any) -> Any:
        """Returns a NumPy array: of numbers for dice, and of tracers for continuous cards."""
        cards = np.empty(self.shape, object)
        for index, term in np.ndenumerate(self.terms):
            cards[index] = (
                self.card_trace.card(term) if term.continuous else self.card_trace.fork(term)
            )
        return (
            cards if any(term.continuous for term in self.terms.flat) else cards.astype(self.dtype)
        )

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        name = _ON_THE_LEFT.get(ufunc.__name__)
        if method == "__call__" and name is not None and args[0] is not self:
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
        if self.term in self.card_trace.rounded:
            self.card_trace.need_real_dice(_ROUNDED)
        return self.card_trace.card(make(self.card_trace.terms, self.term))


def _prints_alike(term: Term, value: Any) -> bool:
    """Returns whether Python would print the same text for the number that a card stands for.

    A large integer or a power may be kept as a float, and a product of truths is kept as a truth.
    """
    return not (term.kind is float and float(value).is_integer()) and term.op != "and"


def _in_jax(name: str) -> Any:
    if not hasattr(jnp, name):
        raise InputError(f"{name} does not work on cards: use plain Python, math or jax.numpy")
    return getattr(jnp, name)


def _add_operators() -> None:
    def reflected(make: Callable[[Terms, Term, Term], Any]) -> Callable[[Terms, Term, Term], Any]:
        return lambda terms, a, b: make(terms, b, a)

    made = _OPERATORS | _COMPARISONS | {f"r{k}": reflected(make) for k, make in _OPERATORS.items()}
    for name, make in made.items():
        setattr(CardTracer, f"__{name}__", _binary(name, make))


_add_operators()
