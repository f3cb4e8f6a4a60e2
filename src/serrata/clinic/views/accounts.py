"""The first run, logging in and out, and one's own password."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from serrata.clinic.access import Request, for_team
from serrata.clinic.audit import get_client_address
from serrata.clinic.forms.people import LoginForm, SetupForm
from serrata.clinic.models import User
from serrata.clinic.services import administration
from serrata.clinic.views.common import get_post_data, render_form

_login_view = LoginView.as_view(template_name="clinic/login.html", authentication_form=LoginForm)
log_out = for_team(LogoutView.as_view())


@login_not_required
def log_in(request: HttpRequest) -> HttpResponseBase:
    return _login_view(request) if User.objects.exists() else redirect("setup")


@login_not_required
def set_up_clinic(request: HttpRequest) -> HttpResponse:
    if User.objects.exists():
        return redirect("login")
    form = SetupForm(get_post_data(request))
    if not form.is_valid():
        return render(request, "clinic/setup.html", {"form": form})
    user = administration.set_up_clinic(form, get_client_address(request))
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    remaining = "your colleagues, the days of your round and a phone number for parents"
    messages.success(request, f"The clinic is ready. Under Administration, add {remaining}.")
    return redirect("worklist")


@for_team
def change_password(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request.user, get_post_data(request))
    if not form.is_valid():
        return render_form(request, form, "Change your password", "Change password")
    administration.change_password(request.actor, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, request.user)
    messages.success(request, "Your password has been changed.")
    return redirect("worklist")
