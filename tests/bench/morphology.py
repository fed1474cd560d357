"""The pretrained taggers, and lemmas and features beside UDPipe 1:  morphology.py [SECTION...]

Each section prints a Markdown table, and leaves its files in the working directory. A model that
is already there is not trained again, since UDPipe needs minutes. Linux only.
"""

import os
import re
import runpy
import sys
from itertools import product
from pathlib import Path

from measurement import (
    DATA,
    POS,
    ROOT,
    TAG,
    TAGGERS,
    format_rate,
    print_header,
    print_row,
    read_score_report,
    run_fastest,
    run_interleaved,
    run_python,
)

sys.path.insert(0, str(ROOT))

LANGUAGES = "en", "de", "es", "fr", "id", "nl", "pt", "ru"
ROUND_COUNT = 5  # of each timing; the fastest is reported


def read_test_file(language):
    """Return the path of a treebank's test file, and the text of each of its sentences."""
    from gramtag.formats.reading import read_chunks

    find_file = runpy.run_path(str(ROOT / "tools/build_tagger.py"))["find_treebank_file"]
    path = find_file(DATA, language, "test")
    return path, re.findall("^# text = (.*)", "".join(read_chunks(path)), re.MULTILINE)


def score_columns(out, gold):
    """Return the accuracy of each morphological column, in percent."""
    result = read_score_report(out, gold, "--column", "all")
    return {
        column: 100 * result["columns"][column]["accuracy"] for column in ("upos", "feats", "lemma")
    }


def score_pretrained(language):
    """Return the figures of a pretrained tagger on its test file, in percent."""
    gold, texts = read_test_file(language)
    run_python(TAG, "-m", language, "-t", gold, "--column", "all", "-o", "out.conllu")
    accuracy = score_columns("out.conllu", gold)
    Path("prose").write_text("\n".join(texts) + "\n", encoding="utf-8")
    run_python(TAG, "-m", language, "-t", "prose", "--format", "prose", "-o", "out.conllu")
    aligned = read_score_report("out.conllu", gold, "--aligned")["aligned"]
    return {
        "UPOS": accuracy["upos"],
        "UPOS from prose, aligned F1": 100 * aligned["f1"],
        "FEATS": accuracy["feats"],
        "Lemma": accuracy["lemma"],
    }


def report_pretrained_accuracy():
    figures = [score_pretrained(language) for language in LANGUAGES]
    print_header("The pretrained taggers", "Accuracy (%)", *LANGUAGES)
    for name in figures[0]:
        print_row(name, *(f"{column[name]:.2f}" for column in figures))


def report_udpipe_comparison():
    from gramtag import read_tagged

    print_header(
        "Lemmas and features", "Corpus", "System", "UPOS (%)", "FEATS (%)", "Lemma (%)", "Words/s"
    )
    for corpus in "cs_cltt", "fr_gsd":
        train, test = (POS / corpus / f"{part}.conllu" for part in ("train", "test"))
        word_count, commands = sum(map(len, read_tagged(test))), {}
        for system in "gramtag", "UDPipe":
            model = f"{corpus}.{system.lower()}"
            if not os.path.exists(model):
                run_python(TAGGERS, "train-all", system, model, train)
            commands[system] = TAGGERS, "annotate", system, model, test, f"{system}.conllu"
        for system, measurements in run_interleaved(commands, ROUND_COUNT).items():
            cells = [f"{value:.2f}" for value in score_columns(f"{system}.conllu", test).values()]
            print_row(corpus, system, *cells, format_rate(word_count, measurements))


def report_startup_time():
    columns = "-m", "-m, all columns", "Detected", "Detected, all columns"
    print_header("The first answer, in CPU seconds", "Language", *columns)
    for language in LANGUAGES:
        text = next(text for text in read_test_file(language)[1] if len(text) > 100)
        Path("line").write_text(text + "\n", encoding="utf-8")
        measurements = (
            run_fastest(TAG, "-t", "line", *model, *column, repeat_count=3)
            for model, column in product((["-m", language], []), ([], ["--column", "all"]))
        )
        print_row(language, *(f"{fastest.cpu_seconds:.2f}" for fastest in measurements))


SECTIONS = {
    "pretrained": report_pretrained_accuracy,
    "udpipe": report_udpipe_comparison,
    "first-answer": report_startup_time,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
