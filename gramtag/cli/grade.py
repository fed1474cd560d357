"""The eval.py --grade command: from a class's download to a gradebook, marks and feedback."""

import os
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from gramtag.cli.arguments import get_training_options
from gramtag.cli.terminal import print_message
from gramtag.course.kit import read_manifest
from gramtag.errors import InputError
from gramtag.formats.inputs import InputOptions
from gramtag.formats.paths import (
    UNSUPPORTED_OUTPUT_EXTENSIONS,
    get_compression,
    get_extension,
    is_stream,
    list_input_files,
)
from gramtag.formats.writing import validate_paths, write_text
from gramtag.grading.assignment import Assignment, Compare
from gramtag.grading.discovery import Download, Submission, build_single_submission, open_download
from gramtag.grading.feedback import format_feedback, format_gradescope_results
from gramtag.grading.grader import ARTIFACT_NAMES, Grader
from gramtag.grading.marks import build_marks_file, match_grades, read_roster
from gramtag.grading.reports import format_gradebook, summarize_grades
from gramtag.grading.results import Grade, RunResult, Status
from gramtag.grading.roster import Roster
from gramtag.grading.sandbox import Limits, Sandbox, create_work_directory

FEEDBACK_FILE_NAME = "feedback.txt"


def grade(args: Namespace, compare: Compare) -> int:
    """Grade the submissions in `args.grade`. Return 1 if any needs manual review, or else 0."""
    _write_provisional_results(args)
    validate_paths(_list_inputs(args), [args.out, args.marks, args.gradescope])
    _validate_csv_extensions([args.out, args.marks])
    assignment = _build_assignment(args, compare)
    roster = read_roster(args.roster, args.assignment, bool(args.marks)) if args.roster else None
    with (
        _open_submissions(args, assignment, roster) as download,
        create_work_directory() as data_directory,
    ):
        artifact_directory = _create_artifact_directory(args, download.submissions)
        sandbox = _create_sandbox(args)
        grader = Grader(assignment, sandbox, data_directory, artifact_directory)
        grades = grader.grade_all(download.submissions, args.jobs, partial(_write_partial, args))
    _write_gradescope_results(args, grades)
    if args.marks:
        _require_script_in_download(args.grade, assignment.script_name, grades)
    marks_file = None
    if roster:
        grades, grades_by_student_id = match_grades(roster, grades, download.unowned_files)
        if args.marks:
            marks_file = build_marks_file(roster, grades_by_student_id, args.feedback_examples)
    if args.out:
        write_text(args.out, [format_gradebook(grades)])
    summary = summarize_grades(
        grades, download.unowned_files, sandbox.interpreters, allows_python_2=not args.kit
    )
    print_message("\n".join(summary))
    if marks_file:
        write_text(args.marks, [marks_file.text])
        print_message(marks_file.summary)
    if artifact_directory:
        _write_feedback_files(grades, artifact_directory, args.feedback_examples)
    has_empty_score = any(row.result.correct_count is None for row in grades)
    return int(has_empty_score or bool(marks_file and marks_file.needs_review))


def _validate_csv_extensions(paths: list[str | None]) -> None:
    for path in filter(None, paths):
        if (extension := get_extension(path)) in UNSUPPORTED_OUTPUT_EXTENSIONS:
            raise InputError(f"{path}: --grade writes CSV, not {extension}; use .csv")


def _build_assignment(args: Namespace, compare: Compare) -> Assignment:
    if args.kit:
        return _read_kit(args.kit, compare)
    if not os.path.isfile(args.gold) and not os.path.isdir(args.gold):
        raise InputError(f"{args.gold}: GOLD is read for each submission, so it cannot be a stream")
    options = get_training_options(args), args.options
    return Assignment(
        args.script, args.build, args.test, args.gold, *options, compare, args.heldout
    )


def _read_kit(directory: str, compare: Compare) -> Assignment:
    manifest, locate = read_manifest(directory), partial(os.path.join, directory)
    options = InputOptions(manifest.data_format)
    variant_paths = {name: locate(path) for name, path in manifest.variant_paths.items()}
    validate_paths(variant_paths.values(), [])  # They are first read after a submission has run.
    return Assignment(
        manifest.script_name,
        [locate(manifest.training_path)],
        locate(manifest.test_path),
        locate(manifest.gold_path),
        options,
        options,
        compare,
        manifest.heldout_path and locate(manifest.heldout_path),
        variant_paths,
        manifest.stub_messages,
    )


def _require_script_in_download(path: str, script_name: str, grades: list[Grade]) -> None:
    """Raise InputError if a whole class lacks the script, so that no marks of 0 are written."""
    if len(grades) > 1 and all(row.result.status is Status.NO_SCRIPT for row in grades):
        raise InputError(
            f"{path}: none of the {len(grades)} submissions has {script_name}, so no marks were"
            " written; check the download, and --script or --assignment-kit"
        )


def _list_inputs(args: Namespace) -> list[str]:
    """Return the paths that no output may overwrite or lie under."""
    optional_paths = [args.test, args.gold, args.heldout, args.kit, args.roster]
    paths = [*(args.build or []), *(path for path in optional_paths if path is not None)]
    try:
        list_input_files(args.grade)
    except InputError:  # Unlike a directory of data, a submission may have only empty files.
        return paths + [str(path) for path in Path(args.grade).rglob("*") if path.is_file()]
    return [*paths, args.grade]


def _write_provisional_results(args: Namespace) -> None:
    """Give Gradescope a valid file, in case an input is missing or the grader is killed."""
    if args.gradescope and not is_stream(args.gradescope):  # A stream cannot be overwritten later.
        inputs = [path for path in _list_inputs(args) if os.path.exists(path)]
        validate_paths(inputs, [args.out, args.gradescope])
        result = RunResult(Status.GRADER_ERROR, None)
        _write_gradescope_results(args, [Grade(Submission("", [], ""), result, 0)])


def _open_submissions(
    args: Namespace, assignment: Assignment, roster: Roster | None
) -> AbstractContextManager[Download]:
    gold_paths = list(map(str, list_input_files(assignment.gold_path)))
    if args.gradescope:
        return nullcontext(Download([build_single_submission(args.grade, gold_paths)], []))
    student_names = roster.student_names if roster else {}
    return open_download(args.grade, assignment.script_name, gold_paths, student_names)


def _create_artifact_directory(args: Namespace, submissions: list[Submission]) -> Path | None:
    """Validate every path that --keep will write, and then create its directory."""
    if args.keep is None:
        return None
    artifact_paths = {
        _truncate_at_missing_directory(Path(args.keep, submission.name, file_name))
        for submission in submissions
        for file_name in (*ARTIFACT_NAMES, FEEDBACK_FILE_NAME)
    }
    outputs = [args.out, args.marks, args.gradescope, *sorted(artifact_paths)]
    validate_paths(_list_inputs(args), outputs)
    directory = Path(args.keep).resolve()
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{args.keep}: cannot write it: {error.strerror}") from None
    return directory


def _truncate_at_missing_directory(path: Path) -> Path:
    """Return the first path that must be created in order to write `path`."""
    while not path.parent.exists():
        path = path.parent
    return path


def _create_sandbox(args: Namespace) -> Sandbox:
    paths = [args.gold, args.test, args.kit, args.grade, args.keep, args.roster]
    hidden_paths = list(filter(None, paths))
    return Sandbox(
        args.python or [sys.executable],
        Limits(args.timeout, args.memory),
        None if args.unconfined else hidden_paths,
        args.user,
    )


def _write_gradescope_results(args: Namespace, grades: list[Grade]) -> None:
    if args.gradescope:
        write_text(args.gradescope, [format_gradescope_results(grades[0], args.feedback_examples)])


def _write_feedback_files(
    grades: list[Grade], artifact_directory: Path, example_count: int
) -> None:
    for row in grades:
        if (directory := artifact_directory / row.submission.name).is_dir():
            lines = format_feedback(row, example_count)
            write_text(directory / FEEDBACK_FILE_NAME, ["\n".join(lines) + "\n"])


def _write_partial(args: Namespace, grades: list[Grade]) -> None:
    """Write the `grades` of an interrupted batch, without overwriting an existing gradebook."""
    _write_gradescope_results(args, grades)
    if path := args.out:
        stem, compression = os.path.splitext(path) if get_compression(path) else (path, "")
        stem, extension = os.path.splitext(stem)
        while path != "-" and os.path.isfile(path):
            stem += ".partial"
            path = stem + extension + compression
        write_text(path, [format_gradebook(grades)])
        print_message(f"interrupted: the completed rows are in {path}")
