"""Statistical comparison of plan features between groups."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy.stats import false_discovery_control, kruskal, mannwhitneyu

from serrata.errors import InputError, check_choice
from serrata.laser.features import FEATURES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

CRITERION = "nearest_sd"
"""The feature by which the paper compares manual and semi-automatic treatment."""
ALL_PLANS = "All plans"
MAX_GROUPS = 12
MIN_TESTED_GROUP_SIZE = 3
_DECIMALS = 3  # Finer differences are rounding error, which a rank test would treat as real.


class DescribedPlan(BaseModel, frozen=True):
    name: str
    group: str
    patient: str | None
    features: dict[str, int | float | None]


class Quartiles(BaseModel, frozen=True):
    plans: int
    """The number of plans in which the feature is defined."""
    low: float
    median: float
    high: float

    @classmethod
    def from_values(cls, values: Sequence[float]) -> Self:
        low, median, high = np.percentile(values, [25, 50, 75])
        return cls(plans=len(values), low=low, median=median, high=high)


class GroupDifference(BaseModel, frozen=True):
    """The result of the Mann–Whitney test for two groups, or Kruskal–Wallis for more."""

    p: float
    adjusted_p: float
    """By Benjamini and Hochberg's method, over the features tested."""
    first_is_greater: float | None
    """With two groups, the chance that a plan of the first exceeds one of the second."""


class FeatureComparison(BaseModel, frozen=True):
    format: Literal[1] = 1
    simulated: bool
    unread: tuple[str, ...]
    input_notes: tuple[str, ...] = ()
    groups: dict[str, dict[str, Quartiles]]
    differences: dict[str, GroupDifference]
    plans: tuple[DescribedPlan, ...]

    def __repr__(self) -> str:
        kind = "simulated plans" if self.simulated else "plans"
        return f"<FeatureComparison of {len(self.plans)} {kind}: {', '.join(self.groups)}>"

    __str__ = __repr__

    def list_records(self) -> list[dict[str, object]]:
        label = {"simulated": "yes"} if self.simulated else {}
        return [
            {
                "plan": plan.name,
                "group": plan.group,
                "patient": plan.patient,
                **plan.features,
                **label,
            }
            for plan in self.plans
        ]

    def to_dataframe(self) -> DataFrame:
        """Return a row per plan, with the columns of features.csv."""
        import pandas as pd

        return pd.DataFrame(self.list_records())

    def plot(self, ax: Axes | None = None, *, feature: str = CRITERION) -> Axes:
        """Draw a box plot of `feature` by group, on `ax` or in a new figure."""
        import matplotlib.pyplot as plt

        check_choice("feature", feature, FEATURES)
        axes, frame = ax or plt.figure(layout="constrained").add_subplot(), self.to_dataframe()
        samples = [frame[feature][frame["group"] == group].dropna() for group in self.groups]
        axes.boxplot(samples, tick_labels=list(self.groups), orientation="horizontal")
        label = ", ".join(filter(None, [FEATURES[feature].label, FEATURES[feature].unit]))
        axes.set(xlabel=label, title="Simulated plans" if self.simulated else "")
        return axes


def compare_groups(
    plans: Sequence[DescribedPlan],
) -> tuple[dict[str, dict[str, Quartiles]], dict[str, GroupDifference]]:
    """Return the quartiles by group and feature, and the test results by feature."""
    members: dict[str, list[DescribedPlan]] = defaultdict(list)
    for plan in plans:
        members[plan.group].append(plan)
    if len(members) > MAX_GROUPS:
        raise InputError(
            f"There are {len(members)} groups; at most {MAX_GROUPS} can be compared. "
            "Set `by` to another column."
        )
    groups: dict[str, dict[str, Quartiles]] = {group: {} for group in sorted(members)}
    tests = {}
    for name in FEATURES:
        samples = []
        for group, quartiles in groups.items():
            if by_patient := _group_by_patient(members[group], name):
                quartiles[name] = Quartiles.from_values(np.concatenate(by_patient).tolist())
            samples.append(np.round([np.mean(values) for values in by_patient], _DECIMALS))
        if test := _run_rank_test([sample.tolist() for sample in samples]):
            tests[name] = test
    adjusted = false_discovery_control([p for p, _ in tests.values()])
    differences = {
        name: GroupDifference(p=p, adjusted_p=adjusted_p, first_is_greater=chance)
        for (name, (p, chance)), adjusted_p in zip(tests.items(), adjusted, strict=True)
    }
    return groups, differences


def _group_by_patient(plans: Sequence[DescribedPlan], name: str) -> list[list[float]]:
    """Group the values of feature `name` by patient, since fellow eyes are not independent."""
    values = defaultdict(list)
    for index, plan in enumerate(plans):
        if (value := plan.features[name]) is not None:
            values[plan.patient or index].append(value)
    return list(values.values())


def _run_rank_test(samples: list[list[float]]) -> tuple[float, float | None] | None:
    """Return p and, for two groups, the effect size. Groups that are too small are skipped."""
    tested = [sample for sample in samples if len(sample) >= MIN_TESTED_GROUP_SIZE]
    if len(tested) < 2 or len(set().union(*tested)) < 2:
        return None
    if len(samples) > 2:
        return kruskal(*tested).pvalue, None
    first, second = tested
    result = mannwhitneyu(first, second)
    return result.pvalue, result.statistic / (len(first) * len(second))
