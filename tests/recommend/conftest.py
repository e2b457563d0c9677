from functools import cache

import pytest

import polarspark


@pytest.fixture(scope="package")
def world(spark):
    """Ratings, items and each user's seen items. Item 999 is unrated; user 999 saw all but two."""
    ratings, items = polarspark.divided_population(spark, users=120, items=72, seed=3)
    heavy = spark.createDataFrame([(999, item, 4.0) for item in range(3, 73)], ratings.schema)
    new = spark.createDataFrame([(999, "Country view of taxes, part 1", "Taxes")], items.schema)
    ratings, seen = ratings.union(heavy), {}
    for user, item, _ in ratings.collect():
        seen.setdefault(user, set()).add(item)
    with polarspark.workspace():
        yield ratings, items.union(new), seen


@pytest.fixture(scope="package")
def fitted(world):
    @cache
    def fit(model, **options):
        small = {"rank": 6, "iterations": 2, "solver": "arrow", "objective": "ranking"}
        return polarspark.fit(world[0], model, items=world[1], **small | options)

    return fit
