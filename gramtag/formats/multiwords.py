"""Multiword tokens: a token of the text that consists of several words, as French `du` is `de le`.

CoNLL-U gives each one a range line. In memory, a sentence is a list that may carry its ranges.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gramtag.formats.unicode import normalize_unicode

type Multiwords = dict[str, list[str]]  # the words of each token
type TaggedCorpus = Sequence[Sequence[tuple[str, str]]]

MIN_SPLIT_SURPLUS = 3  # split minus unsplit occurrences that rule out an annotation error
MIN_SUFFIX_SPLIT_RATE = 0.05
MAX_SUFFIX_LENGTH = 9


class TokenRange(NamedTuple):
    """A token, and the slice of its sentence's words that it represents."""

    start: int
    end: int
    token: str


class SentenceWithRanges[Item](list[Item]):
    """A sentence that contains multiword tokens."""

    def __init__(self, items: Iterable[Item] = (), ranges: Sequence[TokenRange] = ()) -> None:
        super().__init__(items)
        self.ranges = ranges


def attach_ranges[Item](items: list[Item], ranges: Sequence[TokenRange]) -> list[Item]:
    """Return `items` as a sentence that carries `ranges`, or unchanged if there are none."""
    return SentenceWithRanges(items, ranges) if ranges else items


def get_ranges(sentence: Sequence[object]) -> Sequence[TokenRange]:
    """Return the ranges of the multiword tokens in `sentence`."""
    return sentence.ranges if isinstance(sentence, SentenceWithRanges) else ()


def iter_tokens(words: Sequence[str]) -> Iterator[TokenRange]:
    """Yield a range for every token of the sentence `words`, including single-word tokens."""
    ranges_by_start = {token_range.start: token_range for token_range in get_ranges(words)}
    index = 0
    while index < len(words):
        token_range = ranges_by_start.get(index) or TokenRange(index, index + 1, words[index])
        yield token_range
        index = token_range.end


def extract_multiwords(corpus: TaggedCorpus) -> Multiwords:
    """Return the most frequent analysis of each token that `corpus` splits more often than not.

    The majority is taken case-insensitively, but each casing has its own entry, since one may
    usually remain unsplit, as French `Des` does.
    """
    analyses = _count_analyses(corpus)
    split_surplus: Counter[str] = Counter()  # split minus unsplit occurrences
    majority_analyses = {}
    for token, counts in analyses.items():
        for (is_split, _), count in counts.items():
            split_surplus[token.lower()] += count if is_split else -count
    for token in sorted(analyses):
        if split_surplus[token.lower()] > 0:
            (_, words), _ = analyses[token].most_common(1)[0]
            majority_analyses[token] = list(words)
    spurious_suffixes = _find_spurious_suffixes(majority_analyses, corpus)
    return {
        token: words
        for token, words in majority_analyses.items()
        if split_surplus[token.lower()] >= MIN_SPLIT_SURPLUS
        or words[-1].lower() not in spurious_suffixes
    }


def _count_analyses(corpus: TaggedCorpus) -> dict[str, Counter[tuple[bool, tuple[str, ...]]]]:
    """Count (is split, words) for each token that `corpus` splits at least once, in any casing."""
    split_tokens = {
        normalize_unicode(token_range.token).lower()
        for sentence in corpus
        for token_range in get_ranges(sentence)
    }
    analyses: dict[str, Counter[tuple[bool, tuple[str, ...]]]] = defaultdict(Counter)
    if not split_tokens:
        return analyses
    for sentence in corpus:
        words = attach_ranges([word for word, _ in sentence], get_ranges(sentence))
        for start, end, token in iter_tokens(words):
            if (token := normalize_unicode(token)).lower() in split_tokens:
                analyses[token][end - start > 1, tuple(" ".join(words[start:end]).split())] += 1
    return analyses


def _find_spurious_suffixes(multiwords: Multiwords, corpus: TaggedCorpus) -> set[str]:
    """Return the final words of `multiwords` that are rarely split from words ending in them.

    English `s` is one: where a treebank splits `plumbers`, its text had a typo for `plumber's`.
    """
    if not multiwords:
        return set()
    split_counts = Counter(words[-1].lower() for words in multiwords.values())
    lexicon = {word.lower() for sentence in corpus for word, _ in sentence}
    unsplit_counts = Counter(
        word[start:]
        for word in lexicon
        for start in range(max(1, len(word) - MAX_SUFFIX_LENGTH), len(word))
    )
    return {
        suffix
        for suffix, count in split_counts.items()
        if count < MIN_SUFFIX_SPLIT_RATE * unsplit_counts[suffix]
    }
