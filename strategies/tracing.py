"""Turn a function of a card into a curve of fixed shape, inside compiled code.

Each cell gets the line with the function's mean and first moment, by Gauss's rule at a few points.

Automatic differentiation sees nothing of a jump, such as that of `card < cut`. So the cells in
which the function changes most are split where it does, and that edge moves with the parameters.
If a comparison a < b flips there, the edge keeps g = a − b at zero, so dx = −(∂g/∂θ · dθ)/(∂g/∂x).
On a steep slope, g is the function itself.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, jaxprs_in_params
from jax.lax import stop_gradient

from strategies.arrays import Array, ratio
from strategies.curve import Curve

OfCard = Callable[[Array], Array]
"""From one card to (A,) chances. Its parameters are in its closure."""

_COMPARISONS = ("lt", "le", "gt", "ge", "sign")
_OTHER_JUMPS = ("floor", "ceil", "round", "rem", "argmax", "argmin", "top_k")
_CALLS = ("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint")


def trace(function: OfCard, cells: Array, splits: int, points: int) -> Curve:
    """One decision's curve over the (C + 1,) edges of `cells`, with `splits` more edges."""
    edges, (least, most) = cells, np.array([-np.inf, np.inf])
    if splits:
        cell, before, after = _steepest(function, cells, splits)
        # Ordered by cell and kept to their own side, even pieces of no width are right.
        order = jnp.argsort(jnp.concatenate([2 * np.arange(len(cells)), 2 * cell + 1]))
        moving = after.clip(cells[0], cells[-1]) + _drift(
            function, before, after, cells[1] - cells[0]
        )
        edges, least, most = (
            jnp.concatenate(parts)[order]
            for parts in ((cells, moving), (cells - np.inf, after), (cells + np.inf, before))
        )
        least, most = least[:-1, None], most[1:, None]
    widths = (edges[1:] - edges[:-1])[:, None]
    nodes, weights = np.polynomial.legendre.leggauss(points)
    cards = edges[:-1, None] + widths * (nodes + 1) / 2
    values = jax.vmap(jax.vmap(function))(jnp.clip(cards, least, most))
    means, rises = ((values * w[:, None]).sum(axis=1) for w in (weights / 2, 3 * weights * nodes))
    # A sliver's slope earns nothing, and its derivative would be all rounding.
    rises = rises * (16 * widths > cells[1] - cells[0])
    terms = [means - rises / 2, ratio(rises, widths)]
    return Curve(edges[None], jnp.stack(terms, axis=-1)[None])


def may_jump(function: Callable[..., Array], *arguments: Any) -> bool:
    """Whether it compares or rounds anything. If not, it is continuous in all its arguments."""

    def steps(program: Any) -> Iterator[Any]:
        for step in program.eqns:
            yield step
            for inner in jaxprs_in_params(step.params):
                yield from steps(inner)

    def truncates(step: Any) -> bool:
        kinds = [value.aval.dtype.kind for value in (*step.invars, *step.outvars)]
        return bool(kinds[0] == "f" != kinds[-1])

    return any(
        step.primitive.name in (*_COMPARISONS, *_OTHER_JUMPS)
        or (step.primitive.name == "convert_element_type" and truncates(step))
        for step in steps(jax.make_jaxpr(function)(*arguments).jaxpr)
    )


def _steepest(function: OfCard, cells: Array, count: int) -> tuple[Array, Array, Array]:
    """The cells in which the function changes most, and in each two cards that bracket where."""

    def at(cards: Array) -> Array:
        return stop_gradient(jax.vmap(function)(cards))

    def change(left: Array, right: Array) -> Array:
        return jnp.abs(right - left).sum(axis=-1)

    def halve(_: Array, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bracket
        middle = (low + high) / 2
        left, centre, right = jnp.split(at(jnp.concatenate([low, middle, high])), 3)
        early = change(left, centre) > change(centre, right)
        return jnp.where(early, low, middle), jnp.where(early, middle, high)

    precision = np.finfo(jnp.result_type(float))
    # Start just outside the axis, to see a jump at its very end, if the function is defined there.
    hair = 2 * precision.eps * np.abs(cells).max() * np.array([1, *0 * cells[2:], -1])
    inside, outside = jnp.asarray(cells + hair, float), jnp.asarray(cells - hair, float)
    cards = jnp.where(jnp.isfinite(at(outside)).all(axis=-1), outside, inside)
    values = at(cards)
    _, cell = jax.lax.top_k(change(values[:-1], values[1:]), count)
    before, after = jax.lax.fori_loop(0, precision.nmant - 4, halve, (cards[cell], cards[cell + 1]))
    return cell, before, after


def _drift(function: OfCard, before: Array, after: Array, width: float) -> Array:
    """Zeros, with the derivative of where the jump between `before` and `after` lies."""

    def one(before: Array, after: Array) -> Array:
        (gaps, sides), (rates, _) = jax.jvp(switches, (after,), (jnp.ones_like(after),))
        rates = stop_gradient(rates)
        flips = (switches(before)[1] != sides) & (rates != 0)
        chosen = jnp.concatenate([flips[:-actions], jnp.abs(rates[-actions:]) * width > 1])
        which = chosen.argmax()
        rate = jnp.where(chosen[which], rates[which], jnp.inf)
        return (stop_gradient(gaps[which]) - gaps[which]) / rate

    def switches(card: Array) -> tuple[Array, Array]:
        """Every comparison's a − b and its result, and then the function's own values."""
        found: list[tuple[Array, Array]] = []
        (values,) = _evaluated(program.jaxpr, program.consts, [card], found)
        gaps, sides = zip(*found, (values, values), strict=True)
        return jnp.concatenate(gaps, dtype=float), jnp.concatenate(sides, dtype=float)

    program = jax.make_jaxpr(function)(after[0])
    (actions,) = program.out_avals[0].shape
    return jax.vmap(one)(before, after)


def _evaluated(
    program: Any, constants: Sequence[Array], inputs: Sequence[Array], found: list[Any]
) -> list[Array]:
    """Run a jaxpr, adding each comparison's gap and result to `found`."""
    known = dict(zip([*program.constvars, *program.invars], [*constants, *inputs], strict=True))

    def read(names: Sequence[Any]) -> list[Array]:
        return [name.val if isinstance(name, Literal) else known[name] for name in names]

    for step in program.eqns:
        given = read(step.invars)
        if step.primitive.name in _CALLS:
            inner = step.params.get("jaxpr") or step.params["call_jaxpr"]
            closed = getattr(inner, "consts", ())
            results = _evaluated(getattr(inner, "jaxpr", inner), closed, given, found)
        else:
            results = step.primitive.bind(*given, **step.params)
            results = results if step.primitive.multiple_results else [results]
        if step.primitive.name in _COMPARISONS and step.invars[0].aval.dtype.kind == "f":
            gap = jnp.subtract(*given) if len(given) == 2 else given[0]
            found.append((jnp.ravel(gap), jnp.ravel(results[0])))
        known |= zip(step.outvars, results, strict=True)
    return read(program.outvars)
