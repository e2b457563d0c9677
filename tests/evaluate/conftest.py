import numpy as np
import pandas as pd
import pytest

from polarspark.simulate.worlds import generate_world


@pytest.fixture(scope="session")
def table():
    """Even users like even items and odd users odd ones; items from 30 on divide nobody."""
    rng = np.random.default_rng(0)
    truth = generate_world(80, 40, 2, 0.75, rng).truth
    users, items = np.nonzero(rng.random(truth.shape) < 0.8)
    times = 1_600_000_000 + rng.integers(0, 10**7, len(users))
    columns = {"user_id": users, "item_id": items, "rating": truth[users, items]}
    return pd.DataFrame(columns | {"timestamp": times})
