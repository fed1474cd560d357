#!/usr/bin/env python3
"""Score predictions against gold labels, analyse the errors, or grade a class's submissions.

An item is a line of a label file (`label text`), or a word of a tagged file. The n-th prediction
is compared with the n-th gold item, and

    accuracy = items whose predicted label equals the gold label / items that have a gold label

It is printed as `accuracy: 19 / 20 (95.0%)`. A prediction is wrong if it is missing, or if its text
is not that of the gold item. gramtag/scoring/ reads and aligns the files, and formats the reports.
"""

import math
import re
import sys
from collections import Counter
from collections.abc import Container
from functools import partial
from itertools import compress
from operator import eq
from typing import Any

from gramtag.cli.evaluate import Scorer, parse_evaluate_arguments, run_evaluation
from gramtag.cli.runner import run_command
from gramtag.formats.paths import FilePath
from gramtag.scoring.alignment import Alignment
from gramtag.scoring.character_alignment import count_aligned_matches
from gramtag.scoring.comparison import Comparison, LabelScore, Report, Significance

# === Constants ===

Z_95 = 1.959964  # 95% of a normal distribution is within this many standard deviations of its mean
SPAN_TAG = re.compile(r"O|([BIESLUM])(?:-(.+))?")  # outside; or a prefix, and the span's type
# The prefixes of IOBES are begin, inside, end and single. BILOU and BMES have synonyms for them.
PREFIX_SYNONYMS = {"L": "E", "U": "S", "M": "I"}  # last, unit, middle

type Confusions = dict[tuple[str, str], int]  # counts by (gold label, predicted label)
type Measures = dict[str, float]  # precision, recall, f1, support, predicted

# === The assignment ===


def count_confusions(gold: list[str], predicted: list[str]) -> Confusions:
    """Count each (gold, predicted) pair of labels. An item with an empty gold label is skipped.

    >>> count_confusions(["en", "en", "ms", ""], ["en", "en", "id", "en"])
    {('en', 'en'): 2, ('ms', 'id'): 1}
    """
    return dict(Counter(compress(zip(gold, predicted, strict=True), gold)))


def count_correct(confusions: Confusions) -> tuple[int, int]:
    """Return the numerator and the denominator of the accuracy.

    >>> count_correct({("en", "en"): 2, ("ms", "id"): 1})
    (2, 3)
    """
    correct = sum(count for (gold, predicted), count in confusions.items() if gold == predicted)
    return correct, sum(confusions.values())


def compute_measures(true_positives: int, gold_count: int, predicted_count: int) -> Measures:
    """Return precision, recall and their harmonic mean, F1. An undefined ratio, 0 / 0, is 0.

    >>> compute_measures(true_positives=1, gold_count=4, predicted_count=1)
    {'precision': 1.0, 'recall': 0.25, 'f1': 0.4, 'support': 4, 'predicted': 1}
    """
    return {
        "precision": true_positives / (predicted_count or 1),
        "recall": true_positives / (gold_count or 1),
        "f1": 2 * true_positives / (predicted_count + gold_count or 1),
        "support": gold_count,
        "predicted": predicted_count,
    }


def score_labels(confusions: Confusions, labels: list[str]) -> dict[str, Measures]:
    """Return the measures of each of `labels`."""
    gold_counts: dict[str, int] = Counter()
    predicted_counts: dict[str, int] = Counter()
    for (gold, predicted), count in confusions.items():
        gold_counts[gold] += count
        predicted_counts[predicted] += count
    return {
        label: compute_measures(
            confusions.get((label, label), 0), gold_counts[label], predicted_counts[label]
        )
        for label in labels
    }


def average_measures(scores: list[Measures], weights: list[float]) -> Measures:
    """Return the weighted means of precision, recall and F1, and the sums of the counts.

    Equal `weights` give the macro average.
    """
    average = {}
    for name in "precision", "recall", "f1":
        average[name] = math.sumprod([score[name] for score in scores], weights) / sum(weights)
    for name in "support", "predicted":
        average[name] = sum(score[name] for score in scores)
    return average


def extract_spans(tags: list[str]) -> list[tuple[str, int, int]]:
    """Return (type, start, end) for each span of a sentence, as `conlleval` decodes them.

    An I or E tag continues the span of a preceding B or I tag of the same type. Every other tag
    except O starts a span.

    >>> extract_spans(["B-PER", "I-PER", "O", "I-LOC", "B-LOC"])
    [('PER', 0, 2), ('LOC', 3, 4), ('LOC', 4, 5)]
    """
    spans: list[tuple[str, int, int]] = []
    open_type = None  # of the span that the next tag can continue
    for index, tag in enumerate(tags):
        match = SPAN_TAG.fullmatch(tag)
        if match is None or tag == "O":
            open_type = None
            continue
        prefix, span_type = PREFIX_SYNONYMS.get(match[1], match[1]), match[2] or "_"
        if prefix in ("I", "E") and span_type == open_type:
            spans[-1] = (span_type, spans[-1][1], index + 1)
        else:
            spans.append((span_type, index, index + 1))
        open_type = span_type if prefix in ("B", "I") else None
    return spans


def count_spans(gold: list[list[str]], predicted: list[list[str]]) -> dict[tuple[str, str], int]:
    """Count the spans of tagged sentences by (type, "gold", "predicted" or "correct").

    A predicted span is correct if a gold span has the same type, start and end.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for gold_tags, predicted_tags in zip(gold, predicted, strict=True):
        gold_spans = set(extract_spans(gold_tags))
        for span_type, _, _ in gold_spans:
            counts[span_type, "gold"] += 1
        for span in extract_spans(predicted_tags):
            counts[span[0], "predicted"] += 1
            counts[span[0], "correct"] += span in gold_spans
    return dict(counts)


def score_spans(counts: dict[tuple[str, str], int]) -> dict[str, Measures]:
    """Return the measures of all spans together (the micro average), and then of each type."""
    counts_by_type = {
        span_type: [counts.get((span_type, key), 0) for key in ("correct", "gold", "predicted")]
        for span_type in sorted({span_type for span_type, _ in counts})
    }
    totals = [sum(column) for column in zip(*counts_by_type.values(), strict=True)]
    rows = {"all spans": totals, **counts_by_type} if counts else {}
    return {name: compute_measures(*row) for name, row in rows.items()}


def compute_wilson_interval(correct: int, total: int) -> tuple[float, float]:
    """Return Wilson's 95% confidence interval for an accuracy. It is reliable near 0 and 1.

    >>> [round(bound, 3) for bound in compute_wilson_interval(18, 20)]
    [0.699, 0.972]
    """
    centre = (correct + Z_95**2 / 2) / (total + Z_95**2)
    radius = Z_95 * math.sqrt(correct * (total - correct) / total + Z_95**2 / 4) / (total + Z_95**2)
    return max(0.0, centre - radius), min(1.0, centre + radius)


def count_paired_outcomes(
    gold: list[str], first: list[str], second: list[str]
) -> dict[tuple[bool, bool], int]:
    """Count the gold items by (the first system is correct, the second system is correct)."""
    is_correct = (map(eq, gold, predicted, strict=True) for predicted in (first, second))
    return dict(Counter(compress(zip(*is_correct, strict=True), gold)))


def compute_mcnemar_p_value(only_first_correct: int, only_second_correct: int) -> float:
    """Return the two-sided p-value of McNemar's exact test that two systems are equally accurate.

    Only the n items on which exactly one system is correct matter. Under the null hypothesis each
    is equally likely to favour either system, so with m as the smaller of the two counts,

        p = 2 * sum(C(n, k) / 2**n for k in 0..m)

    >>> round(compute_mcnemar_p_value(5, 0), 6)
    0.0625
    """
    n = only_first_correct + only_second_correct
    log_scale = math.lgamma(n + 1) - n * math.log(2)  # log(n! / 2**n); 2**n would overflow a float
    tail = math.fsum(
        math.exp(log_scale - math.lgamma(k + 1) - math.lgamma(n - k + 1))
        for k in range(min(only_first_correct, only_second_correct) + 1)
    )
    return min(1.0, 2 * tail)


# === Entry points ===


def compare(
    out: FilePath,
    gold: FilePath,
    *,
    against: FilePath | None = None,
    known: Container[str] | None = None,
    examples: bool = False,
    **options: Any,
) -> Comparison:
    """Read the predictions in `out` and the labels in `gold` in one pass, and return the counts.

    `against` is a second system's predictions, `known` is the training vocabulary, and `examples`
    collects errors in context. `options` are named as on the command line: format, encoding,
    column, label_column, text_column, out_encoding and out_column.
    """
    alignment = Alignment.open(gold, [out] if against is None else [out, against], **options)
    result = Comparison(alignment.is_tagged, alignment.morphology_column)
    for batch, (predicted, *other_systems) in alignment.iter_batches():
        result.confusions.update(count_confusions(batch.labels, predicted))
        for other in other_systems:
            result.paired_outcomes.update(count_paired_outcomes(batch.labels, predicted, other))
        if known is not None:
            result.count_known_words(batch, predicted, known)
        if examples:
            result.collect_examples(batch, predicted)
        if result.span_counts is not None and all(map(SPAN_TAG.fullmatch, set(batch.labels))):
            sentences = batch.split_sentences(batch.labels), batch.split_sentences(predicted)
            result.span_counts.update(count_spans(*sentences))
        else:
            result.span_counts = None
    result.correct, result.total = count_correct(result.confusions)
    result.unlabelled_count = alignment.gold.unlabelled_count
    result.mismatches = alignment.describe_mismatches()
    return result


def compare_aligned(out: FilePath, gold: FilePath, **options: Any) -> list[LabelScore]:
    """Return the measures of --aligned: of correctly tagged words, of words and of sentences."""
    matches = count_aligned_matches(out, gold, **options)
    return LabelScore.from_dict({name: compute_measures(*row) for name, row in matches.items()})


def report(result: Comparison) -> Report:
    """Return all the measures of a comparison."""
    scores = score_labels(result.confusions, result.labels)
    rows = list(scores.values())
    weights = {"macro": [1.0] * len(rows), "weighted": [row["support"] for row in rows]}
    averages = {name: average_measures(rows, weights[name]) for name in weights if rows}
    significance = None
    if outcomes := result.paired_outcomes:
        discordant = outcomes[True, False], outcomes[False, True]
        other_correct = outcomes[True, True] + outcomes[False, True]
        significance = Significance(
            other_correct, *discordant, compute_mcnemar_p_value(*discordant)
        )
    return Report(
        result,
        compute_wilson_interval(result.correct, result.total),
        LabelScore.from_dict(scores),
        LabelScore.from_dict(averages),
        LabelScore.from_dict(score_spans(result.span_counts or {})),
        significance,
    )


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    scorer = Scorer(compare, compare_aligned, report)
    return run_command(partial(run_evaluation, scorer), parse_evaluate_arguments(argv))


if __name__ == "__main__":
    sys.exit(main())
