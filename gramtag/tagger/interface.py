"""The data and table interfaces that the classic and the default model have in common."""

from collections.abc import Callable, Collection, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, Protocol, Self

from gramtag.formats.multiwords import Multiwords
from gramtag.tagger.settings import Settings

# HMM.py defines these too, so that its assignment runs without the package.
START, END = "<START>", "<END>"
ANY = ""  # the previous state of a textbook HMM's outputs, which do not depend on it

type Word = Any  # words and tags are strings, or any hashable values in a textbook HMM
type Tag = Any
type State = Any  # a tag, or a tag followed by a tab and a suffix: "IN\tof", "NN\tA"
type History = tuple[State, ...]  # the last one or two states, according to the model's order
type Context = tuple[State, ...]  # of a table's row: a history, or (previous state, state)
type Counts = dict[Any, dict[Any, float]]  # counts[context][outcome]
type WordCounts = dict[Word, Counts]  # counts[word][state][previous state]
type Column = dict[History, float]  # the scores of the trellis states at one word
type Arc = tuple[History, History, float]  # a source, a target and a probability


class Metadata(NamedTuple):
    """What a model records about its training, besides the counts."""

    settings: Settings
    multiwords: Multiwords  # how the corpus split tokens into words
    morphology: bytes = b""  # the second stage, if any, as morphology_storage.py encodes it


class Table(Protocol):
    """The part of a transition or output table that does not depend on the kind of model."""

    counts: dict[Any, Any]
    context_counts: Counts
    lambdas: Sequence[float]
    tags: dict[Tag, float]  # with their counts
    is_normalized: bool
    metadata: Any

    def __getitem__(self, context: Any, /) -> Mapping[Any, float]: ...

    def count_events(self, corpus: Any) -> Counts:
        """Return the counts of the table's outcomes in `corpus`, by context."""

    def interpolate(self, context: Context, outcomes: Collection[Any]) -> dict[Any, float]:
        """Return P(outcome | `context`) for each of `outcomes`."""

    def replace_weights(self, lambdas: Sequence[float]) -> Self:
        """Return a table with the same counts and the weights `lambdas`."""


class Components(NamedTuple):
    """Everything that a model's two tables are built from."""

    metadata: Metadata
    transitions: Counts
    outputs: WordCounts
    transition_weights: Sequence[float] = ()  # empty for an unsmoothed table
    output_weights: Sequence[float] = ()
    is_normalized: bool = False  # the counts are a textbook HMM's probabilities
    make_guesser: Callable[[Counts], Any] | None = None  # from the words' counts by tag

    @property
    def is_textbook(self) -> bool:
        """Whether the outputs are independent of the previous state."""
        by_state = next(iter(self.outputs.values()))
        return ANY in next(iter(by_state.values()))

    @property
    def is_classic(self) -> bool:
        """Whether the tables of HMM.py suffice. A textbook HMM ignores `beam_ratio`."""
        settings = self.metadata.settings
        return not settings.has_extensions and (self.is_textbook or not settings.beam_ratio)


def get_guesser(out_p: Table) -> Any:
    """Return the unknown-word model of `out_p`, or None. Only a default table can have one."""
    return getattr(out_p, "guesser", None)


def get_components(trans_p: Table, out_p: Table, overrides: Mapping[str, Any]) -> Components:
    """Return the components of a model, with the settings in `overrides` replaced."""
    settings, guesser = trans_p.metadata.settings._replace(**overrides), get_guesser(out_p)
    return Components(
        out_p.metadata._replace(settings=settings),
        trans_p.counts,
        out_p.counts,
        trans_p.lambdas,
        out_p.lambdas,
        out_p.is_normalized,
        (lambda lexicon: guesser) if guesser else None,
    )


def sum_posteriors(
    get_tag: Callable[[History], Tag], alpha: Column, beta: Column
) -> dict[Tag, float]:
    """Return P(tag | sentence) at one word, most probable first: alpha * beta, summed by tag."""
    posteriors: dict[Tag, float] = {}
    for history, backward in beta.items():
        if backward:
            tag = get_tag(history)
            posteriors[tag] = posteriors.get(tag, 0.0) + alpha[history] * backward
    if len(posteriors) == 1:
        return posteriors
    return dict(sorted(posteriors.items(), key=itemgetter(1), reverse=True))
