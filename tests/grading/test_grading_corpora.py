"""Grading on the course's real data:  GRAMTAG_DATA=DIRECTORY tox -e corpora"""

import os

import pytest
from conftest import DATA, ROOT
from grading_fixtures import (
    run_grader,
)

pytestmark = pytest.mark.corpora


def test_this_checkout_has_a_perfect_score_on_the_course_data():
    training, test, gold = (
        DATA / "lid" / "cs3245" / f"input.{name}.txt" for name in ("train", "test", "correct")
    )
    os.mkdir("class")
    os.symlink(ROOT, "class/gramtag")
    assert (
        "gramtag,ok,20,20,100.0," in run_grader(data=("-b", training, "-t", test, gold)).gradebook
    )
