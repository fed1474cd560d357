"""Tagging a file or a batch of sentences, and formatting the result."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from gramtag.cli.tagger_source import TextSource
from gramtag.errors import InputError
from gramtag.formats import corpus
from gramtag.formats.annotation import ALL_COLUMNS, list_columns
from gramtag.formats.corpus import CorpusSchema, Sentence, SentenceBlock
from gramtag.formats.corpus_writer import format_sentence, select_conllu_column
from gramtag.formats.paths import FilePath
from gramtag.formats.record_writer import JsonFieldWriter
from gramtag.formats.records import RecordBatch, RecordSchema, read_batches
from gramtag.formats.writing import format_json_line, write_text
from gramtag.parallel import map_in_order
from gramtag.tagger.base import BaseTagger

MAX_ALTERNATIVES = 3  # for each word, in JSON
MIN_ALTERNATIVE_PROBABILITY = 0.0001
JSON_KEYS = {"form": "words", "upos": "tags", "lemma": "lemmas", "xpos": "xpos", "feats": "feats"}
RECORD_FIELDS = {key: f"gramtag_{key}" for key in JSON_KEYS.values()}


class OutputOptions(NamedTuple):
    """What to write for each word, and how."""

    format: str | None = None  # or a style; None is the input's format
    morphology_column: str | None = None  # --column, if the second stage fills it
    jobs: int = 1

    def list_morphology_columns(self) -> list[str]:
        """Return the fields of Token that JSON output has besides the words and their tags."""
        columns = list_columns(self.morphology_column) if self.morphology_column else ()
        return [column for column in columns if column != "upos"]


def tag_file(
    tagger: BaseTagger, source: TextSource, path: FilePath, options: OutputOptions
) -> None:
    """Tag `source` into the file `path`."""
    if source.record_schema:
        chunks = _iter_tagged_records(tagger, source, source.record_schema, options)
        write_text(path, chunks)
        return
    tags, training_column = tagger.out_p.tags, tagger.trans_p.metadata.settings.column
    schema = source.detect_schema(tags, training_column, appends=bool(options.morphology_column))
    if (options.format or schema.format) == "conllu" and not options.morphology_column:
        select_conllu_column(tags, training_column, source.options.column)  # validates --column
    if schema.format in corpus.PROSE_FORMATS:
        schema = schema._replace(tokenize=tagger.split.split_sentences)
    batches = corpus.split_sentence_blocks(source.input.iter_blocks(), schema)
    tag_batch = partial(_tag_blocks, tagger, schema, options)
    write_text(path, map_in_order(tag_batch, batches, options.jobs))


# Corpora and prose


def _tag_blocks(
    tagger: BaseTagger, schema: CorpusSchema, options: OutputOptions, blocks: list[SentenceBlock]
) -> str:
    items = [(corpus.parse_sentence(block, schema), schema) for block in blocks]
    return "".join(iter_tagged_text(tagger, items, options))


def iter_tagged_text(
    tagger: BaseTagger, items: Sequence[tuple[Sentence, CorpusSchema]], options: OutputOptions
) -> Iterator[str]:
    """Yield the output for each of `items`. A line of prose is tagged sentence by sentence."""
    texts = [sentence.subsentences or [sentence.words] for sentence, _ in items]
    if options.format == "explain":
        yield from ("".join(map(tagger.explain, filter(None, text))) for text in texts)
        return
    column = options.morphology_column or select_conllu_column(
        tagger.out_p.tags, tagger.trans_p.metadata.settings.column
    )
    predictions = iter(tagger.best_tags(chain.from_iterable(texts)))
    for (sentence, schema), text in zip(items, texts, strict=True):
        tags = list(islice(predictions, len(text)))
        if options.format != "jsonl":
            if options.morphology_column:
                tags = list(map(partial(_list_cells, tagger, column), text, tags, strict=True))
            format = options.format or _get_default_format(schema, column)
            yield format_sentence(sentence, list(chain(*tags)), schema, format, column)
        elif sentence.words or schema.format in ("text", "prose"):  # a blank line has a record
            yield "".join(map(partial(_format_object, tagger, options), text, tags, strict=True))
        else:
            yield ""


def _get_default_format(schema: CorpusSchema, column: str) -> str:
    """Return the input's format, unless it cannot hold several columns."""
    return "conllu" if column == ALL_COLUMNS and schema.format != "tsv" else schema.format


def _list_cells(tagger: BaseTagger, column: str, words: list[str], tags: list[str]) -> list[str]:
    """Return each word's value in `column`, or its four values joined by tabs."""
    tokens = tagger.morphology.annotate(words, tags)
    if column == ALL_COLUMNS:
        return ["\t".join(token[1:]) for token in tokens]
    return [getattr(token, column) for token in tokens]


def _build_fields(
    tagger: BaseTagger, options: OutputOptions, words: list[str], tags: list[str]
) -> dict[str, Any]:
    """Return the JSON keys of one sentence, each with a list that has a value for each word."""
    fields = {"words": words, "tags": tags}
    if options.morphology_column:
        tokens = tagger.morphology.annotate(words, tags)
        for column in options.list_morphology_columns():
            fields[JSON_KEYS[column]] = [getattr(token, column) for token in tokens]
    return fields


def _format_object(
    tagger: BaseTagger, options: OutputOptions, words: list[str], tags: list[str]
) -> str:
    pairs = list(zip(tags, tagger.probabilities(words), strict=True))
    fields = _build_fields(tagger, options, words, tags)
    fields["probabilities"] = [round(posterior.get(tag, 0.0), 4) for tag, posterior in pairs]
    fields["alternatives"] = [
        [
            {"tag": other_tag, "probability": round(p, 4)}
            for other_tag, p in posterior.items()
            if other_tag != tag and p >= MIN_ALTERNATIVE_PROBABILITY
        ][:MAX_ALTERNATIVES]
        for tag, posterior in pairs
    ]
    return format_json_line(fields)


# Tables and JSON lines


def _iter_tagged_records(
    tagger: BaseTagger, source: TextSource, schema: RecordSchema, options: OutputOptions
) -> Iterator[str]:
    """Yield the header, if any, and then each batch of records with their fields added."""
    format = options.format or schema.format
    formats = ["jsonl"] if schema.format == "jsonl" else ["csv", "tsv", "jsonl"]
    if format not in formats:
        raise InputError(
            f"{schema.path}: its records can be written as {' or '.join(formats)}, not as {format}"
        )
    keys = list(_build_fields(tagger, options, [], []))
    writer = JsonFieldWriter(
        schema, format, list(map(RECORD_FIELDS.__getitem__, keys)), RECORD_FIELDS.values()
    )
    yield writer.format_header()
    skip_bad, report = source.options.skip_bad, source.options.report
    batches = read_batches(source.input.iter_chunks(), schema, skip_bad, report)
    tag_batch = partial(_tag_records, tagger, writer, options, keys)
    with source.long_lines:
        yield from source.long_lines.expand_placeholders(
            map_in_order(tag_batch, batches, options.jobs)
        )


def _tag_records(
    tagger: BaseTagger,
    writer: JsonFieldWriter,
    options: OutputOptions,
    keys: list[str],
    batch: RecordBatch,
) -> str:
    texts = list(map(tagger.split.split_sentences, batch.get_readable_texts()))
    predictions = iter(tagger.best_tags(chain.from_iterable(texts)))
    added_values = []
    for text in texts:
        sentences = [_build_fields(tagger, options, words, next(predictions)) for words in text]
        added_values.append([list(chain(*(fields[key] for fields in sentences))) for key in keys])
    return writer.format_batch(batch, added_values)
