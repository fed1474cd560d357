"""The library's exception, and helpers that build its messages."""

import os
from collections.abc import Iterable

SKIP_BAD_HINT = " (or see --skip-bad)"
MAX_EXCERPT_LENGTH = 40  # characters


class InputError(ValueError):
    """Invalid input from the user. The message is one line that names the cause."""


def require_non_string_iterable[Item](items: Iterable[Item]) -> Iterable[Item]:
    """Return `items`. Raise InputError for a str, which would be iterated by character."""
    if isinstance(items, str):
        raise InputError("expected a list of texts or sentences, not one string")
    return items


def get_display_name(path: str | os.PathLike[str]) -> str:
    """Return the name of the input `path` for a message. The path `-` is standard input."""
    return "standard input" if path == "-" else os.fspath(path)


def make_file_error(path: str | os.PathLike[str], message: str) -> InputError:
    """Return an InputError whose `message` is prefixed with the name of the input `path`."""
    return InputError(f"{get_display_name(path)}: {message}")


def make_line_error(path: str | os.PathLike[str], line_number: int, message: str) -> InputError:
    """Return an InputError whose `message` is prefixed with `path` and `line_number`."""
    return InputError(f"{get_display_name(path)}, line {line_number}: {message}")


def quote_excerpt(text: str) -> str:
    """Return the repr of `text`, truncated to MAX_EXCERPT_LENGTH characters."""
    if len(text) > MAX_EXCERPT_LENGTH:
        text = text[: MAX_EXCERPT_LENGTH - 3] + "..."
    return repr(text)
