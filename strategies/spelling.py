"""Strategies as Python users write them: numbers, arrays and plain functions of the card."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import chances, shapes
from .amounts import MOST_QUANTILES, Knots
from .arrays import Array, namespace
from .curve import Curve, join
from .domain import Domain, Layout
from .errors import InputError, quoted
from .resolution import FIRST_PIECES, resolve
from .text.parse import MOST_ENTRIES, parse

_PYTHON_PIECES = 2**13
"""A function that JAX cannot trace is called card by card, so it is tried on fewer."""


def from_python(value: Any, layout: Layout, family: str | None = None) -> Curve:
    """Returns a validated curve from a function, an array or text, or from one per decision."""

    def row(part: Any, domain: Domain) -> Curve:
        if isinstance(part, str):
            return parse(part, Layout((domain,)))
        if callable(part):
            return _from_function(part, domain)
        curve: Curve = jax.device_get(_from_array(part, domain, family))
        check(curve, domain)
        return curve

    return join(list(map(row, _by_decision(value, layout), layout.domains)))


def from_arrays(value: Any, layout: Layout, family: str | None = None) -> Curve:
    """Returns a built-in family's curve, traceably. With no `family`, the shape selects one.

    Only shapes are checked. A boundary outside the axis plays as one at its end does.
    """
    whole_table = (*np.diff(layout.cells()).shape, layout.legal.shape[-1])
    if (
        getattr(value, "shape", ()) == whole_table
        and family in (None, "table")
        and layout.is_linear
    ):
        return Curve.table(layout, _floats(value) * layout.legal)  # at once, as D may be large
    parts = zip(_by_decision(value, layout), layout.domains, strict=True)
    curve = join([_from_array(part, domain, family) for part, domain in parts])
    if isinstance(curve.edges, np.ndarray) or layout.has_amounts:
        return curve
    # Boundaries stay just inside the ends, so that the derivative there is the one from within.
    inner = curve.edges[:, 1:-1]
    hair = 4 * np.finfo(inner.dtype).eps * np.maximum(abs(layout.start), abs(layout.end))
    kept = jax.lax.stop_gradient(inner.clip(layout.start + hair, layout.end - hair))
    inside = (inner >= layout.start) & (inner <= layout.end)
    inner = kept + jnp.where(inside, inner - jax.lax.stop_gradient(inner), 0)
    return Curve(jnp.concatenate([layout.start, inner, layout.end], axis=1), curve.terms)


def to_arrays(strategy: Curve, layout: Layout, family: str) -> Any:
    """Returns the parameters of a member of the `family`: the inverse of `from_arrays`."""
    if family == "threshold":
        cuts = np.array(strategy.edges[:, 1])
        return cuts if len(cuts) > 1 else float(cuts[0])

    def row(curve: Curve, domain: Domain) -> Any:
        if domain.amounts:
            cards, quantiles = Knots.of(curve, domain)
            amounts = quantiles if quantiles.shape[1] > 1 else quantiles[:, 0]
            return amounts[0] if domain.blind else {"sees": cards, "action": amounts}
        if family == "intervals":
            pieces = shapes.merged(curve)
            heights = pieces.heights[0, :, : len(domain.actions)]
            return {"boundaries": pieces.edges[0, 1:-1], "chances": heights}
        table = np.array(curve.means(domain.cells()[None])[0, :, : len(domain.actions)])
        return _as_table(table, domain)

    rows = [row(strategy.row(d), domain) for d, domain in enumerate(layout.domains)]
    return tuple(rows) if len(rows) > 1 else rows[0]


def random_arrays(key: Array, layout: Layout, family: str) -> Any:
    """Returns random parameters for `from_arrays`. Intervals get two boundaries."""

    def row(key: Array, domain: Domain) -> Array:
        actions = len(domain.actions)
        if domain.amounts:
            return jax.random.uniform(key, () if domain.blind else (2,), float, *domain.amounts)
        if family in ("threshold", "intervals"):
            shape = () if family == "threshold" else (2,)
            cuts = jax.random.uniform(key, shape, float, domain.start, domain.high)
            return jnp.sort(cuts) if shape else cuts
        table = jax.random.exponential(key, (len(domain.cells()) - 1, actions))
        table = table / table.sum(axis=1, keepdims=True)
        falling = table[jnp.argsort(-table[:, 0])]
        return _as_table(falling if family == "mixed" else table, domain)

    rows = list(map(row, jax.random.split(key, len(layout.domains)), layout.domains))
    return rows[0] if len(rows) == 1 else jnp.stack(rows) if family == "threshold" else tuple(rows)


def check(row: Curve, domain: Domain, slack: float = chances.SLACK) -> None:
    """Raises `InputError` unless a decision's edges rise within range and its values are legal."""
    inner = row.edges[0, 1:-1]
    if (outside := ~((domain.start <= inner) & (inner <= domain.high))).any():
        raise InputError(
            f"{inner[outside][0]:.16g} is outside the card's range: "
            f"use a number from {domain.start:.12g} to {domain.high:.12g}"
        )
    if (np.diff(inner) < 0).any():
        raise InputError(f"the boundaries are {quoted(inner)}: list them in rising order")
    if domain.amounts:
        cards, wide = row.edges[0], row.widths[0] > 0
        chances.checked(row.heights[0, wide], cards[:-1][wide], domain, "it has")
        chances.checked(row.at(cards[None, 1:])[0], cards[1:], domain, "it has")
        return
    ends = row.edges[0, 1:]
    cards = ends if domain.whole else ends - row.widths[0] / 2
    chances.checked(row.heights[0], cards, domain, "the table has", slack)


def action_labels(value: Any) -> list[str]:
    """Returns the keys of a dict or a series, as action names, if all are strings; else []."""
    keys = list(value.keys()) if hasattr(value, "keys") else []
    return keys if all(isinstance(key, str) for key in keys) else []


def _as_table(table: Array, domain: Domain) -> Array:
    """Returns (C, A) probabilities as (A,) for a blind decision, or as (C,) for two actions."""
    return table[0] if domain.blind else table[:, 0] if len(domain.actions) == 2 else table


def _by_decision(value: Any, layout: Layout) -> list[Any]:
    """Splits `value` into one part per decision if its length matches, or else repeats it."""
    count = len(layout.domains)
    listed = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    listed = listed and not action_labels(value)
    return list(value) if count > 1 and listed and len(value) == count else [value] * count


def _from_array(value: Any, domain: Domain, family: str | None) -> Curve:
    actions = len(domain.actions)
    if domain.amounts:
        return _knots(value, domain).curve(domain)
    if isinstance(value, Mapping) and set(value) == {"boundaries", "chances"}:
        inner, heights = _floats(value["boundaries"]), _floats(value["chances"])
        if inner.ndim != 1 or heights.shape != (len(inner) + 1, actions):
            raise InputError(
                f"the boundaries have shape {inner.shape} and the chances {heights.shape}: "
                f"give K − 1 boundaries, and chances of shape (K, {actions})"
            )
        return _steps(inner, heights, domain)
    if labels := action_labels(value):
        if not set(labels) <= set(domain.actions):
            raise InputError(
                f"{quoted(', '.join(labels))} are not all among the actions "
                f"{quoted(', '.join(domain.actions))}: name those, or give the family that these "
                "are the parameters of"
            )
        heights = _floats([value.get(action, 0.0) for action in domain.actions])
        return _steps(np.zeros(0), heights[None], domain)
    array = _floats(value)
    family = family or ("threshold" if array.shape in ((), (1,)) else "table")
    if family in ("table", "mixed"):
        return _table(array, domain)
    if actions != 2:
        raise InputError(
            f"a number stands for a threshold, and this decision has {actions} actions: "
            "give a chance for each"
        )
    if array.ndim > 1 or (family == "threshold" and array.size != 1):
        wanted = "one number for each decision" if family == "threshold" else "a list of numbers"
        raise InputError(f"the {family} parameters have shape {array.shape}: give {wanted}")
    return _steps(array.reshape(-1), np.eye(2)[np.arange(array.size + 1) % 2], domain)


def _knots(value: Any, domain: Domain) -> Knots:
    """Returns knots from one amount, amounts at evenly spaced cards, or an entry of `curves`."""
    keys, cards = set(action_labels(value)), None
    if keys == {"sees", "action"}:
        cards, value = _floats(value["sees"]), value["action"]
    amounts = _floats(value["quantiles"] if keys == {"quantiles"} else value)
    blind = domain.blind or keys == {"quantiles"}
    if amounts.ndim < 2:
        amounts = (
            namespace(amounts).sort(amounts.reshape(1, -1)) if blind else amounts.reshape(-1, 1)
        )
    cards = np.linspace(domain.low, domain.high, len(amounts)) if cards is None else cards
    fits = amounts.ndim == 2 and amounts.size and cards.shape == amounts.shape[:1]
    if not fits or amounts.shape[1] > MOST_QUANTILES:
        raise InputError(
            f"the amounts have shape {amounts.shape}: give one, or one for each of some evenly "
            "spaced cards"
        )
    return Knots(cards, amounts)


def _table(array: Array, domain: Domain) -> Curve:
    actions, heights = len(domain.actions), array
    if domain.blind and array.shape == (actions,):
        heights = array[None]
    elif array.ndim < 2 and actions == 2:
        heights = shapes.two_way(array.reshape(-1))
    rows = (1, int(domain.span)) if domain.whole else range(1, MOST_ENTRIES + 1)
    if heights.ndim != 2 or heights.shape[1] != actions or len(heights) not in rows:
        cards = f"{domain.span:g} cards" if domain.whole else f"1 to {MOST_ENTRIES:,} equal bins"
        each = "the first action's chance" if actions == 2 else f"a row of {actions} chances"
        wanted = f"{actions} chances" if domain.blind else f"{each} for each of {cards}"
        raise InputError(f"the table has shape {array.shape}: give {wanted}")
    return Curve.steps(
        np.linspace(domain.start, domain.high, len(heights) + 1)[None], heights[None]
    )


def _steps(inner: Array, heights: Array, domain: Domain) -> Curve:
    ends = np.array([[domain.start], [domain.high]], float)
    return Curve.steps(namespace(inner).concatenate([ends[0], inner, ends[1]])[None], heights[None])


def _floats(value: Any) -> Array:
    try:
        if value is None or isinstance(value, str) or np.iscomplexobj(getattr(value, "dtype", 0)):
            raise TypeError
        return namespace(value).asarray(value, float)
    except (TypeError, ValueError):
        raise InputError(
            f"{quoted(value)} is not a number or an array: give one, or the family that it is "
            "the parameters of"
        ) from None


def _from_function(function: Callable[[Any], Any], domain: Domain) -> Curve:
    def one_by_one(cards: Array) -> Array:
        return np.array([chances.as_chances(function(x), domain, np) for x in cards.tolist()])

    def all_at_once(cards: Array) -> Array:
        each = jax.vmap(lambda card: chances.as_chances(function(card), domain))
        return chances.in_blocks(each, cards)

    def checked(evaluate: Callable[[Array], Array], cards: Array) -> Array:
        return chances.checked(evaluate(chances.seen(cards, domain)), cards, domain)

    name = getattr(function, "__name__", "<lambda>")
    with chances.blaming("a strategy's function" if name == "<lambda>" else quoted(name), function):
        tries = domain.every_card
        if tries is None:
            tries = domain.start + domain.span * (np.arange(31) + 0.382) / 31
        try:
            quick = all_at_once(chances.seen(tries, domain))
        except Exception:  # plain Python, or a mistake that calling it will name
            quick = None
        try:
            calls = [checked(one_by_one, tries) for _ in range(1 + 32 // len(tries))]
        except (TypeError, AttributeError):
            if quick is None:
                raise
            calls = [quick]  # it takes only JAX's arrays
        if any((call != calls[0]).any() for call in calls):
            raise InputError("it answers the same card in different ways: return the probability")
        if quick is not None and np.allclose(quick, calls[0], atol=1e-5):
            return resolve(partial(checked, all_at_once), domain, FIRST_PIECES)
        return resolve(partial(checked, one_by_one), domain, _PYTHON_PIECES)
