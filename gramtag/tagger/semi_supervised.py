"""What the default model learns from untagged text, and early stopping for it.

Unconstrained Baum-Welch reassigns tags to raise the likelihood, and accuracy falls. So the tagged
counts stay fixed. The expected counts of rare words become pseudo-counts, and retrain the guesser.

Each iteration is evaluated on tagged text that it has not counted. If there is little held-out
text, models trained on folds of the tagged text run the same iterations, and are evaluated too.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import ne
from typing import Any

from gramtag.errors import InputError
from gramtag.formats.corpus import TaggedSentence
from gramtag.tagger.baum_welch import Model, Reporter, Step, UntaggedText, evaluate_steps
from gramtag.tagger.decoder import Trellis
from gramtag.tagger.interface import Column, Counts, Tag, Word, sum_posteriors
from gramtag.tagger.tables import OutputTable
from gramtag.tagger.unknown_words import MAX_RARE_COUNT, train_guesser

MAX_PSEUDO_COUNT = 4.0  # the weight of all a word's untagged occurrences, in tagged ones
SHARPENING_EXPONENT = 1.5  # for expected counts, since a word seldom has many tags
VALIDATION_WORD_COUNT = 20_000  # the tagged words to evaluate each iteration on, if available
MIN_ITERATIONS = 2  # the second usually gains, but by less than the evaluation can measure
MAX_FOLD_COUNT = 4
FOLD_SAMPLE_WORD_COUNT = 25_000  # the untagged words that a fold learns from, to limit its cost


def reestimate_guesser(
    trans_p: Any,
    out_p: Any,
    sentences: Iterable[Sequence[Word]],
    run_forward_backward: Callable[..., tuple[list[Column], list[Column], float]],
) -> tuple[Any, Any, float]:
    """Return the tables with the guesser retrained on `sentences`, and their log-likelihood."""
    frequent = {word for word, tags in out_p.lexicon.items() if sum(tags.values()) > MAX_RARE_COUNT}
    expected: Counts = defaultdict(lambda: defaultdict(float))
    log_likelihood = 0.0
    for words in sentences:
        alpha, beta, log_probability = run_forward_backward(trans_p, out_p, words)
        log_likelihood += log_probability
        get_tag = Trellis(out_p, trans_p, words).get_tag
        for i, word in enumerate(words, 1):
            if word not in frequent:
                for tag, p in sum_posteriors(get_tag, alpha[i], beta[i]).items():
                    expected[word][tag] += p
    pseudo_counts = {word: compute_pseudo_counts(tags) for word, tags in expected.items()}
    guesser = train_guesser(out_p.lexicon, pseudo_counts)
    return (
        trans_p,
        OutputTable(out_p.indexes, out_p.metadata, out_p.lambdas, guesser),
        log_likelihood,
    )


def compute_pseudo_counts(expected: Mapping[Tag, float]) -> dict[Tag, float]:
    """Return a word's `expected` tag counts, sharpened and scaled to at most MAX_PSEUDO_COUNT.

    >>> compute_pseudo_counts({"NOUN": 40, "VERB": 10})
    {'NOUN': 3.556, 'VERB': 0.444}
    """
    sharpened = {tag: count**SHARPENING_EXPONENT for tag, count in expected.items()}
    scale = min(MAX_PSEUDO_COUNT, math.fsum(expected.values())) / math.fsum(sharpened.values())
    scaled = {tag: count * scale for tag, count in sharpened.items()}
    return {tag: round(count, 3) for tag, count in scaled.items() if count >= 0.01}


def start_folds(
    train: Callable[[list[TaggedSentence]], Model],
    run: Callable[..., Iterator[Step]],
    training: list[TaggedSentence],
    heldout: list[TaggedSentence],
    raw: UntaggedText,
) -> Iterator[Iterator[Step]]:
    """Yield a `run` on each fold of `training` that is needed to supplement `heldout`."""
    if not training and not heldout:
        raise InputError("Baum-Welch needs held-out tagged text to evaluate this model on")
    if sum(map(len, heldout)) >= VALIDATION_WORD_COUNT / 2:
        return
    sample = list(islice(raw, 0, None, math.ceil(raw.word_count / FOLD_SAMPLE_WORD_COUNT)))
    word_count = sum(map(len, training))
    part_count = max(MAX_FOLD_COUNT, word_count // VALIDATION_WORD_COUNT)
    needed_count = math.ceil(VALIDATION_WORD_COUNT * part_count / max(1, word_count))
    for fold in range(min(MAX_FOLD_COUNT, needed_count)):
        start, end = len(training) * fold // part_count, len(training) * (fold + 1) // part_count
        if 0 < end - start < len(training):
            model = train(training[:start] + training[end:])
            yield run(model, sample, training[start:end], epsilon=-1)  # only the main run converges


def select_best_model(runs: Sequence[Iterator[Step]], report: Reporter | None) -> Model:
    """Return the model of `runs[0]` from before the first iteration that does not improve.

    The other runs are its folds. The first MIN_ITERATIONS need only improve on the starting model.
    Each iteration is reported, and then the selected one.
    """
    report = report or (lambda iteration: None)
    iterations = evaluate_steps(runs)
    best, baseline = next(iterations)
    report(best)
    for iteration, is_correct in iterations:
        is_better = (iteration.accuracy or 0) > (best.accuracy or 0)
        is_early = iteration.number <= MIN_ITERATIONS
        if (is_better or is_early) and is_significant_gain(baseline, is_correct):
            best = iteration
        report(iteration._replace(model=best.model))
        if best is not iteration:
            break
    report(best._replace(log_likelihood=None, is_selected=True))
    return best.model


def is_significant_gain(before: list[bool], after: list[bool]) -> bool:
    """Return True if `after` beats `before` by over one standard deviation of the sign test."""
    return sum(after) - sum(before) > math.sqrt(sum(map(ne, before, after, strict=True)))
