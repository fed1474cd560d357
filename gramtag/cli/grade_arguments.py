"""The options of eval.py --grade and --make-assignment."""

import argparse
import os

from gramtag.cli.arguments import make_number_parser, validate_option_combinations

IDENTIFIER_SCRIPT, TAGGER_SCRIPT = "build_test_LM.py", "algorithms_2.py"
MAX_SEED = 10**12
DEFAULT_TIMEOUT_SECONDS, DEFAULT_MEMORY_MB = 60.0, 2048  # The handouts state them.
GRADING_OPTIONS = (
    "-t",
    "-o",
    "--heldout",
    "--assignment-kit",
    "--timeout",
    "--memory",
    "--jobs",
    "--python",
    "--gradescope",
    "--unconfined",
    "--user",
    "--keep",
    "--roster",
    "--marks",
    "--assignment",
    "--feedback-examples",
)
REQUIREMENTS = (  # an option, and the options of which it needs one
    *((option, ["--grade"]) for option in GRADING_OPTIONS),
    ("--grade", ["-b", "--assignment-kit"]),
    ("--grade", ["-t", "--assignment-kit"]),
    ("--script", ["--grade", "--make-assignment"]),
    ("--make-assignment", ["-b"]),
    ("--seed", ["--make-assignment"]),
    ("--user", ["--unconfined"]),
    ("--marks", ["--roster"]),
    ("--assignment", ["--roster"]),
    ("--feedback-examples", ["--marks", "--keep", "--gradescope"]),
)
OPTIONS_SET_BY_KIT = (
    *("-b", "-t", "--heldout", "--script", "--encoding", "--format", "--train-format"),
    *("--column", "--label-column", "--text-column"),
)
CONFLICTS = (
    ("--roster", "--gradescope"),
    ("--make-assignment", "--grade"),
    ("--feedback-examples", "--assignment-kit"),  # It would reveal the hidden test.
    *((option, "--assignment-kit") for option in OPTIONS_SET_BY_KIT),
)


def add_grade_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --make-assignment, --grade and the options that need them."""
    add = parser.add_argument_group("setting an assignment").add_argument
    add(
        "--make-assignment",
        metavar="KIT",
        help="write a handout, starter code, a reference solution and a hidden test to this new"
        f" directory; with --script {TAGGER_SCRIPT}, for the tagger",
    )
    add(
        "--seed",
        type=make_number_parser(int, 0, MAX_SEED),
        metavar="N",
        help="the seed of the split and of the tests (default: a random one, which is printed)",
    )

    add = parser.add_argument_group("grading").add_argument
    add("--grade", metavar="SUBMISSIONS", help="the course site's download: a .zip or a directory")
    add("--assignment-kit", dest="kit", metavar="KIT", help="grade on this kit's hidden test")
    add("-t", dest="test", metavar="TEST", help="the test file that each submission labels")
    add("--heldout", metavar="FILE", help="held-out data, passed to each submission as --heldout")
    add("-o", dest="out", metavar="GRADES", help="the gradebook, as CSV (default: standard output)")
    add(
        "--script",
        default=IDENTIFIER_SCRIPT,
        metavar="NAME",
        help="the file to run in each submission (default: %(default)s)",
    )
    add(
        "--timeout",
        type=make_number_parser(float, 0.1, 1e6),
        default=DEFAULT_TIMEOUT_SECONDS,
        metavar="S",
        help="the time limit of each run, in seconds (default: %(default)g)",
    )
    add(
        "--memory",
        type=make_number_parser(int, 32, 10**7),
        default=DEFAULT_MEMORY_MB,
        metavar="MB",
        help="the memory limit of each run (default: %(default)s)",
    )
    add(
        "--jobs",
        type=make_number_parser(int, 1, 256),
        default=min(8, os.process_cpu_count() or 1),
        metavar="N",
        help="the number of concurrent runs (default: the usable cores, at most 8)",
    )
    add("--python", action="append", metavar="EXE", help="the students' interpreter; repeatable")
    add("--roster", metavar="FILE", help="Canvas's gradebook export, or Moodle's grading worksheet")
    add("--marks", metavar="OUT", help="write the roster with the marks filled in, to upload")
    add("--assignment", metavar="NAME", help="the title or id of the assignment in Canvas's export")
    add("--keep", metavar="DIR", help="save each submission's output, logs and feedback in DIR")
    add(
        "--feedback-examples",
        type=make_number_parser(int, 0, 100),
        default=0,
        metavar="N",
        help="reveal N wrongly labelled test items in each student's feedback (default: 0)",
    )
    add("--gradescope", metavar="FILE", help="SUBMISSIONS is one submission; write results.json")
    add("--unconfined", action="store_true", help="run without the bubblewrap sandbox")
    add("--user", metavar="NAME", help="with --unconfined, as root: run submissions as this user")


def validate_grade_arguments(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    """Exit with a usage error if the grading options are inconsistent, and default `args.out`."""
    validate_option_combinations(parser, args, REQUIREMENTS, CONFLICTS)
    if "" in (args.make_assignment, args.kit):
        parser.error("KIT must be the name of a directory, not ''")
    if args.make_assignment and args.script not in (IDENTIFIER_SCRIPT, TAGGER_SCRIPT):
        parser.error(
            f"with --make-assignment, --script must be {IDENTIFIER_SCRIPT} or {TAGGER_SCRIPT},"
            f" not {args.script!r}"
        )
    if args.grade and args.out is None and not args.gradescope:
        args.out = "-"
