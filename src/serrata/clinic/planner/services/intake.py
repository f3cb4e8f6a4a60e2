"""Open a plan on an uploaded photograph. The networks run here, once, and the anatomy is stored."""

from datetime import date
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.db import transaction

from serrata.clinic.audit import Actor
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.models import Case, Patient
from serrata.clinic.planner.services.common import lock_patient, record_action
from serrata.clinic.planner.services.patients import require_birth_before_photograph
from serrata.clinic.services.confirmation import require_confirmation
from serrata.clinic.upload_checks import check_patient, list_date_queries, list_eye_queries
from serrata.clinic.uploads import write_temporary_file
from serrata.errors import InputError
from serrata.io.eyes import Side
from serrata.io.metadata import read_image_metadata
from serrata.io.opening import compute_file_digest
from serrata.io.photographs import read_photograph
from serrata.laser.draft import PlanDraft
from serrata.laser.storage import serialize_anatomy
from serrata.vision.adult_models import DETAIL_FILE, load_adult_models
from serrata.vision.macula import find_anatomy


def create_case(
    actor: Actor,
    patient: Patient,
    *,
    eye: Side,
    taken_on: date,
    photograph: File[Any],
    confirmation: str = "",
) -> Case:
    """Analyse `photograph` and open a plan on it. A repeated upload returns the unedited plan.

    A file whose name or tags suggest another patient, eye or date needs a `confirmation`.
    """
    require_birth_before_photograph(patient.born_on, taken_on)
    case = Case(
        patient=patient, eye=eye, taken_on=taken_on, file_name=photograph.name or "photograph"
    )
    has_own_networks = (settings.DATA.models / DETAIL_FILE).exists()
    with write_temporary_file(photograph) as path:
        case.sha256 = compute_file_digest(path)
        require_confirmation(_check_photograph(case, eye, path), confirmation)
        case.recorded_um_per_px = read_photograph(path, min_size_px=1).um_per_px
        networks = load_adult_models(settings.DATA.models if has_own_networks else None)
        anatomy = find_anatomy(path, networks)
    case.networks = {source.stem: compute_file_digest(source)[:12] for source in networks.sources}
    fovea, serialized = anatomy.fovea, serialize_anatomy(anatomy)
    case.draft = PlanDraft(eye=eye, fovea=(fovea.x, fovea.y) if fovea else None)
    with transaction.atomic():
        require_birth_before_photograph(lock_patient(patient.pk).born_on, taken_on)
        unedited = patient.cases.filter(version=1, sha256=case.sha256, eye=eye, taken_on=taken_on)
        if existing := unedited.first():
            return existing
        case.photograph.save("", photograph, save=False)
        case.anatomy.save("", ContentFile(serialized))
        record_action(actor, PlannerAction.ADDED_PHOTOGRAPH, case, case.file_name)
    return case


def _check_photograph(case: Case, eye: Side, path: Path) -> list[str]:
    """Raise InputError if `path` is of another patient or eye; return queries if it may be."""
    name, patient, metadata = case.file_name, case.patient, read_image_metadata(path)
    if metadata.eye and metadata.eye != eye:
        raise InputError(f"{name} is of the {metadata.eye} eye, by its tags.")
    same_file = Case.objects.filter(sha256=case.sha256).exclude(state=Case.State.WITHDRAWN)
    if filed := same_file.exclude(patient=patient, eye=eye).first():
        raise InputError(
            f"{name} is already filed as the {filed.eye} eye of {filed.patient}. If that is a "
            f"mistake, withdraw plan {filed.pk} first."
        )
    return [
        *check_patient(name, metadata, patient, Patient.objects.exclude(key=patient.key)),
        *list_eye_queries(name, eye),
        *list_date_queries(name, metadata, case.taken_on),
    ]
