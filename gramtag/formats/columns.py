"""Finding the label and text columns of a table or of JSON lines, by flag or by conventional name.

If a column is ambiguous, the error names the flag that selects it.
"""

from collections.abc import Container, Sequence
from contextlib import suppress
from typing import Literal

from gramtag.errors import InputError, make_file_error
from gramtag.formats.inputs import InputOptions, InputRole
from gramtag.formats.labels import LABEL_COLUMNS, TEXT_COLUMNS
from gramtag.formats.paths import get_language_from_filename
from gramtag.formats.records import LABEL, RecordSchema

PREDICTION_COLUMNS = (LABEL, "prediction", "predicted", "predicted_label", "pred")
MAX_LISTED_COLUMNS = 20  # in an error message

type Field = Literal["label", "text"]


def resolve_columns(schema: RecordSchema, options: InputOptions, role: InputRole) -> RecordSchema:
    """Return `schema` with `label` and `text` set. One that `role` does not need may be None."""
    names = [name.strip().casefold() for name in schema.header] or [""] * schema.width
    label = None
    if role is InputRole.PREDICTIONS:
        label = next((names.index(name) for name in PREDICTION_COLUMNS if name in names), None)
    if role.has_labels and label is None:
        label = _find_column(schema, names, "label", str(options.label_column or ""), role)
    text = _find_column(schema, names, "text", str(options.text_column or ""), role)
    if schema.format == "jsonl":
        label_key, text_key = (
            None if index is None else schema.header[index] for index in (label, text)
        )
        return schema._replace(label=label_key, text=text_key, role=role)
    return schema._replace(label=label, text=text, role=role)


def resolve_directory_labels(
    schema: RecordSchema, options: InputOptions, role: InputRole
) -> RecordSchema:
    """Return `schema` labelled by its file name, unless `options.label_column` selects a column."""
    if schema.format != "labels" and options.label_column:
        return resolve_columns(schema, options, role)
    if schema.format != "labels" and not options.text_column:
        with suppress(InputError):  # if it has a label column, that must agree with its name
            schema = resolve_columns(schema, options, role)
    return schema._replace(language=get_language_from_filename(schema.path), role=role)


def make_ambiguous_column_error(schema: RecordSchema, field: Field) -> InputError:
    """Return the error that asks for the flag that selects the column of `field`."""
    names = ", ".join(map(repr, schema.header[:MAX_LISTED_COLUMNS]))
    choices = names or f"its {schema.width} columns"
    message = f"specify with --{field}-column which of {choices} is the {field}"
    return make_file_error(schema.path, message)


def _find_column(
    schema: RecordSchema, names: list[str], field: Field, flag: str, role: InputRole
) -> int | None:
    """Return the index of the column that `flag` selects, or else of a conventionally named one."""
    if flag and flag.casefold() in names:
        return _find_named_column(schema, names, field, flag)
    text_names = ["text"] if "text" in names else TEXT_COLUMNS  # "text" takes precedence
    indices = _find_indices(names, LABEL_COLUMNS if field == "label" else text_names)
    # One flag serves all of a command's files. JSON has no numbered fields, and predictions need
    # not have gold's columns, so there the flag may be meant for another file.
    may_ignore_flag = role is InputRole.PREDICTIONS or (flag.isdecimal() and not schema.width)
    if flag.isdecimal() and (int(flag) - 1 in indices or not indices):
        indices = [int(flag) - 1] if 0 < int(flag) <= len(names) else []
    elif flag and not may_ignore_flag:
        raise make_ambiguous_column_error(schema, field)
    is_required = field == "label" or role.needs_texts
    if len(indices) > 1 or (is_required and not indices):
        raise make_ambiguous_column_error(schema, field)
    return indices[0] if indices else None


def _find_named_column(schema: RecordSchema, names: list[str], field: Field, name: str) -> int:
    """Return the index of the column `name`. Case matters only if several columns match."""
    indices = _find_indices(names, [name.casefold()])
    if len(indices) > 1:
        indices = _find_indices(schema.header, [name])
    if len(indices) != 1:
        raise make_ambiguous_column_error(schema, field)
    return indices[0]


def _find_indices(names: Sequence[str], candidates: Container[str]) -> list[int]:
    return [index for index, name in enumerate(names) if name in candidates]
