"""Rendering a scoring report as one HTML page, with no script and no external resource."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from html import escape

from gramtag.formats.paths import FilePath
from gramtag.scoring.comparison import Comparison, Example, LabelScore, Report
from gramtag.scoring.items import MISSING
from gramtag.scoring.text_report import SIGNATURE, format_summary

MAX_HEAT_MAP_LABELS = 24  # the remaining labels share one row and one column
REMAINING_LABELS = "(the rest)"
EXPANDED_LABEL_COUNT = 15  # further rows of the label table are collapsed
EXPANDED_CONFUSION_COUNT = 8
MAX_CONFUSIONS = 2000
MAX_LABEL_LENGTH = 24  # in characters; longer labels and texts are truncated
MAX_TEXT_LENGTH = 300

type Anchors = dict[tuple[str, str], str]  # element ids by (gold label, predicted label)

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0; font-size: 1.7rem } h2 { margin: 2.2rem 0 .2rem; font-size: 1.2rem }
p { margin: .2rem 0 .6rem } .note { color: #5a6675 } a { color: #1750a5 }
.warning { background: #fdecea; border-left: 4px solid #b42318; padding: .5rem .8rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.label { font-family: ui-monospace, monospace; font-size: .9em; white-space: nowrap }
.scores th, .scores td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #e3e7ec }
.scores th:first-child { text-align: left; padding-left: 0; min-width: 8rem }
.scores td:last-child, .scores th:last-child { text-align: left }
.map td { min-width: 2.2rem; height: 1.8rem; padding: 0 .1rem; text-align: center;
  font-size: .8rem; border: 1px solid #e3e7ec }
.map th { font-weight: 400; text-align: right; padding: 0 .5rem }
.map thead th { vertical-align: bottom; text-align: center; padding: .4rem 0 }
.map thead .label { writing-mode: vertical-rl; transform: rotate(180deg); display: inline-block }
.map a { color: inherit; text-decoration: none; display: block }
.map tbody tr:hover th { font-weight: 700 } .map .correct { background: #e6f2ea; color: #2f6b45 }
details { margin: .3rem 0 } summary { cursor: pointer } :target { background: #fff8dc }
ul { margin: .3rem 0 .8rem; padding-left: 1.2rem; list-style: none }
li { display: flex; margin: .25rem 0; overflow-wrap: anywhere }
mark { background: #ffd9d4; font-weight: 600 }
li .note { flex: 0 0 6rem }
"""


def render_head(title_html: str, style: str) -> str:
    """Return the start of a page whose security policy forbids scripts and external resources."""
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\';'
        " style-src 'unsafe-inline'\">\n"
        f"<title>{title_html}</title><style>{style}</style>"
    )


def render_html_report(report: Report, out: FilePath, gold: FilePath) -> str:
    """Return the page for the predictions in `out`."""
    result = report.comparison
    anchors = {error[:2]: f"c{rank}" for rank, error in enumerate(result.errors[:MAX_CONFUSIONS])}
    title = escape(f"{os.path.basename(out)} against {os.path.basename(gold)}")
    summary = [f"macro F1: {macro.f1:.4f}" for macro in report.averages[:1]]
    summary += format_summary(report, is_full=True)
    sections = [
        render_head(title, STYLE),
        f'<p class="note">{title}</p><h1>{result.headline}</h1>',
        f"<p>{'<br>'.join(map(escape, summary))}</p>",
        *(f'<p class="warning">{escape(mismatch)}</p>' for mismatch in result.mismatches),
    ]
    if report.spans:
        sections.append(_render_span_table(report.spans))
    if report.scores:
        sections += [_render_label_table(report, anchors), _render_heat_map(result, anchors)]
    sections += [_render_confusions(result, anchors), f'<p class="note">{SIGNATURE}</p></html>']
    return "\n".join(sections) + "\n"


def truncate_text(text: str, max_length: int) -> str:
    """Return `text`, shortened with an ellipsis if it has over `max_length` characters."""
    return text if len(text) <= max_length else text[: max_length - 1] + "\u2026"


def _render_label(label: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    content = escape(truncate_text(label, max_length))
    return f'<span class="label" title="{escape(label)}">{content}</span>'


def _render_link(pair: tuple[str, str], content: str, anchors: Anchors) -> str:
    return f'<a href="#{anchors[pair]}">{content}</a>' if pair in anchors else content


def _count_false_negatives(score: LabelScore) -> int:
    return round(score.support * (1 - score.recall))


def _render_score_table(column_names: Iterable[str], rows: Iterable[str]) -> str:
    header = "".join(f"<th>{name}</th>" for name in column_names)
    return (
        f'<div class="scroll"><table class="scores"><tr>{header}</tr>{"".join(rows)}</table></div>'
    )


def _render_measures(score: LabelScore) -> str:
    return (
        f"<td>{score.support:,}</td><td>{score.precision:.3f}</td>"
        f"<td>{score.recall:.3f}</td><td>{score.f1:.3f}</td>"
    )


def _render_span_table(scores: list[LabelScore]) -> str:
    rows = (
        f'<tr><th scope="row">{_render_label(score.label)}</th>{_render_measures(score)}</tr>'
        for score in scores
    )
    column_names = "type", "in gold", "precision", "recall", "F1"
    return "<h2>Spans</h2>" + _render_score_table(column_names, rows)


def _render_label_table(report: Report, anchors: Anchors) -> str:
    links_by_gold: dict[str, list[str]] = {}
    for gold, predicted, count in report.comparison.errors:
        link = _render_link((gold, predicted), _render_label(predicted), anchors)
        links_by_gold.setdefault(gold, []).append(f"{link} {count}")
    ranked_scores = sorted(
        report.scores, key=lambda score: (-_count_false_negatives(score), score.f1, score.label)
    )
    rows = [
        f'<tr><th scope="row">{_render_label(score.label)}</th>'
        f"<td>{_count_false_negatives(score):,}</td>{_render_measures(score)}"
        f"<td>{', '.join(links_by_gold.get(score.label, [])[:3])}</td></tr>"
        for score in ranked_scores
    ]
    names = "label", "missed", "in gold", "precision", "recall", "F1", "most often predicted as"
    html = "<h2>Labels, worst first</h2>" + _render_score_table(names, rows[:EXPANDED_LABEL_COUNT])
    if collapsed_rows := rows[EXPANDED_LABEL_COUNT:]:
        table = _render_score_table(names, collapsed_rows)
        html += f"<details><summary>{len(collapsed_rows):,} more labels</summary>{table}</details>"
    return html


def _render_heat_map(result: Comparison, anchors: Anchors) -> str:
    errors = result.errors
    # Ordering the labels by their most frequent confusion puts confused labels side by side.
    confused_labels = [label for error in errors for label in error[:2]]
    labels = list(dict.fromkeys([*confused_labels, *result.labels]))
    columns = labels[:MAX_HEAT_MAP_LABELS]
    counts: Counter[tuple[str, str]] = Counter()
    for pair, count in result.confusions.items():
        gold, predicted = (label if label in columns else REMAINING_LABELS for label in pair)
        if pair[0] != pair[1] or gold != REMAINING_LABELS:
            counts[gold, predicted] += count
    caption = (
        "Rows are gold labels and columns are predictions. Green is correct, and darker red is"
        " more errors. Click a red cell for examples."
    )
    if len(labels) > len(columns):
        caption += (
            f"<br>These are the {len(columns)} most confused of {len(labels):,} labels."
            " The last row and column pool the errors of the rest."
        )
        columns.append(REMAINING_LABELS)
    max_count = errors[0][2] if errors else 1
    rows = []
    for gold in columns:
        if gold != MISSING:
            pairs = [(gold, predicted) for predicted in columns]
            cells = (
                _render_heat_map_cell(pair, counts[pair], max_count, anchors) for pair in pairs
            )
            rows.append(f'<tr><th scope="row">{_render_label(gold)}</th>{"".join(cells)}</tr>')
    header = "".join(f'<th scope="col">{_render_label(label)}</th>' for label in columns)
    return (
        f'<h2>Confusion matrix</h2><p class="note">{caption}</p>'
        '<div class="scroll"><table class="map"><thead><tr><th class="note">gold \\ predicted</th>'
        f"{header}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _render_heat_map_cell(
    pair: tuple[str, str], count: int, max_count: int, anchors: Anchors
) -> str:
    gold, predicted = pair
    tooltip = escape(f"{gold} predicted as {predicted}: {count:,}")
    if not count:
        return "<td></td>"
    if REMAINING_LABELS in pair:
        return f'<td class="note" title="{tooltip}">{count}</td>'
    if gold == predicted:
        return f'<td class="correct">{count}</td>'
    intensity = math.sqrt(count / max_count)
    style = f"background: rgba(180, 35, 24, {0.06 + 0.9 * intensity:.2f})"
    if intensity > 0.6:
        style += "; color: #fff"
    return f'<td style="{style}" title="{tooltip}">{_render_link(pair, str(count), anchors)}</td>'


def _render_confusions(result: Comparison, anchors: Anchors) -> str:
    errors, error_count = result.errors, result.total - result.correct
    max_length = MAX_TEXT_LENGTH if result.morphology_column else MAX_LABEL_LENGTH
    elements = ["<h2>Errors in context</h2>"]
    for rank, (gold, predicted, count) in enumerate(errors[:MAX_CONFUSIONS]):
        examples = result.examples[gold, predicted]
        items = "".join(_render_example(example, result.is_tagged) for example in examples)
        attributes = " open" if rank < EXPANDED_CONFUSION_COUNT else ""
        gold_html, predicted_html = (
            _render_label(label, max_length) for label in (gold, predicted)
        )
        elements.append(
            f"<details{attributes}><summary><b>{gold_html}</b> predicted as"
            f" <b>{predicted_html}</b>: {count:,}"
            f' <span class="note">({count / error_count:.1%} of errors)</span></summary>'
            f'<ul id="{anchors[gold, predicted]}">{items}</ul></details>'
        )
    if not errors:
        elements.append("<p>There are no errors.</p>")
    elif len(errors) > MAX_CONFUSIONS:
        elements.append(f"<p>{len(errors) - MAX_CONFUSIONS:,} rarer confusions are in --json.</p>")
    return "\n".join(elements)


def _render_example(example: Example, is_tagged: bool) -> str:
    before, text, after = (escape(truncate_text(text, MAX_TEXT_LENGTH)) for text in example[1:])
    body = f"{before} <mark>{text}</mark> {after}" if is_tagged else text
    return f'<li><span class="note">line {example.line:,}</span> <bdi>{body}</bdi></li>'
