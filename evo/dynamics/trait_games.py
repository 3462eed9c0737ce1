"""The payoffs of individuals who carry traits. Each population's traits are (S, N, d)."""

from collections.abc import Sequence
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.payoffs import Payoffs
from evo.dynamics.meta_game import MetaGame, head_counts, rows
from evo.dynamics.process import Turn, below
from evo.jax_utils.bits import Draw
from evo.strategies.arrays import Array
from evo.strategies.pytree import Static, pytree
from evo.strategies.traits import Traits

PANEL = 16
"""How many co-players each individual meets in a generation, where payoffs are not tabulated."""
_ROWS_AT_ONCE, _FIRST_PART = 2**12, 64


class TraitGame(Protocol):
    @property
    def group(self) -> int:
        """How many of a game's seats one population fills."""

    def fitness(self, role: int, traits: Sequence[Array], whose: Array, turn: Turn) -> Array:
        """Returns the mean payoffs (S, M) of the individuals numbered `whose`, up to a constant."""

    def contest(self, role: int, residents: Sequence[Array], mutant: Array, turn: Turn) -> Array:
        """Returns (S, 2, `group`): the contest of `fixation`, among traits that are (S, 1, d)."""

    def cost(self, individuals: int, paid: int) -> float:
        """Returns the approximate nanoseconds for each seed that `fitness` takes to pay so many."""


def levels_of(traits: Array, count: int) -> Array:
    """Returns the nearest (...) of `count` evenly spaced levels to a lone trait (..., 1)."""
    return (traits[..., 0] * (count - 1) + 0.5).astype("int32")


@pytree
class Tabulated:
    """A lone trait in a game of one or two seats. It is paid as the nearest of the meta-game's
    evenly spaced levels is, against the whole population."""

    levels: MetaGame

    @property
    def group(self) -> int:
        return self.levels.group

    def fitness(self, role: int, traits: Sequence[Array], whose: Array, turn: Turn) -> Array:
        places = list(map(levels_of, traits, self.levels.sizes))
        counts = [x.astype("float32") for x in map(head_counts, places, self.levels.sizes)]
        payoffs = self.levels.among(role, counts, traits[0].shape[1])
        return jax.vmap(rows)(payoffs, jax.vmap(rows)(places[role], whose))

    def contest(self, role: int, residents: Sequence[Array], mutant: Array, turn: Turn) -> Array:
        sizes, table = self.levels.sizes, self.levels.tables[role]
        ours = levels_of(jnp.concatenate([residents[role], mutant], axis=1), sizes[role])
        if table.ndim == 1:
            return rows(table, ours)[..., None]
        theirs = ours if self.group == 2 else levels_of(residents[-1 - role], sizes[-1 - role])
        return jnp.asarray(table)[theirs[:, None, :], ours[:, :, None]]

    def cost(self, individuals: int, paid: int) -> float:
        return individuals + paid + (individuals > 2) * int(self.levels.tables[0].size) / 16


@pytree
class Played:
    """Any traits. In each generation everyone plays the same random panel of co-players."""

    payoffs: Payoffs
    spaces: Static[tuple[Traits, ...]]
    nanoseconds: Static[float]
    """The approximate time of one pairing."""

    @property
    def group(self) -> int:
        return len(self.payoffs.game.seats) // len(self.spaces)

    def fitness(self, role: int, traits: Sequence[Array], whose: Array, turn: Turn) -> Array:
        seats, size = len(self.payoffs.game.seats), traits[0].shape[1]
        (words,) = turn.words(seats * PANEL, 1, _FIRST_PART + role, by_seed=True)
        panels = below(words, size).reshape(-1, seats, PANEL)
        if seats == 2:  # evenly spaced, so that a small population meets all its members
            steps = np.arange(min(size, PANEL), dtype="int32") * max(1, size // PANEL)
            panels = (panels[..., :1] + steps) % size

        def one_seed(traits: Sequence[Array], panels: Array, whose: Array, draw: Draw) -> Array:
            others = list(map(rows, self.payoffs.game.seated(traits), panels))

            def paid(some: Array) -> Array:
                table = self._table(role, rows(traits[role], some), others, draw)
                is_fair = (panels[1:, None, :] != some[:, None]).all(axis=0) | (self.group == 1)
                is_fair |= ~is_fair.any(axis=1, keepdims=True)
                return (table * is_fair).sum(axis=1) / is_fair.sum(axis=1)

            at_once = min(len(whose), _ROWS_AT_ONCE)
            parts = jnp.resize(whose, (-(-len(whose) // at_once), at_once))
            return jax.lax.map(paid, parts).ravel()[: len(whose)]

        return jax.lax.map(
            lambda given: one_seed(*given), (traits, panels, whose, self._draws(turn))
        )

    def contest(self, role: int, residents: Sequence[Array], mutant: Array, turn: Turn) -> Array:
        def one_seed(residents: Sequence[Array], mutant: Array, draw: Draw) -> Array:
            both, others = jnp.concatenate([residents[role], mutant]), list(residents)
            if self.group > 1:  # in column k, the first k of the other seats are mutants
                columns = np.arange(self.group)
                others = [both[(columns >= seat).astype(int)] for seat in range(self.group)]
            return self._table(role, both, others, draw)

        return jax.vmap(one_seed)(residents, mutant, self._draws(turn))

    def mean(self, role: int, traits: Sequence[Array]) -> Array:
        """Returns (S,): the mean exact payoff of the first few individuals against the last."""

        def one_seed(traits: Sequence[Array]) -> Array:
            others = [own[-PANEL:] for own in self.payoffs.game.seated(traits)]
            return self._table(role, traits[role][:PANEL], others, None).mean()

        return jax.vmap(one_seed)(traits)

    def cost(self, individuals: int, paid: int) -> float:
        panel, making = min(individuals, PANEL), max(space.cost for space in self.spaces)
        return paid * panel * self.nanoseconds + (paid + panel) * making

    def _table(self, role: int, own: Array, others: Sequence[Array], draw: Draw | None) -> Array:
        each = zip(self.payoffs.game.seated(self.spaces), others, strict=True)
        opponents = [
            None if seat == role else jax.vmap(space.strategy)(traits.astype(float))
            for seat, (space, traits) in enumerate(each)
        ]
        strategies = jax.vmap(self.spaces[role].strategy)(own.astype(float))
        return self.payoffs.table(role, strategies, opponents, draw)

    def _draws(self, turn: Turn) -> Draw:
        keys = jnp.stack(turn.words(1, 2, _FIRST_PART - 1), axis=-1)[0]
        return Draw(keys, jnp.zeros(len(keys), int))
