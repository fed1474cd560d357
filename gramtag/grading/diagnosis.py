"""Extract the error from a failed program's logs, and detect a missing dependency."""

import builtins
import re
import signal
import sysconfig
from collections.abc import Collection
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import NamedTuple

# The exception is the first unindented line after a frame. Its message may start on the next line.
EXCEPTION = re.compile(
    r'^ +File ".*\n(?:[ \t].*\n){0,20}([\w.]+)(?::(?:\W*\n)?(.*))?$', re.MULTILINE
)
ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
ERROR_KEYWORD = re.compile(r"error|no module|not found|usage|install", re.IGNORECASE)
MISSING_MODULE = re.compile(r"No module named '?([A-Za-z_]\w{0,39})")
MISSING_NLTK_DATA = re.compile(r"Resource u?'?(?:\w+/)?(\w{1,40})\S* not found")
INSTALL_REQUEST = re.compile(r"\binstall (?:the )?['\"`]?([A-Za-z]\w{0,39})")
DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded")
PRINT_STATEMENT_ERROR = "SyntaxError: Missing parentheses in call to"
# Python 3 removed these from the standard library. They must not be installed from PyPI.
PYTHON_2_MODULES = frozenset(
    {"ConfigParser", "HTMLParser", "Queue", "StringIO", "Tkinter", "UserDict", "__builtin__"}
    | {"cPickle", "cStringIO", "commands", "exceptions", "md5", "sets", "urllib2", "urlparse"}
)
MAX_QUOTED_CHARACTERS = 200


class Diagnosis(NamedTuple):
    """The line that explains a failure, and any dependency that the instructor can provide."""

    message: str
    missing_module: str = ""
    missing_nltk_data: str = ""
    required_version: int = 0  # The major version of Python, if the other one is needed.


def diagnose_failure(stderr: str, stdout: str, exit_code: int, major_version: int) -> Diagnosis:
    """Analyze the logs of a run under Python `major_version`. Some programs log to `stdout`."""
    logs = [ANSI_COLOR.sub("", log).rstrip() for log in (stderr, stdout)]
    exception = next((matches[-1] for log in logs if (matches := EXCEPTION.findall(log))), None)
    if exception:
        message = sanitize_text(": ".join(filter(None, map(str.strip, exception))))
    else:
        message = sanitize_text(_describe_signal(exit_code) or _find_error_line(logs))
    module = _find_missing_module(message, exception[0] if exception else "", stderr)
    if major_version == 3 and (
        module in PYTHON_2_MODULES or message.startswith(PRINT_STATEMENT_ERROR)
    ):
        return Diagnosis(message, required_version=2)
    if major_version == 2 and _is_standard_module(module):
        return Diagnosis(message, required_version=3)
    nltk_match = MISSING_NLTK_DATA.search(message)
    return Diagnosis(message, module, nltk_match[1] if nltk_match else "")


def describe_without_quoting(
    diagnosis: Diagnosis, exit_code: int, source: str, stub_messages: Collection[str]
) -> str:
    """Describe a failure for the student, whose script has the text `source`.

    A program can put test data in anything that it prints, even an exception's or a module's name.
    So a name is repeated only if it is built in, or if the student wrote it in `source`, and a
    message only if it is one of the starter code's `stub_messages`.
    """
    if diagnosis.required_version:
        return f"it needs Python {diagnosis.required_version}"
    if (module := diagnosis.missing_module) and re.search(rf"\b{module}\b", source):
        return f"the module {module} is missing"
    name, _, message = diagnosis.message.partition(":")
    if name.endswith("Error") and hasattr(builtins, name):
        return f"it raised {diagnosis.message if message.strip() in stub_messages else name}"
    return _describe_signal(exit_code) or f"exit code {exit_code}"


def _find_missing_module(message: str, exception_type: str, stderr: str) -> str:
    match = MISSING_MODULE.search(message)
    if not match and exception_type in ("", "ImportError"):
        match = INSTALL_REQUEST.search(message.lower())
    if not match:
        return ""
    # Python 2 names only the missing submodule, so take its package from the import statement.
    package_match = re.search(rf"(?:import|from) (\w+)[\w.]*\.{match[1]}\b", stderr[-2000:])
    return (package_match or match)[1]


def _is_standard_module(name: str) -> bool:
    return bool(name and PathFinder.find_spec(name, [sysconfig.get_path("stdlib")]))


def _find_error_line(logs: list[str]) -> str:
    """Return the last line with an error keyword, or else the last line. Prefer the first log."""
    lines = [line for log in reversed(logs) for line in log.splitlines()]
    return (list(filter(ERROR_KEYWORD.search, lines)) or lines or [""])[-1]


def _describe_signal(exit_code: int) -> str:
    """Name signal N, which `subprocess` reports as -N and bubblewrap as 128 + N."""
    with suppress(ValueError):
        signal_number = -exit_code if exit_code < 0 else exit_code - 128
        return f"killed by {signal.Signals(signal_number).name}"
    return ""


def sanitize_text(text: str) -> str:
    """Truncate untrusted `text`, and replace its unprintable characters with spaces."""
    excerpt = text.strip()[:MAX_QUOTED_CHARACTERS]
    return "".join(character if character.isprintable() else " " for character in excerpt)
