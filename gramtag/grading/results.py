"""The result of each run of a submission, and the grade that those runs produce."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from gramtag.grading.diagnosis import Diagnosis
from gramtag.grading.discovery import Submission
from gramtag.grading.sandbox import Interpreter


class Status(StrEnum):
    """The values of the gradebook's `status` column, which docs/grading.md defines."""

    OK = "ok"
    BAD_OUTPUT = "bad-output"
    NO_OUTPUT = "no-output"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    NO_SCRIPT = "no-script"
    NO_SUBMISSION = "no-submission"
    UNOPENED = "unopened"
    UNCLEAR = "unclear"
    NEEDS_PACKAGE = "needs-package"
    GRADER_ERROR = "grader-error"


@dataclass(frozen=True)
class RunResult:
    """The result of one run, or the reason that the submission was not run."""

    status: Status
    correct_count: int | None  # None if the cause may be the grading environment.
    detail: str = ""  # For the instructor. It may quote the test data.
    public_detail: str = ""  # For the student. It quotes neither gold nor what the program wrote.
    missing_dependency: Diagnosis | None = None
    interpreter: Interpreter | None = None
    elapsed_seconds: float = 0.0
    has_output: bool = False  # Whether `correct_count` comes from scoring an output.
    confusions: Sequence[tuple[str, str, int]] = ()  # (gold, predicted, count), without test data.
    error_examples: Sequence[str] = ()  # One line for each of the first wrong predictions.
    likely_mistake: str = ""  # The faulty variant that the output resembles, without test data.


@dataclass(frozen=True)
class Grade:
    """One row of the gradebook."""

    submission: Submission
    result: RunResult
    item_count: int  # The number of items in gold.
    notes: Sequence[str] = ()  # For the instructor only.
    skipped_files: Sequence[str] = ()  # Files that may contain the script, and were not run.
    blocked_runs: Sequence[RunResult] = ()  # The runs whose missing dependency left no score.


def list_blocked_runs(runs: list[RunResult]) -> list[RunResult]:
    """Return the `runs` with a missing dependency that no Python of the same version provided."""
    unblocked_versions = {
        run.interpreter.major_version
        for run in runs
        if run.interpreter and not run.missing_dependency
    }
    return [
        run
        for run in runs
        if run.interpreter and run.interpreter.major_version not in unblocked_versions
    ]


def has_low_score(run: RunResult, item_count: int) -> bool:
    """Return True if fewer than half of the `item_count` predictions of `run` are correct."""
    return 2 * (run.correct_count or 0) < item_count


def select_best_run(runs: list[RunResult], item_count: int) -> RunResult:
    """Return the highest-scoring of `runs`, or the first on a tie.

    A program may run under the wrong Python version and score poorly. A low score is therefore
    not final while a missing dependency blocks the other version.
    """

    def rank_run(run: RunResult) -> tuple[int, bool, bool]:
        was_parsed = not run.detail.startswith("SyntaxError")
        return run.correct_count or 0, run.status is Status.OK, was_parsed

    scored_runs = [run for run in runs if run.correct_count is not None]
    best_run, blocked_runs = max(scored_runs, key=rank_run, default=None), list_blocked_runs(runs)
    if best_run is None or (blocked_runs and has_low_score(best_run, item_count)):
        return blocked_runs[0]
    return best_run
