"""Opening a file or a directory of files, each in its detected format.

The detection rules are in formats/record_detection.py and formats/corpus_detection.py.
"""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from gramtag.errors import make_file_error
from gramtag.formats import columns, corpus, records, word_lists
from gramtag.formats.corpus import CorpusSchema, Sentence
from gramtag.formats.corpus_detection import detect_corpus_schema, has_corpus_signature
from gramtag.formats.inputs import InputOptions, InputRole, PeekableInput
from gramtag.formats.labels import TrainingPair, iter_training_pairs
from gramtag.formats.long_lines import LongLineStore
from gramtag.formats.paths import (
    FilePath,
    get_format_from_extension,
    get_language_from_filename,
    is_directory,
    list_input_files,
)
from gramtag.formats.record_detection import detect_record_schema
from gramtag.formats.records import RecordBatch, RecordSchema

# Labelled records


def open_records(
    path: FilePath, role: InputRole, options: InputOptions, long_lines: LongLineStore | None = None
) -> Iterator[tuple[RecordSchema, Iterator[RecordBatch]]]:
    """Yield the schema and the record batches of the file `path`, or of each file in it.

    If the records are written back, the output must pass through `long_lines.expand_placeholders`.
    """
    file_paths = list_input_files(path, options.report)
    is_labelled_directory = is_directory(path) and role.has_labels
    if is_labelled_directory and not options.label_column:
        languages = set(map(get_language_from_filename, file_paths))
        if len(languages) == 1 < len(file_paths):
            message = f"every file name starts with {languages.pop()!r}"
            raise make_file_error(
                path, f"{message}; name each file for its language, up to the first dot"
            )
    for file_path in file_paths:
        source = PeekableInput(file_path, options, long_lines)
        if is_labelled_directory:  # the file needs no label column, as its name is a label
            schema = detect_record_schema(source, options, InputRole.TEST)
            schema = columns.resolve_directory_labels(schema, options, role)
        else:
            schema = detect_record_schema(source, options, role)
        chunks = source.iter_chunks()
        yield schema, records.read_batches(chunks, schema, options.skip_bad, options.report)


def read_training_pairs(
    paths: FilePath | Iterable[FilePath], options: InputOptions
) -> Iterator[TrainingPair]:
    """Yield the (label, text) pairs in `paths`: one or more training files or directories."""
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        with LongLineStore() as long_lines:
            if options.format == word_lists.FORMAT:
                for file_path in list_input_files(path, options.report):
                    source = PeekableInput(file_path, options, long_lines)
                    counts = word_lists.read_counts(source, options)
                    yield get_language_from_filename(file_path), counts
            else:
                for schema, batches in open_records(path, InputRole.TRAINING, options, long_lines):
                    yield from iter_training_pairs(batches, schema, options.report)


# Corpora


def open_tagged(path: FilePath, options: InputOptions) -> tuple[Iterator[Sentence], CorpusSchema]:
    """Return the sentences and the schema of the tagged file `path`."""
    source = PeekableInput(path, options)
    schema = detect_corpus_schema(source, options)
    blocks = source.iter_blocks()
    return corpus.parse_sentences(blocks, schema, options.skip_bad, options.report), schema


def list_tagged_files(path: FilePath, options: InputOptions) -> list[FilePath]:
    """Return the files of the corpus `path`.

    Among a directory's files with no known extension, all or none must have a format signature.
    This rejects a table of contents beside the data, or with `options.skip_bad` skips it.
    """
    file_paths = list_input_files(path, options.report)
    if options.format or len(file_paths) < 2:
        return file_paths
    candidates = [file for file in file_paths if not get_format_from_extension(file)]
    untagged = [
        file for file in candidates if not has_corpus_signature(PeekableInput(file, options))
    ]
    if len(untagged) == len(candidates):
        return file_paths
    for file in untagged:
        if not options.skip_bad:
            raise make_file_error(file, "it is not tagged as the other files are; see --skip-bad")
        if options.report:
            options.report(f"note: {file}: skipped, as it is not tagged as the other files are")
    return [file for file in file_paths if file not in untagged]


def read_tagged(
    path: FilePath,
    format: str | None = None,
    column: str | int | None = None,
    encoding: str = "utf-8",
) -> list[Any]:
    """Return the tagged file or directory `path` as sentences of (word, tag) pairs.

    `format` is `conllu`, `ptg`, `tsv` or `text`, and is detected by default. `column` selects the
    tags: `upos`, `xpos` or `feats` in CoNLL-U, or a column number from 2. With `all`, each word of
    a CoNLL-U file is a Token instead of a pair.
    """
    options = InputOptions(format, encoding, str(column) if column else None)
    return [
        sentence
        for file_path in list_tagged_files(path, options)
        for sentence in corpus.collect_tagged_sentences(*open_tagged(file_path, options))
    ]
