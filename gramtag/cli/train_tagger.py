"""The command of HMM.py: train a tagger, save it, and describe it."""

import math
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from gramtag.cli.arguments import create_parser, get_setting_overrides, parse_arguments
from gramtag.cli.runner import run_command
from gramtag.cli.tagger_inputs import TRAINING_ARGUMENT, add_training_arguments, read_training_data
from gramtag.formats.corpus import TaggedSentence
from gramtag.formats.writing import validate_paths, write_text
from gramtag.tagger.base import add_morphology
from gramtag.tagger.interface import Table
from gramtag.tagger.settings import DECODING_SETTINGS, DEFAULT_SETTINGS, SETTING_SPECS, Settings
from gramtag.tagger.storage import save_model

EXAMPLES = """\
  %(prog)s -b train.conllu --save english.model
  %(prog)s -b train.conllu --column all --save lemmas.model
  %(prog)s -b train.ptg --heldout heldout.ptg --classic
"""


class Trainer(NamedTuple):
    """The settings and functions of HMM.py that its command uses."""

    classic_settings: Settings
    estimate: Callable[..., tuple[Table, Table]]
    split_heldout: Callable[..., tuple[Any, Any]]
    get_hmm_model: Callable[..., tuple[Table, Table]]


def run(argv: list[str] | None, trainer: Trainer) -> int:
    """Run the command, and return its exit code."""
    parser = create_parser("Estimate and smooth an HMM tagger.", EXAMPLES)
    parser.add_argument("-b", required=True, **TRAINING_ARGUMENT)
    parser.add_argument("--save", metavar="MODEL", help="save the model to this file")
    parser.add_argument("--skip-bad", action="store_true", help="skip malformed sentences")
    add_training_arguments(parser)
    args = parse_arguments(parser, argv)
    args.overrides = get_setting_overrides(parser, args, SETTING_SPECS, set(DECODING_SETTINGS))
    return run_command(partial(_train, trainer), args)


def _train(trainer: Trainer, args: Namespace) -> None:
    validate_paths([*args.build, args.heldout], [args.save])
    base_settings = trainer.classic_settings if args.classic else DEFAULT_SETTINGS
    training, heldout, _, settings, _ = read_training_data(args, base_settings, args.column)
    trans_p, out_p = evaluated = trainer.get_hmm_model(training, heldout, settings)
    if args.save:
        save_model(*add_morphology((trans_p, out_p), training), args.save)
    if args.save == "-":
        return
    if not heldout:  # evaluate the weights on tables that have not counted the held-out part
        first_part, heldout = trainer.split_heldout(training)
        transitions, outputs = trainer.estimate(first_part, settings)
        evaluated = (
            transitions.replace_weights(trans_p.lambdas),
            outputs.replace_weights(out_p.lambdas),
        )
    state_count = len({state for _, state in out_p.context_counts})
    lines = [
        f"training: {len(training):,} sentences, {sum(out_p.tags.values()):,.0f} words",
        f"sizes: {len(out_p.counts):,} different words, {len(out_p.tags):,} tags,"
        f" {state_count:,} states, {len(trans_p.counts):,} histories",
        *_describe_table("transition", evaluated[0], heldout),
        *_describe_table("output", evaluated[1], heldout),
    ]
    write_text("-", ["\n".join(lines) + "\n"])


def _describe_table(name: str, table: Table, heldout: Sequence[TaggedSentence]) -> Iterator[str]:
    bits, impossible_fraction = compute_cross_entropy(table, heldout)
    yield f"{name} weights, uniform first: {' '.join(f'{weight:.4f}' for weight in table.lambdas)}"
    if impossible_fraction:
        yield f"{name}s with probability 0, left out below: {impossible_fraction:.2%}"
    yield f"{name} cross-entropy, held out: {bits:.4f} bits"


def compute_cross_entropy(table: Table, heldout: Sequence[TaggedSentence]) -> tuple[float, float]:
    """Return the mean of -log2 P over the events in `heldout`, and the fraction with P = 0."""
    events = [
        (p, row[outcome])
        for context, row in table.count_events(heldout).items()
        for outcome, p in table.interpolate(context, row).items()
    ]
    if not events:
        return math.nan, 0.0
    possible_count = math.fsum(count for p, count in events if p)
    total_bits = math.fsum(-count * math.log2(p) for p, count in events if p)
    impossible_fraction = 1 - possible_count / math.fsum(count for _, count in events)
    return total_bits / (possible_count or math.nan), impossible_fraction
