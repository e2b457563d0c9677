import pickle

import pytest

from polarspark import InputError
from polarspark.redaction import without_passwords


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


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("ftp://ann:pw@host/a.csv", "ftp://ann:***@host/a.csv"),
        ("s3a://KEY:ab/c+d@e@bucket/a", "s3a://KEY:***@bucket/a"),
        ("ftp://:pw@a,ftp://b:pw@c", "ftp://:***@a,ftp://b:***@c"),
        ("jdbc:x://h:5432/d?user=a&password=pw&b=1", "jdbc:x://h:5432/d?user=a&password=***&b=1"),
        ("https://h/a?sv=1&sig=x%2F and so on", "https://h/a?sv=1&sig=*** and so on"),
        ("hdfs://host:8020/ann@work/a.csv", None),
        ("abfss://container@account/a.csv", None),
        ("ratings/key=3/a.csv: 5 rows", None),
    ],
)
def test_a_password_in_a_url_is_hidden(url, shown):
    assert without_passwords({"paths": [url], "n": 1}) == {"paths": [shown or url], "n": 1}
    assert InputError(f"{url} is empty.").with_flags() == f"{shown or url} is empty."
