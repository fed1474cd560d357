"""--aligned: scoring predictions whose tokenization differs from gold's."""

import json
import random
from itertools import pairwise

import pytest
from conftest import EVAL, build_treebank, write_file
from in_process import get_error, run_main

from gramtag.scoring import character_alignment


@pytest.fixture(autouse=True, params=[1, 3, 100])
def _vary_segment_length(request, monkeypatch):
    monkeypatch.setattr(character_alignment, "MIN_SEGMENT_TOKENS", request.param)


def count_matches(out, gold):
    """Return the numbers of correctly tagged words, aligned words and aligned sentences."""
    out_path = write_file("out.conllu", build_treebank(*out))
    gold_path = write_file("gold.conllu", build_treebank(*gold))
    counts = character_alignment.count_aligned_matches(out_path, gold_path)
    return [row.matched for row in counts.values()]


@pytest.mark.parametrize(
    ("out", "gold", "expected"),
    [
        (["a/X b/Y"], ["a/X b/Z"], [1, 2, 1]),
        (["ab/X c/X", "d/X"], ["a/X b/X c/X d/X"], [2, 2, 0]),
        (["du/D x/X"], ["du=de/P+le/D x/X"], [1, 1, 1]),
        (["Du=De/P+le/X"], ["Du=de/P+le/D"], [1, 2, 1]),
        (["do/A nt/B go/V"], ["dont=do/A+nt/B go/V"], [3, 3, 1]),
        (["abc=b/X+a/X+c/X"], ["abc=a/X+b/X+c/X"], [2, 2, 1]),
        (["ab=a/X+b/X cd=c/X+d/X"], ["a/X bc=b/X+c/X d/X"], [4, 4, 1]),
        (["e\u0301/X \u200bb/X"], ["é/X b/X"], [2, 2, 1]),
        (["a/X \u200b/X", "b/X \u200b/X"], ["a/X", "b/X"], [2, 2, 2]),
    ],
)
def test_words_are_aligned_by_their_characters(out, gold, expected):
    assert count_matches(out, gold) == count_matches(gold, out) == expected


def generate_tagging(rng, length):
    """Return random sentences of (start, end, tag) that cover `length` characters."""
    boundaries = [0, *sorted(rng.sample(range(1, length), rng.randint(0, length - 3))), length]
    sentences = []
    for start, end in pairwise(boundaries):
        if not sentences or rng.random() < 0.3:
            sentences.append([])
        sentences[-1].append((start, end, rng.choice("XY")))
    return sentences


def test_matches_equal_the_intersections_of_character_spans():
    def render_tagging(sentences):
        return [
            " ".join(f"{'w' * (end - start)}/{tag}" for start, end, tag in sentence)
            for sentence in sentences
        ]

    def collect_spans(sentences):
        words = {word for sentence in sentences for word in sentence}
        sentence_spans = {(sentence[0][0], sentence[-1][1]) for sentence in sentences}
        return words, {word[:2] for word in words}, sentence_spans

    rng = random.Random(0)
    for _ in range(100):
        out, gold = generate_tagging(rng, 20), generate_tagging(rng, 20)
        span_pairs = zip(collect_spans(out), collect_spans(gold), strict=True)
        expected = [len(spans & gold_spans) for spans, gold_spans in span_pairs]
        assert count_matches(render_tagging(out), render_tagging(gold)) == expected


def test_aligned_reports():
    out, gold = write_file("out", "ab/X c/X d/Y\n"), write_file("gold", "a/X b/X\nc/X d/X\n")
    assert "use --aligned" in run_main(EVAL, out, gold, status=1).stderr
    line = "aligned F1: 28.57% (precision 33.33%, recall 25.00%)\n"
    assert run_main(EVAL, out, gold, "--aligned").stdout == line
    assert run_main(EVAL, out, gold, "--aligned", "--report").stdout == (
        f"{line}words F1: 57.14% (precision 66.67%, recall 50.00%)\n"
        "sentences F1: 0.00% (precision 0.00%, recall 0.00%)\n"
    )
    report = json.loads(run_main(EVAL, out, gold, "--aligned", "--json").stdout)
    assert report["words"]["recall"] == 0.5
    conllu = write_file("gold.conllu", build_treebank("a/X b/X", "c/X d/X"))
    assert run_main(EVAL, out, conllu, "--aligned").stdout == line
    run_main(EVAL, out, gold, "--aligned", "--against", out, status=2)


@pytest.mark.parametrize(
    ("out", "gold", "message"),
    [
        ("a/X c/X\n", "a/X\nb/X z/X\n", "out, line 1 has 'c' where gold, line 2 has 'b'"),
        ("a/X\n", "a/X b/X\n", "out ends where gold, line 1 has 'b'"),
        ("a/X bc/X\n", "a/X b/X\n", "out, line 1 has 'bc' where gold ends"),
        ("en a b\n", "en a b\n", "scores tagged words"),
        (build_treebank("a/X b/X"), build_treebank("a/X b/_"), "'b' has no tag"),
    ],
)
def test_files_that_cannot_be_aligned_are_rejected(out, gold, message):
    paths = write_file("out", out), write_file("gold", gold)
    assert message in get_error(EVAL, *paths, "--aligned")


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_SENTENCE_LENGTH", "no token boundary in 5"), ("MAX_LCS_CELLS", "the limit of 5")],
)
def test_a_segment_has_a_maximum_size(monkeypatch, limit, message):
    monkeypatch.setattr(character_alignment, "MIN_SEGMENT_TOKENS", 1)
    monkeypatch.setattr(character_alignment, limit, 5)
    out = write_file("out", build_treebank("a/X " + "aa=a/X+a/X " * 9 + "a/X"))
    gold = write_file("gold", build_treebank("aa=a/X+a/X " * 10))
    assert message in get_error(EVAL, out, gold, "--aligned")
