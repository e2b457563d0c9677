"""The forget job: a copy of a model without some users."""

from polarspark.io.small_tables import USERS, user_text
from polarspark.io.table.typed_table import read_table
from polarspark.options.updating import ForgetJob
from polarspark.tasks.harness.models import note_model, stored_model
from polarspark.tasks.harness.run import Run
from polarspark.tasks.harness.updating import describe_change
from polarspark.updates.forgetting import forget, what_remains
from polarspark.updates.refreshing import refresh_of


def run(run: Run, options: ForgetJob) -> None:
    users = run.take(read_table(run.spark, options.users, USERS, run.side_options), "users")
    stored = stored_model(run, options.load)
    with run.stage("forget"):
        result = forget(
            stored, users, refresh_of(options.refit, run.item_details, options.classifier)
        )
    with run.stage("save"):
        result.model.save(run.folder / "model")
    named = users.select(user_text()).distinct().count()
    forgotten = stored.histories.n_users - result.model.histories.n_users
    run.facts["forget"] = {"named": named, "forgotten": forgotten}
    finding = f"Forgotten: {forgotten:,} of the {named:,} users named."
    if forgotten:
        finding += " Their ids and ratings are in no file of the new model, and in no count."
    if forgotten < named:
        finding += (
            f" The model did not know the other {named - forgotten:,}. If that is unexpected, "
            "check that the ids are written as in the ratings."
        )
    run.findings[:0] = [
        finding,
        what_remains(result),
        "The model that was loaded still has these users, as do your input, earlier lists and "
        "exported vectors. Delete or replace those yourself.",
    ]
    describe_change(run, stored, result)
    note_model(run, result.model)
