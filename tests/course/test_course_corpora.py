"""Kits from the courses' real data:  GRAMTAG_DATA=DIRECTORY tox -e corpora"""

import pytest
from conftest import DATA, LM, TAG, read_file, write_file
from course_fixtures import (
    LISTED_MISTAKES,
    assert_marks_measure_correctness,
    grade_solutions,
    make_kit,
)

pytestmark = pytest.mark.corpora


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_identifier_marks_measure_correctness(seed):
    make_kit("kit", LM, DATA / "lid" / "cs3245" / "input.train.txt", "--seed", seed)
    assert_marks_measure_correctness("kit", LM)


def test_tagger_marks_measure_correctness():
    paths = [DATA / "pos" / "npfl068" / f"{name}.ptg" for name in ("train", "heldout", "test")]
    make_kit("kit", TAG, write_file("texten2.ptg", "".join(map(read_file, paths))), "--seed", 1)
    outcomes = grade_solutions("kit", TAG, {"correct": [], **LISTED_MISTAKES[TAG]})
    assert outcomes.pop("correct").accuracy == 100
    for description, outcome in outcomes.items():
        assert outcome.accuracy <= 90
        assert description in outcome.feedback
