"""The fast path: it labels an easy text from a sample of its words, or else abstains.

Each whitespace token is normalized and looked up once, and cached as one int with a byte for each
language: log(1 + count / smoothing), rounded to whole nats. Adding those ints sums every language
at once, and `bytes.translate` then sorts the sums, so no Python loop runs over languages.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple, override

from gramtag.cache import Cache
from gramtag.identifier.normalization import Normalizer
from gramtag.identifier.parameters import DEFAULT_WEIGHT_SUM, ModelParameters
from gramtag.identifier.probability_table import TokenTypeTable
from gramtag.identifier.row_cache import RowCache
from gramtag.identifier.sampling import WINDOW_LENGTH, split_windows
from gramtag.identifier.scores import Prediction
from gramtag.identifier.settings import DEFAULT_MARGIN
from gramtag.identifier.tokens import (
    MEAN_WORD_LENGTH,
    is_single_letter,
    split_words,
)
from gramtag.packed_vector import VectorPacker

# The larger sample is tried if the smaller one is not decisive, and needs less of the margin.
SMALL_SAMPLE_SIZE, LARGE_SAMPLE_SIZE, LARGE_SAMPLE_MARGIN_FACTOR = 8, 20, 0.8
MAX_TOKEN_SCORE = 10
MAX_BASE_SCORE = 255 - MAX_TOKEN_SCORE * LARGE_SAMPLE_SIZE  # so that no sum overflows its byte
MIN_GAIN_RATIO = 0.35  # of a sample's score to what its language's own text scores
# Half of a sample is foreign if its gain ratio is lower, and another language leads by this margin.
MIN_HALF_GAIN_RATIO, FOREIGN_HALF_MARGIN = 0.6, 4
CONFUSABLE_MARGIN_FACTOR = 2  # for a language that training confused with another
WINDOW_COUNT = 4  # of a long text
MAX_SHORT_TEXT_LENGTH = 3 * WINDOW_LENGTH
MAX_MEAN_TOKEN_LENGTH = 10  # a text with longer tokens may be in an unspaced script
MIN_WORD_COUNT = 3  # fewer are not enough evidence to outweigh the priors
CALIBRATION_SCALE = 2.5  # log odds = this * a difference in nats / sqrt(the number of words)
MAX_LOG_ODDS = 10  # a language that is further behind has probability 0

# Byte 0 of a row counts the sample's words, and byte i + 1 is the score of language i.
_WORD_COUNT_MASK, _UNKNOWN_WORD_ROW = 0xFF, 1
_ALL_BYTES = bytes(range(256))


class SampleScores(NamedTuple):
    """The scores of a sample of tokens, on which one language leads decisively."""

    label: str
    margin: int  # over the runner-up
    sums: bytes  # a row
    tokens: Collection[str]


class _RawTokenRows(RowCache):
    """The row of each whitespace token. That of a token with several words is its longest's."""

    def __init__(self, table: TokenTypeTable, normalizer: Normalizer) -> None:
        unseen = table.unseen_log_probabilities
        lanes = VectorPacker(1 + len(unseen), bits=8)
        scores = (_round_score(value - table.min_log_probability) for value in unseen.values())
        super().__init__(table, lanes, lanes.pack([1, *scores]))
        self._extract_words = normalizer.extract_words
        self._lane_by_language = {language: lane for lane, language in enumerate(unseen, 1)}

    @override
    def _build_row(self, key: str) -> int:
        if not (words := self._extract_words(key)):
            return 0
        word = words[0] if len(words) == 1 else max(words, key=len)
        if len(word) == 1 and is_single_letter(word):
            return _UNKNOWN_WORD_ROW
        return super()._build_row(word) or _UNKNOWN_WORD_ROW

    @override
    def _score_cell(self, language: str, log_probability: float) -> tuple[int, int]:
        gain = log_probability - self._table.min_log_probability
        return self._lane_by_language[language], _round_score(gain)

    @override
    def _pack_corrected_row(self, cells: str, corrections: Mapping[str, float]) -> int:
        scores = self._lanes.unpack(self._pack_row(cells))
        observed = dict(map(self._table.decode_cell, cells))
        for language, correction in corrections.items():
            uncorrected = observed.get(language, self._table.unseen_log_probabilities[language])
            lane, scores[lane] = self._score_cell(language, uncorrected + correction)
        return self._lanes.pack(scores)


class FastPath:
    """The fast path of one model, whose `table` of words must have a weight."""

    def __init__(
        self, parameters: ModelParameters, table: TokenTypeTable, normalizer: Normalizer
    ) -> None:
        self._labels = ["", *parameters.statistics]  # by lane
        self._indices = {label: index for index, label in enumerate(parameters.statistics)}
        self._get_row = _RawTokenRows(table, normalizer).__getitem__
        margin = (parameters.settings.clear_lead or DEFAULT_MARGIN) / table.weight
        confusable = set().union(*table.corrections.values())  # only those have corrections
        self._min_margins = [
            margin * (CONFUSABLE_MARGIN_FACTOR if label in confusable else 1)
            for label in self._labels
        ]
        statistics = parameters.statistics.values()
        self._expected_gains = [0.0, *(entry.expected_gain or 1.0 for entry in statistics)]
        # A base row has the priors, and the words' part of the low-resource bias on so many words.
        priors = [prior / table.weight for prior in parameters.get_relative_priors()]
        biases = [
            entry.character_bias * MEAN_WORD_LENGTH / DEFAULT_WEIGHT_SUM for entry in statistics
        ]
        self._base_rows: Cache[int, tuple[int, bytes, int]]
        self._base_rows = Cache(lambda count: _pack_base_row(priors, biases, count), limit=256)
        self._odds_by_distance = Cache(_compute_odds_by_distance, limit=256)

    def classify_text(self, text: str) -> SampleScores | None:
        """Return the decisive scores of `text`, if any. Most windows of a long text must agree."""
        if len(text) <= MAX_SHORT_TEXT_LENGTH:
            return self.classify_window(text)
        results = list(filter(None, map(self.classify_window, split_windows(text, WINDOW_COUNT))))
        if 2 * len(results) > WINDOW_COUNT and len({result.label for result in results}) == 1:
            return max(results, key=lambda result: result.margin)
        return None

    def classify_window(self, text: str) -> SampleScores | None:
        """Return the scores of a sample of `text` if they are decisive, and otherwise None."""
        tokens = text.split()
        if len(text) > MAX_MEAN_TOKEN_LENGTH * len(tokens):
            tokens = split_words(text)
        if len(tokens) > SMALL_SAMPLE_SIZE:
            if scores := self._score_sample(tokens[:: len(tokens) // (SMALL_SAMPLE_SIZE + 1) + 1]):
                return scores
            if (count := len(tokens)) > LARGE_SAMPLE_SIZE:
                size = LARGE_SAMPLE_SIZE
                tokens = [tokens[index * count // size] for index in range(size)]
        return self._score_sample(tokens, LARGE_SAMPLE_MARGIN_FACTOR)

    def _score_sample(self, sample: list[str], margin_factor: float = 1) -> SampleScores | None:
        rows = list(map(self._get_row, dict.fromkeys(sample)))
        middle = len(rows) // 2
        first_half, second_half = sum(rows[:middle]), sum(rows[middle:])
        total = first_half + second_half
        if (word_count := total & _WORD_COUNT_MASK) < MIN_WORD_COUNT:
            return None
        base_row, base_scores, cutoff = self._base_rows[word_count]
        sums = (total + base_row).to_bytes(len(base_scores), "little")
        distinct = _sort_distinct(sums)
        if (best := distinct[-1]) <= cutoff or sums.count(best) > 1:
            return None
        lane, margin = sums.index(best), best - max(cutoff, distinct[-2])
        min_gain = MIN_GAIN_RATIO * self._expected_gains[lane] * word_count
        if (
            margin < margin_factor * self._min_margins[lane]
            or best - base_scores[lane] < min_gain
            or self._is_foreign(first_half, lane)
            or self._is_foreign(second_half, lane)
        ):
            return None
        return SampleScores(self._labels[lane], margin, sums, sample)

    def _is_foreign(self, row: int, lane: int) -> bool:
        """Return True if the words of `row` score low in `lane`, and clearly higher in another."""
        score, word_count = row >> 8 * lane & 0xFF, row & _WORD_COUNT_MASK
        if score >= MIN_HALF_GAIN_RATIO * self._expected_gains[lane] * word_count:
            return False
        scores = row.to_bytes(len(self._labels), "little")[1:]
        return _sort_distinct(scores)[-1] - score >= FOREIGN_HALF_MARGIN

    def rank_labels(
        self, scores: SampleScores, languages: list[str], limit: int | None
    ) -> list[Prediction]:
        """Return the `limit` most probable of `languages`, which include the winner."""
        sums = scores.sums[1:]
        if len(languages) < len(sums):
            sums = bytes([sums[self._indices[language]] for language in languages])
        totals, odds = _sort_distinct(sums)[::-1], self._odds_by_distance[scores.sums[0]]
        best, normalizer = totals[0], 0.0
        for total in totals:
            if not odds[best - total]:
                break
            normalizer += odds[best - total] * sums.count(total)
        ranking = []
        for total in totals:
            index = -1
            while (index := sums.find(total, index + 1)) >= 0:
                ranking.append(Prediction(languages[index], odds[best - total] / normalizer))
                if len(ranking) == limit:
                    return ranking
        return ranking


def _sort_distinct(values: bytes) -> bytes:
    """Return the distinct `values` in ascending order, by deleting the absent ones from all bytes.

    >>> _sort_distinct(b"banana")
    b'abn'
    """
    return _ALL_BYTES.translate(None, _ALL_BYTES.translate(None, values))


def _round_score(gain: float) -> int:
    return max(0, min(MAX_TOKEN_SCORE, round(gain)))


def _compute_odds_by_distance(word_count: int) -> list[float]:
    """Return the odds against the winner of a language that is 0, 1, 2... nats behind."""
    scale = CALIBRATION_SCALE / math.sqrt(word_count)
    log_odds = (scale * distance for distance in range(256))
    return [math.exp(-value) if value < MAX_LOG_ODDS else 0.0 for value in log_odds]


def _pack_base_row(
    priors: list[float], biases: list[float], word_count: int
) -> tuple[int, bytes, int]:
    """Return a base row as an int and as bytes, and the lowest sum to assume for a runner-up.

    That is the highest base score plus 1 for each word: a low-resource language may score so much
    on n-grams alone, for words that it never observed.
    """
    scores = [prior + word_count * bias for prior, bias in zip(priors, biases, strict=True)]
    lowest = min(scores)
    row = bytes([0, *(min(MAX_BASE_SCORE, round(score - lowest)) for score in scores)])
    return int.from_bytes(row, "little"), row, max(row) + word_count
