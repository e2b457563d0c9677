import pytest

import polarspark


@pytest.fixture(scope="package")
def table(spark):
    """Ratings in pandas, with ids as text. A user's id is long enough to search files for."""
    ratings = polarspark.divided_population(spark, users=150, items=60, seed=2)[0].toPandas()
    return ratings.assign(
        user_id=[f"person-{user:04}" for user in ratings["user_id"]],
        item_id=ratings["item_id"].astype(str),
    ).sample(frac=1, random_state=0)
