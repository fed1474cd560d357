"""Caches of packed rows, which share one memory limit across all the models in a process."""

from collections.abc import Mapping
from typing import ClassVar
from weakref import WeakValueDictionary

from gramtag.identifier.probability_table import TokenTypeTable
from gramtag.packed_vector import VectorPacker

MAX_CACHE_BYTES = 140 << 20  # of all the caches together
CHECK_INTERVAL_BYTES = 1 << 20  # that a cache grows by before that total is computed again
ENTRY_BYTES = 100  # of a key in a dict, without its characters


class RowCache(dict[str, int]):
    """The packed row of each token key, built on first use. It is 0 outside the vocabulary.

    A subclass chooses the lane and the integer score that represent a log probability.
    """

    _instances: ClassVar[WeakValueDictionary[int, RowCache]] = WeakValueDictionary()

    def __init__(self, table: TokenTypeTable, lanes: VectorPacker, unseen_row: int) -> None:
        """`unseen_row` has each language's score for a token that it never observed."""
        self._table, self._get_cells = table, table.counts.rows.get
        self._lanes, self._unseen_scores = lanes, lanes.unpack(unseen_row)
        self._row_bytes = ENTRY_BYTES + lanes.ones.bit_length() // 7  # an int has 30 bits in 32
        self._scores_by_cell: dict[str, tuple[int, int]] = {}
        self._rows_by_cells: dict[str, int] = {}  # most tokens share their cells with many others
        self._byte_count, self._next_check = 0, CHECK_INTERVAL_BYTES
        self._instances[id(self)] = self

    def __missing__(self, key: str) -> int:
        if self._byte_count > self._next_check:
            self._enforce_memory_limit()
        self._byte_count += ENTRY_BYTES + 4 * len(key)
        row = self[key] = self._build_row(key)
        return row

    def _enforce_memory_limit(self) -> None:
        """Clear the largest cache, if all of them together exceed MAX_CACHE_BYTES."""
        self._next_check = self._byte_count + CHECK_INTERVAL_BYTES
        caches = list(self._instances.values())
        if sum(cache._byte_count for cache in caches) > MAX_CACHE_BYTES:
            largest = max(caches, key=lambda cache: cache._byte_count)
            largest.clear()
            largest._rows_by_cells = {}
            largest._byte_count, largest._next_check = 0, CHECK_INTERVAL_BYTES

    def _build_row(self, key: str) -> int:
        if not (cells := self._get_cells(key)):
            return 0
        if key in self._table.corrections:
            return self._pack_corrected_row(cells, self._table.corrections[key])
        if not (row := self._rows_by_cells.get(cells)):
            row = self._rows_by_cells[cells] = self._pack_row(cells)
        return row

    def _pack_row(self, cells: str) -> int:
        """Return a row of the count table as packed scores."""
        scores, scores_by_cell = self._unseen_scores[:], self._scores_by_cell
        for cell in cells:
            lane, scores[lane] = scores_by_cell.get(cell) or self._decode_cell(cell)
        self._byte_count += self._row_bytes + 2 * len(cells)
        return self._lanes.pack(scores)

    def _decode_cell(self, cell: str) -> tuple[int, int]:
        decoded = self._scores_by_cell[cell] = self._score_cell(*self._table.decode_cell(cell))
        return decoded

    def _score_cell(self, language: str, log_probability: float) -> tuple[int, int]:
        """Return the lane of `language`, and the score of `log_probability` in that lane."""
        raise NotImplementedError

    def _pack_corrected_row(self, cells: str, corrections: Mapping[str, float]) -> int:
        """Return the packed scores of `cells`, with `corrections` in nats added by language."""
        raise NotImplementedError
