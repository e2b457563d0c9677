"""Small inputs for the tests of what ratings mean."""

import csv
import io

from polarspark.io.ratings.reader import load_ratings
from polarspark.options.ratings import RatingsOptions


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def load_rows(spark, folder, rows, **options):
    path = folder / "input.csv"
    path.write_text(as_csv(rows), encoding="utf-8", newline="")
    return load_ratings(spark, path, RatingsOptions.checked(options))


def by_pair(frame):
    return {(row[0], row[1]): row[2] for row in frame.collect()}
