"""A finite game with perfect recall, as a sparse matrix or tensor over the seats' sequences.

Sequence 0 is empty, and sequence 1 + i ends in the action i of a behaviour vector. A realisation
plan x has the probability that the seat plays each one. With two seats, the payoff is xᵀ·A·y.
"""

from __future__ import annotations

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from evo.core.behaviour import InformationSets
from evo.core.finite import TINY, FinitePayoffs, in_blocks
from evo.core.game import Game
from evo.core.passes import Level, Pass, aligned, joined, taken
from evo.engines.state_graph.histories import Histories, Sequences
from evo.jax_utils.compiling import apart
from evo.strategies.arrays import Array, ranks
from evo.strategies.pytree import pytree


@pytree
class Treeplex:
    """The tree of one seat's sequences, with the three passes over it."""

    parents: Array  # (n,): the sequence that leads to each action's information set
    descendants: Array  # (n,): the number of sequences that contain each action
    forward: Pass
    backward: Pass
    best: Pass

    @staticmethod
    def of(sets: InformationSets, parents: Array) -> Treeplex:
        count = 1 + len(parents)
        before, every = np.append(0, parents), np.arange(count)
        _, owners = np.unique(sets.entries // sets.places.shape[-1], return_inverse=True)
        levels = [every[:1]]
        while len(later := 1 + np.flatnonzero(np.isin(parents, levels[-1]))):
            levels.append(later)

        # Going backward, node s is what sequence s pays at once, node count + s adds what follows
        # it, and node 2·count + i is the value of information set i.
        backward, best = [], []
        for own, later in reversed(list(zip(levels, [*levels[1:], every[:0]], strict=True))):
            nodes, operands = count + np.append(own, before[later]), np.append(own, count + later)
            backward.append(Level(nodes, operands, np.append(0 * own, later)))
            its_set = 2 * count + owners[later - 1]
            distinct, firsts = np.unique(its_set, return_index=True)
            best.append(Level(its_set, count + later, is_maximum=True))
            best.append(
                Level(count + np.append(own, before[later[firsts]]), np.append(own, distinct))
            )
        forward = [Level(own, before[own], own) for own in levels[1:]]
        summed = Pass.of(every, backward, count + every, 2 * count)
        return Treeplex(
            parents.astype("int32"),
            summed(np.ones(count))[1:],
            Pass.of(every[:1], forward, every, count),
            summed,
            Pass.of(every, best, count + every, 3 * count),
        )

    def plan(self, behaviour: Array) -> Array:
        """Returns the realisation plan (1 + n, ...) of a behaviour strategy."""
        return self.forward(np.ones(1), joined([np.ones(1), behaviour]))

    def continuations(self, paid: Array, behaviour: Array) -> Array:
        """Returns (n, ...): what each action's sequence is `paid`, with all that follows it."""
        return self.backward(paid, joined([np.ones(1), behaviour]))[1:]


@pytree
class SparseForm(FinitePayoffs):
    """A game as H combinations of sequences, one for each seat, with which play can end.

    Arrays over these have a first column more, which stands for no weight in a `Pass`.
    """

    treeplexes: tuple[Treeplex, ...]
    sequences: Array  # (seats, 1 + H)
    probabilities: Array  # (1 + H,): that chance allows each combination
    paid: tuple[Array, ...]  # (1 + H,) for each seat: that probability times its mean payoff
    products: tuple[Pass, ...]
    """For each seat, the sum over combinations by its own sequence, of the next seat's plan."""

    @staticmethod
    def of(game: Game, sets: tuple[InformationSets, ...], found: Histories) -> SparseForm:
        numbers, parents = zip(*map(_renumbered, sets, found.seats), strict=True)
        played = [own[x] for own, x in zip(numbers, found.sequences, strict=True)]
        groups = ranks(played, len(found.odds))
        sequences = np.zeros((len(sets), 2 + groups.max()), "int32")
        sequences[:, 1 + groups] = played
        probabilities, *paid = (
            np.append(1, np.bincount(groups, found.odds * x)) for x in (1, *found.payoffs)
        )

        def product(seat: int) -> Pass:
            following = (seat + 1) % len(sets)
            inputs, outputs = 1 + len(sets[following]), 1 + len(sets[seat])
            keys = np.arange(1, len(probabilities))
            level = Level(inputs + sequences[seat, 1:], sequences[following, 1:], keys)
            every = np.arange(inputs + outputs)
            return Pass.of(every[:inputs], [level], every[inputs:], len(every))

        treeplexes = tuple(map(Treeplex.of, sets, parents))
        products = tuple(map(product, range(len(sets))))
        return SparseForm(game, sets, treeplexes, sequences, probabilities, tuple(paid), products)

    def expected(self, behaviours: Sequence[Array], seat: int) -> Array:
        plan = self.treeplexes[seat].plan(behaviours[seat])
        plan, paid = aligned([plan, self._by_sequence(behaviours, seat, self.paid[seat])])
        return (plan * paid).sum(axis=0)

    def counterfactuals(self, behaviours: Sequence[Array], seat: int) -> Array:
        return self._continuations(behaviours, seat, self.paid[seat])

    def counterfactual_reach(self, behaviours: Sequence[Array], seat: int) -> Array:
        return self._continuations(behaviours, seat, self.probabilities)

    def own_reach(self, behaviour: Array, seat: int) -> Array:
        treeplex = self.treeplexes[seat]
        return taken(treeplex.plan(behaviour), treeplex.parents)

    def slopes(self, behaviours: Sequence[Array], mover: int, seat: int) -> Array:
        reach = self.own_reach(behaviours[mover], mover)
        return reach * self._continuations(behaviours, mover, self.paid[seat])

    def response(self, behaviours: Sequence[Array], seat: int) -> tuple[Array, Array]:
        values = self.treeplexes[seat].best(self._by_sequence(behaviours, seat, self.paid[seat]))
        return values[0], self.sets[seat].greedy(values[1:])

    def barrier(self, behaviour: Array, seat: int) -> Array:
        """Returns Σ log x over the realisation plan x, scaled. Unlike Σ log over the behaviour, it
        is concave in x, so it gives a zero-sum game's exploitability no false minima."""
        weights, logs = aligned([self.treeplexes[seat].descendants, jnp.log(behaviour + TINY)])
        return (weights * logs).sum(axis=0) / weights.sum()

    def pairings(self, behaviours: Sequence[Array], seat: int) -> Array:
        plans = apart(self.treeplexes[seat].plan(behaviours[seat]))

        def against(columns: Array) -> Array:
            theirs = [x if s == seat else x[:, columns] for s, x in enumerate(behaviours)]
            paid = self._by_sequence(theirs, seat, self.paid[seat]).reshape(len(plans), -1)
            return apart(jnp.einsum("sp,sq->pq", plans, apart(paid), precision="highest"))

        columns = behaviours[seat - 1].shape[1] if len(behaviours) > 1 else 1
        numbers = len(self.probabilities) if len(behaviours) > 2 else len(plans)
        return in_blocks(against, columns, numbers)

    @property
    def terms(self) -> int:
        own = (x.forward.terms + x.backward.terms for x in self.treeplexes)
        return max(1, len(self.sets) - 1) * self.products[0].terms + sum(own)

    def _continuations(self, behaviours: Sequence[Array], seat: int, weights: Array) -> Array:
        paid = self._by_sequence(behaviours, seat, weights)
        return self.treeplexes[seat].continuations(paid, behaviours[seat])

    def _by_sequence(self, behaviours: Sequence[Array], seat: int, weights: Array) -> Array:
        """Returns (1 + n, ...): the sum of `weights` (1 + H,) by the seat's last sequence, each
        multiplied by the probability that the others play theirs. With two seats, that is A·y."""
        others = [(seat + x) % len(behaviours) for x in range(1, len(behaviours))]
        plans = [self.treeplexes[other].plan(behaviours[other]) for other in others]
        for other, plan in zip(others[1:], plans[1:], strict=True):
            weights, plan = aligned([weights, plan])
            weights = weights * taken(plan, self.sequences[other])
        return self.products[seat](plans[0] if plans else np.ones(1 + len(self.sets[0])), weights)


def _renumbered(sets: InformationSets, met: Sequences) -> tuple[Array, Array]:
    """Returns the number here of each sequence `met`, and the parent (n,) of each action."""
    before, entries = np.divmod(met.codes, met.entries)
    numbers = np.append(0, 1 + np.searchsorted(sets.entries, entries))
    parents = np.zeros(len(sets), int)
    parents[numbers[1:] - 1] = numbers[before]
    return numbers, parents
