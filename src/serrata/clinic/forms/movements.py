"""The forms that end, hand over or resume an infant's follow-up."""

from typing import Any

from django import forms

from serrata.clinic.forms.fields import PastDateField, create_textarea_field, create_version_field
from serrata.clinic.forms.infants import DatedForm
from serrata.clinic.models import Infant, Unit


class MovementForm(DatedForm):
    seen = create_version_field()
    on = PastDateField(label="Date")
    reason = create_textarea_field("Reason")


class ResumeForm(MovementForm):
    unit = forms.ModelChoiceField(
        Unit.objects.all(), label="Unit that the infant is in now", required=False, empty_label=None
    )


class TransferForm(DatedForm):
    seen = create_version_field()
    on = PastDateField(label="Date of the transfer")
    destination_unit = forms.ModelChoiceField(
        Unit.objects.all(), label="To", required=False, empty_label="Another hospital"
    )
    reason = create_textarea_field(
        "Name of the hospital, and how to reach its eye team", required=False
    )

    def __init__(self, *args: Any, infant: Infant, **options: Any) -> None:
        super().__init__(*args, infant=infant, **options)
        other_units = Unit.objects.exclude(pk=infant.unit_id)
        self.fields["destination_unit"].queryset = other_units  # type: ignore[attr-defined]

    def clean(self) -> None:
        self.cleaned_data["destination"] = self.cleaned_data.pop("reason", "")


class AcceptanceForm(DatedForm):
    seen = create_version_field()
    shown_summary = forms.CharField(widget=forms.HiddenInput, required=False)
    accepted_by = forms.CharField(label="Who accepted it: name and role", max_length=200)
    on = PastDateField(label="Date of the acceptance")
