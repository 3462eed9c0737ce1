"""The Moran process with Fermi selection (Traulsen, Nowak and Pacheco, 2006), in many chains.

In one event a random individual compares itself with another, and copies it with probability
sigmoid(intensity·(its payoff − own payoff)), or else mutates to a random strategy. Payoffs are
means against everyone else, or against the other seat's population. A step is one event per
individual, and the answer is the mean population over chains and time.
"""

import math
from functools import partial
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.games import chance
from evo.games.protocol import Game
from evo.learners.field import lane_of, meetings
from evo.learners.protocol import Crowd, Learner, Strategies, Task, Tick, affordable
from evo.payoffs import bits
from strategies import populations, shapes
from strategies.arrays import Array, pick
from strategies.curve import Curve, batch
from strategies.errors import InputError
from strategies.pytree import Static, pytree

INDIVIDUALS = 100
_CHAINS = 64
_INTENSITY = 1000
"""The default, per unit of the payoff range. Near equilibrium, payoffs differ by about 1e-3."""
_MUTATION = 0.005


class Role(NamedTuple):
    individuals: Array  # (chains, N): the strategy that each plays
    total: Array  # (P,): the head count, summed over chains and steps


@pytree
class Moran(Learner):
    game: Static[Game]
    members: tuple[Curve, ...]
    tables: tuple[Array, ...]
    """Per role (lanes or 1, the opponent's members, its own), times the intensity."""
    individuals: Static[int]
    mutation: Static[float]
    chains: Static[int]
    steps: Static[int]
    stride: Static[int]
    name: ClassVar[str] = "moran"
    tolerance: ClassVar[float] = 2e-3
    worst_tolerance: ClassVar[float] = 1e-2
    population_size: ClassVar[int] = 101

    @classmethod
    def check(cls, game: Game, population: int | None) -> None:
        if len(game.seats) > 2:
            raise InputError(
                f"method moran meets in pairs, and this game has {len(game.seats)} seats: "
                "use replicator or evolution"
            )

    @classmethod
    def create(cls, task: Task) -> Self:
        game = task.game
        sizes = [
            task.population or populations.natural_size(f.layout, cls.population_size)
            for f in task.families
        ]
        entrants = [
            populations.population(f.layout, n) for f, n in zip(task.families, sizes, strict=True)
        ]
        intensity = _INTENSITY if task.intensity is None else task.intensity * game.payoff_range
        tables = [(intensity * t).astype("float32") for t in meetings(task, entrants)]
        individuals = task.individuals or INDIVIDUALS
        chains = _CHAINS // (8 if task.payoffs.noisy else 1)
        steps = affordable(4000, 1e10, individuals * chains * (20 + sum(sizes)))
        mutation = _MUTATION if task.mutation is None else task.mutation
        members = tuple(map(batch, entrants))
        return cls(
            game,
            members,
            tuple(tables),
            individuals,
            mutation,
            chains,
            task.steps or steps,
            max(1, steps // 64),
        )

    def init(self, start: Strategies | None, key: Array) -> tuple[Role, ...]:
        rng = np.random.default_rng(key)

        def role(index: int) -> Role:
            size = len(self.members[index].edges)
            shares = (
                np.full(size, 1 / size) if start is None else self._nearest(index, start[index])
            )
            individuals = rng.choice(size, (self.chains, self.individuals), p=shares)
            return Role(
                individuals.astype("int32"), np.bincount(individuals.ravel(), None, size) * 1e-9
            )

        return tuple(map(role, range(len(self.members))))

    def step(self, state: tuple[Role, ...], tick: Tick) -> tuple[Role, ...]:
        shape = (self.individuals, len(state), self.chains)
        events, tables = math.prod(shape), [lane_of(table, tick) for table in self.tables]
        words = bits.random_words(tick.key, tick.step * events, events, 4, stream=1, stored=True)

        def event(carry: Array, words: list[Array]) -> tuple[Array, None]:
            people, totals = map(list, carry)
            for role in range(len(state)):
                rolled = [word[role] for word in words]
                people[role], old, new = self._event(
                    people[role], totals[role], tables[role], rolled
                )
                if len(self.game.seats) == 2:  # one opponent changed, so two rows update everyone
                    faced = tables[-1 - role]
                    totals[-1 - role] += _rows(faced, new) - _rows(faced, old)
            return (people, totals), None

        # Each strategy's total payoff is worked out afresh here, before rounding can build up.
        counts = [_head_counts(role) for role in state]
        faced = (
            counts[::-1] if len(self.game.seats) == 2 else [jnp.ones((self.chains, 1), "float32")]
        )
        totals = [jnp.dot(c, t, precision="highest") for c, t in zip(faced, tables, strict=True)]
        start = [role.individuals for role in state], totals
        (people, _), _ = jax.lax.scan(event, start, [word.reshape(shape) for word in words])
        settled = tick.step > self.steps // 4
        return tuple(
            Role(individuals, settled * role.total + count.sum(axis=0, dtype="float64"))
            for role, individuals, count in zip(state, people, counts, strict=True)
        )

    def _event(
        self, people: Array, totals: Array, table: Array, words: list[Array]
    ) -> tuple[Array, Array, Array]:
        """One event in every chain of one role: its people after it, and who became what."""
        size, chains = self.individuals, jnp.arange(self.chains, dtype="int32")
        learner, model = chance.below(words[0], size), chance.below(words[1], size - 1)
        own, other = (_rows(people, (chains, i)) for i in (learner, model + (model >= learner)))

        def payoff(strategy: Array) -> Array:
            total = _rows(totals, (chains, strategy))
            if self.game.symmetric:  # nobody plays against itself
                return (total - _rows(table.diagonal(), strategy)) / (size - 1)
            return total / size ** (len(self.game.seats) - 1)

        copies = chance.unit(words[2]) < jax.nn.sigmoid(payoff(other) - payoff(own))
        # A mutant does not need the model, so that word picks its strategy.
        mutant, mutates = (
            chance.below(words[1], table.shape[1]),
            chance.unit(words[3]) < self.mutation,
        )
        new = jnp.where(mutates, mutant, jnp.where(copies, other, own))
        return people.at[chains, learner].set(new, mode="promise_in_bounds"), own, new

    def strategies(self, state: tuple[Role, ...]) -> Strategies:
        return tuple(
            shapes.mix([pick(members, i) for i in range(len(role.total))], role.total)
            for members, role in zip(self.members, state, strict=True)
        )

    def crowds(self, state: tuple[Role, ...]) -> tuple[Crowd, ...]:
        heads = (np.bincount(role.individuals.ravel(), None, len(role.total)) for role in state)
        return tuple(map(Crowd.of, self.members, heads))

    def _nearest(self, role: int, strategy: Curve) -> Array:
        """Shares of the members whose mixture plays most like `strategy`."""
        from scipy.optimize import nnls

        members, cells = self.members[role], self.game.roles[role].layout.cells()
        tables = [pick(members, i).means(cells).ravel() for i in range(len(members.edges))]
        weights, _ = nnls(np.array(tables).T, strategy.means(cells).ravel())
        return weights / weights.sum()


def _rows(array: Array, index: Array) -> Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _head_counts(role: Role) -> Array:
    """(chains, P)"""
    count = jax.vmap(partial(jnp.bincount, length=len(role.total)))
    return count(role.individuals).astype("float32")
