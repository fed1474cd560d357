"""The tagger's accuracy and speed beside the peers', and the cost of its commands."""

from pathlib import Path

from measurement import (
    BENCH,
    COST_COLUMNS,
    DATA,
    INPUTS,
    NPFL068,
    POS,
    TAG,
    TAGGERS,
    WORD_STREAM,
    count_lines,
    format_rate,
    measure_accuracy,
    print_cost,
    print_header,
    print_row,
    read_score_report,
    run_fastest,
    run_interleaved,
    run_python,
    train_npfl068_model,
)

TAG_COLUMNS = {
    "npfl068": ["upos"],
    "en_ewt": ["upos", "xpos"],
    "id_gsd": ["upos"],
    "ta_ttb": ["upos", "xpos"],
    "cs_cltt": ["upos", "xpos"],
}
TIMED_SYSTEMS = "gramtag", "TnT", "CRF"


def train_and_tag(system, train, test, column=""):
    """Train `system`, and return the path of its tags for `test`."""
    run_python(TAGGERS, "train", system, system, train, column)
    run_python(TAGGERS, "tag", system, system, test, "out.tsv")
    return "out.tsv"


def report_accuracy():
    systems = "gramtag", "TnT", "Perceptron", "CRF"
    print_header("Tagging accuracy (%)", "Test set", *systems)
    for corpus, columns in TAG_COLUMNS.items():
        train, test = (next((POS / corpus).glob(f"{split}.*")) for split in ("train", "test"))
        for column in columns:
            accuracies = (
                measure_accuracy(train_and_tag(name, train, test, column), test, "--column", column)
                for name in systems
            )
            title = corpus if corpus == "npfl068" else f"{corpus} {column.upper()}"
            print_row(title, *(f"{accuracy:.2f}" for accuracy in accuracies))


def report_span_f1():
    systems = "gramtag", "CRF"
    print_header("Span F1 (%)", "Test set", *systems)
    for directory in sorted((DATA / "spans").iterdir()):
        train, test = directory / "train.txt", directory / "test.txt"
        reports = (read_score_report(train_and_tag(name, train, test), test) for name in systems)
        print_row(directory.name, *(f"{100 * report['spans']['f1']:.2f}" for report in reports))


def report_speed():
    print_header("Training on npfl068", "System", "Accuracy (%)", "CPU s, with saving")
    for name in TIMED_SYSTEMS:
        command = TAGGERS, "train", name, name, NPFL068 / "train.ptg", "upos"
        training = run_fastest(*command, repeat_count=1 if name == "CRF" else 3)  # CRF is slow
        run_python(TAGGERS, "tag", name, name, NPFL068 / "test.ptg", "out.tsv")
        accuracy = measure_accuracy("out.tsv", NPFL068 / "test.ptg")
        print_row(name, f"{accuracy:.2f}", f"{training.reported_seconds:.2f}")

    columns = "System", "Words/s, one call a sentence", *COST_COLUMNS
    print_header("stream.tsv with npfl068's model; the cost is the whole process's", *columns)
    commands = {name: [TAGGERS, "tag", name, name, WORD_STREAM, "out"] for name in TIMED_SYSTEMS}
    commands["command"] = [TAG, "-m", "gramtag", "-t", WORD_STREAM, "-o", "out"]
    runs = run_interleaved(commands, 5)
    for name in TIMED_SYSTEMS:
        cost = min(runs["command" if name == "gramtag" else name]).format_cost()
        print_row(name, format_rate(count_lines(WORD_STREAM), runs[name]), *cost)

    print_header("cs_cltt's test file, XPOS; the cost is the whole process's", *columns)
    train, test = POS / "cs_cltt" / "train.conllu", POS / "cs_cltt" / "test.conllu"
    for name in TIMED_SYSTEMS:
        run_python(TAGGERS, "train", name, name, train, "xpos")
    commands = {name: [TAGGERS, "tag", name, name, test, "out.tsv"] for name in TIMED_SYSTEMS}
    for name, measurements in run_interleaved(commands, 7).items():
        rate = format_rate(count_lines("out.tsv"), measurements)
        print_row(name, rate, *min(measurements).format_cost())


def report_baum_welch():
    columns = "System", "Untagged words", "CPU s per 10,000"
    print_header("One Baum-Welch iteration from small.ptg", *columns)
    corpora = NPFL068 / "small.ptg", NPFL068 / "raw.tsv"
    for name, word_count in (
        ("gramtag", 170_000),
        ("gramtag", 10_000),
        ("hmmlearn", 170_000),
        ("NLTK", 10_000),
    ):
        seconds = run_python(TAGGERS, "step", name, *corpora, word_count).reported_seconds
        print_row(name, f"{word_count:,}", f"{seconds:.3f}")


def report_commands():
    run_python(INPUTS, "stream_variants")
    Path("sentence.txt").write_text("The dog barks.\n")
    print_header("The tagger's other commands", "Command", *COST_COLUMNS)
    startup = run_fastest(TAG, "-t", "sentence.txt", repeat_count=15)
    print_row("One sentence, pretrained", *startup.format_cost())
    tagging = TAG, "-m", train_npfl068_model(), "-o", "out", "-t"
    print_cost("stream.tsv as prose: -m", *tagging, "prose.txt")
    print_cost("stream.tsv in lower case: -m", *tagging, "lower.tsv")
    print_cost("stream.tsv: -m --jsonl", *tagging, WORD_STREAM, "--jsonl")
    training = TAG, "-b", NPFL068 / "train.ptg", "-o", "out"
    print_cost("npfl068: -b", *training, "-t", NPFL068 / "test.ptg")
    print_cost("npfl068: -b --classic", *training, "-t", NPFL068 / "test.ptg", "--classic")
    print_cost("npfl068: --folds 5", *training, "--folds", 5)
    semi_supervised = "-b", NPFL068 / "small.ptg", "-u", NPFL068 / "raw.tsv"
    print_cost("small.ptg and raw.tsv: -b -u", TAG, *semi_supervised, "--save", "out")


def report_large_tagsets():
    print_header("en_ewt with joined columns as its tags", "Tags", "Command", *COST_COLUMNS)
    for columns in (3, 5, 7), (3, 5, 7, 6):  # UPOS, FEATS, DEPREL, and then HEAD
        tag_count = int(run_python(INPUTS, "joined_tags", *columns).stdout)
        for name, arguments in (
            ("Train", ["-b", "train.conllu", "--save", "model"]),
            ("Tag the dev file", ["-m", "model", "-t", "dev.conllu", "-o", "out"]),
        ):
            print_row(f"{tag_count:,}", name, *run_python(TAG, *arguments).format_cost())


def report_morphology():
    print(run_python(BENCH / "morphology.py").stdout, end="")
