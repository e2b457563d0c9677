import numpy as np
import pytest
from scipy.stats import kurtosis

from polarspark.kernels.polarization import measures
from polarspark.scale import Scale

STARS = Scale(1, 5, 5)
# Two camps, flat, unanimous, lopsided.
COUNTS = np.array([[5, 0, 0, 0, 5], [2, 2, 2, 2, 2], [0, 0, 0, 9, 0], [2, 1, 1, 0, 6]], dtype=float)


@pytest.mark.parametrize(
    ("name", "on_paper"),
    [
        ("variance", [4, 2, 0, 16.5 - 3.7**2]),
        ("victor", [0.5, 0.6, 0, 0.4]),
        ("morales", [1, 0.75, 0, 0.7 * (5 - 4 / 3) / 4]),
        ("ndfu", [1, 0, 0, 1 / 6]),
        # The lopsided layers: 00001 (weight 0.4, A = 1), 10001 (0.2, A = -1), and 11101 (0.4),
        # which has three unimodal and three bimodal triples: A = (9 - 12) / 18 * 1/4.
        ("van_der_eijk", [1, 0.5, 0, (1 - (0.4 - 0.2 - 0.4 / 24)) / 2]),
        ("matakos", [2, 1.3, np.nan, -kurtosis([1, 1, 2, 3, 5, 5, 5, 5, 5, 5])]),
    ],
)
def test_values_worked_out_on_paper(name, on_paper):
    np.testing.assert_allclose(measures.rival_measures(STARS)[name](COUNTS), on_paper, atol=1e-12)


def test_gap():
    np.testing.assert_allclose(measures.gap(COUNTS, STARS), [1, 0.75, 0, (5 - 4 / 3) / 4])


def test_abisheva_compares_with_the_other_items():
    # On each side the logarithms are 0, 0 and a: z is -1/sqrt(2) or sqrt(2).
    counts = np.array([[1, 1], [1, 1], [10, 100], [0, 500]], dtype=float)
    np.testing.assert_allclose(measures.abisheva(counts), [0, 0, np.sqrt(2), 0])
    assert measures.abisheva(counts[:1]).tolist() == measures.abisheva(counts[3:]).tolist() == [0]


@pytest.mark.parametrize("levels", [2, 3, 4, 11])
def test_two_equal_camps_beat_unanimity_on_every_scale(levels):
    counts = np.zeros((2, levels))
    counts[0, [0, -1]], counts[1, 0] = 50, 100
    rivals = measures.rival_measures(Scale(0, 1, levels))
    for name in ("variance", "victor", "morales", "van_der_eijk"):
        camps, unanimous = rivals[name](counts)
        assert camps > unanimous == pytest.approx(0)
