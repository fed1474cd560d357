"""Reading the `counts` format: one `word count` pair a line, and one file a language."""

from collections import defaultdict
from itertools import chain

from gramtag.errors import SKIP_BAD_HINT, make_file_error, make_line_error, quote_excerpt
from gramtag.formats.inputs import (
    BAD_BYTE,
    UNREADABLE,
    InputOptions,
    PeekableInput,
    SkippedRecordLog,
)
from gramtag.formats.labels import is_count

FORMAT = "counts"


def read_counts(source: PeekableInput, options: InputOptions) -> dict[str, float]:
    """Return each word's count in `source`, ignoring a header, # comments and zero counts."""
    path = source.path
    counts: dict[str, float] = defaultdict(float)
    skipped = SkippedRecordLog(path)
    lines = chain.from_iterable(source.iter_blocks())
    for line_number, line in enumerate(lines, 1):
        if entry := _parse_entry(line.lstrip("\ufeff").strip()):
            word, count = entry
            if count:
                counts[word] += count
            continue
        is_header = line_number == 1 and not any(map(str.isdigit, line))
        if is_header or not line.strip() or line.startswith("#"):
            continue
        if not options.skip_bad:
            message = f"expected a word and then its count, got {quote_excerpt(line)}"
            raise make_line_error(path, line_number, message + SKIP_BAD_HINT)
        skipped.add(UNREADABLE, line_number)
    if not counts:
        raise make_file_error(path, "the file has no 'word count' lines")
    skipped.report_totals(options.report)
    return counts


def _parse_entry(line: str) -> tuple[str, float] | None:
    """Return (word, count), or None if `line` is invalid. A word before a tab may have spaces."""
    try:
        word, count_text = line.split("\t" if "\t" in line else None)
        count = float(count_text)
    except ValueError:
        return None
    is_valid = (count == 0 or is_count(count)) and not BAD_BYTE.search(word)
    return (word, count) if is_valid else None
