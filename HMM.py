#!/usr/bin/env python3
"""Estimate a second-order hidden Markov model from tagged text, and smooth it by EM.

    P(words, tags) = the product over the words of  P(t | u, v) * P(w | v, t)

Here w is a word, t its tag, and u, v the two tags before. Each factor has a table, which
interpolates relative frequencies. With c for a count, N words in all, and weights l and m:

    P(t | u, v) = l0 / |tags| + l1 c(t) / N + l2 c(v, t) / c(v) + l3 c(u, v, t) / c(u, v)
    P(w | v, t) = m0 / (|words| + 1) + m1 c(w) / N + m2 c(v, t, w) / c(v, t)

--classic runs this model. The default model, in gramtag/tagger/, has tables with the same methods.
"""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from operator import mul, truediv
from typing import Any, Self, cast

from gramtag.formats.paths import FilePath
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.tagger import storage, tables, validation
from gramtag.tagger.counts import count_components
from gramtag.tagger.interface import Components
from gramtag.tagger.settings import DEFAULT_SETTINGS, TEXTBOOK_SETTINGS, Settings

# === Constants ===
# No constant changes a pretrained or saved model. These two affect only training with --classic:
END_OF_SENTENCE = False  # predict the tag END after the last word
BEAM = 10  # the number of trellis states retained at each word; 0 retains all

# These affect the training of any model:
HELDOUT_FRACTION = 0.125  # of the training text, used as held-out text if there is no other
ITERATIONS = 3000  # the maximum number of EM iterations
EPSILON = 1e-14  # EM stops at a smaller gain in log-likelihood per event; it converges slowly

# === The assignment ===
START, END = "<START>", "<END>"
ANY = ""  # the previous tag of a textbook HMM's outputs, which do not depend on it
MAX_CACHED_PROBABILITIES, MAX_PRINTED_ROWS = 2_000_000, 500

type Word = Any  # words and tags are usually strings, but may be any hashable values
type Tag = Any
type Corpus = Sequence[Sequence[tuple[Word, Tag]]]
type Context = tuple[Tag, ...]  # what a probability is conditioned on
type Counts = dict[Any, dict[Any, float]]  # counts[context][outcome]
type Lexicon = dict[Word, Counts]  # lexicon[word][tag][previous tag]
type Estimate = tuple[float, list[float]]  # its availability, and each outcome's probability
type Model = tuple[Transitions, Outputs]


def increment(counts: dict[Any, Any], context: Any, outcome: Any, amount: float = 1) -> None:
    """Add `amount` to `counts[context][outcome]`."""
    row = counts.setdefault(context, {})
    row[outcome] = row.get(outcome, 0) + amount


def count(corpus: Corpus, end_of_sentence: bool = END_OF_SENTENCE) -> tuple[Counts, Lexicon]:
    """Return c(u, v, t) as `transitions[u, v][t]`, and c(v, t, w) as `lexicon[w][t][v]`.

    >>> count([[("dogs", "N")]], end_of_sentence=False)
    ({('<START>', '<START>'): {'N': 1}}, {'dogs': {'N': {'<START>': 1}}})
    """
    transitions: Counts = {}
    lexicon: Lexicon = {}
    for sentence in corpus:
        history = START, START
        for word, tag in sentence:
            increment(transitions, history, tag)
            increment(lexicon.setdefault(word, {}), tag, history[-1])
            history = history[-1], tag
        if end_of_sentence:
            increment(transitions, history, END)
    return transitions, lexicon


def shorten_contexts(counts: Counts, length: int) -> Counts:
    """Return `counts` summed over all but the last `length` tags of each context.

    >>> shorten_contexts({("D", "N"): {"V": 1}, ("A", "N"): {"V": 2}}, length=1)
    {('N',): {'V': 3}}
    """
    shortened: Counts = {}
    for context, row in counts.items():
        for outcome, amount in row.items():
            increment(shortened, context[len(context) - length :], outcome, amount)
    return shortened


def normalize[Key](params: Mapping[Key, float], total: float | None = None) -> dict[Key, float]:
    """Return `params` with each value divided by `total`, by default by the sum of the values."""
    total = total or math.fsum(params.values()) or 1.0
    return {key: value / total for key, value in params.items()}


def sum_weighted(weights: Sequence[float], vectors: Sequence[Sequence[float]]) -> list[float]:
    """Return the vector `weights[0] * vectors[0] + weights[1] * vectors[1] + ...`."""
    totals = [0.0] * len(vectors[0])
    for weight, vector in zip(weights, vectors, strict=True):
        totals = [total + weight * value for total, value in zip(totals, vector, strict=True)]
    return totals


def look_up(frequencies: Counts, context: Context, outcomes: Iterable[Any]) -> Estimate:
    """Return the estimate of `outcomes` in `context`. Its availability is 0 if that is unseen."""
    row = frequencies.get(context, {})
    return float(context in frequencies), [row.get(outcome, 0.0) for outcome in outcomes]


@dataclass(eq=False, repr=False)
class Table(Mapping[Any, dict[Any, float]]):
    """A smoothed distribution: `table[context][outcome]`. Its keys are the observed contexts."""

    counts: dict[Any, Any]
    lambdas: Sequence[float] = ()  # uniform first; by default, the most specific has weight 1
    is_normalized: bool = False  # `counts` are a textbook's probabilities, to be used as they are
    metadata: Any = None  # saved with the table, and not read here

    def index_contexts(self, context_counts: Counts, estimate_count: int) -> None:
        """Store the counts by context, and their relative frequencies."""
        row_total = 1.0 if self.is_normalized else None
        self.context_counts = context_counts
        self.frequencies = {key: normalize(row, row_total) for key, row in context_counts.items()}
        self.lambdas = list(self.lambdas) or [0.0] * (estimate_count - 1) + [1.0]

    def get_context(self, key: Any) -> Context:
        """Return the context that the subscript `key` denotes."""
        raise NotImplementedError

    def list_estimates(self, context: Context, outcomes: Collection[Any]) -> list[Estimate]:
        """Return the estimates of P(outcome | `context`), from uniform to most specific."""
        raise NotImplementedError

    def interpolate(self, context: Context, outcomes: Collection[Any]) -> dict[Any, float]:
        """Return sum(lambda * estimate) / sum(lambda), both over the available estimates.

        An estimate is unavailable in an unseen context. The division keeps the row's sum at 1.
        """
        availabilities, vectors = zip(*self.list_estimates(context, outcomes), strict=True)
        weights = list(map(mul, self.lambdas, availabilities, strict=True))
        probabilities = sum_weighted(weights, vectors)
        return normalize(dict(zip(outcomes, probabilities, strict=True)), math.fsum(weights))

    def replace_weights(self, lambdas: Sequence[float]) -> Self:
        """Return a table with the same counts and the weights `lambdas`."""
        return replace(self, lambdas=lambdas)

    def replace_counts(self, counts: dict[Any, Any]) -> Self:
        """Return the unsmoothed table of `counts`."""
        return replace(self, counts=counts, lambdas=(), is_normalized=False)

    def __contains__(self, key: object) -> bool:
        return self.get_context(key) in self.context_counts

    def __iter__(self) -> Iterator[Context]:
        return iter(self.context_counts)

    def __len__(self) -> int:
        return len(self.context_counts)

    def __eq__(self, other: object) -> bool:  # the weights determine the unobserved rows
        return getattr(other, "lambdas", self.lambdas) == self.lambdas and super().__eq__(other)

    def __repr__(self) -> str:
        lines = [f"{key!r}: {row!r}" for key, row in islice(self.items(), MAX_PRINTED_ROWS)]
        if len(self) > len(lines):
            lines.append(f"... and {len(self) - len(lines):,} more rows")
        return "{" + ",\n ".join(lines) + "}"


@dataclass(eq=False, repr=False)
class Transitions(Table):
    """`trans_p[u, v][t]` is P(t | u, v). In a first-order HMM, `trans_p[v][t]` is P(t | v)."""

    beam: int = BEAM
    kind = "transition"

    def __post_init__(self) -> None:
        self.order = len(next(iter(self.counts)))
        self.index_contexts(self.counts, estimate_count=self.order + 2)
        for length in range(self.order):  # the unigram and bigram estimates have shorter keys
            for context, row in shorten_contexts(self.counts, length).items():
                self.frequencies[context] = normalize(row)
        self.tags = shorten_contexts(self.counts, 0)[()]  # with their counts
        self.has_end = END in self.tags
        self.rows: Counts = {}  # a cache

    def get_context(self, key: Any) -> Context:
        """Return `key` as a tuple of tags."""
        return key if isinstance(key, tuple) and len(key) == self.order else (key,)

    def list_estimates(self, context: Context, outcomes: Collection[Tag]) -> list[Estimate]:
        """Return the uniform, unigram, bigram and trigram estimates."""
        suffixes = [context[start:] for start in range(self.order, -1, -1)]
        uniform = 1.0, [1 / len(self.tags)] * len(outcomes)
        return [uniform, *(look_up(self.frequencies, suffix, outcomes) for suffix in suffixes)]

    def count_events(self, corpus: Corpus) -> Counts:
        """Return the transitions in `corpus`, except those to tags that the table lacks."""
        counts = shorten_contexts(count(corpus, self.has_end)[0], self.order)
        return {key: {t: row[t] for t in row if t in self.tags} for key, row in counts.items()}

    def __getitem__(self, key: Any) -> dict[Tag, float]:
        if (row := self.rows.get(history := self.get_context(key))) is None:
            is_valid = len(history) == self.order and {START, *self.tags}.issuperset(history)
            if not (is_valid or history in self.counts):
                raise KeyError(f"{key!r}: a history must be {self.order} of the model's tags")
            row = self.interpolate(history, self.tags)
            if not self.is_normalized and not any(row.values()):  # an unseen, unsmoothed history
                row = dict.fromkeys(self.tags, 1 / len(self.tags))
            if len(self.rows) * len(self.tags) > MAX_CACHED_PROBABILITIES:
                self.rows.clear()
            self.rows[history] = row
        return row


@dataclass(eq=False, repr=False)
class Outputs(Table):
    """`out_p.probability(w, v, t)` is P(w | v, t). The row `out_p[v, t]` has its observed words."""

    kind = "output"

    def __post_init__(self) -> None:
        self.index_contexts(group_by_context(self.counts), estimate_count=3)
        self.uses_previous = next(iter(self))[0] != ANY
        self.uniform = 1 / (len(self.counts) + 1)  # all unknown words are one more outcome
        self.unigram = normalize(shorten_contexts(self.context_counts, 0)[()])
        bigrams: Counts = {}
        for (previous, tag), row in self.context_counts.items():
            increment(bigrams, (previous,), tag, sum(row.values()))
        self.tags = shorten_contexts(bigrams, 0)[()]  # with their counts

    def get_context(self, key: Any) -> Context:
        """Return `key` as (previous tag, tag). A textbook HMM's key may be the tag alone."""
        previous, tag = key if isinstance(key, tuple) and len(key) == 2 else (ANY, key)
        return previous if self.uses_previous else ANY, tag

    def list_estimates(self, context: Context, outcomes: Collection[Word]) -> list[Estimate]:
        """Return the uniform estimate, P(w), and P(w | v, t)."""
        uniform = 1.0, [self.uniform] * len(outcomes)
        unigram = 1.0, [self.unigram.get(word, 0.0) for word in outcomes]
        return [uniform, unigram, look_up(self.frequencies, self.get_context(context), outcomes)]

    def count_events(self, corpus: Corpus) -> Counts:
        """Return the outputs in `corpus`, except those of tags that the table lacks."""
        counts = group_by_context(count(corpus)[1])
        return {context: row for context, row in counts.items() if context[-1] in self.tags}

    def probability(self, word: Word, previous: Tag, tag: Tag) -> float:
        """Return P(word | previous, tag): `interpolate` for one word, written out for speed."""
        m0, m1, m2 = self.lambdas
        backoff = m0 * self.uniform + m1 * self.unigram.get(word, 0.0)
        if row := self.frequencies.get((previous if self.uses_previous else ANY, tag)):
            return (backoff + m2 * row.get(word, 0.0)) / (m0 + m1 + m2)
        return backoff / (m0 + m1) if backoff and tag in self.tags else 0.0

    def __getitem__(self, key: Any) -> dict[Word, float]:
        previous, tag = context = self.get_context(key)
        if tag not in self.tags or (self.uses_previous and previous not in {START, *self.tags}):
            raise KeyError(f"{key!r}: a context must be a pair of the model's tags")
        return self.interpolate(context, self.context_counts.get(context, {}))


def group_by_context(lexicon: Lexicon) -> Counts:
    """Return `lexicon[w][t][v]` as `counts[v, t][w]`."""
    counts: Counts = {}
    for word, by_tag in lexicon.items():
        for tag, by_previous in by_tag.items():
            for previous, amount in by_previous.items():
                increment(counts, (previous, tag), word, amount)
    return counts


def estimate_tables(
    corpus: Corpus, end_of_sentence: bool = END_OF_SENTENCE, beam: int = BEAM, metadata: Any = None
) -> Model:
    """Return the unsmoothed tables of `corpus`, whose entries are relative frequencies.

    >>> trans_p, out_p = estimate_tables([[("a", "X"), ("b", "Y")], [("a", "X"), ("a", "X")]])
    >>> trans_p[START, "X"]["Y"], out_p.probability("b", "X", "Y")
    (0.5, 1.0)
    """
    transitions, lexicon = count(corpus, end_of_sentence)
    trans_p = Transitions(transitions, metadata=metadata, beam=beam)
    return trans_p, Outputs(lexicon, metadata=metadata)


def em_algorithm(
    p: Transitions | Outputs,
    heldout: Corpus,
    type: str,
    *,
    iterations: int = ITERATIONS,
    epsilon: float = EPSILON,
) -> list[float]:
    """Return the weights for table `p`, uniform first, that maximize the likelihood of `heldout`.

    An event has probability `numerator / denominator`, which are the sums over the estimates k of
    lambda[k] * a[k] * estimate[k] and of lambda[k] * a[k], where a[k] is the availability. Repeat:

        E: expected[k] = the sum over events of  lambda[k] * a[k] * estimate[k] / numerator
           exposure[k] = the sum over events of  a[k] / denominator
        M: lambda[k]   = expected[k] / exposure[k], normalized to sum to 1

    If every context was observed, `exposure` is the same for all k, and this is the usual EM.
    """
    if type != p.kind:
        raise ValueError(f"type must be {p.kind!r} for this table, got {type!r}")
    counts, availabilities, terms = list_events(p, heldout)
    lambdas, previous_likelihood = [1 / len(p.lambdas)] * len(p.lambdas), -math.inf
    for _ in range(iterations if counts else 0):
        numerators, denominators = (sum_weighted(lambdas, rows) for rows in (terms, availabilities))
        probabilities = map(truediv, numerators, denominators, strict=True)
        likelihood = sum_products(counts, map(math.log, probabilities))
        if likelihood - previous_likelihood < epsilon * sum(counts):
            break
        per_numerator = list(map(truediv, counts, numerators, strict=True))
        per_denominator = list(map(truediv, counts, denominators, strict=True))
        for k, weight in enumerate(lambdas):
            expected = weight * sum_products(terms[k], per_numerator)
            if exposure := sum_products(availabilities[k], per_denominator):
                lambdas[k] = max(expected / exposure, 1e-12)  # a weight of 0 could never recover
        lambdas = [weight / math.fsum(lambdas) for weight in lambdas]
        previous_likelihood = likelihood
    return lambdas


def list_events(p: Transitions | Outputs, heldout: Corpus) -> tuple[list[float], Any, Any]:
    """Return vectors over the events in `heldout`: counts, each a[k], each a[k] * estimate[k]."""
    counts: list[float] = []
    availabilities: list[list[float]] = [[] for _ in p.lambdas]
    terms: list[list[float]] = [[] for _ in p.lambdas]
    for context, row in p.count_events(heldout).items():
        counts += row.values()
        for k, (availability, probabilities) in enumerate(p.list_estimates(context, row)):
            availabilities[k] += [availability] * len(row)
            terms[k] += [availability * probability for probability in probabilities]
    return counts, availabilities, terms


def sum_products(first: Iterable[float], second: Iterable[float]) -> float:
    """Return the dot product. Unlike `math.sumprod`, it rounds identically on all platforms."""
    return math.fsum(map(mul, first, second, strict=True))


def get_smoothed_probability[T: Table](p: T, lambdas: Sequence[float]) -> T:
    """Return a table that interpolates the estimates of `p` with the weights `lambdas`."""
    if len(lambdas) != len(p.lambdas) or min(lambdas) < 0 or not 0 < sum(lambdas) < math.inf:
        raise ValueError(f"lambdas must be {len(p.lambdas)} weights >= 0, got {list(lambdas)}")
    return p.replace_weights(lambdas)


get_smoothed_transition_probability = get_smoothed_output_probability = get_smoothed_probability


def smooth_tables(
    model: Model, heldout: Corpus, fitted: Model | None = None, iterations: int = ITERATIONS
) -> Model:
    """Return `model` with the weights that EM finds on `heldout`. EM uses any `fitted` tables."""
    trans_p, out_p = fitted or model
    transition_weights = em_algorithm(trans_p, heldout, "transition", iterations=iterations)
    output_weights = em_algorithm(out_p, heldout, "output", iterations=iterations)
    return model[0].replace_weights(transition_weights), model[1].replace_weights(output_weights)


def split_heldout(corpus: Corpus, fraction: float = HELDOUT_FRACTION) -> tuple[Corpus, Corpus]:
    """Return the start of `corpus` and its last `fraction`. A single sentence is in both."""
    boundary = len(corpus) - max(1, math.ceil(fraction * len(corpus)))
    return corpus[:boundary] or corpus, corpus[boundary:]


def train_hmm(
    training: Corpus,
    heldout: Corpus = (),
    estimate: Callable[[Corpus], Model] = estimate_tables,
    smooth: Callable[..., Model] = smooth_tables,
) -> Model:
    """Return smoothed tables. If `heldout` is empty, the end of `training` fits the weights."""
    if heldout:
        return smooth(estimate(training), heldout)
    start, end = split_heldout(training)
    return smooth(estimate(training), end, fitted=estimate(start))


# === Entry points ===
CLASSIC = TEXTBOOK_SETTINGS._replace(end_of_sentence=END_OF_SENTENCE, beam=BEAM)
save_model = storage.save_model


def default_settings() -> Settings:
    """Return the settings of the default model."""
    return DEFAULT_SETTINGS


def build_model(parts: Components) -> Model:
    """Return the tables above, or the default model's if the settings require an extension."""
    if not parts.is_classic:
        return cast(Model, tables.build_tables(parts))
    shared, beam = (parts.is_normalized, parts.metadata), parts.metadata.settings.beam
    trans_p = Transitions(parts.transitions, parts.transition_weights, *shared, beam)
    return trans_p, Outputs(parts.outputs, parts.output_weights, *shared)


def estimate(training: Iterable[Any], settings: Settings | None = None) -> Model:
    """Return the unsmoothed tables of `training`, a corpus of sentences of (word, tag)."""
    settings = settings or DEFAULT_SETTINGS
    corpus, metadata = validation.prepare_corpus(training, settings)
    if settings.has_extensions or settings.beam_ratio:
        return build_model(count_components(corpus, metadata))
    return estimate_tables(corpus, settings.end_of_sentence, settings.beam, metadata)


def smooth(model: Model, heldout: Corpus, fitted: Model | None = None) -> Model:
    """Return the result of `smooth_tables`, with early stopping if the settings require it."""
    heldout = validation.validate_corpus(heldout, settings := model[0].metadata.settings)
    return smooth_tables(model, heldout, fitted, settings.limit_em_iterations(heldout, ITERATIONS))


@pause_garbage_collector()
def get_hmm_model(
    training: Iterable[Any], heldout: Iterable[Any] | None = None, settings: Settings | None = None
) -> Model:
    """Return the result of `train_hmm` for the model that `settings` describes."""
    training, heldout = validation.list_sentences(training), validation.list_sentences(heldout)
    return train_hmm(training, heldout, partial(estimate, settings=settings), smooth)


def from_probabilities(transitions: Counts, outputs: Counts, order: int = 1) -> Model:
    """Return a textbook HMM. `transitions` is keyed by a state, or at `order` 2 by a pair."""
    return build_model(validation.prepare_textbook(transitions, outputs, order))


def load_model(path: FilePath | None = None, **overrides: Any) -> Model:
    """Return a saved model, or a pretrained one. `beam` and `beam_ratio` may be overridden."""
    return storage.load_model(path, overrides, build_model)


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    from gramtag.cli.train_tagger import Trainer, run

    return run(argv, Trainer(CLASSIC, estimate, split_heldout, get_hmm_model))


if __name__ == "__main__":
    sys.exit(main())
