"""The cost of eval.py, and how the commands scale with their input and their worker count."""

import math

from measurement import (
    BARE_LOOPS,
    COST_COLUMNS,
    DATA,
    EVAL,
    INPUTS,
    LM,
    TAG,
    WIDE75,
    WORD_STREAM,
    count_lines,
    print_header,
    print_row,
    run_interleaved,
    run_python,
    train_npfl068_model,
    train_wide75_model,
)

MIN_SCORED_LINES = 900_000


def report_scoring():
    print_header("Scoring", "Command", "Input", "Lines", *COST_COLUMNS)
    chunks = DATA / "spans" / "conll2000" / "train.txt"
    cost = run_python(EVAL, chunks, chunks, "--report").format_cost()
    print_row("eval.py --report", "conll2000, with spans", f"{count_lines(chunks):,}", *cost)

    run_python(LM, "-m", train_wide75_model(), "-t", WIDE75 / "test.txt", "-o", "out")
    run_python(TAG, "-m", train_npfl068_model(), "-t", WORD_STREAM, "-o", "out.tsv")
    for title, output, gold in ("labels", "out", WIDE75 / "gold.txt"), ("tsv", *["out.tsv"] * 2):
        copy_count = math.ceil(MIN_SCORED_LINES / count_lines(output))
        run_python(INPUTS, "copies", output, "predicted", copy_count)
        run_python(INPUTS, "copies", gold, "gold", copy_count)
        commands = {
            "eval.py": [EVAL, "predicted", "gold"],
            "A bare loop": [BARE_LOOPS, "compare", "predicted", "gold"],
        }
        for name, measurements in run_interleaved(commands, 3).items():
            print_row(name, title, f"{count_lines('gold'):,}", *min(measurements).format_cost())


def report_scaling():
    columns = "Command", "Input", "Copies", "Jobs", "Wall s", "Peak MB"
    print_header("Scaling, with 10% of the words misspelled", *columns)
    for name, script, model, source in (
        ("identifier", LM, train_wide75_model(), WIDE75 / "test.txt"),
        ("tagger", TAG, train_npfl068_model(), WORD_STREAM),
    ):
        for copy_count, job_count in (1, 1), (10, 1), (10, 2), (20, 1):
            path = f"copies{source.suffix}"
            run_python(INPUTS, "misspelled_copies", source, path, copy_count)
            result = run_python(script, "-m", model, "-t", path, "-o", "out", "--jobs", job_count)
            # Workers are children of a fork server, so wait4 does not report their memory.
            peak = f"{result.peak_megabytes:.0f}" if job_count == 1 else ""
            print_row(name, source.name, copy_count, job_count, f"{result.wall_seconds:.1f}", peak)
