"""Grade submissions: extract each, run it on copies of the data, and score its output."""

import codecs
import os
import shutil
import stat
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from gramtag.errors import InputError, quote_excerpt
from gramtag.formats.paths import list_input_files
from gramtag.formats.reading import read_chunks
from gramtag.formats.writing import write_bytes
from gramtag.grading.archives import ExtractionError
from gramtag.grading.assignment import Assignment, write_student_files
from gramtag.grading.diagnosis import (
    DISK_FULL,
    describe_without_quoting,
    diagnose_failure,
    sanitize_text,
)
from gramtag.grading.discovery import Submission
from gramtag.grading.extraction import WorkingCopy, extract_submission
from gramtag.grading.feedback import (
    count_confusions,
    describe_likely_mistake,
    format_error_examples,
    list_valid_labels,
)
from gramtag.grading.results import Grade, RunResult, Status, list_blocked_runs, select_best_run
from gramtag.grading.sandbox import (
    TIME_LIMIT,
    Interpreter,
    ProcessResult,
    Sandbox,
    create_work_directory,
)
from gramtag.progress import report_progress
from gramtag.scoring.comparison import Comparison

MAX_OUTPUT_BYTES = 256 << 20
MAX_SAVED_OUTPUT_BYTES = 16 << 20
MAX_SOURCE_CHARACTERS = 1 << 20
TAGGER_MODULE = "HMM"  # Students submit it, so it must not be installed from PyPI.
ARTIFACT_NAMES = ("out", "stdout", "stderr")

type Artifacts = dict[str, bytes]  # A run's output and logs, by their file names under --keep.


class Grader:
    """Grades the submissions of one assignment."""

    def __init__(
        self,
        assignment: Assignment,
        sandbox: Sandbox,
        data_directory: Path,
        artifact_directory: Path | None = None,
    ) -> None:
        """Write the students' data to `data_directory`. Each run gets a copy of it."""
        self.assignment, self.sandbox = assignment, sandbox
        self.data_directory, self.artifact_directory = data_directory, artifact_directory
        gold_path, encoding = assignment.gold_path, assignment.test_options.encoding
        self.item_count = assignment.compare(gold_path, out_encoding=encoding).total
        self._file_names = write_student_files(assignment, data_directory)
        self._gold_contents = {
            _normalize_whitespace("".join(read_chunks(path, encoding)).encode())
            for path in list_input_files(gold_path)
        }

    def grade_all(
        self,
        submissions: list[Submission],
        job_count: int,
        on_interrupt: Callable[[list[Grade]], None],
    ) -> list[Grade]:
        """Grade `submissions` concurrently. `on_interrupt` gets the grades of an aborted batch."""
        grades = [self._make_error_grade(submission, "interrupted") for submission in submissions]

        def store_grade(index: int, grade_submission: Callable[[Submission], Grade]) -> None:
            grade = grade_submission(submissions[index])
            if not self.sandbox.cancelled.is_set():
                grades[index] = grade

        with ThreadPoolExecutor(job_count) as pool:
            try:
                futures = [
                    pool.submit(store_grade, index, self.grade) for index in range(len(grades))
                ]
                for finished_count, future in enumerate(futures):
                    report_progress("grading", finished_count, len(futures))
                    future.result()
                if self.sandbox.disk_was_full.is_set():  # One run may have made others fail.
                    retry_indices = [
                        index
                        for index, grade in enumerate(grades)
                        if grade.result.status != Status.OK
                    ]
                    for index in retry_indices:
                        grades[index] = self._make_error_grade(submissions[index], "interrupted")
                    for index in retry_indices:
                        pool.submit(store_grade, index, self._grade_serially).result()
            except KeyboardInterrupt, SystemExit:
                self.sandbox.cancelled.set()
                pool.shutdown(cancel_futures=True)
                on_interrupt(grades)
                raise
        return grades

    def grade(self, submission: Submission) -> Grade:
        """Grade `submission`. Any exception becomes a status, so that the batch continues."""
        try:
            return self._grade_under_each_interpreter(submission)
        except ExtractionError as error:
            detail = sanitize_text(str(error))
            self._save_artifacts(submission, {"stdout": b"", "stderr": f"{detail}\n".encode()})
            status, count = (
                (Status.UNOPENED, None) if error.skipped_files else (Status.NO_SCRIPT, 0)
            )
            result = RunResult(status, count, detail, public_detail=detail)
            return Grade(submission, result, self.item_count, skipped_files=error.skipped_files)
        except Exception as error:
            if DISK_FULL.search(str(error)):
                self.sandbox.disk_was_full.set()
            return self._make_error_grade(submission, f"{type(error).__name__}: {error}")

    def _grade_serially(self, submission: Submission) -> Grade:
        """Grade `submission` again while nothing else runs, after the disk was full."""
        self.sandbox.disk_was_full.clear()
        grade = self.grade(submission)
        if self.sandbox.disk_was_full.is_set() and grade.result.status != Status.OK:
            detail = "the disk was full; set TMPDIR to a directory with more free space"
            return self._make_error_grade(submission, detail)
        return grade

    def _make_error_grade(self, submission: Submission, detail: str) -> Grade:
        return Grade(submission, RunResult(Status.GRADER_ERROR, None, detail), self.item_count)

    def _grade_under_each_interpreter(self, submission: Submission) -> Grade:
        """Run a fresh copy under each interpreter, until one run has a perfect score."""
        runs, artifacts_by_run = [], []
        for interpreter in self.sandbox.interpreters:
            with create_work_directory() as work_directory:
                uploads = [list_entries() for list_entries in submission.uploads]
                code_directory = work_directory / "code"
                copy = extract_submission(uploads, code_directory, self.assignment.script_name)
                notes = self._inspect_files(copy, code_directory)
                run, artifacts = self._run_script(interpreter, copy.script, work_directory)
            runs.append(run)
            artifacts_by_run.append(artifacts)
            if run.status is Status.OK and run.correct_count == self.item_count:
                break
        best_run = select_best_run(runs, self.item_count)
        self._save_artifacts(submission, artifacts_by_run[runs.index(best_run)])
        if best_run.interpreter and len(self.sandbox.interpreters) > 1:
            notes.insert(0, f"under {best_run.interpreter.command}")
        blocked_runs = list_blocked_runs(runs) if best_run.correct_count is None else []
        if best_run.correct_count == 0 and copy.skipped_files:  # The solution may be one of them.
            best_run = replace(best_run, correct_count=None)
        return Grade(submission, best_run, self.item_count, notes, copy.skipped_files, blocked_runs)

    def _inspect_files(self, copy: WorkingCopy, code_directory: Path) -> list[str]:
        """Return notes that name the selected script, if there was a choice, and a copy of gold."""
        notes = [f"ran {sanitize_text(copy.script_origin)}"] if copy.skipped_files else []
        max_bytes = 2 * max(map(len, self._gold_contents)) + 100
        for path in copy.files:
            is_candidate = path.is_file() and path.stat().st_size < max_bytes
            if is_candidate and _normalize_whitespace(path.read_bytes()) in self._gold_contents:
                name = sanitize_text(str(path.relative_to(code_directory)))
                return [*notes, f"contains a copy of gold: {name}"]
        return notes

    def _run_script(
        self, interpreter: Interpreter, script: Path, work_directory: Path
    ) -> tuple[RunResult, Artifacts]:
        # The output is outside the code directory, so a submitted file cannot be mistaken for it.
        data_directory = Path(shutil.copytree(self.data_directory, work_directory / "data"))
        output = data_directory / self._file_names.output
        arguments = [str(script), *self._file_names.build_arguments(data_directory)]
        with script.open(encoding="utf-8", errors="replace") as script_file:
            source = script_file.read(MAX_SOURCE_CHARACTERS)  # Before the program can modify it.
        process = self.sandbox.run(interpreter, arguments, work_directory, script.parent)
        artifacts = {"stdout": process.stdout.encode(), "stderr": process.stderr.encode()}
        if self.artifact_directory and _is_regular_file(output):
            with output.open("rb") as file:
                artifacts["out"] = file.read(MAX_SAVED_OUTPUT_BYTES)
        run = self._detect_failure(process, output, interpreter, source) or self._score_output(
            output
        )

        detail, gold_path = run.detail, self.assignment.gold_path
        for directory in data_directory, work_directory:
            detail = detail.replace(f"{directory}{os.sep}", "")
        detail = detail.replace(gold_path, os.path.basename(gold_path) or "gold")
        seconds = round(process.elapsed_seconds, 2)
        return replace(
            run, detail=detail, interpreter=interpreter, elapsed_seconds=seconds
        ), artifacts

    def _detect_failure(
        self, process: ProcessResult, output: Path, interpreter: Interpreter, source: str
    ) -> RunResult | None:
        """Return the result of a run that left nothing to score, or None if it succeeded."""
        if process.exceeded_limit == TIME_LIMIT:
            timeout_seconds = self.sandbox.limits.timeout_seconds
            return _make_failure(Status.TIMEOUT, f"still running after {timeout_seconds:g} s")
        if process.exceeded_limit:
            return _make_failure(Status.CRASHED, f"exceeded {process.exceeded_limit}")
        if not process.exit_code and os.path.lexists(output):
            if not _is_regular_file(output):
                return _make_failure(Status.BAD_OUTPUT, "the output is not a regular file")
            if output.stat().st_size:
                return None
        diagnosis = diagnose_failure(
            process.stderr, process.stdout, process.exit_code, interpreter.major_version
        )
        public_detail = describe_without_quoting(
            diagnosis, process.exit_code, source, self.assignment.stub_messages
        )
        versions = [available.major_version for available in self.sandbox.interpreters]
        if diagnosis.required_version and diagnosis.required_version not in versions:
            detail = f"{public_detail}: {diagnosis.message}"
            return RunResult(Status.GRADER_ERROR, None, detail, public_detail, diagnosis)
        if diagnosis.missing_module == TAGGER_MODULE:
            return _make_failure(Status.CRASHED, f"{TAGGER_MODULE}.py is not beside the script")
        if diagnosis.missing_module or diagnosis.missing_nltk_data:
            return RunResult(
                Status.NEEDS_PACKAGE, None, diagnosis.message, public_detail, diagnosis
            )
        if process.exit_code:
            return RunResult(Status.CRASHED, 0, diagnosis.message or public_detail, public_detail)
        reason = "the output is empty" if output.exists() else "it wrote nothing to the -o path"
        detail = f"{reason}; it printed: {diagnosis.message}" if diagnosis.message else reason
        return RunResult(Status.NO_OUTPUT, 0, detail, reason)

    def _score_output(self, output: Path) -> RunResult:
        if output.stat().st_size > MAX_OUTPUT_BYTES:
            detail = f"the output is over the limit of {MAX_OUTPUT_BYTES >> 20} MB"
            return _make_failure(Status.BAD_OUTPUT, detail)
        try:
            comparison = self.assignment.compare(output, out_encoding="utf-8", examples=True)
        except InputError as error:
            detail = sanitize_text(str(error).replace(f"{output.parent}{os.sep}", ""))
            return RunResult(
                Status.BAD_OUTPUT, 0, detail, "the output is not UTF-8 text in that format"
            )
        case_error_count = comparison.case_error_count
        note = (
            f"{case_error_count} labels differ from gold only in case" if case_error_count else ""
        )
        format_error = _find_format_error(comparison)
        return RunResult(
            Status.BAD_OUTPUT if format_error else Status.OK,
            comparison.correct,
            detail="; ".join(filter(None, [note, format_error])),
            public_detail=note,
            has_output=True,
            confusions=count_confusions(comparison),
            error_examples=format_error_examples(comparison),
            likely_mistake="" if format_error else self._find_likely_mistake(output, comparison),
        )

    def _find_likely_mistake(self, output: Path, comparison: Comparison) -> str:
        agreement_counts = {
            description: self.assignment.compare(output, path, out_encoding="utf-8").correct
            for description, path in self.assignment.variant_paths.items()
        }
        return describe_likely_mistake(comparison, agreement_counts)

    def _save_artifacts(self, submission: Submission, artifacts: Artifacts) -> None:
        if self.artifact_directory is None:
            return
        directory = self.artifact_directory / submission.name
        directory.mkdir(exist_ok=True)
        (directory / "out").unlink(missing_ok=True)  # An earlier run may have left one.
        for name, content in artifacts.items():
            write_bytes(directory / name, [content])


def _make_failure(status: Status, public_detail: str) -> RunResult:
    return RunResult(status, 0, public_detail, public_detail)


def _find_format_error(comparison: Comparison) -> str | None:
    """Describe an output that is misaligned with gold, or that mostly has invalid labels."""
    if comparison.mismatches:
        return comparison.mismatches[0]
    valid_labels = list_valid_labels(comparison)
    invalid = [(label, count) for _, label, count in comparison.errors if label not in valid_labels]
    invalid_count = sum(count for _, count in invalid)
    if invalid and (not comparison.correct or 2 * invalid_count > comparison.total):
        return f"its predictions are not gold's labels: {quote_excerpt(invalid[0][0])}"
    return None


def _normalize_whitespace(content: bytes) -> bytes:
    """Remove the byte order mark, and collapse each sequence of whitespace to one space."""
    return b" ".join(content.removeprefix(codecs.BOM_UTF8).split())


def _is_regular_file(path: Path) -> bool:
    """Return True if `path` is a regular file that no symbolic or hard link redirects."""
    if not os.path.lexists(path):
        return False
    stat_result = path.lstat()
    return (
        stat.S_ISREG(stat_result.st_mode) and stat_result.st_nlink == 1 and path.resolve() == path
    )
