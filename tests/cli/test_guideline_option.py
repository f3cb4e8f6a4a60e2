"""`--guideline FILE` and `--by-photographs`."""

import json

import pytest
from typer.testing import CliRunner

from serrata.cli.app import app

GUIDELINE = """
title = "Our unit"
extends = "aap"
sources.ours = "Unit protocol"
follow_up.zone-2-stage-2 = { days = [7, 7], source = "ours", status = "published" }
"""
FINDINGS = ["--zone", "II", "--stage", "2", "--plus", "none"]


@pytest.fixture
def guideline_path(tmp_path):
    path = tmp_path / "our-unit.toml"
    path.write_text(GUIDELINE)
    return path


def run_command(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_advise_and_eligibility_use_the_file(guideline_path):
    advice = run_command("advise", *FINDINGS, "--guideline", guideline_path).output
    assert "within 7 days.\n" in advice and "Unit protocol" in advice and "Our unit" in advice
    eligibility = run_command("eligibility", "--gestation", "27", "--guideline", guideline_path)
    assert "Our unit" in eligibility.output


def test_unknown_key_is_named(guideline_path):
    guideline_path.write_text(GUIDELINE.replace("days", "day"))
    result = run_command("advise", *FINDINGS, "--guideline", guideline_path)
    assert result.exit_code == 2
    assert "our-unit.toml: unknown key `follow_up.zone-2-stage-2.day`" in result.output


def test_photographs_give_7_days_and_no_ground_for_ending():
    arguments = ["advise", "--stage", "mature", "--plus", "none", "--json"]
    by_ophthalmoscope = json.loads(run_command(*arguments).output)
    assert by_ophthalmoscope["latest_days"] == 21 and by_ophthalmoscope["may_end"]
    by_photographs = json.loads(run_command(*arguments, "--by-photographs").output)
    assert (by_photographs["latest_days"], by_photographs["may_end"]) == (7, [])
