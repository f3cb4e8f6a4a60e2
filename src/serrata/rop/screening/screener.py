"""One task of a batch: analyse an eye at a visit, advise on it, and write its files."""

import datetime
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from serrata.errors import InputError
from serrata.io.masks import write_mask
from serrata.io.outputs import OutputDirectory
from serrata.rop.advice import advise
from serrata.rop.analysis.corrections import NO_MARKS, NO_OVERRIDES
from serrata.rop.analysis.diagnosis import get_eye_icd10_code
from serrata.rop.analysis.notes import list_record_conflicts
from serrata.rop.analysis.pictures import draw_montage, draw_view
from serrata.rop.analysis.pipeline import AnalysedEye, AnalysisPipeline, Measurement
from serrata.rop.analysis.summary import find_unjoined_files
from serrata.rop.dates import parse_past_date
from serrata.rop.findings import Eye, get_finding_values, parse_treatment
from serrata.rop.rules.guidelines import Guideline
from serrata.rop.screening.correction_table import BatchCorrections
from serrata.rop.screening.results import EyeResult, VisitResult
from serrata.rop.screening.sources import PhotographSource
from serrata.rop.screening.visits import EyeVisit
from serrata.vision.structures import STRUCTURES

if TYPE_CHECKING:
    from serrata.rop.screening.dicom_export import DicomExporter

MASKS_DIRECTORY = "masks"
_ADVICE_FIELDS = (
    *("type", "action", "within_days", "latest_days", "due_date", "latest_date", "urgency"),
    *("retake_within_days", "retake_date", "rule", "citation", "unknowns", "referral_warranted"),
)


@dataclass(frozen=True)
class BatchOutput:
    """Where a batch's pictures go, and which optional files go with them."""

    directory: OutputDirectory
    stems: Mapping[str, str]
    """The unique start of the file names of each photograph, by its name."""
    masks: bool
    dicom: DicomExporter | None


@dataclass(frozen=True)
class VisitScreener:
    """Everything that is fixed for a batch. It is thread-safe, and picklable for a cluster."""

    pipeline: AnalysisPipeline
    guideline: Guideline
    corrections: BatchCorrections
    output: BatchOutput | None = None

    def measure_source(self, source: PhotographSource, *, joinable: bool = True) -> Measurement:
        return self.pipeline.measure_photograph(
            source.content,
            source.name,
            frame=source.frame,
            camera=source.camera,
            marks=self.corrections.marks.get(source.name, NO_MARKS),
            joinable=joinable,
        )

    def analyse_visit(
        self, visit: EyeVisit, started: Sequence[Future[Measurement]] = ()
    ) -> AnalysedEye:
        """Analyse `visit`. Other threads are measuring its first photographs, as `started`."""
        joinable = len(visit.sources) > 1
        rest = [self.measure_source(s, joinable=joinable) for s in visit.sources[len(started) :]]
        measurements = [*(future.result() for future in started), *rest]
        return self.pipeline.analyse_eye(
            dict(zip(visit.files, measurements, strict=True)),
            visit.eye and Eye(visit.eye),
            self.corrections.overrides.get(visit, NO_OVERRIDES),
        )

    def screen_visit(
        self, visit: EyeVisit, started: Sequence[Future[Measurement]] = ()
    ) -> VisitResult:
        analysed = self.analyse_visit(visit, started)
        result = describe_visit(visit, analysed, self.guideline)
        return _write_files(self.output, visit, analysed, result) if self.output else result


def describe_visit(visit: EyeVisit, analysed: AnalysedEye, guideline: Guideline) -> VisitResult:
    """Combine `analysed` with the identity of `visit` and the advice of `guideline`."""
    grading, findings = analysed.grading, analysed.grading.findings
    side, treatment = visit.eye and Eye(visit.eye), parse_treatment(visit.treatment)
    examined_on, date_notes = discard_future_date(visit.date)
    advice = advise(
        findings,
        guideline=guideline,
        examined_on=examined_on,
        treatment=treatment,
        treatment_date=visit.treatment_date,
        by_photographs=True,
    )
    conflicts = list_record_conflicts(analysed.summary, side, treatment)
    plus_files = (n for n, view in analysed.views.items() if view is grading.most_tortuous_view)
    finding_values = get_finding_values(findings)
    if "a_rop" not in grading.sources:
        finding_values["a_rop"] = None
    eye = EyeResult(
        **dict(analysed.summary),
        infant=visit.infant,
        eye=side,
        date=visit.date,
        files=visit.files,
        grouped_by=visit.sources[0].grouped_by if visit.infant and side else None,
        treatment=treatment,
        treatment_date=visit.treatment_date,
        **finding_values,
        sources=dict(grading.sources),
        **{name: getattr(advice, name) for name in _ADVICE_FIELDS},
        rule_status=advice.status,
        notes=(*conflicts, *analysed.notes, *date_notes, *advice.notes),
        icd10=get_eye_icd10_code(findings, grading.sources, side),
        missing_views=analysed.missing_views,
        unjoined_files=tuple(find_unjoined_files(grading, [*analysed.views])),
        plus_file=next(plus_files, None),
        clock=analysed.clock,
    )
    return VisitResult(
        eye=eye,
        images=tuple(analysed.images.values()),
        rule_parts=(advice.reason, advice.instruction),
    )


def discard_future_date(date: datetime.date | None) -> tuple[datetime.date | None, list[str]]:
    """Return `date` and no notes, or None and a note if it is in the future.

    A camera's wrong clock must neither stop a batch nor postpone a due date.
    """
    try:
        return date and parse_past_date(date, "examination date"), []
    except InputError:
        return None, [f"The date {date} is in the future. Count the days from the real one."]


def _write_files(
    output: BatchOutput, visit: EyeVisit, analysed: AnalysedEye, result: VisitResult
) -> VisitResult:
    """Write the pictures, masks and DICOM images of `analysed`, and add their paths to `result`."""
    eye, images, grading = result.eye, dict(analysed.images), analysed.grading
    pictures = {name: draw_view(grading, index) for index, name in enumerate(analysed.views)}
    for name, view in analysed.views.items():
        stem = output.stems[name]
        masks = {s: f"{MASKS_DIRECTORY}/{stem}-{s}.png" for s in STRUCTURES if output.masks}
        for structure, path in masks.items():
            write_mask(output.directory.register_file(path), view.compute_mask(structure))
        files = pictures[name].write_files(output.directory, stem)
        images[name] = images[name].model_copy(update={"picture": files, "masks": masks})
    if montage := draw_montage(grading):
        files = montage.write_files(output.directory, f"{output.stems[eye.files[0]]}-montage")
        eye = eye.model_copy(update={"montage": files})
    failure = output.dicom and output.dicom.write_images(visit, analysed.views, pictures, montage)
    update = {"eye": eye, "images": tuple(images.values()), "dicom_failure": failure}
    return result.model_copy(update=update)
