"""Test whether the seats of a game with a state are alike, as its author says.

They are alike in the full sense if every state looks the same from each of them. One strategy then
serves all. If the state has a part for each seat, they are alike only up to swapping those parts,
and each seat gets a strategy of its own.
"""

import numpy as np

from evo.engines.stochastic.chains import values_under
from evo.engines.stochastic.graph import Graph
from evo.strategies.arrays import Array


def twins_of(graph: Graph | None) -> Array | None:
    """Returns for each entry (E,) the first seat's that matches it; or None if seats differ."""
    if graph is None or len(set(graph.listing.questions)) > 1:
        return None
    listing, seats = graph.listing, range(len(graph.listing.questions))
    entries = [np.flatnonzero(listing.entries_of(seat)) for seat in seats]
    digests = list(map(listing.digests, seats))
    if any(not np.array_equal(np.sort(own), np.sort(digests[0])) for own in digests):
        return None
    twins = np.zeros(len(listing.entry_sets), int)
    for own, digest in zip(entries, digests, strict=True):
        twins[own[np.argsort(digest)]] = entries[0][np.argsort(digests[0])]
    weights = 0.1 + np.random.default_rng(0).random((2, len(twins)))[:, twins]
    hero, field = (x / np.bincount(listing.entry_sets, x)[listing.entry_sets] for x in weights)
    values = np.array(
        [
            values_under(graph, np.where(listing.entries_of(seat), hero, field))[:, seat]
            for seat in seats
        ]
    )
    return twins if np.ptp(values, axis=0).max() <= 1e-11 * np.abs(values).max() else None
