"""Grid search: training and scoring every combination of some parameter values."""

import statistics
import time
from collections.abc import Container, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from gramtag.errors import InputError
from gramtag.experiments.chart import ResultRow
from gramtag.experiments.cross_validation import Split
from gramtag.experiments.estimator import Estimator, to_flag_name
from gramtag.parallel import map_in_order
from gramtag.progress import track_progress

type Parameters = dict[str, Any]
type Grid = Mapping[str, Mapping[str, Any]]  # parameter name -> value as typed -> parsed value
type Combination = tuple[str, ...]  # one typed value for each parameter of a grid


class _Task(NamedTuple):
    """One training run, and the combinations that share its model."""

    split_index: int
    candidates: dict[Combination, Parameters]


class _FoldScore(NamedTuple):
    correct: int
    total: int
    seconds: float


def expand_grid(
    estimator: Estimator[Any, Any], grid: Grid
) -> tuple[dict[Combination, Parameters], list[str]]:
    """Return the combinations that `estimator` accepts, and a message for each of the others.

    Raise InputError if some value occurs in no valid combination.
    """
    candidates, errors = {}, {}
    for combination in product(*grid.values()):
        typed = dict(zip(grid, combination, strict=True))
        parameters = {name: grid[name][text] for name, text in typed.items()}
        try:
            estimator.set_params(**parameters)
        except InputError as error:
            description = ", ".join(f"{to_flag_name(name)} {text}" for name, text in typed.items())
            errors[combination] = f"{description}: {error}"
        else:
            candidates[combination] = parameters
    usable_values = {value for combination in candidates for value in enumerate(combination)}
    for combination, message in errors.items():
        if not usable_values.issuperset(enumerate(combination)):
            raise InputError(f"--vary {message}")
    return candidates, list(errors.values())


def search_grid[Item](
    estimator: Estimator[Item, Any],
    candidates: Mapping[Combination, Parameters],
    splits: Sequence[Split[Item]],
    inference_parameters: Container[str],
    jobs: int = 1,
) -> list[ResultRow]:
    """Return each candidate's accuracy, pooled over `splits`.

    Candidates that differ only in `inference_parameters` share one training run. That run gets the
    largest value of each such parameter, so that it covers every requested number of iterations.
    """
    groups: dict[tuple[Any, ...], dict[Combination, Parameters]] = {}
    for combination, parameters in candidates.items():
        # None selects a different algorithm, which needs a training run of its own.
        key = tuple(
            value is None if name in inference_parameters else value
            for name, value in parameters.items()
        )
        groups.setdefault(key, {})[combination] = parameters
    tasks = [_Task(index, group) for group in groups.values() for index in range(len(splits))]
    results = map_in_order(partial(_run_task, estimator, splits), tasks, jobs)
    scores: dict[Combination, list[_FoldScore]] = {combination: [] for combination in candidates}
    for result in track_progress("experiment", results, len(tasks)):
        for combination, score in result.items():
            scores[combination].append(score)
    return [_summarize_folds(combination, folds) for combination, folds in scores.items()]


def _run_task[Item](
    estimator: Estimator[Item, Any], splits: Sequence[Split[Item]], task: _Task
) -> dict[Combination, _FoldScore]:
    """Return each candidate's score. The first candidate's time includes the training."""
    training, test = splits[task.split_index]
    start_time = time.perf_counter()
    largest = max(task.candidates.values(), key=lambda parameters: list(parameters.values()))
    fitted = estimator.set_params(**largest).fit(training)
    scores = {}
    for combination, parameters in task.candidates.items():
        correct, total = fitted.set_params(**parameters).score(test)
        scores[combination] = _FoldScore(correct, total, time.perf_counter() - start_time)
        start_time = time.perf_counter()
    return scores


def _summarize_folds(combination: Combination, folds: list[_FoldScore]) -> ResultRow:
    accuracies = [100 * fold.correct / fold.total for fold in folds if fold.total]
    deviation = statistics.stdev(accuracies) if len(accuracies) > 1 else None
    correct, total, seconds = map(sum, zip(*folds, strict=True))
    return ResultRow(combination, correct, total, deviation, seconds)
