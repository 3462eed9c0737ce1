"""A population on a graph, where a payoff is the sum over a game with each neighbour."""

import math
from abc import abstractmethod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import chance
from evo.dynamics.graphs import Graph, Lattice
from evo.dynamics.meta_game import UNCHECKED, head_counts, rows
from evo.dynamics.process import Process, Turn, below, happens, whole_heads
from evo.strategies.arrays import Array
from evo.strategies.pytree import Static, pytree

_FEW_STRATEGIES = 4


@pytree
class Mutation:
    """With chance `rate`, a new strategy is any one, or else a normal `size` of places away."""

    rate: float
    size: float | None = None

    def of(self, strategies: Array, kinds: int, whether: Array, how: Array) -> Array:
        """Returns the `strategies` after mutation, given two random words for each."""
        if self.size is None:
            mutants = below(how, kinds)
        else:
            jump = self.size * jax.scipy.special.ndtri(chance.unit(how))
            places = jnp.sign(jump) * jnp.maximum(1, jnp.round(abs(jump)))
            mutants = (strategies + places.astype("int32")).clip(0, kinds - 1)
        return jnp.where(happens(whether, self.rate), mutants.astype(strategies.dtype), strategies)


@pytree
class OnGraph(Process):
    """The state is every node's strategy (S, N)."""

    graph: Graph
    table: Array  # (K, K): the row's payoff
    self_play: Static[bool]
    """Whether each node also plays one game against itself."""
    mutation: Mutation | None
    cooperation: Array | None = None  # (K, K): how often the row cooperates

    def start(self, origins: list[Array], rng: np.random.Generator) -> Array:
        return rng.permuted(whole_heads(origins[0], self.graph.size, rng), axis=1)

    def observe(self, state: Array, turn: Turn) -> Array:
        shares = head_counts(state, len(self.table)).astype(float) / self.graph.size
        if self.cooperation is None:
            return shares
        acts, games = (self.totals(x, state) for x in (self.cooperation, 1 + 0 * self.cooperation))
        return jnp.column_stack([shares, acts.sum(axis=1) / games.sum(axis=1)])

    def picture(self, state: Array) -> Array | None:
        graph = self.graph
        return state[0].reshape(graph.height, graph.width) if isinstance(graph, Lattice) else None

    def totals(self, table: Array, people: Array) -> Array:
        """Returns (S, N): each node's sum of the `table` (K, K) over its games."""
        kinds, theirs = len(table), self.graph.around(people, len(table))
        padded = jnp.pad(table, [(0, 0), (0, 1)])
        if kinds > _FEW_STRATEGIES:
            against = summed(theirs, lambda x: rows(padded.ravel(), people * (kinds + 1) + x))
        else:  # comparisons are vectorised, and look-ups are not
            against = sum(
                _selected(people, table[:, kind]) * summed(theirs, lambda x, k=kind: x == k)
                for kind in range(kinds)
            )
        return against + _selected(people, table.diagonal()) if self.self_play else against


def summed(around: Array, term: Array) -> Array:
    """Returns the sum of `term(values)` over the arrays that `Graph.around` gave."""

    def number(values: Array) -> Array:
        found = term(values)
        return found.astype("int32") if found.dtype == bool else found

    if isinstance(around, list):
        return sum(map(number, around))
    terms = number(around)
    return terms.sum(axis=0, dtype=terms.dtype)


def _selected(people: Array, values: Array) -> Array:
    if len(values) > _FEW_STRATEGIES:
        return rows(values, people)
    return sum(jnp.where(people == kind, values[kind], 0) for kind in range(len(values)))


@pytree
class BestNeighbour(OnGraph):
    """All at once copy the best of their neighbours and themselves (Nowak and May, 1992).

    A node that ties with the best keeps its strategy. Other ties go to the first strategy listed.
    The table holds whole numbers, from `in_whole_numbers`, so that rounding breaks no tie.
    """

    def step(self, state: Array, turn: Turn) -> Array:
        shift = (len(self.table) - 1).bit_length()
        mask = (1 << shift) - 1
        # One number ranks a node: its payoff, and then its strategy in reverse.
        ranks = (self.totals(self.table, state) << shift) + (mask - state)
        theirs = self.graph.around(ranks, -(2**31))
        best = _greatest(theirs) if isinstance(theirs, list) else theirs.max(axis=0)
        people = jnp.where(best > (ranks | mask), mask - (best & mask), state)
        if self.mutation is None:
            return people
        whether, how = turn.words(self.graph.size, 2, by_seed=True)
        return self.mutation.of(people, len(self.table), whether, how)

    def cost(self, seeds: int) -> float:
        is_quick = isinstance(self.graph, Lattice) and len(self.table) <= _FEW_STRATEGIES
        each = self.graph.most * (0.3 if is_quick else 1.5) + 3 * (self.mutation is not None)
        return 5e3 + seeds * self.graph.size * each


def _greatest(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else jnp.maximum(arrays[0], _greatest(arrays[1:]))


def in_whole_numbers(table: Array, games: int) -> Array:
    """Returns the table in int32, scaled so that a sum over so many `games` leaves room for a rank.

    The scale is 63 times a power of ten, which keeps short decimals and small fractions exact.
    """
    room = 2 ** (30 - (len(table) - 1).bit_length()) / games / (np.abs(table).max() or 1)
    return np.round(table * (63 * 10.0 ** math.floor(math.log10(room / 63)))).astype("int32")


class Nodes(NamedTuple):
    """Every seed's nodes in one array, with a last one in each for the padding of neighbours."""

    people: Array  # (S × (N + 1),), where the padding has strategy K
    payoffs: Array  # the same shape
    firsts: Array  # (S,): the place of each seed's node 0

    def at(self, values: Array, nodes: Array) -> Array:
        """Returns the `values` of these `nodes`, which are (S,) or (S, k)."""
        return rows(values, (self.firsts + nodes.T).T)


@pytree
class OneByOne(OnGraph):
    """One node at a time takes another's strategy. The table has been multiplied by the intensity
    of selection, so a node's fitness is exp(its payoff)."""

    @abstractmethod
    def event(self, nodes: Nodes, words: list[Array]) -> tuple[Array, Array]:
        """Returns the node (S,) that is updated and the one it copies, from three random words."""

    @abstractmethod
    def chances(self, payoffs: Array, links: Array) -> Array:
        """Returns (..., N, N): the chance that an event updates the row's node from the column's.

        `payoffs` is (..., N), and `links` (N, N) is the adjacency matrix. It runs on the host.
        """

    def step(self, state: Array, turn: Turn) -> Array:
        graph, kinds = self.graph, len(self.table)
        table = jnp.pad(self.table, [(0, 1), (0, 1)])

        def paid(ours: Array, theirs: Array) -> Array:
            return rows(table.ravel(), ours * (kinds + 1) + theirs)

        def update(nodes: Nodes, words: list[Array]) -> tuple[Nodes, None]:
            node, model = self.event(nodes, words)
            old, new = nodes.at(nodes.people, node), nodes.at(nodes.people, model)
            if self.mutation is not None:
                new = self.mutation.of(new, kinds, *words[3:])
            near = graph.neighbours(node)
            theirs = nodes.at(nodes.people, near)
            own = (paid(new[:, None], theirs) - paid(old[:, None], theirs)).sum(axis=1)
            own += (paid(new, new) - paid(old, old)) * self.self_play
            changes = jnp.column_stack(
                [own, paid(theirs, new[:, None]) - paid(theirs, old[:, None])]
            )
            places = nodes.firsts[:, None] + jnp.column_stack([node, near])
            people = nodes.people.at[places[:, 0]].set(new, **UNCHECKED)
            return Nodes(
                people, nodes.payoffs.at[places].add(changes, **UNCHECKED), nodes.firsts
            ), None

        start = Nodes(
            jnp.pad(state, [(0, 0), (0, 1)], constant_values=kinds).ravel(),
            jnp.pad(
                self.totals(self.table, state), [(0, 0), (0, 1)], constant_values=-np.inf
            ).ravel(),
            (graph.size + 1) * jnp.arange(len(state), dtype="int32"),
        )
        words = turn.words(graph.size, 3)
        if self.mutation is not None:
            words = words + turn.words(graph.size, 2, part=1)
        end, _ = jax.lax.scan(update, start, words)
        return end.people.reshape(len(state), -1)[:, :-1]

    def cost(self, seeds: int) -> float:
        return self.graph.size * (600 + seeds * (8 + 4 * self.graph.most))

    def any_neighbour(self, nodes: Array, word: Array) -> Array:
        near, graph = self.graph.neighbours(nodes), self.graph
        degrees = graph.most if graph.is_regular else (near < graph.size).sum(axis=1)
        return jnp.take_along_axis(near, below(word, degrees)[:, None], 1, mode="clip")[:, 0]


def _by_fitness(payoffs: Array, word: Array) -> Array:
    """Returns a place (S,) among the `payoffs` (S, n), drawn in proportion to exp(payoff)."""
    running = jnp.cumsum(jnp.exp(payoffs - payoffs.max(axis=1, keepdims=True)), axis=1)
    return (running < chance.unit(word)[:, None] * running[:, -1:]).sum(axis=1, dtype="int32")


def _softmax(payoffs: Array) -> Array:
    weights = np.exp(payoffs - payoffs.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@pytree
class Imitation(OneByOne):
    """The Moran process: a random node copies a random neighbour, by the Fermi rule."""

    def event(self, nodes: Nodes, words: list[Array]) -> tuple[Array, Array]:
        node = below(words[0], self.graph.size)
        model = self.any_neighbour(node, words[1])
        lead = nodes.at(nodes.payoffs, model) - nodes.at(nodes.payoffs, node)
        return node, jnp.where(chance.unit(words[2]) < jax.nn.sigmoid(lead), model, node)

    def chances(self, payoffs: Array, links: Array) -> Array:
        leads = payoffs[..., None, :] - payoffs[..., :, None]
        copies = np.exp(-np.logaddexp(0, -leads)) * links / links.sum(axis=1, keepdims=True)
        stays = (1 - copies.sum(axis=-1, keepdims=True)).clip(0) * np.eye(len(links))
        return (copies + stays) / len(links)


@pytree
class DeathBirth(OneByOne):
    """A random node dies, and its neighbours compete for its place in proportion to fitness."""

    def event(self, nodes: Nodes, words: list[Array]) -> tuple[Array, Array]:
        node = below(words[0], self.graph.size)
        near = self.graph.neighbours(node)
        place = _by_fitness(nodes.at(nodes.payoffs, near), words[1])
        return node, jnp.take_along_axis(near, place[:, None], 1, mode="clip")[:, 0]

    def chances(self, payoffs: Array, links: Array) -> Array:
        return _softmax(np.where(links, payoffs[..., None, :], -np.inf)) / len(links)


@pytree
class BirthDeath(OneByOne):
    """A parent is drawn from all in proportion to fitness, and replaces a random neighbour."""

    def event(self, nodes: Nodes, words: list[Array]) -> tuple[Array, Array]:
        parent = _by_fitness(nodes.payoffs.reshape(len(nodes.firsts), -1), words[0])
        return self.any_neighbour(parent, words[1]), parent

    def chances(self, payoffs: Array, links: Array) -> Array:
        return _softmax(payoffs)[..., None, :] * links / links.sum(axis=0)

    def cost(self, seeds: int) -> float:
        return super().cost(seeds) + 3 * seeds * self.graph.size**2


RULES: dict[str, type[OnGraph]] = {
    "moran": Imitation,
    "death-birth": DeathBirth,
    "birth-death": BirthDeath,
    "best-neighbour": BestNeighbour,
}


def on_graph(
    rule: str,
    graph: Graph,
    table: Array,
    intensity: float,
    *,
    self_play: bool = False,
    mutation: Mutation | None = None,
    cooperation: Array | None = None,
) -> OnGraph:
    """Returns the process with one of the `RULES`, for the row's payoffs `table` (K, K)."""
    if graph.is_regular:  # then an offset changes nothing, but for the digits that it takes
        table = table - table.min()
    if RULES[rule] is BestNeighbour:
        table = in_whole_numbers(table, graph.most + 1)
    else:
        table = intensity * table
    return RULES[rule](graph, table, self_play, mutation, cooperation)
