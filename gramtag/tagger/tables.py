"""The default model's transition and output tables, with the methods of those in HMM.py.

They differ from the classic tables in three ways. Contexts are refined states. An estimate's
availability is its Witten-Bell weight, where the classic one is 0 or 1. An unknown-word model
replaces the uniform and unigram estimates of a word.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self

from gramtag.formats.corpus import TaggedSentence
from gramtag.tagger import large_tagsets
from gramtag.tagger.counts import OutputCounts, count_states, group_by_context
from gramtag.tagger.estimates import UNSEEN, Estimate, Frequency, Uniform, compute_availabilities
from gramtag.tagger.interface import (
    START,
    Components,
    Context,
    Counts,
    Metadata,
    State,
    Tag,
    Word,
    WordCounts,
)
from gramtag.tagger.states import States, pool_counts, split_state
from gramtag.tagger.unknown_words import Guesser, WordGivenTag, train_guesser
from gramtag.tagger.validation import validate_corpus

MAX_PRINTED_ROWS = 500


class Row(Mapping[Any, float]):
    """One context's probabilities, each computed on demand. Iteration lists only `outcomes`."""

    def __init__(self, get_probability: Callable[[Any], float], outcomes: Collection[Any]) -> None:
        self._get_probability, self._outcomes = get_probability, outcomes

    def __getitem__(self, outcome: Any) -> float:
        return self._get_probability(outcome)

    def __contains__(self, outcome: object) -> bool:
        return outcome in self._outcomes

    def __iter__(self) -> Iterator[Any]:
        return iter(self._outcomes)

    def __len__(self) -> int:
        return len(self._outcomes)

    def __repr__(self) -> str:
        return repr(dict(self))


class Table(Mapping[Context, Row]):
    """An immutable table. Its keys are the observed contexts, and others have rows by backoff."""

    is_normalized = False
    fallback_weight = 0.0  # of the uniform estimate, if no weighted estimate is available
    counts: dict[Any, Any]
    context_counts: Counts
    lambdas: Sequence[float]
    tags: dict[Tag, float]
    states: States
    metadata: Any

    @abstractmethod
    def get_estimates(self, context: Context, /) -> list[Estimate]:
        """Return the estimates in `context`, from uniform to most specific."""

    @abstractmethod
    def _make_row(self, context: Context, /) -> Row: ...

    @abstractmethod
    def _get_arguments(self) -> tuple[Any, ...]:
        """Return the constructor's arguments."""

    def list_estimates(
        self, context: Context, outcomes: Collection[Any]
    ) -> list[tuple[float, list[float]]]:
        """Return each estimate's availability, and its probabilities of `outcomes`."""
        estimates = self.get_estimates(context)
        vectors = [[estimate[outcome] for outcome in outcomes] for estimate in estimates]
        return list(zip(compute_availabilities(estimates), vectors, strict=True))

    def compute_mixture_weights(self, estimates: Sequence[Estimate]) -> list[float]:
        """Return lambda * availability for `estimates`, which may be a prefix, normalized."""
        pairs = zip(self.lambdas, compute_availabilities(estimates), strict=False)
        weights = [weight * availability for weight, availability in pairs]
        if total := math.fsum(weights):
            return [weight / total for weight in weights]
        return [self.fallback_weight, *weights[1:]]

    def interpolate(self, context: Context, outcomes: Collection[Any]) -> dict[Any, float]:
        """Return P(outcome | `context`) for each of `outcomes`."""
        estimates = self.get_estimates(context)
        mixture = list(zip(self.compute_mixture_weights(estimates), estimates, strict=True))
        return {
            outcome: math.fsum(weight * estimate[outcome] for weight, estimate in mixture)
            for outcome in outcomes
        }

    def _count_corpus(self, corpus: Iterable[TaggedSentence]) -> tuple[Counts, WordCounts]:
        return count_states(validate_corpus(corpus, self.metadata.settings), self.states)

    def _has_state(self, state: State) -> bool:
        tag, suffix = split_state(state)
        return state == START or (tag in self.tags and self.states.has_suffix(suffix))

    def __getitem__(self, key: Any) -> Row:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise KeyError(f"{key!r}: a context must be a pair of states")
        for state in key:
            if not (key in self.context_counts or self._has_state(state)):
                raise KeyError(f"{key!r}: the model has no state {state!r}")
        return self._make_row(key)

    def __contains__(self, key: object) -> bool:
        return key in self.context_counts

    def __iter__(self) -> Iterator[Context]:
        return iter(self.context_counts)

    def __len__(self) -> int:
        return len(self.context_counts)

    def __repr__(self) -> str:
        lines = [f"{key!r}: {row!r}" for key, row in islice(self.items(), MAX_PRINTED_ROWS)]
        if len(self) > len(lines):
            lines.append(f"... and {len(self) - len(lines):,} more rows")
        return "{" + ",\n ".join(lines) + "}"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Table):  # tables with equal observed rows may differ in the others
            is_same = self._get_arguments()[1:] == other._get_arguments()[1:]
            return is_same and self.counts == other.counts
        return super().__eq__(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._get_arguments()


class TransitionTable(Table):
    """`trans_p[second previous state, previous state][tag]`. Empty `lambdas` mean no smoothing."""

    kind, order, fallback_weight = "transition", 2, 1.0

    def __init__(self, counts: Counts, metadata: Metadata, lambdas: Sequence[float] = ()) -> None:
        self.counts = self.context_counts = counts
        self.metadata, self.settings = metadata, metadata.settings
        self.has_end = self.settings.end_of_sentence
        self.lambdas = list(lambdas) or [0.0] * (3 + self.settings.has_refined_states) + [1.0]
        self.states = States.from_states({history[-1] for history in counts}, self.settings)
        by_state = pool_counts(counts, lambda history: history[-1])
        by_tag = pool_counts(by_state, self.states.tag_of.__getitem__)
        self.tags = pool_counts(by_tag, lambda tag: ())[()]  # END may be one, but START is not
        self.uniform, self.unigram = Uniform(len(self.tags)), self._make_frequency(self.tags)
        self.after_tag = {tag: self._make_frequency(row) for tag, row in by_tag.items()}
        self.after_state = {state: self._make_frequency(row) for state, row in by_state.items()}
        self.factored = large_tagsets.build_factored_estimates(by_tag, self.settings)

    def _make_frequency(self, tag_counts: Mapping[Tag, float] | None) -> Frequency:
        return Frequency(tag_counts, self.settings.caution) if tag_counts else UNSEEN

    def get_estimates(self, history: Context) -> list[Estimate]:
        """Return the estimates: uniform, unigram, and after the last tag, state and two states."""
        tag = self.states.tag_of[history[-1]]
        unigram = self.unigram if self.factored is None else self.factored[tag]
        estimates: list[Estimate] = [self.uniform, unigram, self.after_tag.get(tag, UNSEEN)]
        if self.settings.has_refined_states:
            estimates.append(self.after_state.get(history[-1], UNSEEN))
        estimates.append(self._make_frequency(self.counts.get(history)))
        return estimates

    def count_events(self, corpus: Iterable[TaggedSentence]) -> Counts:
        """Return the transitions in `corpus`, except those to tags that the table lacks."""
        return {
            history: {tag: count for tag, count in row.items() if tag in self.tags}
            for history, row in self._count_corpus(corpus)[0].items()
        }

    def replace_weights(self, lambdas: Sequence[float]) -> Self:
        """Return a table with the same counts and the weights `lambdas`."""
        return type(self)(self.counts, self.metadata, lambdas)

    def replace_counts(self, counts: Counts) -> Self:
        """Return the unsmoothed table of `counts`."""
        return type(self)(counts, self.metadata)

    def _get_probability(self, history: Context, tag: Tag) -> float:
        return self.interpolate(history, [tag])[tag] if tag in self.tags else 0.0

    def _make_row(self, history: Context) -> Row:
        return Row(partial(self._get_probability, history), self.tags)

    def _get_arguments(self) -> tuple[Any, ...]:
        return self.counts, self.metadata, self.lambdas


class OutputTable(Table):
    """`out_p.probability(word, previous state, tag)`. Empty `lambdas` mean no smoothing."""

    kind, uses_previous = "output", True

    def __init__(
        self,
        indexes: OutputCounts,
        metadata: Metadata,
        lambdas: Sequence[float] = (),
        guesser: Guesser | None = None,
    ) -> None:
        self.indexes, self.metadata, self.settings = indexes, metadata, metadata.settings
        self.counts, self.context_counts = indexes.by_word, indexes.by_context
        self.lexicon, self.states, self.lifts = indexes.lexicon, indexes.states, indexes.lifts
        self.tags, self.guesser = self.lifts.tag_counts, guesser
        uniform, general, specific = lambdas or (0.0, 0.0, 1.0)
        if guesser:  # it handles unknown words, which is the purpose of the uniform estimate
            uniform, general = 0.0, uniform + general
        self.lambdas = [uniform, general, specific]
        self.uniform = Uniform(len(self.lexicon) + 1)  # all unknown words are one more outcome
        self.decoder: Any = None  # decoder.get_decoder caches its result here

    @cached_property
    def unigram(self) -> Frequency:
        """The estimate P(word), which only a model without the setting `guess` uses."""
        return Frequency({word: sum(row.values()) for word, row in self.lexicon.items()})

    def get_estimates(self, context: Context) -> list[Estimate]:
        """Return the estimates: uniform, P(word | tag) or P(word), and P(word | previous, tag)."""
        if self.settings.guess:
            tag = self.states.tag_of[context[-1]]
            general: Estimate = WordGivenTag(tag, self.tags[tag], self.lexicon, self.guesser)
        else:
            general = self.unigram
        if not (word_counts := self.context_counts.get(context)):
            return [self.uniform, general, UNSEEN]
        total = sum(word_counts.values()) / self.lifts.priors[context[-1]]
        return [self.uniform, general, Frequency(word_counts, self.settings.caution, total)]

    def interpolate(self, context: Context, outcomes: Collection[Word]) -> dict[Word, float]:
        """Return the interpolated estimates of `outcomes`, times the lift of the state."""
        lift = self.lifts.get_lift(*context)
        return {word: p * lift for word, p in super().interpolate(context, outcomes).items()}

    def probability(self, word: Word, previous: State, tag: Tag) -> float:
        """Return P(word | previous, tag)."""
        return self.interpolate((previous, self.states.of[word, tag]), [word])[word]

    def count_events(self, corpus: Iterable[TaggedSentence]) -> Counts:
        """Return the outputs in `corpus`, except those of tags that the table lacks."""
        counts, tag_of = group_by_context(self._count_corpus(corpus)[1]), self.states.tag_of
        return {context: row for context, row in counts.items() if tag_of[context[-1]] in self.tags}

    def replace_weights(self, lambdas: Sequence[float]) -> Self:
        """Return a table with the weights `lambdas`, and a guesser if the settings require one."""
        guesser = (self.guesser or train_guesser(self.lexicon)) if self.settings.guess else None
        return type(self)(self.indexes, self.metadata, lambdas, guesser)

    def replace_counts(self, counts: WordCounts) -> Self:
        """Return the unsmoothed table of `counts`."""
        return type(self)(OutputCounts(counts, self.settings), self.metadata)

    def _make_row(self, context: Context) -> Row:
        previous, tag = context[0], self.states.tag_of[context[1]]
        get_probability = partial(self.probability, previous=previous, tag=tag)
        return Row(get_probability, self.context_counts.get(context, ()))

    def _get_arguments(self) -> tuple[Any, ...]:
        return self.indexes, self.metadata, self.lambdas, self.guesser


def build_tables(components: Components) -> tuple[TransitionTable, OutputTable]:
    """Return the two tables of `components`."""
    metadata = components.metadata
    indexes = OutputCounts(components.outputs, metadata.settings)
    guesser = components.make_guesser(indexes.lexicon) if components.make_guesser else None
    return (
        TransitionTable(components.transitions, metadata, components.transition_weights),
        OutputTable(indexes, metadata, components.output_weights, guesser),
    )
