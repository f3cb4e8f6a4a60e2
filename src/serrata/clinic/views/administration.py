"""The administration pages: accounts, units and the audit trail."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import SetPasswordForm
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from serrata.clinic import analysis
from serrata.clinic.access import Request, for_administrators, normalize_username
from serrata.clinic.forms.people import AccountForm, NewAccountForm, UnitForm
from serrata.clinic.identity import normalize_search_text
from serrata.clinic.injections import load_installed_risk_model
from serrata.clinic.models import AuditAction, AuditEntry, Infant, Status, Unit, User
from serrata.clinic.services import administration
from serrata.clinic.views.common import (
    get_page,
    get_post_data,
    get_search_query,
    render_form,
    submit_form,
)
from serrata.rop.rules.sources import get_rules_version


@for_administrators
def show_overview(request: Request) -> HttpResponse:
    followed = Count("infants", filter=Q(infants__status=Status.FOLLOWED))
    context = {
        "people": User.objects.all(),
        "units": Unit.objects.annotate(followed=followed).order_by("name"),
        "models": analysis.get_analyser().models,
        "risk_model": load_installed_risk_model(),
        "rules_version": get_rules_version(),
        "folder": settings.DATA.path,
        "backup": AuditEntry.objects.filter(action=AuditAction.MADE_BACKUP).first(),
    }
    return render(request, "clinic/administration.html", context)


@for_administrators
def edit_account(request: Request, user_id: int | None = None) -> HttpResponse:
    user = get_object_or_404(User, pk=user_id) if user_id else None
    form = (
        AccountForm(get_post_data(request), instance=user, initial={"seen": user.version})
        if user
        else NewAccountForm(get_post_data(request))
    )
    title = f"Edit {user}" if user else "Add a person"
    if submit_form(form, lambda **_: administration.save_account(request.actor, form)):
        messages.success(request, f"The account of {form.instance} has been saved.")
        return redirect("administration")
    return render_form(request, form, title, "Save", back=reverse("administration"))


@for_administrators
def reset_password(request: Request, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, pk=user_id)
    form = SetPasswordForm(user, get_post_data(request))
    if not form.is_valid():
        title, back = f"Set a new password for {user}", reverse("administration")
        intro = "This also lifts a lock after failed logins, and logs them out everywhere."
        return render_form(request, form, title, "Set password", intro=intro, back=back)
    administration.reset_password(request.actor, user, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, user)
    messages.success(request, f"The password of {user} has been set.")
    return redirect("administration")


@for_administrators
def edit_unit(request: Request, unit_id: int | None = None) -> HttpResponse:
    unit = get_object_or_404(Unit, pk=unit_id) if unit_id else Unit()
    title = f"Edit {unit}" if unit_id else "Add a unit"
    form = UnitForm(get_post_data(request), instance=unit, initial={"seen": unit.version})
    if not form.is_valid():
        return render_form(request, form, title, "Save", back=reverse("administration"))
    administration.save_unit(request.actor, form)
    messages.success(request, f"{unit} has been saved.")
    return redirect("administration")


@for_administrators
def show_audit_trail(request: Request) -> HttpResponse:
    entries = AuditEntry.objects.prefetch_related("infant")
    if query := get_search_query(request):
        infants = Infant.objects.with_number(query)
        # An entry about an adult begins with the hospital number, whose punctuation can vary.
        pattern = r"\W*".join(normalize_search_text(query).lstrip("0"))
        adult = Q(detail__iregex=f"^{pattern}: ")
        entries = entries.filter(
            Q(username=normalize_username(query)) | Q(infant__in=infants) | adult
        )
    return render(request, "clinic/audit.html", {"page": get_page(request, entries), "q": query})
