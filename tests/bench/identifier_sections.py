"""The identifier's accuracy beside the peers', and the cost of training and of its commands."""

import runpy
from collections import defaultdict
from itertools import islice
from pathlib import Path
from statistics import fmean

from inputs import read_pairs, write_lines
from measurement import (
    COST_COLUMNS,
    DATA,
    IDENTIFIERS,
    INPUTS,
    LID,
    LM,
    ROOT,
    WIDE75,
    count_lines,
    format_rate,
    measure_accuracy,
    print_cost,
    print_header,
    print_row,
    run_fastest,
    run_interleaved,
    run_python,
    train_wide75_model,
)

LANGUAGES = runpy.run_path(str(ROOT / "tests" / "languages.py"))
CS3245 = LID / "cs3245"
PRETRAINED_PEERS = "py3langid", "lingua", "CLD2", "heliport pretrained", "lid.176", "langdetect"
CANONICAL_CODES = {"no": "nb", "fil": "tl", "iw": "he", "jw": "jv"}
NEWS_PARTS = {"sentences": "gold.txt", "pairs": "gold-pairs.txt", "words": "gold-words.txt"}


def normalize_label(label):
    """Return the language of `label`, without subtags and under its canonical code."""
    code = label.partition("-")[0]
    return CANONICAL_CODES.get(code, code)


def predict_test_sets(system, test_sets):
    """Return the (gold, predicted) languages of each test set, from one run of `system`."""
    write_lines("texts.txt", (text for pairs in test_sets.values() for _, text in pairs))
    run_python(IDENTIFIERS, system, "default", "texts.txt", "out")
    labels = (normalize_label(label) for label, _ in read_pairs("out"))
    return {
        name: [
            (normalize_label(gold), label)
            for (gold, _), label in zip(pairs, islice(labels, len(pairs)), strict=True)
        ]
        for name, pairs in test_sets.items()
    }


def compute_accuracy(outcomes, languages=None):
    """Return the percentage of correct outcomes, among those with a gold label in `languages`."""
    return 100 * fmean(
        gold == label for gold, label in outcomes if languages is None or gold in languages
    )


def compute_weighted_accuracy(outcomes, weights):
    """Return the mean of the per-language accuracies. A language not in `weights` weighs 0."""
    groups = defaultdict(list)
    for gold, label in outcomes:
        groups[gold].append((gold, label))
    return fmean(map(compute_accuracy, groups.values()), [weights.get(gold, 0) for gold in groups])


def score_pretrained_system(system, test_sets):
    """Return the accuracies of `system`, by row title."""
    outcomes, web_shares = predict_test_sets(system, test_sets), LANGUAGES["read_web_shares"](DATA)
    scorers = {
        "all languages alike": compute_accuracy,
        "web-weighted": lambda pairs: compute_weighted_accuracy(pairs, web_shares),
        "major languages": lambda pairs: compute_accuracy(pairs, LANGUAGES["MAJOR"]),
    }
    trained = {gold for gold, _ in outcomes["open20"]}
    return {
        f"news120 {part}, {weighting}": score(outcomes[part])
        for weighting, score in scorers.items()
        for part in NEWS_PARTS
    } | {
        "short-english": compute_accuracy(outcomes["short-english"]),
        "hinglish: Hindi": compute_accuracy(outcomes["hinglish"], {"hi"}),
        "hinglish: English": compute_accuracy(outcomes["hinglish"], {"en"}),
        "open20": compute_accuracy(
            (gold, label if label in trained else "other") for gold, label in outcomes["open20"]
        ),
    }


def report_pretrained_accuracy():
    paths = {part: LID / "news120" / name for part, name in NEWS_PARTS.items()}
    paths |= {name: LID / name / "gold.txt" for name in ("short-english", "hinglish", "open20")}
    test_sets = {name: read_pairs(path) for name, path in paths.items()}
    systems = "gramtag --no-other", *PRETRAINED_PEERS
    columns = [score_pretrained_system(system, test_sets) for system in systems]
    print_header("Pretrained identifiers without rejection, accuracy (%)", "Test set", *systems)
    for title in columns[0]:
        print_row(title, *(f"{column[title]:.2f}" for column in columns))


def measure_trained_accuracy(system, directory, suffix):
    """Return the accuracy on a test file of `directory`, training `system` on its first use."""
    model = f"{system}-{directory.name}"
    training = [] if Path(model).exists() else ["--train", directory / "train.txt"]
    run_python(IDENTIFIERS, system, model, directory / f"test{suffix}.txt", "out", *training)
    return measure_accuracy("out", directory / f"gold{suffix}.txt")


def report_trained_accuracy():
    systems = "gramtag --no-other", "heliport", "NB", "SVM", "fastText"
    print_header("Trained identifiers without rejection, accuracy (%)", "Test set", *systems)
    for title, directories, suffix in (
        ("cs3245-cv", sorted(LID.glob("cs3245-cv/fold*")), ""),
        ("wide75 sentences", [WIDE75], ""),
        ("wide75 pairs", [WIDE75], "-pairs"),
        ("wide75 words", [WIDE75], "-words"),
        ("dsl2015", [LID / "dsl2015"], ""),
    ):
        accuracies = (
            fmean(measure_trained_accuracy(system, directory, suffix) for directory in directories)
            for system in systems
        )
        print_row(title, *(f"{accuracy:.2f}" for accuracy in accuracies))


def print_rates(models, path, round_count):
    """Print the lines per second of each system in `models`, which maps it to its model."""
    commands = {name: [IDENTIFIERS, name, model, path, "out"] for name, model in models.items()}
    for name, measurements in run_interleaved(commands, round_count).items():
        print_row(name, format_rate(count_lines(path), measurements))


def report_cold_cache():
    title = "Pretrained identifiers on news120, where nearly every word is new"
    print_header(title, "System", "Lines/s, once loaded")
    test = LID / "news120" / "test.txt"
    print_rates(dict.fromkeys(["gramtag", "lid.176", "CLD2", "py3langid"], "default"), test, 2)
    print_rates(dict.fromkeys(["lingua", "langdetect"], "default"), test, 1)


def report_training():
    report_wide75()
    print_header("The assignment's command on cs3245", "System", "Accuracy (%)", *COST_COLUMNS)
    command = LM, "-b", CS3245 / "input.train.txt", "-t", CS3245 / "input.test.txt", "-o", "out"
    for name, flags in ("gramtag", []), ("gramtag --classic", ["--classic"]):
        cost = run_fastest(*command, *flags, repeat_count=9).format_cost()
        print_row(name, f"{measure_accuracy('out', CS3245 / 'input.correct.txt'):.2f}", *cost)


def report_wide75():
    train, test, gold = (WIDE75 / f"{name}.txt" for name in ("train", "test", "gold"))
    Path("line.txt").write_text("This is the first line that the model sees.\n")
    training, batch, first_line = {}, {}, {}
    for name, flags in ("gramtag", []), ("gramtag --no-other", ["--no-other"]):
        training[name] = [LM, "-b", train, "-t", test, "-o", "out", *flags]
        batch[name] = [IDENTIFIERS, name, train_wide75_model(), test, "out"]
        first_line[name] = [LM, "-m", train_wide75_model(), "-t", "line.txt", *flags]
    for name in "fastText", "heliport", "SVM":
        batch[name] = [IDENTIFIERS, name, name, test, "out"]
        training[name] = [*batch[name], "--train", train]
        first_line[name] = [IDENTIFIERS, name, name, "line.txt", "out"]

    print_header("Training on wide75 and labelling", "System", "Accuracy (%)", *COST_COLUMNS)
    for name, command in training.items():
        cost = run_python(*command).format_cost()
        print_row(name, f"{measure_accuracy('out', gold):.2f}", *cost)

    print_header("A saved wide75 model on its test file", "System", "Lines/s, once loaded")
    batch["fastText, one call a line"] = [*batch["fastText"], "--one-call-each"]
    for name, measurements in run_interleaved(batch, 5).items():
        print_row(name, format_rate(count_lines(test), measurements))

    print_header("The first answer of a saved wide75 model", "System", *COST_COLUMNS)
    for name, measurements in run_interleaved(first_line, 5).items():
        print_row(name, *min(measurements).format_cost())


def report_stream():
    run_python(INPUTS, "texts", "europarl")
    run_python(INPUTS, "slice", "europarl.txt", "line.txt", 1)
    run_python(INPUTS, "slice", "europarl.txt", "sample.txt", 5000)
    run_python(INPUTS, "compressed", "europarl.jsonl", "europarl.jsonl.gz")
    for copy_count in 1, 10:
        run_python(INPUTS, "copies", LID / "europarl.txt.gz", f"train{copy_count}.txt", copy_count)
    model, train = train_wide75_model(), WIDE75 / "train.txt"
    run_python(IDENTIFIERS, "fastText", "fastText", "line.txt", "out", "--train", train)

    print_header("europarl with wide75's model", "System", "Lines/s, once loaded")
    models = {"gramtag": model, "gramtag --no-other": model, "fastText": "fastText"}
    print_rates(models, "europarl.txt", 3)
    print_header("Spans of 5,000 europarl lines", "System", "Lines/s, once loaded")
    print_rates({"gramtag spans": model, "lingua spans": model}, "sample.txt", 1)

    print_header("europarl, as whole commands", "Command", *COST_COLUMNS)
    commands = {
        f"Label {suffix}": [LM, "-m", model, "-t", f"europarl.{suffix}", "-o", f"out.{suffix}"]
        for suffix in ("txt", "jsonl", "csv", "jsonl.gz")
    }
    commands["Train"] = [LM, "-b", "train1.txt", "--save", "out"]
    for name, measurements in run_interleaved(commands, 2).items():
        print_row(name, *min(measurements).format_cost())
    heliport = IDENTIFIERS, "heliport", "heliport", "line.txt", "out"
    print_cost("Train heliport", *heliport, "--train", "train1.txt")
    print_cost("Train on ten copies", LM, "-b", "train10.txt", "--save", "out")


def report_commands():
    print_header("The identifier's other commands", "Command", *COST_COLUMNS)
    train, labelling = WIDE75 / "train.txt", ("-t", WIDE75 / "test.txt", "-o", "out")
    for flags in [], ["--jsonl"], ["--spans"], ["--explain"]:
        title = " ".join(["wide75: -m", *flags])
        print_cost(title, LM, "-m", train_wide75_model(), *labelling, *flags)
    print_cost("wide75: -b --classic", LM, "-b", train, *labelling, "--classic")
    for path in CS3245 / "input.train.txt", train:
        print_cost(f"{path.parent.name}: --folds 5", LM, "-b", path, "--folds", 5, "-o", "out")
    run_python(INPUTS, "split_labels", "split.txt", 13)
    print_cost("wide75 as 975 labels: -b --save", LM, "-b", "split.txt", "--save", "split.model")
    print_cost("wide75 as 975 labels: -m", LM, "-m", "split.model", *labelling)
