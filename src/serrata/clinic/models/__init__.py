"""The clinic's Django models."""

from serrata.clinic.models.actions import AuditAction, PlannerAction
from serrata.clinic.models.base import Permanent, Versioned
from serrata.clinic.models.handovers import Handover, HandoverPlan
from serrata.clinic.models.infants import (
    Infant,
    Merge,
    Movement,
    Note,
    Status,
    TreatmentGiven,
    Unit,
)
from serrata.clinic.models.people import AuditEntry, Role, User
from serrata.clinic.models.visits import EyeExam, Photograph, RetainedAlarm, Signature, Visit

__all__ = [
    "AuditAction",
    "AuditEntry",
    "EyeExam",
    "Handover",
    "HandoverPlan",
    "Infant",
    "Merge",
    "Movement",
    "Note",
    "Permanent",
    "Photograph",
    "PlannerAction",
    "RetainedAlarm",
    "Role",
    "Signature",
    "Status",
    "TreatmentGiven",
    "Unit",
    "User",
    "Versioned",
    "Visit",
]
