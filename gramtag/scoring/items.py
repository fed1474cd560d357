"""Streaming the items that are scored: the records of a label file, or the words of a corpus."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from operator import add
from typing import Any, NamedTuple

from gramtag.cache import Cache
from gramtag.errors import get_display_name
from gramtag.formats import corpus
from gramtag.formats.corpus import CorpusSchema, Sentence
from gramtag.formats.delimited import DelimitedRow
from gramtag.formats.labels import OTHER
from gramtag.formats.paths import FilePath
from gramtag.formats.records import RecordBatch
from gramtag.formats.unicode import normalize_unicode
from gramtag.scoring.morphology import relabel_sentence, require_conllu

MISSING = "(no answer)"  # replaces a missing prediction; labels contain no spaces
MAX_TRAILING_RECORDS = 50_000  # empty gold records that are buffered, in case they end the file
MAX_CACHED_LABELS = 10_000


class ItemBatch(NamedTuple):
    """Consecutive items, in parallel lists. A missing label is the empty string."""

    labels: list[str]
    texts: list[str]  # the text of a record, or a word
    line_numbers: list[int]
    rows: list[Any]  # the source line or table row, with its other columns; None for `label text`
    sentence_lengths: Sequence[int] = ()  # only for words

    def extend(self, other: ItemBatch) -> None:
        """Append the items of `other`."""
        self.labels.extend(other.labels)
        self.texts.extend(other.texts)
        self.line_numbers.extend(other.line_numbers)
        self.rows.extend(other.rows)

    def split_at(self, index: int) -> tuple[ItemBatch, ItemBatch]:
        """Return the items before `index`, and the remaining items."""
        head, tail = (
            ItemBatch(self.labels[part], self.texts[part], self.line_numbers[part], self.rows[part])
            for part in (slice(index), slice(index, None))
        )
        return head, tail

    def split_sentences(self, labels: list[str]) -> list[list[str]]:
        """Return `labels`, which has one label for each word, as a list for each sentence."""
        boundaries = accumulate(self.sentence_lengths, initial=0)
        return [labels[start:end] for start, end in pairwise(boundaries)]


class ItemReader:
    """One file's items. The counts and positions cover the items that have been read."""

    def __init__(self, path: FilePath) -> None:
        self.name = get_display_name(path)
        self.batches: Iterator[ItemBatch] = iter(())
        self.item_count = 0
        self.unlabelled_count = 0  # items that have no label, but are not blank
        self.last_text_position = 0  # of the last item with a text, counting from 1
        self.last_label_position = 0  # of the last item with a label, counting from 1
        self.has_texts = True  # False for a file of labels only
        self._normalized_labels = Cache(normalize_unicode, MAX_CACHED_LABELS)
        self._buffer = ItemBatch([], [], [], [])

    def read(self, count: int) -> ItemBatch:
        """Return the next `count` items, or fewer at the end of the file."""
        while len(self._buffer.labels) < count and (batch := next(self.batches, None)):
            self._buffer.extend(batch)
        items, self._buffer = self._buffer.split_at(count)
        return items

    def skip_to_end(self) -> None:
        """Read the remaining items, so that the counts and positions cover the whole file."""
        for _ in self.batches:
            pass


class WordItemReader(ItemReader):
    """The words of a tagged file. A batch contains whole sentences.

    The labels are the tags, unless `morphology_column` is "lemma" or "all".
    """

    def __init__(
        self,
        blocks: Iterable[list[str]],
        schema: CorpusSchema,
        is_gold: bool,
        morphology_column: str | None,
    ) -> None:
        super().__init__(schema.path)
        if morphology_column:
            require_conllu(schema, morphology_column)
        self._morphology_column = morphology_column
        self.batches = self._iter_batches(blocks, schema, is_gold)

    def _iter_batches(
        self, blocks: Iterable[list[str]], schema: CorpusSchema, is_gold: bool
    ) -> Iterator[ItemBatch]:
        for sentence_blocks in corpus.split_sentence_blocks(blocks, schema):
            sentences = [corpus.parse_sentence(block, schema) for block in sentence_blocks]
            batch = ItemBatch([], [], [], [], [len(sentence.words) for sentence in sentences])
            if column := self._morphology_column:
                sentences = [relabel_sentence(sentence, column) for sentence in sentences]
            for sentence in sentences:
                if is_gold and not all(sentence.tags):
                    corpus.require_tags(sentence, schema)
                batch.labels.extend(map(self._normalized_labels.__getitem__, sentence.tags))
                batch.texts.extend(sentence.words)
                first_line = sentence.block.line_number
                batch.line_numbers.extend(map(add, sentence.line_offsets, repeat(first_line)))
                batch.rows.extend(iter_word_lines(sentence))
            self.item_count += len(batch.labels)
            self.unlabelled_count += batch.labels.count("")
            self.last_label_position = self.last_text_position = self.item_count
            yield batch


def iter_word_lines(sentence: Sentence) -> Iterator[str]:
    """Yield the source line of each word of `sentence`."""
    return map(sentence.block.lines.__getitem__, sentence.line_offsets)


class RecordItemReader(ItemReader):
    """The records of a label file. Empty records at the end of gold are dropped."""

    def __init__(self, path: FilePath, batches: Iterable[RecordBatch], is_gold: bool) -> None:
        super().__init__(path)
        self._text_majority = 0  # records with a text, minus those with only a language label
        self.batches = self._iter_batches(batches, is_gold)

    def _iter_batches(self, batches: Iterable[RecordBatch], is_gold: bool) -> Iterator[ItemBatch]:
        pending = ItemBatch([], [], [], [])
        for records in batches:
            batch = ItemBatch(
                list(map(self._normalized_labels.__getitem__, records.labels)),
                records.texts,
                list(records.line_numbers),
                list(records.sources) or [None] * len(records.labels),
            )
            self._update_counts(batch)
            pending.extend(batch)
            offset = self.item_count - len(pending.labels)
            # A gold row of a table or of JSON expects a prediction even if its text is empty.
            is_gold_table = is_gold and bool(records.sources)
            contents = pending.texts if self.has_texts and not is_gold_table else pending.labels
            if end := _find_content_end(contents):
                self.last_text_position = offset + end
            if is_gold_table:
                self.last_label_position = self.item_count
            elif label_end := _find_content_end(pending.labels):
                self.last_label_position = offset + label_end
            if not is_gold or len(pending.labels) - end >= MAX_TRAILING_RECORDS:
                end = len(pending.labels)
            batch, pending = pending.split_at(end)
            yield batch

    def _update_counts(self, batch: ItemBatch) -> None:
        self.item_count += len(batch.labels)
        bare_labels = [
            label for label, text in zip(batch.labels, batch.texts, strict=True) if not text
        ]
        self._text_majority += len(batch.labels) - len(bare_labels)
        self._text_majority -= sum(label not in ("", OTHER) for label in bare_labels)
        self.has_texts = self._text_majority > 0
        if "" in batch.labels:
            for label, text, row in zip(batch.labels, batch.texts, batch.rows, strict=True):
                has_fields = any(row.cells) if isinstance(row, DelimitedRow) else bool(row)
                self.unlabelled_count += not label and (bool(text) or has_fields)


def _find_content_end(values: list[str]) -> int:
    """Return the length of `values` without its trailing empty strings."""
    end = len(values)
    while end and not values[end - 1]:
        end -= 1
    return end
