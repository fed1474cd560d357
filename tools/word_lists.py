"""Checking each language's sources, and merging them into one word frequency list."""

import heapq
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from romanization import romanize_hindi, romanize_russian
from sources import Source

from gramtag.identifier.normalization import Normalizer
from gramtag.identifier.settings import Settings
from gramtag.identifier.tokens import is_scorable

type Frequencies = dict[str, float]

MAX_FORM_COUNT = 30_000  # a larger source gets no more weight
BROAD_COLLECTIONS = {"subtitles", "wordfreq", "wide75"}  # only widely written languages have these
MIN_LARGE_FORM_COUNT = 15_000
UNACCENTED_WEIGHT, UNACCENTED_WORD_COUNT = 0.15, 3000  # for frequent words typed without accents
MIN_SOURCE_SIMILARITY = 0.28  # to another source of the same language
MIN_DUPLICATE_SIMILARITY, MIN_DUPLICATE_RATIO = 0.98, 1.5  # to another language's source
ENGLISH_WORD_COUNT, ENGLISH_WEIGHT = 18_000, 0.05  # in the romanized Hindi list
MIN_HINDI_RATIO = 20  # of such a word's romanized frequency to its English one, to be retained


class WordList(NamedTuple):
    """One language's normalized words, with frequencies that sum to 1."""

    frequencies: Frequencies
    tier: int  # 0 if widely written, 1 if over MIN_LARGE_FORM_COUNT forms, and 2 otherwise


def normalize_frequencies(frequencies: Mapping[str, float]) -> Frequencies:
    """Return `frequencies` scaled to sum to 1."""
    total = math.fsum(frequencies.values())
    return {word: frequency / total for word, frequency in frequencies.items()}


def select_most_frequent(frequencies: Mapping[str, float], limit: int) -> Frequencies:
    """Return the `limit` most frequent entries. A tie goes to the shorter word."""
    ranked = heapq.nsmallest(limit, frequencies, lambda word: (-frequencies[word], len(word), word))
    return {word: frequencies[word] for word in ranked}


def normalize_source(source: Source, normalize: Normalizer) -> Source:
    """Return `source` with the relative frequencies of its normalized, scorable words."""
    frequencies: Frequencies = defaultdict(float)
    for form, frequency in source.frequencies.items():
        if frequency > 0:
            for word in filter(is_scorable, normalize(form).split()):
                frequencies[word] += frequency
    return source._replace(frequencies=normalize_frequencies(frequencies))


def compute_fingerprint(source: Source) -> Frequencies:
    """Return a unit vector over the most frequent character trigrams of `source`."""
    trigrams: Frequencies = defaultdict(float)
    for word, frequency in select_most_frequent(source.frequencies, 1000).items():
        for start in range(len(word)):
            trigrams[f" {word} "[start : start + 3]] += frequency
    frequencies = normalize_frequencies(select_most_frequent(trigrams, 300))
    return {trigram: math.sqrt(frequency) for trigram, frequency in frequencies.items()}


def validate_sources(sources_by_label: Mapping[str, list[Source]]) -> None:
    """Raise ValueError if a source is unlike its language's other sources, or copies another's.

    Similarity is the Bhattacharyya coefficient of two trigram distributions.
    """
    fingerprints = {
        (label, f"{source.collection}/{source.name}"): compute_fingerprint(source)
        for label, sources in sources_by_label.items()
        for source in sources
    }
    postings = defaultdict(list)
    for key, fingerprint in fingerprints.items():
        for trigram, value in fingerprint.items():
            postings[trigram].append((key, value))
    errors = []
    for (label, name), fingerprint in fingerprints.items():
        similarities: dict[tuple[str, str], float] = defaultdict(float)
        for trigram, value in fingerprint.items():
            for key, other_value in postings[trigram]:
                similarities[key] += value * other_value
        del similarities[label, name]
        best = {True: 0.0, False: 0.0}  # by whether the other source has the same label
        for (other_label, _), similarity in similarities.items():
            best[other_label == label] = max(best[other_label == label], similarity)
        is_duplicate = best[False] > max(MIN_DUPLICATE_SIMILARITY, MIN_DUPLICATE_RATIO * best[True])
        if len(sources_by_label[label]) > 1 and (
            best[True] < MIN_SOURCE_SIMILARITY or is_duplicate
        ):
            errors.append(
                f"{name}: similarity {best[True]:.2f} to the other sources of {label!r},"
                f" and {best[False]:.2f} to another language's"
            )
    if errors:
        raise ValueError("\n".join(["these sources may be in the wrong language:", *errors]))


@cache
def get_script(letter: str) -> str:
    """Return the script of `letter`. Chinese and Japanese writing count as one."""
    name = unicodedata.name(letter, "").partition(" ")[0].partition("-")[0]
    return "CJK" if name in ("HIRAGANA", "KATAKANA", "IDEOGRAPHIC") else name


def filter_main_script(lists: list[Mapping[str, float]]) -> list[Frequencies]:
    """Return `lists` without the words that have no letter of their most frequent script."""
    script_mass: Frequencies = defaultdict(float)
    for word, frequency in (item for words in lists for item in words.items()):
        script_mass[get_script(word[0])] += frequency
    main_script = max(script_mass, key=script_mass.__getitem__)
    filtered = (
        {word: words[word] for word in words if main_script in map(get_script, word)}
        for words in lists
    )
    return [normalize_frequencies(words) for words in filtered if math.fsum(words.values()) > 0.5]


def strip_accents(word: str) -> str:
    """Return `word` as it is typed on an English keyboard; unchanged if that is impossible."""
    letters = unicodedata.normalize("NFD", word.replace("ł", "l").replace("đ", "d"))
    stripped = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return stripped if stripped.isascii() else word


def round_frequencies(frequencies: Mapping[str, float]) -> Frequencies:
    """Return relative frequencies to two digits, so that they are the same on every platform."""
    normalized = normalize_frequencies(frequencies)
    return {word: float(f"{value:.2g}") for word, value in normalized.items() if value > 1e-9}


def merge_sources(sources: list[Source]) -> WordList:
    """Mix one language's `sources`, each weighted by the square root of its size."""
    merged: Frequencies = defaultdict(float)
    for words in filter_main_script([source.frequencies for source in sources]):
        weight = math.sqrt(min(len(words), MAX_FORM_COUNT))
        for word, frequency in words.items():
            merged[word] += frequency * weight
    if BROAD_COLLECTIONS.isdisjoint(source.collection for source in sources):
        return WordList(round_frequencies(merged), 1 if len(merged) > MIN_LARGE_FORM_COUNT else 2)
    for word, frequency in select_most_frequent(merged, UNACCENTED_WORD_COUNT).items():
        if strip_accents(word) != word:
            merged[strip_accents(word)] += UNACCENTED_WEIGHT * frequency
    return WordList(round_frequencies(merged), 0)


def romanize_list(
    word_list: WordList, romanize: Callable[[str], list[tuple[float, str]]]
) -> Frequencies:
    """Return the frequencies of the romanized spellings of the words in `word_list`."""
    frequencies: Frequencies = defaultdict(float)
    for word, frequency in select_most_frequent(word_list.frequencies, MAX_FORM_COUNT).items():
        for weight, spelling in romanize(word):
            if spelling.isascii() and spelling.isalpha():
                frequencies[spelling] += weight * frequency
    return normalize_frequencies(frequencies)


def build_romanized_hindi(lists: Mapping[str, WordList]) -> Frequencies:
    """Mix the attested and the rule-based romanizations equally, with a little English.

    The attested text is about half English, which at that weight would attract English texts.
    """
    english = select_most_frequent(lists["en"].frequencies, ENGLISH_WORD_COUNT)
    generated = romanize_list(lists["hi"], romanize_hindi)
    attested = {
        word: frequency
        for word, frequency in lists["hi-Latn"].frequencies.items()
        if generated.get(word, 0) >= english.get(word, 0)
    }
    generated = {
        word: frequency
        for word, frequency in generated.items()
        if word in attested or frequency > MIN_HINDI_RATIO * english.get(word, 0)
    }
    mixture: Frequencies = defaultdict(float)
    for words in attested, generated:
        for word, frequency in normalize_frequencies(words).items():
            mixture[word] += frequency
    for word, frequency in english.items():
        mixture[word] += ENGLISH_WEIGHT * frequency
    return mixture


def build_word_lists(sources_by_label: Mapping[str, list[Source]]) -> dict[str, WordList]:
    """Return each label's word list."""
    normalize = Normalizer(Settings())
    normalized = {
        label: [normalize_source(source, normalize) for source in sources]
        for label, sources in sources_by_label.items()
    }
    validate_sources(normalized)
    lists = {label: merge_sources(sources) for label, sources in normalized.items()}
    lists["hi-Latn"] = WordList(round_frequencies(build_romanized_hindi(lists)), 1)
    lists["ru-Latn"] = WordList(round_frequencies(romanize_list(lists["ru"], romanize_russian)), 1)
    return lists
