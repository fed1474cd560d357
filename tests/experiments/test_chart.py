"""The HTML page of an experiment."""

import re

import pytest
from conftest import GOLD, LM, TRAIN, evaluate_in_chromium, read_file, run_script, write_file

from gramtag.experiments import chart


def render_chart(values, line_count, deviation=2.0):
    rows = [
        chart.ResultRow((str(value), str(line)), (7 * index + line) % 101, 100, deviation, 0.0)
        for index, value in enumerate(values)
        for line in range(line_count)
    ]
    return chart.render_html(["x", "y"], rows, "in 2 folds")


def render_chart_with_markup_in_labels():
    label = "<script>document.title=1</script>&amp;"
    write_file("train", read_file(TRAIN).replace("tamil ", f"{label} "))
    gold = write_file("<b>gold", read_file(GOLD))
    grid = "--vary", f"share:{label}", 0.5, 1, "--vary", "padding", "on", "off"
    run_script(LM, "--classic", "-b", "train", "--gold", gold, *grid, "-o", "page.html")
    return read_file("page.html")


@pytest.mark.parametrize(
    ("values", "expected"),
    [([4, 1, 2], [0, 1 / 3, 1]), ([0.001, 0.01, 1], [0, 0.5, 1]), (["b", 1, "a"], [0, 0.5, 1])],
)
def test_numeric_axis_is_linear_unless_points_would_overlap(values, expected):
    pattern = r'<circle cx="([\d.]+)" cy="[\d.]+" r="3" s'
    first, *_, last = positions = list(
        map(float, re.findall(pattern, render_chart(values, 1, None)))
    )
    relative = [(position - first) / (last - first) for position in positions]
    assert relative == pytest.approx(expected, abs=0.001)


def test_points_and_error_bars_are_drawn_at_their_accuracies():
    html = chart.render_html(["x"], [chart.ResultRow(("1",), 60, 100, 10.0, 0.0)], "in 2 folds")
    ticks = re.findall(r'y="([\d.]+)" [^>]*end">(\d+)', html)
    heights = {float(accuracy): float(height) - 4 for height, accuracy in ticks}
    low, high = map(float, re.search(r"M[\d.]+ ([\d.]+)V([\d.]+)m", html).groups())
    middle = float(re.search(r'cy="([\d.]+)" r="3" s', html)[1])
    assert [low, middle, high] == pytest.approx([heights[accuracy] for accuracy in (50, 60, 70)])


def test_labels_are_escaped_and_the_page_loads_nothing():
    html = render_chart_with_markup_in_labels()
    assert not re.search(r"<script|<b>|src=|href=|url\(", html)
    assert html.count("<tr>") == 5


@pytest.mark.browser
@pytest.mark.parametrize("size", [(1, 1), (50, 1), (1, 50), (10, 5), None])
def test_chart_is_readable_in_chromium(size):
    value_count, line_count = size or (2, 2)
    if size:
        html = render_chart([index / 100 for index in range(value_count)], line_count)
    else:
        html = render_chart_with_markup_in_labels()
    probe = """const getBoxes = selector =>
            [...document.querySelectorAll(selector)].map(node => node.getBoundingClientRect());
        const [frame] = getBoxes('.chart'), texts = getBoxes('.chart text, .legend li');
        const overlaps = (a, b) => a.left < b.right && b.left < a.right
            && a.top < b.bottom - 1 && b.top < a.bottom - 1;
        const isInside = box => box.left >= frame.left && box.right <= frame.right
            && box.top >= frame.top && box.bottom <= frame.bottom;
        return [document.scripts.length, getBoxes('.legend li').length,
            getBoxes('.chart circle').length,
            getBoxes('.chart text, .chart circle').every(isInside),
            texts.some(a => texts.some(b => a != b && overlaps(a, b))),
            document.documentElement.scrollWidth <= innerWidth,
            document.querySelector('.chart').textContent.includes('accuracy (%)')]"""
    expected = f"1,{line_count},{value_count * line_count},true,false,true,true"
    assert evaluate_in_chromium(html, probe) == expected
