"""The form for the reactivation risk factors that cannot be derived from the record."""

from typing import Any

from django import forms

from serrata.clinic.forms.fields import create_version_field
from serrata.clinic.injections import DERIVED_FACTORS
from serrata.reactivation.factors import FACTORS, RiskFactor


def _create_factor_field(factor: RiskFactor) -> forms.Field:
    label = f"Mother: {factor.label.lower()}" if factor.group == "Maternal" else factor.label
    if factor.limits:
        low, high = map(int, factor.limits)
        return forms.IntegerField(label=label, required=False, min_value=low, max_value=high)
    choices = [("", "Not known"), *((level, level.capitalize()) for level in factor.levels)]
    return forms.ChoiceField(label=label, required=False, choices=choices)


class RiskFactorsForm(forms.Form):
    seen = create_version_field()

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields |= {
            f.name: _create_factor_field(f) for f in FACTORS if f.name not in DERIVED_FACTORS
        }
