"""A finite game as compiled passes over its graph of states.

This serves where a seat meets one information set by several routes of its own, or where the
combinations of sequences far outnumber the states.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

import jax
import numpy as np

from evo.core.behaviour import InformationSets
from evo.core.best_response import swapped
from evo.core.finite import FinitePayoffs, in_blocks
from evo.core.game import Game
from evo.core.passes import Level, Pass, aligned, joined
from evo.engines.state_graph.graph import CHANCE, Graph, Layer
from evo.strategies.arrays import Array, namespace, ratio
from evo.strategies.pytree import pytree


@pytree
class GraphForm(FinitePayoffs):
    """The weights of its edges are 1, each seat's behaviour, and then the `probabilities`."""

    start: Array
    probabilities: Array  # the distinct probabilities of chance's moves
    paid: Array  # (seats, terminal states)
    forward: Pass
    """From the initial states' probabilities to every state's reach probability."""
    backward: Pass
    """From the terminal states' payoffs to every state's value."""
    by_action: tuple[Pass, ...]
    """For each seat, the sum over an action's edges of source's weight × target's value."""

    @staticmethod
    def of(game: Game, sets: tuple[InformationSets, ...], graph: Graph) -> GraphForm:
        by_chance = [layer.keys for layer in graph.layers if layer.seat == CHANCE]
        probabilities = np.unique(np.concatenate([np.ones(1), *by_chance]))
        firsts, states = 1 + np.cumsum([0, *map(len, sets)]), np.arange(graph.size)

        def keys(layer: Layer) -> Array:
            among = probabilities if layer.seat == CHANCE else sets[layer.seat].entries
            return firsts[layer.seat] + np.searchsorted(among, layer.keys)

        def by_action(seat: int) -> Pass:
            own = [(keys(x), x.targets, x.sources) for x in graph.layers if x.seat == seat]
            actions, targets, sources = np.hstack([np.zeros((3, 0), int), *map(np.array, own)])
            level = Level(graph.size + actions, targets, 1 + sources)
            outputs = graph.size + np.arange(firsts[seat], firsts[seat + 1])
            return Pass.of(states, [level], outputs, outputs[-1] + 1)

        forward = [Level(x.targets, x.sources, keys(x)) for x in graph.layers]
        backward = [Level(x.operands, x.nodes, x.keys) for x in reversed(forward)]
        return GraphForm(
            game,
            sets,
            graph.start,
            probabilities,
            graph.payoffs,
            Pass.of(states[: len(graph.start)], forward, states, graph.size),
            Pass.of(graph.ends, backward, states, graph.size),
            tuple(map(by_action, range(len(sets)))),
        )

    def expected(self, behaviours: Sequence[Array], seat: int) -> Array:
        start, values = aligned([self.start, self._values(behaviours, seat)[: len(self.start)]])
        return (start * values).sum(axis=0)

    def counterfactuals(self, behaviours: Sequence[Array], seat: int) -> Array:
        others = set(range(len(behaviours))) - {seat}
        return self._summed(behaviours, seat, others, self._values(behaviours, seat))

    def counterfactual_reach(self, behaviours: Sequence[Array], seat: int) -> Array:
        return self._summed(behaviours, seat, set(range(len(behaviours))) - {seat})

    def own_reach(self, behaviour: Array, seat: int) -> Array:
        if self.game.seats[seat].longest == 1:
            return namespace(behaviour).ones_like(behaviour)
        behaviours = swapped([sets.uniform for sets in self.sets], seat, behaviour)
        reach = self._summed(behaviours, seat, range(len(behaviours)))
        possible = self.counterfactual_reach([sets.uniform for sets in self.sets], seat)
        return ratio(*aligned([reach, possible]))

    def slopes(self, behaviours: Sequence[Array], mover: int, seat: int) -> Array:
        everyone = range(len(behaviours))
        return self._summed(behaviours, mover, everyone, self._values(behaviours, seat))

    def response(self, behaviours: Sequence[Array], seat: int) -> tuple[Array, Array]:
        # Each round settles the seat's last decision that is still open, on every path.
        sets, rounds = self.sets[seat], self.game.seats[seat].longest

        def improved(response: Array) -> Array:
            return sets.greedy(self.counterfactuals(swapped(behaviours, seat, response), seat))

        response = improved(sets.uniform)
        if namespace(response) is np:
            for _ in range(1, rounds):
                response = improved(response)
        elif rounds > 1:
            response = jax.lax.fori_loop(1, rounds, lambda _, x: improved(x), response)
        return self.expected(swapped(behaviours, seat, response), seat), response

    def pairings(self, behaviours: Sequence[Array], seat: int) -> Array:
        height = behaviours[seat].shape[1]
        columns = behaviours[seat - 1].shape[1] if len(behaviours) > 1 else 1

        def played(pairs: Array) -> Array:
            row, column = divmod(pairs, columns)
            each = [x[:, row if s == seat else column] for s, x in enumerate(behaviours)]
            return self.expected(each, seat)

        return in_blocks(played, height * columns, len(self.backward.outputs)).reshape(height, -1)

    @property
    def terms(self) -> int:
        return self.forward.terms + self.backward.terms + self.by_action[0].terms

    @property
    def cost_of_pairing(self) -> float:
        return self.backward.terms

    def _weights(self, behaviours: Sequence[Array]) -> Array:
        return joined([np.ones(1), *behaviours, self.probabilities])

    def _values(self, behaviours: Sequence[Array], seat: int) -> Array:
        return self.backward(self.paid[seat], self._weights(behaviours))

    def _summed(
        self,
        behaviours: Sequence[Array],
        seat: int,
        counted: Container[int],
        values: Array | None = None,
    ) -> Array:
        """Returns (n, ...): the probability that chance and the seats `counted` play to each of the
        seat's actions, times any `values` of the states that it leads to."""
        moves = [x if s in counted else np.ones(len(x)) for s, x in enumerate(behaviours)]
        reach = self.forward(self.start, self._weights(moves))
        values = np.ones(len(reach)) if values is None else values
        return self.by_action[seat](values, joined([np.ones(1), reach]))
