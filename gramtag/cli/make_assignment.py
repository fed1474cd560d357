"""The eval.py --make-assignment command: from a training file to an assignment kit."""

import os
import random
import secrets
from argparse import Namespace

from gramtag import sniffing
from gramtag.cli.arguments import get_training_options
from gramtag.cli.grade_arguments import (
    DEFAULT_MEMORY_MB,
    DEFAULT_TIMEOUT_SECONDS,
    MAX_SEED,
    TAGGER_SCRIPT,
)
from gramtag.cli.tagger_inputs import read_tagged_files
from gramtag.cli.terminal import print_message
from gramtag.course.builder import Exercise, InsufficientDataError, build_kit
from gramtag.course.identifier_exercise import IdentifierExercise
from gramtag.course.kit import require_empty_directory, write_kit
from gramtag.course.tagger_exercise import TaggerExercise
from gramtag.errors import InputError, get_display_name, make_file_error
from gramtag.formats.paths import get_format_from_extension
from gramtag.formats.writing import validate_paths
from gramtag.identifier.validation import validate_training_lines
from gramtag.scoring.comparison import format_score


def make_assignment(args: Namespace) -> int:
    """Write a kit to `args.make_assignment`, and print what each faulty variant would score."""
    directory = args.make_assignment
    require_empty_directory(directory)
    first_new_path = os.path.join(directory, "staff") if os.path.isdir(directory) else directory
    validate_paths(args.build, [first_new_path])
    seed = secrets.randbelow(MAX_SEED) if args.seed is None else args.seed
    rng = random.Random(seed)
    try:
        exercise = _train_exercise(args, rng)
        kit = build_kit(exercise, seed, rng, DEFAULT_TIMEOUT_SECONDS, DEFAULT_MEMORY_MB)
    except InsufficientDataError as error:
        raise InputError(f"{', '.join(map(get_display_name, args.build))}: {error}") from None
    write_kit(directory, kit.files)
    lines = [
        f"seed: {seed}",
        f"hidden test: {kit.item_count} {exercise.item_name}",
        *(
            f"{description} scores {format_score(correct_count, kit.item_count)}"
            for description, correct_count in kit.correct_counts.items()
        ),
        f"Give students only {os.path.join(directory, 'student')}, and do not publish the seed.",
    ]
    print_message("\n".join(lines))
    return 0


def _train_exercise(args: Namespace, rng: random.Random) -> Exercise:
    options = get_training_options(args)
    if args.script == TAGGER_SCRIPT:
        corpus, _, _ = read_tagged_files(args.build, options)
        return TaggerExercise(corpus, rng)
    for path in args.build:
        if not options.format and get_format_from_extension(path) in ("ptg", "conllu"):
            raise make_file_error(path, f"it is tagged text, so specify --script {TAGGER_SCRIPT}")
    try:
        _, pairs = validate_training_lines(sniffing.read_training_pairs(args.build, options))
    except InputError as error:
        raise InputError(f"{error}. For tagged text, specify --script {TAGGER_SCRIPT}") from None
    return IdentifierExercise(pairs, rng)
