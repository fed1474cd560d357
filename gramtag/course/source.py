"""Generating the reference solution and the starter code from the source text of the scripts.

A script's constants and assignment functions need only the standard library. A generated file
contains those of them that its `main` uses, without the options that the assignment fixes.
"""

import ast
import re
import sys
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from gramtag.course.simplification import LINE_WIDTH, delete_unused_members, fix_options
from gramtag.errors import make_file_error
from gramtag.formats.reading import read_chunks

SCRIPT_DIRECTORY = Path(__file__).parents[2]  # a checkout, or site-packages
START_MARKER, END_MARKER = "# === Constants ===", "# === Entry points ==="
LINTER_COMMENT = re.compile(r" *# noqa.*")

type Program = dict[str, str]  # source text by file name


class ScriptTemplate(NamedTuple):
    """How to generate a file from the script of the same name. A method is named `Class.method`."""

    file_name: str
    docstring: str
    # The functions that students write, each with a comment for its stub. The starter code retains
    # the names that these comments quote in backticks.
    hints: Mapping[str, str]
    options: Mapping[str, str]  # the variables that always have their default, with that value
    replacements: Mapping[str, str]  # expressions, each with an equivalent in the assignment
    omitted: Collection[str] = ()  # the unneeded methods that a search for their names would retain
    main: str = ""  # the file handling and the command line, starting with their imports


class _Statement(NamedTuple):
    node: ast.stmt
    text: str
    starts_paragraph: bool  # True if a blank line or a comment precedes it


def generate_program(templates: Sequence[ScriptTemplate], is_starter: bool) -> Program:
    """Return the reference solution or the starter code. A file may import the earlier ones."""
    program: Program = {}
    used_names: set[str] = set()
    for template in reversed(templates):
        source = LINTER_COMMENT.sub("", _read_assignment(template.file_name, templates))
        source = fix_options(source, template.options, template.replacements)
        main = _split_statements(template.main)
        used_names |= {name for statement in main for name in _iter_used_names(statement.node)}
        if is_starter:
            source = _insert_stubs(source, template)
            for code in *template.hints, *re.findall("`(.*?)`", " ".join(template.hints.values())):
                used_names.update(_iter_used_names(ast.parse(code).body[0]))
        statements = _delete_unused_code(source, used_names, template.omitted)
        text = _format_module([*statements, *main], used_names)
        program[template.file_name] = f'"""{template.docstring}"""\n\n{text}'
    return dict(reversed(program.items()))


def load_assignment(templates: Sequence[ScriptTemplate]) -> ModuleType:
    """Execute the scripts' assignment functions, with all their options, in one new namespace."""
    module, file_names = ModuleType("reference"), [template.file_name for template in templates]
    for file_name in file_names:
        tree = ast.parse(_read_assignment(file_name, templates))
        tree.body = [node for node in tree.body if f"{_get_module_name(node)}.py" not in file_names]
        exec(compile(tree, file_name, "exec"), vars(module))
        setattr(module, Path(file_name).stem, module)  # in place of the deleted import
    return module


def list_stub_messages(templates: Sequence[ScriptTemplate]) -> list[str]:
    """Return the message of each NotImplementedError in the starter code."""
    return [
        _format_stub_message(name, template) for template in templates for name in template.hints
    ]


def _format_stub_message(function_name: str, template: ScriptTemplate) -> str:
    return f"write {function_name} in {template.file_name}"


def _read_assignment(file_name: str, templates: Sequence[ScriptTemplate]) -> str:
    """Return a script's constants and assignment functions, and its imports except gramtag's."""
    module_names = {*sys.stdlib_module_names, *(Path(item.file_name).stem for item in templates)}
    path = SCRIPT_DIRECTORY / file_name
    source = "\n".join("".join(read_chunks(path, "utf-8")).splitlines())
    header, _, remainder = source.partition(START_MARKER)
    assignment, end_marker, _ = remainder.partition(END_MARKER)
    if not end_marker:
        message = f"expected gramtag's script, with the lines {START_MARKER!r} and {END_MARKER!r}"
        raise make_file_error(path, message)
    imports = [
        text
        for node, text, _ in _split_statements(header)
        if _get_module_name(node) in module_names
    ]
    return "\n".join([*imports, assignment])


def _get_module_name(node: ast.stmt) -> str | None:
    """Return the top-level module that `node` imports, or None if it is not an import."""
    match node:
        case ast.Import(names=[ast.alias(name=name)]) | ast.ImportFrom(module=str(name)):
            return name.partition(".")[0]
    return None


def _get_start_index(node: ast.stmt) -> int:
    """Return the index of the first line of `node`, including its decorators."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1


def _split_statements(source: str) -> list[_Statement]:
    """Return the top-level statements of `source`, without the comment lines between them."""
    lines = source.split("\n")
    statements, previous_end = [], None
    for node in ast.parse(source).body:
        start, end = _get_start_index(node), node.end_lineno
        statements.append(_Statement(node, "\n".join(lines[start:end]), start != previous_end))
        previous_end = end
    return statements


def _iter_functions(
    body: list[ast.stmt], prefix: str = ""
) -> Iterator[tuple[str, ast.FunctionDef]]:
    for node in body:
        if isinstance(node, ast.FunctionDef):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _iter_functions(node.body, f"{node.name}.")


def _insert_stubs(source: str, template: ScriptTemplate) -> str:
    """Replace the bodies that students write, after their docstrings."""
    functions = dict(_iter_functions(ast.parse(source).body))
    if missing_names := template.hints.keys() - functions.keys():
        path = SCRIPT_DIRECTORY / template.file_name
        raise make_file_error(path, f"the assignment has no function {min(missing_names)}")
    lines = source.split("\n")
    for name, node in reversed(functions.items()):  # so that the earlier line numbers stay valid
        if name in template.hints:
            docstring = node.body[0]
            indent = " " * docstring.col_offset
            comment = textwrap.wrap(template.hints[name], LINE_WIDTH - len(f"{indent}# "))
            lines[docstring.end_lineno : node.end_lineno] = [
                *(f"{indent}# {line}" for line in comment),
                f'{indent}raise NotImplementedError("{_format_stub_message(name, template)}")',
            ]
    return "\n".join(lines)


def _iter_used_names(statement: ast.stmt) -> Iterator[str]:
    """Yield the names that `statement` reads. For `HMM.count`, these are HMM, .count and count."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                yield name
            case ast.Attribute(attr=name, ctx=ast.Load()):
                yield from (f".{name}", name)


def _list_defined_names(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    names = [name for name in ast.walk(node) if isinstance(name, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _delete_unused_code(
    source: str, used_names: set[str], omitted: Collection[str]
) -> list[_Statement]:
    """Return the code of `source` that `used_names` need, and add the names that it uses."""
    while True:
        reached_names = set(used_names)
        statements = _select_statements(_split_statements(source), reached_names)
        text = _format_module(statements, reached_names)
        source = delete_unused_members(text, reached_names, omitted)
        if source == text:
            used_names |= reached_names
            return statements


def _select_statements(statements: list[_Statement], used_names: set[str]) -> list[_Statement]:
    """Return the imports, and the definitions that `used_names` reach. Add the names they use."""
    while True:
        selected = [
            statement
            for statement in statements
            if _get_module_name(statement.node)
            or not used_names.isdisjoint(_list_defined_names(statement.node))
        ]
        names = {name for node, *_ in selected for name in _iter_used_names(node)}
        if names <= used_names:
            return selected
        used_names |= names


def _format_module(statements: list[_Statement], used_names: set[str]) -> str:
    """Return the imports of `used_names` in the conventional order, and then the definitions."""
    imports: list[tuple[bool, bool, str]] = []
    text, follows_block = "", False
    for node, statement_text, starts_paragraph in statements:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [alias for alias in node.names if alias.name in used_names]
            is_local = _get_module_name(node) not in sys.stdlib_module_names
            if node.names:
                imports.append((is_local, isinstance(node, ast.ImportFrom), ast.unparse(node)))
        else:
            is_block = isinstance(node, ast.FunctionDef | ast.ClassDef | ast.If)
            blank_line_count = 2 if is_block or follows_block else int(starts_paragraph or not text)
            text += "\n" * blank_line_count + statement_text + "\n"
            follows_block = is_block
    groups = groupby(sorted(imports), key=itemgetter(0))
    return "\n".join("".join(f"{line}\n" for *_, line in group) for _, group in groups) + text
