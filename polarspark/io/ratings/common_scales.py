"""The scales that people use, and which of them holds some values."""

import numpy as np

Ends = tuple[float, float]

RARE = 0.01
EVIDENCE = 100  # ratings; fewer may be any corner of a common scale
# Smallest first.
COMMON = (
    *((0, 1), (-1, 1), (1, 3), (1, 4), (1, 5), (0.5, 5), (-2, 2), (0, 5), (1, 7), (-3, 3)),
    *((1, 10), (0.5, 10), (0, 10), (-5, 5), (-10, 10), (0, 100), (-100, 100)),
)
_LESS_COMMON = ((1, 2), (0, 2), (0, 3), (0, 4), (0, 6), (1, 6), (1, 9))
_ROUND_TOPS = (12, 15, 20, 25, 30, 40, 50, 60)
_OVERSHOOT = 0.005  # of the range: a slider or a rounding error may pass an end by so much
_PILE = 0.05  # so great a share of the ratings on the highest value shows that it is the end
_LONE = 0.001


def ends_of(values: np.ndarray, counts: np.ndarray) -> Ends:
    """The ends of the scale of `values`, which are sorted and occur `counts` times."""
    least, most = float(values[0]), float(values[-1])
    has_evidence = counts.sum() >= EVIDENCE
    if has_evidence and (least, most) in _LESS_COMMON:
        return least, most
    if least >= 0.5 and 1 < most <= 5 and _has_half_stars(values, counts):
        return 0.5, 5
    common = next((ends for ends in COMMON if _holds(ends, least, most)), None)
    if common is None:
        return (least, most) if least < most else (min(least, 0), max(most, 0))
    if not has_evidence or max(-least, most) > _ROUND_TOPS[-1] * (1 + _OVERSHOOT):
        return common
    is_piled_up = most % 1 == 0 and most > 5 and counts[-1] >= _PILE * counts.sum()
    if is_piled_up and least in (0, 1, -most):
        return least, most
    if common[1] < 100:
        return common
    # Nothing common lies between 10 and 100, and these values come nowhere near 100.
    lower = ((-top if common[0] < 0 else float(least == 1), top) for top in _ROUND_TOPS)
    return next((ends for ends in lower if _holds(ends, least, most)), common)


def _holds(ends: Ends, least: float, most: float) -> bool:
    slack = _OVERSHOOT * (ends[1] - ends[0])
    return ends[0] - slack <= least and most <= ends[1] + slack


def _has_half_stars(values: np.ndarray, counts: np.ndarray) -> bool:
    return bool((values % 0.5 == 0).all()) and not is_lone(values % 1 != 0, counts)


def is_lone(chosen: np.ndarray, counts: np.ndarray) -> bool:
    """Whether so few ratings have the `chosen` values that they cannot be a level of their own."""
    return bool(counts[chosen].sum() <= _LONE * counts.sum())
