"""Agreement with scikit-learn, seqeval and Universal Dependencies' scorer:  tox -e peers"""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import DATA, TAG, read_file, render_corpus, run_script, write_file

import eval as scoring
from gramtag.sniffing import read_tagged

pytestmark = pytest.mark.peers
VALIDATOR = [Path(sys.executable).with_name("udvalidate"), "--lang", "ud", "--level", "1"]
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs GRAMTAG_DATA")


def assert_scores_equal(scores_by_name, expected_report):
    """Compare precision, recall, F1 and support with the rows of a `classification_report`."""
    assert scores_by_name.keys() == expected_report.keys()
    for name, row in expected_report.items():
        assert list(scores_by_name[name][1:5]) == pytest.approx(list(row.values()))


@pytest.mark.parametrize("seed", range(40))
def test_label_scores_match_scikit_learn(seed):
    from sklearn.metrics import classification_report

    rng = random.Random(seed)
    gold = rng.choices("abcdef", k=rng.randint(1, 60))
    out = [label if rng.random() < 0.6 else rng.choice("cdefgh") for label in gold]
    result = scoring.compare(write_file("out", "\n".join(out)), write_file("gold", "\n".join(gold)))
    expected = classification_report(gold, out, output_dict=True, zero_division=0)
    assert expected.pop("accuracy") == pytest.approx(result.correct / len(gold))
    report = scoring.report(result)
    scores = {score.label: score for score in report.scores}
    scores |= {f"{score.label} avg": score for score in report.averages}
    assert_scores_equal(scores, expected)


def assert_spans_match_seqeval(out, gold, convert_tag=str, **seqeval_options):
    from seqeval.metrics import classification_report

    tags = [
        [[convert_tag(tag) for _, tag in sentence] for sentence in read_tagged(path, "tsv")]
        for path in (gold, out)
    ]
    expected = classification_report(*tags, output_dict=True, zero_division=0, **seqeval_options)
    del expected["macro avg"], expected["weighted avg"]
    overall, *by_type = scoring.report(scoring.compare(out, gold, format="tsv")).spans
    scores = {"micro avg": overall, **{score.label: score for score in by_type}}
    assert_scores_equal(scores, expected)


def write_tags(path, corpus):
    sentences = [[(f"w{index}", tag) for index, tag in enumerate(tags)] for tags in corpus]
    return write_file(path, render_corpus(sentences, "tsv"))


@pytest.mark.parametrize("prefixes", ["BI", "BIES", "BILU", "BMES"])
@pytest.mark.parametrize("seed", range(30))
def test_ill_formed_spans_match_seqeval_on_the_equivalent_iobes_tags(prefixes, seed):
    rng = random.Random(seed)
    tag_set = ["O", *(f"{prefix}-{name}" for prefix in prefixes for name in ("A", "B-C"))]
    gold = [rng.choices(tag_set, k=rng.randint(1, 9)) for _ in range(9)]
    out = [[tag if rng.random() < 0.7 else rng.choice(tag_set) for tag in tags] for tags in gold]
    to_iobes = str.maketrans("LUM", "ESI")
    paths = write_tags("out.tsv", out), write_tags("gold.tsv", gold)
    assert_spans_match_seqeval(*paths, lambda tag: tag[0].translate(to_iobes) + tag[1:])


@pytest.mark.parametrize("prefixes", ["BILU", "BMES"])
@pytest.mark.parametrize("seed", range(30))
def test_well_formed_bilou_and_bmes_spans_match_seqeval(prefixes, seed):
    from seqeval.scheme import BILOU

    rng = random.Random(seed)
    begin, inside, end, single = prefixes

    def generate_tags(length):
        tags = []
        while len(tags) < length:
            span_length = rng.randint(1, min(3, length - len(tags)))
            span = [begin, *[inside] * (span_length - 2), end] if span_length > 1 else [single]
            span_type = rng.choice(["PER", "LOC", None])
            tags += [f"{prefix}-{span_type}" if span_type else "O" for prefix in span]
        return tags

    gold = [generate_tags(8) for _ in range(20)]
    out = [rng.choice([tags, generate_tags(8)]) for tags in gold]
    # seqeval reads BILOU only in strict mode, and BMES only in its default mode.
    options = {"mode": "strict", "scheme": BILOU} if prefixes == "BILU" else {}
    assert_spans_match_seqeval(write_tags("out.tsv", out), write_tags("gold.tsv", gold), **options)


@needs_data
@pytest.mark.parametrize("name", ["conll2000", "conll2002-es"])
def test_spans_match_seqeval_on_the_shared_tasks(name):
    train, test = (DATA / "spans" / name / f"{split}.txt" for split in ("train", "test"))
    run_script(TAG, "-b", train, "-t", test, "-o", "out")
    assert_spans_match_seqeval("out", test)


def run_ud_scorer(out, gold):
    """Return the scores by metric. The scorer needs trees, so word 1 heads each sentence."""
    from udtools import udeval

    def add_head(match):
        head = "0" if match[1] == "1" else "1"
        return "\t".join([*match[0].split("\t")[:6], head, "dep", "_", "_"])

    def load_with_trees(path):
        text = re.sub(r"^(\d+)\t.*", add_head, read_file(path), flags=re.M)
        return udeval.load_conllu_file(str(write_file("trees", text)))

    return udeval.evaluate(load_with_trees(gold), load_with_trees(out))


def tag_treebank_text(name):
    """Tag the prose of a treebank's test file into out.conllu, and return the test file's path."""
    train, gold = (DATA / "pos" / name / f"{split}.conllu" for split in ("train", "test"))
    prose = "\n".join(re.findall("^# text = (.*)", read_file(gold), re.M))
    run_script(TAG, "-b", train, "--format", "prose", "-o", "out.conllu", stdin=prose)
    return gold


@needs_data
@pytest.mark.parametrize("name", ["fr_gsd", "en_ewt", "ta_ttb", "cs_cltt"])
def test_aligned_scores_match_the_ud_scorer(name):
    gold = tag_treebank_text(name)
    assert subprocess.run([*VALIDATOR, "out.conllu"]).returncode == 0
    ud_scores = run_ud_scorer("out.conllu", gold)
    expected = [ud_scores[metric].f1 for metric in ("UPOS", "Words", "Sentences")]
    actual = [score.f1 for score in scoring.compare_aligned("out.conllu", gold)]
    assert actual == pytest.approx(expected)


UD_METRICS = {
    "lemma": "Lemmas",
    "upos": "UPOS",
    "xpos": "XPOS",
    "ufeats": "UFeats",
    "alltags": "AllTags",
}


def corrupt_annotation(path, rng):
    """Return CoNLL-U in which some LEMMA, UPOS, XPOS and FEATS cells are `_` or another word's."""
    rows = [line.split("\t") for line in read_file(path).split("\n")]
    words = [row for row in rows if row[0].isdecimal()]
    for row in words:
        for index in range(2, 6):
            if rng.random() < 0.1:
                row[index] = rng.choice(["_", rng.choice(words)[index]])
        if rng.random() < 0.1:
            row[5] = "|".join(reversed(row[5].split("|")))
    return "\n".join(map("\t".join, rows))


def retokenize(text, rng):
    """Return CoNLL-U in which some sentences have their first two words merged."""
    sentences = []
    for block in text.strip().split("\n\n"):
        rows = [line.split("\t") for line in block.split("\n") if not line.startswith("#")]
        if len(rows) > 1 and all(row[0].isdecimal() for row in rows) and rng.random() < 0.5:
            rows[0][1] += rows.pop(1)[1]
            rows = [[str(number), *row[1:]] for number, row in enumerate(rows, 1)]
        sentences.append("".join("\t".join(row) + "\n" for row in rows) + "\n")
    return "".join(sentences)


@needs_data
@pytest.mark.parametrize("name", ["fr_gsd", "en_ewt", "ta_ttb", "cs_cltt"])
def test_lemmas_and_all_columns_match_the_ud_scorer(name):
    rng, treebank = random.Random(name), DATA / "pos" / name / "test.conllu"
    gold = write_file("gold.conllu", corrupt_annotation(treebank, rng))
    out = write_file("out.conllu", corrupt_annotation(treebank, rng))
    ud_scores = run_ud_scorer(out, gold)
    assert scoring.compare(out, gold, column="lemma").correct == ud_scores["Lemmas"].correct
    result = scoring.compare(out, gold, column="all")
    assert result.total == ud_scores["Words"].gold_total
    for metric, ud_metric in UD_METRICS.items():
        assert result.correct_by_metric[metric] == ud_scores[ud_metric].correct

    write_file(out, retokenize(read_file(out), rng))
    ud_scores = run_ud_scorer(out, gold)
    assert ud_scores["Words"].f1 < 1
    lemma_score, *_ = scoring.compare_aligned(out, gold, column="lemma")
    assert lemma_score.f1 == pytest.approx(ud_scores["Lemmas"].f1)
    scores = {score.label: score for score in scoring.compare_aligned(out, gold, column="all")}
    for metric, ud_metric in UD_METRICS.items():
        expected = ud_scores[ud_metric].precision, ud_scores[ud_metric].recall
        assert scores[metric][1:3] == pytest.approx(expected)
