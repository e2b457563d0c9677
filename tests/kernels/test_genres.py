import pyarrow as pa
import pytest

from polarspark.kernels.text.genres import genre_lists


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_genres_are_lower_case_distinct_and_in_order(kind):
    texts = [" War | COMÉDIE|war|", None, "(No Genres Listed)", "", "Film Noir", "Film Noir"]
    expected = [["war", "comédie"], [], [], [], ["film noir"], ["film noir"]]
    assert genre_lists(pa.array(texts, kind)).to_pylist() == expected
