"""The list of jobs. `tasks/<job>.py` runs each; its options class describes it."""

from importlib import import_module

from polarspark.errors import InputError
from polarspark.options.base import Options

JOBS = {
    "demo": ("recommending", "Generate a divided population and recommend across the divide."),
    "detect": ("detection", "Score how polarized each item's ratings are."),
    "depolarize": ("recommending", "Soften the ratings of polarized items (PrCP)."),
    "recommend": ("recommending", "Write each user's best unseen items, with a discovery dial."),
    "rerank": ("recommending", "Apply the dial to the candidates of your own recommender."),
    "export": ("updating", "Write a saved model's item and user vectors."),
    "forget": ("updating", "Remove users from a saved model."),
    "camps": ("divides", "Find the two camps, and how each item leans."),
    "groups": ("recommending", "Recommend to groups of users."),
    "evaluate": ("evaluation", "Measure models and strategies on held-out ratings."),
    "simulate": ("simulation", "Simulate users and a recommender in a feedback loop."),
    "label": ("detection", "Serve a local page for labelling histograms."),
    "train-classifier": ("detection", "Train the polarization classifier on your labels."),
    "reviews": ("reviews", "Score the sentiment of reviews, beside polarization."),
    "hashtag-graph": ("hashtags", "Map hashtags: graphs, stories and polarization."),
    "hashtag-recommend": ("hashtags", "Suggest hashtags for new posts."),
    "hashtag-evaluate": ("hashtags", "Measure the methods that suggest hashtags."),
    "doctor": ("doctor", "Check Java, Spark and the packages on the executors."),
}


def options_of(job: str) -> type[Options]:
    if job not in JOBS:
        raise InputError(f"There is no job {job!r}. The jobs are: {', '.join(JOBS)}.")
    module = import_module(f"polarspark.options.{JOBS[job][0]}")
    return getattr(module, job.title().replace("-", "") + "Job")
