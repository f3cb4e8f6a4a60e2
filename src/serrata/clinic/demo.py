"""Populate a demonstration clinic with synthetic infants, through the real analysis and signing."""

import secrets
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import Any

from django.contrib.auth.hashers import make_password
from django.core.files.base import ContentFile
from django.db import transaction

from serrata.clinic import analysis, signing
from serrata.clinic.audit import Actor
from serrata.clinic.models import Infant, Role, Unit, User, Visit
from serrata.clinic.planner.demo import add_example_case
from serrata.clinic.scheduling import lock_infant_for_update
from serrata.clinic.services.infants import enrol_infant
from serrata.clinic.services.photographs import add_photographs
from serrata.clinic.services.signatures import create_signature
from serrata.clinic.services.treatments import record_treatment
from serrata.clinic.services.visits import open_visit
from serrata.rop.birth import parse_gestation
from serrata.rop.findings import (
    Eye,
    FindingOverrides,
    Treatment,
    parse_plus,
    parse_stages,
    parse_zones,
)
from serrata.synthetic import VIEWS, encode_synthetic_image, generate_retina, render_photograph

_DEMO_USERS = {
    "doctor": ("Dr Demo", [Role.CLINICIAN]),
    "nurse": ("Nurse Demo", [Role.TECHNICIAN]),
    "admin": ("Admin Demo", [Role.ADMINISTRATOR]),
}
_DEFAULT_VIEWS = ("disc", "temporal")


def set_up_demo(report: Callable[[str], None]) -> None:
    """Create the records if there are none, and give the demo's users a new random password."""
    if not User.objects.exists():
        report("Drawing and analysing the demonstration's patients…")
        with transaction.atomic():
            _create_records()
    password = secrets.token_hex(5)
    User.objects.filter(username__in=_DEMO_USERS).update(password=make_password(password))
    report(f"Log in as {', '.join(_DEMO_USERS)} with the password {password}")


def _create_records() -> None:
    for username, (name, roles) in _DEMO_USERS.items():
        User.objects.create(username=username, full_name=name, roles=roles)
    nicu = Unit.objects.create(name="Drawn NICU", contact="the eye nurse on extension 0000")
    nursery = Unit.objects.create(name="Drawn nursery", guideline="uk")

    ada = _create_infant(nicu, "Ada", "25+2", 690, age=70)
    _create_visit(ada, 15, "II", "1", "none", border_dd=8, stage=1, tortuosity=0.1)
    _create_visit(ada, 8, "II", "2", "pre-plus", border_dd=8.5, stage=2, tortuosity=0.5)
    _create_visit(ada, 1, "II", "3", "plus", border_dd=8.7, stage=3, tortuosity=1)

    ben = _create_infant(nicu, "Ben", "26+4", 820, age=52)
    _create_visit(ben, 7, "II", "1", "none", border_dd=9, stage=1)
    _create_visit(ben, 0, views=tuple(VIEWS), border_dd=10.5, stage=2)

    cleo = _create_infant(nursery, "Cleo", "24+5", 610, age=112)
    _create_visit(cleo, 38, "I", "3", "plus")
    injection: dict[str, Any] = {
        "kind": Treatment.ANTI_VEGF,
        "drug": "ranibizumab",
        "dose_mg": 0.25,
    }
    record_treatment(
        _get_actor(), cleo.pk, eyes=list(Eye), given_on=_get_past_date(37), **injection
    )
    for days_ago, stage in ((36, "2"), (29, "1"), (17, "0"), (4, "0")):
        _create_visit(cleo, days_ago, "posterior II", stage, "none")

    _create_visit(_create_infant(nursery, "Dev", "28+1", 1080, age=50), 17, "II", "1", "none")
    _create_visit(_create_infant(nicu, "Esi", "29+3", 1240, age=34), 3, "III", "0", "none")
    _create_visit(_create_infant(nicu, "Finn", "27+0", 900, age=28), 0, border_dd=5, a_rop=True)
    _create_infant(nicu, "Gita", "29+0", 1150, age=25, birth_order=1)
    _create_infant(nicu, "Gita", "29+0", 1010, age=25, birth_order=2)
    _create_infant(nursery, "Hugo", "35+2", 2400, age=6)
    _create_infant(nicu, "Iris", "28+0", 1100, age=12)
    add_example_case(_get_actor())


def _get_past_date(days: int) -> date:
    return date.today() - timedelta(days)


def _get_actor() -> Actor:
    return Actor(User.objects.get(username="doctor"))


def _create_infant(
    unit: Unit, name: str, gestation: str, birth_weight_g: int, age: int, **details: Any
) -> Infant:
    number = Infant.objects.count() + 1
    return enrol_infant(
        _get_actor(),
        unit=unit,
        name=f"Drawn {name}",
        record_number=f"D{1000 + number}",
        bed=f"Cot {number}",
        born_on=_get_past_date(age),
        gestation_days=parse_gestation(gestation),
        birth_weight_g=birth_weight_g,
        **details,
    )


def _create_visit(
    infant: Infant,
    days_ago: int,
    *findings: str,
    views: Sequence[str] = _DEFAULT_VIEWS,
    **retina_options: Any,
) -> None:
    """Create a visit. Photograph it if there are `retina_options`; sign it if `findings`."""
    method = Visit.Method.PHOTOGRAPHS if retina_options else Visit.Method.OPHTHALMOSCOPE
    visit = open_visit(_get_actor(), infant.pk, examined_on=_get_past_date(days_ago), method=method)
    for exam in visit.eyes.all():
        if findings:
            zone, stage, plus = findings
            exam.verdict = FindingOverrides(
                parse_zones(zone), parse_stages(stage), parse_plus(plus)
            )
            exam.waiting = True
            exam.save()
        if retina_options:
            retina = generate_retina(
                seed=2 * infant.pk + (exam.eye == Eye.LEFT), eye=exam.eye, **retina_options
            )
            images = {view: render_photograph(retina, view, seed=visit.pk).pixels for view in views}
            files = [
                ContentFile(encode_synthetic_image(images[view]), f"drawn-{view}.jpg")
                for view in views
            ]
            add_photographs(_get_actor(), exam, files)
    analysis.process_queue()
    if findings:
        with lock_infant_for_update(infant.pk):
            draft = signing.build_draft(Visit.objects.get(pk=visit.pk))
            create_signature(draft, _get_actor().user, draft.apply_choices())
        analysis.delete_unreferenced_images(visit)
