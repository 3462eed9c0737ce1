"""The Moran process with Fermi selection (Traulsen, Nowak and Pacheco, 2006), in many chains.

In one event a random individual compares itself with another, and copies it with probability
sigmoid(intensity·(its payoff − own payoff)), or else mutates to a random strategy. Payoffs are
means against everyone else, or against the other seat's population. A step is one event per
individual, and the answer is the mean population over chains and time.
"""

from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.games import chance
from evo.games.protocol import Game
from evo.learners.field import meetings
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
    """Per role (lanes or 1, own members, the opponent's), times the intensity."""
    individuals: Static[int]
    mutation: Static[float]
    chains: Static[int]
    steps: Static[int]
    stride: Static[int]
    name: ClassVar[str] = "moran"
    tolerance: ClassVar[float] = 2e-3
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
        tables = [
            (intensity * t).swapaxes(1, 2).astype("float32", order="C")
            for t in meetings(task, entrants)
        ]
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
        events = int(np.prod(shape))
        words = bits.random_words(tick.key, tick.step * events, events, 4, stream=1, stored=True)
        sizes = [len(role.total) for role in state]

        def event(carry: Array, words: list[Array]) -> tuple[Array, None]:
            individuals, counts = map(list, carry)
            for r in range(len(state)):
                individuals[r], counts[r] = self._event(
                    r, individuals[r], counts, [w[r] for w in words], tick
                )
            return (individuals, counts), None

        individuals = [role.individuals for role in state]
        counts = [
            jax.vmap(lambda row, n=n: jnp.bincount(row, length=n))(people).astype("float32")
            for people, n in zip(individuals, sizes, strict=True)
        ]
        (individuals, counts), _ = jax.lax.scan(
            event, (individuals, counts), [w.reshape(shape) for w in words]
        )
        settled = tick.step > self.steps // 4
        return tuple(
            Role(people, settled * role.total + count.sum(axis=0, dtype="float64"))
            for role, people, count in zip(state, individuals, counts, strict=True)
        )

    def _event(
        self, role: int, individuals: Array, counts: list[Array], words: list[Array], tick: Tick
    ) -> tuple[Array, Array]:
        """One event in every chain of one role."""
        table, chains, size = self.tables[role], jnp.arange(self.chains), self.individuals
        lane, strategies = tick.lane % len(table), table.shape[1]
        learner = chance.below(words[0], size)
        model = chance.below(words[1], size - 1)
        own, other = individuals[chains, learner], individuals[chains, model + (model >= learner)]
        gap = table[lane, other] - table[lane, own]
        if len(self.game.seats) == 1:
            lead = gap[:, 0]
        elif self.game.symmetric:  # nobody plays against itself
            selves = table[lane, other, other] - table[lane, own, own]
            lead = ((gap * counts[role]).sum(axis=1) - selves) / (size - 1)
        else:
            lead = (gap * counts[1 - role]).sum(axis=1) / size
        new = jnp.where(chance.unit(words[2]) < jax.nn.sigmoid(lead), other, own)
        # A mutant does not need the model, so that word picks its strategy.
        new = jnp.where(
            chance.unit(words[3]) < self.mutation, chance.below(words[1], strategies), new
        )
        kinds = jnp.arange(strategies, dtype="int32")
        change = (kinds == new[:, None]).astype("float32") - (kinds == own[:, None])
        return individuals.at[chains, learner].set(new), counts[role] + change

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
