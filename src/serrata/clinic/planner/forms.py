"""The planner's forms: patient, photograph, oedema import, signature and outcome."""

from datetime import date
from typing import Any

from django import forms

from serrata.clinic.forms.fields import PastDateField, create_textarea_field, create_version_field
from serrata.clinic.models.base import build_choices
from serrata.clinic.planner.models import ACUITY_NOTATIONS
from serrata.errors import InputError
from serrata.laser.draft import PlanDraft
from serrata.laser.prognosis.acuity import parse_logmar
from serrata.laser.prognosis.cohort import THICKNESS_RANGE_UM
from serrata.rop.findings import Eye


class _BlankDateField(PastDateField):
    """A past date with no initial value, because it is seldom today's."""

    earliest = date(1900, 1, 1)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.initial = None

    def validate(self, value: date) -> None:
        if value or self.required:
            super().validate(value or None)  # type: ignore[arg-type]


def _make_radio_field(label: str, choices: Any, **options: Any) -> forms.ChoiceField:
    widget = forms.RadioSelect({"class": "inline"})
    return forms.ChoiceField(label=label, choices=choices, widget=widget, **options)


def _make_thickness_field(label: str) -> forms.IntegerField:
    low, high = THICKNESS_RANGE_UM
    return forms.IntegerField(label=label, required=False, min_value=low, max_value=high)


class PatientForm(forms.Form):
    name = forms.CharField(label="Name", max_length=120)
    record_number = forms.CharField(label="Hospital number", max_length=40)
    born_on = _BlankDateField(label="Date of birth")


class PatientCorrectionForm(PatientForm):
    seen = create_version_field()


class PhotographForm(forms.Form):
    eye = _make_radio_field("Eye to treat", build_choices(Eye))
    photograph = forms.FileField(
        label="Colour photograph",
        help_text="Of the macula and disc, from a 30–50° camera: JPEG, PNG, TIFF or DICOM.",
    )
    taken_on = PastDateField(label="Taken on")


class OedemaForm(forms.Form):
    seen = create_version_field()
    drawing = forms.FileField(
        label="A mask or an outline",
        required=False,
        help_text="A picture of the photograph's size, white on black; or a table with x and y.",
    )
    thickness = forms.FileField(
        label="Or an OCT thickness map",
        required=False,
        help_text="A grid of microns (CSV or xlsx), or a 16-bit PNG or TIFF.",
    )
    landmarks = forms.FileField(
        label="The map's landmarks",
        required=False,
        help_text="Four or more points seen on both: map_x, map_y, photo_x and photo_y.",
    )
    thicker_than_um = forms.IntegerField(label="Oedema is thicker than (µm)", required=False)

    def clean(self) -> None:
        scan = [self.cleaned_data.get(n) for n in ("thickness", "landmarks", "thicker_than_um")]
        if any(scan) and not all(scan):
            raise forms.ValidationError("An OCT map needs its landmarks and a threshold too.")
        if not (any(scan) or self.cleaned_data.get("drawing") or self.errors):
            raise forms.ValidationError("Choose a mask, an outline or an OCT map.")


class PlanSignatureForm(forms.Form):
    seen = create_version_field()
    note = create_textarea_field("Note (optional)", required=False)
    shown_draft = forms.CharField(required=False, empty_value=None)
    shown_digest = forms.CharField(required=False, empty_value=None)
    shown_patient_version = create_version_field()

    def clean_shown_draft(self) -> PlanDraft | None:
        text = self.cleaned_data["shown_draft"]
        return PlanDraft.from_json(text) if text else None


class FollowUpForm(forms.Form):
    seen = create_version_field()
    treated_on = PastDateField(label="Treated on")
    as_planned = forms.TypedChoiceField(
        label="Were the spots given as planned?",
        choices=[(True, "Yes"), (False, "No, or only in part")],
        coerce=lambda text: text == "True",
        widget=forms.RadioSelect({"class": "inline"}),
    )
    notation = _make_radio_field("Acuity is written as", ACUITY_NOTATIONS, initial="snellen")
    acuity_before = forms.CharField(label="Acuity before", required=False, max_length=20)
    thickness_before = _make_thickness_field("Thickness before (µm)")
    measured_on = _BlankDateField(label="Followed up on", required=False)
    acuity_after = forms.CharField(label="Acuity after", required=False, max_length=20)
    thickness_after = _make_thickness_field("Thickness after (µm)")

    def clean(self) -> None:
        values = self.cleaned_data
        for name in ("acuity_before", "acuity_after"):
            try:
                if values.get(name) and "notation" in values:
                    parse_logmar(values[name], values["notation"])
            except InputError as error:
                self.add_error(name, str(error))
        treated, measured = values.get("treated_on"), values.get("measured_on")
        if treated and measured and measured <= treated:
            self.add_error("measured_on", "It must be after the treatment.")
        elif (values.get("acuity_after") or values.get("thickness_after")) and not (
            measured or "measured_on" in self.errors
        ):
            self.add_error("measured_on", "Give the day of these measurements.")
