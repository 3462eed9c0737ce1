"""Number rows of whole numbers as they are met, by a hash table that takes whole arrays."""

import numpy as np

from evo.strategies.arrays import Array

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Numbering:
    """Open addressing with linear probing. It starts with distinct `rows`, numbered in order."""

    def __init__(self, rows: Array) -> None:
        self.rows, self.count = rows, len(rows)
        """The first `count` of the `rows` are those met so far."""
        self._slots = np.zeros(0, "int32")

    def numbers(self, rows: Array) -> Array:
        """Returns the number (n,) of each of the `rows` (n, parts). New ones get the next."""
        self._make_room(self.count + len(rows))
        found, pending, places = np.empty(len(rows), int), np.arange(len(rows)), self._places(rows)
        while len(pending):
            if len(free := np.flatnonzero(self._slots[places] < 0)):
                # Of the rows that want one slot, whichever writes last has it.
                self._slots[places[free]] = free
                winners = free[self._slots[places[free]] == free]
                self._slots[places[winners]] = self.count + np.arange(len(winners))
                self.rows[self.count : self.count + len(winners)] = rows[winners]
                self.count += len(winners)
            found[pending] = held = self._slots[places]
            others = np.flatnonzero((self.rows.take(held, axis=0) != rows).any(axis=1))
            pending, rows = pending[others], rows[others]
            places = (places[others] + 1) % len(self._slots)
        return found

    def _make_room(self, count: int) -> None:
        if 2 * count <= len(self._slots):
            return
        known, size = self.rows[: self.count], 1 << (3 * count).bit_length()
        self.rows = np.empty((size // 2, known.shape[1]), "int32")
        self.rows[: self.count], self._slots = known, np.full(size, -1, "int32")
        pending, places = np.arange(self.count), self._places(known)
        while len(pending):
            free = self._slots[places] < 0
            self._slots[places[free]] = pending[free]
            waiting = self._slots[places] != pending
            pending, places = pending[waiting], (places[waiting] + 1) % size

    def _places(self, rows: Array) -> Array:
        hashes = np.zeros(len(rows), "uint64")
        for column in rows.T:
            hashes = (hashes + column.astype("uint64")) * _ODD
            hashes ^= hashes >> np.uint64(32)
        return (hashes % np.uint64(len(self._slots))).astype(int)
