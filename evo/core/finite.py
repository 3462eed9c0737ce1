"""The payoffs, counterfactual values and best responses of a finite game, on behaviour vectors.

`behaviours` has each seat's vector (n, ...) of `core.behaviour`. The seats' batches are broadcast
against each other. Everything here runs both compiled and on the host.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.behaviour import InformationSets
from evo.core.best_response import swapped
from evo.core.game import Assessment, Profile
from evo.core.host_payoffs import HostCounterfactuals
from evo.core.payoffs import CounterfactualPayoffs, ExactPayoffs
from evo.jax_utils.bits import Draw
from evo.jax_utils.compiling import width
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.parametric import Strategy, traced
from evo.strategies.pytree import pytree

TINY = 1e-30
_NUMBERS_AT_ONCE = 2**21


@pytree
class FinitePayoffs(CounterfactualPayoffs, ExactPayoffs, HostCounterfactuals):
    """Exact payoffs of a finite game in which no seat forgets anything that matters."""

    sets: tuple[InformationSets, ...]
    """Each seat's information sets. The seats of a symmetric game share theirs."""

    @abstractmethod
    def expected(self, behaviours: Sequence[Array], seat: int) -> Array:
        """Returns the seat's expected payoff, less its offset."""

    @abstractmethod
    def counterfactuals(self, behaviours: Sequence[Array], seat: int) -> Array:
        """Returns (n, ...): the seat's counterfactual value of each of its actions."""

    @abstractmethod
    def counterfactual_reach(self, behaviours: Sequence[Array], seat: int) -> Array:
        """Returns (n, ...): the probability that chance and the others play to an action's set."""

    @abstractmethod
    def own_reach(self, behaviour: Array, seat: int) -> Array:
        """Returns (n, ...): the probability that the seat plays to each action's information set,
        up to a factor for each set that does not depend on its strategy."""

    @abstractmethod
    def slopes(self, behaviours: Sequence[Array], mover: int, seat: int) -> Array:
        """Returns (n, ...): the derivative of the `seat`'s payoff in the `mover`'s behaviour."""

    @abstractmethod
    def response(self, behaviours: Sequence[Array], seat: int) -> tuple[Array, Array]:
        """Returns the payoff of the seat's best response, and its behaviour (n, ...)."""

    @abstractmethod
    def pairings(self, behaviours: Sequence[Array], seat: int) -> Array:
        """Returns the seat's payoffs (P, Q), from its batch (n, P) and the others' (n, Q)."""

    @property
    @abstractmethod
    def terms(self) -> int:
        """The number of terms that are added up for one seat's counterfactual values."""

    @property
    def cost(self) -> float:
        return 1e4 + 2.0 * self.terms * len(self.game.roles)

    def behaviours(self, profile: Sequence[Curve]) -> tuple[Array, ...]:
        """Returns the behaviour vectors of the first seats, given their strategies."""
        return tuple(sets.behaviour(x) for sets, x in zip(self.sets, profile, strict=False))

    def strategies(self, behaviours: Sequence[Array]) -> Profile:
        """Returns the strategies of the first seats, given their behaviour vectors."""
        return tuple(sets.strategy(x) for sets, x in zip(self.sets, behaviours, strict=False))

    def realised(self, behaviour: Array, seat: int) -> Array:
        """Returns (n, ...): own reach × each action's probability. A mixture of whole strategies
        plays like the same mixture of these, once that is normalised (Kuhn, 1953)."""
        return self.own_reach(behaviour, seat) * behaviour

    def barrier(self, behaviour: Array, seat: int) -> Array:
        """Returns a weighted mean of the logarithms of the seat's probabilities.

        Added to an objective, it keeps every action in play, as in an interior-point method.
        """
        return jnp.log(behaviour + TINY).mean(axis=0)

    def exploitability(self, behaviours: Sequence[Array], *, relative: bool = False) -> Array:
        """Returns the mean over seats of what a best response gains, which can be differentiated.

        With `relative`, gains are shares of their seats' payoff scales. By Danskin's theorem, the
        derivative holds each best response fixed.
        """
        game, seats = self.game, range(len(behaviours))
        sizes = game.units.sizes if relative else (1.0,) * len(seats)
        best = [_best_payoff(self, tuple(behaviours), seat) for seat in seats]
        if game.constant_sum is not None:
            return (sum(best) - game.centred_sum) / sum(sizes)
        gains = (best[seat] - _payoff(self, tuple(behaviours), seat) for seat in seats)
        return sum(gain / size for gain, size in zip(gains, sizes, strict=True)) / len(seats)

    def value(self, profile: Sequence[Strategy], draw: Draw | None = None) -> Array:
        behaviours = self.behaviours([traced(strategy) for strategy in profile])
        return jnp.stack([_payoff(self, behaviours, seat) for seat in range(len(profile))])

    def table(
        self,
        seat: int,
        rows: Strategy,
        opponents: Sequence[Strategy | None],
        draw: Draw | None = None,
    ) -> Array:
        def batch(sets: InformationSets, strategies: Strategy) -> Array:
            return jax.vmap(lambda one: sets.behaviour(traced(one)), out_axes=1)(strategies)

        return self.pairings(list(map(batch, self.sets, swapped(opponents, seat, rows))), seat)

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        sets, behaviours = self.sets[seat], self.behaviours(profile)
        at_random = swapped([x.uniform for x in self.sets], seat, behaviours[seat])

        def by_card(values: Array) -> Curve:
            curve = sets.density(values)
            return Curve(curve.edges, curve.terms[:, :, :1])

        own = self.own_reach(behaviours[seat], seat)
        possible = self.counterfactual_reach(at_random, seat)
        arrivals = self.counterfactual_reach(behaviours, seat)
        return Assessment(
            self.expected(behaviours, seat),
            sets.density(self.counterfactuals(behaviours, seat)),
            by_card(arrivals),
            by_card(own * possible),
            by_card(own * arrivals),
        )

    def payoff(self, profile: Profile, seat: int) -> float:
        return float(self.expected(self.behaviours(profile), seat))

    def action_values(self, profile: Profile, seat: int) -> Curve:
        return self.sets[seat].density(self.counterfactuals(self.behaviours(profile), seat))

    def gain(self, profile: Profile, seat: int) -> float:
        behaviours = self.behaviours(profile)
        best, _ = self.response(behaviours, seat)
        return max(0.0, float(best - self.expected(behaviours, seat)))


def in_blocks(function: Callable[[Array], Array], count: int, numbers_each: int) -> Array:
    """Returns `function(arange(count))` (..., count), worked out a few items at a time."""
    blocks = -(-count // max(8, _NUMBERS_AT_ONCE * width() // numbers_each))
    if blocks == 1:
        return function(np.arange(count))
    items = jnp.arange(blocks * -(-count // blocks)).reshape(blocks, -1) % count
    found = jnp.moveaxis(jax.lax.map(function, items), 0, -2)
    return found.reshape(*found.shape[:-2], -1)[..., :count]


# JAX would differentiate a pass by scattering into a copy of all its nodes at every block. The
# derivatives are known in closed form, as other passes.
@partial(jax.custom_jvp, nondiff_argnums=(2,))
def _payoff(payoffs: FinitePayoffs, behaviours: tuple[Array, ...], seat: int) -> Array:
    return payoffs.expected(behaviours, seat)


@_payoff.defjvp
def _payoff_derivative(seat: int, given: Array, tangents: Array) -> tuple[Array, Array]:
    (payoffs, behaviours), changes = given, dict(enumerate(tangents[1]))
    return _payoff(payoffs, behaviours, seat), _change(payoffs, behaviours, changes, seat)


@partial(jax.custom_jvp, nondiff_argnums=(2,))
def _best_payoff(payoffs: FinitePayoffs, behaviours: tuple[Array, ...], seat: int) -> Array:
    return payoffs.response(behaviours, seat)[0]


@_best_payoff.defjvp
def _best_payoff_derivative(seat: int, given: Array, tangents: Array) -> tuple[Array, Array]:
    payoffs, behaviours = given
    value, response = payoffs.response(behaviours, seat)
    changes = {mover: x for mover, x in enumerate(tangents[1]) if mover != seat}
    return value, _change(payoffs, swapped(behaviours, seat, response), changes, seat)


def _change(
    payoffs: FinitePayoffs, behaviours: Sequence[Array], changes: dict[int, Array], seat: int
) -> Array:
    """Returns the first-order change in the seat's payoff from `changes` in movers' behaviours."""
    each = ((payoffs.slopes(behaviours, mover, seat) * x).sum() for mover, x in changes.items())
    return sum(each, jnp.zeros(()))
