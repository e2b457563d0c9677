import numpy as np
import pytest

from polarspark.kernels.divides.leans import GroupTotals, group_sums
from polarspark.kernels.divides.verdicts import verdicts
from tests.planted import as_users


@pytest.mark.parametrize(
    ("first", "second", "verdict"),  # votes for, passing and against
    [
        ((45, 0, 5), (43, 2, 5), "accepted by all"),
        ((3, 2, 45), (5, 5, 40), "rejected by all"),
        ((45, 0, 5), (5, 0, 45), "divisive"),
        ((500, 0, 0), (325, 0, 175), "divisive"),  # both have a majority, far apart
        ((26, 0, 24), (27, 0, 23), None),  # alike, but each is split
        ((10, 40, 0), (10, 40, 0), None),
        ((1, 0, 0), (45, 0, 5), None),
        ((1, 0, 0), (0, 0, 1), None),
    ],
)
def test_common_ground_needs_real_agreement_and_is_never_divisive(first, second, verdict):
    votes = np.repeat([1.0, 0, -1] * 2, [*first, *second])
    groups = np.repeat([0, 1], [sum(first), sum(second)])
    totals = GroupTotals.of(group_sums(as_users(votes[:, None]), groups, 2), are_clicks=False)
    assert verdicts(totals).names.tolist() == [verdict]


def test_clicks_are_common_ground_only_at_like_shares():
    shares = np.repeat([[0.95, 0.8, 0.9, 0.02], [0.65, 0.7, 0.1, 0.02]], 200, axis=0)
    clicks = np.where(np.arange(400)[:, None] % 200 < 200 * shares, 1, np.nan)
    totals = GroupTotals.of(group_sums(as_users(clicks), np.arange(400) // 200, 2), are_clicks=True)
    assert verdicts(totals).names.tolist() == [None, "accepted by all", "divisive", None]
