"""Notes on how an eye was graded, beyond its findings."""

from collections.abc import Iterator, Sequence

from serrata.rop.analysis.grading import EyeGrading, FindingSource, has_raised_tortuosity
from serrata.rop.analysis.results import EyeSummary
from serrata.rop.analysis.summary import find_unjoined_files
from serrata.rop.findings import NO_RIDGE, Eye, Plus, Stage, Treatment
from serrata.vision.quality import QualityFault


def list_eye_notes(
    grading: EyeGrading, summary: EyeSummary, eye: Eye | None, files: Sequence[str]
) -> Iterator[str]:
    """Yield each note once, naming all that it concerns among `files`, the graded views."""
    coverage = grading.hour_coverage
    # In an upright photograph of a right eye, the fovea is left of the disc.
    fovea = coverage.fovea if coverage and coverage.fovea_marked else None
    if eye and fovea is not None and (fovea[0] < 0) != (eye is Eye.RIGHT):
        yield f"The marked fovea is on the wrong side for a {eye} eye. Check which eye this is."
    files_by_note: dict[str, list[str]] = {}
    for index, file in enumerate(files):
        for template in _list_view_notes(grading, index):
            files_by_note.setdefault(template, []).append(file)
    for template, named_files in files_by_note.items():
        yield template.format(files=", ".join(named_files))
    if unjoined_files := find_unjoined_files(grading, files):
        yield (
            f"Not joined to the other views: {', '.join(unjoined_files)}. "
            "Take views that overlap more, and check that all are of this eye."
        )
    if grading.registration.discs_disagree:
        yield "The views disagree about where the disc is. Mark it to settle the zone."
    photograph_count = len(files) + sum(retake.reason == "unread" for retake in summary.retakes)
    graded_count = sum(view.gradable for view in grading.registration.views)
    if 0 < graded_count < photograph_count:
        yield f"Only {graded_count} of the {photograph_count} photographs could be graded."
    yield from grading.notes
    if any(view.structures.canvas.is_synthetic for view in grading.registration.views):
        yield (
            "Synthetic image: graded by the measurements alone, since the classifier knows only "
            "real eyes."
        )


def list_record_conflicts(
    summary: EyeSummary, eye: Eye | None, treatment: Treatment | None
) -> Iterator[str]:
    """Yield a warning where the photographs contradict the recorded `eye` or `treatment`."""
    if summary.wrong_side_files:
        other_eye = Eye.LEFT if eye is Eye.RIGHT else Eye.RIGHT
        yield (
            f"Filed as the {eye} eye, but looks like a {other_eye} eye: "
            f"{', '.join(summary.wrong_side_files)}. Check which eye this is: on the wrong side, "
            "temporal and nasal are swapped."
        )
    if summary.laser_scars and treatment is not Treatment.LASER:
        yield "No laser treatment is recorded for the scars seen. Check the eye's history."


def _list_view_notes(grading: EyeGrading, index: int) -> Iterator[str]:
    """Yield the notes on one view, as templates with the field `files`."""
    view, assessment = grading.registration.views[index], grading.assessments[index]
    findings, coverage = grading.findings, grading.hour_coverage
    is_unused = {
        "disc": view.marks.disc and not view.disc_marked,
        "fovea": view.marks.fovea and not (coverage and coverage.fovea_marked),
    }
    for name in is_unused:
        if is_unused[name]:
            yield (
                f"The {name} marked on {{files}} was not used. Check its place and size, and "
                "that the photograph is gradable and tied to a disc."
            )
    if view.quality.fault is QualityFault.OPACITY:
        yield "A white or opaque area hides the retina in {files}. Examine by ophthalmoscope."
    elif not view.gradable and assessment.likeliest_stage:
        yield "Ungradable, but seems to show severe disease or laser scars: {files}."
    elif not view.gradable and view.hints_at_ridge:
        yield "Ungradable, but seems to show a ridge: {files}."
    elif view.hints_at_ridge:
        yield "A ridge may run off the edge of {files}. Photograph that part again."
    if view.ridge_pieces and findings.stage <= NO_RIDGE:
        yield "A ridge was outlined in {files}; the clinician's stage overrules it."
    elif view.ridge_pieces and Stage.ZERO in assessment.stages:
        yield "A faint line was outlined in {files}, but the classifier finds no ROP there."
    if has_raised_tortuosity(view):
        if Plus.PLUS not in findings.plus:
            yield f"Tortuosity is raised in {{files}}{_explain_no_plus(grading)}."
        elif not view.vessels:
            yield "The vessels are very tortuous in {files}, away from the disc."


def _explain_no_plus(grading: EyeGrading) -> str:
    """Return the clause that says why raised tortuosity is not read as plus disease."""
    if grading.sources.get("plus") is FindingSource.CLINICIAN:
        return "; the clinician's grade overrules it"
    if all(a.classified_normal for a in grading.assessments if a.stages):
        return ", but the classifier finds no ROP in this eye"
    if grading.sources.get("plus") is FindingSource.MODEL:
        return ", but the plus grader rules out plus disease"
    return ", but not in most views of the disc"
