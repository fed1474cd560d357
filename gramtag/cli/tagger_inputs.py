"""What the commands of HMM.py and algorithms_2.py share: training flags and tagged files."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gramtag import sniffing
from gramtag.cli.arguments import (
    add_format_arguments,
    add_setting_arguments,
    add_tag_column_argument,
    get_training_options,
)
from gramtag.formats import corpus
from gramtag.formats.annotation import ALL_COLUMNS, LEMMA
from gramtag.formats.corpus import CorpusSchema, Sentence, TaggedSentence
from gramtag.formats.inputs import InputOptions
from gramtag.formats.paths import FilePath
from gramtag.tagger.settings import DEFAULT_SETTINGS, SETTING_SPECS, Settings

TRAINING_ARGUMENT: dict[str, Any] = {  # the keywords of -b
    "dest": "build",
    "action": "append",
    "metavar": "TRAIN",
    "help": "tagged text, or a directory of it; repeatable",
}


def add_training_arguments(parser: ArgumentParser, formats: Sequence[str] = corpus.FORMATS) -> None:
    """Add the flags that determine how a tagger is trained, except -b."""
    add = parser.add_argument
    add("--heldout", metavar="FILE", help="tagged text for the weights (default: part of TRAIN)")
    add("--classic", action="store_true", help="use the assignment's model")
    add_tag_column_argument(parser)
    add_format_arguments(parser, formats, "TEST and RAW")
    add_setting_arguments(parser, SETTING_SPECS, DEFAULT_SETTINGS._asdict())


class TaggedFile(NamedTuple):
    """One file's schema, and its parsed sentences if they were retained."""

    schema: CorpusSchema
    sentences: list[Sentence]


class TrainingData(NamedTuple):
    """The contents of -b and --heldout, and the settings that they and the flags imply."""

    training: list[Any]  # sentences of (word, tag), or of Token if all columns are learned
    heldout: list[TaggedSentence]
    files: list[TaggedFile]  # of -b
    settings: Settings
    options: InputOptions  # for the other input files


def read_training_data(
    args: Namespace, base_settings: Settings, column: str | None, retain_sentences: bool = False
) -> TrainingData:
    """Read the tags in `column`, or else in the column of `base_settings`, of -b and --heldout.

    Lemmas need all columns of -b. The HMM then learns UPOS, and --heldout needs only that.
    """
    has_morphology = column in (LEMMA, ALL_COLUMNS)
    column = ALL_COLUMNS if has_morphology else column or base_settings.column
    options = get_training_options(args)._replace(column=column)
    training, files, options = read_tagged_files(args.build or [], options, retain_sentences)
    if has_morphology:
        options = options._replace(column="upos")
    heldout, heldout_files, options = read_tagged_files(filter(None, [args.heldout]), options)
    # Record the column's number, so that a test file without it does not lose its last column.
    schemas = [file.schema for file in (*files, *heldout_files)]
    numbers = (str(schema.tag_column_index + 1) for schema in schemas if schema.width > 2)
    column = options.column or next(numbers, None)
    # A model records a CoNLL-U column only if its tags came from that column.
    has_conllu = any(schema.format == "conllu" for schema in schemas)
    is_unused_name = column in corpus.CONLLU_TAG_COLUMNS and not has_conllu
    training_column = base_settings.column if is_unused_name else column
    settings = base_settings._replace(**args.overrides, column=training_column)
    return TrainingData(training, heldout, files, settings, args.options._replace(column=column))


def read_tagged_files(
    paths: Iterable[FilePath], options: InputOptions, retain_sentences: bool = False
) -> tuple[list[TaggedSentence], list[TaggedFile], InputOptions]:
    """Return the tagged text in `paths`, its files, and `options` with the column resolved."""
    tagged, files = [], []
    for file_path in [file for path in paths for file in sniffing.list_tagged_files(path, options)]:
        sentences, schema = sniffing.open_tagged(file_path, options)
        retained = list(sentences) if retain_sentences else []
        files.append(TaggedFile(schema, retained))
        tagged += corpus.collect_tagged_sentences(retained or sentences, schema)
        if schema.format == "conllu":  # the first such file determines the column of the others
            options = options._replace(column=schema.column)
    return tagged, files, options
