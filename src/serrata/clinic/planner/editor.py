"""The JSON state that the editor's page receives."""

from typing import Any

from django.template.loader import render_to_string

from serrata.clinic.planner.cached_planner import get_planner, load_fundus
from serrata.clinic.planner.models import Case
from serrata.clinic.planner.services.signing import list_signing_obstacles
from serrata.errors import InputError, label_parameters
from serrata.laser.draft import PlanDraft
from serrata.laser.overlays import fit_macula_view
from serrata.laser.patterns import Pattern
from serrata.laser.plan import Plan

PATTERN_TITLES = {
    Pattern.EVEN: "Even",
    Pattern.DENSE: "Dense",
    **{pattern: pattern.replace("-", " ").capitalize() for pattern in Pattern},
}


def build_editor_state(case: Case, shown_digest: str = "") -> dict[str, Any]:
    """Describe the draft of `case`. The layers are omitted if their digest is `shown_digest`."""
    draft, fundus = case.draft, load_fundus(case)
    detected = fundus.anatomy.disc
    state = {
        "version": case.version,
        "draft": draft.model_dump(mode="json"),
        "size": fundus.record.size,
        "disc": draft.disc or (detected and (detected.x, detected.y)),
    }
    try:
        cached = get_planner(case, draft)
        plan = cached.build_plan(draft)
    except InputError as error:
        refusal = label_parameters(str(error), {"fovea": "a tap", "disc": "a tap"})
        card = render_to_string("planner/parts/check.html", {"refusal": refusal})
        return state | {"layers": "", "digest": "", "faults": {}, "card": card, "site": None}
    site = cached.planner.site
    return state | {
        **build_check_state(plan, draft),
        "digest": cached.digest,
        "layers": None if cached.digest == shown_digest else cached.layers,
        "site": {
            "um_per_px": plan.um_per_px,
            "scale_source": plan.scale_source,
            "disc_diameter_px": plan.disc.diameter_px,
            "macula": fit_macula_view(site.frame),
            "has_oedema": bool(site.oedema.mask.any()),
            "has_scars": "scars" in plan.avoids,
            "is_scale_queried": site.frame.queried_um_per_px is not None,
        },
    }


def build_check_state(plan: Plan, draft: PlanDraft) -> dict[str, Any]:
    """Describe the safety check. `faults` maps each failing spot's number to its broken rules."""
    faults = {
        number: [f"not {result.title.lower()}" for result in results]
        for number, results in plan.check.list_violations().items()
    }
    return {
        "faults": faults,
        "outstanding": list_signing_obstacles(plan),
        "card": render_to_string("planner/parts/check.html", {"plan": plan, "draft": draft}),
    }
