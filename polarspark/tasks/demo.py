"""The demo job: the main job on a generated population, and what the dial does to one list."""

from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.small_tables import as_items
from polarspark.options.recommending import DemoJob, RecommendJob
from polarspark.report.demo import dial_section, lists_side_by_side
from polarspark.simulate.population import divided_population
from polarspark.tasks.harness.run import Run
from polarspark.tasks.recommend import recommend

_USER = 1
_DIAL_STEPS = [step / 10 for step in range(11)]


def run(run: Run, options: DemoJob) -> None:
    with run.stage("generate"):
        ratings, items = divided_population(run.spark, seed=options.seed)
        ratings = run.write("ratings", ratings)
        run.item_details = runtime.materialize(as_items(items))
        run.write("titles", items)
    main = RecommendJob(**options.pick(RecommendJob), input="generated", strategy="bridge")
    model, _ = recommend(run, main, ratings)
    with run.stage("figures"):
        own = ratings.where(F.col("user_id") == _USER).orderBy("item_id").collect()
        rated, local = {row.item_id: row.rating for row in own}, model.to_local()
        lists = {
            dial: local.recommend(rated, options.top_k, discovery=dial, user_id=_USER)
            for dial in sorted({*_DIAL_STEPS, main.discovery})
        }
    run.findings.insert(
        0,
        f"This is a demonstration on {ratings.count():,} generated ratings, by a population that "
        "is split into Town and Country.",
    )
    run.sections.insert(0, dial_section(lists, main.discovery, rated, run.titles))
    run.closing += [
        "",
        f"User {_USER}:",
        *lists_side_by_side(lists, main.discovery, run.titles),
        "",
    ]
