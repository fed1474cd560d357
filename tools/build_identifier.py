"""Rebuild the pretrained identifier:  python tools/build_identifier.py DATA MODEL

gramtag trains on each language's word frequency list. The model is then pruned to each language's
most frequent tokens, its counts are quantized, and each language gets a name and a prior. The
constants were chosen on dev data: news120's dev files, and the shortest sentences of EWT's.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import sources
from word_lists import (
    MAX_FORM_COUNT,
    Frequencies,
    WordList,
    build_word_lists,
    normalize_frequencies,
    round_frequencies,
    select_most_frequent,
)

from gramtag import LanguageIdentifier
from gramtag.identifier import storage
from gramtag.identifier.count_table import CountTable
from gramtag.identifier.parameters import (
    ModelParameters,
    compute_character_bias,
    compute_statistics,
)
from gramtag.identifier.settings import Settings
from gramtag.identifier.tokens import WORD, TokenType

SETTINGS = Settings(pair_weight=0.0, corrections=False, fairness=2.0)
TOKEN_LIMITS: dict[TokenType, tuple[int, int, int]] = {  # by the tier of a language's word list
    WORD: (18_000, 5_000, 1_200),
    4: (8_000, 5_000, 2_200),
    1: (8_000, 5_000, 2_500),
}
ENGLISH_LIMIT_FACTOR = 2.5  # English is nearly half of the web, and has many names
SMOOTHING_RATES: dict[TokenType, float] = {WORD: 1e-6, 4: 1.7e-6, 1: 1e-7}  # of a language's total
QUANTIZATION_BASE = 1.5  # counts are rounded to its powers, so that the file compresses well
MIN_LETTER_FREQUENCY = 1e-5
MAJOR_LANGUAGE_COUNT, MAJOR_WORD_COUNT = 10, 18_000  # see `discount_shared_words`
EVERYDAY_TEXT_LABELS = {"hi-Latn", "ru-Latn", "yue"}  # their lists are short, but not narrow
OOV_RATE_COEFFICIENTS = 0.03, 4.1  # the OOV rate is a + b / sqrt(the number of forms)

# The coefficients of `compute_prior`.
SPEAKER_WEIGHT, FORM_COUNT_WEIGHT, LOG_SHARE_WEIGHT, SQRT_SHARE_WEIGHT = 1.5, 2.5, 1.5, 8.0
MIN_SPEAKER_COUNT, MIN_WEB_SHARE = 100_000, 1e-4
SECOND_SCRIPT_FRACTION, SECONDARY_PRIOR = 0.05, -8.0
MOSTLY_SPOKEN_LABELS = {"yue"}  # whose speakers usually write another language
PRIOR_OFFSET = 34.0  # so that a language that a user adds, whose prior is 0, counts as mid-sized


def prune_counts(counts: Mapping[str, float], token_type: TokenType, limit: int) -> Frequencies:
    """Return the relative frequencies of a language's `limit` most frequent tokens."""
    frequencies = normalize_frequencies(select_most_frequent(counts, limit))
    minimum = MIN_LETTER_FREQUENCY if token_type == 1 else 0
    return {key: frequency for key, frequency in frequencies.items() if frequency >= minimum}


def discount_shared_words(
    lists: Mapping[str, WordList], web_shares: Mapping[str, float]
) -> Iterator[tuple[str, Frequencies]]:
    """Yield each label's frequencies; those of a narrow list, moved towards the major languages'.

    One text, such as the Bible, overestimates its names and loanwords, so that `Australia` would
    be Tok Pisin. A word that is rare in the major languages is shared by chance, and moves little.
    """
    rate, major_gains = SMOOTHING_RATES[WORD], dict[str, float]()
    for label in select_most_frequent(web_shares, MAJOR_LANGUAGE_COUNT):
        for word, frequency in prune_counts(
            lists[label].frequencies, WORD, MAJOR_WORD_COUNT
        ).items():
            major_gains[word] = max(math.log1p(frequency / rate), major_gains.get(word, 0))
    for label, (frequencies, tier) in lists.items():
        if tier and label not in EVERYDAY_TEXT_LABELS:
            frequencies = dict(frequencies)
            for word in frequencies.keys() & major_gains.keys():
                gain, major_gain = math.log1p(frequencies[word] / rate), major_gains[word]
                excess = max(0.0, gain - major_gain) * min(1.0, 2 * major_gain / gain)
                frequencies[word] = rate * math.expm1(gain - excess)
        yield label, round_frequencies(frequencies)


def quantize_frequencies(frequencies: Frequencies) -> Frequencies:
    """Return counts that are rounded powers of QUANTIZATION_BASE, of which the lowest is 1."""
    unit = min(frequencies.values())
    return {
        key: round(QUANTIZATION_BASE ** round(math.log(frequency / unit, QUANTIZATION_BASE)))
        for key, frequency in frequencies.items()
    }


def prune_table(
    table: CountTable, token_type: TokenType, lists: Mapping[str, WordList]
) -> CountTable:
    """Return `table` with only each language's most frequent tokens, and quantized counts."""
    by_label = {}
    for label, counts in table.to_dicts().items():
        limit = TOKEN_LIMITS[token_type][lists[label].tier]
        limit = round(limit * ENGLISH_LIMIT_FACTOR) if label == "en" else limit
        by_label[label] = quantize_frequencies(prune_counts(counts, token_type, limit))
    return CountTable.from_counts(by_label.items(), len(by_label))


def compute_prior(label: str, speaker_count: int, form_count: int, web_share: float) -> float:
    """Return the log prior of a language, in the units of a score."""
    is_second_script = "-" in label
    web_share *= SECOND_SCRIPT_FRACTION if is_second_script else 1
    terms = (
        SPEAKER_WEIGHT * math.log(max(MIN_SPEAKER_COUNT, speaker_count)),
        FORM_COUNT_WEIGHT * math.log(form_count),
        LOG_SHARE_WEIGHT * math.log(web_share + MIN_WEB_SHARE),
        SQRT_SHARE_WEIGHT * math.sqrt(web_share),
        SECONDARY_PRIOR if is_second_script or label in MOSTLY_SPOKEN_LABELS else 0.0,
    )
    return round(math.fsum(terms) - PRIOR_OFFSET, 1)


def build_parameters(lists: Mapping[str, WordList], data_directory: Path) -> ModelParameters:
    """Return the pretrained model's parameters."""
    languages = sources.read_languages(data_directory)
    web_shares = sources.read_web_shares(data_directory)
    pairs = discount_shared_words(lists, web_shares)
    # With a threshold, training does not consult the pretrained model that is being replaced.
    unpruned = LanguageIdentifier.train(pairs, SETTINGS, other_threshold=1.0).parameters
    # Good-Turing needs the singletons that a truncated list lacks, so its size sets the OOV rate.
    form_counts = {label: min(MAX_FORM_COUNT, len(lists[label].frequencies)) for label in lists}
    base_rate, slope = OOV_RATE_COEFFICIENTS
    oov_rates = {
        label: round(base_rate + slope / form_counts[label] ** 0.5, 4)
        for label in unpruned.statistics
    }
    tables, smoothing = {}, {}
    for token_type, table in unpruned.counts.items():
        pruned = prune_table(table, token_type, lists)
        tables[token_type], rate = pruned.replace_oov_rates(oov_rates), SMOOTHING_RATES[token_type]
        smoothing[token_type] = {label: rate * total for label, total in pruned.totals.items()}
    statistics = {}
    for label, word_counts in tables[WORD].to_dicts().items():
        tag = label.partition("-")[0]
        entry, language = compute_statistics(word_counts, smoothing[WORD][label]), languages[tag]
        web_share = web_shares.get(tag, 0.0)
        statistics[label] = entry._replace(
            expected_gain=round(entry.expected_gain, 3),  # its last digits vary by platform
            character_bias=compute_character_bias(oov_rates[label], SETTINGS),
            profile={tag: 1.0},
            prior=compute_prior(label, language.speaker_count, form_counts[label], web_share),
            name=language.name,
        )
    return ModelParameters(SETTINGS, tables, smoothing, statistics, {})


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    word_lists = build_word_lists(sources.read_sources(directory))
    storage.save_parameters(build_parameters(word_lists, directory), sys.argv[2])
