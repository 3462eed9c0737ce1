"""The meta-game: each listed strategy's mean payoff, given what everyone else plays.

There is one population for each seat, or one in all if the game is symmetric. `counts` and `shares`
hold an array (..., K) for each population. Every method works in NumPy and in compiled code.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.algebra.compositions import compositions, log_coefficients
from evo.strategies.arrays import Array, namespace
from evo.strategies.pytree import Static, pytree

UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
_MOST_LOOKED_UP, _MOST_TERMS, _TERMS_AT_ONCE, _NEVER = 2**22, 2**27, 2**21, -1e30


def rows(array: Array, index: Array) -> Array:
    """Returns `array[index]` in compiled code, without the cost of checking the index."""
    return jnp.asarray(array).at[index].get(**UNCHECKED)


@pytree
class MetaGame(ABC):
    tables: tuple[Array, ...]
    """For each population, its payoffs, with its own strategies on the last axis."""
    self_play: Static[bool]
    """Whether an individual may be drawn as its own co-player."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(table.shape[-1] for table in self.tables)

    @property
    def group(self) -> int:
        """How many of a game's seats one population fills."""
        return 1

    @property
    def cost(self) -> float:
        """The approximate nanoseconds that one of the Moran process's events spends on payoffs."""
        return float(sum(table.size for table in self.tables))

    @abstractmethod
    def expected(self, role: int, shares: Sequence[Array]) -> Array:
        """Returns (..., K): each strategy's mean payoff against draws from the `shares`."""

    def among(self, role: int, counts: Sequence[Array], individuals: int) -> Array:
        """Returns (..., K): each strategy's mean payoff in finite populations of these `counts`.

        The figure for a strategy that nobody plays is finite, and means nothing.
        """
        return self.expected(role, [own / individuals for own in counts])

    def mapped(self, function: Callable[[Array], Array]) -> Self:
        """Returns the meta-game with an affine `function` applied to every table."""
        return replace(self, tables=tuple(map(function, self.tables)))

    def selecting(self, intensity: float, individuals: int, dtype: str = "float32") -> Self:
        """Returns the payoffs as the exponents of fitness, in a form that is quick to simulate."""
        return self.mapped(lambda table: (intensity * (table - np.median(table))).astype(dtype))

    def tally(self, counts: Sequence[Array]) -> list[Array]:
        """Returns what the Moran process keeps from event to event, given `counts` (S, K)."""
        return list(counts)

    def tallied(self, tally: list[Array], role: int, individuals: int) -> Array:
        """Returns `among` (S, K), from a tally."""
        return self.among(role, tally, individuals)

    def retally(self, tally: list[Array], role: int, old: Array, new: Array) -> list[Array]:
        """Returns the tally once one individual has changed from strategy `old` to `new`, (S,)."""
        kinds, changed = np.arange(self.sizes[role], dtype="int32"), list(tally)
        changed[role] = tally[role] + (new[:, None] == kinds) - (old[:, None] == kinds)
        return changed


@pytree
class BySeat(MetaGame):
    """A population for each seat. A table's first axes are the other seats', in their order."""

    def expected(self, role: int, shares: Sequence[Array]) -> Array:
        xp, others = namespace(shares), [*shares[:role], *shares[role + 1 :]]
        weights = xp.ones_like(shares[role][..., :1])
        for own in others:
            weights = (weights[..., :, None] * own[..., None, :]).reshape(*own.shape[:-1], -1)
        return _product(weights, self.tables[role].reshape(-1, self.sizes[role]))


@pytree
class Pairs(MetaGame):
    """A game for two, in one population or in two. A table is (the other's strategy, its own)."""

    @property
    def group(self) -> int:
        return 2 if len(self.tables) == 1 else 1

    @property
    def cost(self) -> float:
        return sum(self.sizes) / 4

    def expected(self, role: int, shares: Sequence[Array]) -> Array:
        return _product(shares[-1 - role], self.tables[role])

    def among(self, role: int, counts: Sequence[Array], individuals: int) -> Array:
        return self.tallied(self.tally(counts), role, individuals)

    def tally(self, counts: Sequence[Array]) -> list[Array]:
        """Returns each strategy's total payoff against all of its co-players."""
        totals = [self.expected(role, counts) for role in range(len(counts))]
        return [totals[0] - self.tables[0].diagonal()] if self._avoids_itself else totals

    def tallied(self, tally: list[Array], role: int, individuals: int) -> Array:
        return tally[role] / (individuals - self._avoids_itself)

    def retally(self, tally: list[Array], role: int, old: Array, new: Array) -> list[Array]:
        faced, changed = self.tables[-1 - role], list(tally)
        changed[-1 - role] += rows(faced, new) - rows(faced, old)
        return changed

    @property
    def _avoids_itself(self) -> bool:
        return len(self.tables) == 1 and not self.self_play


@pytree
class Groups(MetaGame):
    """A symmetric game for three or more. Its one table (C, K) has a row for each head count."""

    seats: Static[int]
    others: Array  # (C, K): how many of the other seats play each strategy
    log_orders: Array  # (C,): the logarithm of the number of ways to seat them
    known: Array | None = None
    """`among` for every make-up of the population, by its first K − 1 counts, if there are few."""

    @staticmethod
    def of(others: Array, payoffs: Array, *, self_play: bool) -> "Groups":
        seats = int(others[0].sum()) + 1
        return Groups((payoffs,), self_play, seats, others, log_coefficients(others))

    @property
    def group(self) -> int:
        return self.seats

    @property
    def cost(self) -> float:
        return 4.0 * self.others.size if self.known is None else 4.0

    def expected(self, role: int, shares: Sequence[Array]) -> Array:
        xp = namespace(shares)
        logs = xp.where(shares[0] > 0, xp.log(xp.where(shares[0] > 0, shares[0], 1)), _NEVER)
        weights = xp.exp(_product(logs, self.others.T.astype(logs.dtype)) + self.log_orders)
        return _product(weights.astype(logs.dtype), self.tables[0])

    def among(self, role: int, counts: Sequence[Array], individuals: int) -> Array:
        """Returns `MetaGame.among`, for groups that are drawn without replacement."""
        (heads,), xp = counts, namespace(counts)
        if self.known is not None:
            strides = (individuals + 1) ** np.arange(self.sizes[0] - 1)[::-1]
            index = (heads[..., :-1].astype("int32") * strides.astype("int32")).sum(axis=-1)
            return self.known[index] if xp is np else rows(self.known, index)
        if self.self_play:
            return super().among(role, counts, individuals)
        left = heads[..., None].astype(float) - np.arange(self.seats - 1)
        logs = xp.where(left > 0, xp.log(xp.maximum(left, 1)), _NEVER).cumsum(axis=-1)
        falling = xp.concatenate([xp.zeros_like(logs[..., :1]), logs], axis=-1)
        ways = falling[..., np.arange(self.sizes[0]), self.others].sum(axis=-1) + self.log_orders
        # The individual in question is one of those of its kind who are not among the others.
        weights = xp.exp(ways - ways.max(axis=-1, keepdims=True))[..., None]
        weights = weights * xp.maximum(heads[..., None, :] - self.others, 0)
        means = (weights * self.tables[0]).sum(axis=-2) / (weights.sum(axis=-2) + 1e-300)
        return means.astype(self.tables[0].dtype)

    def selecting(self, intensity: float, individuals: int, dtype: str = "float32") -> Self:
        (size,), scaled = self.sizes, super().selecting(intensity, individuals, "float64")
        places = (individuals + 1) ** (size - 1)
        if places > _MOST_LOOKED_UP or places * self.others.size > _MOST_TERMS:
            return scaled.mapped(lambda table: table.astype(dtype))
        states = compositions(individuals, size)
        parts = np.array_split(states, len(states) * self.others.size // _TERMS_AT_ONCE + 1)
        known = np.zeros((places, size), dtype)
        index = states[:, :-1] @ (individuals + 1) ** np.arange(size - 1)[::-1]
        known[index] = np.concatenate([scaled.among(0, [part], individuals) for part in parts])
        return replace(scaled.mapped(lambda table: table.astype(dtype)), known=known)


def contests(game: MetaGame) -> Array:
    """Returns (K, K, n) for one population that fills n seats: at [i, j, k], the payoff of strategy
    i when k of its co-players play j, and the rest play i."""
    (table,), (size,) = game.tables, game.sizes
    if not isinstance(game, Groups):
        own = table.diagonal() if game.group == 2 else table
        columns = [np.broadcast_to(own[:, None], (size, size)), table.T]
        return np.stack(columns[: game.group], axis=-1)
    found = np.zeros((size, size, game.seats))
    for heads, payoffs in zip(game.others, table, strict=True):
        present = np.flatnonzero(heads)
        if len(present) == 1:
            found[present[0], :, 0], found[:, present[0], -1] = payoffs[present[0]], payoffs
        elif len(present) == 2:
            found[present, present[::-1], heads[present[::-1]]] = payoffs[present]
    return found


def head_counts(people: Array, size: int) -> Array:
    """Returns (S, K): how many of the `people` (S, N) play each of `size` strategies."""
    if size > 16:
        return jax.vmap(lambda own: jnp.bincount(own, length=size))(people)
    return jnp.stack([(people == kind).sum(axis=-1, dtype="int32") for kind in range(size)], -1)


def _product(left: Array, right: Array) -> Array:
    if namespace(left, right) is np:
        return left @ right
    return jnp.dot(left.astype(right.dtype), right, precision="highest")
