"""A case's planner, cached between the requests of an editing session."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage

from serrata.clinic.planner.models import Case, SignedPlan
from serrata.errors import InputError
from serrata.laser.draft import AnalysedFundus, PlanDraft
from serrata.laser.overlays import draw_site_layers
from serrata.laser.patterns import parse_pattern
from serrata.laser.plan import PhotographRecord, Plan
from serrata.laser.planner import Planner
from serrata.laser.prognosis.model import PrognosisModel, load_model
from serrata.laser.storage import deserialize_anatomy

MODEL_NAME = "laser.json"
_CACHE_SIZE = 6  # Each holds masks of its photograph's size.


@dataclass(frozen=True, eq=False)
class CachedPlanner:
    planner: Planner
    layers: str
    """The SVG of the site."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.layers.encode()).hexdigest()[:16]

    def build_plan(self, draft: PlanDraft) -> Plan:
        model = load_installed_model()
        return self.planner.build_plan(draft.spots, draft.pattern, model, settings.DEMO)


def load_fundus(case: Case) -> AnalysedFundus:
    return _load_cached_fundus(
        case.anatomy.name, case.file_name, case.sha256, case.recorded_um_per_px
    )


def get_planner(case: Case, draft: PlanDraft, **filters: object) -> CachedPlanner:
    """Return the planner for `draft`, which inherits from the eye's other burnt plans.

    `filters` are field lookups that limit those plans.
    """
    burnt = Case.objects.filter_same_eye(case.patient, draft.eye).filter_burnt().exclude(pk=case.pk)
    earlier = tuple(burnt.filter(**filters).values_list("signature", flat=True))
    marks = draft.replace_fields(spots=(), pattern=None, note="")
    return _build_cached_planner(load_fundus(case), marks, earlier)


def recheck_signed_plan(signature: SignedPlan) -> list[str]:
    """Return the rules that a plan awaiting treatment now breaks, one line for each.

    It is checked with today's rules, against the burnt plans that were signed before it.
    """
    case, draft = signature.case, signature.record.draft
    if not signature.is_in_force or case.follow_up_id:
        return []
    planner = get_planner(case, draft, signature__lt=signature.pk).planner
    return planner.build_plan(draft.spots).describe_violations()


def place_pattern(case: Case, draft: PlanDraft, pattern: str) -> PlanDraft:
    """Return `draft` with its spots replaced by those of `pattern`."""
    if not draft.confirmed:
        raise InputError("Confirm the eye and the fovea first.")
    return draft.apply_pattern(get_planner(case, draft).planner, parse_pattern(pattern))


def load_installed_model() -> PrognosisModel | None:
    """Load the clinic's prognosis model, if any. A simulated one is rejected outside the demo."""
    path = settings.DATA.models / MODEL_NAME
    model = _load_cached_model(path, path.stat().st_mtime_ns) if path.exists() else None
    if model and model.simulated and not settings.DEMO:
        raise InputError(
            f"{path} was fitted on simulated data, and is not for patients. Remove it."
        )
    return model


@lru_cache(1)
def _load_cached_model(path: Path, _mtime_ns: int) -> PrognosisModel:
    return load_model(path)


@lru_cache(_CACHE_SIZE)
def _load_cached_fundus(
    storage_name: str, name: str, sha256: str, recorded_um_per_px: float | None
) -> AnalysedFundus:
    anatomy = deserialize_anatomy(Path(default_storage.path(storage_name)).read_bytes())
    record = PhotographRecord(name=name, size=anatomy.placement.photograph_size, sha256=sha256)
    return AnalysedFundus(record, anatomy, recorded_um_per_px)


@lru_cache(_CACHE_SIZE)
def _build_cached_planner(
    fundus: AnalysedFundus, marks: PlanDraft, earlier: tuple[int, ...]
) -> CachedPlanner:
    signatures = SignedPlan.objects.filter(pk__in=earlier).order_by("id")
    plans = [signature.record.extract_own_plan() for signature in signatures]
    planner = fundus.build_planner(marks, plans)
    return CachedPlanner(planner, "".join(draw_site_layers(planner).values()))
