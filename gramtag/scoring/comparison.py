"""The results of scoring, as data for the reports and the gradebook."""

from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from itertools import compress
from operator import eq
from typing import Any, NamedTuple, Self

from gramtag.errors import InputError
from gramtag.formats.annotation import ALL_COLUMNS
from gramtag.formats.labels import normalize_label
from gramtag.formats.unicode import normalize_unicode
from gramtag.scoring import morphology
from gramtag.scoring.items import MISSING, ItemBatch

MAX_WORD_EXAMPLES = 5  # for each confusion
MAX_LINE_EXAMPLES = 100
CONTEXT_WORDS = 7  # on each side of a wrongly tagged word


class Example(NamedTuple):
    """A wrongly labelled line, or a wrongly tagged word with its context."""

    line: int  # the line number in gold
    before: str
    text: str
    after: str


@dataclass
class Comparison:
    """The counts from one pass over the predictions and gold."""

    is_tagged: bool  # True if the items are words, and False if they are records
    morphology_column: str | None = None  # "lemma" or "all", if that is what is scored
    correct: int = 0
    total: int = 0  # gold items that have a label
    unlabelled_count: int = 0  # gold items that have none, and are not scored
    # Both by (gold label, predicted label).
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], list[Example]] = field(default_factory=dict)
    # By (the word is in the training vocabulary, its prediction is correct).
    known_word_outcomes: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    # By (the first system is correct, the second system is correct).
    paired_outcomes: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    # By (type, "gold", "predicted" or "correct"). None unless every gold tag is a span tag.
    span_counts: Counter[tuple[str, str]] | None = field(init=False)
    mismatches: list[str] = field(default_factory=list)  # a message for each misaligned file

    def __post_init__(self) -> None:
        self.span_counts = Counter() if self.is_tagged and not self.morphology_column else None

    def count_known_words(
        self, gold: ItemBatch, predicted: list[str], vocabulary: Container[str]
    ) -> None:
        """Add a batch to `known_word_outcomes`."""
        if not self.is_tagged:
            raise InputError("-b separates known from unknown words, so it needs tagged files")
        is_known = (normalize_unicode(word) in vocabulary for word in gold.texts)
        outcomes = zip(is_known, map(eq, gold.labels, predicted, strict=True), strict=True)
        self.known_word_outcomes.update(compress(outcomes, gold.labels))

    def collect_examples(self, gold: ItemBatch, predicted: list[str]) -> None:
        """Add a batch's errors to `examples`, up to the limit for each confusion."""
        window = CONTEXT_WORDS if self.is_tagged else 0
        limit = MAX_WORD_EXAMPLES if self.is_tagged else MAX_LINE_EXAMPLES
        for index, (gold_label, label) in enumerate(zip(gold.labels, predicted, strict=True)):
            if gold_label and gold_label != label:
                examples = self.examples.setdefault((gold_label, label), [])
                if len(examples) < limit:
                    before = " ".join(gold.texts[max(0, index - window) : index])
                    after = " ".join(gold.texts[index + 1 : index + 1 + window])
                    examples.append(
                        Example(gold.line_numbers[index], before, gold.texts[index], after)
                    )

    @property
    def headline(self) -> str:
        """The accuracy, as the assignment's scorer prints it."""
        return f"accuracy: {format_score(self.correct, self.total)}"

    @property
    def labels(self) -> list[str]:
        """The sorted labels that have measures of their own, which lemmas do not."""
        if self.morphology_column:
            return []
        return sorted({label for pair in self.confusions for label in pair} - {MISSING})

    @property
    def errors(self) -> list[tuple[str, str, int]]:
        """(gold label, predicted label, count) for each confusion, the most frequent first."""
        errors = [(*pair, count) for pair, count in self.confusions.items() if pair[0] != pair[1]]
        return sorted(errors, key=lambda error: (-error[2], error))

    @property
    def correct_by_metric(self) -> dict[str, int]:
        """For --column all, the number of words that are correct in each column or metric."""
        if self.morphology_column != ALL_COLUMNS:
            return {}
        counts = dict.fromkeys(morphology.METRICS, 0)
        for (gold, predicted), count in self.confusions.items():
            if predicted != MISSING:
                for metric in morphology.list_correct_metrics(predicted, gold):
                    counts[metric] += count
        return counts

    @property
    def case_error_count(self) -> int:
        """The number of errors between spellings that training would merge into one label."""
        return sum(
            count
            for gold, predicted, count in self.errors
            if normalize_label(gold) == normalize_label(predicted)
        )


def format_score(correct: int, total: int) -> str:
    """Return a score in the assignment's format.

    >>> format_score(2, 3)
    '2 / 3 (66.67%)'
    """
    return f"{correct} / {total} ({compute_percentage(correct, total)}%)"


def compute_percentage(correct: int, total: int) -> float:
    """Return `correct` as a percentage of `total`, rounded to two decimals."""
    return round(100 * correct / total, 2) if total else 0.0


class LabelScore(NamedTuple):
    """The measures of one label, of one span type, or their average. --json uses these names."""

    label: str
    precision: float
    recall: float
    f1: float
    support: int  # the count in gold
    predicted: int  # the count in the predictions

    @classmethod
    def from_dict(cls, measures_by_label: Mapping[str, Mapping[str, Any]]) -> list[Self]:
        """Return a score for each entry of `measures_by_label`."""
        return [cls(label, **measures) for label, measures in measures_by_label.items()]


class Significance(NamedTuple):
    """McNemar's test against a second system. --json uses these names."""

    other_correct: int
    only_this_right: int
    only_other_right: int
    p_value: float


class Report(NamedTuple):
    """A comparison with its measures."""

    comparison: Comparison
    interval: tuple[float, float]  # the 95% confidence interval of the accuracy
    scores: list[LabelScore]
    averages: list[LabelScore]  # of `scores`: macro, and weighted by support
    spans: list[LabelScore]  # all types together, and then each; empty if there are no spans
    significance: Significance | None
