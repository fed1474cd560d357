"""Refined states, which record a frequent word, capitalization or a frequent ending with a tag.

A state is written `TAG`, `TAG<tab>word`, `TAG<tab>A` or `TAG<tab>Eng`. The word and the tag
determine it, so it does not enlarge the search; it only conditions on more information.
"""

import heapq
import math
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import repeat
from operator import mul
from typing import Any, Self

from gramtag.cache import Cache, make_weak_method
from gramtag.formats.corpus import TaggedSentence
from gramtag.tagger.interface import Counts, State, Tag, Word
from gramtag.tagger.settings import Settings

MIN_LEXICALIZED_COUNT = 20  # the occurrences that a word needs for lexicalized states
CAPITAL_SUFFIX = "A"  # cannot collide with a lexicalized word, which is in lower case
ENDING_MARKER = "E"  # likewise; it precedes an ending
ENDING_LENGTH, ENDING_COUNT = 2, 6  # more endings would make the counts too sparse
MAX_CACHED_CELLS = 10_000_000  # in one cache of rows of numbers


def pool_counts(counts: Mapping[Any, Mapping[Any, float]], key: Callable[[Any], Any]) -> Counts:
    """Return `counts` summed over the contexts that have the same `key(context)`.

    >>> pool_counts({"ab": {"x": 1}, "cb": {"x": 2}}, lambda context: context[-1])
    {'b': {'x': 3}}
    """
    pooled: Counts = {}
    for context, row in counts.items():
        pooled_row = pooled.setdefault(key(context), {})
        for outcome, count in row.items():
            pooled_row[outcome] = pooled_row.get(outcome, 0) + count
    return pooled


def make_state(tag: Tag, suffix: str) -> State:
    """Return the state of `tag` for a word with the state suffix `suffix`."""
    return sys.intern(f"{tag}\t{suffix}") if suffix else tag


def split_state(state: State) -> tuple[Tag, str]:
    """Return the tag and the suffix of `state`."""
    if not isinstance(state, str):
        return state, ""
    tag, _, suffix = state.partition("\t")
    return sys.intern(tag), suffix


def _get_suffix(suffixes: frozenset[str], uses_capitals: bool, word: Word) -> str:
    if suffixes and (lower := str(word.lower())) in suffixes:
        return lower
    if uses_capitals and word[:1].isupper():
        return CAPITAL_SUFFIX
    if suffixes and (ending := ENDING_MARKER + lower[-ENDING_LENGTH:]) in suffixes:
        return ending
    return ""


def _select_frequent(counts: Counter[str], limit: int, min_count: int = 1) -> list[str]:
    keys = heapq.nsmallest(limit, counts, key=lambda key: (-counts[key], key))
    return [key for key in keys if counts[key] >= min_count]


class States:
    """`of[word, tag]` is a state, `tag_of[state]` its tag, and `get_suffix(word)` its suffix."""

    def __init__(self, suffixes: Iterable[str], settings: Settings) -> None:
        """`suffixes` are those of the lexicalized words and of the endings."""
        self.suffixes, self.settings = frozenset(suffixes), settings
        get_suffix = partial(_get_suffix, self.suffixes, settings.capitals)
        self.get_suffix = get_suffix
        self.of: Cache[tuple[Word, Tag], State] = Cache(
            lambda pair: make_state(pair[1], get_suffix(pair[0])), limit=100_000
        )
        self.tag_of: Cache[State, Tag] = Cache(lambda state: split_state(state)[0], limit=100_000)

    @classmethod
    def from_corpus(
        cls, corpus: Iterable[TaggedSentence], settings: Settings, uses_endings: bool
    ) -> Self:
        """Build the state mapping, with the most frequent words and endings of `corpus`."""
        if not settings.own_states:
            return cls((), settings)
        counts = Counter(word.lower() for sentence in corpus for word, _ in sentence)
        words = _select_frequent(counts, settings.own_states, MIN_LEXICALIZED_COUNT)
        if not uses_endings:
            return cls(words, settings)
        ending_counts = Counter(ENDING_MARKER + word[-ENDING_LENGTH:] for word in counts)
        return cls(words + _select_frequent(ending_counts, ENDING_COUNT), settings)

    @classmethod
    def from_states(cls, states: Iterable[State], settings: Settings) -> Self:
        """Build the state mapping, taking the words and endings from the suffixes of `states`."""
        if not settings.own_states:
            return cls((), settings)
        return cls({state.partition("\t")[2] for state in states} - {"", CAPITAL_SUFFIX}, settings)

    def has_suffix(self, suffix: str) -> bool:
        """Return True if `suffix` is the state suffix of any word."""
        if suffix == CAPITAL_SUFFIX:
            return self.settings.capitals
        return not suffix or suffix in self.suffixes


class StateLifts:
    """The distribution of each tag over its states, overall and after a given state.

        prior = P(state | tag)
        lift  = P(state | previous state, tag) / P(state | tag)

    The lifts after one state are an array. States are indexed tag by tag, and each tag's first
    index represents all its unseen states.
    """

    def __init__(self, output_counts: Counts, states: States, settings: Settings) -> None:
        """`output_counts[previous state, state][word]` are the training counts."""
        self.tag_of, self.settings = states.tag_of, settings
        self.after_state: Counts = {}
        for (previous, state), word_counts in output_counts.items():
            self.after_state.setdefault(previous, {})[state] = sum(word_counts.values())
        self.after_tag = pool_counts(self.after_state, self.tag_of.__getitem__)
        self.priors: dict[State, float] = {}
        self.indices: dict[State, int] = {}
        self.tag_slices: dict[Tag, slice] = {}
        self.tag_counts: dict[Tag, float] = {}
        size, state_counts = 0, pool_counts(self.after_tag, lambda tag: ())[()]
        for tag, counts in self._group_by_tag(state_counts).items():
            total, end = math.fsum(counts.values()), size + 1 + len(counts)
            self.priors.update({state: count / total for state, count in counts.items()})
            self.indices.update(zip(counts, range(size + 1, end), strict=True))
            self.tag_counts[tag], self.tag_slices[tag], size = total, slice(size, end), end
        self.ones, self.max_cached_rows = array("d", [1.0]) * size, MAX_CACHED_CELLS // size + 1
        self._rows_by_tag = Cache(make_weak_method(self._compute_tag_row), self.max_cached_rows)
        self._rows_by_state = Cache(make_weak_method(self.compute_row), self.max_cached_rows)

    def get_index(self, state: State) -> int:
        """Return the index of `state` in the arrays."""
        return self.indices.get(state) or self.tag_slices[self.tag_of[state]].start

    def get_lift(self, previous: State, state: State) -> float:
        """Return the lift of `state` after `previous`; 0 if its tag has no words."""
        if self.tag_of[state] not in self.tag_slices:
            return 0.0
        return self._rows_by_state[previous][self.get_index(state)]

    def compute_row(self, previous: State) -> array[float]:
        """Return a new array of the lifts after `previous`."""
        if not self.settings.has_refined_states:
            return self.ones[:]
        backoff = self._rows_by_tag[self.tag_of[previous]]
        return self._apply_witten_bell(backoff, self.after_state.get(previous, {}))

    def _compute_tag_row(self, previous_tag: Tag) -> array[float]:
        return self._apply_witten_bell(self.ones, self.after_tag.get(previous_tag, {}))

    def _apply_witten_bell(
        self, backoff: array[float], counts: Mapping[State, float]
    ) -> array[float]:
        """Return the lifts in a context with `counts`, smoothed towards `backoff` for each tag."""
        lifts, factor = backoff[:], max(1.0, self.settings.caution)
        for tag, state_counts in self._group_by_tag(counts).items():
            indices, pseudo_count = self.tag_slices[tag], factor * len(state_counts)
            total = pseudo_count + sum(state_counts.values())
            lifts[indices] = array("d", map(mul, lifts[indices], repeat(pseudo_count / total)))
            for state, count in state_counts.items():
                lifts[self.indices[state]] += count / total / self.priors[state]
        return lifts

    def _group_by_tag(self, counts: Mapping[State, float]) -> Counts:
        grouped: Counts = defaultdict(dict)
        for state, count in counts.items():
            grouped[self.tag_of[state]][state] = count
        return grouped
