"""The reports for students: the feedback text, and Gradescope's results.json.

Both come from `format_feedback`, which quotes no test data unless `example_count` is positive.
"""

import json
from collections import Counter
from collections.abc import Mapping

from gramtag.formats.labels import OTHER
from gramtag.grading.diagnosis import sanitize_text
from gramtag.grading.results import Grade, Status
from gramtag.scoring.comparison import Comparison, compute_percentage, format_score
from gramtag.scoring.items import MISSING

MAX_EXAMPLE_COUNT = 100
MAX_CONFUSION_COUNT = 20
INVALID_LABEL = "(invalid label)"

STATUS_EXPLANATIONS = {
    Status.OK: "Your program ran.",
    Status.TIMEOUT: "Your program exceeded the time limit.",
    Status.CRASHED: "Your program exited with an error.",
    Status.NO_SCRIPT: "Your script could not be found or extracted.",
    Status.NO_OUTPUT: "Your program wrote nothing to the path given by -o.",
    Status.BAD_OUTPUT: "Your output is not in the assignment's format, with one label per item.",
    Status.NEEDS_PACKAGE: "Your program needs a module or data that is not installed or submitted.",
    Status.UNOPENED: "Your upload could not be opened, so it has no score yet.",
    Status.NO_SUBMISSION: "The download contained no submission of yours.",
    Status.UNCLEAR: "The owner of this upload is unclear, so it has no score yet.",
    Status.GRADER_ERROR: "The grader failed, so this is not your score. Please contact the staff.",
}


def list_valid_labels(comparison: Comparison) -> set[str]:
    """Return the labels that a submission may predict."""
    return {OTHER, *(gold for gold, _ in comparison.confusions)}


def count_confusions(comparison: Comparison) -> list[tuple[str, str, int]]:
    """Return the most frequent errors. An invalid label is masked, since it may be test text."""
    public_labels = list_valid_labels(comparison) | {MISSING}
    counts: Counter[tuple[str, str]] = Counter()
    for gold, predicted, count in comparison.errors:
        counts[gold, predicted if predicted in public_labels else INVALID_LABEL] += count
    return [(*pair, count) for pair, count in counts.most_common(MAX_CONFUSION_COUNT)]


def format_error_examples(comparison: Comparison) -> list[str]:
    """Return one line for each of the first wrong predictions, in gold's order."""
    errors = sorted(
        (example, *pair) for pair, examples in comparison.examples.items() for example in examples
    )
    return [
        f"line {example.line}: expected {gold}, got {sanitize_text(predicted)[:40]}:"
        f" {sanitize_text(example.text)}"
        for example, gold, predicted in errors[:MAX_EXAMPLE_COUNT]
    ]


def describe_likely_mistake(comparison: Comparison, agreement_counts: Mapping[str, int]) -> str:
    """Name the faulty variant that an output agrees with best, if that is better than with gold.

    `agreement_counts` maps each variant's description to the number of items with the same label.
    """
    description = max(agreement_counts, key=agreement_counts.__getitem__, default="")
    if not description or agreement_counts[description] <= comparison.correct:
        return ""
    if (agreement_count := agreement_counts[description]) == comparison.total:
        return f"matches {description}"
    agreement = format_score(agreement_count, comparison.total)
    return f"is closer to {description} than to the assignment's model: it agrees on {agreement}"


def format_feedback(grade: Grade, example_count: int) -> list[str]:
    """Return the lines of a student's feedback. None starts with text from the submission.

    A positive `example_count` reveals test data: that many errors, and the program's own message.
    """
    result = grade.result
    lines = [f"status: {result.status}. {STATUS_EXPLANATIONS[result.status]}"]
    was_run = result.interpreter is not None
    if detail := result.detail if example_count and was_run else result.public_detail:
        lines.append(f"detail: {sanitize_text(detail)}")
    if result.correct_count is None:
        return lines
    lines.append(f"score: {format_score(result.correct_count, grade.item_count)}")
    if result.likely_mistake:
        lines.append(f"hint: your output {result.likely_mistake}")
    for gold, predicted, count in result.confusions:
        lines.append(f"expected {gold}, got {predicted}: {count:,} of {grade.item_count:,} items")
    return [*lines, *result.error_examples[:example_count]]


def format_gradescope_results(grade: Grade, example_count: int) -> str:
    """Return results.json, with the feedback as the output of its one test."""
    result, item_count = grade.result, grade.item_count
    correct_count = result.correct_count or 0
    test = {
        "name": "Accuracy",
        "score": correct_count,
        "max_score": item_count,
        "status": "passed" if result.status is Status.OK else "failed",
        "output": "\n".join(format_feedback(grade, example_count)),
        "visibility": "visible",
    }
    results = {
        "score": correct_count,
        "execution_time": result.elapsed_seconds,
        "output": f"status: {result.status}",
        "output_format": "text",
        "tests": [test],
        "leaderboard": [
            {"name": "Accuracy", "value": compute_percentage(correct_count, item_count)}
        ],
    }
    return json.dumps(results, indent=1) + "\n"
