"""The command of build_test_LM.py: train or load a model, then save, evaluate or use it."""

import os
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import gramtag
from gramtag import sniffing
from gramtag.cli.identify_arguments import parse_identify_arguments
from gramtag.cli.label_output import LabelOptions, LabelOutput
from gramtag.cli.labelling import get_schema_key, label_file
from gramtag.cli.runner import run_command
from gramtag.cli.terminal import print_message
from gramtag.errors import InputError, get_display_name, quote_excerpt
from gramtag.experiments.cross_validation import (
    Split,
    assign_folds,
    predict_out_of_fold,
    split_folds,
)
from gramtag.experiments.identifier_estimator import IdentifierEstimator, Train
from gramtag.formats import model_file
from gramtag.formats.inputs import InputRole
from gramtag.formats.labels import TrainingPair, iter_training_pairs, normalize_label
from gramtag.formats.long_lines import LongLineStore
from gramtag.formats.partitioning import is_path_template
from gramtag.formats.paths import is_stream
from gramtag.formats.records import RecordBatch, RecordSchema
from gramtag.formats.writing import validate_paths, write_text
from gramtag.garbage_collection import retain_until_exit
from gramtag.identifier.settings import INFERENCE_SETTINGS, MODEL_TYPE, Settings
from gramtag.identifier.validation import select_languages


def main(argv: list[str] | None, train: Train, default: Settings, classic: Settings) -> int:
    """Run the command with the script's `train` function and settings. Return the exit code."""
    job = partial(_run_identifier, train, default, classic)
    return run_command(job, parse_identify_arguments(argv, default))


def _run_identifier(train: Train, default: Settings, classic: Settings, args: Namespace) -> None:
    flags = {name: getattr(args, name) for name in LabelOptions._fields if name in args}
    options = LabelOptions(args.options, reject=not args.no_other, **flags)
    other_inputs = [*(args.build or ()), args.gold]
    if args.model or not args.build:
        other_inputs.append(model_file.resolve_model_path(args.model, MODEL_TYPE))
    _validate_files(args, other_inputs, options)
    plain_output = LabelOutput(RecordSchema("-", "labels"), "-", options._replace(spans=False))
    parameters = args.overrides | {"classic": args.classic}
    estimator = IdentifierEstimator(
        train, default, classic, plain_output.predict_texts, _load_model(args), parameters
    )
    if args.vary:
        _run_experiment(args, estimator)
        return
    pairs: Iterable[TrainingPair] | None = None
    if args.folds:
        pairs = _cross_validate(args, estimator, options)
    elif args.build:
        pairs = sniffing.read_training_pairs(args.build, args.train_options)
    if args.save or args.describe or args.test:
        model = estimator.build_model(pairs)
        retain_until_exit(model)
        select_languages(model.languages, args.only)  # fails even if the test input is empty
        if args.save:
            model.save(args.save, only=args.only)
        if args.describe:
            write_text(args.out, [model.describe(only=args.only)])
        if args.test:
            saved_model = None if args.save == "-" else args.save
            label_file(args.test, args.out, model, options, [*other_inputs, saved_model])


def _validate_files(args: Namespace, other_inputs: list[Any], options: LabelOptions) -> None:
    """Raise InputError, before any training, if an input or an output is unusable."""
    outputs = [args.save, None if is_path_template(args.out) else args.out]
    validate_paths([*other_inputs, args.test], outputs)
    if args.test:
        schema = RecordSchema(args.test, "labels")
        if os.path.isfile(args.test) and not args.by_file and not is_stream(args.test):
            with LongLineStore() as long_lines:
                streams = sniffing.open_records(args.test, InputRole.TEST, args.options, long_lines)
                schema, _ = next(streams)
        LabelOutput(schema, args.out, options)


def _load_model(args: Namespace) -> gramtag.LanguageIdentifier | None:
    if args.model:
        return gramtag.LanguageIdentifier.load(args.model)
    return None if args.build else gramtag.LanguageIdentifier.get_pretrained()


class _TrainingRecords:
    """Every record of the training files, in memory, with its fold."""

    def __init__(self, args: Namespace) -> None:
        files = [
            (schema, list(batches))
            for path in args.build
            for schema, batches in sniffing.open_records(
                path, InputRole.TRAINING, args.train_options
            )
        ]
        self.pairs = [
            pair
            for schema, batches in files
            for pair in iter_training_pairs(batches, schema, print_message)
        ]
        self.schemas = [schema for schema, _ in files]
        self.batches: list[RecordBatch] = [batch for _, batches in files for batch in batches]
        self.items = [
            item
            for batch in self.batches
            for item in zip(batch.labels, batch.get_readable_texts(), strict=True)
        ]
        keys = ((label.casefold(), " ".join(text.casefold().split())) for label, text in self.items)
        self.fold_indices = assign_folds(keys, args.folds)


def _cross_validate(
    args: Namespace, estimator: IdentifierEstimator, options: LabelOptions
) -> Iterable[TrainingPair]:
    """Write each training record with its out-of-fold label. Return the training pairs."""
    records = _TrainingRecords(args)
    has_one_schema = len(set(map(get_schema_key, records.schemas))) == 1
    schema = records.schemas[0] if has_one_schema else RecordSchema(args.build[0], "labels")
    output = LabelOutput(schema, args.out, options)
    estimator = replace(estimator, predict_texts=output.predict_texts)
    predictions = iter(
        predict_out_of_fold(estimator, records.items, records.fold_indices, args.jobs)
    )
    chunks = (
        output.format_batch(batch, list(islice(predictions, len(batch.texts))))
        for batch in records.batches
    )
    write_text(args.out, chain([output.format_header()], chunks))
    return records.pairs


def _run_experiment(args: Namespace, estimator: IdentifierEstimator) -> None:
    from gramtag.cli.experiment import run_experiment  # slow to import, and seldom needed

    if args.folds:
        records = _TrainingRecords(args)
        splits: list[Split[TrainingPair]] = split_folds(records.items, records.fold_indices)
    else:
        test = _read_gold(args)
        splits = [
            Split(list(sniffing.read_training_pairs(args.build or (), args.train_options)), test)
        ]
    labels = {normalize_label(label) for split in splits for label, _ in split.training}
    for name, _, label in (parameter.partition(":") for parameter in args.grid):
        if label and normalize_label(label) not in labels:
            raise InputError(
                f"--vary {name}: no training line has the label {quote_excerpt(label)}"
            )
    run_experiment(args, estimator, splits, INFERENCE_SETTINGS)


def _read_gold(args: Namespace) -> list[TrainingPair]:
    from gramtag.scoring.items import RecordItemReader

    streams = sniffing.open_records(args.gold, InputRole.GOLD, args.options)
    batches = chain.from_iterable(batches for _, batches in streams)
    gold = RecordItemReader(args.gold, batches, is_gold=True)
    items: list[TrainingPair] = [
        (label, text)
        for batch in gold.batches
        for label, text in zip(batch.labels, batch.texts, strict=True)
        if label
    ]
    if not (items and gold.has_texts):
        raise InputError(f"{get_display_name(args.gold)}: --gold needs texts, each with its label")
    return items
