"""The default model's training counts, and the indexes that are derived from them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap
from operator import lt, neg
from typing import Any

from gramtag.formats.corpus import TaggedSentence
from gramtag.tagger import large_tagsets
from gramtag.tagger.interface import END, START, Components, Counts, Metadata, Word, WordCounts
from gramtag.tagger.settings import Settings
from gramtag.tagger.states import StateLifts, States

MIN_VOCABULARY_SIZE = 10_000  # below it, ending states and `first_word` gain nothing


def count_states(corpus: Iterable[TaggedSentence], states: States) -> tuple[Counts, WordCounts]:
    """Return `transitions[history][tag]` and `outputs[word][state][previous state]`."""
    transitions: Counts = defaultdict(lambda: defaultdict(int))
    outputs: WordCounts = defaultdict(lambda: defaultdict(lambda: defaultdict(int)))
    for sentence in corpus:
        second_previous = previous = START
        for word, tag in sentence:
            state = states.of[word, tag]
            transitions[second_previous, previous][tag] += 1
            outputs[word][state][previous] += 1
            second_previous, previous = previous, state
        if states.settings.end_of_sentence:
            transitions[second_previous, previous][END] += 1
    return _to_builtin_dict(transitions), _to_builtin_dict(outputs)


def count_components(corpus: list[TaggedSentence], metadata: Metadata) -> Components:
    """Return the components of the unsmoothed model of `corpus`."""
    vocabulary = {word.lower() for sentence in corpus for word, _ in sentence}
    is_small = len(vocabulary) < MIN_VOCABULARY_SIZE
    if is_small and metadata.settings.guess:  # its guesses for rare words are too noisy to pool
        metadata = metadata._replace(settings=metadata.settings._replace(first_word=False))
    # The tags of a large tag set already express a word's ending.
    is_large = large_tagsets.is_large({tag for sentence in corpus for _, tag in sentence})
    states = States.from_corpus(corpus, metadata.settings, uses_endings=not (is_small or is_large))
    return Components(metadata, *count_states(corpus, states))


def _to_builtin_dict(counts: dict[Any, Any]) -> dict[Any, Any]:
    """Return nested defaultdicts as dicts, which a lookup cannot modify."""
    if isinstance(next(iter(counts.values())), dict):
        return {key: _to_builtin_dict(row) for key, row in counts.items()}
    return dict(counts)


def group_by_context(outputs: WordCounts) -> Counts:
    """Return `outputs[word][state][previous]` as `counts[previous, state][word]`."""
    counts: Counts = defaultdict(dict)
    for word, by_state in outputs.items():
        for state, by_previous in by_state.items():
            for previous, count in by_previous.items():
                counts[previous, state][word] = count
    return dict(counts)


def sort_by_frequency(lexicon: Counts) -> Counts:
    """Return `lexicon`, most frequent word first. Corpus order would reveal the training text."""
    return {word: lexicon[word] for _, word in sorted(_iter_sort_keys(lexicon))}


def _is_sorted_by_frequency(lexicon: Counts) -> bool:
    return all(starmap(lt, pairwise(_iter_sort_keys(lexicon))))


def _iter_sort_keys(lexicon: Counts) -> Iterator[tuple[float, Word]]:
    negated_totals = map(neg, map(sum, map(dict.values, lexicon.values())))
    return zip(negated_totals, lexicon, strict=True)


class OutputCounts:
    """The indexes of `by_word[word][state][previous]`. Tables that differ in weights share them."""

    def __init__(self, by_word: WordCounts, settings: Settings) -> None:
        tag_of = States((), settings).tag_of
        row_ids = list(map(id, by_word.values()))  # in a loaded model, equal rows are one object
        tag_counts = {
            row_id: {tag_of[state]: sum(row.values()) for state, row in by_state.items()}
            for row_id, by_state in dict(zip(row_ids, by_word.values(), strict=True)).items()
        }
        rows = map(tag_counts.__getitem__, row_ids)
        self.lexicon: Counts = dict(zip(by_word, rows, strict=True))  # lexicon[word][tag]
        if settings.guess and not _is_sorted_by_frequency(self.lexicon):  # a loaded model's is
            self.lexicon = sort_by_frequency(self.lexicon)
            by_word = {word: by_word[word] for word in self.lexicon}
        self.by_word, self.by_context = by_word, group_by_context(by_word)
        self.states = States.from_states({state for _, state in self.by_context}, settings)
        self.lifts = StateLifts(self.by_context, self.states, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return OutputCounts, (self.by_word, self.states.settings)
