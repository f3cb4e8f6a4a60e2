"""The results of a screening, as Python values and as `results.json`."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from serrata.errors import InputError, check_choice
from serrata.reporting.text import format_count
from serrata.rop.advice import Action, Answer, RopType, Unknown
from serrata.rop.analysis.grading import FindingSource
from serrata.rop.analysis.image import MeasuredView
from serrata.rop.analysis.pictures import draw_view
from serrata.rop.analysis.results import (
    ClockResult,
    EyeSummary,
    ImageResult,
    PictureFiles,
    ResultModel,
)
from serrata.rop.findings import ARop, Course, Coverage, Eye, Plus, Stage, Treatment, Zone
from serrata.rop.rules.follow_up import ACTION_RANK
from serrata.rop.rules.sources import RuleStatus
from serrata.rop.screening import tables
from serrata.rop.screening.visits import EyeVisit

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from serrata.rop.analysis.pipeline import Measurement
    from serrata.rop.screening.screener import VisitScreener

_MAX_PLOTTED_IMAGES, _CAPTION_WIDTH = 12, 55


class EyeResult(EyeSummary):
    infant: str | None
    eye: Eye | None
    date: datetime.date | None
    files: tuple[str, ...]
    grouped_by: str | None
    treatment: Treatment | None
    treatment_date: datetime.date | None

    zone: tuple[Zone, ...]
    stage: tuple[Stage, ...]
    plus: tuple[Plus, ...]
    a_rop: ARop | None
    """None if it was not assessed, for lack of a view of the disc."""
    course: Course | None
    coverage: Coverage
    sources: dict[str, FindingSource]

    type: tuple[RopType, ...]
    action: Action
    within_days: int
    latest_days: int
    due_date: datetime.date | None
    latest_date: datetime.date | None
    retake_within_days: int | None = None
    retake_date: datetime.date | None = None
    rule: str
    citation: str
    rule_status: RuleStatus
    unknowns: tuple[Unknown, ...]
    notes: tuple[str, ...]
    referral_warranted: Answer
    icd10: str | None
    urgency: tuple[int, ...]
    """Sorts the most urgent eye first."""

    missing_views: tuple[str, ...]
    unjoined_files: tuple[str, ...]
    plus_file: str | None
    """The photograph on which plus was judged."""
    clock: ClockResult | None
    montage: PictureFiles | None = None

    superseded_on: datetime.date | None = None
    """The date of the batch's later visit that replaces this result."""
    overdue_days: int = 0
    """The days from `due_date` to `Screening.screened_on`; 0 if not yet due, or superseded."""
    severity_change: float | None = None
    """`severity_score` minus that of the eye's previous graded visit, on `compared_with_date`."""
    compared_with_date: datetime.date | None = None


class VisitResult(ResultModel):
    """One eye with its photographs: the unit of work, and of resuming."""

    eye: EyeResult
    images: tuple[ImageResult, ...]
    rule_parts: tuple[str, str]
    """The advice's reason and instruction, which the report shows in place of `eye.rule`."""
    dicom_failure: str | None = None


class Screening(ResultModel):
    """The results of `screen`.

    `images` are in input order; `eyes` have the most urgent first, and superseded ones last.
    """

    schema_version: Literal[1] = Field(default=1, alias="schema")
    software: str
    guideline: str
    screened_on: datetime.date | None = None
    drawn: bool = False
    """The photographs are synthetic."""
    images: tuple[ImageResult, ...]
    eyes: tuple[EyeResult, ...]
    input_notes: tuple[str, ...] = ()
    """The sheets, columns and rows of tables that were not read."""
    bad_row_count: int = 0
    dicom_failures: tuple[str, ...] = ()
    """Why an eye's DICOM objects, if asked for, could not all be written."""
    # Quoted, because help() evaluates class annotations and the import would be circular.
    _screener: "VisitScreener | None" = None  # noqa: UP037
    _visits: Sequence[EyeVisit] = ()

    @property
    def unread(self) -> tuple[ImageResult, ...]:
        return tuple(image for image in self.images if image.status == "error")

    @property
    def action_counts(self) -> Counter[Action]:
        """The number of eyes by action. Each counts once, under its most urgent current one."""
        actions = ([result.action for result in group] for group in self._group_current_results())
        return Counter(min(group, key=ACTION_RANK.__getitem__) for group in actions)

    @property
    def overdue_count(self) -> int:
        return sum(any(r.overdue_days for r in group) for group in self._group_current_results())

    @property
    def superseded_count(self) -> int:
        return sum(eye.superseded_on is not None for eye in self.eyes)

    def to_dataframe(self, rows: Literal["eyes", "images"] = "eyes") -> DataFrame:
        """Return a row per eye, with the columns of `eyes.csv`. A set of values is a list.

        Args:
            rows: "images" gives a row per photograph, with the columns of `images.csv`.
        """
        from pandas import DataFrame

        check_choice("rows", rows, ("eyes", "images"))
        header, values = tables.tabulate_results(rows, getattr(self, rows))
        return DataFrame(values, columns=header)

    def compute_masks(self, image: int | str = 0) -> dict[str, NDArray[np.bool_]]:
        """Return the "disc", "vessels" and "ridge" masks of a photograph, at its own size.

        Masks are recomputed from the photograph, so that a large batch does not hold them all.

        Args:
            image: An index into `images`, or a photograph's `file`.

        Raises:
            InputError: The photograph is ungradable, unreadable, or has changed since screening.
        """
        result = self._get_image(image)
        if result.status != "ok":  # Empty masks would assert that nothing is there.
            message = f"{result.file} has no masks: {result.reason}"
            raise InputError(message, parameter="image", value=image)
        screener = self._get_screener()
        source = next(s for visit in self._visits for s in visit.sources if s.name == result.file)
        view = screener.measure_source(source, joinable=False)
        return _require_unchanged(result, view).compute_masks()

    def plot(self, *images: int | str) -> Figure:
        """Plot photographs with their overlays and advice, and return the matplotlib figure.

        Args:
            *images: Indices into `images`, or `file` names. The default is the first 12
                photographs, those of the most urgent eye first.
        """
        from serrata.rop.screening.plotting import plot_pictures

        screener = self._get_screener()
        eyes = {file: eye for eye in self.eyes for file in eye.files}
        results = [self._get_image(image) for image in images or [*eyes][:_MAX_PLOTTED_IMAGES]]
        plotted = {eyes[result.file].files for result in results}
        analyses = {v.files: screener.analyse_visit(v) for v in self._visits if v.files in plotted}
        pictures = {}
        for result in results:
            eye, picture = eyes[result.file], None
            if result.status != "error":
                analysed = analyses[eye.files]
                _require_unchanged(result, analysed.views.get(result.file))
                picture = draw_view(analysed.grading, [*analysed.views].index(result.file))
            pictures[_format_caption(result, eye)] = picture
        total = format_count(len(self.images), "photograph")
        return plot_pictures(pictures, f"{len(pictures)} of {total}{' (synthetic)' * self.drawn}")

    def __eq__(self, other: object) -> bool:
        """Compare the fields only, so that a screening equals its saved `results.json`."""
        return isinstance(other, Screening) and self.__dict__ == other.__dict__

    def __repr__(self) -> str:
        photographs = format_count(len(self.images), "photograph")
        unread = f" ({len(self.unread)} not read)" if self.unread else ""
        counts = self.action_counts
        actions = ", ".join(f"{count} {action}" for action, count in counts.items())
        return (
            f"<Screening: {photographs}{unread}, {format_count(counts.total(), 'eye')}: {actions}>"
        )

    __str__ = __repr__

    def attach_inputs(self, screener: VisitScreener, visits: Sequence[EyeVisit]) -> None:
        """Keep what `compute_masks` and `plot` need to analyse a photograph again."""
        self._screener, self._visits = screener, visits

    def _get_screener(self) -> VisitScreener:
        if self._screener is None:
            raise InputError("Results loaded from JSON have no photographs. Call screen again.")
        return self._screener

    def _get_image(self, image: int | str) -> ImageResult:
        try:
            if isinstance(image, str):
                return {result.file: result for result in self.images}[image]
            return self.images[image]
        except LookupError:
            message = f"`image` is {image!r}; give an index below {len(self.images)} or a file."
            raise InputError(message, parameter="image", value=image) from None

    def _group_current_results(self) -> Iterable[list[EyeResult]]:
        groups = defaultdict(list)
        for eye in self.eyes:
            if not eye.superseded_on:
                groups[(eye.infant, eye.eye) if eye.infant and eye.eye else eye.files].append(eye)
        return groups.values()


def _require_unchanged(result: ImageResult, view: Measurement | None) -> MeasuredView:
    if isinstance(view, MeasuredView) and (
        view.structures.canvas.compute_digest() == result.pixel_digest
    ):
        return view
    raise InputError(f"{result.file} has changed or moved since it was screened. Screen it again.")


def _format_caption(image: ImageResult, eye: EyeResult) -> str:
    status = "not read" if image.status == "error" else image.reason
    finding = status or (image.grade and f"likeliest grade {image.grade}")
    advice = "superseded" if eye.superseded_on else eye.action
    return "\n".join(
        [fill(image.file, _CAPTION_WIDTH), "; ".join(filter(None, [finding, f"eye: {advice}"]))]
    )
