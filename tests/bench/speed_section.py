"""The identifier's speed beside fastText's, the overhead of its interfaces, and its memory."""

from pathlib import Path

from measurement import (
    BARE_LOOPS,
    COST_COLUMNS,
    IDENTIFIERS,
    INPUTS,
    LM,
    count_lines,
    get_min_reported_seconds,
    print_cost,
    print_header,
    print_row,
    run_interleaved,
    run_python,
    train_wide75_model,
)

CORPORA = "europarl", "documents", "news-stream"
PEERS = "lid.176", "CLD2", "py3langid"
FORMATS = {"txt": "lines", "jsonl": "JSON lines", "csv": "CSV"}
TEXT_LENGTHS = 2_000, 20_000, 200_000
ROUND_COUNT = 2
PY3LANGID_STEP = 10  # it is slow and has no cache, so it is timed on every tenth text


def report_speed():
    for corpus in CORPORA:
        run_python(INPUTS, "texts", corpus)
    report_rates()
    report_interfaces()
    report_text_lengths()
    report_startup()
    report_memory()


def time_systems(corpus, systems):
    """Return the CPU microseconds a text of `systems`, as (name, model), and of PEERS by name."""
    path = f"{corpus}.txt"
    run_python(INPUTS, "slice", path, "sample.txt", count_lines(path), PY3LANGID_STEP)
    jobs = {system: (*system, path) for system in systems}
    jobs |= {
        peer: (peer, "default", "sample.txt" if peer == "py3langid" else path) for peer in PEERS
    }
    commands = {key: [IDENTIFIERS, *job, "out"] for key, job in jobs.items()}
    return {
        key: 1e6 * get_min_reported_seconds(measurements) / count_lines(jobs[key][-1])
        for key, measurements in run_interleaved(commands, ROUND_COUNT).items()
    }


def report_rates():
    """Time identify(), called once for each text. lid.176 gets one batch, its fastest call."""
    pretrained = {"pretrained": ("gramtag", "default")}
    trained = {
        "wide75's model": ("gramtag", train_wide75_model()),
        "wide75's model, --no-other": ("gramtag --no-other", train_wide75_model()),
    }
    rows = {}
    for corpus in CORPORA:
        systems = pretrained | trained if corpus == "europarl" else pretrained
        timings = time_systems(corpus, systems.values())
        for description, system in systems.items():
            rows[f"{corpus}, {description}"] = {name: timings[name] for name in PEERS} | {
                "gramtag": timings[system]
            }
    names = "gramtag", *PEERS
    print_header("CPU microseconds a text, once loaded", "Input and gramtag's model", *names)
    for title, timings in rows.items():
        print_row(title, *(f"{timings[name]:,.1f}" for name in names))
    print_header("Rate, as a multiple of lid.176's", "Input and gramtag's model", *names)
    for title, timings in rows.items():
        print_row(title, *(f"{timings['lid.176'] / timings[name]:.2f}" for name in names))


def report_interfaces():
    """Compare each interface with identify(). A command's time includes start-up and loading."""
    commands = {
        "identify": [IDENTIFIERS, "gramtag", "default", "europarl.txt", "out"],
        "predict": [IDENTIFIERS, "gramtag predict", "default", "europarl.txt", "out"],
        "--jsonl": [LM, "-t", "europarl.txt", "-o", "out", "--jsonl"],
    }
    for suffix in FORMATS:
        commands["command", suffix] = [LM, "-t", f"europarl.{suffix}", "-o", f"out.{suffix}"]
        commands["loop", suffix] = [BARE_LOOPS, suffix, f"europarl.{suffix}", f"out.{suffix}"]
    runs = run_interleaved(commands, ROUND_COUNT)
    identify_seconds = get_min_reported_seconds(runs["identify"])

    def print_comparison(name, seconds, baseline, baseline_seconds):
        ratio = seconds / baseline_seconds
        print_row(name, f"{seconds:.2f}", baseline, f"{baseline_seconds:.2f}", f"{ratio:.2f}")

    columns = "Interface", "CPU s", "Baseline", "Baseline's CPU s", "Ratio"
    print_header("The pretrained model's interfaces on europarl", *columns)
    predict_seconds = get_min_reported_seconds(runs["predict"])
    print_comparison("predict()", predict_seconds, "identify()", identify_seconds)
    print_comparison("--jsonl", min(runs["--jsonl"]).cpu_seconds, "identify()", identify_seconds)
    for suffix, name in FORMATS.items():
        print_comparison(
            f"The command on {name}",
            min(runs["command", suffix]).cpu_seconds,
            "identify() and a bare loop",
            identify_seconds + min(runs["loop", suffix]).cpu_seconds,
        )


def report_text_lengths():
    run_python(INPUTS, "long_texts", *TEXT_LENGTHS)
    print_header("identify() on long texts", "Characters", "Texts", "CPU microseconds a text")
    commands = {
        length: [IDENTIFIERS, "gramtag", "default", f"{length}.txt", "out"]
        for length in TEXT_LENGTHS
    }
    for length, measurements in run_interleaved(commands, 3).items():
        text_count = count_lines(f"{length}.txt")
        microseconds = 1e6 * get_min_reported_seconds(measurements) / text_count
        print_row(f"{length:,}", text_count, f"{microseconds:,.0f}")


def report_startup():
    Path("line.txt").write_text("This is the first line that the model sees.\n")
    print_header("The first answer, as a whole process", "System", *COST_COLUMNS)
    commands = {
        "gramtag.identify()": ["-c", "import gramtag; gramtag.identify(open('line.txt').read())"],
        "gramtag's command": [LM, "-t", "line.txt"],
        "gramtag's command, wide75's model": [LM, "-m", train_wide75_model(), "-t", "line.txt"],
    }
    commands |= {peer: [IDENTIFIERS, peer, "default", "line.txt", "out"] for peer in PEERS}
    for name, measurements in run_interleaved(commands, 5).items():
        print_row(name, *min(measurements).format_cost())


def report_memory():
    print_header("The command on news-stream", "Model", *COST_COLUMNS)
    for name, model in ("pretrained", "default"), ("wide75's", train_wide75_model()):
        print_cost(name, LM, "-m", model, "-t", "news-stream.txt", "-o", "out")
