"""Validation of labels and training pairs, and merging of the spellings of one label."""

import re
import reprlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from gramtag.errors import InputError, make_file_error, make_line_error, quote_excerpt
from gramtag.formats.inputs import SkippedRecordLog
from gramtag.formats.records import COLUMN_FLAGS_HINT, RecordBatch, RecordSchema
from gramtag.formats.unicode import normalize_unicode

OTHER = "other"
MAX_LABELS = 1000
MAX_LABEL_LENGTH = 100
LABEL_COLUMNS = ("label", "labels", "language", "lang", "class")
TEXT_COLUMNS = ("text", "sentence", "line", "content")
MAX_TITLE_LENGTH = 500  # characters; a line of this length is a text sample, not a title
MIN_MEAN_LINE_COUNT = 10  # of the other labels, at which a singleton label is rejected

type TrainingPair = tuple[str, str | Mapping[str, float]]  # a label, and a text or word counts


class _Occurrence(NamedTuple):
    """One record in which a label occurs."""

    line_number: int
    text: str


def iter_training_pairs(
    batches: Iterable[RecordBatch],
    schema: RecordSchema,
    report: Callable[[str], None] | None = None,
) -> Iterator[tuple[str, str]]:
    """Yield one file's validated (label, text) pairs, and `report` the incomplete records."""
    label_counts: Counter[str] = Counter()
    occurrences: dict[str, _Occurrence] = {}  # the first of each label
    skipped = SkippedRecordLog(schema.path)
    for batch in batches:
        records = zip(batch.line_numbers, batch.labels, map(str.strip, batch.texts), strict=True)
        for line_number, label, text in records:
            if line_number in batch.unreadable_lines:
                continue
            if not (label and text):
                if label or batch.sources:  # otherwise it is a blank line
                    skipped.add("with no label" if text else "with no text", line_number)
                continue
            if label not in occurrences:
                _validate_record(schema, line_number, label, text)
                occurrences[label] = _Occurrence(line_number, text[:MAX_TITLE_LENGTH])
                if len(occurrences) == MAX_LABELS:
                    _reject_unlabelled_file(schema, label_counts, occurrences)
            label_counts[label] += 1
            yield label, text
    if not label_counts:
        raise make_file_error(schema.path, "the file has no training lines with a label and a text")
    if schema.format == "labels" and schema.label is not None:
        _reject_unlabelled_file(schema, label_counts, occurrences)
        _reject_singleton_labels(schema, label_counts, occurrences)
    skipped.report_totals(report)


def validate_gold_labels(batch: RecordBatch, schema: RecordSchema) -> None:
    """Raise InputError unless the lines of `batch`, from a gold file, start with labels."""
    records = zip(batch.line_numbers, batch.labels, batch.texts, strict=True)
    occurrences = {label: _Occurrence(number, text) for number, label, text in records if text}
    for label, (line_number, text) in occurrences.items():
        if " " in label:
            _validate_record(schema, line_number, label, text)
    label_counts = Counter(label for label in batch.labels if label in occurrences)
    _reject_unlabelled_file(schema, label_counts, occurrences)


def _validate_record(schema: RecordSchema, line_number: int, label: str, text: str) -> None:
    """Raise InputError if `label` is invalid, or if the record is a header or a comment."""
    if message := _describe_label_error(label):
        if " " in label:
            message += f". If that is not the label, {COLUMN_FLAGS_HINT}"
        raise make_line_error(schema.path, line_number, message)
    is_header = label.casefold() in LABEL_COLUMNS and text.casefold() in TEXT_COLUMNS
    is_comment = schema.format == "labels" and not any(map(str.isalnum, label))
    if is_header or is_comment:
        message = "a title, header or comment, not a training line; remove it"
        raise make_line_error(schema.path, line_number, message)


def _reject_unlabelled_file(
    schema: RecordSchema, label_counts: Counter[str], occurrences: dict[str, _Occurrence]
) -> None:
    """Raise InputError if most labels occur only once, and many of those are words or ids."""
    singletons = [label for label, count in label_counts.items() if count == 1]
    if len(singletons) < 4 or 2 * len(singletons) <= len(label_counts):
        return
    words = {word for _, text in occurrences.values() for word in text.casefold().split()}
    language_code = re.compile(r"[a-z][\w-]*", re.ASCII)
    implausible_count = sum(
        label.casefold() in words or not language_code.fullmatch(label) for label in singletons
    )
    if 3 * implausible_count > len(singletons):
        raise make_file_error(
            schema.path,
            f"the lines seem to have no labels ({len(label_counts):,} distinct labels in"
            f" {label_counts.total():,} lines). Are two files swapped? Each line must be"
            f" 'label text'; or {COLUMN_FLAGS_HINT}",
        )


def _reject_singleton_labels(
    schema: RecordSchema, label_counts: Counter[str], occurrences: dict[str, _Occurrence]
) -> None:
    """Raise InputError for a title or a wrapped line, whose first word would become a label."""
    spelling_counts = Counter(map(normalize_label, label_counts))
    singletons = [
        label
        for label, (_, text) in occurrences.items()
        if label_counts[label] == spelling_counts[normalize_label(label)] == 1
        and len(text) < MAX_TITLE_LENGTH
    ]
    other_label_count = max(1, len(spelling_counts) - len(singletons))
    mean_line_count = (label_counts.total() - len(singletons)) / other_label_count
    for label in singletons:
        other_labels = label_counts.keys() - {label}
        is_title = label[0].isupper() and all(map(str.islower, other_labels))
        if mean_line_count >= (2 if is_title else MIN_MEAN_LINE_COUNT):
            raise make_line_error(
                schema.path,
                occurrences[label].line_number,
                f"{quote_excerpt(label)} labels only this line, so it looks like a title or a"
                " wrapped line; remove it, or give that language more lines",
            )


def _describe_label_error(label: str) -> str | None:
    """Return why `label` cannot be the first field of an output line, or None if it can."""
    excerpt = quote_excerpt(label)
    if not label:
        return "the label is missing"
    if len(label) > MAX_LABEL_LENGTH:
        limit = f"over the limit of {MAX_LABEL_LENGTH} characters"
        return f"the label {excerpt} is {limit}; is this a model, meant for -m?"
    if label.split() != [label]:
        return f"the label {excerpt} must be one word; join its parts with _"
    if any(unicodedata.category(character) == "Cc" for character in label):
        return f"the label {excerpt} contains a control character; is --encoding needed?"
    return None


@lru_cache(maxsize=MAX_LABELS)
def normalize_label(label: str) -> str:
    """Return the key that all spellings of `label` share, such as `Tamil`, `tamil` and `tamil:`."""
    return normalize_unicode(label, "NFKC").casefold().rstrip(".,:;") or label


class LabelRegistry:
    """The labels of a training set. Spellings with one key are merged into the most frequent one.

    >>> labels = LabelRegistry()
    >>> pairs = [("Tamil:", "a"), ("tamil", "b"), ("tamil", "c"), ("Other", "d")]
    >>> _ = list(labels.register_pairs(pairs))
    >>> list(labels.resolve_names().values())
    ['other', 'tamil']
    """

    def __init__(self) -> None:
        self.spellings: dict[str, Counter[str]] = defaultdict(Counter)  # by key

    def register_pairs(self, pairs: Iterable[TrainingPair]) -> Iterator[TrainingPair]:
        """Validate and count each of `pairs`, and yield it with its label normalized to a key."""
        valid_labels: set[str] = set()
        for number, pair in enumerate(pairs, 1):
            label, text = (None, None) if isinstance(pair, str) or len(pair) != 2 else pair
            if not (isinstance(label, str) and (isinstance(text, str) or _is_word_counts(text))):
                message = f"is not a (label, text) pair of strings: {reprlib.repr(pair)}"
                raise InputError(f"training pair {number} {message}")
            if label not in valid_labels and (label_error := _describe_label_error(label)):
                raise InputError(f"training pair {number}: {label_error}")
            valid_labels.add(label)
            if not text or (isinstance(text, str) and text.isspace()):
                message = f"no text for the label {quote_excerpt(label)}"
                raise InputError(f"training pair {number}: {message}")
            key = normalize_label(label)
            self.spellings[key][label] += 1
            _validate_label_count(len(self.spellings))
            yield key, text

    def resolve_names(self, known_labels: Iterable[str] = ()) -> dict[str, str]:
        """Return the label for each key, sorted by key. A spelling in `known_labels` is kept."""
        if not self.spellings:
            raise InputError("there is nothing to train on")
        known_names = {normalize_label(label): label for label in (*known_labels, OTHER)}
        _validate_label_count(len({*known_names, *self.spellings} - {OTHER}))
        return {
            key: known_names.get(key) or _select_spelling(counts)
            for key, counts in sorted(self.spellings.items())
        }


def _select_spelling(counts: Counter[str]) -> str:
    """Return the most frequent spelling. A tie goes to the last in order: lower case, in ASCII."""
    return normalize_unicode(max(counts, key=lambda spelling: (counts[spelling], spelling)))


def _validate_label_count(label_count: int) -> None:
    if label_count > MAX_LABELS:
        raise InputError(f"the labels are over the limit of {MAX_LABELS:,}")


def _is_word_counts(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(word, str) and isinstance(count, int | float) and is_count(count)
        for word, count in value.items()
    )


def is_count(number: float) -> bool:
    """Return True if `number` is in the valid range for a word's count or relative frequency."""
    return 1e-15 <= number <= 1e15
