"""Save a clinician's corrections to an open visit. Each save is idempotent."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from serrata.clinic import analysis
from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError, is_repeated_save
from serrata.clinic.models import AuditAction, EyeExam, Photograph, Visit
from serrata.clinic.scheduling import lock_visit_for_update
from serrata.rop.analysis.corrections import ImageMarks, serialize_overrides
from serrata.rop.findings import FindingOverrides


def save_findings(
    actor: Actor, exam: EyeExam, overrides: FindingOverrides, seen_version: object
) -> Visit:
    """Replace the findings that the clinician states for one eye. Return the updated visit."""
    stated = ", ".join(f"{name} {value}" for name, value in serialize_overrides(overrides).items())
    entry = AuditAction.SET_FINDINGS, f"{exam.eye} eye: {stated or 'none'}"
    return _save_corrections(actor, exam, overrides, _get_marks(exam), seen_version, entry)


def save_marks(
    actor: Actor, photograph: Photograph, changes: Mapping[str, Any], seen_version: object
) -> Visit:
    """Replace the fields of a photograph's `Marks` that `changes` names. Return the visit."""
    exam = photograph.exam
    marks = _get_marks(exam)
    if changes.get("fovea"):  # An eye has one fovea, so the latest mark replaces any other.
        marks = {pk: replace(other, fovea=None) for pk, other in marks.items()}
    marks[photograph.pk] = replace(photograph.marks, **changes)
    marked = ", ".join(f"{name} {value}" for name, value in changes.items() if value is not None)
    entry = AuditAction.MARKED_PHOTOGRAPH, f"{photograph.name}: {marked or 'marks undone'}"
    return _save_corrections(actor, exam, exam.verdict, marks, seen_version, entry)


def _get_marks(exam: EyeExam) -> dict[int, ImageMarks]:
    return {photograph.pk: photograph.marks for photograph in exam.photographs.in_force()}


def _save_corrections(
    actor: Actor,
    exam: EyeExam,
    overrides: FindingOverrides,
    marks: Mapping[int, ImageMarks],
    seen_version: object,
    audit_entry: tuple[AuditAction, str],
) -> Visit:
    actor.require_clinician()
    photographs = list(exam.photographs.filter(pk__in=marks))
    for photograph in photographs:
        photograph.marks = marks[photograph.pk]
    result = analysis.analyse_exam(exam, analysis.to_stored_images(photographs), overrides)
    try:
        with lock_visit_for_update(exam.visit, seen_version) as visit:
            Photograph.objects.bulk_update(photographs, ["marks_json"])
            exam.verdict, exam.analysis, exam.waiting = overrides, result, False
            exam.save()
            action, detail = audit_entry
            actor.record_action(action, visit.infant, detail)
    except ConflictError:
        exam = EyeExam.objects.select_related("visit").get(pk=exam.pk)
        visit, stored = exam.visit, (exam.verdict, _get_marks(exam))
        if not (
            visit.is_open
            and is_repeated_save(visit, seen_version, stored=stored, submitted=(overrides, marks))
        ):
            raise
    return visit
