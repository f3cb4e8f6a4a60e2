"""The response to an unhandled exception, which names the cause if the disk is full."""

import errno
import sys
from http import HTTPStatus

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.defaults import server_error

_STORAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SQLITE_FULL, _POSTGRESQL_DISK_FULL = "SQLITE_FULL", "53100"


def format_storage_error(error: BaseException) -> str:
    cause = getattr(error, "strerror", None) or error
    return (
        f"This was not saved, because the server cannot write to its disk ({cause}). "
        "Ask your administrator to free some space, then try again."
    )


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Serve as `handler500`, which unlike middleware also sees errors in parsing an upload."""
    error = sys.exception()
    if error is None or not _is_disk_full(error):
        return server_error(request)
    return HttpResponse(
        format_storage_error(error), "text/plain; charset=utf-8", HTTPStatus.INSUFFICIENT_STORAGE
    )


def _is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        return (
            getattr(error.__cause__, "sqlite_errorname", None) == _SQLITE_FULL
            or getattr(error.__cause__, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        )
    return isinstance(error, OSError) and error.errno in _STORAGE_ERRNOS
