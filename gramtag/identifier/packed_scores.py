"""Log probabilities, and their sums for all languages at once.

Only differences between scores matter, so a packed row stores each language's weighted distance
above the table's lowest entry. Under automatic smoothing that is 0 wherever the token is unseen.
The values are fixed-point lanes of one int: see gramtag/packed_vector.py.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import override

from gramtag.cache import Cache
from gramtag.identifier.parameters import LanguageStatistics
from gramtag.identifier.probability_table import TokenTypeTable
from gramtag.identifier.row_cache import RowCache
from gramtag.identifier.tokens import MAX_WORD_LENGTH, split_words
from gramtag.packed_vector import VectorPacker

EXACT_STEPS_PER_NAT = 1 << 28  # in a 64-bit lane, which then holds the sum of millions of tokens
MAX_NARROW_TOKEN_STEPS = 2048  # that one token may add to a 16-bit lane
MAX_CACHED_LANES = 1 << 20  # in each of the small caches of words and letters


class ScorePacker:
    """Each language's lane in a packed int, and the unit of the scores in those lanes."""

    def __init__(self, languages: list[str], steps_per_nat: int, max_token_score: float) -> None:
        """Use 16-bit lanes if `max_token_score * steps_per_nat` is small, else 64-bit ones."""
        is_narrow = max_token_score * steps_per_nat < MAX_NARROW_TOKEN_STEPS
        bits, self.steps_per_nat = (16, steps_per_nat) if is_narrow else (64, EXACT_STEPS_PER_NAT)
        self.max_token_steps = int(max_token_score * self.steps_per_nat) + 3  # with rounding
        self.lanes = VectorPacker(len(languages), bits)
        self._wide_lanes = VectorPacker((len(languages) + 1) // 2, 32)
        self._even_lane_mask = 0xFFFF * self._wide_lanes.ones
        self.language_indices = {language: index for index, language in enumerate(languages)}

    def pack(self, scores: Iterable[float]) -> int:
        """Return one int that contains `scores`, which are in nats and in language order."""
        return self.lanes.pack([round(self.steps_per_nat * score) for score in scores])

    def select_sums(self, sums: Sequence[int], languages: list[str]) -> Sequence[int]:
        """Return the elements of `sums` that belong to `languages`."""
        if len(languages) == len(sums):
            return sums
        return [sums[self.language_indices[language]] for language in languages]

    def sum_rows(self, rows: list[int]) -> Sequence[int]:
        """Return each language's sum over packed `rows`, even if it exceeds a 16-bit lane.

        Rows are added in groups that cannot overflow. The even and odd lanes of those partial sums
        are then added separately, so that each has 32 bits.
        """
        group_size = self.lanes.mask // self.max_token_steps
        if len(rows) <= group_size or self.steps_per_nat == EXACT_STEPS_PER_NAT:
            return self.lanes.unpack(sum(rows))
        groups = [
            sum(rows[start : start + group_size]) for start in range(0, len(rows), group_size)
        ]
        language_count = len(self.language_indices)
        sums = [0] * (language_count + language_count % 2)
        for parity in 0, 1:
            lanes = [group >> 16 * parity & self._even_lane_mask for group in groups]
            sums[parity::2] = self._wide_lanes.unpack(sum(lanes))
        return sums[:language_count]


class PackedRows(RowCache):
    """The weighted scores of each token key, in the units and lanes of `packer`."""

    def __init__(self, table: TokenTypeTable, packer: ScorePacker) -> None:
        unseen_row = packer.pack(
            table.weight * (log_probability - table.min_log_probability)
            for log_probability in table.unseen_log_probabilities.values()
        )
        super().__init__(table, packer.lanes, unseen_row)
        self._packer = packer

    def get_gains(self, keys: Iterable[str], language: str) -> list[float]:
        """Return each token's log probability in `language`, above that of an unseen token."""
        packer, lane = self._packer, self._packer.language_indices[language]
        shift, unseen = packer.lanes.bits * lane, self._unseen_scores[lane]
        mask, unit = packer.lanes.mask << shift, packer.steps_per_nat * self._table.weight
        rows = map(self.__getitem__, keys)
        return [(((row & mask) >> shift) - unseen) / unit if row else 0.0 for row in rows]

    def select_observed(self, keys: Collection[str], language: str) -> set[str]:
        """Return those of `keys` that have a count in `language`."""
        corrected = self._table.corrections.keys() & keys  # whose gains do not show that
        return set(compress(keys, self.get_gains(keys, language))) - corrected | {
            key for key in corrected if self._table.counts.get_count(key, language)
        }

    @override
    def _score_cell(self, language: str, log_probability: float) -> tuple[int, int]:
        """Return the lane of `language`, and a value there that is above the unseen value."""
        table, packer = self._table, self._packer
        gain = log_probability - table.unseen_log_probabilities[language]
        lane = packer.language_indices[language]
        steps = max(1, round(packer.steps_per_nat * table.weight * gain))
        return lane, self._unseen_scores[lane] + steps

    @override
    def _pack_corrected_row(self, cells: str, corrections: Mapping[str, float]) -> int:
        packer, unit = self._packer, self._packer.steps_per_nat * self._table.weight
        steps = {language: round(unit * change) for language, change in corrections.items()}
        offset = max(0, -min(steps.values(), default=0))  # lanes are unsigned
        row = self._pack_row(cells) + offset * packer.lanes.ones
        for language, step in steps.items():
            row += step << packer.lanes.bits * packer.language_indices[language]
        return row


class CharacterBiases:
    """The packed low-resource biases. A language gets one only if it knows the word's initial."""

    def __init__(self, statistics: list[LanguageStatistics], packer: ScorePacker) -> None:
        self._is_enabled = any(language.character_bias for language in statistics)
        self._by_length: Cache[int, int] = Cache(
            lambda length: packer.pack([length * entry.character_bias for entry in statistics]),
            MAX_WORD_LENGTH,
        )
        self._mask_by_initial: Cache[str, int] = Cache(
            lambda letter: packer.lanes.pack(
                [packer.lanes.mask if letter in entry.letters else 0 for entry in statistics]
            ),
            MAX_CACHED_LANES // len(statistics),
        )

    def get_rows(self, line: str) -> list[int]:
        """Return one packed row for each distinct word of a normalized line."""
        if not self._is_enabled:
            return []
        by_length, mask_by_initial = self._by_length, self._mask_by_initial
        return [
            by_length[len(word) + 1] & mask_by_initial[word[0]] for word in set(split_words(line))
        ]
