"""A four-line assignment, programs that solve it, and helpers that submit and grade them."""

import csv
import glob
import io
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

import pytest
from conftest import LM, SANDBOX_FLAGS, needs_linux, write_file

import eval as scoring

# A module with this `pytestmark` must also import `assignment_files`.
GRADING_MARKERS = [needs_linux, pytest.mark.usefixtures("assignment_files")]

GOLD_TEXT = "a one\na two\nb three\nb four\n"
DATA_ARGUMENTS = "-b", "train", "-t", "test", "gold"
PREAMBLE = "import os, sys, time\ntrain, test, out = sys.argv[2::2]\n"
CORRECT = f"{PREAMBLE}open(out, 'w').write({GOLD_TEXT!r})\n"
HALF_CORRECT = f"{PREAMBLE}open(out, 'w').writelines('a ' + line for line in open(test))\n"


@pytest.fixture
def assignment_files():
    write_file("gold", GOLD_TEXT)
    write_file("train", GOLD_TEXT)
    write_file("test", "one\ntwo\nthree\nfour\n")
    os.mkdir("class")


def build_copying_program(path):
    """Return a program that copies the file at `path` to its output."""
    return f"{PREAMBLE}open(out, 'w').write(open({os.fspath(path)!r}).read())"


def build_endless_program(process_id):
    """Return a program that never ends, and detaches a child with `process_id` as its argument."""
    return f"""import subprocess, sys, time
child = [sys.executable, '-c', 'import time; time.sleep(600)', {process_id!r}]
subprocess.Popen(child, start_new_session=True)
while True: time.sleep(1)"""


def is_running(process_id):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if process_id.encode() in path.read_bytes():
                return True
    return False


def build_zip(entries, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_tar(entries, mode="w:gz"):
    """Each value of `entries` is a member's content, or a dict of its header fields."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, value in entries.items():
            info = tarfile.TarInfo(name)
            if isinstance(value, dict):
                for field, field_value in value.items():
                    setattr(info, field, field_value)
                archive.addfile(info, io.BytesIO())
            else:
                content = value.encode() if isinstance(value, str) else value
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def submit(student, content, file_name=LM):
    write_file(f"class/{student}/{file_name}", content)


def write_download(entries, form="zip"):
    """Write `entries` as a "zip" or a "directory", optionally "nested". Return its path."""
    prefix = "parent/" if "nested" in form else ""
    entries = {prefix + name: content for name, content in entries.items()}
    if "zip" in form:
        return write_file("download.zip", build_zip(entries))
    for name, content in entries.items():
        write_file(f"class/{name}", content)
    return "class"


class GraderOutput(NamedTuple):
    gradebook: str
    summary: str
    exit_code: int = 0

    @property
    def rows(self):
        """The gradebook's rows, by student."""
        return {row["student"]: row for row in csv.DictReader(self.gradebook.splitlines())}

    @property
    def scores(self):
        """(status, correct), by submission."""
        return parse_scores(self.gradebook)


def parse_scores(gradebook):
    rows = csv.DictReader(gradebook.splitlines())
    return {row["submission"]: (row["status"], row["correct"]) for row in rows}


def run_grader(*flags, download="class", data=DATA_ARGUMENTS, exit_code=0):
    """Run eval.py --grade in this process. With `exit_code=None`, any exit code is accepted."""
    arguments = ["--grade", download, *data, *SANDBOX_FLAGS, *flags]
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        actual_exit_code = scoring.main(list(map(str, arguments)))
    assert exit_code in (None, actual_exit_code), stderr.getvalue()
    return GraderOutput(stdout.getvalue(), stderr.getvalue(), actual_exit_code)


def run_grader_expecting_error(*flags, **options):
    """Return the one-line message of a run that fails before it grades anything."""
    (line,) = run_grader(*flags, **options, exit_code=1).summary.splitlines()
    assert line.startswith("error: ")
    return line


def create_environment(directory):
    """Create a virtual environment without pip, and return its site-packages directory."""
    interpreter = os.path.realpath(sys.executable)  # a link may be in a private home directory
    subprocess.run([interpreter, "-m", "venv", "--without-pip", directory], check=True)
    return next(Path(directory).glob("lib/*/site-packages"))


def find_python_2():
    paths = glob.glob(os.path.expanduser("~/.pyenv/versions/2.7*/bin/python2.7"))
    for path in filter(None, [*paths, shutil.which("python2.7")]):
        if not subprocess.run([path, "-c", "pass"], capture_output=True).returncode:
            return path
    return pytest.skip("needs Python 2.7")
