"""The leading axis of a population's ratings or clicks, cut into two camps."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polarspark.divides.population import Population, by_ratings
from polarspark.kernels.divides.camps import find_divide
from polarspark.kernels.divides.clicks import find_click_divide
from polarspark.kernels.divides.divide import Divide, camps_on, over_blocks
from polarspark.options.divides import StabilityOptions


@dataclass(frozen=True)
class LeadingAxis:
    """Unless it is `stable`, the totals of `divide` may be those of a sample."""

    divide: Divide
    options: StabilityOptions

    @property
    def stable(self) -> bool:
        return self.divide.is_stable(self.options.min_agreement, self.options.min_explained)

    @property
    def evidence(self) -> str:
        return self.divide.evidence(self.options.min_agreement, self.options.min_explained)

    @property
    def verdict(self) -> str:
        """A sentence. It does not claim that a gap separates the camps: only blocs test that."""
        if self.stable:
            larger, smaller = self.divide.sizes
            found = f"A stable axis cuts the users into camps of {larger:,} and {smaller:,}"
        else:
            doubt = self.divide.doubt(self.options.min_agreement, self.options.min_explained)
            found = f"No stable camps, since {doubt}"
        return f"{found}."

    @property
    def summary(self) -> str:
        return f"{self.verdict} {self.evidence}."

    def facts(self) -> dict[str, object]:
        return {
            "stable": self.stable,
            "agreement": self.divide.agreement,
            "explained": self.divide.explained,
            "sizes": self.divide.sizes if self.stable else None,
        }


def leading_axis(population: Population, options: StabilityOptions) -> LeadingAxis:
    """Fitted on the sample. If it is stable, two passes place all items and count everyone."""
    sample = population.sample
    if population.are_clicks:
        found = LeadingAxis(find_click_divide(sample, options.seed), options)
    else:
        found = LeadingAxis(find_divide(over_blocks([sample]), options.seed), options)
    if not (found.stable and population.is_sampled):
        return found
    axis = found.divide.axis.refitted(sample, population.histories.total)
    totals = population.totals(by_ratings(partial(camps_on, axis)), 2)
    if totals.sizes[1] > totals.sizes[0]:
        axis, totals = axis.mirrored(), totals.pooled(np.array([[0, 1], [1, 0]]))
    return replace(found, divide=replace(found.divide, axis=axis, totals=totals))
