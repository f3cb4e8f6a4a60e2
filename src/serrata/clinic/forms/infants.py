"""The forms for an infant's details, visits, treatments and notes."""

from datetime import date
from typing import Any

from django import forms

from serrata.clinic.forms.fields import (
    IsoDateField,
    ParsedIntegerField,
    PastDateField,
    create_textarea_field,
    create_version_field,
)
from serrata.clinic.models import Infant, Unit, Visit
from serrata.clinic.models.base import build_choices
from serrata.reactivation.factors import DRUGS
from serrata.rop.birth import format_weeks_and_days, parse_birth_weight, parse_gestation
from serrata.rop.findings import Eye, Treatment


def _create_unit_field() -> forms.ModelChoiceField[Unit]:
    def get_only_unit() -> Unit | None:
        return Unit.objects.first() if Unit.objects.count() == 1 else None

    field = forms.ModelChoiceField(Unit.objects.all(), empty_label="Choose…")
    field.initial = get_only_unit  # As an argument it would remove the empty choice.
    return field


class InfantForm(forms.ModelForm):  # type: ignore[type-arg]
    seen = create_version_field()
    unit = _create_unit_field()
    born_on = IsoDateField(label="Date of birth")
    gestation_days = ParsedIntegerField(
        parse_gestation,
        format_weeks_and_days,
        label="Gestation at birth",
        help_text="Weeks+days: 27+3",
    )
    birth_weight_g = ParsedIntegerField(
        parse_birth_weight, label="Birth weight", help_text="Grams: 980"
    )

    class Meta:
        model = Infant
        fields = (
            *("name", "record_number", "born_on", "sex", "gestation_days", "birth_weight_g"),
            *("birth_order", "unit", "bed", "parent", "phone", "at_risk"),
        )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, blank in {"sex": "Not recorded", "birth_order": "Single birth"}.items():
            widget = self.fields[name].widget
            widget.choices = [("", blank), *widget.choices[1:]]
        if not self.instance.pk:
            self.initial.pop("unit", None)


class CensusForm(forms.Form):
    census = forms.FileField(
        label="Census file",
        widget=forms.FileInput({"accept": ".xlsx,.xlsm,.xls,.csv,.tsv,.txt"}),
        help_text="An Excel workbook or a CSV file, with one infant in each row.",
    )
    unit = _create_unit_field()
    date_order = forms.ChoiceField(
        label="Dates are written",
        required=False,
        choices=[
            ("", "As the file shows"),
            ("dmy", "Day first: 31/12/2026"),
            ("mdy", "Month first: 12/31/2026"),
            ("ymd", "Year first: 26/12/31"),
        ],
    )


class DatedForm(forms.Form):
    """A form whose `PastDateField`s are limited to the infant's lifetime."""

    def __init__(self, *args: Any, infant: Infant, **options: Any) -> None:
        super().__init__(*args, **options)
        for field in self.fields.values():
            if isinstance(field, PastDateField):
                field.earliest = infant.born_on
                field.widget.attrs.update(min=infant.born_on, max=date.today())


class VisitForm(DatedForm):
    method = forms.ChoiceField(
        label="Examined with",
        choices=Visit.Method.choices,
        initial=Visit.Method.PHOTOGRAPHS,
        widget=forms.RadioSelect({"class": "inline"}),
    )
    examined_on = PastDateField(label="Date of the examination")


class AmendmentForm(DatedForm):
    seen = create_version_field()
    reason = create_textarea_field("Reason")
    examined_on = PastDateField(
        label="Date of the examination", help_text="Change it if it is wrong."
    )


class TreatmentForm(DatedForm):
    eyes = forms.MultipleChoiceField(
        label="Eyes treated",
        choices=build_choices(Eye),
        widget=forms.CheckboxSelectMultiple({"class": "inline"}),
    )
    given = forms.ChoiceField(
        label="Treatment",
        choices=[
            *((drug, f"{drug.capitalize()} injection") for drug in DRUGS),
            (Treatment.ANTI_VEGF.value, "Another anti-VEGF injection"),
            (Treatment.LASER.value, "Laser"),
        ],
        widget=forms.RadioSelect,
    )
    given_on = PastDateField(label="Date given")
    dose_mg = forms.FloatField(
        label="Dose of an injection, mg", required=False, min_value=0.001, max_value=5
    )
    note = create_textarea_field("Note", required=False)

    def clean(self) -> None:
        """Split the choice `given` into the treatment's `kind` and `drug`."""
        if given := self.cleaned_data.pop("given", None):
            self.cleaned_data.update(kind=Treatment(given), drug=given if given in DRUGS else "")


class NoteForm(forms.Form):
    text = create_textarea_field("Note")
