"""The graphs on which a population can live. Nodes are numbered from 0 to N − 1."""

import math
from abc import ABC, abstractmethod

import jax
import jax.numpy as jnp
import numpy as np

from evo.dynamics.meta_game import rows
from evo.strategies.arrays import Array, namespace
from evo.strategies.pytree import Static, pytree

_VON_NEUMANN = ((-1, 0), (0, -1), (0, 1), (1, 0))
_MOORE = (*_VON_NEUMANN, (-1, -1), (-1, 1), (1, -1), (1, 1))
_MOST_REPAIRS = 2000


class Graph(ABC):
    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape in which the nodes are laid out."""

    @property
    def size(self) -> int:
        """N, the number of nodes."""
        return math.prod(self.shape)

    @property
    @abstractmethod
    def most(self) -> int:
        """k, the most neighbours that any node has."""

    @property
    @abstractmethod
    def is_regular(self) -> bool:
        """Whether every node has k neighbours."""

    @abstractmethod
    def neighbours(self, nodes: Array) -> Array:
        """Returns (k, n): the neighbours of the `nodes` (n,), padded at the end with N."""

    @abstractmethod
    def around(self, values: Array, padding: Array) -> Array:
        """Returns k arrays with each node's neighbours' `values` (S, *`shape`), or the `padding`.

        They are a list, or an array with them on its first axis.
        """


@pytree
class Lattice(Graph):
    """A torus, numbered row by row, on which each cell has 4 or 8 neighbours."""

    height: Static[int]
    width: Static[int]
    degree: Static[int]
    is_regular = True

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width

    @property
    def most(self) -> int:
        return self.degree

    def neighbours(self, nodes: Array) -> Array:
        xp, (down, across) = namespace(nodes), np.array(_MOORE[: self.degree], "int32").T[..., None]
        row = nodes // self.width
        column = nodes - row * self.width

        def wrapped(place: Array, length: int) -> Array:  # quicker than a remainder
            return xp.where(place < 0, length - 1, xp.where(place == length, 0, place))

        return wrapped(row + down, self.height) * self.width + wrapped(column + across, self.width)

    def around(self, values: Array, padding: Array) -> list[Array]:
        # The border is written into a stored array. Fused, it keeps loops from being vectorised.
        wide = jnp.pad(values, [(0, 0), (1, 1), (1, 1)])
        for axis, length in enumerate(self.shape, 1):
            for source, border in ((length, 0), (1, length + 1)):
                edge = jax.lax.slice_in_dim(wide, source, source + 1, axis=axis)
                wide = jax.lax.dynamic_update_slice_in_dim(wide, edge, border, axis)
        return [
            wide[:, 1 + down :, 1 + across :][:, : self.height, : self.width]
            for down, across in _MOORE[: self.degree]
        ]


@pytree
class Network(Graph):
    """Any graph, as a table (N, k) of each node's neighbours."""

    table: Array
    regular: Static[bool]

    @staticmethod
    def of(edges: Array) -> "Network":
        """Returns the graph with these distinct `edges` (E, 2). Every node must be in one."""
        tails, heads = np.concatenate([edges, edges[:, ::-1]]).T
        order, degrees = np.lexsort([heads, tails]), np.bincount(tails)
        table = np.full((len(degrees), degrees.max()), len(degrees), "int32")
        table[np.arange(degrees.max()) < degrees[:, None]] = heads[order]
        return Network(table, regular=bool(degrees.min() == degrees.max()))

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.table),)

    @property
    def most(self) -> int:
        return int(self.table.shape[1])

    @property
    def is_regular(self) -> bool:
        return self.regular

    def neighbours(self, nodes: Array) -> Array:
        places = nodes * self.most + np.arange(self.most, dtype="int32")[:, None]
        return (
            self.table.ravel()[places]
            if namespace(nodes) is np
            else rows(self.table.ravel(), places)
        )

    def around(self, values: Array, padding: Array) -> Array:
        padded = jnp.pad(values, [(0, 0), (0, 1)], constant_values=padding)
        return jnp.moveaxis(jnp.take(padded, self.table.T, axis=1, mode="clip"), 1, 0)


def edges_of(graph: Graph) -> Array:
    """Returns every edge (E, 2) once."""
    nodes = np.arange(graph.size, dtype="int32")
    heads = graph.neighbours(nodes)
    tails = np.broadcast_to(nodes, heads.shape)
    return np.stack([tails, heads], axis=-1)[(tails < heads) & (heads < graph.size)]


def count_components(graph: Graph) -> int:
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    edges = edges_of(graph)
    links = coo_array((np.ones(len(edges), bool), tuple(edges.T)), (graph.size, graph.size))
    return int(connected_components(links, directed=False)[0])


def ring(size: int, degree: int) -> Network:
    """Returns a circle on which each node is joined to `degree` / 2 on either side."""
    nodes, steps = np.arange(size)[:, None], np.arange(1, degree // 2 + 1)
    return Network.of(
        np.stack(np.broadcast_arrays(nodes, (nodes + steps) % size), -1).reshape(-1, 2)
    )


def random_regular(size: int, degree: int, rng: np.random.Generator) -> Network | None:
    """Returns a random connected graph in which all have this `degree`, or None if none is found.

    The ends of the edges are paired at random. Those in a loop or a repeated edge are then paired
    again, together with as many others.
    """
    edges = rng.permutation(np.repeat(np.arange(size), degree)).reshape(-1, 2)
    for _ in range(_MOST_REPAIRS):
        edges.sort(axis=1)
        is_bad = np.ones(len(edges), bool)
        is_bad[np.unique(edges[:, 0] * size + edges[:, 1], return_index=True)[1]] = False
        is_bad |= edges[:, 0] == edges[:, 1]
        if not is_bad.any() and count_components(graph := Network.of(edges)) == 1:
            return graph
        is_bad[rng.integers(len(edges), size=max(2, is_bad.sum() // 2))] = True
        edges[is_bad] = rng.permutation(edges[is_bad].ravel()).reshape(-1, 2)
    return None
