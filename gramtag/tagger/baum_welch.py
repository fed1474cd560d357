"""The input of a Baum-Welch run and its progress reports, for either model."""

import math
import random
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Sized
from itertools import chain
from typing import Any, NamedTuple

from gramtag.errors import InputError, require_non_string_iterable
from gramtag.formats.corpus import TaggedSentence
from gramtag.tagger.interface import ANY, START, Counts, Table, Tag, Word, get_guesser
from gramtag.tagger.tokenizer import build_tokenizer
from gramtag.tagger.validation import validate_type

type Model = tuple[Any, Any]  # a transition table and an output table
type Reporter = Callable[[Iteration], None]


class UntaggedText:
    """Sentences that can be read repeatedly. Only an iterator is copied into memory."""

    def __init__(self, sentences: Iterable[Sequence[Any]], out_p: Table | None) -> None:
        """A string is prose if `out_p` is a tagger's table, and otherwise a sequence of symbols."""
        validate_type(sentences, Iterable, "the untagged text", "an iterable of sentences")
        if isinstance(sentences, Iterator):
            sentences = list(sentences)
        self.sentences = require_non_string_iterable(sentences)
        self.tokenizer = None
        if out_p and next(iter(out_p.context_counts))[0] != ANY:
            self.tokenizer = build_tokenizer(out_p)
        self.word_count = sum(map(len, self))
        if not self.word_count:
            raise InputError("the untagged text has no words")

    def __iter__(self) -> Iterator[Sequence[Any]]:
        for sentence in self.sentences:
            if self.tokenizer and isinstance(sentence, str):
                yield from self.tokenizer.split_sentences(sentence)
            else:
                yield validate_type(sentence, Sized, "an untagged sentence", "a list of words")


def make_random_rows(
    tags: Collection[Tag] | None, sentences: Iterable[Sequence[Word]], seed: int
) -> tuple[Counts, Counts]:
    """Return near-uniform first-order rows. Uniform ones are a fixed point of Baum-Welch."""
    if not tags:
        raise InputError("Baum-Welch needs tagged text, a starting model or a set of tags")
    generator = random.Random(seed)

    def make_row(outcomes: Iterable[Any]) -> dict[Any, float]:
        weights = {outcome: 1 + generator.random() for outcome in outcomes}
        total = math.fsum(weights.values())
        return {outcome: weight / total for outcome, weight in weights.items()}

    words, tags = dict.fromkeys(chain.from_iterable(sentences)), sorted(tags, key=repr)
    transitions = {state: make_row(tags) for state in [START, *tags]}
    return transitions, {tag: make_row(words) for tag in tags}


class Step(NamedTuple):
    """The model that an iteration produces, and the log-likelihood before the iteration."""

    model: Model
    log_likelihood: float | None  # None for the starting model
    is_correct: Iterator[bool]  # for each held-out word; computed lazily


class Iteration(NamedTuple):
    """The report of one iteration."""

    number: int
    log_likelihood: float | None
    accuracy: float | None  # on held-out text, from 0 to 1
    seconds: float
    model: Model  # the result, if the run ends here
    is_selected: bool = False  # this is the final report, which names the selected iteration

    def __str__(self) -> str:
        accuracy = "none" if self.accuracy is None else f"{self.accuracy:.2%}"
        name = f"iteration {self.number}" if self.number else "the starting model"
        if self.log_likelihood is None:
            return f"{'kept ' if self.is_selected else ''}{name}: held-out accuracy {accuracy}"
        return (
            f"{name}: log-likelihood {self.log_likelihood:.1f},"
            f" held-out accuracy {accuracy}, {self.seconds:.1f} s"
        )


def iter_steps(
    iterate: Callable[..., Iterator[tuple[Model, float]]],
    viterbi: Callable[..., list[tuple[Tag, Tag]]],
    model: Model,
    sentences: Iterable[Sequence[Word]],
    heldout: Sequence[TaggedSentence],
    epsilon: float,
) -> Iterator[Step]:
    """Yield `model` and then each model from `iterate`, evaluated by `viterbi` on `heldout`.

    A model with a guesser retains its weights, so `heldout` only evaluates it.
    """

    def evaluate(tables: Model) -> Iterator[bool]:
        for sentence in heldout:
            for (_, predicted), (_, gold) in zip(viterbi(*tables, sentence), sentence, strict=True):
                yield predicted == gold

    yield Step(model, None, evaluate(model))
    results = iterate(model, sentences, () if get_guesser(model[1]) else heldout, epsilon=epsilon)
    for model, log_likelihood in results:
        yield Step(model, log_likelihood, evaluate(model))


def evaluate_steps(runs: Sequence[Iterator[Step]]) -> Iterator[tuple[Iteration, list[bool]]]:
    """Advance `runs` together until one ends. Yield the first's reports, and all their results."""
    start_time = time.perf_counter()
    for number, steps in enumerate(zip(*runs, strict=False)):
        is_correct = [flag for step in steps for flag in step.is_correct]
        accuracy = sum(is_correct) / len(is_correct) if is_correct else None
        seconds, (model, log_likelihood, _) = time.perf_counter() - start_time, steps[0]
        yield Iteration(number, log_likelihood, accuracy, seconds, model), is_correct
        start_time = time.perf_counter()


def select_last_model(steps: Iterator[Step], report: Reporter | None) -> Model:
    """Report each of `steps`, and return the last one's model."""
    for iteration, is_correct in evaluate_steps([steps]):
        if report and (iteration.number or is_correct):
            report(iteration)
    return iteration.model
