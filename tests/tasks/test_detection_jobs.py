from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polarspark import InputError, load_classifier, run_job
from polarspark.scale import Scale
from polarspark.storage.label_store import LabelStore


@pytest.fixture
def counts(tmp_path):
    """Sixty items, of which the first thirty are flat and the rest have one peak."""
    rng = np.random.default_rng(0)
    shares = [[0.2] * 5] * 30 + [[0.02, 0.08, 0.3, 0.45, 0.15]] * 30
    table = pd.DataFrame([rng.multinomial(500, each) for each in shares], columns=list("12345"))
    table["title"] = "<b>$x$"
    table.to_csv(tmp_path / "counts.csv", index_label="item_id")
    return {"input": tmp_path / "counts.csv", "format": "histograms"}


@pytest.mark.smoke
def test_detect_finds_a_review_bomb(spark, tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, 3000), unit="D")
    calm = pd.DataFrame(
        {"item": ["calm", "<hit>"] * 1500, "rating": rng.choice([3, 4, 4, 5, 5], 3000)}
    )
    wave = pd.DataFrame({"item": "<hit>", "rating": [1] * 900, "date": pd.Timestamp("2021-06-15")})
    pd.concat([calm.assign(date=days), wave]).to_csv(tmp_path / "in.csv", index=False)
    record = run_job("detect", spark, input=tmp_path / "in.csv", output=tmp_path / "out")
    items = pd.read_parquet(tmp_path / "out" / "items").set_index("item_id")
    assert items.polarized.to_dict() == {"calm": False, "<hit>": True}
    assert items.loc["<hit>", "shape"] == "U"
    assert items.polarization.between(items.polarization_low, items.polarization_high).all()
    jumps = pd.read_parquet(tmp_path / "out" / "timeline").query("jumped")
    assert jumps[["item_id", "period"]].astype(str).to_numpy().tolist() == [["<hit>", "2021-06-01"]]
    assert record["n_polarized"] == 1
    page = (tmp_path / "out" / "report.html").read_text()
    assert "Fitted Gaussians" in page
    assert "&lt;hit&gt;" in page


@pytest.mark.smoke
def test_detect_follows_a_retrained_classifier(spark, tmp_path, counts):
    labels = pd.DataFrame({"item_id": range(10, 70), "label": np.arange(10, 70) < 30})
    labels.to_csv(tmp_path / "labels.csv", index=False)
    options = {"labels": tmp_path / "labels.csv", "features": "both", "folds": 2}
    record = run_job("train-classifier", spark, output=tmp_path / "trained", **counts, **options)
    assert "Labelled items left out because the input lacks them: 10." in record["findings"]
    metrics = pd.read_parquet(tmp_path / "trained" / "metrics").set_index(["method", "metric"])
    assert metrics.value["both", "recall"] == 1 > 0.1 > metrics.value["bundled", "recall"]
    model = tmp_path / "trained" / "model"
    run_job("detect", spark, output=tmp_path / "out", classifier=model, **counts)
    flagged = pd.read_parquet(tmp_path / "out" / "items").query("polarized").item_id
    assert sorted(flagged.astype(int)) == list(range(30))


@pytest.mark.parametrize(
    ("rows", "message"), [("1,1\n2,0\n", "lower folds="), ("01,1\n", "007 is not 7")]
)
def test_labels_that_cannot_train(spark, tmp_path, counts, rows, message):
    labels = tmp_path / "labels.csv"
    labels.write_text(f"item_id,label\n{rows}")
    with pytest.raises(InputError, match=message):
        run_job("train-classifier", spark, labels=labels, output=tmp_path / "out", **counts)


def test_label_queues_the_least_certain_items(spark, tmp_path, counts, monkeypatch, capsys):
    serving = pytest.importorskip("werkzeug.serving")
    monkeypatch.setattr(serving.BaseWSGIServer, "serve_forever", lambda self: self.server_close())
    run_job("label", spark, labels=tmp_path / "votes.db", port=0, max_items=7, **counts)
    assert "http://127.0.0.1:" in capsys.readouterr().out
    store = LabelStore(tmp_path / "votes.db")
    assert store.progress("a", raters=3) == (0, 7)
    assert min(store.next_card("a", raters=3).histogram) > 50


@pytest.mark.parametrize("with_input", [True, False])
def test_a_store_trains_on_the_histograms_that_were_seen(spark, tmp_path, counts, with_input):
    # The same ids as in the input, where they have the opposite histograms.
    peaked, flat = [10, 40, 150, 225, 75], [100] * 5
    store = LabelStore(tmp_path / "votes.db", create=True)
    store.offer([(str(n), peaked if n < 30 else flat, 0.5) for n in range(20, 40)], Scale(1, 5, 5))
    while card := store.next_card("a", raters=1):
        store.vote(card.key, "a", card.histogram == flat)
    options = {"labels": store.path, "folds": 2, **(counts if with_input else {})}
    run_job("train-classifier", spark, output=tmp_path / "out", **options)
    scores = load_classifier(tmp_path / "out" / "model").score([peaked, flat])
    assert scores == pytest.approx([0, 1], abs=0.05)


def test_a_table_of_labels_needs_an_input(spark, tmp_path):
    (tmp_path / "labels.csv").write_text("item_id,label\n1,yes\n")
    with pytest.raises(InputError, match="input= must name"):
        run_job("train-classifier", spark, labels=tmp_path / "labels.csv", output=tmp_path / "out")


def test_a_date_in_the_year_1_does_not_stop_the_report(spark, tmp_path):
    days = [date(1, 1, 1)] + [date(2020, 1 + n % 12, 1) for n in range(299)]
    table = pa.table({"item_id": ["a"] * 300, "rating": [1, 4, 5] * 100, "timestamp": days})
    pq.write_table(table, tmp_path / "in.parquet")
    result = run_job("detect", spark, input=tmp_path / "in.parquet", output=tmp_path / "out")
    assert result["rows"]["used"] == 300
    assert "Over time" in result._repr_html_()
