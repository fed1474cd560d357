"""Building the files of an assignment kit, for either assignment."""

import random
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from gramtag.course.kit import MANIFEST_PATH, Manifest
from gramtag.course.selection import (
    Candidate,
    Fragment,
    Labels,
    Predictor,
    label_candidates,
    sample_fragments,
    select_candidates,
)
from gramtag.course.source import ScriptTemplate, generate_program, list_stub_messages
from gramtag.errors import InputError

MIN_VARIANT_LOSS = 0.1  # the fraction of the hidden test's items that each variant must get wrong
MIN_HIDDEN_ITEMS = 100  # so that no item is worth more than 1% of the mark
SMALL_TEST_RATIO = 5  # the small test has 1 / 5 of the source text, and of the hidden test's size
FOREIGN_RATIO = 20  # at least 1 / 20 of a test is foreign, if the exercise has foreign text
LIMITS = """\
Unless your course announces other limits, the grader stops your program
after {timeout_seconds:g} seconds, training included, or at {memory_mb} MB of memory.
A program that is stopped gets 0."""


class Variant(NamedTuple):
    """The reference solution with one common mistake."""

    description: str  # completes "your output matches ..."
    predict: Predictor


class Exercise(Protocol):
    """One of the assignments, with its reference solution trained on the students' data."""

    templates: Sequence[ScriptTemplate]  # the last is the script that the grader runs
    data_format: str
    extension: str
    item_name: str  # what the mark counts, in the plural
    item_count: int  # of the hidden test, if there is enough text
    candidate_count: int
    fragment_lengths: range  # in words

    training_files: dict[str, str]  # "train", and possibly "heldout"
    training_texts: list[str]  # the words of each line or sentence in those files
    test_sentences: list[Fragment]  # the remaining text
    variants: dict[str, Variant]

    def predict(self, fragment: Fragment) -> Labels:
        """Return the output of the reference solution."""

    def is_unambiguous(self, fragment: Fragment) -> bool:
        """Return True if every solution that follows the handout has the reference's output."""

    def make_foreign_fragments(self, fragments: list[Fragment]) -> list[Fragment]:
        """Return test fragments that are in none of the trained languages, if the task has any."""

    def format_input(self, fragment: Fragment) -> str:
        """Return `fragment` in the format of a test file."""

    def format_output(self, fragment: Fragment, labels: Labels) -> str:
        """Return `fragment` in the format of an output file."""

    def format_handout(self, examples: Sequence[Fragment], limits: str) -> str:
        """Return the students' README.txt, with `limits` and one of `examples` worked through."""


class Kit(NamedTuple):
    """The files of a kit, and the scores of the variants on its hidden test."""

    files: dict[str, str]  # contents by relative path
    item_count: int
    correct_counts: dict[str, int]  # by the variant's description


class InsufficientDataError(InputError):
    """The text cannot provide a test that separates the variants from the reference."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"too little suitable text for a hidden test: {reason}")


def build_kit(
    exercise: Exercise, seed: int, rng: random.Random, timeout_seconds: float, memory_mb: int
) -> Kit:
    """Return the kit of `exercise`. `seed` is only recorded: `rng` has been seeded with it."""
    boundary = len(exercise.test_sentences) // SMALL_TEST_RATIO
    public_text = "\n".join(exercise.training_texts)
    small_test = _select_test(
        exercise, exercise.test_sentences[:boundary], SMALL_TEST_RATIO, public_text, rng
    )
    if not small_test:
        raise InsufficientDataError("no fragment separates a faulty model from the reference")
    examples = [candidate.fragment for candidate in small_test]
    limits = LIMITS.format(timeout_seconds=timeout_seconds, memory_mb=memory_mb)
    student_files = {
        "README.txt": exercise.format_handout(examples, limits),
        **generate_program(exercise.templates, is_starter=True),
        **_format_data_files(exercise, small_test),
    }
    public_text = "\n".join([public_text, *map(" ".join, examples), *student_files.values()])
    hidden_test = _select_test(exercise, exercise.test_sentences[boundary:], 1, public_text, rng)
    item_count, correct_counts = _score_variants(exercise, hidden_test)

    extension = exercise.extension
    staff_files = {
        **generate_program(exercise.templates, is_starter=False),
        **_format_data_files(exercise, hidden_test),
    }
    for name in exercise.variants:
        staff_files[f"variants/{name}{extension}"] = "".join(
            exercise.format_output(candidate.fragment, candidate.variant_labels[name])
            for candidate in hidden_test
        )
    files = _add_prefix("student/", student_files) | _add_prefix("staff/", staff_files)
    files[MANIFEST_PATH] = _build_manifest(exercise, seed).format_json()
    return Kit(files, item_count, correct_counts)


def _select_test(
    exercise: Exercise, sentences: list[Fragment], ratio: int, public_text: str, rng: random.Random
) -> list[Candidate]:
    """Return a test of 1 / `ratio` of the full size. No fragment of it occurs in `public_text`."""

    def is_eligible(candidate: Candidate) -> bool:
        fragment = candidate.fragment
        return " ".join(fragment) not in public_text and exercise.is_unambiguous(fragment)

    predictors = {name: variant.predict for name, variant in exercise.variants.items()}
    fragments = sample_fragments(
        sentences, exercise.fragment_lengths, exercise.candidate_count // ratio, rng
    )
    item_count = exercise.item_count // ratio
    foreign_fragments = exercise.make_foreign_fragments(fragments[:item_count])
    foreign = iter(label_candidates(foreign_fragments, exercise.predict, predictors))
    selected = list(islice(filter(is_eligible, foreign), item_count // FOREIGN_RATIO))
    # After ample training, only the remaining foreign fragments may exceed the threshold.
    candidates = [*label_candidates(fragments, exercise.predict, predictors), *foreign]
    selected += select_candidates(candidates, predictors, item_count - len(selected), is_eligible)
    return rng.sample(selected, len(selected))


def _score_variants(exercise: Exercise, test: list[Candidate]) -> tuple[int, dict[str, int]]:
    """Return the item count of `test` and each variant's score, if `test` separates them all."""
    item_count = sum(len(candidate.gold) for candidate in test)
    if item_count < MIN_HIDDEN_ITEMS:
        raise InsufficientDataError(
            f"it needs {MIN_HIDDEN_ITEMS} {exercise.item_name} that separate faulty models from"
            f" the reference, got {item_count}"
        )
    correct_counts = {}
    for name, variant in exercise.variants.items():
        error_count = sum(candidate.count_errors(name) for candidate in test)
        if error_count < MIN_VARIANT_LOSS * item_count:
            raise InsufficientDataError(
                f"{variant.description} must lose {MIN_VARIANT_LOSS:.0%} of the mark, but differs"
                f" from the reference on {error_count} of {item_count} {exercise.item_name}"
            )
        correct_counts[variant.description] = item_count - error_count
    return item_count, correct_counts


def _format_data_files(exercise: Exercise, test: list[Candidate]) -> dict[str, str]:
    texts = exercise.training_files | {
        "test": "".join(exercise.format_input(candidate.fragment) for candidate in test),
        "gold": "".join(exercise.format_output(fragment, gold) for fragment, gold, _ in test),
    }
    return {stem + exercise.extension: text for stem, text in texts.items()}


def _add_prefix(directory: str, files: Mapping[str, str]) -> dict[str, str]:
    return {directory + name: text for name, text in files.items()}


def _build_manifest(exercise: Exercise, seed: int) -> Manifest:
    """Refer to staff/ only, so that editing the students' files cannot invalidate gold."""
    extension = exercise.extension
    return Manifest(
        seed,
        exercise.templates[-1].file_name,
        exercise.data_format,
        f"staff/train{extension}",
        f"staff/heldout{extension}" if "heldout" in exercise.training_files else None,
        f"staff/test{extension}",
        f"staff/gold{extension}",
        {
            variant.description: f"staff/variants/{name}{extension}"
            for name, variant in exercise.variants.items()
        },
        list_stub_messages(exercise.templates),
    )


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` as indented, aligned columns, for a handout's worked example."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths, strict=True)) for row in rows)
    return "\n".join(f"    {line}".rstrip() for line in lines)
