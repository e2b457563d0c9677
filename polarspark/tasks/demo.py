"""The demo job: the main job on a generated population, and what the dial does to one list."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.io.small_tables import as_items
from polarspark.options.recommending import DemoJob, RecommendJob
from polarspark.report.page import Section
from polarspark.simulate.population import divided_population
from polarspark.tasks.harness.run import Run
from polarspark.tasks.recommend import recommend

_USER = 1


def run(run: Run, options: DemoJob) -> None:
    with run.stage("generate"):
        ratings, items = divided_population(run.spark, seed=options.seed)
        ratings = run.write("ratings", ratings)
        run.item_details = runtime.materialize(as_items(items))
        run.write("titles", items)
    run.findings.append(f"Generated: {ratings.count():,} ratings by a population in two camps.")
    main = RecommendJob(**options.pick(RecommendJob), input="generated", strategy="bridge")
    model, bridged = recommend(run, main, ratings)
    with run.stage("figures"):
        plain = _titles(run, model.recommend(options.top_k, users=[_USER]))
        opened = _titles(run, bridged)
    columns = ("dial at 0", f"dial at {main.discovery:g} (* = from the other side)")
    rows = [
        dict(zip(("rank", *columns), row, strict=True))
        for row in zip(range(1, len(plain) + 1), plain, opened, strict=True)
    ]
    run.sections.insert(0, Section(f"The list of user {_USER}", table=rows))
    width = max(map(len, plain)) + 3
    run.closing += ["", f"User {_USER}:", f"      {columns[0]:<{width}}{columns[1]}"]
    run.closing += [f"  {rank:>2}  {a:<{width}}{b}" for rank, a, b in map(dict.values, rows)] + [""]


def _titles(run: Run, lists: DataFrame) -> list[str]:
    rows = lists.where(F.col("user_id") == _USER).orderBy("rank").collect()
    return [
        run.titles[str(row.item_id)] + " *" * row.asDict().get("opposite", False) for row in rows
    ]
