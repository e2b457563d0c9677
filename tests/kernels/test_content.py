from math import log

import numpy as np
import pytest
from scipy import sparse

from polarspark.kernels.recommend.content import inverse_weights, term_weights

COUNTS = sparse.csr_matrix(np.array([[4.0, 1, 0], [0, 2, 0], [0, 1, 0], [0, 0, 1], [0, 0, 3]]))


@pytest.mark.parametrize(
    ("variant", "k", "expected"),
    [
        ("binary", 0.5, [1, 1]),
        ("raw", 0.5, [4, 1]),
        ("log", 0.5, [1 + log(4), 1]),
        ("double", 0.5, [1, 0.625]),
        ("double", 0.2, [1, 0.4]),
    ],
)
def test_term_weights_of_the_first_item(variant, k, expected):
    assert term_weights(COUNTS, variant, k)[:2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("unary", [1, 1]),
        ("plain", [log(5), log(5 / 3)]),
        ("smooth", [log(6), log(8 / 3)]),
        ("max", [log(4), log(2)]),
        ("probabilistic", [log(4), 0]),
    ],
)
def test_inverse_weights_of_the_first_item(variant, expected):
    assert inverse_weights(COUNTS, variant)[:2] == pytest.approx(expected)
