"""Every language's counts of one token type, stored compactly.

A cell is a (language, count) pair. Most tokens are rare, so there are few distinct cells. They are
numbered, and a token's row is a short string whose code points are the numbers of its cells.
"""

import sys
from bisect import bisect
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from typing import Self

from gramtag.progress import report_progress

type Counts = Mapping[str, float]  # by token key


class CountTable:
    """The counts of one token type.

    >>> table = CountTable.from_counts([("en", {"the": 3, "die": 1}), ("de", {"die": 4})], 2)
    >>> table.get_count("die", "de"), table.get_count("the", "de"), table.totals
    (4, 0, {'en': 4, 'de': 4})
    """

    def __init__(
        self,
        rows: Mapping[str, str],  # by token key; the keys are the vocabulary
        distinct_counts: dict[str, list[float]],  # by language, ascending from 0
        totals: dict[str, float],
        oov_rates: dict[str, float],  # the expected fraction of unseen tokens in a new text
    ) -> None:
        self.rows, self.distinct_counts = rows, distinct_counts
        self.totals, self.oov_rates = totals, oov_rates
        self.cells = [
            (language, count) for language, counts in distinct_counts.items() for count in counts
        ]
        offsets = accumulate(map(len, distinct_counts.values()), initial=0)
        self.zero_cell_indices = dict(zip(distinct_counts, offsets, strict=False))

    @classmethod
    def from_counts(cls, by_language: Iterable[tuple[str, Counts]], language_count: int) -> Self:
        """Build a table from (language, counts) pairs, which are consumed one at a time."""
        rows: dict[str, str] = {}
        distinct_counts: dict[str, list[float]] = {}
        totals: dict[str, float] = {}
        oov_rates: dict[str, float] = {}
        for language, counts in by_language:
            report_progress(f"counting {language}", len(totals), language_count)
            if len(set(counts.values())) >= sys.maxunicode // language_count:
                # There would be more cells than code points, so round to two digits.
                counts = {key: float(f"{count:.2g}") for key, count in counts.items()}
            offset = sum(map(len, distinct_counts.values()))
            distinct = distinct_counts[language] = sorted({0, *counts.values()})
            cell_by_count = {count: chr(index) for index, count in enumerate(distinct, offset)}
            for key, count in counts.items():
                rows[key] = rows.get(key, "") + cell_by_count[count]
            totals[language] = sum(counts.values())
            oov_rates[language] = estimate_oov_rate(counts.values())
        return cls(rows, distinct_counts, totals, oov_rates)

    def get_count(self, key: str, language: str) -> float:
        """Return how often the token `key` was observed in `language`."""
        row = self.rows.get(key, "")
        index = bisect(row, chr(self.zero_cell_indices[language]))
        cell_language, count = self.cells[ord(row[index])] if index < len(row) else (None, 0)
        return count if cell_language == language else 0

    def compute_median_total(self) -> float:
        """Return the median of the languages' totals, each in units of its lowest count."""
        totals = sorted(
            total / self.distinct_counts[language][1]
            for language, total in self.totals.items()
            if total
        )
        return totals[len(totals) // 2] if totals else 1.0

    def to_dicts(self) -> dict[str, dict[str, float]]:
        """Return the counts by language and token key."""
        by_language: dict[str, dict[str, float]] = {language: {} for language in self.totals}
        targets = {
            chr(index): (by_language[language], count)
            for index, (language, count) in enumerate(self.cells)
        }
        for key, row in self.rows.items():
            for counts, count in map(targets.__getitem__, row):
                counts[key] = count
        return by_language

    def select_languages(self, languages: Collection[str]) -> CountTable:
        """Return the table of `languages` alone, which must be in this table's order."""
        retained = (index for index, cell in enumerate(self.cells) if cell[0] in languages)
        renumbering: dict[int, int | None] = dict.fromkeys(range(len(self.cells)))
        renumbering.update((index, new_index) for new_index, index in enumerate(retained))
        return CountTable(
            {key: cells for key, row in self.rows.items() if (cells := row.translate(renumbering))},
            {language: self.distinct_counts[language] for language in languages},
            {language: self.totals[language] for language in languages},
            {language: self.oov_rates[language] for language in languages},
        )

    def replace_oov_rates(self, oov_rates: dict[str, float]) -> CountTable:
        """Return a table with the same counts and these `oov_rates`."""
        return CountTable(self.rows, self.distinct_counts, self.totals, oov_rates)


def estimate_oov_rate(counts: Collection[float]) -> float:
    """Return the Good-Turing estimate of the unseen mass: the relative frequency of singletons.

    A singleton is any count under twice the lowest, so that scaling the counts changes nothing.

    >>> estimate_oov_rate([1, 1, 6]), estimate_oov_rate([10, 10, 60])
    (0.3, 0.3)
    """
    unit = min(counts, default=1)
    singleton_mass = sum(count for count in counts if count < 2 * unit)
    return (singleton_mass + unit) / (sum(counts) + 2 * unit)  # smoothed, so never 0 or 1
