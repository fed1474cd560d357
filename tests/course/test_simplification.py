"""Removing options and unused members from source text."""

import pytest

from gramtag.course.simplification import delete_unused_members, fix_options

FUNCTION = '''\
def scale(
    value,
    factor=1,  # retained
    *,
    is_negated=False,  # deleted
):
    """Scale `value` by é. Then obey `is_negated`.

    >>> scale(2, is_negated=False)
    2
    """
    sign, product = -1, value * factor
    if is_negated and value:
        product *= sign
    return round(product, is_negated=is_negated)  # a comment
'''
SIMPLIFIED_FUNCTION = '''\
def scale(
    value,
    factor=1,  # retained
):
    """Scale `value` by é.

    >>> scale(2)
    2
    """
    product = value * factor
    return round(product)  # a comment
'''
CLASS = """\
LOW, HIGH = 0, 9


class Range:
    start: int
    label: str = ""

    def __init__(self):
        self.size, self.cache = 0, {}

    def get_end(self):
        return HIGH

    def get_label(self):
        return self.label

    def __repr__(self):
        return "range"


Range(start=1, label="one")
"""
SIMPLIFIED_CLASS = """\
HIGH = 9


class Range:
    start: int

    def __init__(self):
        self.size = 0

    def get_end(self):
        return HIGH


Range(start=1)
"""


def test_fixed_option_is_deleted_and_the_other_text_is_unchanged():
    assert fix_options(FUNCTION, {"is_negated": "False"}, {"sign": "-1"}) == SIMPLIFIED_FUNCTION


@pytest.mark.parametrize("option", [False, True])
@pytest.mark.parametrize(
    "expression", ["option and a", "option or a", "not option and a", "a if option else 'b'"]
)
def test_evaluated_condition_has_the_value_of_the_original(expression, option):
    simplified = fix_options(expression, {"option": str(option)}, {})
    assert " " not in simplified
    assert eval(simplified, {"a": "a"}) == eval(expression, {"a": "a", "option": option})


def test_unused_members_are_deleted():
    used_names = {"HIGH", ".start", ".size", ".get_end", "label"}  # `label` is not an attribute
    assert delete_unused_members(CLASS, used_names, ["Range.__repr__"]) == SIMPLIFIED_CLASS
