"""Which items are put before the raters."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.errors import InputError
from polarspark.io.scaled import required_scale
from polarspark.polarization.classifier import THRESHOLD
from polarspark.storage.label_store import LabelStore, SeenItem


def queue_items(store: LabelStore, items: DataFrame, min_ratings: int, max_items: int) -> None:
    """Queue the scored items that the classifier is least sure of, beside those with votes.

    An id that has votes on another histogram is queued anew.
    """
    voted = {vote.item for vote in store.votes()}
    rows = (
        items.where(F.col("n_ratings") >= min_ratings)
        .select(F.col("item_id").cast("string").alias("item_id"), "histogram", "polarization")
        .orderBy(F.abs(F.col("polarization") - THRESHOLD), "item_id")
        .limit(max_items + len(voted))
        .collect()
    )
    if not rows:
        raise InputError(f"No item has {min_ratings} ratings to show. Lower --min-ratings.")
    fresh = [row for row in rows if SeenItem(row.item_id, tuple(row.histogram)) not in voted]
    store.offer(fresh[:max_items], required_scale(items))
