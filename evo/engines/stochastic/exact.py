"""The exact payoffs and best responses of a game whose states are listed."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.best_response import BestResponse, swapped
from evo.core.game import Profile
from evo.core.kernel import Opponents, columns
from evo.core.payoffs import ExactPayoffs, Objective
from evo.engines.stochastic import chains, tabulating
from evo.engines.stochastic.best_response import best_response
from evo.engines.stochastic.graph import Graph
from evo.engines.stochastic.model import model_of
from evo.jax_utils.bits import Draw
from evo.listeners import if_slow
from evo.strategies.arrays import Array, fresh, namespace, pick, ratio
from evo.strategies.by_state import Learned, among_offered, weights_of
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.parametric import Strategy, count, traced
from evo.strategies.pytree import Static, pytree
from evo.strategies.state_families import StateNetwork
from evo.strategies.state_tables import StateTable

_MOST_DENSE, _NUMBERS_AT_ONCE, _HOPELESS = 32, 2**20, 1e9


@pytree
class Exact(ExactPayoffs):
    """Payoffs from the start. Compiled code works a small game out itself, and otherwise calls the
    host for the values and their first derivatives."""

    graph: Static[Graph]

    def payoff(self, profile: Profile, seat: int) -> float:
        return self._at_start(
            values_of(self.graph, tabulating.profile_of(self.game, profile)), seat
        )

    def best_response(self, profile: Profile, seat: int) -> BestResponse:
        graph, chances = self.graph, tabulating.profile_of(self.game, profile)
        values, own = values_of(graph, chances), graph.listing.entries_of(seat)
        now = self._at_start(values, seat)
        reply, best = best_response(graph, chances, values[:, seat], seat)
        details = {
            "state": values[:, seat],
            "best": best,
            "action": self._action_values(reply, best, seat)[own],
        }
        is_same = np.array_equal(reply, chances)
        return BestResponse(
            now,
            None,
            profile[seat] if is_same else tabulating.simplest(self.game, seat, reply[own]),
            float(best[graph.listing.start] - now),
            by_state=StateTable(graph.listing, seat, chances[own], details),
            reply_by_state=StateTable(graph.listing, seat, reply[own], details | {"state": best}),
        )

    def gain(self, profile: Profile, seat: int) -> float:
        graph, chances = self.graph, tabulating.profile_of(self.game, profile)
        values = values_of(graph, chances)[:, seat]
        gains = best_response(graph, chances, values, seat)[1] - values
        # A learner may pass through play that costs without end, and its history must be finite.
        return min(float(gains[graph.listing.start]), _HOPELESS * self.game.units.sizes[seat])

    def value(self, profile: Sequence[Strategy], draw: Draw | None = None) -> Array:
        return self._of_entries([self._chances(traced(x), seat) for seat, x in enumerate(profile)])

    def objective(self, profile: Profile, seat: int, draw: Draw | None = None) -> Objective:
        """Returns the seat's payoff; or for a network, the mean of A·p + max(A, 0)·log p.

        That mean is over all the seat's entries, with chance p and advantage A. The payoff's own
        gradient vanishes wherever play seldom comes, and wherever a network is sure of a mistake.
        """
        if not isinstance(getattr(profile[seat], "family", None), StateNetwork):
            return lambda strategy: self.value(swapped(profile, seat, strategy))[seat]
        chances = self._joined([self._chances(x, s) for s, x in enumerate(profile)])
        (found,) = _called(partial(_advantages, self.graph), [chances.shape], chances)
        advantages = found[np.flatnonzero(self.graph.listing.entries_of(seat))]

        def improvement(strategy: Curve) -> Array:
            own = self._chances(strategy, seat)
            return (advantages * own + advantages.clip(0) * jnp.log(own + 1e-30)).mean()

        return improvement

    def table(
        self,
        seat: int,
        rows: Strategy,
        opponents: Sequence[Strategy | None],
        draw: Draw | None = None,
    ) -> Array:
        each = enumerate(swapped(opponents, seat, rows))
        chances = [jax.vmap(lambda x, s=s: self._chances(traced(x), s))(batch) for s, batch in each]

        def row(own: Array) -> Array:
            found = self._of_entries(swapped(chances, seat, own[None]))
            return found[..., seat]

        return jax.lax.map(row, chances[seat], batch_size=self._rows_at_once(columns(opponents)))

    def host_table(
        self, seat: int, rows: Curve, opponents: Opponents, draw: Draw | None = None
    ) -> Array:
        def chances(s: int, batch: Curve, index: int) -> Array:
            return tabulating.chances_of(self.game, pick(batch, index), s)

        batches, report = swapped(opponents, seat, rows), if_slow("round robin")
        height, width = count(rows), columns(opponents)
        if self._is_dense and self.graph.steps.discount < 1:
            found = [
                np.stack([chances(s, x, n) for n in range(count(x))]) for s, x in enumerate(batches)
            ]
            return np.stack(
                [self._of_entries(swapped(found, seat, own[None]))[:, seat] for own in found[seat]]
            )
        table = np.zeros((height, width))
        kept = lru_cache(64)(lambda s, n: chances(s, batches[s], n))
        for row, column in np.ndindex(height, width):
            profile = self._joined(
                [kept(s, row if s == seat else column) for s in range(len(batches))]
            )
            values = chains.values_under(self.graph, profile)
            table[row, column] = self._at_start(values, seat)
            missing = values[self.graph.listing.start].sum() - (self.game.constant_sum or 0)
            if model_of(self.game).must_end and abs(missing) > 1e-12 * self.game.payoff_range:
                return table + np.nan
            report((row * width + column) / table.size, "exact payoffs")
        return table

    def cell_for_cell(self, seat: int) -> bool:
        return False

    @property
    def cost_of_pairing(self) -> float:
        steps = self.graph.steps
        if self._is_dense:
            return 20.0 * int(steps.paths.size) + self._doublings * (30 + steps.count**3 / 2)
        return 1e6 + 400.0 * len(steps.odds)

    @property
    def cost(self) -> float:
        return 1e4 + 3 * len(self.game.roles) * self.cost_of_pairing

    @property
    def most_pairings_uncompiled(self) -> float:
        return 0  # `host_table` compiles nothing

    def _at_start(self, values: Array, seat: int) -> float:
        if chains.is_endless(value := values[self.graph.listing.start, seat]):
            raise InputError(
                "with these strategies play can go on for ever, and its costs add up without end: "
                "give strategies that end the game, or add discount= to @game"
            )
        return float(value)

    def _action_values(self, reply: Array, best: Array, seat: int) -> Array:
        """Returns (E,): each of the seat's entries' mean payoff, or NaN if it cannot arise."""
        found = np.zeros(len(reply))
        for steps in self.graph.each_block():
            payoffs = steps.rewards[:, seat] + steps.discount * (steps.transitions @ best)
            both = (
                steps.action_values(reply[steps.entries], seat, x) for x in (payoffs, steps.odds)
            )
            found[steps.entries] = ratio(*both, np.nan)  # type: ignore[call-arg]
        return found

    def _chances(self, strategy: Curve, seat: int) -> Array:
        """Returns `tabulating.chances_of` a plain curve or a `Learned` strategy, differentiably."""
        listing, me = self.graph.listing, self.game.seats[seat]
        entries = listing.entries_of(seat)
        sets, places = np.unique(listing.entry_sets[entries], return_inverse=True)
        situations = self.graph.situations(sets, me.actions, features=isinstance(strategy, Learned))
        weights = jnp.asarray(weights_of(strategy, me.layout)(situations))
        return among_offered(weights, situations.offered)[places, listing.sets.actions[entries]]

    def _joined(self, chances: Sequence[Array]) -> Array:
        """Returns profiles (..., E) from the chances (..., entries) of each seat."""
        xp, shape = namespace(chances), np.broadcast_shapes(*(x.shape[:-1] for x in chances))
        order = np.argsort(self.graph.steps.entry_seats[:-1], kind="stable").argsort(kind="stable")
        return xp.concatenate(
            [xp.broadcast_to(x, (*shape, x.shape[-1])) for x in chances], axis=-1
        )[..., order]

    def _of_entries(self, chances: Sequence[Array]) -> Array:
        """Returns the seats' payoffs (..., seats), from the chances (..., entries) of each seat."""
        profiles = self._joined(chances)
        if not self._is_dense:
            return jnp.vectorize(partial(_on_host, self.graph), signature="(e)->(s)")(profiles)
        # V = (I + P + P² + …)·r, by doubling. Unlike a solve, that allows for endless play.
        xp, steps = namespace(profiles), self.graph.steps
        times = np.matmul if xp is np else partial(jnp.matmul, precision="highest")
        padded = xp.concatenate([profiles, xp.ones((*profiles.shape[:-1], 1))], axis=-1)
        taken = reduce(xp.multiply, [padded[..., column] for column in fresh(steps.paths).T])
        chosen = taken[..., None, :] * (steps.row_states == np.arange(steps.count)[:, None])
        values = times(chosen, fresh(steps.rewards))
        moves = times(chosen, steps.discount * steps.transitions.toarray())
        for _ in range(min(self._doublings, np.finfo(values.dtype).nmant - 6)):
            values, moves = values + times(moves, values), times(moves, moves)
        return values[..., self.graph.listing.start, :]

    def _rows_at_once(self, columns: int) -> int | None:
        numbers = columns * self.graph.steps.count * len(self.graph.steps.odds)
        return max(1, _NUMBERS_AT_ONCE // numbers) if self._is_dense else None

    @property
    def _is_dense(self) -> bool:
        steps = self.graph.steps
        return (
            steps.count <= _MOST_DENSE and steps.count * len(steps.odds) <= _NUMBERS_AT_ONCE // 64
        )

    @property
    def _doublings(self) -> int:
        """How often the horizon must be doubled for all that follows to be negligible."""
        if not self.graph.has_cycles:
            return len(self.graph.levels).bit_length()
        discount = self.graph.steps.discount
        return math.ceil(math.log2(40 / (1 - discount))) if discount < 1 else 30


_last: dict[Graph, tuple[Array, Array]] = {}


def values_of(graph: Graph, profile: Array) -> Array:
    """Returns `chains.values_under`. The last result is kept, since every seat asks for it."""
    if graph not in _last or not np.array_equal(_last[graph][0], profile):
        _last.clear()
        _last[graph] = profile, chains.values_under(graph, profile)
    return _last[graph][1]


def _advantages(graph: Graph, profile: Array) -> list[Array]:
    """Returns [(E,)]: what each entry gains over its seat's play in the step."""
    steps, found = graph.steps, np.zeros(len(profile))
    values = values_of(graph, profile).clip(-_HOPELESS, _HOPELESS)
    for seat, payoffs in enumerate(
        (steps.rewards + steps.discount * (steps.transitions @ values)).T
    ):
        worth = steps.action_values(profile, seat, payoffs)
        found += worth - steps.by_set(np.add, profile * worth)[steps.entry_sets]
    return [found]


def _payoffs(graph: Graph, slopes: bool, profile: Array) -> list[Array]:
    """Returns the seats' payoffs (seats,), and if asked their `slopes` (seats, E)."""
    found = (
        chains.gradients(graph, profile)
        if slopes
        else [values_of(graph, profile)[graph.listing.start]]
    )
    return [np.where(chains.is_endless(found[0]), -np.inf, found[0]), *found[1:]]


def _called(
    function: Callable[[Array], list[Array]], shapes: list[tuple[int, ...]], profile: Array
) -> list[Array]:
    """Returns the arrays of these `shapes` that a `function` on the host makes of the `profile`."""
    dtype = profile.dtype

    # Floats cross as bytes, because the callback's thread may not be in JAX's 64-bit mode.
    def on_host(given: Array) -> list[Array]:
        chances = np.asarray(given).view(dtype).ravel().astype(float)
        is_legal = np.isfinite(chances).all()
        found = function(chances.clip(0)) if is_legal else [np.full(x, np.nan) for x in shapes]
        return [x.astype(dtype)[..., None].view("uint8") for x in found]

    results = [jax.ShapeDtypeStruct((*shape, dtype.itemsize), "uint8") for shape in shapes]
    given = jax.lax.bitcast_convert_type(profile, "uint8")
    found = jax.pure_callback(on_host, results, given, vmap_method="sequential")
    return [jax.lax.bitcast_convert_type(x, dtype) for x in found]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _on_host(graph: Graph, profile: Array) -> Array:
    return _called(partial(_payoffs, graph, False), [graph.steps.rewards.shape[1:]], profile)[0]


@_on_host.defjvp
def _on_host_tangent(
    graph: Graph, given: tuple[Array], tangents: tuple[Array]
) -> tuple[Array, Array]:
    shape = graph.steps.rewards.shape[1:]
    values, slopes = _called(
        partial(_payoffs, graph, True), [shape, shape + given[0].shape], given[0]
    )
    return values, jnp.dot(slopes, tangents[0], precision="highest")
