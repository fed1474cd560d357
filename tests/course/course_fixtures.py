"""Synthetic training files, students' programs with known mistakes, and helpers that grade them."""

import csv
import random
import shutil
from pathlib import Path
from typing import NamedTuple

from conftest import EVAL, LM, SANDBOX_FLAGS, TAG, read_file, render_corpus, write_file
from in_process import run_main

SOLUTIONS = {
    script: read_file(Path(__file__).with_name(file_name))
    for script, file_name in [(LM, "identifier_solution.py"), (TAG, "tagger_solution.py")]
}

# Each mistake is a list of (old, new) edits to a solution. A listed one is keyed by its feedback.
PADDED_TEXT = r'"\x02" * (N - 1) + text + "\x03" * (N - 1)'
LETTERS_ONLY = '"".join(c for c in text if c.isalpha() or c == " ").strip()'
MOST_FREQUENT_TAG = """def tag_words(words, counts, *weights):
    def count_tag(t, w):
        return sum(counts.emitted.get((v, t, w), 0) for v in range(counts.start + 1))
    tags = range(counts.start)
    return [max(tags, key=lambda t: (count_tag(t, w), counts.one[t])) for w in words]
def unused("""
LISTED_MISTAKES = {
    LM: {
        "a model without padding": [(PADDED_TEXT, "text")],
        "a model that ignores case": [("+ text +", "+ text.lower() +")],
        "a model that drops digits and punctuation": [("+ text +", f"+ {LETTERS_ONLY} +")],
        "a model of 3-grams": [("N = 4", "N = 3")],
        "a model of 5-grams": [("N = 4", "N = 5")],
        "a model without smoothing": [(" + 1) / (totals[j] + len(counts))", ") / totals[j]")],
        "a model without the vocabulary size in the denominator": [(" + len(counts))", ")")],
        "a model without the threshold for other": [("> 0.42", "> 1")],
    },
    TAG: {
        "a tagger that gives each word its most frequent tag": [
            ("def tag_words(", MOST_FREQUENT_TAG)
        ],
        "a model with first-order transitions": [
            ("(self.three[u][v][t], self.after_two[u][v]),", "")
        ],
        "a model with equal weights in place of EM's": [("< 0.000001", "<= math.inf")],
        "a greedy search in place of Viterbi": [("BEAM = 10", "BEAM = 1")],
    },
}
UNLISTED_MISTAKES = {
    LM: {
        "shared n-grams lose their counts": [
            ("if gram not in counts:", "if gram not in counts or not counts[gram][j]:")
        ],
        "padding with spaces": [(PADDED_TEXT, '" " * (N - 1) + text + " " * (N - 1)')],
        "summing probabilities": [("math.log10(p) if p else -math.inf", "p")],
        "always other": [("> 0.42", "> -1")],
    },
    TAG: {
        "the output table ignores the previous tag": [
            ("[v, t, w] = self.emitted.get((v, t, w)", "[t, w] = self.emitted.get((t, w)"),
            ("get((v, t, w), 0), self.two[v][t])", "get((t, w), 0), self.one[t])"),
        ],
        "no backtrace": [
            ("    for w in words:\n", "    tags = []\n    for w in words:\n"),
            ("    return paths[0][1][2:]", "        tags.append(paths[0][1][-1])\n    return tags"),
        ],
    },
}


def edit_source(source, edits):
    for old, new in edits:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def generate_labelled_lines(line_count=600):
    """Return three languages that share their words, each with its own word frequencies."""
    rng = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdgkmnprst" for vowel in "aiué"]
    words = ["".join(rng.choices(syllables, k=rng.randint(1, 3))) for _ in range(900)]
    words += [word.title() for word in words[:250]] + [f"{word}," for word in words[200:400]]
    words += map(str, range(1980, 2020))
    weights = {name: [rng.random() ** 3 for _ in words] for name in ("north", "south", "west")}
    names = rng.choices(list(weights), [4, 3, 2], k=line_count)
    return "".join(f"{name} {' '.join(rng.choices(words, weights[name], k=8))}\n" for name in names)


def generate_corpus(sentence_count=700):
    """Return a sample from a second-order HMM whose words are ambiguous, as word/TAG lines."""
    rng, tags = random.Random(0), "ABCDE"
    words = [f"w{number}" for number in range(150)] + ["1/2", "é"]
    transitions = {(u, v): [rng.random() ** 3 for _ in tags] for u in tags for v in tags}
    outputs = {tag: [rng.random() ** 8 for _ in words] for tag in tags}
    sentences = []
    for number in range(sentence_count):
        path = ["A", "A"]
        for _ in range(8):
            path += rng.choices(tags, transitions[path[-2], path[-1]])
        sentence = [(*rng.choices(words, outputs[tag]), tag) for tag in path[2:]]
        # Some words and tags occur only once, and so are unknown outside the training part.
        sentence.insert(3, (f"rare{number}", f"T{number}" if number % 175 == 1 else "B"))
        sentences.append(sentence)
    return render_corpus(sentences, "ptg")


def make_kit(directory, script, training_path, *flags):
    """Run --make-assignment in this process, and return what it prints."""
    arguments = "--make-assignment", directory, "--script", script, "-b", training_path
    return run_main(EVAL, *arguments, *flags).stderr


class Outcome(NamedTuple):
    status: str
    accuracy: float
    detail: str
    feedback: str


def grade_directory(submissions, kit, *flags):
    """Grade the directory `submissions` on `kit`, and return each submission's outcome."""
    arguments = "--grade", submissions, "--assignment-kit", kit, "--keep", "saved"
    gradebook = run_main(EVAL, *arguments, *SANDBOX_FLAGS, *flags).stdout
    return {
        (name := row["submission"]): Outcome(
            row["status"],
            float(row["accuracy"]),
            row["detail"],
            read_file(f"saved/{name}/feedback.txt"),
        )
        for row in csv.DictReader(gradebook.splitlines())
    }


def grade_solutions(kit, script, edits_by_name, *flags):
    """Grade the independent solution under each list of edits, and return the outcomes by name."""
    shutil.rmtree("class", ignore_errors=True)
    for index, edits in enumerate(edits_by_name.values()):
        write_file(f"class/s{index}/{script}", edit_source(SOLUTIONS[script], edits))
    outcomes = grade_directory("class", kit, *flags)
    return {name: outcomes[f"s{index}"] for index, name in enumerate(edits_by_name)}


def assert_marks_measure_correctness(kit, script, *flags):
    """Assert that only the correct solution has full marks, and return all the outcomes."""
    listed, unlisted = LISTED_MISTAKES[script], UNLISTED_MISTAKES[script]
    outcomes = grade_solutions(kit, script, {"correct": [], **listed, **unlisted}, *flags)
    assert {outcome.status for outcome in outcomes.values()} == {"ok"}
    assert outcomes["correct"].accuracy == 100
    assert "hint" not in outcomes["correct"].feedback
    for description in listed:
        assert outcomes[description].accuracy <= 90, description
        assert description in outcomes[description].feedback, description
    for name in unlisted:
        assert outcomes[name].accuracy < 100, name
    return outcomes
