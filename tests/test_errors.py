import pickle

import pytest

from polarspark import InputError


@pytest.mark.parametrize(
    ("written", "in_the_library"),
    [
        ("Pass --scale 0.5:5.", 'Pass scale="0.5:5".'),
        ("Pass --scale MIN:MAX, or --missing -1.", 'Pass scale="MIN:MAX", or missing=-1.'),
        ("Use `--solver arrow`.", 'Use solver="arrow".'),
        ("--half-life needs times.", "half_life= needs times."),
        ("Try --columns user=a,item=b; or not.", 'Try columns="user=a,item=b"; or not.'),
        ("a--b.csv is empty.", "a--b.csv is empty."),
    ],
)
def test_a_message_has_flags_for_the_command_and_keywords_for_the_library(written, in_the_library):
    error = pickle.loads(pickle.dumps(InputError(written)))
    assert str(error) == in_the_library
    assert error.with_flags() == written.replace("`", "")
