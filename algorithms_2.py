#!/usr/bin/env python3
"""Tag text by the Viterbi algorithm, and learn from untagged text by the Baum-Welch algorithm.

Both traverse a trellis that has a column for each word. A column is a dict from states to scores,
and a state is a tuple of the last two tags, or of the last tag in a first-order HMM. The tables
and the beam width are in HMM.py. The default model runs these algorithms on a trellis of its own.
"""

import math
import sys
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from functools import partial, singledispatch
from math import inf, log2
from typing import Any, Self, cast

import HMM
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.tagger import baum_welch, decoder, semi_supervised, tables, validation
from gramtag.tagger.base import Algorithms, BaseTagger, add_morphology
from gramtag.tagger.interface import Metadata, get_guesser
from gramtag.tagger.settings import Settings
from HMM import ANY, END, START, Corpus, Model, Outputs, Tag, Transitions, Word, normalize

# === Constants ===
# These affect Baum-Welch training (-u), and never change a pretrained or saved model.
ITERATIONS = 10  # the maximum number of iterations
EPSILON = 1e-4  # stop at a smaller relative change in the log-likelihood
HELDOUT_FRACTION = 0.05  # of the tagged text, which smooths the starting model under --classic
MIN_EXPECTED_COUNT = 1e-30  # --classic discards smaller expected counts

# === The assignment ===
type State = tuple[Tag, ...]
type Column = dict[State, float]
type Arc = tuple[State, State, float]  # a source, a target in the next column, and a probability
type Posteriors = dict[tuple[Any, State], float]
type Tags = Collection[Tag] | None  # the tags that words may have; None allows all
type Reestimated = tuple[Transitions, Outputs, float]  # and the log-likelihood before the step


class DecodingError(ValueError):
    """A sentence's probability cannot be computed."""


class ZeroProbabilityError(DecodingError):
    """A sentence has probability 0, which is possible under an unsmoothed model."""

    def __init__(self, message: str = "a sentence has probability 0 under the model") -> None:
        super().__init__(message)


class Trellis:
    """All that the algorithms use of a model: its states, and the probabilities of its paths."""

    def __init__(self, trans_p: Transitions, out_p: Outputs, tags: Tags = None) -> None:
        self.trans_p, self.out_p, self.start = trans_p, out_p, (START,) * trans_p.order
        self.tags = [tag for tag in out_p.tags if tags is None or tag in tags]

    def iter_arcs(self, sources: Iterable[State], word: Word) -> Iterator[Arc]:
        """Yield ((u, v), (v, t), P(t | u, v) * P(word | v, t)) wherever that is above 0."""
        for source in sources:
            row, previous, overlap = self.trans_p[source], source[-1], source[1:]
            for tag in self.tags:
                if p := row.get(tag, 0.0) * self.out_p.probability(word, previous, tag):
                    yield source, overlap + (tag,), p  # noqa: RUF005 (unpacking is slower)

    def get_end_probability(self, state: State) -> float:
        """Return P(END | state), or 1 if the model does not predict END."""
        return self.trans_p[state].get(END, 1.0)

    def get_tag(self, state: State) -> Tag:
        """Return the tag of the word at which the trellis is in `state`."""
        return state[-1]

    def get_beam(self, beam: int | None, is_sum: bool) -> tuple[int, float]:
        """Return a column's limits on its size and on best / worst probability.

        Here only the size is limited, for a sum over paths (`is_sum`) as for their maximum.
        """
        return self.trans_p.beam if beam is None else beam, inf


@singledispatch
def make_trellis(out_p: Outputs, trans_p: Transitions, words: Any, tags: Tags = None) -> Trellis:
    """Return the trellis for `words`. Another type of `out_p` may register its own."""
    return Trellis(trans_p, out_p, tags)


def get_words(sentence: Sequence[Any], vocabulary: Container[Word] = ()) -> Sequence[Word]:
    """Return `sentence` without its tags, unless (word, tag) pairs are in the `vocabulary`."""

    def is_tagged(item: Any) -> bool:
        return isinstance(item, (tuple, list)) and len(item) == 2 and isinstance(item[1], str)

    if sentence and is_tagged(sentence[0]) and tuple(sentence[0]) not in vocabulary:
        return [item[0] if is_tagged(item) else item for item in sentence]
    return sentence


def untag(sentences: Iterable[Sequence[Any]]) -> list[list[Word]]:
    """Return the words of each of `sentences`, which may be tagged."""
    return [list(get_words(sentence)) for sentence in sentences]


def pruning[Key](
    current_viterbi: dict[Key, float], threshold: int = 10, min_score: float = -inf
) -> dict[Key, float]:
    """Return the `threshold` best entries (all, for 0). Each must reach `min_score`.

    >>> pruning({"a": 0.1, "b": 0.7, "c": 0.2}, 2)
    {'b': 0.7, 'c': 0.2}
    """
    scores = {state: score for state, score in current_viterbi.items() if score >= min_score}
    if 0 < threshold < len(scores):
        best_states = sorted(scores, key=scores.__getitem__, reverse=True)[:threshold]
        return {state: scores[state] for state in best_states}
    return scores


def viterbi_alg(
    trans_p: Transitions,
    out_p: Outputs,
    sentence: Sequence[Word],
    tags: Tags = None,
    *,
    beam: int | None = None,  # None: the model's beam; 0: exact search
    watch: Callable[[Column, dict[State, State]], None] | None = None,  # called on each column
) -> list[tuple[Tag, Tag]]:
    """Return the most probable tags of `sentence`, as (previous tag, tag) pairs.

        delta[i][target] = the maximum over the arcs into it of  delta[i - 1][source] + log2(p)

    >>> corpus = [[("dogs", "N"), ("bark", "V")]]
    >>> viterbi_alg(*HMM.smooth_tables(HMM.estimate_tables(corpus), corpus), ["dogs", "bark"])
    [('<START>', 'N'), ('N', 'V')]
    """
    words = get_words(sentence, out_p.counts)
    trellis = make_trellis(out_p, trans_p, words, tags)
    beam, ratio = trellis.get_beam(beam, is_sum=False)
    delta, backpointers, margin = {trellis.start: 0.0}, [], log2(ratio)
    for word in words:
        column: Column = {}
        best_source = {}
        for source, target, p in trellis.iter_arcs(delta, word):
            score = delta[source] + log2(p)
            if target not in column or score > column[target]:
                column[target], best_source[target] = score, source
        delta = pruning(column, beam, max(column.values()) - margin) if len(column) > 1 else column
        backpointers.append(best_source)
        if watch:
            watch(delta, best_source)

    finals = {s: delta[s] + log2(p) for s in delta if (p := trellis.get_end_probability(s))}
    if words and not finals:
        raise ZeroProbabilityError
    state, path = max(finals, key=finals.__getitem__, default=trellis.start), []
    for best_source in reversed(backpointers):
        path.append(trellis.get_tag(state))
        state = best_source[state]
    path.reverse()
    return list(zip([START, *path], path, strict=False))


def iter_arcs_into(
    i: int, trellis: Trellis, sources: Column, words: Sequence[Word]
) -> Iterator[Arc]:
    """Yield the arcs into column `i`, which follows the i-th word. The last ones include END."""
    arcs = trellis.iter_arcs(sources, words[i - 1])
    if i < len(words):
        return arcs
    return ((s, t, p * end) for s, t, p in arcs if (end := trellis.get_end_probability(t)))


def require_finite(scaled: float) -> float:
    """Return a `scaled` probability, unless it has underflowed or overflowed."""
    if not 0 < scaled < inf:
        raise DecodingError("the sequence is too long for this model: states' odds exceed 1e308")
    return scaled


def compute_alphas(
    sentence: Sequence[Word],
    tags: Tags,
    trans_p: Transitions,
    out_p: Outputs,
    *,
    beam: int | None = 0,  # 0: exact; None: the model's beam
) -> tuple[list[Column], list[float]]:
    """Return the forward probabilities, each column scaled to sum to 1, and the scaling factors.

        alpha[i][target] = the sum over the arcs into it of  alpha[i - 1][source] * p / factors[i]

    Scaling prevents underflow in long sentences. The product of the factors is P(sentence).
    """
    words = get_words(sentence, out_p.counts)
    trellis = make_trellis(out_p, trans_p, words, tags)
    beam, ratio = trellis.get_beam(beam, is_sum=True)
    alpha, factors = [{trellis.start: 1.0}], [1.0]
    for i in range(1, len(words) + 1):
        column: Column = {}
        for source, target, p in iter_arcs_into(i, trellis, alpha[i - 1], words):
            column[target] = column.get(target, 0.0) + alpha[i - 1][source] * p
        if not column:
            raise ZeroProbabilityError
        column = pruning(column, beam, max(column.values()) / ratio)
        factors.append(require_finite(math.fsum(column.values())))
        alpha.append(normalize(column, factors[i]))
    return alpha, factors


def compute_betas(
    sentence: Sequence[Word],
    tags: Tags,
    trans_p: Transitions,
    out_p: Outputs,
    factors: Sequence[float],
    *,
    alpha: Sequence[Column] | None = None,  # if pruned, beta is restricted to its states
) -> list[Column]:
    """Return the backward probabilities, scaled so that alpha * beta is a state's posterior.

    beta[i - 1][source] = the sum over the arcs out of it of  p * beta[i][target] / factors[i]
    """
    words = get_words(sentence, out_p.counts)
    trellis = make_trellis(out_p, trans_p, words, tags)
    columns = alpha or compute_alphas(words, tags, trans_p, out_p)[0]  # only the keys are used
    beta = [dict.fromkeys(column, 0.0) for column in columns]
    beta[-1] = dict.fromkeys(columns[-1], 1.0)
    for i in range(len(words), 0, -1):
        for source, target, p in iter_arcs_into(i, trellis, beta[i - 1], words):
            if target in beta[i]:
                beta[i - 1][source] += p * beta[i][target] / factors[i]
    require_finite(beta[0][trellis.start])
    return beta


def compute_csi_gamma(
    sentence: Sequence[Word],
    trans_p: Transitions,
    alpha: Sequence[Column],
    beta: Sequence[Column],
    out_p: Outputs,
) -> tuple[list[Posteriors], list[Posteriors], list[Column]]:
    """Return each column's posteriors of arcs (csi, the Greek xi), of (word, state), of states.

    csi[i][source, target] = alpha[i - 1][source] * p * beta[i][target], normalized to sum to 1
    gamma[i][state]        = alpha[i][state] * beta[i][state]
    """
    words = get_words(sentence, out_p.counts)
    trellis = make_trellis(out_p, trans_p, words)
    gamma = [{state: a[state] * b[state] for state in a} for a, b in zip(alpha, beta, strict=True)]
    csi: list[Posteriors] = [{}]
    gamma_out: list[Posteriors] = [{}]
    for i, word in enumerate(words, 1):
        arcs = iter_arcs_into(i, trellis, alpha[i - 1], words)
        paths = {(s, t): alpha[i - 1][s] * p * beta[i][t] for s, t, p in arcs if t in beta[i]}
        csi.append(normalize(paths))
        gamma_out.append({(word, state): p for state, p in gamma[i].items()})
    return csi, gamma_out, gamma


def run_forward_backward(
    trans_p: Transitions, out_p: Outputs, sentence: Sequence[Word]
) -> tuple[list[Column], list[Column], float]:
    """Return alpha and beta within the model's beam, and the natural log of P(sentence)."""
    try:
        alpha, factors = compute_alphas(sentence, None, trans_p, out_p, beam=None)
    except ZeroProbabilityError:  # in an unsmoothed model, pruning can remove the only path
        alpha, factors = compute_alphas(sentence, None, trans_p, out_p)
    beta = compute_betas(sentence, None, trans_p, out_p, factors, alpha=alpha)
    return alpha, beta, math.fsum(map(math.log, factors))


def reestimate_tables(
    trans_p: Transitions, out_p: Outputs, sentences: Iterable[Sequence[Word]]
) -> Reestimated:
    """Return the tables after one Baum-Welch step, and the log-likelihood before it.

    The expected counts c are csi, summed over `sentences`. The new tables are their relative
    frequencies: P(t | u, v) = c(u, v, t) / c(u, v), and P(w | v, t) = c(v, t, w) / c(v, t).
    """
    transitions: HMM.Counts = {}
    lexicon: HMM.Lexicon = {}
    log_likelihood = 0.0
    for words in sentences:
        trellis = make_trellis(out_p, trans_p, words)
        alpha, beta, log_probability = run_forward_backward(trans_p, out_p, words)
        csi, _, gamma = compute_csi_gamma(words, trans_p, alpha, beta, out_p)
        log_likelihood += log_probability
        for word, arcs in zip(words, csi[1:], strict=True):
            for (source, target), p in pruning(arcs, 0, MIN_EXPECTED_COUNT).items():
                previous = source[-1] if out_p.uses_previous else ANY
                HMM.increment(transitions, source, trellis.get_tag(target), p)
                HMM.increment(lexicon.setdefault(word, {}), target[-1], previous, p)
        if trans_p.has_end:
            for state, p in pruning(gamma[-1], 0, MIN_EXPECTED_COUNT).items():
                HMM.increment(transitions, state, END, p)
    return trans_p.replace_counts(transitions), out_p.replace_counts(lexicon), log_likelihood


def iterate_baum_welch(
    model: Model,
    sentences: Iterable[Sequence[Word]],
    heldout: Corpus = (),
    iterations: int = ITERATIONS,
    epsilon: float = EPSILON,
    reestimate: Callable[..., Reestimated] = reestimate_tables,
    smooth: Callable[[Model, Corpus], Model] = HMM.smooth_tables,
) -> Iterator[tuple[Model, float]]:
    """Yield each step's model, smoothed on any `heldout` text, and the log-likelihood before it."""
    previous_likelihood = -inf
    for _ in range(iterations):
        trans_p, out_p, log_likelihood = reestimate(*model, sentences)
        model = trans_p, out_p  # the next step continues from the unsmoothed tables
        yield smooth(model, heldout) if heldout else model, log_likelihood
        if abs(log_likelihood - previous_likelihood) <= epsilon * abs(log_likelihood):
            return
        previous_likelihood = log_likelihood


# === Entry points ===
make_trellis.register(tables.OutputTable, cast(Any, decoder.Trellis))  # it has the same methods
convert_errors = validation.make_error_converter(DecodingError)


def get_trans_unif_prob(tags: Collection[Tag]) -> Transitions:
    """Return the second-order table in which all `tags` are equally probable after any history."""
    counts = {(START, START): dict.fromkeys(tags, 1)}
    return Transitions(counts, [1, 0, 0, 0], metadata=Metadata(HMM.CLASSIC, {}))


@convert_errors
@pause_garbage_collector()
def reestimate(trans_p: Transitions, out_p: Outputs, sentences: Iterable[Any]) -> Reestimated:
    """Return the result of `reestimate_tables`. A default model updates only its rare words."""
    untagged = (get_words(sentence, out_p.counts) for sentence in sentences)
    words = validation.iter_training_words(untagged, out_p.metadata.settings)
    if get_guesser(out_p):
        return semi_supervised.reestimate_guesser(trans_p, out_p, words, run_forward_backward)
    return reestimate_tables(trans_p, out_p, words)


@convert_errors
def baum_welch_alg(
    unsupervised_training: Iterable[Sequence[Any]],
    sup_training: Iterable[Any] | None,
    heldout: Iterable[Any] | None = None,
    tags: Tags = None,
    perc_held: float = HELDOUT_FRACTION,
    epsilon: float = EPSILON,
    *,
    settings: Settings | None = None,
    start: Model | None = None,
    iterations: int = ITERATIONS,
    seed: int = 0,
    report: baum_welch.Reporter | None = None,
) -> Model:
    """Return a model improved by `iterate_baum_welch` on untagged sentences.

    It starts from `start`, or else from `sup_training`, or else at random over `tags`. A classic
    start is smoothed on the last `perc_held` of `sup_training`, which is the default `heldout`.
    """
    training, heldout = validation.list_sentences(sup_training), validation.list_sentences(heldout)
    if start is None and training and (settings or HMM.default_settings()).guess:
        start = HMM.get_hmm_model(training, heldout, settings)
    elif start is None and training:
        first, last = HMM.split_heldout(training, perc_held)
        start, heldout = HMM.get_hmm_model(first, last, settings), heldout or list(last)
    raw = baum_welch.UntaggedText(unsupervised_training, start[1] if start else None)
    start = start or HMM.from_probabilities(*baum_welch.make_random_rows(tags, untag(raw), seed))

    iterate = partial(iterate_baum_welch, reestimate=reestimate, smooth=HMM.smooth)
    run = partial(baum_welch.iter_steps, partial(iterate, iterations=iterations), viterbi_alg)
    steps = run(start, raw, heldout, epsilon)
    if not get_guesser(start[1]):
        return baum_welch.select_last_model(steps, report)
    train = partial(HMM.get_hmm_model, settings=start[0].metadata.settings)
    folds = semi_supervised.start_folds(train, run, training, heldout, raw)
    return semi_supervised.select_best_model([steps, *folds], report)


class Tagger(BaseTagger):
    """A trained tagger. A method that takes a sentence's words also takes a string of prose.

    >>> Tagger.train([[("dogs", "NOUN"), ("bark", "VERB")]]).tag(["cats", "bark"])
    [('cats', 'NOUN'), ('bark', 'VERB')]
    """

    algorithms = Algorithms(
        HMM.build_model,
        get_words,
        make_trellis,
        convert_errors(viterbi_alg),
        convert_errors(run_forward_backward),
    )

    @classmethod
    def train(
        cls,
        sentences: Iterable[Any],
        heldout: Iterable[Any] | None = None,
        *,
        raw: Iterable[Sequence[Word]] | None = None,
        settings: Settings | None = None,
        **options: Any,  # of `baum_welch_alg`
    ) -> Self:
        """Return a tagger trained on `sentences` of (word, tag), and on `raw` ones of words.

        From sentences of `Token` it learns UPOS as the tag, and the other columns for `annotate`.
        """
        corpus = validation.list_nonempty(sentences)
        if raw is None:
            model = HMM.get_hmm_model(corpus, heldout, settings, **options)
        else:
            model = baum_welch_alg(raw, corpus, heldout, settings=settings, **options)
        return cls(*add_morphology(model, corpus))


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    from gramtag.cli.tag import Script, run

    return run(argv, Script(HMM.CLASSIC, Tagger.train, Tagger.load))


if __name__ == "__main__":
    sys.exit(main())
