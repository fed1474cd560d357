"""The valid values of a model's settings, whether they come from an option, a call or a file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gramtag.errors import InputError


class NumberSpec(NamedTuple):
    """The type, inclusive range and help text of a numeric setting."""

    value_type: type[float]
    minimum: float
    maximum: float
    help: str
    none_keyword: str | None = None  # stands for None on the command line, if None is valid


# By setting name. The specification of a Boolean setting is its help text.
type SettingSpecs = Mapping[str, str | NumberSpec]


def validate_setting_values(values: Mapping[str, Any], specs: SettingSpecs) -> None:
    """Raise InputError if one of `values` has the wrong type or is out of range."""
    for name, spec in specs.items():
        value = values[name]
        if isinstance(spec, str):
            if value not in (True, False):
                raise InputError(f"{name} must be True or False, not {value!r}")
        elif value is not None or not spec.none_keyword:
            is_number = isinstance(value, (int, spec.value_type))
            if not (is_number and spec.minimum <= value <= spec.maximum):
                constraint = f"from {spec.minimum} to {spec.maximum}"
                if spec.value_type is int and not is_number:
                    constraint = f"an integer {constraint}"
                raise InputError(f"{name} must be {constraint}, not {value!r}")
