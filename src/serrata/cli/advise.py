"""`serrata advise` and `serrata eligibility`: apply a guideline to a clinician's findings."""

import json
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

import serrata
from serrata.reporting.text import format_day

if TYPE_CHECKING:
    from serrata.rop.advice import Advice
    from serrata.rop.findings import Findings
    from serrata.rop.rules.eligibility import Eligibility
    from serrata.rop.rules.ending import DischargeCriterion

GuidelineOption = Annotated[
    str,
    typer.Option(
        description="aap, uk, china, india, turkey, zone-paper, or a .toml file of your own."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", description="Print one JSON object.")]


def advise(
    zone: Annotated[
        list[str] | None,
        typer.Option(description='I, "posterior II", II or III; several as "I,II". Left out: any.'),
    ] = None,
    stage: Annotated[
        list[str] | None,
        typer.Option(description="mature, 0, 1, 2, 3, 4A, 4B or 5; several as 1-3. Left out: 0-3."),
    ] = None,
    plus: Annotated[
        list[str] | None,
        typer.Option(
            description='none, pre-plus or plus; several as "none,pre-plus". Left out: any.'
        ),
    ] = None,
    a_rop: Annotated[
        bool, typer.Option("--a-rop", description="Aggressive ROP is present.")
    ] = False,
    course: Annotated[
        str | None, typer.Option(description="new, regressing, regressed or reactivated.")
    ] = None,
    treatment: Annotated[
        str | None,
        typer.Option(description="The latest treatment: anti-VEGF, the drug's name, or laser."),
    ] = None,
    treatment_date: Annotated[
        str | None, typer.Option(description="The day of that treatment, as YYYY-MM-DD.")
    ] = None,
    examined_on: Annotated[
        str | None,
        typer.Option(
            "--date", description="The day of the examination, as YYYY-MM-DD. Left out: today."
        ),
    ] = None,
    eye: Annotated[
        str | None, typer.Option(description="right, left or both, for the ICD-10-CM code.")
    ] = None,
    by_photographs: Annotated[
        bool,
        typer.Option("--by-photographs", description="The findings come from photographs alone."),
    ] = False,
    guideline: GuidelineOption = "aap",
    as_json: JsonOption = False,
) -> None:
    """Give the ROP type and the next step for a clinician's findings in one eye."""
    from serrata.rop.dates import parse_past_date
    from serrata.rop.rules.ending import match_discharge_criteria
    from serrata.rop.rules.guidelines import load_guideline

    loaded_guideline = load_guideline(guideline)
    # A repeated option adds values: keeping only the last could drop the worst.
    stated: dict[str, Any] = {"zone": zone, "stage": stage, "plus": plus, "course": course}
    stated["a_rop"] = a_rop and "confirmed"
    findings = serrata.Findings(**{name: value for name, value in stated.items() if value})
    day = parse_past_date(examined_on or date.today(), "examination date")
    context: dict[str, Any] = {
        "guideline": loaded_guideline,
        "treatment": treatment,
        "by_photographs": by_photographs,
    }
    treated_on = parse_past_date(treatment_date, "treatment date") if treatment_date else None
    advice = serrata.advise(findings, examined_on=day, treatment_date=treated_on, **context)
    code = _get_code_for_side(findings, eye) if eye else None
    criteria = match_discharge_criteria(findings, **context)
    if as_json:
        ending = [asdict(criterion) for criterion in criteria]
        _print_json(advice.as_dict() | {"examined_on": day, "icd10": code, "may_end": ending})
    else:
        _print_advice(findings, day, advice, code, criteria, loaded_guideline.title)


def eligibility(
    gestation: Annotated[
        str | None,
        typer.Option(description="Gestational age at birth as weeks+days, such as 27+3."),
    ] = None,
    birth_weight: Annotated[str | None, typer.Option(description="In grams, such as 1150.")] = None,
    birth_date: Annotated[
        str | None, typer.Option(description="As YYYY-MM-DD, to date the first examination.")
    ] = None,
    at_risk: Annotated[
        bool, typer.Option("--at-risk", description="A clinician judges the infant to be at risk.")
    ] = False,
    guideline: GuidelineOption = "aap",
    as_json: JsonOption = False,
) -> None:
    """Say whether an infant is screened for ROP, and when first."""
    from serrata.rop.birth import parse_birth_weight, parse_gestation
    from serrata.rop.dates import parse_past_date
    from serrata.rop.rules.guidelines import load_guideline

    loaded_guideline = load_guideline(guideline)
    result = serrata.eligibility(
        gestation_days=parse_gestation(gestation) if gestation else None,
        birth_weight_g=parse_birth_weight(birth_weight) if birth_weight else None,
        born_on=parse_past_date(birth_date, "birth date") if birth_date else None,
        at_risk=at_risk,
        guideline=loaded_guideline,
    )
    if as_json:
        _print_json(asdict(result))
    else:
        _print_eligibility(result, loaded_guideline.title)


def _get_code_for_side(findings: Findings, eye: str) -> str | None:
    from serrata.rop.findings import Eye
    from serrata.rop.rules.icd import get_icd10_code, list_icd10_codes

    if eye.strip().lower() in {"both", "ou", "bilateral"}:
        return next(iter(list_icd10_codes(findings, findings)), None)
    if (side := Eye.parse_or_none(eye)) is None:
        raise serrata.InputError(f"{Eye.create_error(eye)}, both", parameter="eye", value=eye)
    return get_icd10_code(findings, side)


def _print_advice(
    findings: Findings,
    examined_on: date,
    advice: Advice,
    code: str | None,
    criteria: tuple[DischargeCriterion, ...],
    guideline_title: str,
) -> None:
    typer.echo(f"{advice.action.upper()}: {advice.rule}\n")
    _print_field("Findings", f"{findings}; examined {format_day(examined_on)}")
    _print_field("Type", " or ".join(advice.type))
    _print_field("Due", *_format_due_dates(advice.due_date, advice.latest_date))
    _print_field("Referral-warranted", advice.referral_warranted)
    _print_field("ICD-10-CM", *([code] if code else []))
    _print_field("Not settled", *map(str, advice.unknowns))
    _print_field("Note", *advice.notes)
    _print_field("You may end screening", *(criterion.text for criterion in criteria))
    _print_field("Guideline", guideline_title)
    _print_field("Source of the rule", f"{advice.citation} ({advice.status})")


def _print_eligibility(result: Eligibility, guideline_title: str) -> None:
    headings = {"yes": "SCREEN", "possible": "MAY NEED SCREENING", "no": "NO ROUTINE SCREENING"}
    typer.echo(f"{headings[result.screen]}: {result.rule}\n")
    _print_field("Guideline", guideline_title)
    _print_field("Source of the limits", f"{result.citation} ({result.status})")
    if first := result.first_examination:
        latest = f", day {first.latest_day} at the latest" * (first.latest_day > first.due_day)
        _print_field("First examination", f"day {first.due_day} after birth{latest}", first.rule)
        _print_field("Due", *_format_due_dates(first.due_date, first.latest_date))
        _print_field("Source of the date", f"{first.citation} ({first.status})")


def _format_due_dates(due: date | None, latest: date | None) -> list[str]:
    if due is None or latest is None:
        return []
    lines = [
        format_day(due)
        if due == latest
        else f"{format_day(due)}; at the latest {format_day(latest)}"
    ]
    if latest < date.today():
        lines.append("This date has passed. If the visit was missed, it is overdue.")
    return lines


def _print_field(label: str, *lines: str) -> None:
    for index, line in enumerate(lines):
        typer.echo(f"{'' if index else label:<23}{line}")


def _print_json(values: dict[str, object]) -> None:
    typer.echo(json.dumps(values, indent=2, default=date.isoformat))
