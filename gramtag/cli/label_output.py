"""The identifier's output formats: which prediction a record needs, and how it is written."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

import gramtag
from gramtag.cache import Cache
from gramtag.errors import InputError
from gramtag.formats.inputs import InputOptions
from gramtag.formats.paths import FilePath, get_output_format
from gramtag.formats.reading import collapse_line_breaks
from gramtag.formats.record_writer import RecordWriter
from gramtag.formats.records import RecordBatch, RecordSchema
from gramtag.formats.writing import format_json

STYLES = ("labels", "jsonl", "explain")
ALTERNATIVE_COUNT = 3
CONFIDENCE_DIGITS = 4

type Model = gramtag.LanguageIdentifier  # or the assignment's model, which has its interface
# A label; its rounded confidence, unless that is not needed; then whatever the format adds.
type Result = tuple[Any, ...]


class LabelOptions(NamedTuple):
    """How to read, label and write a file. The fields are named for the command's flags."""

    input: InputOptions
    style: str = "labels"
    spans: bool = False
    by_file: bool = False
    jobs: int = 1
    only: Collection[str] | None = None
    reject: bool = True
    filter: Collection[str] | None = None
    min_confidence: float | None = None


class LabelOutput:
    """The output format for one input schema."""

    def __init__(self, schema: RecordSchema, path: FilePath, options: LabelOptions) -> None:
        """Raise InputError if the input, the name of `path` and the style are incompatible."""
        self._options, self._text_field_name = options, schema.text_field_name
        self._format = _select_output_format(schema.format, path, options)
        self._writer = None
        is_record_object = self._format == "jsonl" and schema.format != "labels"
        if is_record_object or self._format in ("csv", "tsv"):
            self._writer = RecordWriter(schema, self._format, options.spans)
        self._json_members = Cache(_format_json_members, limit=100_000)

    def predict_texts(self, model: Model, texts: list[str]) -> list[Result]:
        """Return what `format_batch` needs for each of `texts`."""
        only, reject = self._options.only, self._options.reject
        results: list[Result]
        if self._format == "jsonl" and not self._writer:
            limit = 1 + ALTERNATIVE_COUNT
            rankings = [model.rank(text, only=only, reject=reject, limit=limit) for text in texts]
            results = [
                (label, round(confidence, CONFIDENCE_DIGITS), alternatives)
                for (label, confidence), *alternatives in rankings
            ]
        elif self._writer or self._options.min_confidence is not None:
            predictions = [model.predict(text, only=only, reject=reject) for text in texts]
            results = [(label, round(value, CONFIDENCE_DIGITS)) for label, value in predictions]
        else:
            results = [(model.identify(text, only=only, reject=reject),) for text in texts]
        if not self._options.spans and self._format != "explain":
            return results
        details = map(partial(self._compute_details, model), texts)
        return [(*result, detail) for result, detail in zip(results, details, strict=True)]

    def _compute_details(self, model: Model, text: str) -> Any:
        """Return the spans of `text`, or the lines of its explanation after `label text`."""
        only, reject = self._options.only, self._options.reject
        if self._options.spans:
            return [span._asdict() for span in model.find_spans(text, only=only, reject=reject)]
        explanation = model.explain(text, only=only, reject=reject)
        return explanation.partition(" ")[2].removeprefix(f"{text}\n")

    def format_header(self) -> str:
        """Return what precedes the records."""
        return self._writer.format_header() if self._writer else ""

    def format_batch(self, batch: RecordBatch, results: list[Result]) -> str:
        """Return the output for the records of `batch`."""
        if self._writer:
            return self._writer.format_batch(batch, results)
        if self._format == "jsonl":
            return "".join(map(self._format_object, batch.texts, results, strict=True))
        texts = map(collapse_line_breaks, batch.texts) if batch.sources else batch.texts
        pairs = zip(results, texts, strict=True)
        if self._format == "explain":
            return "".join([f"{result[0]} {text}\n{result[-1]}" for result, text in pairs])
        return "".join([f"{result[0]} {text}\n" for result, text in pairs])

    def _format_object(self, text: str, result: Result) -> str:
        """Return a line of JSON. Encoding a dict would take as long as labelling the text."""
        members = self._json_members
        alternatives = "}, {".join([members[prediction] for prediction in result[2]])
        alternatives = alternatives and f"{{{alternatives}}}"
        spans = f', "spans": {format_json(result[3])}' if self._options.spans else ""
        return (
            f'{{{members[result[:2]]}, "alternatives": [{alternatives}],'
            f' "{self._text_field_name}": {format_json(text)}{spans}}}\n'
        )


def _format_json_members(prediction: tuple[str, float]) -> str:
    label, confidence = prediction
    return format_json({"label": label, "confidence": round(confidence, CONFIDENCE_DIGITS)})[1:-1]


def _select_output_format(input_format: str, path: FilePath, options: LabelOptions) -> str:
    style, requested = options.style, get_output_format(path)
    if style not in STYLES:
        raise InputError(f"style must be one of {', '.join(STYLES)}, got {style!r}")
    if style != "labels":
        output_format = style
    elif options.spans and input_format == "labels":
        output_format = requested or "jsonl"
    else:
        output_format = requested or input_format
    if requested not in (None, output_format) or requested in ("conllu", "ptg"):
        raise InputError(f"{path}: this command's {style} cannot be written as {requested}")
    if input_format == "jsonl" and requested in ("csv", "tsv"):
        raise InputError(f"{path}: JSON lines need not share fields, so write them as .jsonl")
    return output_format
