"""What every reader shares: its options, a peekable input, and a log of skipped records."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import chain, islice
from typing import NamedTuple

from gramtag.errors import get_display_name
from gramtag.formats.long_lines import PLACEHOLDER_START, LongLineStore
from gramtag.formats.paths import FilePath
from gramtag.formats.reading import read_chunks, split_lines

SAMPLE_LINES = 200  # non-blank lines that detection may inspect
MAX_PEEKED_LINES = 10_000  # the sample ends here even if most lines are blank
# An undecodable byte, as "surrogateescape" represents it, or the placeholder of a very long line.
BAD_BYTE = re.compile(f"[\udc80-\udcff{PLACEHOLDER_START}]")
UNREADABLE = "that could not be read"  # a reason for SkippedRecordLog.add
MAX_REPORTED_LINES = 5


class InputOptions(NamedTuple):
    """The user's options for reading an input."""

    format: str | None = None
    encoding: str = "utf-8"
    column: str | None = None  # a corpus's tag column
    label_column: str | int | None = None  # a name, or a number from 1
    text_column: str | int | None = None
    skip_bad: bool = False
    report: Callable[[str], None] | None = None  # receives the notes about skipped input


class InputRole(Enum):
    """The purpose for which a file of records is read."""

    TRAINING = auto()
    TEST = auto()
    GOLD = auto()
    PREDICTIONS = auto()

    @property
    def has_labels(self) -> bool:
        """True if the records must have a label column."""
        return self is not InputRole.TEST

    @property
    def needs_texts(self) -> bool:
        """True if the records must have a text column."""
        return self in (InputRole.TRAINING, InputRole.TEST)


class PeekableInput:
    """An input whose first lines can be inspected before it is read. It is opened only once."""

    def __init__(
        self, path: FilePath, options: InputOptions, long_lines: LongLineStore | None = None
    ) -> None:
        self.path = path
        self._unread_chunks = read_chunks(path, options.encoding, options.skip_bad, long_lines)
        self._peeked_chunks: list[str] = []
        self._peeked_lines: list[str] = []

    def peek_lines(self) -> Iterator[str]:
        """Yield the lines from the first on, buffering them so that they can be read again."""
        index = 0
        while index < len(self._peeked_lines) or self._buffer_next_chunk():
            yield self._peeked_lines[index]
            index += 1

    def peek_chunks(self) -> Iterator[str]:
        """Yield the chunks from the first on, buffering them so that they can be read again."""
        index = 0
        while index < len(self._peeked_chunks) or self._buffer_next_chunk():
            yield self._peeked_chunks[index]
            index += 1

    def peek_numbered_sample(self) -> Iterator[tuple[int, str]]:
        """Yield (line number, line) for the first SAMPLE_LINES non-blank lines.

        The sample does not depend on how a pipe delivers its bytes, and is read lazily.
        """
        lines = enumerate(islice(self.peek_lines(), MAX_PEEKED_LINES), 1)
        return islice(((number, line) for number, line in lines if line.strip()), SAMPLE_LINES)

    def peek_sample(self) -> Iterator[str]:
        """Yield the first SAMPLE_LINES non-blank lines."""
        return (line for _, line in self.peek_numbered_sample())

    def iter_chunks(self) -> Iterator[str]:
        """Consume the input, from its first line, as chunks of whole lines."""
        return chain(self._peeked_chunks, self._unread_chunks)

    def iter_blocks(self) -> Iterator[list[str]]:
        """Consume the input, from its first line, as lists of lines."""
        return map(split_lines, self.iter_chunks())

    def _buffer_next_chunk(self) -> bool:
        """Read one more chunk into the buffer. Return False at the end of the input."""
        if chunk := next(self._unread_chunks, ""):
            self._peeked_chunks.append(chunk)
            self._peeked_lines += split_lines(chunk)
        return bool(chunk)


class SkippedRecordLog:
    """The number of records skipped in one file, and their first line numbers, by reason."""

    def __init__(self, path: FilePath, record_name: str = "record") -> None:
        self.path, self._record_name = path, record_name
        self._counts: Counter[str] = Counter()
        self._line_numbers: dict[str, list[int]] = defaultdict(list)

    def add(self, reason: str, line_number: int) -> None:
        """Count one record. `reason` completes "skipped 3 records", as in "with no text"."""
        self._counts[reason] += 1
        if self._counts[reason] <= MAX_REPORTED_LINES:
            self._line_numbers[reason].append(line_number)

    def report_totals(self, report: Callable[[str], None] | None) -> None:
        """Call `report`, if given, with one note for each reason."""
        if report is None:
            return
        for reason, count in self._counts.items():
            numbers = ", ".join(map(str, sorted(self._line_numbers[reason])))
            location = f"line {numbers}" if count == 1 else f"lines {numbers}"
            if count > MAX_REPORTED_LINES:
                location += ", ..."
            name = get_display_name(self.path)
            noun = self._record_name if count == 1 else f"{self._record_name}s"
            report(f"note: {name}: skipped {count:,} {noun} {reason}, at {location}")
