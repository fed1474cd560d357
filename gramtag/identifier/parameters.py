"""The learned parameters of a language model, which are what a saved model contains."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from gramtag.identifier.count_table import Counts, CountTable
from gramtag.identifier.settings import Settings
from gramtag.identifier.tokens import (
    PAIR,
    TokenType,
    count_characters,
    is_scorable,
    is_single_letter,
)

type Corrections = Mapping[str, Mapping[str, float]]  # by token key, then by language

MAX_CORRECTION = 5.0
PSEUDO_COUNT, PAIR_PSEUDO_COUNT = 0.03, 0.2  # for a language of median size, if smoothing is auto
MIN_HIGH_RESOURCE_CHARACTERS = 30_000  # about 300 sentences
OOV_LOSS_PER_CHARACTER = 4.4  # nats, if every token is unseen
DEFAULT_WEIGHT_SUM = 9  # the default token lengths plus the default word weight


class LanguageStatistics(NamedTuple):
    """A summary of the scorable words in one language's training text."""

    letters: dict[str, int]  # each letter's count, in units of the rarest word's count
    vocabulary_size: int
    word_coverage: float  # the expected fraction of a new text's characters in known words
    expected_gain: float  # the mean of log(1 + count / smoothing) over a new text's words
    character_bias: float = 0.0  # see `compute_character_bias`
    profile: Mapping[str, float] | None = None  # see rejection.py
    prior: float = 0.0  # added once to each score
    name: str = ""  # in English; only the pretrained languages have one

    @property
    def is_high_resource(self) -> bool:
        """True if there is enough training text to distinguish closely related languages."""
        return sum(self.letters.values()) >= MIN_HIGH_RESOURCE_CHARACTERS


class ModelParameters(NamedTuple):
    """The counts and statistics from which a model's probabilities follow."""

    settings: Settings
    counts: Mapping[TokenType, CountTable]
    smoothing: Mapping[TokenType, Mapping[str, float]]  # each language's pseudo-count
    statistics: Mapping[str, LanguageStatistics]  # by language, in label order
    corrections: Mapping[TokenType, Corrections]

    @property
    def is_pretrained(self) -> bool:
        """True if some of the languages come from the pretrained model."""
        return any(statistics.name for statistics in self.statistics.values())

    def select_languages(self, languages: Collection[str]) -> ModelParameters:
        """Return the parameters of `languages`, with no token or count of any other language."""

        def select[Value](by_language: Mapping[str, Value]) -> dict[str, Value]:
            return {key: value for key, value in by_language.items() if key in languages}

        counts, smoothing, corrections = {}, {}, {}
        for token_type, table in self.counts.items():
            counts[token_type] = table.select_languages(languages)
            smoothing[token_type] = select(self.smoothing[token_type])
            corrections[token_type] = {
                key: selected
                for key, row in self.corrections.get(token_type, {}).items()
                if key in counts[token_type].rows and (selected := select(row))
            }
        statistics = select(self.statistics)
        return ModelParameters(self.settings, counts, smoothing, statistics, corrections)

    def get_relative_priors(self) -> list[float]:
        """Return the languages' priors, shifted so that the lowest is 0."""
        priors = [statistics.prior for statistics in self.statistics.values()]
        lowest = min(priors)
        return [prior - lowest for prior in priors]


def compute_smoothing(
    table: CountTable, token_type: TokenType, settings: Settings
) -> dict[str, float]:
    """Return each language's pseudo-count.

    Automatic smoothing is proportional to the language's total, so that an unseen token has the
    same probability in every language.
    """
    rate = (
        PAIR_PSEUDO_COUNT if token_type == PAIR else PSEUDO_COUNT
    ) / table.compute_median_total()
    return {
        language: settings.smoothing or rate * (total or 1)
        for language, total in table.totals.items()
    }


def compute_character_bias(oov_rate: float, settings: Settings) -> float:
    """Return the low-resource correction: what a language adds to its score per character.

    A language with little training text has observed few of the tokens that it shares with a
    high-resource relative, so it would lose on its own sentences. The bias offsets the expected
    loss at `oov_rate`. Models with fewer or lighter tokens lose less, and so get less.
    """
    weight_ratio = (sum(settings.token_lengths) + settings.word_weight) / DEFAULT_WEIGHT_SUM
    return settings.fairness * OOV_LOSS_PER_CHARACTER * oov_rate * min(1.0, weight_ratio)


def compute_statistics(word_counts: Counts, smoothing: float) -> LanguageStatistics:
    """Return a language's statistics. Those of a new text are estimated by leave-one-out.

    >>> compute_statistics({"the": 4, "cat": 1, "42": 7}, smoothing=1).word_coverage
    0.75
    """
    words_by_count = defaultdict(list)
    for word in filter(is_scorable, word_counts):
        words_by_count[word_counts[word]].append(word)
    unit = min(words_by_count, default=1)
    letters: Counter[str] = Counter()
    total_characters, known_characters = 2.0 * unit, 0.5 * unit  # smoothed, so never 0 or 1
    total_gain = 0.0
    for count, words in sorted(words_by_count.items()):
        for letter, frequency in Counter("".join(words)).items():
            letters[letter] += round(count / unit * frequency)
        total_characters += count * count_characters(words)
        if count >= 2 * unit:
            known_words = [word for word in words if not is_single_letter(word)]
            known_characters += count * count_characters(known_words)
            total_gain += count * len(known_words) * math.log1p((count - unit) / smoothing)
    token_count = sum(count * len(words) for count, words in words_by_count.items()) or 1
    return LanguageStatistics(
        letters=dict(sorted(letters.items())),
        vocabulary_size=sum(map(len, words_by_count.values())),
        word_coverage=known_characters / total_characters,
        expected_gain=total_gain / token_count,
    )
