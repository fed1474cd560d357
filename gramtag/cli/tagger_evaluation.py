"""--folds and --vary for the tagger: building its estimator and examples from the arguments."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from functools import partial

from gramtag.cli.experiment import run_experiment
from gramtag.cli.tagger_inputs import (
    TaggedFile,
    TrainingData,
    read_tagged_files,
    read_training_data,
)
from gramtag.cli.tagger_output import OutputOptions, iter_tagged_text
from gramtag.errors import InputError
from gramtag.experiments.cross_validation import (
    Split,
    assign_folds,
    predict_out_of_fold,
    split_folds,
)
from gramtag.experiments.tagger_estimator import (
    ColumnData,
    Example,
    ParsedSentence,
    TaggerEstimator,
)
from gramtag.formats.writing import write_text
from gramtag.tagger.base import BaseTagger
from gramtag.tagger.settings import DECODING_SETTINGS, Settings


def evaluate(
    args: Namespace,
    data: TrainingData,
    train: Callable[..., BaseTagger],
    base_settings: Mapping[bool, Settings],
    loaded: BaseTagger | None,
    output: OutputOptions,
) -> None:
    """Write the table of --vary, or else each training sentence as tagged by the other folds."""
    by_column: dict[str | None, TrainingData] = {
        column: read_training_data(args, data.settings, column, retain_sentences=True)
        for column in args.grid.get("column", {}).values()
    } or {None: data}
    estimator = TaggerEstimator(
        train,
        partial(_render_sentences, output),
        base_settings,
        {key: ColumnData(value.settings.column, value.heldout) for key, value in by_column.items()},
        parameters={**args.overrides, "classic": args.classic},
        checkpoint_iterations=set(args.grid.get("iterations", {}).values()),
        tagger=loaded,
    )
    examples = _align_columns({column: value.files for column, value in by_column.items()})
    if args.vary:
        # Baum-Welch uses the beam, so with -u another beam needs another training run.
        inference_parameters = {"iterations"} if args.raw else DECODING_SETTINGS
        splits = _make_splits(args, examples, by_column)
        run_experiment(args, estimator, splits, inference_parameters)
        return
    if output.format is None and len({file.schema.format for file in data.files}) > 1:
        raise InputError("the training files differ in format; specify one by the extension of -o")
    fold_indices = _assign_folds(examples, args.folds)
    write_text(args.out, predict_out_of_fold(estimator, examples, fold_indices, args.jobs))


def _align_columns(files_by_column: Mapping[str | None, list[TaggedFile]]) -> list[Example]:
    """Return each sentence of the same files, as parsed for each tag column."""
    examples: dict[tuple[int, int], Example] = {}
    for column, files in files_by_column.items():
        for file_index, (schema, sentences) in enumerate(files):
            for sentence in sentences:
                position = file_index, sentence.block.line_number
                examples.setdefault(position, {})[column] = sentence, schema
    return list(examples.values())


def _assign_folds(examples: list[Example], fold_count: int) -> list[int]:
    """Return each example's fold. Sentences that differ only in case share one."""
    sentences = (next(iter(example.values()))[0].words for example in examples)
    keys = ((bool(words), " ".join(words).casefold()) for words in sentences)
    return assign_folds(keys, fold_count)


def _make_splits(
    args: Namespace, examples: list[Example], by_column: Mapping[str | None, TrainingData]
) -> list[Split[Example]]:
    if args.folds:
        return split_folds(examples, _assign_folds(examples, args.folds))
    gold_files = {
        column: read_tagged_files([args.gold], data.options, retain_sentences=True)[1]
        for column, data in by_column.items()
    }
    return [Split(examples, _align_columns(gold_files))]


def _render_sentences(
    output: OutputOptions, tagger: BaseTagger, items: list[ParsedSentence]
) -> list[str]:
    """Return the output for each of `items`, terminated even if it was the last in its file."""
    terminated = []
    for sentence, schema in items:
        if schema.format != "text" and sentence.block.terminator is None:
            sentence = sentence._replace(block=sentence.block._replace(terminator=""))
        terminated.append((sentence, schema))
    return list(iter_tagged_text(tagger, terminated, output))
