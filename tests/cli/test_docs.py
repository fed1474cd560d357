"""The examples in the README and the manual produce the output that they show."""

import doctest
import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, posix, read_file

README = ROOT / "README.txt"
PAGES = sorted((ROOT / "docs").glob("*.md"))


@pytest.fixture
def _copy_checkout(_use_temporary_directory):
    for script in ROOT.glob("*.py"):
        shutil.copy(script, ".")
    for directory in "gramtag", "tests/samples":
        shutil.copytree(ROOT / directory, directory)


def assert_command_output(command, expected):
    if "--grade" in command and not shutil.which("bwrap"):
        command += " --unconfined"
    output = subprocess.check_output(
        command.replace("python3 ", f'"{sys.executable}" '),
        shell=True,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), output


def assert_python_examples_pass(path):
    """Run every `>>>` example of a file in one namespace. A code fence ends an expected output."""
    text = re.sub(r"^ *```.*", "", read_file(path), flags=re.M)
    test = doctest.DocTestParser().get_doctest(text, {}, path.name, str(path), 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert results.failed == 0
    assert results.attempted == len(re.findall(r"^ *>>> ", text, re.M))


@posix
@pytest.mark.usefixtures("_copy_checkout")
def test_readme_examples():
    """An example is an indented command that runs a script, followed by its indented output."""
    pattern = r"^    (.*python3 \w+\.py.*)\n((?:    .*\n)+)"
    examples = re.findall(pattern, read_file(README), re.M)
    assert len(examples) >= 3
    for command, output in examples:
        assert_command_output(command, re.sub("^    ", "", output, flags=re.M))
    assert_python_examples_pass(README)


@posix
@pytest.mark.usefixtures("_copy_checkout")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(console|pycon)", read_file(page))],
    ids=os.path.basename,
)
def test_page_examples(page):
    """The console blocks run first, so that Python examples can use the files that they write."""
    for block in re.findall(r"```console\n(.*?)```", read_file(page), re.S):
        for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
            assert_command_output(*example.split("\n", 1))
    assert_python_examples_pass(page)


def test_the_readme_lists_every_page():
    listed_pages = set(re.findall(r"docs/(\S+\.md)", read_file(README)))
    assert listed_pages == {page.name for page in PAGES}
