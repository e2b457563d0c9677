"""The worked examples of the lectures, through the model that uses them."""

import numpy as np
import pytest

from polarspark.kernels.recommend.scorers import Neighbours
from polarspark.kernels.similarity import Similarity
from tests.planted import LECTURE, as_users

USERS = as_users((LECTURE - 3) / 2)


def model(measure):
    return Neighbours(USERS.ratings, USERS.keys, Similarity(measure, zero=-1.5), neighbours=2)


@pytest.mark.parametrize(
    ("measure", "a_to_b", "a_to_c"),
    [
        ("jaccard", 1 / 5, 2 / 4),
        ("cosine", 0.380, 0.322),
        ("rounded", 1 / np.sqrt(6), 0),
        ("centred", 0.092, -0.559),
    ],
)
def test_similarity_of_user_a(measure, a_to_b, a_to_c):
    assert model(measure).similarities(USERS)[0, :3] == pytest.approx([0, a_to_b, a_to_c], abs=5e-4)


def test_a_user_who_rates_everything_alike_has_no_centred_taste():
    assert not model("centred").similarities(USERS)[3].any()


def test_relevance_is_similarity_times_liking():
    scorer = model("jaccard")
    scores = (scorer.profile(USERS[:1]) @ scorer.weights).toarray()[0]
    assert scores == pytest.approx([1 / 5, 1 / 5, 1 / 10, 0, 1 / 4, 1 / 2, 0])
