"""Values that may not be the ratings that they seem. Each doubt names the flag that settles it.

Every function takes distinct `values` in rising order, and the `counts` of each.
"""

import numpy as np

from polarspark.errors import InputError
from polarspark.io.ratings.common_scales import COMMON, EVIDENCE, RARE, ends_of
from polarspark.scale import FINE_BINS, MAX_BINS

NO_ANSWER_CODES = (
    *(-9999, -999, -99, -98, -88, -77, -9, 66, 77, 88, 97, 98, 99),
    *(777, 888, 997, 998, 999, 9999),
)
_SECONDS_IN_1990 = 6.3e8
_CLIFF = 10  # so many times more ratings just inside an end than beyond it


def refuse_doubtful(values: np.ndarray, counts: np.ndarray) -> None:
    """In this order, since a code for "no answer" looks like a long tail, and that like strays."""
    _refuse_strays(no_answer_codes(values, counts), values, counts)
    _refuse_times(values, counts)
    _refuse_counts(values[values > 0], counts[values > 0], is_signed=values[0] < 0)
    _refuse_codes(values, counts)
    _refuse_strays(_cut_off(values, counts), values, counts)
    _refuse_strays(_just_beyond(values, counts), values, counts)
    _refuse_zeros(values, counts)


def no_answer_codes(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which values are codes for "no answer" that cannot be ratings, however often they occur."""
    is_small_negative = np.isin(values, np.arange(-9, 0))
    is_listed = np.isin(values, NO_ANSWER_CODES)
    rest = values[~(is_listed | is_small_negative)]
    if len(rest) < 3:
        return np.zeros(len(values), dtype=bool)
    is_far = np.maximum(rest[0] - values, values - rest[-1]) > 2 * (rest[-1] - rest[0])
    # A signed scale has a 0, and reaches about as far below it as above.
    is_lopsided = rest[-1] != -values[0] if rest[0] > 0 else rest[-1] > -3 * values[0]
    is_one_sided = counts.sum() >= EVIDENCE and rest[0] >= 0 and is_lopsided
    is_negative_code = (is_small_negative & is_one_sided) | ((values == -1) & (rest[0] > 0))
    return (is_listed & is_far) | is_negative_code


def _refuse_strays(is_stray: np.ndarray, values: np.ndarray, counts: np.ndarray) -> None:
    low, high = ends_of(values[~is_stray], counts[~is_stray])
    if (low, high) != ends_of(values, counts):
        strays = values[is_stray][:9]
        raise InputError(
            f"{counts[is_stray].sum():,.0f} of {counts.sum():,.0f} ratings "
            f"({_listed(strays, ', ')}) lie outside the rest, which fit {low:g} to {high:g}. Pass "
            f"--scale {low:g}:{high:g} to reject them, `--missing {_listed(strays, ' ')}` if that "
            "means 'not rated', or a wider --scale MIN:MAX if they are real."
        )


def _cut_off(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Values in the outer 1% that lie more than a step beyond the rest."""
    core = _core(counts)
    bulk = values[core]
    step = np.median(np.diff(bulk)) if len(bulk) > 1 else 1.0
    if len(bulk) > MAX_BINS and (bulk % 0.5 != 0).any():
        step = max(step, (bulk[-1] - bulk[0]) / FINE_BINS)
    run = np.concatenate([[0], np.cumsum(np.diff(values) > step * 1.001)])
    return (run < run[core[0]]) | (run > run[core[-1]])


def _just_beyond(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Values in the outer 1% that pass an end at which the rest stop short, as 6 does 1 to 5.

    The very end of a common scale is no stray: a few zeros below 1 to 10 are ratings.
    """
    core = _core(counts)
    (low, high), wider = ends_of(values[core], counts[core]), ends_of(values, counts)
    is_stray = np.zeros(len(values), bool)
    for beyond in (low - values, values - high):
        is_near_end = (beyond <= 0) & (beyond > -(high - low) / FINE_BINS)
        if counts[is_near_end].sum() >= _CLIFF * counts[beyond > 0].sum():
            is_stray |= beyond > 0
    is_real = wider in COMMON and np.isin(values[is_stray], wider).any()
    return is_stray & (not is_real)


def _core(counts: np.ndarray) -> np.ndarray:
    """The places of the values that remain without the lowest and the highest 1%."""
    share = counts / counts.sum()
    return np.flatnonzero((np.cumsum(share) >= RARE) & (np.cumsum(share[::-1])[::-1] >= RARE))


def _refuse_times(values: np.ndarray, counts: np.ndarray) -> None:
    """Without a header, the third column of user, item and time is taken for the rating."""
    if values[_core(counts)[0]] > _SECONDS_IN_1990:
        raise InputError(
            f"The ratings look like times, such as {values[-1]:.0f}. If each row is just a click, "
            "name the columns, as in --columns rating=none,time=3. If they are ratings, give their "
            "--scale MIN:MAX."
        )


def _refuse_counts(values: np.ndarray, counts: np.ndarray, *, is_signed: bool) -> None:
    """People use the top of a scale. Counts have no top: they thin out, or just go on."""
    if is_signed or counts.sum() < EVIDENCE or len(values) <= 5:
        return
    below = np.cumsum(counts) / counts.sum()
    median, top = values[np.searchsorted(below, [0.5, 1 - RARE])]
    reach = top - values[0]
    upper_half = counts[values > values[0] + reach / 2].sum() / counts.sum()
    thins_out = median <= values[0] + reach / 4 and upper_half <= 0.2
    is_common_top = values[-1] in (high for _, high in COMMON)
    is_top_used = is_common_top and counts[-1] > max(RARE * counts.sum(), counts[-2] - 1)
    goes_on = top > 100 and len(values) > MAX_BINS and values[-1] % 50 != 0
    if (thins_out or goes_on) and not is_top_used:
        raise InputError(
            f"The ratings look like counts, such as plays or hours: half are {median:g} or less, "
            f"and they go on up to {values[-1]:g}. If more means more use, pass --counts. If they "
            "are ratings, and a low one is a dislike, give their --scale MIN:MAX."
        )


def _refuse_codes(values: np.ndarray, counts: np.ndarray) -> None:
    """A few whole numbers with a hole between them, in a pattern that no scale explains."""
    used = values[counts >= RARE * counts.sum()]
    are_few = len(values) <= MAX_BINS and len(used) > 1 and not (values % 1).any()
    if counts.sum() < EVIDENCE or not are_few or used[-1] - used[0] > 20:
        return
    is_symmetric = np.array_equal(used, used[0] + used[-1] - used[::-1])
    if np.diff(used).max() <= 2 or is_symmetric or (values[0], values[-1]) in COMMON:
        return
    seen = ", ".join(f"{v:g} ({n:,.0f})" for v, n in zip(values, counts, strict=True))
    before_gap = used[: np.diff(used).argmax() + 1]
    if len(before_gap) > 3:  # such as 1 to 5, and 8 for "don't know"
        cure = f"those above {before_gap[-1]:g} mean 'not rated', pass --missing "
        cure += (
            f"{_listed(values[values > before_gap[-1]], ',')}. For any other meaning, use --values"
        )
    else:
        first, second = np.sort(values[np.argsort(-counts, kind="stable")[:2]])
        cure = "they are codes, say which are ratings and what each is worth, as in --values "
        cure += f'"{first:g}=1,{second:g}=0"; any other is then not rated'
    raise InputError(
        f"The ratings have gaps, as codes do: {seen}. If {cure}. If they are all ratings, give "
        "their --scale MIN:MAX."
    )


def _refuse_zeros(values: np.ndarray, counts: np.ndarray) -> None:
    """Many a table writes 0 for "not rated". Then 0 is most of it, or dwarfs the ratings of 1."""
    low, high = ends = ends_of(values, counts)
    zeros, ones = (counts[values == value].sum() for value in (0, 1))
    if ends == (0, 1) or (counts.sum() < EVIDENCE and ends != (0, 10)):
        return
    has_every_level = low == 0 and high in (5, 10) and np.isin(np.arange(high + 1), values).all()
    stands_apart = has_every_level and zeros == counts.max() and zeros >= _CLIFF * ones
    if zeros > counts.sum() / 2 or stands_apart:
        raise InputError(
            f"{zeros / counts.sum():.0%} of the ratings are 0 on a scale of {low:g} to {high:g}. "
            "If 0 means 'not rated', pass --missing 0. If it is a rating, pass "
            f"--scale {low:g}:{high:g}."
        )


def _listed(values: np.ndarray, separator: str) -> str:
    return separator.join(f"{value:g}" for value in values)
