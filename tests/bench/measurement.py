"""The paths, process measurements and Markdown tables that the benchmark's sections share."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent.parent
LM, TAG, EVAL = (ROOT / name for name in ("build_test_LM.py", "algorithms_2.py", "eval.py"))
IDENTIFIERS, TAGGERS = BENCH / "identifiers.py", BENCH / "taggers.py"
INPUTS, BARE_LOOPS = BENCH / "inputs.py", BENCH / "bare_loops.py"

DATA = Path(os.environ.get("GRAMTAG_DATA", "")).resolve()
LID, POS = DATA / "lid", DATA / "pos"
WIDE75, NPFL068, WORD_STREAM = LID / "wide75", POS / "npfl068", POS / "stream.tsv"

CHILD_ENVIRONMENT = {
    **os.environ,
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1"),
    "GRAMTAG_DATA": str(DATA),
    "PYTHONPATH": str(ROOT),
}
COST_COLUMNS = "CPU s", "Peak MB"


class Measurement(NamedTuple):
    """The cost and the output of one process. Measurements are ordered by CPU time."""

    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    stdout: str

    @property
    def reported_seconds(self):
        """The CPU time that identifiers.py or taggers.py printed, which excludes loading."""
        return float(self.stdout)

    def format_cost(self):
        """Return the cells under COST_COLUMNS."""
        return f"{self.cpu_seconds:.2f}", f"{self.peak_megabytes:.0f}"


def run_python(*arguments):
    """Run Python on `arguments` and measure it. Exit with its standard error if it fails."""
    command = [sys.executable, *map(str, arguments)]
    start_time = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as stderr,
        subprocess.Popen(
            command, env=CHILD_ENVIRONMENT, stdout=subprocess.PIPE, stderr=stderr, text=True
        ) as process,
    ):
        stdout = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            stderr.seek(0)
            sys.exit(f"command failed: {shlex.join(command)}\n{stderr.read()}")
    wall_seconds = time.perf_counter() - start_time
    return Measurement(
        usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss / 1024, stdout
    )


def run_fastest(*arguments, repeat_count):
    """Return the fastest of `repeat_count` runs of one command."""
    return min(run_python(*arguments) for _ in range(repeat_count))


def run_interleaved(commands, round_count):
    """Return each command's measurements. They alternate, so a change in load affects them all."""
    measurements = {name: [] for name in commands}
    for _ in range(round_count):
        for name, command in commands.items():
            measurements[name].append(run_python(*command))
    return measurements


def get_min_reported_seconds(measurements):
    return min(measurement.reported_seconds for measurement in measurements)


def format_rate(item_count, measurements):
    """Return the items per second of the run that reported the least time."""
    return f"{item_count / get_min_reported_seconds(measurements):,.0f}"


def read_score_report(output_path, gold_path, *options):
    return json.loads(run_python(EVAL, output_path, gold_path, "--json", *options).stdout)


def measure_accuracy(output_path, gold_path, *options):
    """Return eval.py's accuracy, as a percentage."""
    return 100 * read_score_report(output_path, gold_path, *options)["accuracy"]


def count_lines(path):
    """Return the number of lines in `path` that are not blank."""
    with open(path, "rb") as file:
        return sum(not line.isspace() for line in file)


@cache
def train_wide75_model():
    """Train the identifier on wide75 once, and return the saved model's path."""
    run_python(LM, "-b", WIDE75 / "train.txt", "--save", "wide75.model")
    return "wide75.model"


@cache
def train_npfl068_model():
    """Train the tagger on npfl068 once, and return the saved model's path."""
    run_python(TAG, "-b", NPFL068 / "train.ptg", "--save", "npfl068.model")
    return "npfl068.model"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_cost(name, *arguments):
    """Run a command once, and print a row with `name` and its cost."""
    print_row(name, *run_python(*arguments).format_cost())
