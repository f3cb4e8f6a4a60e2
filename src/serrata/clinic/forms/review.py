"""The forms of the review page: findings, marks, plan and signature."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.http import QueryDict

from serrata.clinic.forms.fields import IsoDateField, create_textarea_field, create_version_field
from serrata.clinic.models.base import build_choices
from serrata.clinic.services.signatures import SigningRequest
from serrata.clinic.signing import PlanDecision, VisitDraft
from serrata.rop.advice import Action
from serrata.rop.analysis.corrections import (
    NO_MARKS,
    ImageMarks,
    serialize_overrides,
    validate_overrides,
)
from serrata.rop.findings import (
    FINDING_FIELDS,
    Eye,
    FindingOverrides,
)

_MAX_COORDINATE_PX = 100_000
_ACTION_LABELS = {
    Action.TREAT: "Treat",
    Action.URGENT: "See or refer urgently",
    Action.REPEAT: "Repeat the examination",
    Action.REVIEW: "Routine examination",
}


class FindingsForm(forms.Form):
    """One group of radio buttons for each of `FINDING_FIELDS`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for name, finding in FINDING_FIELDS.items():
            unstated = "–" if finding.default is None else "Auto"
            self.fields[name] = forms.ChoiceField(
                label=finding.label,
                choices=[("", unstated), *build_choices(finding.term_type)],
                required=False,
                widget=forms.RadioSelect,
            )

    @classmethod
    def from_overrides(cls, overrides: FindingOverrides, eye: Eye) -> FindingsForm:
        values = dict.fromkeys(FINDING_FIELDS, "") | serialize_overrides(overrides)
        return cls(initial=values, auto_id=f"{eye}-%s")

    @property
    def verdict(self) -> FindingOverrides:
        stated = {name: text for name, text in self.cleaned_data.items() if text}
        overrides = FindingOverrides(
            **{name: FINDING_FIELDS[name].parse_value(text) for name, text in stated.items()}
        )
        validate_overrides(overrides)
        return overrides


def _create_pixel_field(min_value: float = -_MAX_COORDINATE_PX) -> forms.FloatField:
    return forms.FloatField(required=False, min_value=min_value, max_value=_MAX_COORDINATE_PX)


class MarkForm(forms.Form):
    mark = forms.ChoiceField(
        choices=[(name, name) for name in ("disc", "fovea", "no disc", "no ridge", "reset")]
    )
    x, y, diameter = _create_pixel_field(), _create_pixel_field(), _create_pixel_field(1)

    def clean(self) -> None:
        values = self.cleaned_data
        if values.get("mark") in ("disc", "fovea") and None in (values.get("x"), values.get("y")):
            raise forms.ValidationError("A mark needs its x and y.")

    def get_changes(self) -> dict[str, Any]:
        """Return the new values of the photograph's marks, by field name."""
        values = self.cleaned_data
        point = values["x"], values["y"]
        changes_by_mark: dict[str, dict[str, Any]] = {
            "disc": {"disc": point, "disc_diameter_px": values["diameter"], "disc_visible": None},
            "fovea": {"fovea": point},
            "no disc": {"disc": None, "disc_diameter_px": None, "disc_visible": False},
            "no ridge": {"ridge_visible": False},
            "reset": {name: getattr(NO_MARKS, name) for name in ImageMarks.__slots__},
        }
        return changes_by_mark[values["mark"]]


def _create_action_field(label: str, *, required: bool = True) -> forms.TypedChoiceField:
    choices = [(action.value, text) for action, text in _ACTION_LABELS.items()]
    return forms.TypedChoiceField(label=label, choices=choices, coerce=Action, required=required)


class PlanChoicesForm(forms.Form):
    """The plan's fields that the clinician has changed. They are sent with every save."""

    right = _create_action_field("Right eye", required=False)
    left = _create_action_field("Left eye", required=False)
    next_date = IsoDateField(required=False)

    def get_decision(self, draft: VisitDraft) -> PlanDecision:
        """Apply the valid choices to `draft`. The reply resets the field of an invalid one."""
        self.is_valid()
        choices = self.cleaned_data
        actions = {eye: choices[eye] for eye in Eye if choices.get(eye)}
        return draft.apply_choices(actions, choices.get("next_date"))


class VisitSigningForm(forms.Form):
    seen = create_version_field()
    token = forms.CharField(widget=forms.HiddenInput)
    # Each eye's findings form as a query string, read from the page's controls when it is signed.
    right_findings = forms.CharField(widget=forms.HiddenInput, required=False)
    left_findings = forms.CharField(widget=forms.HiddenInput, required=False)
    right, left = _create_action_field("Right eye"), _create_action_field("Left eye")
    next_date = IsoDateField(label="Next due by")
    confirmed = forms.BooleanField(
        label="I have checked this, and sign it as it is", required=False
    )
    override_reason = create_textarea_field("Reason for overriding the advice", required=False)
    note = create_textarea_field("Note for the report", required=False)

    def __init__(
        self, data: QueryDict | None = None, *, draft: VisitDraft, decision: PlanDecision
    ) -> None:
        initial = {
            "seen": draft.visit.version,
            "token": draft.token,
            "next_date": decision.next_date,
            "note": draft.visit.signature.note if draft.visit.signature else "",
        }
        for eye, eye_draft in draft.eyes.items():
            initial[eye.value] = decision.agreed[eye].action.value
            initial[f"{eye}_findings"] = urlencode(serialize_overrides(eye_draft.exam.verdict))
        super().__init__(data, initial=initial)

    def get_signing_request(self) -> SigningRequest:
        values = self.cleaned_data
        return SigningRequest(
            seen_version=values["seen"],
            token=values["token"],
            shown_findings={eye: dict(parse_qsl(values[f"{eye}_findings"])) for eye in Eye},
            actions={eye: values[eye] for eye in Eye},
            next_date=values["next_date"],
            queries_confirmed=values["confirmed"],
            override_reason=values["override_reason"],
            note=values["note"],
        )
