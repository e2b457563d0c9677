import numpy as np
import pandas as pd
import pytest

PRAISE, BLAME = ["great", "moving", "superb", "clever"], ["awful", "dull", "clumsy", "tedious"]


@pytest.fixture(scope="session")
def review_table():
    """600 simulated reviews of 30 films. The first ten films split their audience."""
    rng = np.random.default_rng(0)
    film = np.arange(600) % 30
    liked = rng.random(600) < np.select([film < 10, film < 20], [0.5, 0.97], 0.03)
    texts = [
        " ".join([*rng.choice(PRAISE if up else BLAME, 3), *rng.choice(["the", "plot", "cast"], 4)])
        for up in liked
    ]
    return pd.DataFrame(
        {
            "review_id": np.arange(600),
            "item_id": [f"{each:03}" for each in film],
            "rating": np.where(liked, rng.integers(9, 11, 600), rng.integers(1, 3, 600)),
            "genres": np.array(["Drama", "Drama|Comedy", ""])[film % 3],
            "text": texts,
        }
    )
