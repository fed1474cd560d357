"""Estimating a model's parameters from a corpus, or adding a corpus to existing parameters."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from gramtag.formats.labels import normalize_label
from gramtag.identifier.corpus import TextsByFrequency, TrainingCorpus, add_occurrences
from gramtag.identifier.count_table import Counts, CountTable, estimate_oov_rate
from gramtag.identifier.parameters import (
    ModelParameters,
    compute_character_bias,
    compute_smoothing,
    compute_statistics,
)
from gramtag.identifier.profiles import Posterior, compute_profile
from gramtag.identifier.settings import Settings
from gramtag.identifier.tokens import (
    PAIR,
    WORD,
    TokenType,
    extract_keys,
    get_ngram_types,
    get_token_weights,
    split_words,
)

PROFILE_LINE_COUNT = 30  # of each language
MAX_PROFILE_LINE_LENGTH = 150
PSEUDO_LINE_WORD_COUNT = 8  # random words that substitute for a line, if only counts are known


def estimate_parameters(
    corpus: TrainingCorpus, settings: Settings, start: ModelParameters | None
) -> ModelParameters:
    """Return the parameters of `corpus` plus those of `start`, without new profiles."""
    counts, smoothing = {}, {}
    for token_type in get_token_weights(settings):
        by_language = (
            (language, _count_tokens(texts, token_type, settings))
            for language, texts in corpus.iter_texts(token_type)
        )
        if start:
            table = _extend_table(start.counts[token_type], by_language, token_type)
        else:
            table = _build_table(by_language, len(corpus.words), token_type)
        counts[token_type] = table
        smoothing[token_type] = compute_smoothing(table, token_type, settings)
        if start and start.is_pretrained:  # its smoothing was tuned, and does not follow the rule
            rate = _get_smoothing_rate(start, token_type)
            smoothing[token_type] = {
                label: rate * (table.totals[label] or 1) for label in table.totals
            }

    statistics = dict(start.statistics) if start else {}
    extended = [language for language in statistics if language in corpus.words]
    previous_counts = _get_word_counts(start, extended) if start else {}
    for language, groups in corpus.words.items():
        word_counts = Counter(previous_counts.get(language, {}))
        for frequency, raw_tokens in groups.items():
            add_occurrences(word_counts, split_words(" ".join(raw_tokens)), frequency)
        updated = compute_statistics(word_counts, smoothing.get(WORD, {}).get(language, 1))
        previous = statistics.get(language, updated)
        statistics[language] = updated._replace(
            profile=previous.profile, prior=previous.prior, name=previous.name
        )
    with_biases = {
        language: statistics[language]._replace(
            character_bias=compute_character_bias(oov_rate, settings)
        )
        for language, oov_rate in counts[get_ngram_types(settings)[-1]].oov_rates.items()
    }
    corrections = start.corrections if start else {}
    return ModelParameters(settings, counts, smoothing, with_biases, corrections)


def _get_smoothing_rate(parameters: ModelParameters, token_type: TokenType) -> float:
    """Return the pseudo-count as a fraction of the total, which is the same for every language."""
    language, total = next(iter(parameters.counts[token_type].totals.items()))
    return parameters.smoothing[token_type][language] / (total or 1)


def _count_tokens(texts: TextsByFrequency, token_type: TokenType, settings: Settings) -> Counts:
    counts: Counter[str] = Counter()
    for frequency, group in texts.items():
        keys = chain.from_iterable(extract_keys(text, token_type, settings) for text in group)
        add_occurrences(counts, keys, frequency)
    return counts


def _build_table(
    by_language: Iterable[tuple[str, Counts]], language_count: int, token_type: TokenType
) -> CountTable:
    if token_type == PAIR:  # nine bigrams in ten occur at most once in each language: drop them
        bigrams = dict(by_language)
        repeated = {
            key for counts in bigrams.values() for key, count in counts.items() if count > 1
        }
        by_language = [
            (language, {key: counts[key] for key in filter(repeated.__contains__, counts)})
            for language, counts in bigrams.items()
        ]
    return CountTable.from_counts(by_language, language_count)


def _extend_table(
    table: CountTable, additions: Iterable[tuple[str, Counts]], token_type: TokenType
) -> CountTable:
    by_language = table.to_dicts()
    # The pretrained OOV rates are not Good-Turing estimates, so their ratio to those is preserved.
    scales = {
        language: table.oov_rates[language] / estimate_oov_rate(counts.values())
        for language, counts in by_language.items()
    }
    for language, added in additions:
        counts = by_language.setdefault(language, {})
        counts.update({key: counts.get(key, 0) + count for key, count in added.items()})
    ordered = sorted(by_language.items(), key=lambda item: normalize_label(item[0]))
    table = _build_table(ordered, len(ordered), token_type)
    return table.replace_oov_rates(
        {
            language: min(0.99, oov_rate * scales.get(language, 1))
            for language, oov_rate in table.oov_rates.items()
        }
    )


def _get_word_counts(parameters: ModelParameters, languages: list[str]) -> Mapping[str, Counts]:
    """Return the word counts of `languages`, or their letter counts if the model has no words."""
    if WORD in parameters.counts and languages:
        return parameters.counts[WORD].select_languages(languages).to_dicts()
    return {language: parameters.statistics[language].letters for language in languages}


def add_profiles(
    parameters: ModelParameters,
    lines: Mapping[str, Iterable[str]],
    compute_posterior: Callable[[str], Posterior],
) -> ModelParameters:
    """Return `parameters` with a profile for each language that has new `lines` or no profile.

    An existing profile has the same weight as that of the new lines.
    """
    if parameters.settings.other_threshold is not None:
        return parameters
    statistics = dict(parameters.statistics)
    texts = {
        language: sorted(lines.get(language, ()))
        for language, entry in statistics.items()
        if language in lines or entry.profile is None
    }
    without_lines = [language for language in texts if not texts[language]]
    for language, word_counts in _get_word_counts(parameters, without_lines).items():
        texts[language] = _generate_pseudo_lines(word_counts) if word_counts else []
    for language, candidates in texts.items():
        sample = random.Random(0).sample(candidates, min(PROFILE_LINE_COUNT, len(candidates)))
        added = compute_profile(
            compute_posterior(line[:MAX_PROFILE_LINE_LENGTH]) for line in sample
        )
        profile = compute_profile([statistics[language].profile or {}, added])
        statistics[language] = statistics[language]._replace(profile=profile)
    return parameters._replace(statistics=statistics)


def _generate_pseudo_lines(word_counts: Counts) -> list[str]:
    words = sorted(word_counts)
    weights = [word_counts[word] for word in words]
    drawn = random.Random(0).choices(words, weights, k=PROFILE_LINE_COUNT * PSEUDO_LINE_WORD_COUNT)
    return [" ".join(drawn[start::PROFILE_LINE_COUNT]) for start in range(PROFILE_LINE_COUNT)]
