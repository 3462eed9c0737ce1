"""Families whose members look at the state: a user's own function of three, and a network."""

import inspect
from dataclasses import dataclass, field
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np

from . import chances, tracing
from .arrays import Array, detached, fresh
from .by_state import Learned, Situation, StateSpace, among_offered, space_in, weights_of
from .curve import Curve
from .domain import BINS
from .errors import InputError
from .functions import Family, Functions, Own
from .network import SharedNetwork, encoded
from .parametric import Params
from .pytree import combine

_MOST_KNOTS = 16


def takes(function: object, count: int) -> bool:
    """Whether a function has exactly `count` arguments without a default."""
    try:
        parameters = inspect.signature(function).parameters.values()  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    return count == sum(
        x.kind <= x.POSITIONAL_OR_KEYWORD and x.default is x.empty for x in parameters
    )


def takes_state(family: Family) -> bool:
    """Whether a user's family has an `apply(params, card, state)`."""
    return takes(family.apply, 3)


@dataclass(frozen=True)
class OfStates(Functions):
    """What the families that look at the state share. Their members are `Learned` strategies."""

    name: str = field(kw_only=True, default="of your own")  # type: ignore[misc]

    def weights(self, params: Params, situation: Situation) -> Array:
        raise NotImplementedError

    @property
    def space(self) -> StateSpace:
        return space_in(self.layout)

    def traced(self, params: Params, fine: bool) -> Curve:
        return Learned.of(self, params, self.layout)

    def resolved(self, params: Params) -> Curve:
        member = self.traced(jax.device_get(params), True)
        if not np.isfinite(self.sampled(member)).all():
            raise illegal(self.name)
        return member

    def sampled(self, strategy: Curve, bins: int = BINS) -> Array:
        examples = self.space.examples()
        return among_offered(weights_of(strategy, self.layout)(examples), examples.offered)

    def distance(self, ours: Curve, theirs: Curve) -> Array:
        return ((self.sampled(ours) - self.sampled(theirs)) ** 2).sum()


def illegal(name: str) -> InputError:
    """Returns the error for a family that gives no probabilities in some state."""
    return InputError(
        f"family {name} returns no chances in some state: keep them between 0 and 1, make them "
        "sum to 1, and check divisions, logs and roots"
    )


@dataclass(frozen=True)
class OwnOfState(OfStates, Own):
    """A user's `Family` whose `apply` gets the state as its third argument."""

    def weights(self, params: Params, situation: Situation) -> Array:
        if not self.space.coding.is_numeric:
            raise InputError(
                f"family {self.name} takes the state, which JAX can hold only if all its parts are "
                "numbers: write it so, or use --family network"
            )
        width, each = situation.offered.shape[-1], self._apart(params)

        def at(decision: int) -> Array:
            domain = self.layout.domains[decision]

            def chances_of(params: Params, card: Array, features: Array) -> Array:
                state = self.space.coding.from_features(features)
                found = self.source.apply(combine(params, self._fixed), card, state)
                return chances.as_chances(found, domain)

            with chances.blaming(f"family {self.name}, in apply", self.source.apply):
                card = chances.seen(situation.card, domain)
                found = detached(chances_of, each[decision], card, situation.features)
            found = found * jnp.where(chances.are_legal(found), 1, jnp.nan)
            return jnp.pad(found, (0, width - len(found)))

        if isinstance(situation.decision, int):
            return at(situation.decision)
        return jnp.stack(list(map(at, range(len(each)))))[situation.decision]

    @cached_property
    def may_jump(self) -> bool:
        def unguarded(params: Params, card: Array, features: Array) -> Array:
            state = self.space.coding.from_features(features)
            return self.source.apply(combine(params, self._fixed), card, state)

        examples, params = self.space.examples(), self._apart(self.example)[0]
        features = examples.features[0].astype("int32")
        return tracing.may_jump(unguarded, params, examples.card[0], features)


@dataclass(frozen=True)
class StateNetwork(OfStates, SharedNetwork):
    """A `Network` whose input is the decision, the card, the actions on offer and the state."""

    def weights(self, params: Params, situation: Situation) -> Array:
        outputs = jnp.asarray(fresh(self._offered), float)[situation.decision]  # (A, outputs)
        with chances.blaming(f"family {self.name}, in apply", self.source.apply):
            logits = detached(self._logits, params, self._input(situation, outputs))
        by_action = jnp.dot(outputs, logits, precision="highest")
        return jax.nn.softmax(jnp.where(situation.offered, by_action, -jnp.inf))

    @property
    def cost(self) -> float:
        return 0.0  # it is evaluated as games are played, which the payoffs' own cost covers

    @cached_property
    def _inputs(self) -> int:
        first = Situation(*(x[0] for x in self.space.examples()))
        return len(jax.eval_shape(self._input, first, self._offered[0]))

    def _input(self, situation: Situation, outputs: Array) -> Array:
        """Returns the network's input (inputs,) in one situation."""
        layout, space = self.layout, self.space
        numbers = jnp.append(situation.features, situation.card).astype(float)
        cards = [[layout.start.min() + 1], [layout.end.max()]]
        lows, highs = np.hstack([space.coding.feature_bounds(space.bounds), cards])
        spans = highs - lows
        varying = np.flatnonzero(spans)
        shares = ((numbers - lows)[varying] / spans[varying]).clip(0, 1)
        # A tent around each of a few knots: one-hot for a small range, and smooth for a large one.
        knots = np.where(spans > 1, np.minimum(np.ceil(spans) + 1, _MOST_KNOTS), 0)[varying]
        owners = np.repeat(np.arange(len(knots)), knots.astype(int))
        places = np.concatenate([np.arange(count) for count in (0, *knots)])
        tents = jnp.maximum(1 - jnp.abs(shares[owners] * (knots[owners] - 1) - places), 0)
        decision = jnp.asarray(encoded(self.histories))[situation.decision]
        offered = jnp.dot(situation.offered.astype(float), outputs, precision="highest")
        return jnp.concatenate([2 * shares - 1, tents, decision, offered]).astype(float)
