"""A game's states as text, as rows of whole numbers, and as a network's features.

A state is split into *parts*: the entries of its tuples and dataclasses, as deep as all states have
the same form. That form is the *template*. A part that is always a whole number stands for itself
in a row, and any other part is numbered among the values that it takes.
"""

import ast
import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from copy import copy
from enum import Enum
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .errors import InputError, quoted

Array: TypeAlias = Any
Template: TypeAlias = dict[str, "Template"] | None
"""For each entry's name, its own template. None stands for a part."""

LARGEST_WHOLE = 2**31 - 1
_MOST_ENTRIES, _MOST_WORDS = 256, 256


class Misfit(ValueError):
    """Raised when a state does not have the form of a template."""


@dataclasses.dataclass(frozen=True)
class _Written:
    """A value that a user wrote as a call, such as `Bid(3, suit="hearts")`."""

    name: str
    entries: dict[str, Any]


def entries_of(value: Any) -> dict[str, Any] | None:
    """Returns the entries of a tuple or a dataclass by name, or None for any other value."""
    if isinstance(value, tuple):
        names = getattr(value, "_fields", None) or map(str, range(len(value)))
        return dict(zip(names, value, strict=True))
    if isinstance(value, _Written):
        return value.entries
    if dataclasses.is_dataclass(type(value)):
        return {x.name: getattr(value, x.name) for x in dataclasses.fields(value) if x.compare}
    return None


def template_of(states: Sequence[Any]) -> Template:
    """Returns the deepest form that all these states share."""
    entries = entries_of(states[0])
    if not entries or len(entries) > _MOST_ENTRIES or len(set(map(type, states))) > 1:
        return None
    if isinstance(states[0], tuple) and len(set(map(len, states))) > 1:
        return None
    return {
        name: template_of(column)
        for name, column in zip(entries, _columns(states, entries), strict=True)
    }


def parts_of(state: Any, template: Template) -> list[Any]:
    """Returns a state's parts in order. Raises `Misfit` if it has another form."""
    if template is None:
        return [state]
    entries = entries_of(tuple(state) if type(state) is list else state)
    if entries is None or len(entries) != len(template):
        raise Misfit
    keys = (name if name in entries else str(place) for place, name in enumerate(template))
    try:
        found = [entries[key] for key in keys]
    except KeyError:
        raise Misfit from None
    return [x for entry in zip(found, template.values(), strict=True) for x in parts_of(*entry)]


def part_names(template: Template) -> list[str]:
    """Returns a name for each part, such as "2" or "first.score"; or "" for a lone part."""
    if template is None:
        return [""]
    return [
        f"{name}.{inner}".rstrip(".") for name, x in template.items() for inner in part_names(x)
    ]


def written(template: Template, texts: Iterator[str]) -> str:
    """Returns a state as text, from the `texts` of its parts."""
    if template is None:
        return next(texts)
    return _tuple_text([written(inner, texts) for inner in template.values()])


def spelt(value: Any) -> str:
    """Returns text for a state or a part. Equal values get the same text in every process."""
    if isinstance(value, Enum):
        return repr(value.name)
    if isinstance(value, Real | np.bool_):
        return str(int(value)) if value % 1 == 0 else str(value)  # type: ignore[arg-type]
    if isinstance(value, Set):
        return f"{{{', '.join(sorted(map(spelt, value), key=lambda text: (len(text), text)))}}}"
    if isinstance(value, tuple | list):
        return _tuple_text(list(map(spelt, value)))
    entries = entries_of(value)
    if entries is None and " object at 0x" in repr(value):
        entries = getattr(value, "__dict__", None)
    if entries is None:
        return repr(str(value) if isinstance(value, str) else value)
    name = value.name if isinstance(value, _Written) else type(value).__name__
    return f"{name}({', '.join(map(spelt, entries.values()))})"


def read_state(text: str) -> Any:
    """Returns the state that `text` writes as in Python, without running it. A word is text."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name(id=word) | ast.Attribute(attr=word):
                return word
            case ast.Tuple(elts=entries) | ast.List(elts=entries):
                return tuple(map(value, entries))
            case ast.Set(elts=entries):
                return frozenset(map(value, entries))
            case ast.Dict(keys=[]):
                return frozenset()
            case ast.BinOp(left=ast.Constant(value=int(top)), op=ast.Div(), right=bottom):
                return Fraction(top, value(bottom))
            case ast.Call(func=ast.Name(id="frozenset" | "set"), args=given):
                return frozenset(value(given[0]) if given else ())
            case ast.Call(func=ast.Name(id=name), args=given, keywords=named):
                by_place = {str(place): value(x) for place, x in enumerate(given)}
                return _Written(name, by_place | {str(x.arg): value(x.value) for x in named})
        return ast.literal_eval(node)

    try:
        return value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, ZeroDivisionError, RecursionError, MemoryError):
        return text


class Coding:
    """Converts between a game's states and rows of whole numbers, with a column for each part.

    It is made from some of the `states`. `names` are for the entries of a plain tuple.
    """

    def __init__(self, states: Sequence[Hashable], names: Sequence[str] = ()) -> None:
        self.example, self.template = states[0], template_of(states)
        renames = type(self.example) is tuple and self.template and len(names) == len(self.template)
        if renames and self.template:
            self.template = dict(zip(names, self.template.values(), strict=True))
        columns = _part_columns(states, self.template)
        self.kinds = tuple(map(_whole_type, columns))
        """For each part, `int` or `bool` if it stands for itself, and otherwise None."""
        self.codes: tuple[dict[Hashable, int], ...] = tuple({} for _ in columns)
        """For each part that does not stand for itself, the number of each value met so far."""
        self.rows(states)

    def rows(self, states: Sequence[Hashable]) -> Array:
        """Returns the (states, parts) rows, and numbers any new values."""
        each = zip(_part_columns(states, self.template), self.kinds, self.codes, strict=True)
        columns = [
            column if kind else [codes.setdefault(x, len(codes)) for x in column]
            for column, kind, codes in each
        ]
        return np.array(columns, "int32").T

    def states(self, rows: Array) -> list[Hashable]:
        """Returns the states that have these (states, parts) rows."""
        values = [list(codes) for codes in self.codes]
        each = zip(rows.T.tolist(), self.kinds, values, strict=True)
        columns = [list(map(kind or known.__getitem__, column)) for column, kind, known in each]
        return [self.rebuilt(parts) for parts in zip(*columns, strict=True)]

    def rebuilt(self, parts: Iterable[Any]) -> Any:
        """Returns a state of the game's own classes, with these parts. They may be tracers."""
        return _rebuilt(self.example, self.template, iter(parts))

    @property
    def is_numeric(self) -> bool:
        """Whether every part is a number, so that the features are just the parts."""
        return not any(self._words)

    def features(self, state: Hashable) -> list[float]:
        """Returns F numbers: a numeric part itself, and for any other a 1 for each word in it."""
        try:
            parts = parts_of(state, self.template)
            return [x for part in enumerate(parts) for x in self._features_of_part(*part)]
        except (Misfit, TypeError, ValueError):  # a form too rare to have been met
            return [0.0] * len(self.features(self.example))

    def features_of_columns(self, columns: Sequence[Array], xp: Any = np) -> Array:
        """Returns `features` (..., F) from each part's column (...) of the states' rows."""
        blocks = [
            column[..., None] if kind else xp.asarray(self._by_code[part])[column]
            for part, (column, kind) in enumerate(zip(columns, self.kinds, strict=True))
        ]
        return xp.concatenate([block.astype(float) for block in blocks], axis=-1)

    def feature_bounds(self, bounds: Array) -> Array:
        """Returns each feature's least and greatest (2, F), from those (2, parts) of the rows."""
        blocks = [
            bounds[:, [part]] if kind else np.quantile(self._by_code[part], [0, 1], axis=0)
            for part, kind in enumerate(self.kinds)
        ]
        return np.hstack(blocks).astype(float)

    def from_features(self, features: Array) -> Any:
        """Returns the state with these (F,) features, for a coding that `is_numeric`."""
        types = ({int: "int32", bool: "bool"}.get(kind, float) for kind in self.kinds)  # type: ignore[arg-type]
        return self.rebuilt(features[part].astype(dtype) for part, dtype in enumerate(types))

    def _features_of_part(self, part: int, value: Any) -> list[float]:
        if not self._words[part]:
            return [float(value)]
        present = set(_words_in(value))
        return [float(word in present) for word in self._words[part]]

    @cached_property
    def _by_code(self) -> list[Array]:
        return [
            np.array([self._features_of_part(part, value) for value in codes], "float32")
            for part, codes in enumerate(self.codes)
        ]

    @cached_property
    def _words(self) -> list[list[str]]:
        """For each part, the words that its values hold. A numeric part has none."""
        return [
            []
            if all(isinstance(value, Real) for value in codes)
            else sorted({word for value in codes for word in _words_in(value)})[:_MOST_WORDS]
            for codes in self.codes
        ]


def no_such_state(state: Any, start: str) -> InputError:
    """Returns the error for a state that a user asks about, and that play cannot reach."""
    shown = state if isinstance(state, str) else spelt(state)
    return InputError(
        f"state {quoted(shown)} never comes up in this game: give one that can follow from the "
        f"start, with every part written out as in {quoted(start)}"
    )


def _words_in(value: Any) -> list[str]:
    """Returns what a part holds: a set's members, and a sequence's items with their places."""
    if isinstance(value, Set):
        return list(map(spelt, value)) or ["{}"]
    if not isinstance(value, str | bytes | tuple) or not value:
        return [spelt(value)]
    placed = [f"{place}:{spelt(item)}" for place, item in enumerate(value)]
    return placed + list(map(spelt, value)) if isinstance(value, tuple) else placed


def _tuple_text(texts: Sequence[str]) -> str:
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def _columns(states: Sequence[Any], names: Iterable[str]) -> list[Sequence[Any]]:
    if isinstance(states[0], tuple):
        return list(zip(*states, strict=True))
    return [[getattr(state, name) for state in states] for name in names]


def _part_columns(states: Sequence[Any], template: Template) -> list[Sequence[Any]]:
    if template is None:
        return [states]
    each = zip(_columns(states, template), template.values(), strict=True)
    return [column for entry in each for column in _part_columns(*entry)]


def _whole_type(values: Sequence[Any]) -> type | None:
    types = set(map(type, values))
    if types <= {bool, np.bool_}:
        return bool
    is_whole = all(kind in (int, bool, np.bool_) or issubclass(kind, np.integer) for kind in types)
    return int if is_whole and max(map(abs, map(int, values))) <= LARGEST_WHOLE else None


def _rebuilt(example: Any, template: Template, parts: Iterator[Any]) -> Any:
    if template is None:
        return next(parts)
    olds = example if isinstance(example, tuple) else [getattr(example, x) for x in template]
    entries = [_rebuilt(*each, parts) for each in zip(olds, template.values(), strict=True)]
    if isinstance(example, tuple):
        return tuple.__new__(type(example), entries)
    state = copy(example)
    for name, entry in zip(template, entries, strict=True):
        object.__setattr__(state, name, entry)  # the dataclass is frozen
    return state
