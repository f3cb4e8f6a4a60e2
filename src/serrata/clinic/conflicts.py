"""Optimistic concurrency control, and the responses to rejected requests."""

import logging

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from serrata.clinic.models import Versioned
from serrata.errors import InputError

logger = logging.getLogger(__name__)


class ConflictError(Exception):
    """The record's current state or version does not allow the requested change."""


_STALE_VERSION_MESSAGE = (
    "Someone else changed this record after you opened it, so your change was not saved. "
    "Reload the page to see theirs."
)


def require_version(record: Versioned, seen_version: object) -> None:
    """Raise `ConflictError` unless `record` is at `seen_version`."""
    if str(seen_version) != str(record.version):
        raise ConflictError(_STALE_VERSION_MESSAGE)


def check_and_increment_version(record: Versioned, seen_version: object) -> None:
    """Increment the version of `record`, or raise `ConflictError` if it is not `seen_version`.

    Call it in the transaction that changes the record.
    """
    require_version(record, seen_version)
    rows = type(record)._default_manager.filter(pk=record.pk, version=record.version)
    if not rows.update(version=F("version") + 1):
        raise ConflictError(_STALE_VERSION_MESSAGE)
    record.version += 1


def is_repeated_save(
    record: Versioned, seen_version: object, *, stored: object, submitted: object
) -> bool:
    """Return whether the latest change to `record` was this same save, whose response was lost.

    The caller then writes nothing and repeats its response. Call it in the change's transaction,
    with `record` and `stored` read under the lock, before `check_and_increment_version`.
    """
    return str(seen_version) == str(record.version - 1) and stored == submitted


class RefusalMiddleware(MiddlewareMixin):
    """A handler that turns `ConflictError` into status 409, and `InputError` into 400."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, ConflictError | InputError):
            return _render_refusal(
                request, str(error), 409 if isinstance(error, ConflictError) else 400
            )
        return None


def reject_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _render_refusal(
        request, "This page was too old to be sent. Reload it and try again.", 403
    )


def is_script_request(request: HttpRequest) -> bool:
    return request.headers.get("X-Requested-With") == "fetch"


def _render_refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    logger.info("Rejected %s %r with status %d", request.method, request.path, status)
    if is_script_request(request):
        return HttpResponse(message, "text/plain; charset=utf-8", status)
    return render(request, "clinic/refused.html", {"message": message}, status=status)
