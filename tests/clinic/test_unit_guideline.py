"""A guideline file in the clinic's directory, and the limits on a visit by photographs."""

import pytest
from django.conf import settings
from django.urls import reverse

from serrata.clinic.data_directory import DataDirectory
from serrata.clinic.guidelines import compute_rules_version
from serrata.errors import InputError

GUIDELINE = """
title = "Our unit"
extends = "aap"
sources.ours = "Unit protocol"
follow_up.zone-2-stage-2 = { days = [7, 10], source = "ours", status = "published" }
"""


@pytest.fixture
def install_guideline(tmp_path_factory, monkeypatch):
    def install(text):
        path = tmp_path_factory.mktemp("clinic")
        (path / "guidelines").mkdir()
        (path / "guidelines/our-unit.toml").write_text(text)
        monkeypatch.setattr(settings, "DATA", DataDirectory(path))

    return install


def test_unit_guideline_reaches_the_worklist(clinic, log_in_as, install_guideline):
    clinic.examine_infant(infant := clinic.enrol_infant(), stage="2")
    install_guideline(GUIDELINE)
    fields = {"name": "NICU", "guideline": "our-unit", "seen": 1}
    clinic.post("unit", clinic.unit.pk, client=log_in_as("administrator"), **fields)
    assert clinic.get_appointment(infant) == ("review", 7, 10)


def test_rules_version_follows_the_files_and_refuses_a_bad_or_missing_one(install_guideline):
    install_guideline(GUIDELINE)
    version = compute_rules_version(["our-unit"])
    install_guideline(GUIDELINE.replace("7, 10", "7, 7"))
    assert compute_rules_version(["our-unit"]) != version
    with pytest.raises(InputError, match=r"other\.toml does not exist"):
        compute_rules_version(["other"])
    install_guideline(GUIDELINE.replace("days", "day"))
    with pytest.raises(InputError, match="unknown key"):
        compute_rules_version([])


@pytest.mark.parametrize(
    ("method", "expected_days", "has_ground"),
    [("photographs", (7, 7), False), ("ophthalmoscope", (14, 21), True)],
)
def test_method_decides_the_interval_and_the_discharge(clinic, method, expected_days, has_ground):
    visit = clinic.open_visit(infant := clinic.enrol_infant(100), method=method)
    clinic.set_findings(visit, zone="III", stage="mature", plus="none", coverage="complete")
    clinic.sign_visit(visit)
    assert clinic.get_appointment(infant) == ("review", *expected_days)
    page = clinic.doctor.get(reverse("discharge", args=[infant.pk]))
    assert ("vessels are complete" in page.text) is has_ground
