"""The command line of build_test_LM.py."""

import argparse

from gramtag.cli import arguments
from gramtag.cli.grid_arguments import add_grid_arguments, parse_grid, parse_share
from gramtag.experiments.estimator import SHARE
from gramtag.formats import records, word_lists
from gramtag.formats.partitioning import is_path_template
from gramtag.identifier.settings import (
    INFERENCE_SETTINGS,
    MAX_TOKEN_LENGTH,
    SETTING_SPECS,
    Settings,
    validate_settings,
)

EXAMPLES = """\
  echo "Bonjour tout le monde" | %(prog)s
  %(prog)s crawl.jsonl.zst --filter de,fr --min-confidence 0.9 -o kept.jsonl.zst
  %(prog)s crawl.jsonl.zst -o 'by-language/{label}.jsonl.zst'
  %(prog)s -b train.txt -t test.txt -o out
  %(prog)s -m default -b more.txt --save languages.model
  %(prog)s -m languages.model --spans < test.txt
  %(prog)s -b directory --folds 5 -o out
  %(prog)s --classic -b train.txt --folds 5 --vary token-lengths 1 2 3 --vary padding on off
"""


def _create_parser(defaults: Settings) -> argparse.ArgumentParser:
    parser = arguments.create_parser("Identify the language of each line of a file.", EXAMPLES)
    add = parser.add_argument
    add("file", nargs="?", metavar="TEST", help="the same as -t TEST")
    help_text = "'label text' lines, a table, JSON lines or a directory; repeatable"
    add("-b", dest="build", action="append", metavar="TRAIN", help=help_text)
    help_text = "a saved model, to use or with -b to extend; `default` is the pretrained one"
    add("-m", dest="model", metavar="MODEL", help=help_text)
    arguments.add_model_arguments(parser, "label")
    add("--describe", action="store_true", help="list the model's settings and labels")
    add("--by-file", action="store_true", help="each file under TEST is one text")
    add("--classic", action="store_true", help="the assignment's exact 4-gram model")
    add("--no-other", action="store_true", help="do not reject lines as `other`")
    help_text = "choose among these labels; with --save, save only them"
    add("--only", type=parse_labels, metavar="A,B", help=help_text)
    add("--filter", type=parse_labels, metavar="A,B", help="write only records with these labels")
    help_text = "write only records whose confidence is at least this"
    add(
        "--min-confidence",
        type=arguments.make_number_parser(float, 0, 1),
        metavar="P",
        help=help_text,
    )
    arguments.add_format_arguments(parser, [*records.FORMATS, word_lists.FORMAT], "TEST")
    arguments.add_record_column_arguments(parser)
    add("--spans", action="store_true", help="also find the languages within each text")
    arguments.add_style_arguments(
        parser, jsonl="write JSON, with confidences", explain="show the evidence for each label"
    )
    add_setting = arguments.add_setting_arguments(parser, SETTING_SPECS, defaults._asdict())
    lengths = ",".join(map(str, validate_settings(defaults).token_lengths))
    help_text = f"the lengths of the n-grams (default: {lengths})"
    add_setting("--token-lengths", type=parse_token_lengths, metavar="N,N|none", help=help_text)
    add_grid_arguments(parser, "share:LABEL")
    return parser


def parse_identify_arguments(argv: list[str] | None, defaults: Settings) -> argparse.Namespace:
    """Return the validated arguments. Those that change settings are collected in `overrides`."""
    parser = _create_parser(defaults)
    args = arguments.parse_arguments(parser, argv)
    if args.file is not None and args.test is not None:
        parser.error(f"TEST is given twice: {args.file!r}, and -t {args.test!r}")
    args.test = args.test if args.file is None else args.file
    value_parsers = {"token_lengths": parse_token_lengths, "share:LABEL": parse_share}
    args.grid = parse_grid(parser, args, SETTING_SPECS, value_parsers)
    if args.describe and (args.test or args.folds):
        parser.error("--describe goes with neither -t nor --folds")
    arguments.validate_model_arguments(parser, args, has_report=bool(args.describe or args.vary))
    _validate_output_arguments(parser, args)
    if args.format == word_lists.FORMAT:  # only training files can have this format
        args.train_format, args.options = args.format, args.options._replace(format=None)
    args.train_options = arguments.get_training_options(args)
    has_word_lists = args.train_options.format == word_lists.FORMAT
    if args.folds and (args.by_file or has_word_lists):
        parser.error("--folds needs training lines, and labels them one by one")
    if has_word_lists and any(name.startswith(SHARE) for name in args.grid):
        parser.error("--vary share needs training lines, and not word lists")
    args.style = args.style or "labels"
    args.overrides = arguments.get_setting_overrides(
        parser, args, Settings._fields, INFERENCE_SETTINGS
    )
    return args


def _validate_output_arguments(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    has_filter = args.filter is not None or args.min_confidence is not None
    if (has_filter or is_path_template(args.out)) and not args.test:
        parser.error("--filter, --min-confidence and {label} in -o need a TEST file to label")
    if args.spans and (args.style == "explain" or args.by_file):
        parser.error("--spans goes with neither --explain nor --by-file")


def parse_labels(text: str) -> list[str]:
    """Parse a value such as de,fr."""
    return text.replace(",", " ").split()


def parse_token_lengths(text: str) -> tuple[float | None, ...]:
    """Parse a value such as 1,4 or none."""
    if text == "none":
        return ()
    return tuple(map(arguments.make_number_parser(int, 1, MAX_TOKEN_LENGTH), text.split(",")))
