"""Whether groups of points are really apart, or are pieces of one crowd."""

from itertools import combinations

import numpy as np

_HALF_WINDOW = 1 / 6  # of the distance between two groups' centres
_SIGMAS = 2.0
_MAX_FILL = 0.5  # a shallower dip proves nothing: a scale's ends pile up even a bell curve


def are_apart(groups: list[np.ndarray]) -> bool:
    """Between every two groups, points must be under half as dense as at either centre.

    That each dip is there must be beyond counting error, and so must the depth of at least one.
    """
    if len(groups) < 2 or not all(map(len, groups)):
        return False
    peaks, valleys = np.array([_densities(*pair) for pair in combinations(groups, 2)]).T
    is_dip = peaks - valleys > _SIGMAS * np.sqrt(peaks + valleys)
    depths = _MAX_FILL * peaks - valleys
    is_surely_deep = depths > _SIGMAS * np.sqrt(_MAX_FILL**2 * peaks + valleys)
    return bool(is_dip.all() and (depths > 0).all() and is_surely_deep.any())


def _densities(first: np.ndarray, second: np.ndarray) -> tuple[int, int]:
    """Along the line through both centres: the points at the thinner centre, and those at the
    thinnest place between them.
    """
    start = first.mean(axis=0)
    line = second.mean(axis=0) - start
    along = (np.vstack([first, second]) - start) @ line / max(line @ line, 1e-30)

    def fewest_near(*places: float) -> int:
        return (np.abs(along[:, None] - places) < _HALF_WINDOW).sum(axis=0).min()

    return fewest_near(0, 1), fewest_near(1 / 3, 1 / 2, 2 / 3)
