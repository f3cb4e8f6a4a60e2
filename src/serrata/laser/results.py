"""What `plan_laser`, `check_plan` and `compare_patterns` return: plans with their photograph."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from serrata.errors import check_choice
from serrata.io.photographs import DecodedPhotograph
from serrata.laser.frame import Mask, validate_points
from serrata.laser.overlays import fit_macula_view, fit_spots_view
from serrata.laser.patterns import Pattern
from serrata.laser.plan import Plan
from serrata.laser.planner import Planner
from serrata.laser.prognosis.model import PrognosisModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

DISPLAY_SIZE_PX = 1400
"""The shorter side at which a photograph is shown in reports and plots."""


@dataclass(frozen=True, eq=False)
class PlanningContext:
    """An analysed case, from which plans are built without running the networks again."""

    planner: Planner
    photograph: DecodedPhotograph
    model: PrognosisModel | None
    demonstration: bool

    def build_result(self, spots_px: ArrayLike, pattern: Pattern | None = None) -> PlanResult:
        plan = self.planner.build_plan(spots_px, pattern, self.model, self.demonstration)
        result = PlanResult.model_construct(**dict(plan))
        result._context = self
        return result

    def apply_pattern(self, pattern: Pattern) -> PlanResult:
        return self.build_result(self.planner.place_spots(pattern), pattern)


class PlanResult(Plan):
    """A `Plan` that keeps its photograph and anatomy in memory. It equals its `plan.json`."""

    _context: PlanningContext

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and dict(self) == dict(other)

    def compute_masks(self, *names: str) -> dict[str, Mask]:
        """Return boolean arrays of the photograph's size: those in `names`, or all of them."""
        layers, masks = self._context.planner.layers, {}
        for name in names or layers:
            check_choice("names", name, layers)
            levels = layers[name].mask * np.uint8(255)
            masks[name] = layers[name].placement.resample_to_image(levels) > 127
        return masks

    def check_spots(self, spots_px: ArrayLike) -> PlanResult:
        """Return the checked plan of other (n, 2) centres, without running the networks again."""
        return self._context.build_result(validate_points(spots_px))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the spots and the areas over the macula, on `ax` or in a new figure."""
        from serrata.laser.plots import plot_plan

        planner = self._context.planner
        view = fit_macula_view(planner.site.frame)
        return plot_plan(self, planner, self._context.photograph, view, ax)


class PatternComparison(dict[str, PlanResult]):
    """The plan of each pattern on one eye, by the pattern's name."""

    def __repr__(self) -> str:
        counts = ", ".join(f"{pattern} {len(plan.spots)}" for pattern, plan in self.items())
        return f"<PatternComparison of spot counts: {counts}>"

    def list_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "pattern": pattern,
                "check": "passed" if plan.check.passed else "failed",
                **plan.coverage.model_dump(),
                **plan.features,
                "probability": plan.prognosis and plan.prognosis.probability,
                "prognosis": plan.prognosis and plan.prognosis.summary,
            }
            for pattern, plan in self.items()
        ]

    def to_dataframe(self) -> DataFrame:
        """Return a row per pattern, with the columns of `comparison.csv`."""
        from pandas import DataFrame

        return DataFrame(self.list_rows())

    def plot(self) -> Figure:
        """Draw the patterns side by side in a new figure."""
        from serrata.laser.plots import create_panels, plot_plan

        figure, panels = create_panels(len(self))
        view = fit_spots_view(list(self.values()))
        for plan, ax in zip(self.values(), panels, strict=True):
            plot_plan(plan, plan._context.planner, plan._context.photograph, view, ax)
        return figure
