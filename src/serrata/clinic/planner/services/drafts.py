"""Edit the draft of an open plan."""

from datetime import timedelta
from typing import Any

from django.core.files import File
from django.utils import timezone

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import check_and_increment_version, is_repeated_save
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.cached_planner import get_planner, load_fundus, place_pattern
from serrata.clinic.planner.models import Case
from serrata.clinic.planner.services.common import (
    lock_case_for_update,
    record_action,
    require_state,
)
from serrata.clinic.uploads import write_temporary_file
from serrata.errors import InputError
from serrata.laser.draft import PlanDraft, Stroke
from serrata.laser.drawn_areas import read_drawn_area
from serrata.laser.oedema import threshold_thickness_map
from serrata.laser.thickness_maps import read_landmarks, read_thickness

_AUDIT_INTERVAL = timedelta(minutes=10)
"""One user's edits within this interval share an audit entry."""
_MAX_OUTLINE_CORNERS = 50_000


def save_draft(
    actor: Actor, case: Case, draft: PlanDraft, seen_version: object, pattern: str | None = None
) -> None:
    """Store `draft`, with its spots replaced by those of `pattern` if one is given."""
    if pattern is not None:
        draft = place_pattern(case, draft, pattern)
    elif draft.confirmed:
        get_planner(case, draft)  # Implausible landmarks can be saved, but not confirmed.
    with lock_case_for_update(actor, case):
        require_state(case, Case.State.OPEN)
        if is_repeated_save(case, seen_version, stored=case.draft, submitted=draft):
            return
        check_and_increment_version(case, seen_version)
        if case.signature_id and draft.eye != case.eye:
            raise InputError("An amendment cannot change the eye. Withdraw the plan instead.")
        if case.edited_by_id != actor.user.pk or timezone.now() - case.edited_at > _AUDIT_INTERVAL:
            record_action(actor, PlannerAction.EDITED_PLAN, case)
            case.edited_by, case.edited_at = actor.user, timezone.now()
        case.draft = draft
        case.save()


def import_oedema(
    actor: Actor,
    case: Case,
    seen_version: object,
    *,
    drawing: File[Any] | None,
    thickness: File[Any] | None,
    landmarks: File[Any] | None,
    thicker_than_um: float,
) -> None:
    """Add an uploaded mask or outline, an OCT map, or both, to the draft's oedema."""
    draft, fundus, masks = case.draft, load_fundus(case), []
    frame, size = fundus.build_frame(draft), fundus.record.size
    if drawing:
        with write_temporary_file(drawing) as path:
            masks.append(read_drawn_area(path, size))
    if thickness and landmarks:
        with write_temporary_file(thickness) as map_path, write_temporary_file(landmarks) as path:
            scan = read_thickness(map_path), *read_landmarks(path)
        masks.append(threshold_thickness_map(*scan, thicker_than_um, frame, size))
    strokes = tuple(Stroke.from_mask("oedema", mask) for mask in masks)
    if not all(stroke.paths for stroke in strokes):
        raise InputError("That marks no oedema on this photograph.")
    corner_count = sum(len(path) for stroke in strokes for path in stroke.paths)
    if corner_count > _MAX_OUTLINE_CORNERS:
        raise InputError(
            f"The oedema's outline has {corner_count:,} corners; the limit is "
            f"{_MAX_OUTLINE_CORNERS:,}. Smooth the map or the mask."
        )
    if draft.strokes[-len(strokes) :] != strokes:  # A repeated import adds nothing.
        draft = draft.replace_fields(strokes=draft.strokes + strokes)
    save_draft(actor, case, draft, seen_version)
