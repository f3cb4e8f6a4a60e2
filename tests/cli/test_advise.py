import json
import shlex
from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from serrata.cli.app import app


def run_command(line):
    return CliRunner().invoke(app, shlex.split(line))


def run_json(line):
    result = run_command(f"{line} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--zone II --stage 2 --plus none", (["mild"], "review", 7, 14)),
        ("--zone 2 --stage 2 --plus None --guideline UK", (["mild"], "review", 14, 14)),
        ("--zone 2 --stage 2 --plus none --course regressing", (["mild"], "review", 14, 14)),
        ("--zone iii --stage 1 --plus preplus", (["mild"], "review", 7, 7)),
        ("--zone II --stage 2", (["type 1", "mild"], "urgent", 2, 3)),
        ("--zone I --zone III --stage 3 --plus none", (["type 1", "mild"], "urgent", 2, 3)),
        ('--zone "I,posterior II" --stage 2-3 --plus plus', (["type 1"], "treat", 1, 2)),
        ("--a-rop --treatment none", (["A-ROP"], "treat", 1, 2)),
        (
            "--zone I --stage 3 --treatment avastin --treatment-date 2025-03-01 --date 2025-03-02",
            (["type 1"], "review", 2, 4),
        ),
    ],
)
def test_advice_as_json(options, expected):
    advice = run_json(f"advise {options}")
    assert (
        tuple(advice[key] for key in ("type", "action", "within_days", "latest_days")) == expected
    )


def test_the_examination_is_today_unless_dated():
    advice = run_json("advise --zone II --stage 1 --plus none --eye both")
    assert date.fromisoformat(advice["examined_on"]) >= date.today() - timedelta(1)
    assert advice["due_date"] == str(date.fromisoformat(advice["examined_on"]) + timedelta(14))
    assert advice["icd10"] == "H35.123"


def test_advice_in_plain_words():
    text = run_command("advise --zone II --stage 2 --plus none --eye OS --date 2025-03-10").stdout
    assert text.startswith("REVIEW: Stage 2 ROP in zone II. Examine again within 7 days, 14 at")
    for words in ("Mon 17 Mar 2025", "Mon 24 Mar 2025", "overdue", "H35.132", "not checked"):
        assert words in text


def test_eligibility():
    line = "eligibility --gestation 25+3 --birth-weight 700 --birth-date 2025-01-01"
    result = run_json(line)
    assert (result["screen"], result["first_examination"]["due_date"]) == ("yes", "2025-02-09")
    assert "Sun 9 Feb 2025" in run_command(line).stdout
    term = "eligibility --gestation 38 --birth-weight 3000"
    assert run_command(term).stdout.startswith("NO ROUTINE SCREENING")
    assert run_command(f"{term} --at-risk").stdout.startswith("SCREEN")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("advise --zone IV", "'IV' is not known; use one of: I, posterior II, II, III"),
        ("advise --eye middle", "right, left, both"),
        ("advise --date 03/04/2025", "year-month-day"),
        ("advise --treatment-date 2025-03-01", "without a treatment"),
        ("advise --guideline mars", "aap, china"),
        ("eligibility --gestation 27+3 --birth-weight 1.1", "kilograms"),
        ("eligibility", "give the gestation"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(line, message):
    result = run_command(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
