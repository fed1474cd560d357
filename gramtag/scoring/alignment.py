"""Aligning predictions with gold by position, and describing where the files diverge."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any, Self

from gramtag import sniffing
from gramtag.errors import InputError, get_display_name, quote_excerpt
from gramtag.formats import records
from gramtag.formats.corpus_detection import detect_corpus_schema, is_corpus
from gramtag.formats.inputs import InputOptions, InputRole, PeekableInput
from gramtag.formats.paths import FilePath, is_directory, list_input_files
from gramtag.formats.reading import read_blocks
from gramtag.formats.record_detection import detect_record_schema
from gramtag.formats.records import COLUMN_FLAGS_HINT
from gramtag.formats.unicode import normalize_unicode
from gramtag.scoring import predictions
from gramtag.scoring.items import MISSING, ItemBatch, ItemReader, RecordItemReader, WordItemReader
from gramtag.scoring.morphology import mask_unannotated_lemma, split_column_option
from gramtag.scoring.predictions import CopiedColumnCheck

MAX_LABELS = 10_000  # distinct labels in one file


@dataclass
class _System:
    """One file of predictions, and what is known about it so far."""

    reader: ItemReader
    copied_column_check: CopiedColumnCheck | None
    labels: set[str] = field(default_factory=set)
    first_mismatch: str | None = None  # describes the first text that is not gold's


class Alignment:
    """Gold, and any number of prediction files. Gold determines whether items are words."""

    def __init__(
        self,
        gold: FilePath,
        prediction_paths: list[FilePath],
        options: InputOptions,
        out_encoding: str | None = None,
        out_column: str = "",
    ) -> None:
        options, self.morphology_column = split_column_option(options)
        out_options = options._replace(encoding=out_encoding or options.encoding)
        first_path, *other_paths = list_input_files(gold)
        gold_source = PeekableInput(first_path, options)
        sources = [PeekableInput(path, out_options) for path in prediction_paths]
        has_records = is_directory(gold) and (options.text_column or options.format == "labels")
        self.is_tagged = not has_records and is_corpus(gold_source, options)
        if (column := self.morphology_column) and not self.is_tagged:
            raise InputError(f"{get_display_name(gold)}: --column {column} needs CoNLL-U")
        self.gold, self._systems = (
            _open_words(gold_source, other_paths, sources, options, out_column, column)
            if self.is_tagged
            else _open_records(gold, gold_source, sources, options, out_column)
        )
        self._gold_labels: set[str] = set()

    @classmethod
    def open(
        cls,
        gold: FilePath,
        prediction_paths: list[FilePath],
        out_encoding: str | None = None,
        out_column: str | int | None = None,
        **options: Any,
    ) -> Self:
        """Return an alignment for the keyword arguments of `eval.compare`."""
        column = str(out_column or "")
        return cls(gold, prediction_paths, InputOptions(**options), out_encoding, column)

    def iter_batches(self) -> Iterator[tuple[ItemBatch, list[list[str]]]]:
        """Yield each batch of gold items, with each system's labels for those items.

        A label is MISSING if the system has none, or if its text does not match gold's.
        """
        has_labels = False
        for batch in self.gold.batches:
            has_labels = has_labels or any(batch.labels)
            self._add_labels(self._gold_labels, batch.labels, self.gold.name)
            yield batch, [self._read_predictions(system, batch) for system in self._systems]
        if not has_labels:
            raise InputError(f"{self.gold.name}: the file has nothing to score")
        for system in self._systems:
            if system.copied_column_check:
                system.copied_column_check.validate()

    def _read_predictions(self, system: _System, gold: ItemBatch) -> list[str]:
        batch = system.reader.read(len(gold.labels))
        self._add_labels(system.labels, batch.labels, system.reader.name)
        labels = batch.labels
        if self.morphology_column:
            labels = list(map(mask_unannotated_lemma, labels, gold.labels, strict=False))
        is_aligned = [True] * len(labels)
        for index in _find_mismatches(batch.texts, gold.texts):
            labels[index], is_aligned[index] = MISSING, False
            if system.first_mismatch is None:
                system.first_mismatch = self._describe_text_mismatch(system, batch, gold, index)
        if system.copied_column_check:
            items = zip(labels, gold.labels, batch.rows, gold.rows, strict=False)
            system.copied_column_check.update(compress(items, is_aligned))
        if "" in labels:
            labels = [label or MISSING for label in labels]
        return labels + [MISSING] * (len(gold.labels) - len(labels))

    def _add_labels(self, label_set: set[str], labels: list[str], file_name: str) -> None:
        """Add `labels` to `label_set`, up to MAX_LABELS. Lemmas are an open set, and not added."""
        if not self.morphology_column:
            label_set.update(labels)
        if len(label_set) > MAX_LABELS:
            raise InputError(f"{file_name}: over the limit of {MAX_LABELS:,} different labels")

    def _describe_text_mismatch(
        self, system: _System, batch: ItemBatch, gold: ItemBatch, index: int
    ) -> str:
        text, gold_text = batch.texts[index], gold.texts[index]
        differs_at_end = len(text) > 3 and text[:3] == gold_text[:3] and text[-3:] != gold_text[-3:]
        if differs_at_end and not self.is_tagged:
            hint = f" (if the labels are in the last column, {COLUMN_FLAGS_HINT})"
        else:
            hint = "" if (text + gold_text).isascii() else " (see --out-encoding)"
        location = f"{system.reader.name}, line {batch.line_numbers[index]}"
        gold_location = f"{self.gold.name}, line {gold.line_numbers[index]}"
        return (
            f"{location} has {quote_excerpt(text)} where"
            f" {gold_location} has {quote_excerpt(gold_text)}{hint}"
        )

    def describe_mismatches(self) -> list[str]:
        """Return a message for each file that does not align with gold, after `iter_batches`."""
        return list(filter(None, map(self._describe_mismatch, self._systems)))

    def _describe_mismatch(self, system: _System) -> str | None:
        reader, gold = system.reader, self.gold
        reader.skip_to_end()
        aligned_hint = "; if it is tokenized differently, use --aligned" if self.is_tagged else ""
        length, gold_length = reader.last_text_position, gold.last_text_position
        # A file of labels only also has a label for each trailing blank line of the test file.
        max_length = gold.last_label_position if reader.has_texts else gold.item_count
        if length > max_length or reader.last_label_position < gold_length:
            unit = "words" if self.is_tagged else "lines"
            location = system.first_mismatch or f"they diverge after {min(length, gold_length):,}"
            return (
                f"{reader.name} has {length:,} {unit}, and {gold.name} has {gold_length:,};"
                f" {location}{aligned_hint}"
            )
        labels, gold_labels = system.labels - {""}, self._gold_labels - {""}
        if gold_labels and labels.isdisjoint(gold_labels):
            column_hint = "" if self.is_tagged else f"; {COLUMN_FLAGS_HINT}"
            return (
                f"no label of {reader.name} ({quote_excerpt(min(labels, default=''))}) is among"
                f" those of {gold.name} ({quote_excerpt(min(gold_labels))}), so one of the files is"
                f" probably misread{column_hint}"
            )
        return system.first_mismatch and system.first_mismatch + aligned_hint


def _find_mismatches(texts: list[str], gold_texts: list[str]) -> list[int]:
    """Return the indices at which `texts`, which may be shorter, does not match `gold_texts`."""
    if texts == gold_texts:
        return []
    return [
        index
        for index, (text, gold_text) in enumerate(zip(texts, gold_texts, strict=False))
        if text != gold_text and gold_text and not is_subsequence_match(text, gold_text)
    ]


def is_subsequence_match(text: str, gold_text: str) -> bool:
    """Return True if `text` is a subsequence of `gold_text`, ignoring case and whitespace.

    A system may therefore strip characters from the text that it repeats, or omit the text.

    >>> [is_subsequence_match(text, "Ça va?") for text in ("", "CAVA", "Ça ira")]
    [True, True, False]
    """
    characters, gold_characters = (
        "".join(normalize_unicode(string.upper().casefold(), "NFKD").split())
        for string in (text, gold_text)
    )
    characters = characters.removeprefix("'")  # which escapes a formula in a spreadsheet
    remaining = iter(gold_characters)  # each `in` consumes it up to the matching character
    return all(character in remaining for character in characters)


def _open_words(
    gold_source: PeekableInput,
    other_gold_paths: list[FilePath],
    sources: list[PeekableInput],
    options: InputOptions,
    out_column: str,
    morphology_column: str | None,
) -> tuple[ItemReader, list[_System]]:
    """Open tagged files. Gold is `gold_source`, followed by the rest of its directory."""
    gold_schema = detect_corpus_schema(gold_source, options)
    # A blank line ends the last sentence of each file.
    other_files = (chain([[""]], read_blocks(path, options.encoding)) for path in other_gold_paths)
    blocks = chain(gold_source.iter_blocks(), chain.from_iterable(other_files))
    gold = WordItemReader(blocks, gold_schema, is_gold=True, morphology_column=morphology_column)
    systems = []
    for source in sources:
        schema, check = predictions.detect_predicted_corpus_schema(
            source, gold_schema, options, out_column
        )
        reader = WordItemReader(
            source.iter_blocks(), schema, is_gold=False, morphology_column=morphology_column
        )
        systems.append(_System(reader, check))
    return gold, systems


def _open_records(
    gold: FilePath,
    gold_source: PeekableInput,
    sources: list[PeekableInput],
    options: InputOptions,
    out_column: str,
) -> tuple[ItemReader, list[_System]]:
    """Open files of labelled records. `gold` is a file or a directory."""
    if is_directory(gold):
        gold_files = sniffing.open_records(gold, InputRole.GOLD, options)
        gold_schema, gold_batches = next(gold_files)
        gold_batches = chain(gold_batches, chain.from_iterable(rest for _, rest in gold_files))
    else:
        gold_schema = detect_record_schema(gold_source, options, InputRole.GOLD)
        if gold_schema.format == "labels":
            predictions.validate_leading_labels(gold_source, gold_schema, sources, options)
    detected = [
        predictions.detect_predicted_record_schema(source, gold_schema, options, out_column)
        for source in sources
    ]
    schemas = [schema for schema, _ in detected]
    if not is_directory(gold):
        gold_schema, *schemas = predictions.use_shared_field_as_text([gold_schema, *schemas])
        gold_batches = records.read_batches(gold_source.iter_chunks(), gold_schema)
    systems = []
    for source, schema, (_, check) in zip(sources, schemas, detected, strict=True):
        batches = records.read_batches(source.iter_chunks(), schema)
        systems.append(_System(RecordItemReader(source.path, batches, is_gold=False), check))
    return RecordItemReader(gold, gold_batches, is_gold=True), systems
