"""Replicator dynamics (Taylor and Jonker, 1978): ẋᵢ = xᵢ·(fᵢ − f̄) + μ·(1/K − xᵢ).

Log shares are integrated, so the state stays on the simplex and an extinct strategy stays extinct.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from evo.dynamics.meta_game import MetaGame
from evo.dynamics.process import Process, Turn
from evo.strategies.arrays import Array
from evo.strategies.pytree import pytree

Logs: TypeAlias = tuple[Array, ...]
"""The logarithms (..., K) of each population's shares."""

_RUNGE_KUTTA = np.array([(0, 1 / 6), (1 / 2, 1 / 3), (1 / 2, 1 / 3), (1, 1 / 6)])
"""The classical method's four stages: how far each looks ahead, and its weight."""


def runge_kutta(rates_at: Callable[[Logs], Logs], logs: Logs, dt: Array) -> Logs:
    """Returns the `logs` a time `dt` later, by one step of the classical fourth-order method."""

    def moved(rates: Logs, time: Array) -> Logs:
        return tuple(log + time * dt * rate for log, rate in zip(logs, rates, strict=True))

    def stage(carry: tuple[Array, Array], coefficients: Array) -> tuple[Array, None]:
        (rates, mean), (ahead, weight) = carry, coefficients
        rates = rates_at(moved(rates, ahead))
        return (rates, jax.tree.map(lambda m, rate: m + weight * rate, mean, rates)), None

    zeros = jax.tree.map(jnp.zeros_like, logs)
    (_, mean), _ = jax.lax.scan(stage, (zeros, zeros), _RUNGE_KUTTA)
    return moved(mean, 1.0)


def flow(
    fitness: Callable[[int, Logs], Array],
    logs: Logs,
    dt: Array,
    mutation: Array | None,
    mutants: Sequence[Array],
) -> Logs:
    """Returns the log shares a time `dt` later. `fitness(role, shares)` gives each one's payoff.

    Half of the mutation comes before a Runge–Kutta step of selection, and half after it (Strang,
    1968). `mutants` has the shares in which mutants appear in each population.
    """

    def rates(logs: Logs) -> Logs:
        shares = tuple(map(jax.nn.softmax, logs))
        return tuple(fitness(role, shares) for role in range(len(logs)))

    def mutated(logs: Logs) -> Logs:
        if mutation is None:
            return logs
        share = -jnp.expm1(-mutation * dt / 2)
        each = zip(logs, mutants, strict=True)
        return tuple(jnp.log((1 - share) * jnp.exp(own) + share * new) for own, new in each)

    return mutated(tuple(map(jax.nn.log_softmax, runge_kutta(rates, mutated(logs), dt))))


@pytree
class Replicator(Process):
    """Infinite populations. A step is one unit of time, and is taken in so many `parts`."""

    game: MetaGame
    mutation: float | None
    parts: int
    cooperation: MetaGame | None

    def start(self, origins: list[Array], rng: np.random.Generator) -> Logs:
        with np.errstate(divide="ignore"):
            return tuple(map(np.log, origins))

    def step(self, state: Logs, turn: Turn) -> Logs:
        mutants = [1 / size for size in self.game.sizes]

        def part(_: Array, logs: Logs) -> Logs:
            return flow(self.game.expected, logs, 1 / self.parts, self.mutation, mutants)

        return jax.lax.fori_loop(0, self.parts, part, state)  # type: ignore[no-any-return]

    def observe(self, state: Logs, turn: Turn) -> Array:
        shares = list(map(jnp.exp, state))
        rates = [
            (own * self.cooperation.expected(role, shares)).sum(axis=-1, keepdims=True)
            for role, own in enumerate(shares)
            if self.cooperation
        ]
        return jnp.concatenate(shares + rates, axis=-1)

    def cost(self, seeds: int) -> float:
        return 4 * self.parts * (700 + seeds * sum(x.size for x in self.game.tables))
