"""The reports for the instructor: the CSV gradebook, and a summary of what needs attention."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gramtag.formats.delimited import escape_formula, format_row
from gramtag.grading.diagnosis import Diagnosis, sanitize_text
from gramtag.grading.results import Grade, has_low_score
from gramtag.grading.sandbox import Interpreter
from gramtag.scoring.comparison import compute_percentage

GRADEBOOK_COLUMNS = (
    *("submission", "status", "correct", "total", "accuracy", "seconds", "detail"),
    *("student", "id", "late"),
)
PACKAGES_BY_MODULE = {"sklearn": "scikit-learn", "yaml": "pyyaml", "bs4": "beautifulsoup4"}
# Later releases of these do not run on Python 2, and some do not declare that to pip.
PYTHON_2_PACKAGES_BY_MODULE = PACKAGES_BY_MODULE | {"nltk": "nltk==3.4.5"}
PYTHON_2_VIRTUALENV = "virtualenv<20.22"


def format_gradebook(grades: list[Grade]) -> str:
    """Return `grades` as CSV, with a header."""
    rows: list[Sequence[object]] = [GRADEBOOK_COLUMNS, *map(_build_row, grades)]
    return "".join(format_row(map(_format_cell, row), ",") + "\n" for row in rows)


def _build_row(grade: Grade) -> list[object]:
    submission, result = grade.submission, grade.result
    correct_count = result.correct_count
    mistake_note = result.likely_mistake and f"the output {result.likely_mistake}"
    return [
        submission.name,
        result.status,
        "" if correct_count is None else correct_count,
        grade.item_count,
        "" if correct_count is None else compute_percentage(correct_count, grade.item_count),
        result.elapsed_seconds,
        "; ".join(filter(None, [result.detail, mistake_note, *grade.notes])),
        submission.owner,
        submission.owner_id,
        "yes" if submission.is_late else "",
    ]


def _format_cell(value: object) -> str:
    """Return `value` on one line, escaped also for spreadsheets that split at semicolons."""
    return escape_formula(re.sub(r"[\t\r\n]", " ", str(value)), ";")


def summarize_grades(
    grades: list[Grade],
    unowned_files: list[str],
    interpreters: list[Interpreter],
    allows_python_2: bool,
) -> Iterator[str]:
    """Yield the count of each status, the files that were not run, and how to fix empty scores."""
    yield f"graded {len(grades)}: {_format_counts(grade.result.status for grade in grades)}"
    if unowned_files:
        yield f"not graded, because they belong to no submission: {_format_names(unowned_files)}"
    for grade in grades:
        name, result = sanitize_text(grade.submission.name), grade.result
        if result.correct_count is None and not result.missing_dependency:
            yield f"not scored, so review it manually: {name}: {result.detail}"
        if grade.skipped_files:
            yield f"not run or not opened, in {name}: {_format_names(grade.skipped_files)}"
    yield from _suggest_next_run(grades, interpreters, allows_python_2)


def _suggest_next_run(
    grades: list[Grade], interpreters: list[Interpreter], allows_python_2: bool
) -> Iterator[str]:
    """Yield the commands that install the missing dependencies, and the next --python flags."""
    blocked_runs = [run for grade in grades for run in grade.blocked_runs]
    python_commands: list[str] = []
    versions: set[int] = set()
    missing_version_count = 0
    for interpreter in interpreters:
        dependencies = [
            run.missing_dependency
            for run in blocked_runs
            if run.interpreter is interpreter and run.missing_dependency
        ]
        missing_version_count += sum(bool(needed.required_version) for needed in dependencies)
        if interpreter.major_version in versions:  # One environment per version is sufficient.
            python_commands.append(interpreter.command)
            continue
        versions.add(interpreter.major_version)
        lines, replacements = _describe_installation(interpreter, dependencies)
        python_commands += replacements
        yield from lines
    flags = _format_python_flags(python_commands)
    other_version_flag = _format_python_flags([sys.executable if 2 in versions else "python2.7"])
    if missing_version_count:
        yield f"not scored, because another Python version is needed: {missing_version_count}"
        yield f"Then grade again with {flags} {other_version_flag}"
    elif blocked_runs:
        yield f"Then grade again with {flags}"
    elif versions == {2} or (
        versions == {3} and allows_python_2 and any(map(_has_low_scoring_run, grades))
    ):
        yield f"A low score may need another Python version. Try {flags} {other_version_flag}"


def _has_low_scoring_run(grade: Grade) -> bool:
    """Return True if a program ran and scored poorly."""
    return grade.result.interpreter is not None and has_low_score(grade.result, grade.item_count)


def _describe_installation(
    interpreter: Interpreter, dependencies: list[Diagnosis]
) -> tuple[list[str], list[str]]:
    """Return the instructions that install `dependencies`, and the Pythons to use afterwards."""
    lines, python_commands = [], [interpreter.command]
    prefix = f"not scored under {interpreter.command}, because"
    if modules := [needed.missing_module for needed in dependencies if needed.missing_module]:
        shell_commands, python_commands = _build_install_commands(interpreter, modules)
        lines.append(
            f"{prefix} a module is missing: {_format_counts(modules)}. These names come from the"
            " programs, so check that each is a package that you allow. Then install them:"
        )
        lines += [f"    {command}" for command in shell_commands]
    if resources := [
        needed.missing_nltk_data for needed in dependencies if needed.missing_nltk_data
    ]:
        command = [interpreter.command, "-m", "nltk.downloader", *sorted(set(resources))]
        lines.append(f"{prefix} NLTK data is missing: {_format_counts(resources)}:")
        lines.append(f"    {shlex.join(command)}")
    return lines, python_commands


def _build_install_commands(
    interpreter: Interpreter, modules: list[str]
) -> tuple[list[str], list[str]]:
    """Return the shell commands that install `modules`, and the Pythons that replace `interpreter`.

    Each package has its own command, because one invalid name would make pip install nothing.
    """
    is_python_2 = interpreter.major_version == 2
    packages_by_module = PYTHON_2_PACKAGES_BY_MODULE if is_python_2 else PACKAGES_BY_MODULE
    packages = sorted({packages_by_module.get(module, module) for module in modules})
    python = shlex.quote(interpreter.command)
    if interpreter.is_environment_with_pip and interpreter.command != sys.executable:
        return [f"{python} -m pip install {package}" for package in packages], [interpreter.command]
    environment = "students2" if is_python_2 else "students"
    if is_python_2:
        commands = [
            f"{shlex.quote(sys.executable)} -m venv bootstrap"
            f" && bootstrap/bin/pip install {shlex.quote(PYTHON_2_VIRTUALENV)}",
            "bootstrap/bin/virtualenv --system-site-packages"
            f" -p {shlex.quote(interpreter.executable)} {environment}",
        ]
    else:
        commands = [f"{python} -m venv --system-site-packages {environment}"]
    commands += [f"{environment}/bin/pip install {package}" for package in packages]
    python_commands = [f"{environment}/bin/python"]
    if interpreter.is_environment_with_pip:  # Other programs may need the grader's own packages.
        python_commands.append(interpreter.command)
    return commands, python_commands


def _format_python_flags(python_commands: list[str]) -> str:
    return " ".join(f"--python {shlex.quote(command)}" for command in python_commands)


def _format_counts(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common())


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
