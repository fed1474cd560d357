"""The flags --vary and --gold: which parameter values an experiment tries, and on which data."""

import argparse
from collections.abc import Callable, Mapping
from typing import Any

from gramtag.cli.arguments import make_setting_parser
from gramtag.errors import quote_excerpt
from gramtag.experiments.estimator import SHARE, to_flag_name
from gramtag.setting_specs import SettingSpecs

type ValueParser = Callable[[str], Any]

SINGLE_RUN_ARGUMENTS = ("test", "save", "style", "describe", "spans", "by_file")


def add_grid_arguments(parser: argparse.ArgumentParser, extra_names: str) -> None:
    """Add --vary and --gold. `extra_names` lists the parameters that only this command has."""
    add = parser.add_argument_group("experiments").add_argument
    help_text = f"try each value of a setting's flag, classic, share or {extra_names}; repeatable"
    add("--vary", action="append", nargs="+", metavar=("NAME", "VALUE"), help=help_text)
    add("--gold", metavar="FILE", help="score an experiment on this file, and not by --folds")


def parse_grid(
    parser: argparse.ArgumentParser,
    args: argparse.Namespace,
    specs: SettingSpecs,
    extra_parsers: Mapping[str, ValueParser],  # for the parameters that are not in `specs`
) -> dict[str, dict[str, Any]]:
    """Return each parameter of --vary, with its parsed values keyed by how they were typed."""
    if not args.vary:
        if args.gold:
            parser.error("--gold needs --vary; to score one run, use -t and eval.py")
        return {}
    if bool(args.gold) == bool(args.folds):
        parser.error("--vary needs either --folds K or --gold FILE")
    if any(getattr(args, name, None) for name in SINGLE_RUN_ARGUMENTS):
        parser.error("--vary writes only its table, so it takes no -t, --save or other output")
    value_parsers = {"classic": _parse_switch, SHARE: parse_share, **extra_parsers}
    for name, spec in specs.items():
        value_parsers[name] = _parse_switch if isinstance(spec, str) else make_setting_parser(spec)
    grid: dict[str, dict[str, Any]] = {}
    for typed_name, *typed_values in args.vary:
        base_name, colon, label = typed_name.partition(":")
        name = base_name.replace("-", "_") + colon + label
        parse_value = value_parsers.get(f"{base_name}:LABEL" if label else name)
        if parse_value is None:
            names = ", ".join(sorted(map(to_flag_name, value_parsers)))
            parser.error(f"--vary: there is no {quote_excerpt(typed_name)}; the names are {names}")
        if (
            name.casefold() in map(str.casefold, grid)
            or f"--{to_flag_name(name)}" in args.seen_options
        ):
            parser.error(f"--vary: {typed_name} is given twice")
        try:
            grid[name] = _parse_values(parse_value, typed_values)
        except argparse.ArgumentTypeError as error:
            parser.error(f"--vary {typed_name}: {error}")
    return grid


def _parse_values(parse_value: ValueParser, typed_values: list[str]) -> dict[str, Any]:
    if not typed_values:
        raise argparse.ArgumentTypeError("expected at least one value")
    values: dict[str, Any] = {}
    for text in typed_values:
        try:
            value = parse_value(text)
        except ValueError:
            message = f"{quote_excerpt(text)} is not a number; separate values with spaces"
            raise argparse.ArgumentTypeError(message) from None
        if value in values.values():
            raise argparse.ArgumentTypeError(f"duplicate value {quote_excerpt(text)}")
        values[text.strip()] = value
    return values


def _parse_switch(text: str) -> bool:
    if text not in ("on", "off"):
        raise argparse.ArgumentTypeError(f"expected on or off, got {quote_excerpt(text)}")
    return text == "on"


def parse_share(text: str) -> float:
    """Parse a fraction of the training text."""
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be above 0 and at most 1, got {text}")
    return float(text)
