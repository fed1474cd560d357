"""Running --vary for either model, and writing its table or chart."""

import os
from argparse import Namespace
from collections.abc import Container, Sequence
from typing import Any

from gramtag.cli.terminal import print_message
from gramtag.errors import InputError, get_display_name
from gramtag.experiments import chart
from gramtag.experiments.cross_validation import Split
from gramtag.experiments.estimator import Estimator, to_flag_name
from gramtag.experiments.grid_search import expand_grid, search_grid
from gramtag.formats.paths import get_extension, get_output_format
from gramtag.formats.writing import write_text

IMAGE_EXTENSIONS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def run_experiment[Item](
    args: Namespace,
    estimator: Estimator[Item, Any],
    splits: Sequence[Split[Item]],
    inference_parameters: Container[str],
) -> None:
    """Score each combination of the --vary values on `splits`, and write the result to -o."""
    extension = get_extension(args.out)
    if get_output_format(args.out) not in (None, "tsv") or extension in IMAGE_EXTENSIONS:
        raise InputError(f"{args.out}: --vary writes a tab-separated table, or a page named .html")
    candidates, errors = expand_grid(estimator, args.grid)
    for error in errors:
        print_message(f"note: left out {error}")
    rows = search_grid(estimator, candidates, splits, inference_parameters, args.jobs)
    if args.gold and not any(row.correct for row in rows):
        raise InputError(
            f"{get_display_name(args.gold)}: no prediction is correct;"
            " check that --gold is labelled, and that -b is given and uses the same labels"
        )
    names = list(map(to_flag_name, args.grid))
    if extension in (".html", ".htm"):
        method = f"in {len(splits)} folds" if args.folds else f"on {os.path.basename(args.gold)}"
        write_text(args.out, [chart.render_html(names, rows, method)])
    else:
        write_text(
            args.out, ("\t".join(cells) + "\n" for cells in chart.iter_table_rows(names, rows))
        )
