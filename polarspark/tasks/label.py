"""The label job: queue the least certain items, then serve the page until Ctrl-C."""

from importlib.util import find_spec
from pathlib import Path

from pyspark.sql import SparkSession

from polarspark.engine import runtime
from polarspark.engine.paths import local_path
from polarspark.engine.sessions import job_session
from polarspark.errors import InputError
from polarspark.io.ratings.histograms import load_histograms
from polarspark.io.ratings.reader import read_ratings
from polarspark.options.detection import DetectJob, DetectOptions, LabelJob
from polarspark.options.ratings import RatingsOptions
from polarspark.polarization.detect import detect_polarization, score_histograms
from polarspark.polarization.labelling.agreement import votes_in
from polarspark.polarization.labelling.queue import queue_items
from polarspark.storage.label_store import LabelStore
from polarspark.tasks.harness.demands import demands_of


def run(options: LabelJob) -> None:
    if not find_spec("flask"):
        raise InputError("The labelling page needs Flask. Install it with: pip install flask")
    from polarspark.polarization.labelling.server import labelling_server

    store = LabelStore(_store_path(options), create=bool(options.input))
    if options.input:
        # Filling the queue asks the same of an engine as the detect job does.
        demands = demands_of(DetectJob.checked(options.pick(DetectJob) | {"output": "."}))
        with job_session("label", demands) as spark, runtime.workspace():
            _fill(store, spark, options.input, options)
    server, link = labelling_server(store, options.raters, options.host, options.port)
    print(f"Label at {link} and stop with Ctrl-C.", flush=True)
    server.serve_forever()
    print(votes_in(store))


def _store_path(options: LabelJob) -> Path:
    name = options.labels or f"{options.output}/labels.db"
    if local := local_path(None, name):
        return local.path
    raise InputError(f"The votes must be kept on this machine, not in {name}. Change --labels.")


def _fill(store: LabelStore, spark: SparkSession, path: str, options: LabelJob) -> None:
    reading, scoring = options.pick(RatingsOptions), options.pick(DetectOptions)
    if options.format == "histograms":
        counted = load_histograms(spark, path, RatingsOptions(**reading)).frame
        items = score_histograms(counted, **scoring)
    else:
        items = detect_polarization(read_ratings(spark, path, **reading), **scoring)
    queue_items(store, items, options.min_ratings, options.max_items)
