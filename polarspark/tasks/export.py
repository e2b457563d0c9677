"""The export job: an ALS model's vectors, as tables for a vector database."""

from pyspark.sql import functions as F

from polarspark.options.updating import ExportJob
from polarspark.report.page import Section
from polarspark.report.tables import Table
from polarspark.tasks.harness.models import note_model, stored_model
from polarspark.tasks.harness.run import Run

_HOW_TO_SEARCH = (
    "Index item_factors for the inner product, not the cosine, and query it with a user's row of "
    "user_factors. The database does not know what a user has rated, nor about the dial, so leave "
    "out the rated items yourself and pass the rest to the rerank job for the dial. Export both "
    "tables again after every refit: vectors of two fits do not match."
)


def run(run: Run, options: ExportJob) -> None:
    model = stored_model(run, options.load)
    with run.stage("export"):
        frames = {"item_factors": model.item_factors, "user_factors": model.user_factors}
        tables = {name: run.write(name, frame) for name, frame in frames.items()}
    is_zero = (F.array_min("factors") == 0) & (F.array_max("factors") == 0)
    (n_items, zero_items), (n_users, zero_users) = (
        table.agg(F.count("*"), F.count(F.when(is_zero, 1))).collect()[0]
        for table in tables.values()
    )
    rank, offset, stretch = model.options.rank, model.ranker.offset, model.ranker.stretch
    run.facts["factors"] = {"rank": rank, "offset": offset, "stretch": stretch}
    meaning = "It only ranks the items."
    if model.predicts_ratings:
        meaning = f"The predicted rating is {offset:g} + {stretch:g} times that."
    run.findings += [
        f"Vectors of {rank} numbers for {n_items:,} items and {n_users:,} users.",
        f"An item's score for a user is the inner product of their vectors. {meaning}",
        "user_factors describes each user's taste, so protect it as you protect the ratings.",
    ]
    rows = [
        {"Table": "item_factors", "Vectors": n_items, "zero_vectors": zero_items},
        {"Table": "user_factors", "Vectors": n_users, "zero_vectors": zero_users},
    ]
    run.sections.append(Section("Using the vectors", _HOW_TO_SEARCH, [Table(rows)]))
    note_model(run, model)
