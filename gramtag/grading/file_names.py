"""Parse the file names in a Canvas or Moodle download, and recognize the assignment's script."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from pathlib import PurePosixPath
from typing import NamedTuple

from gramtag.formats.unicode import normalize_unicode

_CANVAS_SUFFIX = r"_(?:(?P<file_id>[1-9]\d*)_(?P<original>.+)|(?:text|link)\.html)"
CANVAS_ANONYMOUS_NAME = re.compile(
    rf"(?P<late>LATE_)?(?P<owner>anon)_(?P<user_id>[A-Za-z\d]{{5}}){_CANVAS_SUFFIX}"
)
CANVAS_NAME = re.compile(
    rf"(?P<owner>.*?)(?P<late>_LATE|_late)?_(?P<user_id>[1-9]\d*){_CANVAS_SUFFIX}"
)
CANVAS_NUMBERED_GROUP_NAME = re.compile(  # The owner ends in a number, as in team_1.
    rf"(?P<owner>.*?_\d+)(?P<late>)_(?P<user_id>[1-9]\d*){_CANVAS_SUFFIX}"
)
MOODLE_NAME = re.compile(  # The default group has no id.
    r"(?P<owner>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<original>.*)"
)
# Sites and browsers add this to a repeated file name. From the ninth upload, Canvas adds a UUID.
DUPLICATE_SUFFIX = re.compile(r"(?:-\d+|-[\da-f]{8}-[-\da-f]{27}| ?\(\d+\))(?=(?:\.tar)?\.\w+$)")
MIN_USER_ID = 100  # Without a roster, a smaller number is assumed to be part of a group's name.


class CanvasName(NamedTuple):
    """The fields of a file name in a Canvas download."""

    owner: str
    user_id: str
    is_late: bool
    file_id: int  # Later uploads have higher ids.
    original_name: str


class ScriptMatch(IntEnum):
    """How closely a path matches the name of the assignment's script."""

    NONE = 0
    PREFIXED = 1  # ana_LM.py
    EQUIVALENT = 2  # It differs only in case or by a duplicate suffix: lm-1.py
    EXACT = 3


def is_site_name(file_name: str) -> bool:
    """Return True if `file_name` has the format of a Canvas or Moodle download."""
    patterns = MOODLE_NAME, CANVAS_ANONYMOUS_NAME, CANVAS_NAME
    return any(pattern.fullmatch(file_name) for pattern in patterns)


def parse_canvas_names(
    file_names: Iterable[str], student_names: Mapping[str, str]
) -> dict[str, CanvasName]:
    """Parse the `file_names` that have Canvas's format. `student_names` maps ids to names.

    Three consecutive numbers are ambiguous: the first may end a group's name, or the last may
    start the original file name. The other files and the roster resolve the ambiguity.

    >>> parsed = parse_canvas_names(["team_1_101_9001_a.py", "ana_102_9002_2024_b.py"], {})
    >>> [(name.owner, name.user_id, name.original_name) for name in parsed.values()]
    [('team_1', '101', 'a.py'), ('ana', '102', '2024_b.py')]
    """
    as_user = {
        name: user
        for name in file_names
        if (user := _parse_name(CANVAS_ANONYMOUS_NAME, name) or _parse_name(CANVAS_NAME, name))
    }
    as_group = {
        name: group
        for name, user in as_user.items()
        if (group := _parse_name(CANVAS_NUMBERED_GROUP_NAME, name))
        and group.owner == f"{user.owner}_{user.user_id}"
    }
    unambiguous_users = {
        (user.owner, user.user_id) for name, user in as_user.items() if name not in as_group
    }
    file_id_counts = Counter(user.file_id for user in as_user.values())

    def is_group(user: CanvasName, group: CanvasName) -> bool:
        if (user.owner, user.user_id) in unambiguous_users:
            return False
        if user.user_id in student_names or group.user_id in student_names:
            student_name = student_names.get(user.user_id, "")
            return group.user_id in student_names and not matches_student(user.owner, student_name)
        # File ids are unique, so a repeated one is really the user id.
        return int(user.user_id) < MIN_USER_ID or file_id_counts[user.file_id] > 1

    return as_user | {
        name: group for name, group in as_group.items() if is_group(as_user[name], group)
    }


def _parse_name(pattern: re.Pattern[str], file_name: str) -> CanvasName | None:
    match = pattern.fullmatch(file_name)
    return match and CanvasName(
        match["owner"],
        match["user_id"],
        bool(match["late"]),
        int(match["file_id"] or 0),
        match["original"] or file_name.rpartition("_")[2],
    )


def normalize_name(name: str) -> str:
    """Return the case-folded letters and digits of `name`, without diacritics."""
    return "".join(filter(str.isalnum, normalize_unicode(name, "NFKD").casefold()))


def matches_student(owner: str, student_name: str) -> bool:
    """Return True if `owner` is a concatenation of the words of `student_name`, in any order.

    Canvas may either drop a non-ASCII letter or strip its diacritic.

    >>> matches_student("leeana", "Ána Lee"), matches_student("lena", "Ána Lee")
    (True, False)
    >>> matches_student("tanana", "Tan, Ana")
    True
    """
    words = re.split(r"[\s,.-]+", student_name)
    ascii_words = [word.encode("ascii", "ignore").decode() for word in words]
    spellings = set(map(normalize_name, words + ascii_words)) - {""}
    letters = normalize_name(owner)
    word_ends = {0}  # The offsets up to which `letters` is such a concatenation.
    for offset in range(len(letters)):
        if offset in word_ends:
            word_ends |= {
                offset + len(word) for word in spellings if letters.startswith(word, offset)
            }
    return bool(student_name) and len(letters) in word_ends


def match_script(path_parts: Sequence[str], script_name: str) -> ScriptMatch:
    """Compare the end of a path with `script_name`, which may include directories.

    >>> names = "LM.py", "lm-1.py", "ana_LM.py", "test_LM.py"
    >>> [match_script(["hw", name], "LM.py").name for name in names]
    ['EXACT', 'EQUIVALENT', 'PREFIXED', 'NONE']
    """
    script_parts = PurePosixPath(script_name).parts
    last_parts = tuple(path_parts[-len(script_parts) :])
    if last_parts == script_parts:
        return ScriptMatch.EXACT
    *directories, name = [part.casefold() for part in last_parts] or [""]
    *expected_directories, expected_name = (part.casefold() for part in script_parts)
    if directories != expected_directories:
        return ScriptMatch.NONE
    original_name = DUPLICATE_SUFFIX.sub("", name)
    if expected_name in (name, original_name):
        return ScriptMatch.EQUIVALENT
    is_prefixed = re.fullmatch(rf"(?!test_|\._).*[-_ ]{re.escape(expected_name)}", original_name)
    return ScriptMatch.PREFIXED if is_prefixed else ScriptMatch.NONE
