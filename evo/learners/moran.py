"""The Moran process as a way to find an equilibrium, in many chains.

The answer is the mean population over the chains and the last three quarters of the steps.
"""

from dataclasses import dataclass, replace
from itertools import starmap
from typing import ClassVar, NamedTuple, Self

import jax
import numpy as np

from evo.algebra import compositions
from evo.core.game import Game, Profile
from evo.core.host_payoffs import HostPayoffs
from evo.dynamics import well_mixed
from evo.dynamics.meta_game import BySeat, MetaGame, Pairs
from evo.dynamics.process import Turn
from evo.learners import protocol
from evo.learners.members import Entrants, common_size, entrants_of, normalised, starting_shares
from evo.learners.meta_game import payoff_tables, replica_of
from evo.learners.protocol import Learner, Population, Snapshot, Start, Task, Tick, affordable
from evo.strategies.arrays import Array, pick
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.pytree import Static, pytree
from evo.tournament import meta_games
from evo.tournament.entry import Entry
from evo.tournament.round_robin import Sampling

_CHAINS = 64
_INTENSITY = 1000
"""The default, per unit of a seat's payoffs. Near equilibrium, payoffs differ by about 1e-3."""
_FEW_PAYOFFS, _GAMES = 2**10, 2**16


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


@pytree
class Moran(Learner):
    game: Static[Game]
    members: Static[tuple[Entrants, ...]]
    meta_games: MetaGame
    """The payoffs times the intensity, with a first axis for the replicas, or of length 1."""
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
        if task.game.symmetric and options.individuals < (seats := len(task.game.seats)):
            raise InputError(
                f"{options.individuals} individuals cannot fill {seats} seats: "
                f"use --individuals {seats} or more"
            )
        members = _entrants(task, options.population)
        starting_shares(members, options.shares, np.random.default_rng(0))
        sizes, (unit, *others) = [kind.size for kind in members], set(task.game.units.sizes)
        usual = None if others else _INTENSITY / unit
        each = sum(sizes) if len(task.game.seats) <= 2 else _FEW_PAYOFFS / 4
        cost = options.individuals * cls._chains(task) * (20 + each)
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
        entrants = _entrants(task, options.population)
        return cls(
            task.game,
            entrants,
            _meta_games(task, entrants, options),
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
        game = jax.tree.map(lambda tables: replica_of(tables, tick), self.meta_games)
        process = well_mixed.Moran(game, self.individuals, self.mutation)
        before = [role.individuals for role in state]
        after = process.step(
            before, Turn(tick.key, tick.step, np.arange(self.chains, dtype="uint32"))
        )
        settled = tick.step > self.steps // 4
        return tuple(
            RoleChains(people, settled * role.total + count.sum(axis=0, dtype="float64"))
            for role, people, count in zip(state, after, process.counts(before), strict=True)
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


def _entrants(task: Task, population: int) -> tuple[Entrants, ...]:
    """Returns each role's members. Groups get few by default, since every line-up is played."""
    seats = len(task.game.seats)
    if seats <= 2:
        return entrants_of(task, population, Moran.population_size)

    def payoffs(size: int) -> int:
        if task.game.symmetric:
            return size * compositions.count(seats - 1, size)
        return seats * int(size**seats)

    usual = max((size for size in range(2, 64) if payoffs(size) <= _FEW_PAYOFFS), default=2)
    return entrants_of(task, population, usual)


def _meta_games(task: Task, entrants: tuple[Entrants, ...], options: Options) -> MetaGame:
    """Returns the payoffs times the intensity, with a first axis of replicas or of 1."""
    game, given, size = task.game, options.intensity, options.individuals
    intensities = [_INTENSITY if given is None else given * x for x in game.units.sizes]
    if len(game.seats) <= 2:
        each = zip(intensities, payoff_tables(task, entrants), strict=False)
        tables = tuple((x * table).astype("float32") for x, table in each)
        return (Pairs if len(game.seats) == 2 else BySeat)(tables, self_play=False)
    field = [[Entry("", pick(own.batch, n)) for n in range(own.size)] for own in entrants]
    how = (
        task.payoffs
        if isinstance(task.payoffs, HostPayoffs)
        else Sampling("shared", _GAMES, task.keys[0])
    )
    found = meta_games.measure(game, field, how).game
    factors = np.divide(intensities, game.units.sizes)
    found = replace(found, tables=tuple(map(np.multiply, factors, found.tables)))
    return pick(found.selecting(1, size), None)
