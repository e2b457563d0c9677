import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from polarspark.kernels.divides.blocs import find_blocs
from tests.planted import as_users


def answers(opinions, rng, levels=5):
    noisy = (opinions + rng.normal(0, 0.4, opinions.shape)).clip(-1, 1)
    cells = np.sign(noisy) if levels == 2 else np.rint(2 * noisy) / 2
    return np.where(rng.random(cells.shape) < 0.8, cells, np.nan)


def blocs_of(matrix, count=None, are_clicks=False):
    users = as_users(matrix)
    blocs = find_blocs(users, are_clicks=are_clicks, count=count, min_votes=7, seed=0)
    return blocs, blocs and blocs.of(users)


@pytest.mark.parametrize("levels", [2, 5])
@pytest.mark.parametrize("shape", ["normal", "uniform", "exponential"])
def test_a_continuum_is_one_bloc(shape, levels):
    rng = np.random.default_rng(0)
    place = getattr(rng, shape)(size=(600, 1))
    opinions = (place - place.mean()) / place.std() * rng.normal(0, 0.5, 30)
    blocs, found = blocs_of(answers(opinions + rng.normal(0, 0.3, 30), rng, levels))
    assert (len(blocs), set(found)) == (1, {0})


@pytest.mark.parametrize("count", [2, 3, 8])
def test_planted_groups_are_counted_and_found(count):
    rng = np.random.default_rng(count)
    group = np.arange(480) % count
    blocs, found = blocs_of(answers(rng.choice([-0.7, 0.7], (count, 40))[group], rng))
    assert (len(blocs), blocs.are_apart) == (count, True)
    assert adjusted_rand_score(group, found) > 0.98


def test_groups_are_found_in_clicks():
    group, topic = np.arange(450) % 3, np.arange(120) % 3
    chance = np.where(group[:, None] == topic, 0.4, 0.05)
    clicked = np.random.default_rng(0).random(chance.shape) < chance
    _, found = blocs_of(np.where(clicked, 1, np.nan), are_clicks=True)
    assert adjusted_rand_score(group, found) > 0.95


def test_blocs_that_are_asked_for_are_not_called_apart_and_few_votes_get_none():
    rng = np.random.default_rng(0)
    matrix = answers(rng.normal(size=(300, 1)) * rng.normal(0, 0.4, 20), rng)
    matrix[:10, 6:] = np.nan
    blocs, found = blocs_of(matrix, count=3)
    assert (len(blocs), blocs.are_apart) == (3, False)
    assert np.flatnonzero(found < 0).tolist() == list(range(10))
    assert list(np.bincount(found[10:])) == sorted(np.bincount(found[10:]), reverse=True)


@pytest.mark.parametrize("are_clicks", [False, True])
def test_unanimity_is_one_bloc_and_a_few_voters_are_none(are_clicks):
    assert len(blocs_of(np.ones((20, 10)), are_clicks=are_clicks)[0]) == 1
    assert len(blocs_of(np.ones((20, 10)), 3, are_clicks)[0]) == 1
    assert blocs_of(np.ones((3, 10)), are_clicks=are_clicks)[0] is None
