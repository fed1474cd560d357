"""The results of a grid search as a table, and as an HTML page with a line chart."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from gramtag.scoring import html_report
from gramtag.scoring.comparison import compute_percentage

COLUMNS = ("accuracy", "sd", "correct", "total", "seconds")
# Lengths are in SVG user units.
WIDTH, HEIGHT = 760, 430
LEFT, RIGHT, TOP, BOTTOM = 64, 750, 12, 372  # the edges of the plot area
X_PADDING = 44  # before the first point and after the last
MAX_CHARACTER_WIDTH = 8
MAX_TICK_LABEL_LENGTH = 14  # in characters
TICK_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)  # in percentage points
MAX_TICK_INTERVALS = 8
# The colours are distinguishable with colour blindness. Further series repeat them with dashes.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#1c2430", "#e69f00", "#56b4e9", "#7a5195")
DASHES = ("none", "8 4", "2 3", "10 3 2 3", "14 6", "4 8", "10 3 2 3 2 3")
STYLE = """
.figure { display: flex; flex-wrap: wrap; gap: 0 1.5rem; align-items: flex-start; margin: 1rem 0 }
.chart { width: 47.5rem; max-width: 100%; font-size: 13px; fill: #1c2430 }
.legend { margin: .6rem 0; padding: 0; font-size: .9rem; flex: 1 1 15rem; columns: 15rem }
.legend li { align-items: center; gap: .5rem; margin: 0 0 .25rem; break-inside: avoid }
.legend svg { flex: none }
.results th, .results td { padding: .2rem .7rem; text-align: right;
  border-bottom: 1px solid #e3e7ec }
"""


class ResultRow(NamedTuple):
    """One combination of setting values, as the user typed them, and its score."""

    values: tuple[str, ...]
    correct: int
    total: int
    sd: float | None  # the standard deviation of the folds' accuracies
    seconds: float

    @property
    def accuracy(self) -> float:
        """The accuracy as a percentage, rounded as eval.py rounds it."""
        return compute_percentage(self.correct, self.total)

    @property
    def error_bar(self) -> tuple[float, float]:
        """The accuracy minus and plus one standard deviation."""
        return self.accuracy - (self.sd or 0), self.accuracy + (self.sd or 0)


def iter_table_rows(names: Sequence[str], rows: list[ResultRow]) -> Iterator[list[str]]:
    """Yield the cells of the header, and then of each row. `names` are the varied settings."""
    yield [*names, *COLUMNS]
    for row in rows:
        sd = "" if row.sd is None else f"{row.sd:.2f}"
        counts = str(row.correct), str(row.total)
        yield [*row.values, f"{row.accuracy:.2f}", sd, *counts, f"{row.seconds:.2f}"]


def render_html(names: Sequence[str], rows: list[ResultRow], method: str) -> str:
    """Return the page. `method` completes the sentence "Accuracy was measured ...".

    The first of `names` is on the x axis, and each combination of the others is a series.
    """
    series: dict[str, list[ResultRow]] = {}  # by name in the legend
    for row in rows:
        name = ", ".join(map(" ".join, zip(names[1:], row.values[1:], strict=True)))
        series.setdefault(name or "accuracy", []).append(row)
    title = escape(f"Accuracy by {', '.join(names)}")
    caption = f"Accuracy was measured {escape(method)}."
    if rows[0].sd is not None:
        caption += " Error bars show one standard deviation across the folds."
    legend = "".join(
        f'<li><svg width="40" height="12" {_format_stroke(index)}><path d="M0 6H40"/>'
        f'<circle cx="20" cy="6" r="3"/></svg>{escape(name)}</li>'
        for index, name in enumerate(series)
    )
    header, *body = iter_table_rows(names, rows)
    elements = [
        html_report.render_head(title, html_report.STYLE + STYLE),
        f'<h1>{title}</h1><p class="note">{caption}</p>',
        f'<div class="figure">{_render_chart(names[0], rows, series, title)}',
        f'<ul class="legend">{legend}</ul></div>',
        '<div class="scroll"><table class="results">',
        _render_table_row("th", header),
        *(_render_table_row("td", cells) for cells in body),
        "</table></div></html>",
    ]
    return "\n".join(elements) + "\n"


def _render_table_row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _format_stroke(series_index: int) -> str:
    """Return the SVG attributes that distinguish a series."""
    dash_index, colour_index = divmod(series_index, len(COLOURS))
    colour, dashes = COLOURS[colour_index], DASHES[dash_index % len(DASHES)]
    return f'stroke="{colour}" fill="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'


def _render_chart(
    x_name: str, rows: list[ResultRow], series: dict[str, list[ResultRow]], title_html: str
) -> str:
    x_positions = _compute_x_positions(list(dict.fromkeys(row.values[0] for row in rows)))
    ticks = _compute_y_ticks([bound for row in rows for bound in row.error_bar])

    def compute_y(accuracy: float) -> float:
        fraction = (min(100, max(0, accuracy)) - ticks[0]) / (ticks[-1] - ticks[0])
        return round(BOTTOM - fraction * (BOTTOM - TOP), 1)

    elements = [
        f'<path d="M{LEFT} {compute_y(tick)}H{RIGHT}" stroke="#e3e7ec"/>'
        f'<text x="{LEFT - 8}" y="{compute_y(tick) + 4}" text-anchor="end">{tick:g}</text>'
        for tick in ticks
    ]
    elements += _render_axes(x_name, x_positions)
    for index, (name, series_rows) in enumerate(series.items()):
        # A small horizontal offset keeps the error bars of different series from overlapping.
        offset = (index - (len(series) - 1) / 2) * min(4, 24 / len(series))
        points = sorted(
            (round(x_positions[row.values[0]] + (offset if row.sd else 0), 1), row)
            for row in series_rows
        )
        elements.append(f"<g {_format_stroke(index)}>")
        elements += _render_series(x_name, name, points, compute_y)
        elements.append("</g>")
    attributes = f'viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title_html}"'
    return f'<svg class="chart" {attributes}>{"".join(elements)}</svg>'


def _render_series(
    x_name: str,
    series_name: str,
    points: list[tuple[float, ResultRow]],
    compute_y: Callable[[float], float],
) -> Iterator[str]:
    """Yield the line, error bars and markers of one series. A point is (x, row)."""
    coordinates = " ".join(f"{x},{compute_y(row.accuracy)}" for x, row in points)
    yield f'<polyline points="{coordinates}" fill="none"/>'
    for x, row in points:
        if row.sd:
            low, high = map(compute_y, row.error_bar)
            path = f"M{x} {low}V{high}m-4 0h8M{x - 4} {low}h8"
            yield f'<path d="{path}" stroke-width="1" stroke-dasharray="none"/>'
        tooltip = escape(f"{x_name} {row.values[0]}, {series_name}: {row.accuracy:.2f}%")
        attributes = f'cx="{x}" cy="{compute_y(row.accuracy)}" r="3" stroke-dasharray="none"'
        yield f"<circle {attributes}><title>{tooltip}</title></circle>"


def _render_axes(x_name: str, x_positions: dict[str, float]) -> Iterator[str]:
    """Yield the axes, their titles, and those x tick labels that do not overlap."""
    yield f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" stroke="#5a6675" fill="none"/>'
    centred, first_free_x = 'text-anchor="middle"', 0.0
    for value, x in sorted(x_positions.items(), key=lambda item: item[1]):
        label = html_report.truncate_text(value, MAX_TICK_LABEL_LENGTH)
        half_width = MAX_CHARACTER_WIDTH * len(label) / 2
        if x - half_width >= first_free_x:
            first_free_x = x + half_width + MAX_CHARACTER_WIDTH
            yield f'<path d="M{x} {BOTTOM}v5" stroke="#5a6675"/>'
            yield f'<text x="{x}" y="{BOTTOM + 20}" {centred}>{escape(label)}</text>'
    yield f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 10}" {centred}>{escape(x_name[:80])}</text>'
    rotated = f'transform="translate(14 {(TOP + BOTTOM) / 2}) rotate(-90)"'
    yield f"<text {rotated} {centred}>accuracy (%)</text>"


def _compute_x_positions(values: list[str]) -> dict[str, float]:
    """Return the x coordinate of each value.

    Numbers are on a linear scale, unless two would be closer than a tenth of the mean gap. In that
    case, and for other values, the spacing is even.
    """
    try:
        values = sorted(values, key=float)
        coordinates = list(map(float, values))
    except ValueError:
        coordinates = []
    gaps = [after - before for before, after in pairwise(coordinates)]
    if not gaps or min(gaps) < sum(gaps) / (10 * len(gaps)):
        coordinates = list(range(len(values)))
    extent = coordinates[-1] - coordinates[0]
    fractions = [(value - coordinates[0]) / extent if extent else 0.5 for value in coordinates]
    width = RIGHT - LEFT - 2 * X_PADDING
    return {
        value: round(LEFT + X_PADDING + width * fraction, 1)
        for value, fraction in zip(values, fractions, strict=True)
    }


def _compute_y_ticks(accuracies: list[float]) -> list[float]:
    """Return evenly spaced round percentages that enclose `accuracies`, with some padding.

    >>> _compute_y_ticks([71.3, 96.2]), _compute_y_ticks([100])
    ([70, 75, 80, 85, 90, 95, 100], [99.5, 99.6, 99.7, 99.8, 99.9, 100.0])
    """
    low, high = min(accuracies), max(accuracies)
    padding = max(0.02 * (high - low), 0.5 - (high - low))
    low, high = max(0, low - padding), min(100, high + padding)
    step = next(step for step in TICK_STEPS if high - low <= MAX_TICK_INTERVALS * step)
    return [round(n * step, 1) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
