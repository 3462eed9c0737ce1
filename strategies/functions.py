"""Families whose members are functions of the card: a user's own, and a small network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from . import amounts, chances, families, tracing
from .arrays import Array, detached
from .curve import Curve, join, padded
from .domain import BINS, Domain
from .errors import InputError, quoted
from .parametric import FINE_BINS, Parametric, Params, Strategy, resolved, sketched
from .pytree import combine, is_float, partition
from .resolution import resolve

MOST_DECISIONS = 128
MOST_PARAMETERS = 2**20
_FITTING_STEPS = 2000
_HIDDEN, _KNOTS = 16, 9


@dataclass(frozen=True, eq=False)
class Family:
    """A family of strategies of your own, written in JAX.

        Family(
            init=lambda key: {"cut": 0.3, "slope": 5.0},
            apply=lambda params, card: jax.nn.sigmoid(params["slope"] * (params["cut"] - card)),
        )

    A seat with several decisions has one set of parameters for each, in a sequence.

    Attributes:
        init: From a JAX key to one decision's parameters: any pytree. Its Python numbers and
            float arrays are learned. Other leaves, such as integer arrays or functions, are fixed.
        apply: From those parameters and the number seen, in the game's own units, to the chance
            of the first action, or one chance for each action. At a continuous action, to the
            amount, or to its quantiles at even steps. They are clipped to the range. In a game
            with a state, it may take that as a third argument.
        constrain: From any parameters to the nearest legal ones. Learners call it after each move.
    """

    init: Callable[[jax.Array], Any]
    apply: Callable[..., Any]
    constrain: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        for name, form in (("init", "key"), ("apply", "params, card"), ("constrain", "params")):
            given = getattr(self, name)
            if not callable(given) and (given is not None or name != "constrain"):
                raise InputError(
                    f"Family has {name}={quoted(given)}: give a function, as in lambda {form}: …"
                )


@dataclass(frozen=True)
class Functions(families.Family):
    """A family of functions of the card. Parameters: a pytree, or a tuple with one per decision."""

    free_form: ClassVar[bool] = True
    fitting_rate: ClassVar[float] = 0.1
    """Adam's learning rate in fitting a member to another strategy."""

    def _init(self, key: Array, domain: Domain) -> Params:
        raise NotImplementedError

    def _apply(self, params: Params, domain: Domain, card: Array) -> Array:
        """Returns one decision's (A,) action probabilities on one card."""
        raise NotImplementedError

    def _guarded(self, params: Params, domain: Domain, card: Array) -> Array:
        """Returns `_apply`, or NaN where it is illegal, since compiled code cannot raise."""
        return self._apply(params, domain, card)

    def draw(self, key: Array) -> Params:
        """Returns random parameters, drawn from a JAX key."""
        domains = self.layout.domains
        keys = jax.random.split(key, len(domains))
        return self._together(list(map(self._init, keys, domains)))

    def init(self, rng: np.random.Generator) -> Params:
        return jax.device_get(self.draw(jax.random.key(rng.integers(2**31))))

    def apply(self, params: Params) -> Parametric:
        return Parametric(self, params)

    def constrain(self, params: Params) -> Params:
        return params

    def fit(self, strategy: Strategy) -> Params:
        if isinstance(strategy, Parametric) and strategy.family == self:
            return strategy.params
        found = jax.device_get(_fitted(self, self.example, sketched(strategy)))
        self.check(found)
        return found

    def traced(self, params: Params, fine: bool) -> Curve:
        def row(own: Params, domain: Domain) -> Curve:
            function = partial(self._guarded, own, domain)
            if (cards := domain.every_card) is not None:
                heights = jax.vmap(function)(chances.seen(cards, domain))
                return Curve.steps(domain.cells()[None], heights[None].astype(float))
            cells = domain.cells(FINE_BINS if fine else BINS)
            return tracing.trace(function, cells, split=fine or self.may_jump, fine=fine)

        curve = join(list(map(row, self._apart(params), self.layout.domains)))
        finite = all(domain.every_card is not None for domain in self.layout.domains)
        return Curve.table(self.layout, curve.heights) if finite else curve

    def resolved(self, params: Params) -> Curve:
        def row(own: Params, domain: Domain) -> Curve:
            def function(cards: Array) -> Array:
                found = chances.in_blocks(partial(_unguarded, self, own, domain), cards)
                return chances.checked(found, cards, domain)

            return resolve(function, domain)

        with chances.blaming(f"family {self.name}"):
            return join(list(map(row, self._apart(params), self.layout.domains)))

    def check(self, params: Params) -> None:
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(params)):
            raise InputError(f"family {self.name}: a parameter is nan or infinite: give numbers")
        resolved(self.apply(params))

    def sampled(self, strategy: Curve, bins: int = BINS) -> Array:
        """Returns numbers that tell one member from another: its areas over `bins` cells."""
        return strategy.areas(self.layout.cells(bins))

    def distance(self, ours: Curve, theirs: Curve) -> Array:
        """Returns the squared distance between two strategies, which `fit` makes least."""
        means = [x.means(self.layout.cells()) for x in padded([ours, theirs])]
        return (((means[0] - means[1]) / np.diff(self.layout.limits)[..., None]) ** 2).sum()

    def read(self, given: Any) -> Params:
        """Returns a user's parameters as floats; raises unless they are shaped as `init`'s."""
        domains, models = self.layout.domains, self._apart(self.example)
        if len(domains) > 1 and not (isinstance(given, Sequence) and len(given) == len(domains)):
            raise InputError(
                f"this seat has {len(domains)} decisions: give a list with parameters for each"
            )
        return self._together(list(map(parameters_like, self._apart(given), models)))

    def show(self, params: Params) -> Any:
        """Returns the parameters in the user's own form, with any fixed leaves put back."""
        return params

    @cached_property
    def example(self) -> Params:
        """One draw of the parameters, used for its shapes."""
        with jax.ensure_compile_time_eval():
            return jax.device_get(self.draw(jax.random.key(0)))

    @cached_property
    def may_jump(self) -> bool:
        return any(
            tracing.may_jump(
                lambda params, card, domain=domain: self._apply(params, domain, card),
                own,
                chances.seen(np.float32(domain.high), domain),
            )
            for own, domain in zip(self._apart(self.example), self.layout.domains, strict=True)
        )

    @cached_property
    def without_gradient(self) -> str | None:
        """The name of a parameter that changes the strategy, but has a gradient of zero."""
        if not self.may_jump:
            return None
        rng, span = np.random.default_rng(0), self.layout.span.max()
        paths, structure = jax.tree.flatten_with_path(self.example)

        def sampled(params: Params) -> Array:
            return self.sampled(self.traced(params, False), 37)

        weights = rng.normal(size=jax.eval_shape(sampled, self.example).shape)

        @jax.jit
        @jax.value_and_grad
        def probe(leaves: list[Array]) -> Array:
            params = self.constrain(jax.tree.unflatten(structure, leaves))
            return (sampled(params) * weights).sum()

        start = [leaf for _, leaf in paths]
        value, slopes = probe(start)
        for index, (path, leaf) in enumerate(paths):
            if np.any(slopes[index]):
                continue
            moved = [leaf + size * rng.normal(size=leaf.shape) for size in (0.1, 1, span) * 4]
            tries = [probe([*start[:index], x, *start[index + 1 :]]) for x in moved]
            tries = [(found, slope[index]) for found, slope in tries if np.isfinite(found)]
            if any(v != value for v, _ in tries) and not any(np.any(slope) for _, slope in tries):
                return f"params{jax.tree_util.keystr(path)}" if path else "its parameter"
        return None

    def check_gradient(self) -> None:
        """Refuse to give a gradient that would be zero although the payoff changes."""
        if self.without_gradient:
            raise InputError(
                f"family {self.name} changes in steps as {self.without_gradient} varies, so it "
                "has no gradient: smooth it with jax.nn.sigmoid, or use method evolution"
            )

    def _apart(self, params: Params) -> Sequence[Params]:
        return params if len(self.layout.domains) > 1 else [params]

    def _together(self, each: Sequence[Params]) -> Params:
        return tuple(each) if len(each) > 1 else each[0]


@dataclass(frozen=True)
class Neural(Functions):
    """For each decision, one hidden layer of 16 tanh units on the card, scaled to [−1, 1]."""

    name = "neural"

    def _init(self, key: Array, domain: Domain) -> Params:
        outputs = len(domain.actions) if len(domain.actions) > 2 else 1
        slopes, centres, *weights = jax.random.normal(key, (2 + outputs, _HIDDEN))
        # Each unit starts as a soft step somewhere along the axis.
        return {
            "hidden": {"w": 3 * slopes, "b": 3 * slopes * jnp.tanh(centres)},
            "output": {"w": jnp.stack(weights) / _HIDDEN, "b": jnp.zeros(outputs)},
        }

    def _apply(self, params: Params, domain: Domain, card: Array) -> Array:
        hidden, output = params["hidden"], params["output"]
        place = (2 * card.astype(hidden["w"].dtype) - (domain.low + domain.high)) / domain.span
        units = jnp.tanh(hidden["w"] * place + hidden["b"])
        logits = jnp.dot(output["w"], units, precision="highest") + output["b"]
        if len(logits) > 1 or (len(domain.actions) == 1 and not domain.amounts):
            return jax.nn.softmax(logits)
        return chances.as_chances(domain.limits[0] + domain.room * jax.nn.sigmoid(logits), domain)


@dataclass(frozen=True)
class Polyline(Functions):
    """For each decision, a piecewise linear function with knots at 9 evenly spaced cards.

    The parameters are shares of the range of an amount, or else the chances of the actions.
    """

    name = "curve"

    def _init(self, key: Array, domain: Domain) -> Params:
        ends = jax.random.uniform(key, (2, len(domain.actions)))
        return jnp.linspace(ends[0], ends[1], 1 if domain.blind else _KNOTS)

    def traced(self, params: Params, fine: bool) -> Curve:
        def row(own: Array, domain: Domain) -> Curve:
            if domain.amounts:
                values = domain.limits[0] + domain.room * own
            else:
                values = (own + 1e-9) / (own + 1e-9).sum(axis=-1, keepdims=True)
            if domain.blind:
                return Curve.steps(domain.cells()[None], values[None])
            cards = np.linspace(domain.low, domain.high, _KNOTS)
            return amounts.on_cards(amounts.through(cards[None], values[None]), domain)

        return join(list(map(row, self._apart(params), self.layout.domains)))

    def resolved(self, params: Params) -> Curve:
        return self.traced(jax.tree.map(np.asarray, self.constrain(params)), True)

    @cached_property
    def may_jump(self) -> bool:
        return False

    def constrain(self, params: Params) -> Params:
        return jax.tree.map(lambda own: jnp.clip(own, 0, 1), params)


@dataclass(frozen=True)
class Own(Functions):
    """A user's `Family`, adapted to one seat's decisions."""

    source: Family = field(kw_only=True)
    name: str = field(kw_only=True, default="of your own")  # type: ignore[misc]

    def _init(self, key: Array, domain: Domain) -> Params:
        with chances.blaming(f"family {self.name}, in init", self.source.init):
            params, _ = learned_and_fixed(self.source.init(key))
        return self._constrained(params)

    def _apply(self, params: Params, domain: Domain, card: Array) -> Array:
        def chances_of(params: Params, card: Array) -> Array:
            found = chances.as_chances(
                self.source.apply(combine(params, self._fixed), card), domain
            )
            if not domain.amounts:
                return found
            quantiles, (low, high) = amounts.to_quantiles(found), domain.amounts
            # Unlike `clip`, this leaves an amount at an end its whole derivative.
            kept = jnp.where(quantiles < low, low, jnp.where(quantiles > high, high, quantiles))
            return amounts.to_terms(kept)

        with chances.blaming(f"family {self.name}, in apply", self.source.apply):
            return detached(chances_of, params, card)

    def _guarded(self, params: Params, domain: Domain, card: Array) -> Array:
        found = self._apply(params, domain, card)
        return found if domain.amounts else found * jnp.where(chances.are_legal(found), 1, jnp.nan)

    def constrain(self, params: Params) -> Params:
        return self._together(list(map(self._constrained, self._apart(params))))

    def show(self, params: Params) -> Any:
        return self._together([combine(own, self._fixed) for own in self._apart(params)])

    def _constrained(self, params: Params) -> Params:
        if self.source.constrain is None:
            return params
        with chances.blaming(f"family {self.name}, in constrain", self.source.constrain):
            return parameters_like(self.source.constrain(combine(params, self._fixed)), params)

    @cached_property
    def _fixed(self) -> Any:
        """The leaves of the user's parameters that are not learned."""
        with jax.ensure_compile_time_eval():
            return learned_and_fixed(self.source.init(jax.random.key(0)))[1]


def learned_and_fixed(given: Any) -> tuple[Params, Any]:
    """Splits what a user's `init` returned into its floats and its other leaves."""
    params, fixed = partition(jax.tree.map(_as_float, given))
    if not 0 < (size := sum(map(np.size, jax.tree.leaves(params)))) <= MOST_PARAMETERS:
        raise InputError(f"it returned {size:,} floats: return 1 to {MOST_PARAMETERS:,}")
    return params, fixed


def _as_float(leaf: Any) -> Any:
    number = type(leaf) in (int, float)
    return jnp.asarray(leaf, float) if number or is_float(leaf) else leaf


def _numbers(tree: Any) -> Params:
    return partition(jax.tree.map(_as_float, tree))[0]


def parameters_like(given: Any, model: Params) -> Params:
    """Returns the floats of `given` in the `model`'s structure. A list may stand for an array."""

    def form(tree: Params) -> str:
        return quoted(jax.tree.map(lambda leaf: f"shape {np.shape(leaf)}", tree), 160)

    def floats(wanted: Array | None, part: Any) -> Array | None:
        return (
            None if wanted is None else jnp.asarray(None if isinstance(part, str) else part, float)
        )

    try:
        found = jax.tree.map(floats, model, given, is_leaf=lambda leaf: leaf is None)
    except (TypeError, ValueError):
        # Saved parameters keep their names, but not the classes that held them.
        ours, names = _by_name(_numbers(given)), _by_name(model)
        leaves = [ours[name] for name in names] if ours.keys() == names.keys() else None
        found = leaves and jax.tree.unflatten(jax.tree.structure(model), leaves)
    if list(map(np.shape, jax.tree.leaves(found))) == list(map(np.shape, jax.tree.leaves(model))):
        return found
    raise InputError(f"the parameters are {form(given)}: give them as init does, {form(model)}")


def _by_name(tree: Params) -> dict[str, Array]:
    name = partial(jax.tree_util.keystr, simple=True, separator="/")
    return {name(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


@partial(jax.jit, static_argnums=(0, 2))
def _unguarded(family: Functions, params: Params, domain: Domain, cards: Array) -> Array:
    return jax.vmap(partial(family._apply, params, domain))(chances.seen(cards, domain))


@partial(jax.jit, static_argnums=0)
def _fitted(family: Functions, start: Params, target: Curve) -> Params:
    """Returns the parameters that fit the `target` strategy in least squares, found by Adam."""
    import optax

    adam = optax.adam(optax.cosine_decay_schedule(family.fitting_rate, _FITTING_STEPS))

    def distance(params: Params) -> Array:
        return family.distance(family.traced(params, False), target)

    def step(_: Array, carry: tuple[Params, Any]) -> tuple[Params, Any]:
        updates, state = adam.update(jax.grad(distance)(carry[0]), carry[1])
        return family.constrain(optax.apply_updates(carry[0], updates)), state

    return jax.lax.fori_loop(0, _FITTING_STEPS, step, (start, adam.init(start)))[0]
