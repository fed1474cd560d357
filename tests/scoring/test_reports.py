"""The text, JSON and HTML reports of eval.py."""

import json
from html.parser import HTMLParser

import pytest
from conftest import EVAL, GOLD, TAGGED, TAGGED_TEST, evaluate_in_chromium, read_file, write_file
from in_process import get_error, run_main

SCRIPT = "<script>document.title='ran'</script>"


def test_span_scores_are_in_every_report():
    write_file("gold", "Ana B-PER\nLi I-PER\n\nLi I-PER\nin O\nRome B-LOC\n")
    write_file("out", "Ana B-PER\nLi O\n\nLi I-PER\nin B-LOC\nRome B-LOC\n")
    assert run_main(EVAL, "out", "gold").stdout == "accuracy: 3 / 5 (60.0%)\n"
    spans = json.loads(run_main(EVAL, "out", "gold", "--json").stdout)["spans"]
    assert [spans[key] for key in ("precision", "recall", "f1")] == [2 / 4, 2 / 3, 4 / 7]
    assert (spans["types"]["LOC"]["recall"], spans["types"]["PER"]["f1"]) == (1, 0.5)
    assert "F1 57.14%" in run_main(EVAL, "out", "gold", "--report", "--html", "page.html").stdout
    assert "<h2>Spans</h2>" in read_file("page.html")
    assert "spans" not in json.loads(run_main(EVAL, TAGGED, TAGGED, "--json").stdout)


def test_json_report():
    paths = write_file("out", "a\na\nb\nd\n"), write_file("gold", "a\na\nb\nc\n")
    report = json.loads(run_main(EVAL, *paths, "--json", "--against", "gold").stdout)
    assert (report["accuracy"], report["macro"]["f1"], report["weighted"]["f1"]) == (
        0.75,
        0.5,
        0.75,
    )
    assert list(report["labels"]) == ["a", "b", "c", "d"]
    assert report["confusions"] == [{"gold": "c", "predicted": "d", "count": 1}]
    assert report["against"] == {
        "other_correct": 4,
        "only_this_right": 0,
        "only_other_right": 1,
        "p_value": 1.0,
    }


def test_known_and_unknown_words():
    out = write_file("out", "The/DET zorb/X barks/VERB\n")
    gold = write_file("gold", "The/DET zorb/NOUN barks/VERB\n")
    report = run_main(EVAL, out, gold, "--report", "-b", TAGGED).stdout
    assert "known words: 2 / 2 (100.0%)\nunknown words: 0 / 1 (0.0%)" in report
    assert "tagged files" in get_error(EVAL, GOLD, GOLD, "--report", "-b", TAGGED)


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def render_page_with_markup(label_count):
    """Return the page for files with markup in every label and text, and one error per label."""
    labels = [f'"><script>{index}' for index in range(label_count)]
    for path, column in ("gold", labels * 2), ("out", labels + labels[1:] + labels[:1]):
        write_file(path, "".join(f"{label} {SCRIPT} {i}\n" for i, label in enumerate(column)))
    run_main(EVAL, "out", "gold", "--html", "page.html", "--format", "labels")
    return read_file("page.html")


@pytest.mark.parametrize("label_count", [3, 75, 400])
def test_the_page_is_self_contained_and_escapes_markup(label_count):
    html = render_page_with_markup(label_count)
    page = ParsedPage(html)
    assert SCRIPT in page.text
    assert not page.tags & {"script", "link", "img", "iframe"}
    links = {value for name, value in page.attributes if name in ("href", "src")}
    assert links == {f"#{value}" for name, value in page.attributes if name == "id"}
    assert len(links) == label_count
    assert html.count('scope="col"') == min(label_count, 25)


def test_the_page_shows_a_word_in_its_context():
    write_file("out", read_file(TAGGED_TEST).replace("book/VERB", "book/NOUN"))
    html = run_main(EVAL, "out", TAGGED_TEST, "--html", "-").stdout
    assert "We will <mark>book</mark> a room" in html
    assert "no errors" in run_main(EVAL, "out", "out", "--html", "-").stdout


@pytest.mark.browser
def test_chromium_renders_markup_as_text_and_the_matrix_fits_the_window():
    probe = """const map = document.querySelector('.map').getBoundingClientRect();
        return [document.title, document.scripts.length, map.width > 500 && map.right < innerWidth,
            document.body.innerText.includes('<scr' + 'ipt>doc')]"""
    actual = evaluate_in_chromium(render_page_with_markup(400), probe)
    assert actual == "out against gold,1,true,true"
