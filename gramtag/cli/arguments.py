"""The options, value parsers and usage checks that the four commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from gramtag import __version__
from gramtag.cli.terminal import is_tty, print_message
from gramtag.formats.annotation import ALL_COLUMNS, LEMMA
from gramtag.formats.corpus import is_tag_column
from gramtag.formats.inputs import InputOptions
from gramtag.setting_specs import NumberSpec, SettingSpecs

MAX_FOLDS = 1000
MAX_JOBS = 61  # ProcessPoolExecutor's limit on Windows


class StoreOnce(argparse.Action):
    """Stores an option's value. Repeating the option is an error, not a silent replacement.

    Every action here also adds the option's first spelling to `args.seen_options`.
    """

    def __call__(self, parser: Any, args: Any, values: Any, option: str | None = None) -> None:
        """Store the value, or exit with a usage error if the option is repeated."""
        seen_options = vars(args).setdefault("seen_options", set())
        if self.option_strings and self.option_strings[0] in seen_options:
            parser.error(f"{self.option_strings[0]} is given twice")
        seen_options.update(self.option_strings[:1])
        setattr(args, self.dest, self.get_value(values, option))

    def get_value(self, values: Any, option: str | None) -> Any:
        """Return the value to store."""
        return values


class Switch(StoreOnce):
    """An option with no value. Its second spelling, if it has one, is --no-NAME."""

    def __init__(self, option_strings: list[str], dest: str, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"nargs": 0, "const": True, "default": False}
        super().__init__(option_strings, dest, **defaults | kwargs)

    def get_value(self, values: Any, option: str | None) -> Any:
        """Return `const` for the first spelling, and False for the second."""
        return self.const if option == self.option_strings[0] else False


class Append(argparse.Action):
    """Collects the values of a repeatable option in a list."""

    def __call__(self, parser: Any, args: Any, values: Any, option: str | None = None) -> None:
        """Append the value."""
        vars(args).setdefault("seen_options", set()).update(self.option_strings[:1])
        setattr(args, self.dest, [*(getattr(args, self.dest, None) or ()), values])


class CommandParser(argparse.ArgumentParser):
    """A parser whose usage errors omit the list of options, which would obscure the message."""

    def error(self, message: str) -> NoReturn:
        """Print `message` and a pointer to --help, and exit with code 2."""
        self.exit(2, f"{self.prog}: error: {message}\nRun '{self.prog} --help' for usage.\n")


def create_parser(description: str, examples: str) -> argparse.ArgumentParser:
    """Return a parser that has --version and --encoding, and uses this module's actions."""
    parser = CommandParser(
        description=description,
        epilog="examples:\n" + examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    actions = {None: StoreOnce, "store_true": Switch, "store_const": Switch, "append": Append}
    for name, action in actions.items():
        parser.register("action", name, action)
    parser.add_argument("--version", action="version", version=f"gramtag {__version__}")
    parser.add_argument(
        "--encoding",
        type=parse_encoding,
        default="utf-8",
        metavar="E",
        help="encoding of the input files (default: utf-8); output is always UTF-8",
    )
    return parser


def parse_arguments(parser: argparse.ArgumentParser, argv: list[str] | None) -> argparse.Namespace:
    """Parse `argv`, and collect the options that describe input files in `args.options`."""
    args = parser.parse_intermixed_args(argv) if parser.usage else parser.parse_args(argv)
    vars(args).setdefault("seen_options", set())
    input_options = {name: getattr(args, name) for name in InputOptions._fields if name in args}
    args.options = InputOptions(**input_options)._replace(report=print_message)
    return args


def validate_option_combinations(
    parser: argparse.ArgumentParser,
    args: argparse.Namespace,
    requirements: Iterable[tuple[str, Sequence[str]]],
    conflicts: Iterable[tuple[str, str]],
) -> None:
    """Exit with a usage error if the options that were passed are inconsistent.

    Each of `requirements` is an option, and the alternatives of which it needs one. Each of
    `conflicts` is a pair of mutually exclusive options.
    """
    for option, other_option in conflicts:
        if {option, other_option} <= args.seen_options:
            parser.error(f"{option} cannot be used with {other_option}")
    for option, alternatives in requirements:
        if option in args.seen_options and args.seen_options.isdisjoint(alternatives):
            parser.error(f"{option} needs {' or '.join(alternatives)}")


def get_training_options(args: argparse.Namespace) -> InputOptions:
    """Return the options of the training files. --format applies if they are the only input."""
    has_other_input = any(getattr(args, name, None) for name in ("test", "raw", "gold"))
    options: InputOptions = args.options
    return options._replace(format=args.train_format or (None if has_other_input else args.format))


def add_format_arguments(
    parser: argparse.ArgumentParser, formats: Sequence[str], input_name: str
) -> None:
    """Add --format, for the file that the help calls `input_name`, and --train-format."""
    parser.add_argument(
        "--format",
        choices=formats,
        help=f"format of {input_name}, or of TRAIN if that is the only input"
        " (default: detected from the extension or the contents)",
    )
    parser.add_argument("--train-format", choices=formats, help="format of TRAIN")


def add_record_column_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --label-column and --text-column."""
    for field in "label", "text":
        parser.add_argument(
            f"--{field}-column",
            metavar="C",
            help=f"name of the {field} column or JSON field, or its number if there is no header",
        )


def add_tag_column_argument(parser: argparse.ArgumentParser) -> None:
    """Add --column."""
    parser.add_argument(
        "--column",
        type=parse_annotation_column,
        metavar="C",
        help="column to learn or fill: upos (default), xpos, feats, lemma or all in CoNLL-U;"
        " a number in a column file (default: the last)",
    )


def parse_annotation_column(text: str) -> str:
    """Return `text` if it selects a tag column, the lemmas or all columns."""
    if not (is_tag_column(text) or text in (LEMMA, ALL_COLUMNS)):
        raise argparse.ArgumentTypeError(
            f"must be upos, xpos, feats, lemma, all or a number from 2, not {text!r}"
        )
    return text


def parse_tag_column(text: str) -> str:
    """Return `text` if it names or numbers a tag column."""
    if not is_tag_column(text):
        raise argparse.ArgumentTypeError(
            f"must be upos, xpos, feats or a number from 2, not {text!r}"
        )
    return text


def add_model_arguments(parser: argparse.ArgumentParser, verb: str) -> None:
    """Add the options of a command that applies a model. `verb` is "label" or "tag"."""
    add = parser.add_argument
    add("-t", dest="test", metavar="TEST", help=f"file to {verb}; - is standard input")
    add("-o", dest="out", metavar="OUT", help="output file (default: standard output)")
    add("--save", metavar="MODEL", help="save the model to this file")
    add(
        "--folds",
        type=make_number_parser(int, 2, MAX_FOLDS),
        metavar="K",
        help=f"cross-validate: {verb} each of K folds of TRAIN with a model of the other folds",
    )
    add(
        "--jobs",
        type=make_number_parser(int, 1, MAX_JOBS),
        default=1,
        metavar="N",
        help="number of worker processes (default: 1)",
    )
    add("--skip-bad", action="store_true", help="skip records that cannot be read")


def add_style_arguments(parser: argparse.ArgumentParser, **help_by_style: str) -> None:
    """Add mutually exclusive options, each of which stores its name in `args.style`."""
    add = parser.add_mutually_exclusive_group().add_argument
    for style, help_text in help_by_style.items():
        add(f"--{style}", dest="style", action="store_const", const=style, help=help_text)


def validate_model_arguments(
    parser: argparse.ArgumentParser, args: argparse.Namespace, has_report: bool = False
) -> None:
    """Validate the options of `add_model_arguments`, and default `args.test` and `args.out`.

    A command with no other task reads standard input. `has_report` is True if the command writes
    something other than predictions to `args.out`.
    """
    if args.folds and (args.test or not args.build):
        parser.error("--folds tests on the training data, so it takes -b and no -t")
    if not (args.test or args.folds or args.save or has_report):
        if is_tty(sys.stdin):
            parser.error("nothing to do: pipe text in, or pass -t TEST, --folds K or --save MODEL")
        args.test = "-"
    has_results = args.test or args.folds or has_report
    if not has_results and args.out is not None:
        parser.error("-o needs -t TEST or --folds K")
    args.out = (args.out or "-") if has_results else None
    if args.out == args.save == "-":
        parser.error("the model and the results cannot both go to standard output")


def add_setting_arguments(
    parser: argparse.ArgumentParser, specs: SettingSpecs, defaults: Mapping[str, Any]
) -> Callable[..., object]:
    """Add an option for each setting, and return the `add_argument` method of their group.

    An option that is not passed sets no attribute, so `defaults` appear only in the help.
    """
    add = parser.add_argument_group("settings", argument_default=argparse.SUPPRESS).add_argument
    for name, spec in specs.items():
        option_name, default = name.replace("_", "-"), defaults[name]
        if isinstance(spec, str):
            help_text = f"{spec} (default: {'on' if default else 'off'})"
            add(f"--{option_name}", f"--no-{option_name}", action=Switch, help=help_text)
        else:
            add(
                f"--{option_name}",
                type=make_setting_parser(spec),
                metavar=f"X|{spec.none_keyword}" if spec.none_keyword else "X",
                help=f"{spec.help} (default: {spec.none_keyword if default is None else default})",
            )
    return add


def get_setting_overrides(
    parser: argparse.ArgumentParser,
    args: argparse.Namespace,
    names: Iterable[str],
    inference_names: set[str],
) -> dict[str, Any]:
    """Return the settings among `names` that were passed as options.

    A saved model accepts only `inference_names`, since the other settings affect its training.
    """
    overrides = {name: getattr(args, name) for name in names if name in args}
    grid = getattr(args, "grid", ())
    training_names = sorted({*overrides, *grid} - inference_names)
    if args.classic:
        training_names.append("classic")
    if training_names and (getattr(args, "model", None) or not args.build):
        name = training_names[0]
        option = ("--vary " if name in grid else "--") + name.replace("_", "-")
        parser.error(f"{option} needs -b, and no -m: a saved model has its own settings")
    return overrides


def parse_encoding(name: str) -> str:
    """Return `name` if it is a text encoding that Python supports."""
    try:
        "a".encode(name)
    except LookupError, UnicodeError:
        raise argparse.ArgumentTypeError(f"unknown text encoding {name!r}") from None
    return name


def make_number_parser(
    value_type: type[float], minimum: float, maximum: float, none_keyword: str | None = None
) -> Callable[[str], float | None]:
    """Return an argparse type for a number in an inclusive range, or for `none_keyword`."""

    def parse_number(text: str) -> float | None:
        if text == none_keyword:
            return None
        if not minimum <= (value := value_type(text)) <= maximum:
            raise argparse.ArgumentTypeError(f"{text} is not from {minimum} to {maximum}")
        return value

    parse_number.__name__ = value_type.__name__  # for argparse's "invalid int value: 'x'"
    return parse_number


def make_setting_parser(spec: NumberSpec) -> Callable[[str], float | None]:
    """Return the argparse type of a numeric setting."""
    return make_number_parser(spec.value_type, spec.minimum, spec.maximum, spec.none_keyword)
