"""Role-based access control. A view that declares no roles is denied to every user."""

import time
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from serrata.clinic.audit import Actor
from serrata.clinic.models import AuditAction, Role, User


class Request(HttpRequest):
    """An authenticated request."""

    user: User
    actor: Actor


def require_roles[View: Callable[..., HttpResponseBase]](*roles: Role) -> Callable[[View], View]:
    """Return a decorator that admits users who have any of `roles` to a view."""

    def decorate(view: View) -> View:
        view.roles = frozenset(roles)  # type: ignore[attr-defined]
        return view

    return decorate


for_team = require_roles(*Role)
for_clinicians = require_roles(Role.CLINICIAN)
for_administrators = require_roles(Role.ADMINISTRATOR)


class LoginMiddleware(LoginRequiredMiddleware):
    """A login check that tells the user when an expired session has discarded a POST."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        if request.method != "POST":
            return super().handle_no_permission(request, view_func)
        if request.path == reverse("logout"):
            return HttpResponseRedirect(reverse("login"))
        messages.warning(request, "You had been logged out, so that was not saved. Do it again.")
        return redirect_to_login(urlsplit(request.headers.get("Referer", "")).path or "/")


class RoleMiddleware(MiddlewareMixin):
    """A check of the user's roles against the view's, which audits each denial."""

    def process_view(self, request: Request, view: Any, *_: object) -> None:
        if not getattr(view, "login_required", True):
            return
        request.actor = Actor.from_request(request)
        if getattr(view, "roles", frozenset()).isdisjoint(request.user.roles):
            request.actor.record_action(AuditAction.REFUSED_PAGE, detail=request.path)
            raise PermissionDenied
        # Saving a session renews it. Limit that to one write a minute.
        if request.session.get("minute") != (minute := int(time.time() // 60)):
            request.session["minute"] = minute


class NoStoreMiddleware(MiddlewareMixin):
    """A header that keeps patient data out of the browser's cache."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        response.headers["Cache-Control"] = "no-store"
        return response


def normalize_username(username: str) -> str:
    """Return `username` in NFKC and lower case, because tablets capitalise the first letter."""
    return unicodedata.normalize("NFKC", username).strip().lower()


def get_attempted_username(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    return normalize_username((credentials or request.POST).get("username") or "")
