"""Export the laser plans that were delivered as signed, with their outcomes."""

from datetime import date

from django.db.models import QuerySet

from serrata.clinic.export.tables import ExportRow, ExportTables
from serrata.clinic.planner.models import Case
from serrata.laser.features import FEATURES

MAX_AGE_YEARS = 90
"""Greater ages are rare enough to single someone out."""
_MEASURE_COLUMNS = "logmar_before", "logmar_after", "thickness_before", "thickness_after"


def select_treated_cases() -> QuerySet[Case]:
    return Case.objects.filter(state=Case.State.SIGNED, follow_up__as_planned=True)


def add_laser_treatments(export: ExportTables) -> None:
    cases = select_treated_cases().select_related("patient", "signature", "follow_up")
    for case in cases.order_by("follow_up__treated_on", "id").iterator(100):
        assert case.signature and case.follow_up
        plan, follow_up = case.signature.record.plan, case.follow_up
        age_years = _compute_age_years(case.patient.born_on, follow_up.treated_on)
        identifiers: ExportRow = {
            "patient": export.get_pseudonym("patient", case.patient_id),
            "eye": plan.eye,
            "treatment": case.get_session_number(),
        }
        export.laser.append(
            {
                **identifiers,
                "age_years": min(age_years, MAX_AGE_YEARS) if age_years >= 0 else None,
                "follow_up_days": follow_up.measured_on
                and (follow_up.measured_on - follow_up.treated_on).days,
                **dict(zip(_MEASURE_COLUMNS, follow_up.measures, strict=True)),
                "pattern": plan.pattern or "edited",
                "spot_um": plan.spot_um,
                "pitch_um": plan.pitch_um,
                **{name: plan.features[name] for name in FEATURES},
                "simulated": "yes" if plan.demonstration else "no",
            }
        )
        export.spots += [
            identifiers | {"x_um": spot.x_um, "y_um": spot.y_um} for spot in plan.spots
        ]


def _compute_age_years(born_on: date, on: date) -> int:
    return on.year - born_on.year - ((on.month, on.day) < (born_on.month, born_on.day))
