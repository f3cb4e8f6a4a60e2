"""Analyse photographs in a worker thread. The queue is in the database and survives a restart."""

import logging
import shutil
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import close_old_connections

from serrata.clinic.models import EyeExam, Photograph, Visit
from serrata.clinic.scheduling import lock_infant_for_update
from serrata.rop.analysis.corrections import NO_OVERRIDES, assume_complete_coverage
from serrata.rop.analysis.pipeline import AnalysisPipeline
from serrata.rop.findings import Eye, FindingOverrides
from serrata.rop.records.analyser import CachedAnalyser, StoredImage
from serrata.rop.records.models import EyeAnalysis
from serrata.vision.graders import load_graders
from serrata.vision.structures import MODEL_FILE, load_structure_model

_RETRY_INTERVAL_SECONDS = 30
logger = logging.getLogger(__name__)
_work_available = threading.Event()


@cache
def get_analyser() -> CachedAnalyser:
    """Return the shared analyser, which uses the clinic's own models if any are installed."""
    structures, graders = settings.DATA.models / MODEL_FILE, settings.DATA.models / "graders"
    pipeline = AnalysisPipeline(
        load_structure_model(structures if structures.exists() else None),
        load_graders(graders) if any(graders.rglob("*.onnx")) else (),
    )
    return CachedAnalyser(pipeline, settings.DATA.scratch)


def to_stored_images(photographs: Sequence[Photograph]) -> list[StoredImage]:
    return [
        StoredImage(row.pk, row.name, Path(row.file.path), row.camera or None, row.marks)
        for row in photographs
    ]


def list_stored_images(exam: EyeExam) -> list[StoredImage]:
    return to_stored_images(list(exam.photographs.in_force()))


def analyse_exam(
    exam: EyeExam, images: Sequence[StoredImage], overrides: FindingOverrides
) -> EyeAnalysis | None:
    """Analyse one eye, and write only its pictures. This is slow: call it outside a transaction."""
    if not images and overrides == NO_OVERRIDES:
        return None
    if exam.visit.method == Visit.Method.OPHTHALMOSCOPE:
        overrides = assume_complete_coverage(overrides)
    return get_analyser().analyse_eye(
        images, Eye(exam.eye), overrides, settings.DATA.files, _get_picture_directory(exam)
    )


def delete_unreferenced_images(visit: Visit) -> None:
    """Delete a closed visit's cached predictions, and the pictures that no signature refers to."""
    signed = [eye for signature in visit.signatures.all() for eye in signature.record.eyes.values()]
    root = settings.DATA.files
    referenced = {root / eye.analysis.pictures for eye in signed if eye.analysis}
    for exam in visit.eyes.all():
        for directory in set((root / _get_picture_directory(exam)).glob("*")) - referenced:
            shutil.rmtree(directory, ignore_errors=True)
        for photograph in exam.photographs.all():
            get_analyser().delete_cached_structures(Path(photograph.file.path))


def _get_picture_directory(exam: EyeExam) -> str:
    return f"pictures/{exam.visit_id // 1000}/{exam.visit_id}/{exam.eye}"


def process_queue() -> None:
    """Process queued analyses until only those that failed in this pass remain."""
    failed_ids: list[int] = []
    queued = EyeExam.objects.filter(waiting=True).select_related("visit").order_by("id")
    while exam := queued.exclude(pk__in=failed_ids).first():
        try:
            _process_exam(exam)
        except Exception:
            logger.exception("Visit %s failed to be analysed, and stays queued", exam.visit_id)
            failed_ids.append(exam.pk)


def _process_exam(exam: EyeExam) -> None:
    images = list_stored_images(exam)
    analysis = analyse_exam(exam, images, exam.verdict)
    with lock_infant_for_update(exam.visit.infant_id):
        current = EyeExam.objects.get(pk=exam.pk)
        # If more was uploaded meanwhile, the eye stays in the queue.
        is_unchanged = list_stored_images(current) == images and current.verdict == exam.verdict
        if current.waiting and is_unchanged:
            current.analysis, current.waiting = analysis, False
            current.save()


def requeue_exams_without_pictures() -> None:
    """Queue each open exam whose pictures are missing, as in a backup made during a signing."""
    for exam in EyeExam.objects.filter(visit__state=Visit.State.OPEN, waiting=False):
        pictures = exam.analysis.pictures if exam.analysis else ""
        if not (settings.DATA.files / pictures).exists():
            EyeExam.objects.filter(pk=exam.pk).update(waiting=True)


def wake_worker() -> None:
    _work_available.set()


def start_worker() -> None:
    def run_worker() -> None:
        while True:
            _work_available.clear()
            try:
                close_old_connections()
                process_queue()
            except Exception:
                logger.exception("The analysis cannot reach the database, and will try again")
            _work_available.wait(_RETRY_INTERVAL_SECONDS)

    threading.Thread(target=run_worker, name="analysis", daemon=True).start()
