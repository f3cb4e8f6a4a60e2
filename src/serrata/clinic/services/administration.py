"""Set up the clinic, and save accounts, passwords and units."""

from axes.utils import reset as reset_lockout
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from serrata.clinic.audit import Actor, describe_changes
from serrata.clinic.conflicts import ConflictError, check_and_increment_version
from serrata.clinic.forms.people import AccountForm, NewAccountForm, SetupForm, UnitForm
from serrata.clinic.models import AuditAction, Role, Unit, User
from serrata.clinic.scheduling import reschedule_infants


@transaction.atomic
def set_up_clinic(form: SetupForm, address: str) -> User:
    """Create the first administrator and unit from a valid `form` that was sent from `address`."""
    if User.objects.exists():
        raise ConflictError("The clinic has been set up already.")
    values = form.cleaned_data
    form.instance.roles = [Role.ADMINISTRATOR, *([Role.CLINICIAN] if values["signs"] else [])]
    user: User = form.save()
    Unit.objects.create(name=values["unit"], guideline=values["guideline"])
    Actor(user, address).record_action(AuditAction.SET_UP_CLINIC)
    return user


@transaction.atomic
def save_account(actor: Actor, form: AccountForm | NewAccountForm) -> None:
    """Save a valid `form`, or raise `ValidationError` if that would leave no administrator."""
    actor.require_administrator()
    user: User = form.instance
    if user.pk:
        others = User.objects.select_for_update(no_key=True).order_by("pk")
        accounts = [user if other == user else other for other in others]
        if not any(account.is_active and account.is_administrator for account in accounts):
            raise ValidationError("This is the only administrator. Appoint another first.")
        check_and_increment_version(user, form.cleaned_data["seen"])
    form.save()
    detail = f"{user.username}. {describe_changes(form)}"
    actor.record_action(AuditAction.SAVED_ACCOUNT, detail=detail)


@transaction.atomic
def change_password(actor: Actor, password: str) -> None:
    """Set the password of the actor's own account."""
    _save_password(actor.user, password)
    actor.record_action(AuditAction.CHANGED_PASSWORD)


@transaction.atomic
def reset_password(actor: Actor, user: User, password: str) -> None:
    """Set the password of `user`, and clear any lockout after failed logins."""
    actor.require_administrator()
    _save_password(user, password)
    reset_lockout(username=user.username)
    actor.record_action(AuditAction.SET_PASSWORD, detail=user.username)


def _save_password(user: User, password: str) -> None:
    validate_password(password, user)
    user.set_password(password)
    user.save(update_fields=["password"])


@transaction.atomic
def save_unit(actor: Actor, form: UnitForm) -> None:
    """Save a valid `form`. A new guideline reschedules the unit's infants."""
    actor.require_administrator()
    if form.instance.pk:
        check_and_increment_version(form.instance, form.cleaned_data["seen"])
    unit: Unit = form.save()
    actor.record_action(AuditAction.SAVED_UNIT, detail=f"{unit}. {describe_changes(form)}")
    if "guideline" in form.changed_data:
        reschedule_infants(unit.infants.all())
