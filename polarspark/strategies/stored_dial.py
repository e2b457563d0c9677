"""Put the other side into a model, so that it can be saved and served with the dial."""

from collections.abc import Sequence
from dataclasses import replace

from polarspark.divides.other_side import OtherSide
from polarspark.engine import runtime
from polarspark.io.table.raw_table import Input
from polarspark.options.divides import BridgeOptions, OutsideName
from polarspark.recommend.core import Dial
from polarspark.recommend.model import Recommender
from polarspark.strategies.bridge import other_side_for

_DEFAULT = BridgeOptions.defaults()


def add_dial(
    model: Recommender,
    *,
    discovery: float = _DEFAULT.discovery,
    outside: OutsideName = _DEFAULT.outside,
    user_labels: Input | None = None,
    item_labels: Input | None = None,
    sides: Sequence[str] = _DEFAULT.sides,
    margin: float = _DEFAULT.margin,
    min_agreement: float = _DEFAULT.min_agreement,
    min_explained: float = _DEFAULT.min_explained,
    seed: int = _DEFAULT.seed,
) -> Recommender:
    """Find the other side once, and keep it in the model.

    `bridge` then uses it. Once the model is saved, so do the recommend job and `load_local_model`.

    Args:
        model: any recommender, fitted on the original ratings or clicks.
        discovery: the share from the other side that the job and the local model use by default.
        outside, user_labels, item_labels, sides, margin, min_agreement, min_explained, seed: as in
            `bridge`. The model keeps the sides of items, and not the labels of users.

    Returns:
        The same model with the dial.

    Example:
        polarspark.add_dial(model, discovery=0.3).save("model")
    """
    options = BridgeOptions.among(locals())
    with runtime.workspace():
        histories = model.histories.unsoftened
        other = other_side_for(histories, options, model.genres, None, user_labels, item_labels)
    return with_dial(model, other, options)


def with_dial(model: Recommender, other: OtherSide, options: BridgeOptions) -> Recommender:
    dial = Dial(other.outside, options, other.side_names)
    if model.dial and other.outside is model.outside:  # it keeps the options that found it
        turned = {"discovery": options.discovery, "seed": options.seed}
        dial = replace(model.dial, options=model.dial.options.model_copy(update=turned))
    return replace(model, strategy="bridge", dial=dial)
