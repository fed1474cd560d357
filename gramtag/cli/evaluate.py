"""The command line of eval.py: its options, and what it prints."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from gramtag import sniffing
from gramtag.cli.arguments import (
    add_format_arguments,
    add_record_column_arguments,
    create_parser,
    get_training_options,
    parse_arguments,
    parse_encoding,
    validate_option_combinations,
)
from gramtag.cli.grade_arguments import add_grade_arguments, validate_grade_arguments
from gramtag.cli.terminal import print_message
from gramtag.formats import corpus, records
from gramtag.formats.unicode import normalize_unicode
from gramtag.formats.writing import validate_paths, write_text
from gramtag.scoring import morphology, text_report
from gramtag.scoring.comparison import Comparison, LabelScore, Report

EXAMPLES = """\
  %(prog)s out gold
  %(prog)s out.conllu test.conllu --report -b train.conllu --html errors.html
  %(prog)s --make-assignment hw1 -b train.txt
  %(prog)s --grade submissions.zip --assignment-kit hw1 -o grades.csv
  %(prog)s --grade submissions.zip -b train.txt -t test.txt -o grades.csv gold.txt
  %(prog)s --grade submissions.zip -b train.txt -t test.txt --roster export.csv --marks up.csv gold
"""
SCORING_OPTIONS = (
    *("--report", "--against", "--aligned", "--json", "--html"),
    *("--out-encoding", "--out-column"),
)
REQUIREMENTS = (("-b", ["--report", "--json", "--html", "--grade", "--make-assignment"]),)
CONFLICTS = (
    *((option, mode) for option in SCORING_OPTIONS for mode in ("--grade", "--make-assignment")),
    *(("--aligned", option) for option in ("--against", "--html", "-b")),
)


class Scorer(NamedTuple):
    """The entry points of eval.py, which the package does not import."""

    compare: Callable[..., Comparison]
    compare_aligned: Callable[..., list[LabelScore]]
    report: Callable[[Comparison], Report]


def parse_evaluate_arguments(argv: list[str] | None) -> argparse.Namespace:
    """Parse and validate the arguments of scoring or of grading."""
    parser = create_parser("Score predictions against gold, or grade submissions.", EXAMPLES)
    parser.usage = (
        "%(prog)s OUT GOLD [options]\n"
        "       %(prog)s --grade SUBMISSIONS -b TRAIN -t TEST -o GRADES GOLD [options]\n"
        "       %(prog)s --make-assignment KIT -b TRAIN [--script NAME] [--seed N]\n"
        "       %(prog)s --grade SUBMISSIONS --assignment-kit KIT -o GRADES [options]"
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="OUT GOLD", help="the predictions, and the gold labels")
    add(
        "-b",
        dest="build",
        action="append",
        metavar="TRAIN",
        help="training file or directory; repeatable. A report uses it to identify known words",
    )
    formats = dict.fromkeys([*records.FORMATS, *corpus.TAGGED_FORMATS])
    add_format_arguments(parser, list(formats), "GOLD")
    add(
        "--column",
        type=_parse_column,
        metavar="C",
        help="column to score: upos (default), xpos, feats, lemma or all in CoNLL-U;"
        " a number in a column file (default: the last)",
    )
    add_record_column_arguments(parser)

    add = parser.add_argument_group("scoring").add_argument
    add("--report", action="store_true", help="precision, recall and F1 by label, and confusions")
    add("--aligned", action="store_true", help="align by characters, if tokenization differs")
    add("--against", metavar="OUT2", help="test whether a second system differs significantly")
    add("--json", action="store_true", help="print the whole report as one JSON object")
    add("--html", metavar="FILE", help="write an HTML page for error analysis")
    add("--out-column", metavar="C", help="the column or field of OUT that has the predictions")
    add("--out-encoding", type=parse_encoding, metavar="E", help="encoding of OUT, if it differs")
    add_grade_arguments(parser)

    args = parse_arguments(parser, argv)
    validate_option_combinations(parser, args, REQUIREMENTS, CONFLICTS)
    for option in "--grade", "--make-assignment", "--out-column":
        if option in args.seen_options and args.column in morphology.CELLS_BY_COLUMN:
            parser.error(f"--column {args.column} cannot be used with {option}")
    validate_grade_arguments(parser, args)
    args.predictions, args.gold = _get_positional_files(parser, args)
    return args


def _get_positional_files(
    parser: argparse.ArgumentParser, args: argparse.Namespace
) -> list[str | None]:
    """Return OUT and GOLD, with None for one that the command does not take."""
    if args.make_assignment or args.kit:
        expected_count, message = 0, "with a kit, expected no positional file"
    elif args.grade:
        expected_count, message = 1, "--grade takes one positional file, GOLD"
    else:
        expected_count, message = 2, "expected two files, OUT and GOLD"
    if len(args.files) != expected_count:
        parser.error(f"{message}, not {len(args.files)}")
    return [None, None, *args.files][-2:]


def _parse_column(text: str) -> str:
    if text not in morphology.CELLS_BY_COLUMN and not corpus.is_tag_column(text):
        constraint = "upos, xpos, feats, lemma, all or a number from 2"
        raise argparse.ArgumentTypeError(f"must be {constraint}, not {text!r}")
    return text


def run_evaluation(scorer: Scorer, args: argparse.Namespace) -> int:
    """Score a file, make an assignment or grade submissions, and return the exit code."""
    if args.make_assignment:
        from gramtag.cli.make_assignment import make_assignment

        return make_assignment(args)
    if args.grade:
        from gramtag.cli import grade

        return grade.grade(args, scorer.compare)
    inputs = [args.predictions, args.gold, args.against, *(args.build or [])]
    validate_paths(inputs, [args.html, None if args.html == "-" else "-"])
    options = args.options._asdict()
    options |= {"out_encoding": args.out_encoding, "out_column": args.out_column}
    if args.aligned:
        scores = scorer.compare_aligned(args.predictions, args.gold, **options)
        if args.json:
            write_text("-", [text_report.format_aligned_json(scores)])
        else:
            write_text("-", [text_report.format_aligned_text(scores, args.report)])
        return 0
    result = scorer.compare(
        args.predictions,
        args.gold,
        against=args.against,
        known=_read_vocabulary(args) if args.build else None,
        examples=bool(args.html),
        **options,
    )
    _write_report(args, scorer.report(result))
    _print_diagnostics(result)
    return 1 if result.mismatches else 0


def _read_vocabulary(args: argparse.Namespace) -> set[str]:
    """Return the words of the training files."""
    options, _ = morphology.split_column_option(get_training_options(args))
    vocabulary: set[str] = set()
    for training_path in args.build:
        for path in sniffing.list_tagged_files(training_path, options):
            sentences, _ = sniffing.open_tagged(path, options)
            for sentence in sentences:
                vocabulary.update(map(normalize_unicode, sentence.words))
    return vocabulary


def _write_report(args: argparse.Namespace, report: Report) -> None:
    if args.html:
        from gramtag.scoring.html_report import render_html_report

        write_text(args.html, [render_html_report(report, args.predictions, args.gold)])
    if args.html == "-":
        return
    if args.json:
        write_text("-", [text_report.format_json_report(report)])
    else:
        write_text("-", [text_report.format_text_report(report, args.report)])


def _print_diagnostics(result: Comparison) -> None:
    if result.unlabelled_count:
        item_count = result.total + result.unlabelled_count
        print_message(
            f"note: gold has no label for {result.unlabelled_count:,} of its {item_count:,} items,"
            " which are not scored"
        )
    if case_error_count := result.case_error_count:
        print_message(
            f"note: {case_error_count:,} labels differ from gold only in case, in Unicode"
            " compatibility forms or by a final period, and count as wrong"
        )
    for mismatch in result.mismatches:
        print_message(f"error: {mismatch}")
