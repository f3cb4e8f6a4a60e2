"""Migrate the database and run the server. Import this only after `startup.open_clinic`."""

import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Callable

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from waitress import create_server

from serrata.clinic import analysis, backup
from serrata.clinic.audit import TERMINAL_ACTOR
from serrata.clinic.forms.people import get_setup_code
from serrata.clinic.guidelines import compute_rules_version
from serrata.clinic.injections import load_installed_risk_model
from serrata.clinic.models import AuditAction, AuditEntry, Infant, Photograph, Unit, User
from serrata.clinic.scheduling import reschedule_infants
from serrata.clinic.spooling import SpoolingChannel
from serrata.clinic.startup import check_clinic_complete
from serrata.errors import InputError
from serrata.io.opening import MEGABYTE
from serrata.jobs import disable_library_threads

MessageCallback = Callable[[str], None]

_LOOPBACK_ADDRESS = "127.0.0.1"
_THREAD_COUNT = 8
_MAX_REQUEST_BYTES = 1000 * MEGABYTE


def migrate_database(report: MessageCallback) -> None:
    """Apply pending migrations, after keeping a copy of the database."""
    check_clinic_complete(settings.DATA)
    executor = MigrationExecutor(connection)
    applied, graph = executor.loader.applied_migrations, executor.loader.graph
    if unknown := sorted(applied.keys() - graph.nodes.keys()):
        raise InputError(
            f"This database was last used by a newer Serrata ({'.'.join(unknown[-1])}). "
            "Install that version, or restore a backup from before it."
        )
    if executor.migration_plan(graph.leaf_nodes()):
        if applied:
            with backup.open_workspace(settings.DATA) as workspace:
                backup_path = backup.back_up_database(settings.DATA, workspace, "upgrade")
            report(f"Upgrading the database. The previous version is kept in {backup_path}")
        call_command("migrate", verbosity=0)
    settings.DATA.first_run_marker.unlink(missing_ok=True)


def apply_rules(report: MessageCallback) -> None:
    """Check the guideline files, and recompute the stored dates if any rule has changed."""
    version = compute_rules_version(Unit.objects.values_list("guideline", flat=True))
    applied = AuditEntry.objects.filter(action=AuditAction.APPLIED_RULES).first()
    if applied and applied.detail == version:
        return
    if applied:
        report("The rules have changed. Recomputing every infant's dates.")
        reschedule_infants(Infant.objects.all())
    TERMINAL_ACTOR.record_action(AuditAction.APPLIED_RULES, detail=version)


def run_server(port: int, report: MessageCallback) -> None:
    """Serve on the loopback interface until interrupted. A reverse proxy can serve other hosts."""
    (
        analysis.get_analyser(),
        load_installed_risk_model(),
    )  # Fail at startup on an invalid model.
    if Photograph.objects.exists() and not any(settings.DATA.files.iterdir()):
        raise InputError(
            f"This database's photographs are not in {settings.DATA.path}. "
            "Set `data` to the clinic's directory, or restore a backup."
        )
    apply_rules(report)
    proxy = {
        "trusted_proxy": _LOOPBACK_ADDRESS,
        "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto",
    }
    try:
        # Waitress would bind with SO_REUSEADDR, which on Windows lets two servers share a port.
        listener = socket.create_server((_LOOPBACK_ADDRESS, port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used ({error.strerror}). Give another `port`.",
            parameter="port",
            value=port,
        ) from error
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=_THREAD_COUNT,
        connection_limit=500,
        max_request_body_size=_MAX_REQUEST_BYTES,
        ident="Serrata",
        **(proxy if settings.PUBLIC_URL else {}),
    )
    server.channel_class = SpoolingChannel
    shutil.rmtree(settings.DATA.scratch)
    settings.DATA.scratch.mkdir()
    # Waitress and Django spool large uploads to temporary files, which hold patient data.
    tempfile.tempdir = str(settings.DATA.scratch)
    call_command("clearsessions")
    analysis.requeue_exams_without_pictures()
    report(f"The clinic's records are in {settings.DATA.path}")
    if not User.objects.exists():
        code = f" The setup code is {get_setup_code()}" if settings.PUBLIC_URL else ""
        report(f"The first page creates the administrator.{code}")
    local_url = f"http://{_LOOPBACK_ADDRESS}:{server.effective_port}/"
    report(
        f"Open {settings.PUBLIC_URL}, a proxy for {local_url}"
        if settings.PUBLIC_URL
        else f"Open {local_url}"
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with disable_library_threads():
        analysis.start_worker()
        server.run()
