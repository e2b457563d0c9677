import pandas as pd
import pytest

from polarspark import run_job


@pytest.mark.smoke
def test_reviews_job(spark, review_table, tmp_path):
    review_table.to_csv(tmp_path / "reviews.csv", index=False)
    (tmp_path / "norms.csv").write_text(
        ",Word,V.Mean.Sum,A.Mean.Sum\n1,Great,8,5\n2,dull,2,1\n3,the plot,1,9\n"
    )
    out = tmp_path / "out"
    record = run_job(
        "reviews",
        spark,
        input=tmp_path / "reviews.csv",
        affect_lexicon=tmp_path / "norms.csv",
        output=out,
    )
    assert record["accuracy"] == 1

    reviews = pd.read_parquet(out / "reviews").astype({"review_id": int}).sort_values("review_id")
    great, dull = (review_table["text"].str.count(word) for word in ("great", "dull"))
    valence = (8 * great + 2 * dull) / (great + dull)
    assert list(reviews["valence"]) == pytest.approx(list(valence), nan_ok=True)

    items = pd.read_parquet(out / "items").set_index("item_id").sort_index()
    spread = reviews.groupby("item_id")["sentiment"].std()
    assert list(items["sentiment_std"]) == pytest.approx(list(spread))
    assert items["polarization"][:10].min() > items["polarization"][10:].max()
    page = (out / "report.html").read_text()
    assert all(f"<td>{item}<" in page for item in items.index)


def test_with_train_the_input_needs_no_ratings(spark, review_table, tmp_path):
    review_table.to_parquet(tmp_path / "train.parquet")
    review_table[["review_id", "item_id", "text"]][:2].to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "films.csv").write_text("movieId,title,genres\n000,One,Drama|War\n")
    paths = {"input": "new.csv", "train": "train.parquet", "items": "films.csv", "output": "out"}
    run_job("reviews", spark, method="pooled", **{key: tmp_path / at for key, at in paths.items()})
    reviews = pd.read_parquet(tmp_path / "out/reviews").sort_values("review_id")
    assert list(reviews["sentiment"] > 0.5) == list(review_table["rating"][:2] > 5)
    assert list(map(list, reviews["genres"])) == [["drama", "war"], []]
    assert pd.read_parquet(tmp_path / "out/items")["polarization"].isna().all()
