"""Find the graph that a user means: by its text, in a file, or as a networkx object."""

import os
import re
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from evo.dynamics import graphs
from evo.dynamics.graphs import Graph, Lattice, Network
from evo.formats.edge_list import distinct, read_edges
from evo.inputs.loading import noting
from evo.inputs.settings import MOST_INDIVIDUALS
from evo.jax_utils import bits
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError, quoted

GraphSpec: TypeAlias = str | PathLike[str] | Any

_MOST_LINKS = 2**25
_FORMS = "lattice:WxH, lattice:WxH:4, ring:N:K, regular:N:K or the file of an edge list"
_LATTICE = re.compile(r"lattice:(\d{1,18})[x×](\d{1,18})(?::([48]))?")
_CIRCLE = re.compile(r"(ring|regular):(\d{1,18}):(\d{1,18})")


def is_named(spec: GraphSpec) -> bool:
    """Whether the graph is given by a text that builds it, and not by its edges."""
    return isinstance(spec, str) and any(x.fullmatch(_bare(spec)) for x in (_LATTICE, _CIRCLE))


def read_graph(spec: GraphSpec, seed: int, individuals: int | None = None) -> Graph:
    """Returns the graph. The `seed` draws a random one. Any `individuals` must be its size."""
    if isinstance(spec, Graph):
        graph = spec
    elif is_named(spec):
        graph = _named(_bare(str(spec)), seed)
    elif not isinstance(spec, str | PathLike):
        graph = _network(_edges_of(spec))
    elif os.path.exists(spec) or Path(spec).suffix:  # noqa: PTH110 (`exists` may raise)
        graph = _network(read_edges(Path(spec), noting(Path(spec))))
    else:
        raise InputError(f"graph is {quoted(str(spec))}: use {_FORMS}")
    if individuals not in (None, graph.size):
        raise InputError(
            f"individuals is {individuals:,}, and the graph has {graph.size:,} nodes: "
            "leave --individuals out"
        )
    return graph


def _bare(text: str) -> str:
    return text.replace(" ", "").lower()


def _named(text: str, seed: int) -> Graph:
    def refuse(fix: str) -> InputError:
        return InputError(f"graph is {quoted(text)}: {fix}")

    if lattice := _LATTICE.fullmatch(text):
        width, height = int(lattice[1]), int(lattice[2])
        if min(width, height) < 3:
            raise refuse("make each side 3 or more, or use ring:N:2 for a line of cells")
        if width * height > MOST_INDIVIDUALS:
            raise refuse(f"it is too large for memory: use at most {MOST_INDIVIDUALS:,} cells")
        return Lattice(height, width, int(lattice[3] or 8))
    kind, size, degree = text.split(":")[0], *map(int, text.split(":")[1:])
    if kind == "ring" and (degree % 2 or not 2 <= degree < size):
        raise refuse("give each node an even number K of neighbours, from 2 to N − 1")
    if kind == "regular" and (size * degree % 2 or not 3 <= degree < size):
        raise refuse("give each node K neighbours, from 3 to N − 1, such that N × K is even")
    _check_links(size, degree)
    if kind == "ring":
        return graphs.ring(size, degree)
    rng = np.random.default_rng(bits.keys(seed, bits.Purpose.EVOLUTION, 1)[0])
    if (graph := graphs.random_regular(size, degree, rng)) is None:
        raise refuse("it is too dense to draw at random: use a smaller K, or an edge list")
    return graph


def _edges_of(graph: Any) -> Array:
    if not all(hasattr(graph, part) for part in ("nodes", "edges", "is_directed")):
        raise InputError(f"graph is {quoted(graph)}: give a networkx graph, or use {_FORMS}")
    if graph.is_directed():
        raise InputError("the graph is directed: give graph.to_undirected()")
    numbers = {node: number for number, node in enumerate(graph.nodes)}
    for node in numbers:
        if not graph.degree(node) or graph.has_edge(node, node):
            fault = (
                "is joined to itself: remove that edge"
                if graph.degree(node)
                else "has no neighbour: remove it, or add an edge"
            )
            raise InputError(f"the graph's node {quoted(node)} {fault}")
    if not numbers:
        raise InputError("the graph has no nodes: add some edges")
    return distinct(np.array([[numbers[a], numbers[b]] for a, b in graph.edges()]))


def _network(edges: Array) -> Network:
    degrees = np.bincount(edges.ravel())
    _check_links(len(degrees), int(degrees.max()))
    return Network.of(edges)


def _check_links(size: int, most: int) -> None:
    if size * most > _MOST_LINKS:
        raise InputError(
            f"a graph of {size:,} nodes, with up to {most:,} neighbours each, is too large for "
            f"memory: keep their product within {_MOST_LINKS:,}"
        )
