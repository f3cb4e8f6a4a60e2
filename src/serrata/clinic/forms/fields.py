"""Fields and widgets that the forms share."""

from collections.abc import Callable
from datetime import date
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from serrata.errors import InputError


class _UnsuffixedBoundField(forms.BoundField):
    def __init__(self, form: forms.BaseForm, field: forms.Field, name: str) -> None:
        super().__init__(form, field, name)
        field.label_suffix = ""


class FormRenderer(TemplatesSetting):
    form_template_name = "clinic/parts/form.html"
    bound_field_class = _UnsuffixedBoundField


class IsoDateField(forms.DateField):
    widget = forms.DateInput({"type": "date"})
    input_formats = ("%Y-%m-%d",)  # A date picker's format. 01/02 would be ambiguous.


class PastDateField(IsoDateField):
    """A date between `earliest`, which the form sets, and today."""

    earliest = date.min

    def __init__(self, **options: Any) -> None:
        super().__init__(initial=date.today, **options)

    def validate(self, value: date) -> None:
        super().validate(value)
        if value > date.today():
            raise forms.ValidationError(f"{value:%d %b %Y} is in the future.")
        if value < self.earliest:
            raise forms.ValidationError(f"It cannot be before {self.earliest:%d %b %Y}.")


class ParsedIntegerField(forms.CharField):
    """A text field that `parse` converts to an integer, and `format_value` converts back."""

    def __init__(
        self, parse: Callable[[str], int], format_value: Callable[[int], str] = str, **options: Any
    ) -> None:
        super().__init__(required=False, **options)
        self._parse, self._format_value = parse, format_value

    def prepare_value(self, value: Any) -> Any:
        return self._format_value(value) if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        text = super().clean(value)
        try:
            return self._parse(text) if text else None
        except InputError as error:
            raise forms.ValidationError(f"{str(error)[0].upper()}{str(error)[1:]}.") from error

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


def create_textarea_field(
    label: str, *, required: bool = True, help_text: str = ""
) -> forms.CharField:
    return forms.CharField(
        label=label,
        required=required,
        help_text=help_text,
        max_length=600,
        widget=forms.Textarea({"rows": 2}),
    )


def create_version_field() -> forms.IntegerField:
    """Create the hidden field for the record version that `conflicts.require_version` checks."""
    return forms.IntegerField(widget=forms.HiddenInput, required=False)


class ReasonForm(forms.Form):
    seen = create_version_field()
    reason = create_textarea_field("Reason")
