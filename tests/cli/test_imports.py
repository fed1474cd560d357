"""The dependencies of the scripts and the package."""

import ast
import graphlib
import subprocess
import sys

import pytest
from cli_cases import SCRIPTS
from conftest import EVAL, GOLD, LM, ROOT, TAG, TEST, TRAIN, read_file

PACKAGE_FILES = sorted(ROOT.glob("gramtag/**/*.py"))
POSIX_ONLY_MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "termios"}
RESTRICTED_MODULES = {"pickle", "marshal", *(script.removesuffix(".py") for script in SCRIPTS)}
ALLOWED_RESTRICTED_IMPORTS = {TAG: {"HMM"}, "gramtag/__init__.py": {"algorithms_2"}}
SUBPACKAGES = {path.parent.name for path in ROOT.glob("gramtag/*/__init__.py")}
ALLOWED_DEPENDENCIES = {
    "identifier": {"formats"},
    "tagger": {"formats"},
    "scoring": {"formats"},
    "experiments": SUBPACKAGES,
    "course": {"formats"},
    "grading": {"formats", "scoring"},
    "sniffing": {"formats"},
    "__init__": {"formats", "identifier"},
    "cli": SUBPACKAGES,
}


def test_the_assignment_command_needs_no_site_packages_or_environment():
    python = [sys.executable, "-S", "-E"]
    subprocess.run([*python, ROOT / LM, "-b", TRAIN, "-t", TEST, "-o", "out"], check=True)
    score = subprocess.check_output([*python, ROOT / EVAL, "out", GOLD], text=True)
    assert score == "accuracy: 20 / 20 (100.0%)\n"


def list_imports(nodes):
    """Return the dotted names that `nodes` import. `from a import b` gives both a and a.b."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update([node.module], (f"{node.module}.{alias.name}" for alias in node.names))
    return names


@pytest.fixture(scope="module")
def syntax_trees():
    paths = [*map(ROOT.joinpath, SCRIPTS), *PACKAGE_FILES]
    return {path.relative_to(ROOT).as_posix(): ast.parse(read_file(path)) for path in paths}


def test_posix_only_modules_are_imported_lazily(syntax_trees):
    for path, tree in syntax_trees.items():
        assert not list_imports(tree.body) & POSIX_ONLY_MODULES, path


def test_scripts_and_unsafe_serializers_are_not_imported(syntax_trees):
    for path, tree in syntax_trees.items():
        restricted_imports = list_imports(ast.walk(tree)) & RESTRICTED_MODULES
        assert restricted_imports <= ALLOWED_RESTRICTED_IMPORTS.get(path, set()), path


def test_import_graph_is_acyclic(syntax_trees):
    trees = {
        path.removesuffix(".py").replace("/", "."): tree
        for path, tree in syntax_trees.items()
        if path not in SCRIPTS
    }
    graph = {name: list_imports(ast.walk(tree)) & trees.keys() for name, tree in trees.items()}
    for name, imports in graph.items():
        layer = name.split(".")[1]
        dependencies = {module.split(".")[1] for module in imports} & SUBPACKAGES
        assert dependencies <= {layer, *ALLOWED_DEPENDENCIES.get(layer, ())}, name
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
