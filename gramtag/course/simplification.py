"""Removing from a script's source text the options and members that an assignment does not use.

The rules edit the text at the positions of syntax nodes, which preserves comments and formatting.
"""

import ast
import re
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from functools import partial
from itertools import accumulate

DELETED = "\0"  # stands for a deleted node, until its line or its separator is removed too
DELETED_WITH_SEPARATOR = re.compile(
    r"(?:(?<=\n)\n)?^ *\0,?(?: *#.*)?\n(?=\n)"  # a whole paragraph
    r"|^ *\0,?(?: *#.*)?\n"  # a line
    r"|, \0|\0, ",
    re.MULTILINE,
)
EMPTY_KEYWORD_ONLY_SECTION = re.compile(r"^ *\*,\n(?= *\))", re.MULTILINE)
WRAPPED_SIGNATURE = re.compile(r"^( *def .*\()\n *(.*)\n *(\).*)", re.MULTILINE)
LINE_WIDTH = 100

type Edit = tuple[ast.AST, ast.AST, str]  # the first node, the last node, and their replacement
type Rule = Callable[[_Source, ast.AST], Iterator[Edit]]  # yields the edits within one node


class _Source:
    """Source text, which can be indexed by the positions of its nodes."""

    def __init__(self, text: str) -> None:
        self.data = text.encode()  # the columns of nodes count bytes
        self._line_starts = [0, *accumulate(map(len, self.data.splitlines(keepends=True)))]

    def get_span(self, first: ast.AST, last: ast.AST) -> tuple[int, int]:
        """Return the offsets of the start of `first` and of the end of `last`."""
        start, end = vars(first), vars(last)
        return (
            self._line_starts[start["lineno"] - 1] + start["col_offset"],
            self._line_starts[end["end_lineno"] - 1] + end["end_col_offset"],
        )

    def get_text(self, node: ast.AST) -> str:
        """Return the source text of `node`."""
        return self.data[slice(*self.get_span(node, node))].decode()


def fix_options(text: str, options: Mapping[str, str], replacements: Mapping[str, str]) -> str:
    """Return `text` with each expression of `options` and `replacements` replaced by its value.

    Their parameters and assignments are deleted, and constant conditions are evaluated. An option
    has its default value, so an argument that passes it is deleted too.

    >>> fix_options("def f(a, b=False): return g(a, b) if not b else h(a)", {"b": "False"}, {})
    'def f(a): return g(a)'
    """
    values = {**options, **replacements}
    for rule in (
        partial(_delete_parameters, values),
        partial(_delete_assignments, values.__contains__),
        partial(_replace_expressions, replacements),
        partial(_delete_arguments, options),
        partial(_replace_expressions, values),
        partial(_delete_documentation, options),
        _evaluate_conditions,
    ):
        text = _apply_rule(text, rule)
    return WRAPPED_SIGNATURE.sub(_unwrap_signature, text)


def delete_unused_members(text: str, used_names: Container[str], omitted: Container[str]) -> str:
    """Return `text` without the methods, attributes and constants that are not in `used_names`.

    An attribute's name there starts with a dot. Special methods are called implicitly, so they are
    deleted only if they are in `omitted`.
    """
    unused_fields = set()

    def delete_members(source: _Source, node: ast.AST) -> Iterator[Edit]:
        if not isinstance(node, ast.ClassDef):
            return
        for member in node.body:
            match member:
                case ast.FunctionDef(name=name):
                    is_used = f".{name}" in used_names or name.startswith("__")
                    if not is_used or f"{node.name}.{name}" in omitted:
                        yield member, member, DELETED
                case ast.AnnAssign(target=ast.Name(id=name)) if f".{name}" not in used_names:
                    unused_fields.add(name)
                    yield member, member, DELETED

    def delete_field_arguments(source: _Source, node: ast.AST) -> Iterator[Edit]:
        if isinstance(node, ast.keyword) and node.arg in unused_fields:
            yield node, node, DELETED

    def is_unused(target: str) -> bool:
        name = target.removeprefix("self.")
        return name.isidentifier() and not (target in used_names or f".{name}" in used_names)

    for rule in delete_members, delete_field_arguments, partial(_delete_assignments, is_unused):
        text = _apply_rule(text, rule)
    return text


def _unwrap_signature(match: re.Match[str]) -> str:
    line = "".join(match.groups())
    return line if len(line) <= LINE_WIDTH and "#" not in line else match[0]


def _apply_rule(text: str, rule: Rule) -> str:
    """Apply `rule` until `text` no longer changes. Of overlapping edits, the outermost is first."""
    while True:
        source = _Source(text)
        edits = [
            (*source.get_span(first, last), replacement)
            for node in ast.walk(ast.parse(text))
            for first, last, replacement in rule(source, node)
        ]
        if not edits:
            return text
        chunks, offset = [], 0
        for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= offset:
                chunks += [source.data[offset:start].decode(), replacement]
                offset = end
        text = DELETED_WITH_SEPARATOR.sub("", "".join(chunks) + source.data[offset:].decode())
        text = EMPTY_KEYWORD_ONLY_SECTION.sub("", text)


def _delete_parameters(names: Container[str], source: _Source, node: ast.AST) -> Iterator[Edit]:
    """Delete the parameters in `names` that have a default."""
    if isinstance(node, ast.arguments):
        positional = zip(reversed(node.args), reversed(node.defaults), strict=False)
        keyword_only = zip(node.kwonlyargs, node.kw_defaults, strict=True)
        for parameter, default in (*positional, *keyword_only):
            if default and parameter.arg in names:
                yield parameter, default, DELETED


def _delete_arguments(options: Container[str], source: _Source, node: ast.AST) -> Iterator[Edit]:
    """Delete the keyword arguments, and a last positional one, that are in `options`."""
    if isinstance(node, ast.Call):
        arguments = [(argument, argument) for argument in node.args[1:][-1:]]
        for argument, value in [*arguments, *((item, item.value) for item in node.keywords)]:
            if source.get_text(value) in options:
                yield argument, argument, DELETED


def _delete_assignments(
    is_deleted: Callable[[str], bool], source: _Source, node: ast.AST
) -> Iterator[Edit]:
    """Delete an assignment, or the parts of a parallel one, whose targets satisfy `is_deleted`."""
    match node:
        case ast.Assign(targets=[target], value=value):
            targets = target.elts if isinstance(target, ast.Tuple) else [target]
            deletions = [is_deleted(source.get_text(item)) for item in targets]
            if all(deletions):
                yield node, node, DELETED
            elif any(deletions) and isinstance(value, ast.Tuple):
                index = deletions.index(True)
                for item in targets[index], value.elts[index]:
                    yield item, item, DELETED


def _replace_expressions(
    values: Mapping[str, str], source: _Source, node: ast.AST
) -> Iterator[Edit]:
    is_read = isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store)
    if is_read and (value := values.get(source.get_text(node))):
        yield node, node, value


def _delete_documentation(
    options: Collection[str], source: _Source, node: ast.AST
) -> Iterator[Edit]:
    """Delete a docstring's later sentences about `options`, and its examples' uses of them."""
    if options and isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
        names, docstring = "|".join(map(re.escape, options)), node.body[0]
        pattern = rf"(?<=\.) [^.\n]*`(?:{names})`[^.\n]*\.|, (?:{names})=\w+"
        text, match_count = re.subn(pattern, "", source.get_text(docstring))
        if match_count:
            yield docstring, docstring, text


def _evaluate_conditions(source: _Source, node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=ast.Constant(value=value)):
            yield node, node, str(not value)
        case ast.BoolOp(op=operator, values=[ast.Constant(value=value) as first, second]):
            is_decided = bool(value) == isinstance(operator, ast.Or)
            yield node, node, source.get_text(first if is_decided else second)
        case ast.IfExp(test=ast.Constant(value=value), body=if_true, orelse=if_false):
            yield node, node, source.get_text(if_true if value else if_false)
        case ast.If(test=ast.Constant(value=value), orelse=[]) if not value:
            yield node, node, DELETED
