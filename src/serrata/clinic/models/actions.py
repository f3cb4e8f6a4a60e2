"""The actions in the audit trail. Each value continues a sentence that begins with a user name."""

from django.db import models


class AuditAction(models.TextChoices):
    SET_UP_CLINIC = "set up the clinic"
    LOGGED_IN = "logged in"
    LOGGED_OUT = "logged out"
    FAILED_LOGIN = "failed to log in"
    REFUSED_PAGE = "was refused a page"
    CHANGED_PASSWORD = "changed their password"
    SET_PASSWORD = "set a password"
    SAVED_ACCOUNT = "saved an account"
    SAVED_UNIT = "saved a unit"
    MADE_BACKUP = "made a backup"
    APPLIED_RULES = "applied the rules"

    OPENED_ROUND_LIST = "opened the round list"
    EXPORTED_WORKLIST = "exported the worklist"
    EXPORTED_RECORDS = "exported de-identified records"

    ENROLLED_INFANT = "enrolled an infant"
    VIEWED_INFANT = "viewed an infant"
    EDITED_INFANT = "edited an infant"
    EDITED_RISK_FACTORS = "edited risk factors"
    ADDED_NOTE = "added a note"
    RETRACTED_ENROLMENT = "marked an enrolment as entered in error"
    MERGED_RECORDS = "merged two records"
    RETRACTED_MERGE = "undid a merge"

    CHANGED_FOLLOW_UP = "changed follow-up"
    STARTED_HANDOVER = "began a handover"
    ACCEPTED_HANDOVER = "recorded the acceptance of a handover"
    RETRACTED_HANDOVER = "withdrew a handover"

    OPENED_VISIT = "opened a visit"
    VIEWED_VISIT = "viewed a visit"
    CANCELLED_VISIT = "cancelled a visit"
    RETRACTED_VISIT = "retracted a signed visit"
    RESTORED_VISIT = "restored a visit"
    SET_FINDINGS = "set findings"
    SIGNED_VISIT = "signed a visit"
    BEGAN_AMENDMENT = "began an amendment"
    SIGNED_AMENDMENT = "signed an amendment"
    DISCARDED_AMENDMENT = "discarded an amendment"
    OPENED_REPORT = "opened a report"
    OPENED_LETTER = "opened a letter"

    ADDED_PHOTOGRAPHS = "added photographs"
    VIEWED_PHOTOGRAPH = "viewed a photograph"
    MARKED_PHOTOGRAPH = "marked a photograph"
    MOVED_PHOTOGRAPH = "moved a photograph"
    REMOVED_PHOTOGRAPH = "removed a photograph"
    RESTORED_PHOTOGRAPH = "restored a photograph"

    RECORDED_TREATMENT = "recorded a treatment"
    STRUCK_OUT_TREATMENT = "struck out a treatment"


class PlannerAction(models.TextChoices):
    """The actions of the laser planner."""

    VIEWED_PATIENT = "viewed a laser patient"
    SAVED_PATIENT = "saved a laser patient"
    ADDED_PHOTOGRAPH = "added a photograph for laser"
    VIEWED_PHOTOGRAPH = "viewed a photograph"
    VIEWED_PLAN = "viewed a laser plan"
    EDITED_PLAN = "edited a laser plan"
    COMPARED_PATTERNS = "compared laser patterns"
    SIGNED_PLAN = "signed a laser plan"
    VIEWED_SIGNED_PLAN = "viewed a signed laser plan"
    EXPORTED_PLAN = "exported a laser plan"
    OPENED_AMENDMENT = "began to amend a laser plan"
    DISCARDED_AMENDMENT = "gave up amending a laser plan"
    WITHDREW_PLAN = "withdrew a laser plan"
    RECORDED_TREATMENT = "recorded a laser outcome"
    RETRACTED_TREATMENT = "struck out a laser treatment"


def list_audit_actions() -> list[tuple[str, str]]:
    """List the choices of `AuditEntry.action`. Being a callable, it spares new ones a migration."""
    return list(dict(AuditAction.choices + PlannerAction.choices).items())
