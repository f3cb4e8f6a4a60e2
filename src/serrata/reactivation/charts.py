"""The ROC, calibration and decision curves of a study, for the report and for Matplotlib."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from serrata.stats.risks import DECISION_THRESHOLDS, Curve, RiskAssessment

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class CurveChart:
    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, Curve]
    caption: str
    limits: tuple[float, float] = (1, 1)
    """The upper limits of the axes, which start at 0."""
    reference: tuple[tuple[float, float], ...] = ((0, 0), (1, 1))
    has_markers: bool = False


def build_charts(assessment: RiskAssessment) -> list[CurveChart]:
    roc, calibration, benefit = (
        {name: getattr(metrics, curve) for name, metrics in assessment.models.items()}
        for curve in ("roc", "calibration", "net_benefit")
    )
    rate = assessment.events / assessment.rows
    treat_all = tuple((t, rate - (1 - rate) * t / (1 - t)) for t in DECISION_THRESHOLDS.tolist())
    return [
        CurveChart("ROC", "1 – specificity", "Sensitivity", roc, "The dashed line is chance."),
        CurveChart(
            "Calibration",
            "Predicted risk",
            "Observed share",
            calibration,
            "Equal groups of eyes. On the dashed line, risks are right.",
            has_markers=True,
        ),
        CurveChart(
            "Decision curve",
            "Risk at which to act",
            "Net benefit",
            benefit,
            "The dashed line acts on every eye; zero acts on none. A curve that leaves the chart "
            "does worse than that.",
            limits=(0.8, 0.04 * (rate // 0.04 + 1)),
            reference=treat_all,
        ),
    ]


def plot_assessments(
    assessments: Mapping[str, RiskAssessment], labels: Mapping[str, str]
) -> Figure:
    """Draw a row of charts for each of `assessments`, with the models' `labels` as the legend."""
    import matplotlib.pyplot as plt

    count, colours = len(assessments), {name: f"C{index}" for index, name in enumerate(labels)}
    figure = plt.figure(figsize=(12, 4 * count + 0.5), layout="constrained")
    grid = figure.subplots(count, 3, squeeze=False)
    for row, (title, assessment) in zip(grid, assessments.items(), strict=True):
        for axes, chart in zip(row, build_charts(assessment), strict=True):
            axes.plot(*zip(*chart.reference, strict=True), "--", color="grey")
            for name, curve in chart.curves.items():
                style = "o-" if chart.has_markers else "-"
                axes.plot(*zip(*curve, strict=True), style, color=colours[name], label=labels[name])
            axes.set(title=f"{title}\n{chart.title}", xlabel=chart.x_label, ylabel=chart.y_label)
            axes.set(xlim=(0, chart.limits[0]), ylim=(0, chart.limits[1]))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
