"""Generate the text of an examination for the review page, the report and the parents' letter.

A signature stores the result. Records that 0.1.0 signed store none and are worded on each read,
with that release's guideline titles and ICD codes; tests/compatibility pins the text they show.
"""

from collections.abc import Iterator, Mapping
from datetime import date

from serrata.reporting.text import capitalize_first, format_date, format_day, join_alternatives
from serrata.rop.advice import Action, Advice
from serrata.rop.analysis.diagnosis import get_eye_icd10_code
from serrata.rop.findings import (
    FINDING_FIELDS,
    NO_RIDGE,
    ARop,
    Course,
    Coverage,
    Eye,
    Findings,
    Plus,
    Stage,
    get_optional_findings,
    sort_terms,
)
from serrata.rop.records.models import EyeAnalysis, SignedRecord
from serrata.rop.records.released_codes import RELEASED_GUIDELINE_TITLES, get_released_icd10_code
from serrata.rop.records.wording import EyeWording, FindingRow, Headline, SignedWording
from serrata.rop.scheduling.appointments import Appointment, TreatmentEvent, merge_earliest
from serrata.rop.scheduling.tasks import list_eye_tasks

TASK_LABELS = {
    Action.TREAT: "Treat",
    Action.URGENT: "See urgently",
    Action.REPEAT: "Repeat",
    Action.REVIEW: "Examine",
}
_DECISIONS_FOR_PARENTS = {
    Action.TREAT: "there is ROP that needs treatment soon.",
    Action.URGENT: "there are changes that an eye doctor must look at very soon.",
    Action.REPEAT: "we could not see well enough, and need to look again.",
}


def get_signed_wording(record: SignedRecord) -> SignedWording:
    """Return the wording that `record` was signed with."""
    if record.wording:
        return record.wording
    plan = merge_earliest(*(signed.agreed for signed in record.eyes.values()))
    return SignedWording(
        guideline_title=RELEASED_GUIDELINE_TITLES[record.guideline],
        headlines=(_create_headline(describe_task(plan), plan, date.min),),
        eyes={
            eye: describe_eye(
                eye, signed.analysis, signed.advice, signed.treated, signed.agreed, as_released=True
            )
            for eye, signed in record.eyes.items()
        },
    )


def describe_record(record: SignedRecord, guideline_title: str) -> SignedWording:
    """Generate the text of `record` for signing, from the current rule files."""
    plans = {eye: signed.agreed for eye, signed in record.eyes.items()}
    return SignedWording(
        guideline_title=guideline_title,
        headlines=list_headlines(plans, record.examined_on),
        eyes={
            eye: describe_eye(eye, signed.analysis, signed.advice, signed.treated, signed.agreed)
            for eye, signed in record.eyes.items()
        },
    )


def list_headlines(plans: Mapping[Eye, Appointment], today: date) -> tuple[Headline, ...]:
    """List one headline for each task in `plans`, with that task's eyes and dates."""
    return tuple(_create_headline(task.title, task, today) for task in list_eye_tasks(plans))


def describe_task(plan: Appointment) -> str:
    return "First examination" if plan.first else TASK_LABELS[plan.action]


def describe_eye(
    eye: Eye,
    analysis: EyeAnalysis | None,
    advice: Advice | None,
    treated: TreatmentEvent | None,
    plan: Appointment,
    *,
    as_released: bool = False,
) -> EyeWording:
    """Describe one eye's findings and `plan`. With `as_released`, use the text of 0.1.0."""
    code, rows = "", []
    if analysis and advice:
        if not as_released:
            code = get_eye_icd10_code(analysis.findings, analysis.sources, eye) or ""
        elif analysis.verdict.stage:
            code = get_released_icd10_code(analysis.findings, eye) or ""
        a_rop = analysis.findings.a_rop if as_released else analysis.a_rop
        rows = [
            *_list_finding_rows(analysis, a_rop),
            *_list_context_rows(analysis, advice, treated, code),
        ]
    return EyeWording(
        summary=capitalize_first(analysis.findings) if analysis else "",
        rows=tuple(rows),
        icd10_code=code,
        task=describe_task(plan),
        reason=plan.summary,
        for_parents=_describe_for_parents(analysis.findings if analysis else None, plan, treated),
    )


def _create_headline(task: str, plan: Appointment, today: date) -> Headline:
    if plan.due < today:
        return Headline(action=plan.action, text=f"{task}: overdue since {format_day(plan.due)}")
    detail = f"{format_day(plan.latest)} at the latest" if plan.latest != plan.due else ""
    return Headline(action=plan.action, text=f"{task} by {format_day(plan.due)}", detail=detail)


def _list_finding_rows(analysis: EyeAnalysis, a_rop: ARop | None) -> Iterator[FindingRow]:
    findings = analysis.findings
    for name in ("zone", "stage", "plus"):
        value = join_alternatives(sort_terms(getattr(findings, name)))
        if name == "stage" and findings.stage == {Stage.ZERO} and not analysis.verdict.stage:
            value = "No ridge seen"
        elif name != "zone":
            value = capitalize_first(value)
        source = analysis.sources.get(name, "")
        extent = analysis.vascular_extent if name == "zone" and not analysis.verdict.zone else None
        detail = "; ".join(map(str, filter(None, (source, extent))))
        yield FindingRow(label=name.title(), value=value if source else "Unknown", detail=detail)
    if findings.a_rop is not ARop.NO:
        yield FindingRow(label="A-ROP", value=capitalize_first(findings.a_rop))
    elif a_rop is None and analysis.photographs:
        yield FindingRow(label="A-ROP", value="Not assessed")
    for name, term in get_optional_findings(findings).items():
        yield FindingRow(label=FINDING_FIELDS[name].label, value=capitalize_first(term))


def _list_context_rows(
    analysis: EyeAnalysis, advice: Advice, treated: TreatmentEvent | None, code: str
) -> Iterator[FindingRow]:
    findings = analysis.findings
    if "stage" in analysis.sources:
        types = join_alternatives(advice.type)
        value = f"Could be {types}" if len(advice.type) > 1 else capitalize_first(types)
        yield FindingRow(label="Type", value=value, detail=code and f"ICD-10-CM {code}")
    is_partial = analysis.photographs and findings.coverage is Coverage.INCOMPLETE
    missing = ", ".join(analysis.missing_views) if is_partial else ""
    coverage = capitalize_first(findings.coverage)
    yield FindingRow(label="Retina seen", value=coverage, detail=missing and f"missing {missing}")
    if treated:
        value = f"{capitalize_first(treated.kind)}, {format_date(treated.on)}"
        yield FindingRow(label="Treated", value=value)
    if analysis.vascular_severity is not None:
        value = f"{analysis.vascular_severity:.1f} of 9"
        yield FindingRow(label="Vascular severity", value=value, detail="not a plus grade")
    if analysis.tortuosity:
        deviations = analysis.tortuosity_deviations
        detail = "" if deviations is None else f"{deviations:+.1f} SD from normal eyes"
        yield FindingRow(label="Tortuosity", value=f"{analysis.tortuosity:.2f}", detail=detail)
    if analysis.photographs and str(analysis.automatic) != str(findings):
        yield FindingRow(label="Automatic", value=capitalize_first(analysis.automatic))
    yield FindingRow(label="Rule", value=f"{advice.citation} ({advice.status})")


def _describe_for_parents(
    findings: Findings | None, plan: Appointment, treated: TreatmentEvent | None
) -> str:
    """Give the clinician's decision in plain words that never claim more than was seen."""
    if findings is None:
        return "this eye was not checked this time."
    if plan.action in _DECISIONS_FOR_PARENTS:
        return _DECISIONS_FOR_PARENTS[plan.action]
    if findings.course in (Course.REGRESSING, Course.REGRESSED):
        return "the ROP is getting better."
    if findings.stage.isdisjoint(NO_RIDGE):
        return "there is ROP. We need to keep watching it closely."
    if not findings.stage <= NO_RIDGE or findings.plus != {Plus.NONE} or treated:
        return "this eye needs more checks."
    if findings.coverage is Coverage.INCOMPLETE:
        return "we saw no ROP, but could not see all of the back of the eye."
    if findings.stage == {Stage.MATURE}:
        return "the blood vessels are fully grown."
    return "we saw no ROP. The blood vessels are still growing, so it could yet develop."
