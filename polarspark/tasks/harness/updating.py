"""For the jobs that change a saved model: what to say of the change."""

from polarspark.errors import InputError
from polarspark.options.updating import MAX_DRIFT
from polarspark.recommend.model import Recommender
from polarspark.report.page import Section
from polarspark.report.tables import Table
from polarspark.tasks.harness.run import Run
from polarspark.updates.refreshing import Refreshed


def describe_change(run: Run, before: Recommender, result: Refreshed) -> None:
    after, changed = result.model, f"{result.drift:.1%} of the ratings"
    unfitted = len(after.catalogue) - after.record.n_items
    run.facts["update"] = {
        "drift": round(result.drift, 6),
        "refitted": result.was_refitted,
        "refit_due": after.record.drift > MAX_DRIFT,
        "unfitted_items": unfitted,
    }
    if result.was_refitted:
        run.findings.append(
            f"The model was refitted on all its ratings. Since its last fit, {changed} had "
            "changed. Anything that was exported from it before is out of date."
        )
    elif result.drift <= MAX_DRIFT:
        run.findings.append(
            f"The model was not refitted: {changed} have changed since it was fitted, and a refit "
            f"is due only past {MAX_DRIFT:.0%}."
        )
    run.findings += [InputError(warning).with_flags() for warning in result.warnings]
    if unfitted and after.options.model not in ("popular", "user-knn"):
        run.findings.append(
            f"Items that came after the fit: {unfitted:,}. The model keeps their ratings, and "
            "scores them 0 until it is fitted again."
        )
    rows = [
        {"In the model": name, "Before": old, "After": new}
        for (name, old), new in zip(_sizes(before).items(), _sizes(after).values(), strict=True)
    ]
    text = "The new model is in the folder model/. The one that was loaded has not been changed."
    run.sections.insert(0, Section("How the model changed", text, [Table(rows)]))


def _sizes(model: Recommender) -> dict[str, int]:
    return {
        "Users": model.histories.n_users,
        "Items with a rating": model.catalogue.n_rated,
        "Ratings": model.histories.n_ratings,
        "Ratings changed since the last fit": model.record.n_changed,
    }
