"""The public names. Editors read this list, and so does `__init__.py`."""

from .divides.camps import Camps as Camps
from .divides.camps import find_camps as find_camps
from .engine.embedded import embedded_session as embedded_session
from .engine.runtime import workspace as workspace
from .errors import InputError as InputError
from .evaluate.compare import Evaluation as Evaluation
from .evaluate.library import evaluate_recommenders as evaluate_recommenders
from .evaluate.splits import split_ratings as split_ratings
from .hashtags.evaluation import evaluate_hashtags as evaluate_hashtags
from .hashtags.generate import generate_posts as generate_posts
from .hashtags.graph import hashtag_graph as hashtag_graph
from .hashtags.model import load_hashtag_model as load_hashtag_model
from .hashtags.recommender import fit_hashtag_recommender as fit_hashtag_recommender
from .io.posts.reader import read_posts as read_posts
from .io.ratings.histograms import read_histograms as read_histograms
from .io.ratings.packed import Ratings as Ratings
from .io.ratings.reader import read_ratings as read_ratings
from .io.reviews import read_reviews as read_reviews
from .polarization.classifier import Classifier as Classifier
from .polarization.classifier import load_classifier as load_classifier
from .polarization.detect import detect_polarization as detect_polarization
from .polarization.detect import score_histograms as score_histograms
from .polarization.timeline import polarization_over_time as polarization_over_time
from .polarization.training import Training as Training
from .polarization.training import train_classifier as train_classifier
from .recommend.fitting import fit as fit
from .recommend.fitting import fit_als as fit_als
from .recommend.groups import recommend_for_group as recommend_for_group
from .recommend.groups import recommend_for_groups as recommend_for_groups
from .recommend.model import Recommender as Recommender
from .recommend.model import load_model as load_model
from .reviews.sentiment import score_reviews as score_reviews
from .reviews.summary import review_correlations as review_correlations
from .reviews.summary import summarize_reviews as summarize_reviews
from .scale import Scale as Scale
from .simulate.grid import Simulation as Simulation
from .simulate.grid import run_simulation as run_simulation
from .simulate.population import divided_population as divided_population
from .strategies.bridge import bridge as bridge
from .strategies.softening import depolarize as depolarize
from .strategies.softening import paris_target as paris_target
from .tasks.harness.runner import run_job as run_job

__version__: str
