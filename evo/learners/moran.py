"""The Moran process with Fermi selection (Traulsen, Nowak and Pacheco, 2006), in many chains.

In one event a random individual compares itself with another, and copies it with probability
sigmoid(intensity·(its payoff − own payoff)), or else mutates to a random strategy. Payoffs are
means against everyone else, or against the other seat's population. A step is one event per
individual, and the answer is the mean population over the chains and the last three quarters
of the steps.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import chance
from evo.core.game import Game, Profile
from evo.jax_utils import bits
from evo.learners import protocol
from evo.learners.members import Entrants, common_size, entrants_of, normalised, starting_shares
from evo.learners.meta_game import payoff_tables, replica_of
from evo.learners.protocol import Learner, Population, Snapshot, Start, Task, Tick, affordable
from evo.strategies.arrays import Array, pick
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.pytree import Static, pytree

_CHAINS = 64
_INTENSITY = 1000
"""The default, per unit of a seat's payoffs. Near equilibrium, payoffs differ by about 1e-3."""
_UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


@dataclass(frozen=True)
class Options(protocol.Options):
    population: int = 0
    individuals: int = 100
    intensity: float | None = None
    mutation: float = 0.005
    shares: str | None = None


class RoleChains(NamedTuple):
    individuals: Array  # (chains, N): the strategy that each plays
    total: Array  # (P,): the head count, summed over chains and steps


class Events(NamedTuple):
    """One step's random draws, each (N, roles, chains). Individuals are numbered across chains."""

    learner: Array
    model: Array
    reluctance: Array
    """The lead in total payoff at which the learner copies. Logistic, so that is the Fermi rule."""
    mutant: Array
    """The strategy that the learner mutates to, or −1."""


@pytree
class Moran(Learner):
    game: Static[Game]
    members: Static[tuple[Entrants, ...]]
    tables: tuple[Array, ...]
    """Each role's payoffs × intensity, as (replicas or 1, the opponent's members, its own)."""
    individuals: Static[int]
    mutation: float
    chains: Static[int]
    steps: int
    stride: int
    shares: Static[str | None] = None
    name: ClassVar[str] = "moran"
    options_type: ClassVar[type[Options]] = Options
    tolerance: ClassVar[float] = 2e-3
    worst_tolerance: ClassVar[float] = 1e-2
    population_size: ClassVar[int] = 101
    averages: ClassVar[bool] = True

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        if (seats := len(task.game.seats)) > 2:
            raise InputError(
                f"method moran meets in pairs, and this game has {seats} seats: "
                "use replicator or evolution"
            )
        members = entrants_of(task, options.population, cls.population_size)
        starting_shares(members, options.shares, np.random.default_rng(0))
        sizes, (unit, *others) = [kind.size for kind in members], set(task.game.units.sizes)
        usual = None if others else _INTENSITY / unit
        cost = options.individuals * cls._chains(task) * (20 + sum(sizes))
        return replace(
            options,
            steps=options.steps or affordable(4000, 1e10, cost),
            population=common_size(sizes),
            intensity=usual if options.intensity is None else options.intensity,
        )

    @classmethod
    def caution(cls, task: Task) -> str | None:
        if task.rosters or not task.final or all(len(x.decisions) == 1 for x in task.game.seats):
            return None
        return (
            "Method moran only chooses among a fixed list of simple strategies, which as a rule "
            "holds no equilibrium of a game with several decisions. For one, use --method regret."
        )

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        entrants = entrants_of(task, options.population, cls.population_size)
        given, tables = options.intensity, payoff_tables(task, entrants)
        intensities = [_INTENSITY if given is None else given * x for x in task.game.units.sizes]
        return cls(
            task.game,
            entrants,
            tuple(
                (x * table).astype("float32") for x, table in zip(intensities, tables, strict=False)
            ),
            options.individuals,
            options.mutation,
            cls._chains(task),
            options.steps,
            max(1, cls.settled(task, replace(options, steps=0)).steps // 64),
            options.shares,
        )

    @staticmethod
    def _chains(task: Task) -> int:
        return _CHAINS // (8 if task.payoffs.noisy else 1)

    def init(self, start: Start | None, key: Array) -> tuple[RoleChains, ...]:
        rng = np.random.default_rng(key)

        asked = (
            None if start and not self.shares else starting_shares(self.members, self.shares, rng)
        )

        def role(index: int) -> RoleChains:
            kind, shape = self.members[index], (self.chains, self.individuals)
            size = kind.size
            if asked:  # as nearly as whole heads can
                places = (np.arange(self.individuals) + rng.random((self.chains, 1))) / shape[1]
                individuals = np.searchsorted(np.cumsum(asked[index])[:-1], places, "right")
            else:
                shares = kind.shares(start[index]) if start else normalised(kind.legal)
                individuals = rng.choice(size, shape, p=shares.ravel())
            return RoleChains(
                individuals.astype("int32"), np.bincount(individuals.ravel(), None, size) * 1e-9
            )

        return tuple(map(role, range(len(self.members))))

    def step(self, state: tuple[RoleChains, ...], tick: Tick) -> tuple[RoleChains, ...]:
        tables, seats = [replica_of(table, tick) for table in self.tables], len(self.game.seats)
        chains = jnp.arange(self.chains, dtype="int32")

        def event(carry: Array, events: Events) -> tuple[Array, None]:
            people, totals = map(list, carry)
            for role in range(len(state)):
                learner, model, reluctance, mutant = pick(events, role)
                own, other = _rows(people[role], learner), _rows(people[role], model)
                flat, first = totals[role].ravel(), chains * totals[role].shape[1]
                lead = _rows(flat, first + other) - _rows(flat, first + own)
                new = jnp.where(mutant >= 0, mutant, jnp.where(lead > reluctance, other, own))
                people[role] = people[role].at[learner].set(new, **_UNCHECKED)
                if seats == 2:  # one opponent changed, so two rows update everyone
                    faced = tables[-1 - role]
                    totals[-1 - role] += _rows(faced, new) - _rows(faced, own)
            return (people, totals), None

        # Each strategy's total payoff is worked out afresh here, before rounding can build up.
        counts = [_head_counts(role) for role in state]
        faced = counts[::-1] if seats == 2 else [jnp.ones((self.chains, 1), "float32")]
        totals = [jnp.dot(c, t, precision="highest") for c, t in zip(faced, tables, strict=True)]
        if self.game.symmetric:  # nobody plays against itself
            totals[0] -= tables[0].diagonal()
        start = [role.individuals.ravel() for role in state], totals
        (people, _), _ = jax.lax.scan(event, start, self._events(tick))
        settled = tick.step > self.steps // 4
        return tuple(
            RoleChains(
                flat.reshape(role.individuals.shape),
                settled * role.total + count.sum(axis=0, dtype="float64"),
            )
            for role, flat, count in zip(state, people, counts, strict=True)
        )

    def _events(self, tick: Tick) -> Events:
        """Returns all the random draws of one step, made at once so that they are vectorised."""
        size, shape = self.individuals, (self.individuals, len(self.tables), self.chains)
        count = math.prod(shape)
        words = bits.random_words(tick.key, tick.step * count, count, 2, stream=1, stored=True)
        # Random words are costly. The remainder of one after a choice is uniform, and is reused.
        who, draw = words[0].reshape(shape), chance.unit(words[1].reshape(shape))
        whom, spare_draw = who * size, (draw - self.mutation) / (1 - self.mutation)
        learner, model = chance.below(who, size), chance.below(whom, size - 1)
        first = size * jnp.arange(self.chains, dtype="int32")
        met = size - 1 if self.game.symmetric else size ** (len(self.game.seats) - 1)
        kinds = np.array([[table.shape[-1]] for table in self.tables], "uint32")
        return Events(
            first + learner,
            first + model + (model >= learner),
            met * jax.scipy.special.logit(spare_draw),
            jnp.where(draw < self.mutation, chance.below(whom, kinds), -1),
        )

    def strategies(self, state: tuple[RoleChains, ...]) -> Profile:
        return tuple(x.strategy(role.total) for x, role in zip(self.members, state, strict=True))

    def populations(self, state: tuple[RoleChains, ...]) -> tuple[Population, ...]:
        return tuple(starmap(Population.of, self.mixtures(state)))

    def mixtures(self, state: tuple[RoleChains, ...]) -> tuple[tuple[Curve, Array], ...]:
        each = zip(self.members, state, strict=True)
        return tuple(
            (x.batch, normalised(np.bincount(role.individuals.ravel(), None, x.size)))
            for x, role in each
        )

    @property
    def lists(self) -> tuple[Entrants, ...]:
        return self.members

    def snapshot(self, state: tuple[RoleChains, ...]) -> Snapshot:
        def heads(role: RoleChains) -> Array:
            size = len(role.total)
            places = role.individuals + size * np.arange(self.chains)[:, None]
            return np.bincount(places.ravel(), None, self.chains * size).reshape(-1, size)

        shares = np.hstack([heads(role) for role in state]) / self.individuals
        return Snapshot(shares, np.hstack([normalised(role.total) for role in state]))


def _rows(array: Array, index: Array) -> Array:
    return array.at[index].get(**_UNCHECKED)


def _head_counts(role: RoleChains) -> Array:
    """Returns (chains, P): the number of individuals that play each strategy."""
    count = jax.vmap(partial(jnp.bincount, length=len(role.total)))
    return count(role.individuals).astype("float32")
