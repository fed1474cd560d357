"""The default model's trellis, with the methods of `Trellis` in algorithms_2.py.

An arc's probability is `trans_p[source][tag] * out_p.probability(word, source[-1], tag)`. Calling
the tables for each arc would be twenty times slower, so the output interpolation is regrouped:

    P = backoff_weight * general_probability + count_weight * count

Only the count, which is usually 0, depends on both the whole context and the word. The other three
terms are computed once for each state or word, from the tables' own estimates and weights.
"""

import math
import weakref
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from gramtag.cache import Cache, make_weak_method
from gramtag.tagger import large_tagsets, word_variants
from gramtag.tagger.interface import END, START, Arc, History, State, Table, Tag, Word
from gramtag.tagger.states import MAX_CACHED_CELLS, make_state
from gramtag.tagger.tables import OutputTable, TransitionTable

MAX_CACHED_WORDS = 60_000  # beyond this, memory use does not grow with the text
LOWER_CASE_WEIGHT = 0.5  # of the lower-case form of a sentence's first word
SUM_BEAM_FACTOR = 4  # a sum over paths needs a wider beam than their maximum does

# One way to tag a word: the tag's index, the state, the state's index, the word's general
# probability, and the word's counts in that state by previous state.
type Candidate = tuple[int, State, int, float, Mapping[State, float]]
type ScaledRow = tuple[float, array[float]]  # transition probabilities, as a factor and an array
# What depends on the previous state: the transition rows by second previous state (None until
# used), the row for any other second previous state, the state itself as the counts' key object,
# the backoff weights by state index, and the count weights by state.
type Successors = tuple[
    dict[State, ScaledRow | None], ScaledRow, State, Sequence[float], Mapping[State, float]
]

_EMPTY: Mapping[Any, Any] = {}


class Trellis:
    """The trellis for the sentence `words`, optionally restricted to `tags`."""

    start: History = (START, START)

    def __init__(
        self,
        out_p: OutputTable,
        trans_p: Table,
        words: Sequence[Word],
        tags: Collection[Tag] | None = None,
    ) -> None:
        self._decoder = decoder = get_decoder(trans_p, out_p)
        cache = decoder.select_candidate_cache(words)
        self._get_candidates = self._get_first_candidates = cache.__getitem__
        if decoder.settings.first_word and cache is decoder.candidates:
            self._get_first_candidates = decoder.first_candidates.__getitem__
        self._successors = decoder.successors
        self._tag_of = out_p.states.tag_of
        if tags is not None and not set(out_p.tags) <= set(tags):
            allowed = set(tags)
            get_all, get_first = self._get_candidates, self._get_first_candidates
            self._get_candidates = lambda word, /: decoder.filter_by_tag(get_all(word), allowed)
            self._get_first_candidates = lambda word, /: decoder.filter_by_tag(
                get_first(word), allowed
            )

    def iter_arcs(self, sources: Iterable[History], word: Word) -> Iterator[Arc]:
        """Yield (source, target, probability) for each candidate of `word`, where it is above 0."""
        candidates, successors = self._get_candidates(word), self._successors
        for source in sources:
            second_previous, last = source
            if last == START:
                candidates = self._get_first_candidates(word)
            rows, unseen_row, previous, backoff_weights, count_weights = successors[last]
            factor, cells = rows.get(second_previous, unseen_row) or self._decoder.cache_row(source)
            for tag_index, state, state_index, general_probability, counts in candidates:
                p = backoff_weights[state_index] * general_probability
                if previous in counts:
                    p += count_weights[state] * counts[previous]
                if p := p * factor * cells[tag_index]:
                    yield source, (last, state), p

    def get_end_probability(self, history: History) -> float:
        """Return P(END | history), or 1 if the model does not predict END."""
        if (end_index := self._decoder.end_index) is None:
            return 1.0
        rows, unseen_row, _, _, _ = self._successors[history[1]]
        factor, cells = rows.get(history[0], unseen_row) or self._decoder.cache_row(history)
        return factor * cells[end_index]

    def get_tag(self, history: History) -> Tag:
        """Return the tag of the last state in `history`."""
        return self._tag_of[history[1]]

    def get_beam(self, beam: int | None, is_sum: bool) -> tuple[int, float]:
        """Return a column's limits on its size and on best / worst probability.

        If the model has a `beam_ratio`, both limits are wider for a large tag set and for a sum.
        """
        trans_p = self._decoder.trans_p
        beam, ratio = trans_p.settings.beam if beam is None else beam, trans_p.settings.beam_ratio
        if not (beam and ratio):
            return beam, math.inf
        factor = large_tagsets.BEAM_FACTOR if large_tagsets.is_large(trans_p.tags) else 1
        factor *= SUM_BEAM_FACTOR if is_sum else 1
        return beam * factor, max(1.0, ratio) * factor


class Decoder:
    """The regrouped rows and candidates of one pair of tables, each computed on first use."""

    def __init__(self, trans_p: Table, out_p: OutputTable) -> None:
        self.source_table = trans_p
        if not isinstance(trans_p, TransitionTable):  # a classic table, such as the uniform one
            trans_p = TransitionTable(trans_p.counts, trans_p.metadata, trans_p.lambdas)
        self.trans_p = trans_p
        self.out_p: OutputTable = weakref.proxy(out_p)  # it owns the decoder, so avoid a cycle
        self.settings, self.lexicon, self.lifts = out_p.settings, out_p.lexicon, out_p.lifts
        self.states, self.word_counts = out_p.states, out_p.counts
        self.tag_indices = {tag: index for index, tag in enumerate(trans_p.tags)}
        self.end_index = self.tag_indices.get(END, -1) if trans_p.has_end else None
        self.successors = Cache(
            make_weak_method(self._compute_successors), 3 * self.lifts.max_cached_rows
        )
        self.candidates = Cache(
            make_weak_method(self._compute_candidates), MAX_CACHED_WORDS, _estimate_bytes
        )
        self.caseless_candidates = Cache(
            make_weak_method(self._compute_caseless_candidates), MAX_CACHED_WORDS, _estimate_bytes
        )
        self.first_candidates = Cache(
            make_weak_method(self._compute_first_candidates), MAX_CACHED_WORDS, _estimate_bytes
        )
        self._indexed_states = Cache(make_weak_method(self._index_state), MAX_CACHED_WORDS)
        self._backoff_rows: dict[tuple[Any, ...], ScaledRow] = {}
        self._cached_cell_count = 0
        self._predecessors: dict[State, list[State]] = {}
        for second_previous, previous in trans_p:
            self._predecessors.setdefault(previous, []).append(second_previous)

    def _compute_successors(self, previous: State) -> Successors:
        rows = dict.fromkeys(self._predecessors.get(previous, ()))
        out_p, lifts = self.out_p, self.lifts
        backoff_weights, count_weights = lifts.compute_row(previous), {}
        for state in lifts.after_state.get(previous, ()):
            estimates: list[Any] = out_p.get_estimates((previous, state))
            uniform, general, specific = out_p.compute_mixture_weights(estimates)
            index = lifts.indices[state]
            count_weights[state] = backoff_weights[index] * specific / estimates[-1].total
            backoff_weights[index] *= uniform + general
        return rows, self._compute_row((None, previous)), previous, backoff_weights, count_weights

    def cache_row(self, history: History) -> ScaledRow:
        """Compute and cache the transitions after `history`, which was observed in training."""
        self._cached_cell_count += len(self.tag_indices)
        if self._cached_cell_count > MAX_CACHED_CELLS:
            self._cached_cell_count = 0
            for rows, *_ in list(self.successors.values()):
                rows.update(dict.fromkeys(rows))
        row = self.successors[history[1]][0][history[0]] = self._compute_row(history)
        return row

    def _compute_row(self, history: History) -> ScaledRow:
        return self._mix_estimates(tuple(self.trans_p.get_estimates(history)))

    def _mix_estimates(self, estimates: tuple[Any, ...]) -> ScaledRow:
        """Return the sum of weight * estimate for each tag, followed by a 0 for any other tag.

        All but the last of `estimates` always mix in the same proportions, so their sum is cached.
        This copies that sum, and adds only the tags that the last estimate observed.
        """
        weights, tag_indices = self.trans_p.compute_mixture_weights(estimates), self.tag_indices
        backoff, last, backoff_weight = estimates[:-1], estimates[-1], math.fsum(weights[:-1])
        if not backoff:  # `last` is the uniform estimate
            return weights[0], array("d", [*[last[None]] * len(tag_indices), 0.0])
        if not backoff_weight:
            factor, cells = 1.0, array("d", [0.0]) * (len(tag_indices) + 1)
        else:
            if (backoff_row := self._backoff_rows.get(backoff)) is None:
                backoff_row = self._mix_estimates(backoff)
                if len(self._backoff_rows) * len(tag_indices) > MAX_CACHED_CELLS:
                    self._backoff_rows.clear()
                self._backoff_rows[backoff] = backoff_row
            if not weights[-1]:
                return backoff_row
            factor, cells = backoff_weight * backoff_row[0], backoff_row[1][:]
        count_weight = weights[-1] / last.total / factor
        for tag, count in last.items():
            cells[tag_indices[tag]] += count_weight * count
        return factor, cells

    def select_candidate_cache(self, words: Sequence[Word]) -> Mapping[Word, list[Candidate]]:
        """Return the candidates by word, which depend on whether `words` have informative case."""
        is_caseless = self.settings.normalise and word_variants.is_case_uninformative(words)
        return self.caseless_candidates if is_caseless else self.candidates

    def _compute_candidates(self, word: Word) -> list[Candidate]:
        if self.settings.normalise:
            spellings = word_variants.list_spellings(word, self.lexicon)
            if spellings != [word]:
                return self._merge_candidates(dict.fromkeys(spellings, 1.0))
        return self._make_candidates(word, self._compute_general_probabilities(word))

    def _compute_first_candidates(self, word: str) -> list[Candidate]:
        """Return the candidates of a sentence's first word, whose capital may be only positional.

        The guesser already favours the most probable tag of the lower-case form. This adds its
        other tags, such as the imperative in `Archive the file`.
        """
        spelling = word_variants.normalize_spelling(word) if self.settings.normalise else word
        if not (spelling.istitle() and spelling.lower() in self.lexicon):
            return self.candidates[word]
        tag_of = self.states.tag_of
        probabilities = {tag_of[state]: p for _, state, _, p, _ in self.candidates[word]}
        for rank, (_, state, _, p, _) in enumerate(self.candidates[spelling.lower()]):
            if (tag := tag_of[state]) not in probabilities or rank:
                probabilities[tag] = probabilities.get(tag, 0.0) + LOWER_CASE_WEIGHT * p
        return self._make_candidates(spelling, probabilities)

    def _compute_caseless_candidates(self, word: str) -> list[Candidate]:
        form_weights: dict[str, float] = {}
        for spelling in word_variants.list_spellings(word, self.lexicon):
            form_weights |= self._casings.weight_forms(spelling)
        return self._merge_candidates(form_weights)

    @cached_property
    def _casings(self) -> word_variants.CasingIndex:
        return word_variants.CasingIndex(self.lexicon)

    def _merge_candidates(self, form_weights: Mapping[str, float]) -> list[Candidate]:
        """Return one candidate for each state of a word that may be any of several forms."""
        if len(form_weights) == 1:
            return self.candidates[next(iter(form_weights))]
        merged: dict[State, Candidate] = {}
        for form, weight in form_weights.items():
            for tag_index, state, state_index, probability, counts in self.candidates[form]:
                probability *= weight
                if state in merged:
                    *_, other_probability, other_counts = merged[state]
                    probability += other_probability
                    counts = {
                        previous: counts.get(previous, 0) + other_counts.get(previous, 0)
                        for previous in (*counts, *other_counts)
                    }
                merged[state] = tag_index, state, state_index, probability, counts
        return list(merged.values())

    def _compute_general_probabilities(self, word: Word) -> dict[Tag, float]:
        """Return the mixture of the first two estimates of `word`, for each of its tags."""
        out_p, tag_counts = self.out_p, self.lifts.tag_counts
        uniform_weight, general_weight, _ = out_p.lambdas
        if not (total_weight := uniform_weight + general_weight):  # unsmoothed
            return dict.fromkeys(self.lexicon.get(word, ()), 0.0)
        if guesser := out_p.guesser:
            counts = guesser.compute_expected_counts(word)
            return {tag: count / tag_counts[tag] for tag, count in counts.items()}
        probabilities = {}
        for tag in tag_counts:
            uniform, general, _ = out_p.get_estimates((None, tag))
            mixture = uniform_weight * uniform[word] + general_weight * general[word]
            probabilities[tag] = mixture / total_weight
        return probabilities

    def _make_candidates(self, word: Word, probabilities: Mapping[Tag, float]) -> list[Candidate]:
        suffix, counts = self.states.get_suffix(word), self.word_counts.get(word, _EMPTY)
        candidates = []
        for tag, p in probabilities.items():
            tag_index, state, state_index = self._indexed_states[tag, suffix]
            candidates.append((tag_index, state, state_index, p, counts.get(state, _EMPTY)))
        return candidates

    def _index_state(self, key: tuple[Tag, str]) -> tuple[int, State, int]:
        """Return the tag index, the state and the state index for a (tag, suffix) `key`."""
        state = make_state(*key)
        return self.tag_indices.get(key[0], -1), state, self.lifts.get_index(state)

    def filter_by_tag(self, candidates: list[Candidate], tags: set[Tag]) -> list[Candidate]:
        """Return the `candidates` that have `tags`. If none does, a smoothed model allows all."""
        tag_of, tag_counts = self.states.tag_of, self.lifts.tag_counts
        matches = [candidate for candidate in candidates if tag_of[candidate[1]] in tags]
        if matches or not any(self.out_p.lambdas[:2]):
            return matches
        p = 1 / sum(tag_counts.values())
        return self._make_candidates("", {tag: p for tag in tag_counts if tag in tags})


def _estimate_bytes(candidates: list[Candidate]) -> int:
    return 120 * len(candidates)


def get_decoder(trans_p: Table, out_p: OutputTable) -> Decoder:
    """Return the decoder of a pair of tables, so that all calls on them share its caches."""
    decoder: Decoder | None = out_p.decoder
    if decoder is None or decoder.source_table is not trans_p:
        decoder = out_p.decoder = Decoder(trans_p, out_p)
    return decoder


def prefetch_candidates(
    trans_p: Table, out_p: OutputTable, sentences: Iterable[Sequence[Word]]
) -> None:
    """Cache the candidates of all the words in `sentences`.

    Alternating between guessing and searching would evict each one's data from the CPU cache.
    """
    decoder = get_decoder(trans_p, out_p)
    for words in sentences:
        deque(map(decoder.select_candidate_cache(words).__getitem__, words), maxlen=0)
