"""Small populations as exact Markov chains, whose states are all their possible make-ups."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from evo.algebra import compositions
from evo.algebra.state_reduction import totals
from evo.dynamics.graphs import edges_of
from evo.dynamics.on_graphs import OneByOne
from evo.dynamics.process import Process
from evo.dynamics.well_mixed import Moran, WrightFisher, observed
from evo.strategies.arrays import Array

_MOST_BY_DIMENSION = {1: 2**17, 2: 2**14}
_MOST_STATES, _MOST_DENSE, _MOST_TERMS = 2**12, 2**11, 2**25
_LONGEST = 1e150


class Chain(NamedTuple):
    moves: csr_array  # (n, n): the chance of each transition
    observed: Array  # (n, M): what `Process.observe` gives in each state


def is_small(process: Process) -> bool:
    """Whether `chain_of` takes the process, and its chain is solved in a few seconds."""
    if isinstance(process, OneByOne):
        kinds, nodes = len(process.table), process.graph.size
        return nodes <= 12 and kinds**nodes <= _MOST_STATES
    if not isinstance(process, Moran | WrightFisher):
        return False
    sizes = process.game.sizes
    states = math.prod(compositions.count(process.individuals, size) for size in sizes)
    most = _MOST_BY_DIMENSION.get(sum(sizes) - len(sizes), _MOST_STATES)
    is_few = states <= (most if isinstance(process, Moran) else _MOST_DENSE)
    return is_few and states * sum(x.size for x in process.game.tables) <= _MOST_TERMS


def chain_of(process: Process) -> Chain:
    if isinstance(process, OneByOne):
        return _on_graph(process)
    assert isinstance(process, Moran | WrightFisher)
    each = [compositions.compositions(process.individuals, size) for size in process.game.sizes]
    places = np.indices(list(map(len, each))).reshape(len(each), -1)
    counts = [own[place] for own, place in zip(each, places, strict=True)]
    if isinstance(process, Moran):
        turns = (_moran_event(process, counts, role) for role in range(len(each)))
        moves = reduce(lambda first, second: first @ second, turns)
    else:
        weights = (
            compositions.multinomial_weights(own, process.chances(counts, role))[:, place]
            for role, (own, place) in enumerate(zip(each, places, strict=True))
        )
        moves = csr_array(reduce(np.multiply, weights))
    return Chain(moves, observed(counts, process.individuals, process.cooperation))


def long_run(chain: Chain, typical: Array) -> Array | None:
    """Returns (M,): the mean of what is observed, under the stationary distribution.

    It counts the visits to each state between two returns to the one nearest to the `typical`
    observation (M,). It is None if some state takes longer to get there than floats can count.
    """
    up, down = chain.moves.diagonal(1), chain.moves.diagonal(-1)
    tails, heads = chain.moves.nonzero()
    if (np.abs(tails - heads) <= 1).all():  # a birth–death chain, which logarithms always solve
        logs = np.append(0, np.cumsum(np.log(up) - np.log(down)))
        return np.average(chain.observed, 0, np.exp(logs - logs.max()))
    home = np.abs(chain.observed - typical).sum(axis=1).argmin()
    away = np.arange(len(chain.observed)) != home
    from_away = chain.moves[away]
    exits, leaving = from_away[:, [home]].toarray()[:, 0], chain.moves[[home]].toarray()[0, away]
    # Every state is also entered once, which shows whether any of them is a trap.
    arrivals = np.column_stack([leaving, np.ones(len(exits))])
    with np.errstate(over="ignore", invalid="ignore"):
        visits = totals(from_away[:, away], exits, arrivals, transpose=True)
    if not (visits < _LONGEST).all():
        return None
    weights = np.insert(visits[:, 0], home, 1)
    return weights @ chain.observed / weights.sum()


def fixation_on_graph(process: OneByOne) -> float | None:
    """Returns the chance that one mutant at a random node takes over, with strategy 1 of two.

    It is None if the two can coexist for longer than floats can count.
    """
    moves = _on_graph(process).moves[1:-1]
    lost, won = moves[:, [0, -1]].toarray().T
    with np.errstate(over="ignore", invalid="ignore"):
        found = totals(moves[:, 1:-1], lost + won, np.column_stack([won, np.ones(len(won))]))
    single = found[2 ** np.arange(process.graph.size) - 1]
    return float(single[:, 0].mean()) if (single[:, 1] < _LONGEST).all() else None


def _moran_event(process: Moran, counts: list[Array], role: int) -> csr_array:
    """Returns the transitions of one event in one population."""
    size, heads = process.individuals, counts[role]
    payoffs = process.game.among(role, counts, size).astype(float)
    leads = payoffs[:, None, :] - payoffs[:, :, None]  # [state, old strategy, new]
    copies = heads[:, None, :] / (size - 1) * np.exp(-np.logaddexp(0, -leads))
    changes = (1 - process.mutation) * copies + process.mutation / heads.shape[1]
    chances = heads[:, :, None] / size * changes * (1 - np.eye(heads.shape[1]))
    states, old, new = np.nonzero(chances)
    units = np.eye(heads.shape[1], dtype=int)
    later = math.prod(compositions.count(size, x) for x in process.game.sizes[role + 1 :])
    moved = compositions.positions(heads[states] + units[new] - units[old])
    following = states + later * (moved - compositions.positions(heads)[states])
    return _transitions(states, following, chances[states, old, new], len(heads))


def _on_graph(process: OneByOne) -> Chain:
    """Returns the chain whose state's digits, in base K, are the nodes' strategies."""
    kinds, nodes, edges = len(process.table), process.graph.size, edges_of(process.graph)
    strides, links = kinds ** np.arange(nodes), np.zeros((nodes, nodes), bool)
    links[edges[:, 0], edges[:, 1]] = links[edges[:, 1], edges[:, 0]] = True
    people = np.arange(kinds**nodes)[:, None] // strides % kinds
    games = links * process.has_opponents | np.eye(nodes, dtype=bool) * process.self_play

    def sums(table: Array) -> Array:
        return (table[people[:, :, None], people[:, None, :]] * games).sum(axis=-1)

    plays = people[..., None] == np.arange(kinds)
    chances = process.chances(sums(process.table), links) @ plays  # [state, node, new strategy]
    if process.mutation is not None:
        rate = process.mutation.rate
        chances = (1 - rate) * chances + rate * chances.mean(axis=-1, keepdims=True)
    states, node, new = np.nonzero(chances * ~plays)
    following = states + (new - people[states, node]) * strides[node]
    seen = [plays.mean(axis=1)]
    if process.cooperation is not None:
        seen.append(sums(process.cooperation).sum(axis=1) / games.sum())
    moves = _transitions(states, following, chances[states, node, new], len(people))
    return Chain(moves, np.column_stack(seen))


def _transitions(states: Array, following: Array, chances: Array, count: int) -> csr_array:
    """Returns the matrix of these transitions, with the chance of no change on its diagonal."""
    stays, every = (1 - np.bincount(states, chances, count)).clip(0), np.arange(count)
    cells = np.append(states, every), np.append(following, every)
    return csr_array(coo_array((np.append(chances, stays), cells), (count, count)))
