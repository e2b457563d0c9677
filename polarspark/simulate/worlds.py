"""The worlds of Badami 2017, section 5.2.2.3: what every user would say about every item."""

from dataclasses import dataclass

import numpy as np

from polarspark.scale import Scale

ONE_TO_TEN = Scale(1, 10, 10)
RED, GREEN, BLUE = 1, 0, -1


@dataclass(frozen=True)
class World:
    """`truth` is users by items, NaN where a user can never rate an item.

    The recommender sees none of `sides`, `colours` and `opposite`: they only judge it.
    """

    truth: np.ndarray
    scale: Scale
    sides: np.ndarray  # the colour that each user likes
    colours: np.ndarray  # of each item

    @property
    def opposite(self) -> np.ndarray:
        return self.sides[:, None] * self.colours < 0


def generate_world(
    n_users: int, n_items: int, gap: int, polarized_share: float, rng: np.random.Generator
) -> World:
    """Users like their own colour and dislike the other, and rate green items at random."""
    sides = np.resize([RED, BLUE], n_users)
    colours = np.resize([RED, BLUE], n_items)
    colours[round(polarized_share * n_items) :] = GREEN
    highest_dislike = (10 - gap) // 2
    stance = sides[:, None] * colours
    low = np.where(stance > 0, highest_dislike + gap + 1, 1)
    high = np.where(stance < 0, highest_dislike, 10)
    return World(rng.integers(low, high + 1).astype(float), ONE_TO_TEN, sides, colours)


def first_ratings(world: World, share: float, rng: np.random.Generator) -> np.ndarray:
    """Which ratings are known at the start: this share of each user's, but never none or all."""
    possible = ~np.isnan(world.truth)
    place = np.where(possible, rng.random(possible.shape), 2).argsort(axis=1).argsort(axis=1)
    n_possible = possible.sum(axis=1, keepdims=True)
    return possible & (
        place < np.maximum(np.minimum(np.round(share * n_possible), n_possible - 1), 1)
    )
