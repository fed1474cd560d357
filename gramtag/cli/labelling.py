"""Labelling a file: reading its records, filtering them, and writing one output or several."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from gramtag import sniffing
from gramtag.cli.label_output import LabelOptions, LabelOutput, Model, Result
from gramtag.errors import InputError
from gramtag.formats import documents, partitioning
from gramtag.formats.inputs import InputRole
from gramtag.formats.labels import OTHER
from gramtag.formats.long_lines import LongLineStore
from gramtag.formats.paths import FilePath
from gramtag.formats.records import RecordBatch, RecordSchema
from gramtag.formats.writing import validate_paths, write_text
from gramtag.identifier.validation import select_languages
from gramtag.parallel import map_in_order

MAX_REPORTED_LABELS = 20

type RecordStream = tuple[RecordSchema, Iterable[RecordBatch]]


class _LabelledBatch(NamedTuple):
    """The output for one batch."""

    texts: dict[str, str]  # by label if the output is partitioned, and otherwise by ""
    retained_counts: Counter[str]  # by label; empty if nothing is filtered or partitioned
    record_count: int


class _BatchLabeller:
    """The work on one batch, which a worker process can do."""

    def __init__(
        self, model: Model, output: LabelOutput, options: LabelOptions, is_partitioned: bool
    ) -> None:
        self._model, self._output, self._options = model, output, options
        self._is_partitioned, self._labels = is_partitioned, None
        if options.filter is not None:
            candidates = [*select_languages(model.languages, options.only), OTHER]
            parameter = "filter" if options.only is None else "filter, after only"
            self._labels = set(select_languages(candidates, options.filter, parameter))
        has_filter = options.filter is not None or options.min_confidence is not None
        self.selects_records = has_filter or is_partitioned

    def label_batch(self, batch: RecordBatch) -> _LabelledBatch:
        """Label and format the records of `batch`."""
        return self._format_records(batch, batch.get_readable_texts())

    def label_document(self, path: str) -> _LabelledBatch:
        """Label the file at `path` as one text. Its record is the path."""
        text = documents.read_document(path, self._options.input)
        return self._format_records(RecordBatch([1], [""], [path], [path]), [text])

    def _format_records(self, batch: RecordBatch, texts: list[str]) -> _LabelledBatch:
        results = self._output.predict_texts(self._model, texts)
        if not self.selects_records:
            return _LabelledBatch({"": self._output.format_batch(batch, results)}, Counter(), 0)
        groups, retained_counts = defaultdict(list), Counter[str]()
        for index, result in enumerate(results):
            if self._passes_filter(result):
                groups[result[0] if self._is_partitioned else ""].append(index)
                retained_counts[result[0]] += 1
        formatted = {
            key: self._output.format_batch(
                _select_records(batch, indices), [results[index] for index in indices]
            )
            for key, indices in groups.items()
        }
        return _LabelledBatch(formatted, retained_counts, len(results))

    def _passes_filter(self, result: Result) -> bool:
        min_confidence = self._options.min_confidence
        has_label = self._labels is None or result[0] in self._labels
        return has_label and (min_confidence is None or result[1] >= min_confidence)


def _select_records(batch: RecordBatch, indices: list[int]) -> RecordBatch:
    def select(column: Sequence[Any]) -> list[Any]:
        return [column[index] for index in indices] if column else []

    return RecordBatch(*map(select, (batch.line_numbers, batch.labels, batch.texts, batch.sources)))


def get_schema_key(schema: RecordSchema) -> tuple[Any, ...]:
    """Return a value that is equal for files whose records can be written to one output."""
    header = () if schema.format == "jsonl" else tuple(schema.header)
    return schema.format, schema.width, header, schema.width and schema.delimiter


def _concatenate_streams(streams: Iterator[RecordStream]) -> RecordStream:
    """Return the files of a directory as one stream."""
    first_schema, first_batches = next(streams)

    def iter_batches() -> Iterator[RecordBatch]:
        yield from first_batches
        for schema, batches in streams:
            if get_schema_key(schema) != get_schema_key(first_schema):
                raise InputError(
                    f"{schema.path}: its format or its columns are not {first_schema.path}'s"
                )
            yield from batches

    return first_schema, iter_batches()


def label_file(
    in_file: FilePath,
    out_file: FilePath,
    model: Model,
    options: LabelOptions,
    other_inputs: Sequence[FilePath | None] = (),  # that no output may overwrite
) -> None:
    """Write each record of `in_file` with its label; with `by_file`, each document's path."""
    is_partitioned = partitioning.is_path_template(out_file)
    validate_paths([in_file], [] if is_partitioned else [out_file])
    retained_counts, record_count = Counter[str](), 0
    with LongLineStore() as long_lines:
        tasks: Iterable[Any]
        if options.by_file:
            schema = RecordSchema(in_file, "labels", text_field_name="path")
            tasks = documents.iter_document_paths(in_file)
        else:
            streams = sniffing.open_records(in_file, InputRole.TEST, options.input, long_lines)
            schema, tasks = _concatenate_streams(streams)
        output = LabelOutput(schema, out_file, options)
        labeller = _BatchLabeller(model, output, options, is_partitioned)
        job: Any = labeller.label_document if options.by_file else labeller.label_batch

        def iter_chunks() -> Iterator[tuple[str, str]]:
            nonlocal record_count
            for batch in map_in_order(job, tasks, options.jobs):
                retained_counts.update(batch.retained_counts)
                record_count += batch.record_count
                for key, text in batch.texts.items():
                    yield from ((key, chunk) for chunk in long_lines.expand_placeholders([text]))

        if is_partitioned:
            inputs = [in_file, *other_inputs]
            partitioning.write_partitions(out_file, output.format_header(), iter_chunks(), inputs)
        else:
            write_text(
                out_file, chain([output.format_header()], (text for _, text in iter_chunks()))
            )
    if labeller.selects_records and options.input.report:
        options.input.report(_format_counts(retained_counts, record_count))


def _format_counts(retained_counts: Counter[str], record_count: int) -> str:
    """Return the summary of a filtered run.

    >>> _format_counts(Counter(fr=1, de=1200), 5000)
    'kept 1,201 of 5,000 records: de 1,200; fr 1'
    """
    items = [f"{label} {count:,}" for label, count in retained_counts.most_common()]
    if len(items) > MAX_REPORTED_LABELS:
        items[MAX_REPORTED_LABELS:] = [f"{len(items) - MAX_REPORTED_LABELS} more labels"]
    summary = f"kept {retained_counts.total():,} of {record_count:,} records"
    return f"{summary}: {'; '.join(items)}" if items else summary
