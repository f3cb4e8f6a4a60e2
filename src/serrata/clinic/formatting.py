"""Format an infant's ages, for templates, plots and the worklist's files."""

from datetime import date

from serrata.clinic.models import Infant
from serrata.rop.birth import format_weeks_and_days
from serrata.rop.records.models import SignedRecord
from serrata.rop.scheduling.appointments import compute_postmenstrual_days


def format_gestation(days: int | None) -> str:
    return format_weeks_and_days(days) if days else ""


def format_pma(patient: Infant | SignedRecord, on: date | None = None) -> str:
    """Format the postmenstrual age at `on`, or today. It is empty if the gestation is unknown."""
    days = patient.gestation_days
    return format_gestation(
        days and compute_postmenstrual_days(patient.born_on, days, on or date.today())
    )
