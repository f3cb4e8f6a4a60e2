"""Add photographs to a visit; remove, move and restore them without losing an alarm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.files import File
from django.db import transaction
from django.db.models import F

from serrata.clinic import analysis
from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.models import AuditAction, EyeExam, Photograph, RetainedAlarm, Visit
from serrata.clinic.scheduling import build_history, lock_infant_for_update, lock_visit_for_update
from serrata.clinic.services.confirmation import ConfirmationRequiredError, require_confirmation
from serrata.clinic.upload_checks import check_upload
from serrata.clinic.uploads import store_frames, write_temporary_file
from serrata.errors import InputError
from serrata.rop.findings import Eye
from serrata.rop.scheduling.appointments import Appointment
from serrata.rop.screening.pipeline import MAX_VIEWS_PER_VISIT


@dataclass
class UploadResult:
    added: list[Photograph] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """Why each other file or frame was not added."""
    confirmations: dict[int, str] = field(default_factory=dict)
    """By index in `uploads`, the token that would admit a file that was only queried."""


def add_photographs(
    actor: Actor, exam: EyeExam, uploads: Sequence[File[Any]], confirmations: Sequence[str] = ()
) -> UploadResult:
    """Store `uploads` under `exam`. `confirmations` has a token for each queried file, in order."""
    _check_capacity(exam, len(uploads))
    result, tokens = UploadResult(), dict(enumerate(confirmations))
    stored: list[Photograph] = []
    confirmed_queries: list[str] = []
    try:
        for index, upload in enumerate(uploads):
            name = upload.name or "photograph"
            try:
                with write_temporary_file(upload) as path:
                    queries = check_upload(path, name, exam)
                    require_confirmation(queries, tokens.get(index, ""))
                    confirmed_queries += queries
                    # `extend` keeps the frames before a damaged one.
                    stored.extend(store_frames(path, name, exam))
            except InputError as error:
                result.refusals.append(str(error))
                if isinstance(error, ConfirmationRequiredError):
                    result.confirmations[index] = error.token
            _check_capacity(exam, len(stored))
        _save_photographs(actor, exam, stored, confirmed_queries, result)
    except BaseException:
        result.added = []
        raise
    finally:
        for photograph in stored:
            if not any(photograph is added for added in result.added):
                photograph.file.delete(save=False)
    analysis.get_analyser().prefetch_views(analysis.to_stored_images(result.added))
    return result


def _save_photographs(
    actor: Actor,
    exam: EyeExam,
    stored: Sequence[Photograph],
    confirmed_queries: Sequence[str],
    result: UploadResult,
) -> None:
    with lock_infant_for_update(exam.visit.infant_id) as infant:
        open_visit = infant.visits.filter(pk=exam.visit_id, state=Visit.State.OPEN)
        if not open_visit.update(version=F("version") + (1 if stored else 0)):
            raise ConflictError("This visit has been closed, so the photographs were not added.")
        _check_capacity(exam, len(stored))
        for photograph in stored:
            try:
                check_not_filed(photograph)
            except InputError as error:
                result.refusals.append(str(error))
            else:
                _assign_to_exam(photograph, exam)
                result.added.append(photograph)
        if result.added:
            detail = f"{exam.eye} eye: {', '.join(added.name for added in result.added)}"
            if confirmed_queries:
                detail += f". Confirmed: {' '.join(confirmed_queries)}"
            actor.record_action(AuditAction.ADDED_PHOTOGRAPHS, infant, detail)


def remove_photograph(actor: Actor, photograph: Photograph, seen_version: object) -> None:
    """Take a photograph out of the analysis. It stays visible, and any alarm in its eye stands."""
    with lock_visit_for_update(photograph.exam.visit, seen_version) as visit:
        _release_from_exam(photograph, visit)
        photograph.removed, photograph.removed_by = True, actor.user
        photograph.save()
        detail = f"{photograph.exam.eye} eye: {photograph.name}"
        actor.record_action(AuditAction.REMOVED_PHOTOGRAPH, visit.infant, detail)


def move_photograph(actor: Actor, photograph: Photograph, seen_version: object) -> None:
    """File a photograph under the visit's other eye. Any alarm in the eye that it leaves stands."""
    with lock_visit_for_update(photograph.exam.visit, seen_version) as visit:
        _release_from_exam(photograph, visit)
        target = visit.eyes.exclude(pk=photograph.exam_id).get()
        _check_capacity(target, 1)
        detail = f"{photograph.name}: {photograph.exam.eye} eye → {target.eye} eye"
        _assign_to_exam(photograph, target)
        actor.record_action(AuditAction.MOVED_PHOTOGRAPH, visit.infant, detail)


def restore_photograph(actor: Actor, photograph: Photograph) -> None:
    """Put a removed photograph back. As with an upload, the caller need not have seen the visit."""
    with lock_visit_for_update(visit := photograph.exam.visit, visit.version):
        photograph.refresh_from_db()
        _check_capacity(photograph.exam, 1)
        check_not_filed(photograph)
        photograph.removed, photograph.removed_by = False, None
        _assign_to_exam(photograph, photograph.exam)
        detail = f"{photograph.exam.eye} eye: {photograph.name}"
        actor.record_action(AuditAction.RESTORED_PHOTOGRAPH, visit.infant, detail)


def _release_from_exam(photograph: Photograph, visit: Visit) -> None:
    """Retain the eye's alarm, if it has one, and queue the eye to be analysed again."""
    photograph.refresh_from_db()
    if photograph.removed:
        raise ConflictError(f"{photograph.name} has been removed already.")
    exam = EyeExam.objects.get(pk=photograph.exam_id)
    if current := exam.analysis:
        advice = build_history(visit.infant).compute_advice(
            Eye(exam.eye), current.findings, visit.day
        )
        retained = [alarm.findings for alarm in visit.retained_alarms.filter(exam=exam)]
        if Appointment.from_advice(advice).pressing and current.findings not in retained:
            alarm = RetainedAlarm(exam=exam, signature=visit.signature)
            alarm.findings = current.findings
            alarm.save()
    queue_analysis(exam)


def _assign_to_exam(photograph: Photograph, exam: EyeExam) -> None:
    """Save `photograph` under `exam`, with a name that no other photograph of that eye has."""
    used_names = set(exam.photographs.in_force().values_list("name", flat=True))
    names = (f"{photograph.name[:240]} ({number})" for number in range(2, len(used_names) + 3))
    if photograph.name in used_names:
        photograph.name = next(name for name in names if name not in used_names)
    photograph.exam = exam
    photograph.save()
    queue_analysis(exam)


def queue_analysis(exam: EyeExam) -> None:
    EyeExam.objects.filter(pk=exam.pk).update(waiting=True)
    transaction.on_commit(analysis.wake_worker)


def _check_capacity(exam: EyeExam, added_count: int) -> None:
    if (total := exam.photographs.in_force().count() + added_count) > MAX_VIEWS_PER_VISIT:
        raise InputError(
            f"That makes {total} photographs of one eye; the limit is {MAX_VIEWS_PER_VISIT}."
        )


def check_not_filed(photograph: Photograph) -> None:
    """Raise `InputError` if a photograph with the same content counts in any visit."""
    identical = Photograph.objects.in_force().filter(sha256=photograph.sha256)
    filed = identical.exclude(exam__visit__state=Visit.State.CANCELLED).first()
    if filed is None:
        return
    if filed.exam == photograph.exam:
        raise InputError(f"{photograph.name} is here already.")
    visit = filed.exam.visit
    raise InputError(
        f"{photograph.name} is already filed as the {filed.exam.eye} eye of {visit.infant} on "
        f"{visit.examined_on:%d %b %Y}. If that is a mistake, remove it there first."
    )
