"""The command of algorithms_2.py: train or load a tagger, then save, apply or evaluate it."""

import os
from argparse import Namespace
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from gramtag.cli.arguments import (
    add_model_arguments,
    add_style_arguments,
    create_parser,
    get_setting_overrides,
    make_number_parser,
    parse_arguments,
    parse_tag_column,
    validate_model_arguments,
)
from gramtag.cli.grid_arguments import add_grid_arguments, parse_grid
from gramtag.cli.runner import run_command
from gramtag.cli.tagger_inputs import (
    TRAINING_ARGUMENT,
    TrainingData,
    add_training_arguments,
    read_training_data,
)
from gramtag.cli.tagger_output import OutputOptions, tag_file
from gramtag.cli.tagger_source import RECORD_FORMATS, TextSource, has_declared_records
from gramtag.cli.terminal import print_message
from gramtag.errors import InputError
from gramtag.formats import corpus
from gramtag.formats.annotation import ALL_COLUMNS, LEMMA
from gramtag.formats.corpus import CorpusSchema
from gramtag.formats.corpus_detection import detect_corpus_schema
from gramtag.formats.inputs import InputOptions, PeekableInput
from gramtag.formats.paths import FilePath, get_output_format
from gramtag.formats.reading import read_blocks
from gramtag.formats.writing import validate_paths, write_text
from gramtag.garbage_collection import retain_until_exit
from gramtag.tagger.base import BaseTagger
from gramtag.tagger.pretrained import (
    DEFAULT_LANGUAGE,
    LANGUAGES,
    get_pretrained_path,
    is_shadowing,
    resolve_tagger_path,
)
from gramtag.tagger.settings import DECODING_SETTINGS, DEFAULT_SETTINGS, SETTING_SPECS, Settings

EXAMPLES = """\
  echo "The dog barks." | %(prog)s
  %(prog)s -m fr -t story.txt --column all -o story.conllu
  %(prog)s -t reviews.csv --column lemma -o lemmas.csv
  %(prog)s -b train.conllu -t test.conllu -o out.conllu
  %(prog)s -b small.ptg -u raw.txt --save better.model
  %(prog)s -m better.model -t story.txt -o story.conllu
  %(prog)s -b train.tsv --folds 5 -o out.tsv
  %(prog)s -b train.ptg --gold test.ptg --vary share 0.1 0.25 0.5 1 -o curve.html
"""


class Script(NamedTuple):
    """The settings and functions of the scripts that this command uses."""

    classic_settings: Settings
    train: Callable[..., BaseTagger]
    load: Callable[..., BaseTagger]


def run(argv: list[str] | None, script: Script) -> int:
    """Run the command, and return its exit code."""
    return run_command(partial(_execute, script), _parse_arguments(argv))


def _parse_arguments(argv: list[str] | None) -> Namespace:
    parser = create_parser("Tag text with an HMM; improve it by Baum-Welch.", EXAMPLES)
    add_source = parser.add_mutually_exclusive_group().add_argument
    add_source("-b", **TRAINING_ARGUMENT)
    model_help = f"a saved model, or one of {', '.join(LANGUAGES)} (default: the text's language)"
    add_source("-m", dest="model", metavar="MODEL", help=model_help)
    add_model_arguments(parser, "tag")
    add, parse_iterations = parser.add_argument, make_number_parser(int, 0, 10_000)
    add("-u", dest="raw", metavar="RAW", help="untagged text to improve the model on")
    add("--iterations", type=parse_iterations, metavar="N", help="maximum Baum-Welch iterations")
    add_style_arguments(
        parser, jsonl="write JSON, with probabilities", explain="show the Viterbi trellis"
    )
    add("--text-column", metavar="C", help="name or number of the text in a table or JSON lines")
    add_training_arguments(parser, [*corpus.FORMATS, *RECORD_FORMATS])
    add_grid_arguments(parser, "iterations")
    args = parse_arguments(parser, argv)
    extra_parsers = {"iterations": parse_iterations, "column": parse_tag_column}
    args.grid = parse_grid(parser, args, SETTING_SPECS, extra_parsers)
    validate_model_arguments(parser, args, has_report=bool(args.vary))
    if not args.build and bool(args.raw) != bool(args.heldout):
        parser.error("without -b, -u and --heldout go together: tagged text evaluates the result")
    if (args.iterations is not None or "iterations" in args.grid) and not args.raw:
        parser.error("--iterations needs -u RAW")
    if args.text_column and not args.test:
        parser.error("--text-column needs -t TEST")
    if args.raw and not args.build and args.grid.keys() & DECODING_SETTINGS:
        parser.error("with -u and without -b, --vary accepts only iterations")
    overridable = {*DECODING_SETTINGS, "iterations"}
    args.overrides = get_setting_overrides(parser, args, SETTING_SPECS, overridable)
    return args


def _execute(script: Script, args: Namespace) -> None:
    output_format = _validate_output(args)
    base_settings = {True: script.classic_settings, False: DEFAULT_SETTINGS}
    source = None
    if not (args.build or args.model) and (path := _find_sample_path(args)):
        sampled = TextSource(path, args.options)
        args.model = _select_pretrained_model(sampled)
        source = sampled if args.test else None
    loaded = None if args.build else script.load(args.model, **args.overrides)
    if is_shadowing(args.model):
        print_message(
            f"note: using the file ./{args.model}, not the pretrained tagger of that name"
        )
    output = OutputOptions(output_format, _get_morphology_column(args, loaded), args.jobs)
    settings = loaded.trans_p.metadata.settings if loaded else base_settings[args.classic]
    is_evaluation = bool(args.folds or args.vary)
    column = None if loaded and output.morphology_column else args.column
    data = read_training_data(args, settings, column, retain_sentences=is_evaluation)
    with _open_baum_welch_options(args, data, loaded) as options:
        train = partial(script.train, **options)
        tagger = None if args.raw else loaded
        if is_evaluation:
            from gramtag.cli.tagger_evaluation import evaluate  # its imports are slow

            evaluate(args, data, train, base_settings, tagger, output)
        if args.test or args.save:
            tagger = tagger or train(data.training, data.heldout, settings=data.settings)
            if args.save:
                tagger.save(args.save)
            if args.test:
                tag_file(tagger, source or TextSource(args.test, args.options), args.out, output)
            retain_until_exit(tagger)


def _find_sample_path(args: Namespace) -> str | None:
    """Return the input that determines the language. Only TEST may be one that is read once."""
    other_paths = (path for path in (args.gold, args.raw) if path and os.path.isfile(path))
    return args.test or next(other_paths, None)


def _select_pretrained_model(source: TextSource) -> str:
    """Return the path of the pretrained tagger for `source`, and report any but the default."""
    language = source.select_language()
    if language != DEFAULT_LANGUAGE:
        print_message(f"note: using the pretrained tagger for {language}; -m selects another")
    return get_pretrained_path(language)


def _get_morphology_column(args: Namespace, loaded: BaseTagger | None) -> str | None:
    """Return --column if the second stage fills it, and None if the HMM does."""
    has_morphology = bool(loaded and loaded.has_morphology)
    if args.column not in (LEMMA, ALL_COLUMNS, *(("xpos", "feats") if has_morphology else ())):
        return None
    if loaded and not has_morphology:
        raise InputError(
            f"{args.model}: --column {args.column} needs a model that was trained with --column all"
        )
    if args.vary or args.style == "explain":
        option = "--vary" if args.vary else "--explain"
        raise InputError(f"{option} covers only the HMM's tags, so omit --column {args.column}")
    column: str = args.column
    return column


def _validate_output(args: Namespace) -> str | None:
    """Validate the paths. Return the output's format or style, or None for the input's format."""
    inputs = [*(args.build or []), args.heldout, args.raw, args.test, args.gold]
    validate_paths(inputs, [args.out, args.save])
    if not args.build:  # --save may overwrite the model of -m, but -o may not
        models = (
            [resolve_tagger_path(args.model)] if args.model else map(get_pretrained_path, LANGUAGES)
        )
        validate_paths(models, [args.out])
    format = get_output_format(args.out or "-")
    style: str | None = args.style
    has_table = args.test and has_declared_records(args.test, args.options)
    if (format == "csv" and not has_table) or (style and format not in (None, style)):
        raise InputError(
            f"{args.out}: this command's {style or 'tags'} cannot be written as {format}"
        )
    if format == "ptg" and args.column == ALL_COLUMNS:
        raise InputError(f"{args.out}: ptg has one tag a word; write --column all as .conllu")
    return style or format


@contextmanager
def _open_baum_welch_options(
    args: Namespace, data: TrainingData, start: BaseTagger | None
) -> Iterator[dict[str, Any]]:
    """Yield the keywords that -u adds to `Tagger.train`, while its file is readable."""
    if not args.raw:
        yield {}
        return
    options: dict[str, Any] = {"report": None if args.vary else print_message}
    if args.iterations is not None:
        options["iterations"] = args.iterations
    if start:
        options["start"] = start.trans_p, start.out_p
    tags = start.out_p.tags if start else {tag for sentence in data.training for _, tag in sentence}
    with _open_untagged_file(args.raw, data.options, tags) as raw:
        yield {**options, "raw": raw}


class UntaggedFile:
    """A file's sentences as lists of words, or its prose as strings, reread on each pass."""

    def __init__(self, path: FilePath, encoding: str, schema: CorpusSchema) -> None:
        self.path, self.encoding, self.schema = path, encoding, schema

    def __iter__(self) -> Iterator[list[str] | str]:
        blocks = read_blocks(self.path, self.encoding)
        for sentence in corpus.iter_nonempty_sentences(blocks, self.schema):
            is_prose = bool(sentence.subsentences)
            yield corpus.unwrap_lines(sentence.block.lines) if is_prose else sentence.words


@contextmanager
def _open_untagged_file(
    path: FilePath, options: InputOptions, tags: Collection[str]
) -> Iterator[UntaggedFile]:
    """Open `path` for several passes. A pipe can be read only once, so it is copied to a file."""
    import tempfile

    source = PeekableInput(path, options._replace(skip_bad=False))
    schema = detect_corpus_schema(source, options, tags)
    file = UntaggedFile(path, options.encoding, schema)
    with tempfile.TemporaryDirectory(prefix="gramtag-") as directory:
        if path == "-" or not os.path.isfile(path):
            file = UntaggedFile(os.path.join(directory, "raw"), "utf-8", schema)
            write_text(file.path, source.iter_chunks())
        if not any(file):
            raise corpus.make_no_words_error(path)
        yield file
