import pytest

import polarspark
from polarspark.io.small_tables import load_discovery, load_groups, load_items


@pytest.mark.parametrize(
    ("load", "text", "expected"),
    [
        (
            load_items,
            'movieId,title,genres\n007,"Dr. No, or ""Yes""",Action|Spy\n',
            [("007", 'Dr. No, or "Yes"', "Action|Spy", None)],
        ),
        (
            load_items,
            "1::Jaws, again (1975)::Horror\n2::Up::Family\n",
            [("1", "Jaws, again (1975)", "Horror", None), ("2", "Up", "Family", None)],
        ),
        (load_discovery, "User ID;Discovery\nann;0,5\nbo;30%\n", [("ann", 0.5), ("bo", 0.3)]),
        (load_groups, "user_id,group_id\n1,a\n1,a\n,b\n", [("a", "1"), ("b", None)]),
    ],
    ids=["movies.csv", "movies.dat", "discovery", "groups"],
)
def test_small_tables(spark, tmp_path, load, text, expected):
    (tmp_path / "table.txt").write_text(text)
    with polarspark.workspace():
        assert sorted(map(tuple, load(spark, tmp_path / "table.txt").frame.collect())) == expected
