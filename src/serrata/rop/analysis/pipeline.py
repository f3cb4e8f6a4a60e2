"""The analysis of one eye, which batch screening and the clinic share.

photograph → structures → view → registration → findings → description
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from serrata.errors import InputError
from serrata.io.photographs import DecodedPhotograph
from serrata.rop.analysis.corrections import NO_MARKS, NO_OVERRIDES, ImageMarks
from serrata.rop.analysis.coverage import STANDARD_VIEWS
from serrata.rop.analysis.description import describe_clock, describe_view
from serrata.rop.analysis.grading import EyeGrading, Registrar, grade_eye
from serrata.rop.analysis.image import MeasuredView, measure_view
from serrata.rop.analysis.notes import list_eye_notes
from serrata.rop.analysis.registration import register_views
from serrata.rop.analysis.results import ClockResult, EyeSummary, ImageResult
from serrata.rop.analysis.summary import summarise_eye
from serrata.rop.analysis.zones import ZoneScale
from serrata.rop.findings import Eye, FindingOverrides
from serrata.vision.disc import DiscFit
from serrata.vision.field import Canvas, read_canvas
from serrata.vision.graders import Grader
from serrata.vision.structure_cache import load_structures, save_structures
from serrata.vision.structures import StructureModel, Structures, segment_canvas

type Measurement = MeasuredView | ImageResult
"""A photograph's view, or the error result that explains why it has none."""


@dataclass(frozen=True)
class AnalysedEye:
    grading: EyeGrading
    views: Mapping[str, MeasuredView]
    """The readable photographs by name, in the order of `grading.registration.views`."""
    images: Mapping[str, ImageResult]
    """The result of every photograph by name, readable or not."""
    summary: EyeSummary
    notes: tuple[str, ...]
    missing_views: tuple[str, ...]
    clock: ClockResult | None


@dataclass(frozen=True)
class AnalysisPipeline:
    """The models and settings of an analysis. It is thread-safe, and picklable for a cluster."""

    model: StructureModel
    graders: Sequence[Grader] = ()
    disc_fit: DiscFit = DiscFit.AREA
    scale: ZoneScale = field(default_factory=ZoneScale.from_estimate)

    def measure_photograph(
        self,
        source: Path | DecodedPhotograph,
        name: str,
        *,
        frame: int | None = None,
        camera: str | None = None,
        marks: ImageMarks = NO_MARKS,
        joinable: bool = True,
        cache_path: Path | None = None,
    ) -> Measurement:
        """Read, segment and measure `source`. See `measure_view` for the shared parameters.

        The network's output is kept at `cache_path`, if given. A failure to read or write that
        file raises `OSError`; any other failure gives an error result under `name`.
        """
        try:
            return measure_view(
                self._segment_canvas(read_canvas(source, frame=frame), cache_path),
                self.model.settings,
                camera=camera,
                disc_fit=self.disc_fit,
                marks=marks,
                joinable=joinable,
            )
        except InputError as error:
            reason = str(error)
        except Exception as error:  # One photograph must never stop the others.
            if cache_path and isinstance(error, OSError):
                raise
            reason = f"{name} could not be analysed ({type(error).__name__}: {error})."
        return ImageResult(file=name, status="error", reason=reason)

    def analyse_eye(
        self,
        measurements: Mapping[str, Measurement],
        eye: Eye | None,
        overrides: FindingOverrides = NO_OVERRIDES,
        register: Registrar = register_views,
    ) -> AnalysedEye:
        """Grade and describe `eye` from its `measurements`, which are keyed by photograph name."""
        views = {n: view for n, view in measurements.items() if isinstance(view, MeasuredView)}
        errors = {n: error for n, error in measurements.items() if isinstance(error, ImageResult)}
        names = [*views]
        grading = grade_eye(
            [*views.values()], eye, self.scale, overrides, self.graders, len(errors), register
        )
        summary, coverage = summarise_eye(grading, eye, names, [*errors]), grading.hour_coverage
        has_clock = not grading.registration.discs_disagree
        return AnalysedEye(
            grading=grading,
            views=views,
            images={name: describe_view(name, grading, i) for i, name in enumerate(names)} | errors,
            summary=summary,
            notes=tuple(list_eye_notes(grading, summary, eye, names)),
            missing_views=coverage.missing_views if coverage else STANDARD_VIEWS,
            clock=describe_clock(coverage) if coverage and has_clock else None,
        )

    def _segment_canvas(self, canvas: Canvas, cache_path: Path | None) -> Structures:
        if cache_path and cache_path.exists():
            return load_structures(cache_path, canvas)
        structures = segment_canvas(canvas, self.model)
        if cache_path:
            save_structures(cache_path, structures)
        return structures
