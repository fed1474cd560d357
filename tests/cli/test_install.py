"""The commands, the API and its types, installed outside the checkout:  tox -e install"""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import GOLD, ROOT, TAGGED, TAGGED_TEST, TEST, TRAIN, write_file

pytestmark = pytest.mark.install

API_PROGRAM = """\
import sys

import gramtag

assert not {"algorithms_2", "gramtag.identifier"} & sys.modules.keys()
print(gramtag.identify("Bonjour tout le monde"), gramtag.predict("Guten Morgen, Welt").label)
pairs = [("en", "the cat is on the mat"), ("ms", "kucing itu di atas tikar")]
gramtag.LanguageIdentifier.train(pairs).save("saved.model")
print(gramtag.LanguageIdentifier.load("saved.model").identify("The mat"))
print(gramtag.Tagger.load().tag("We book tables.")[1])
print(gramtag.Tagger.train(gramtag.read_tagged(sys.argv[1])).tag(["the"])[0][0])
try:
    gramtag.LanguageIdentifier.load(sys.argv[1])
except gramtag.InputError:
    print("invalid model")
"""
# assert_type fails if an expression's type is Any, as it is for a module without py.typed.
TYPED_PROGRAM = """\
from typing import assert_type

import gramtag

assert_type(gramtag.identify("text"), str)
assert_type(gramtag.predict("text").confidence, float)
assert_type(gramtag.LanguageIdentifier.load().rank("text")[0].label, str)
assert_type(gramtag.Tagger.load().tag("text").index(("word", "tag")), int)
assert_type(gramtag.Tagger.train(gramtag.read_tagged("path")).save("path"), None)
gramtag.identify(1)  # type: ignore[arg-type]
gramtag.Tagger.load().no_such_method()  # type: ignore[attr-defined]
gramtag.no_such_function()  # type: ignore[attr-defined]
"""


def run_program(*arguments):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_checkout(directory):
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, directory / "source", ignore=ignored)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    source = copy_checkout(directory)
    run_program(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", directory, source)
    shutil.rmtree(source)
    (path,) = directory.glob("*.whl")
    return path


@pytest.fixture(scope="module", params=["wheel", "git"])
def bin_directory(request, tmp_path_factory):
    """Return the bin directory of a new virtual environment that has only gramtag installed."""
    directory = tmp_path_factory.mktemp("installation")
    if request.param == "wheel":
        package = request.getfixturevalue("wheel")
    else:
        source = copy_checkout(directory)
        git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"
        for step in ["init"], ["add", "."], ["commit", "-m", "Copy"]:
            run_program(*git, *step)
        package = f"git+{source.as_uri()}"
    run_program(sys.executable, "-m", "venv", directory / "env")
    run_program(directory / "env/bin/pip", "install", package)
    shutil.rmtree(directory / "source", ignore_errors=True)
    return directory / "env/bin"


def test_wheel_contains_every_package_file_and_the_notice(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    expected = {
        path.relative_to(ROOT).as_posix()
        for path in ROOT.glob("gramtag/**/*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in names if name.startswith("gramtag/")} == expected
    assert any(name.endswith(".dist-info/licenses/gramtag/models/NOTICE") for name in names)


def test_package_has_no_dependencies(bin_directory):
    assert "Requires: \n" in run_program(bin_directory / "pip", "show", "gramtag")


def test_identifier_commands(bin_directory):
    identify, evaluate = bin_directory / "gramtag-lm", bin_directory / "gramtag-eval"
    write_file("line", "Bonjour tout le monde\n")
    assert run_program(identify, "-t", "line") == "fr Bonjour tout le monde\n"
    run_program(identify, "-b", TRAIN, "-t", TEST, "-o", "out", "--jobs", 2)
    assert run_program(evaluate, "out", GOLD) == "accuracy: 20 / 20 (100.0%)\n"


def test_tagger_commands(bin_directory):
    tag, evaluate = bin_directory / "gramtag-tag", bin_directory / "gramtag-eval"
    write_file("line", "We don't know.\n")
    assert run_program(tag, "-t", "line") == "We/PRON do/AUX n't/PART know/VERB ./PUNCT\n"
    run_program(bin_directory / "gramtag-hmm", "-b", TAGGED, "--save", "model")
    run_program(tag, "-m", "model", "-t", TAGGED_TEST, "-o", "out")
    assert "(100.0%)" in run_program(evaluate, "out", TAGGED_TEST, "--html", "page.html")
    assert Path("page.html").is_file()


def test_api_works_beside_an_unrelated_eval_module(bin_directory):
    write_file("eval.py", "raise SystemExit('the eval.py of the user was imported')\n")
    output = run_program(bin_directory / "python", write_file("program.py", API_PROGRAM), TAGGED)
    assert output.splitlines() == ["fr de", "en", "('book', 'VERB')", "the", "invalid model"]


def test_strict_mypy_sees_the_types(bin_directory):
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", bin_directory / "python"
    assert run_program(*mypy, write_file("program.py", TYPED_PROGRAM)).startswith("Success")
