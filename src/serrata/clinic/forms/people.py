"""The forms for accounts and units."""

import calendar
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm
from django.utils.crypto import constant_time_compare, salted_hmac

from serrata.clinic.access import normalize_username
from serrata.clinic.forms.fields import create_version_field
from serrata.clinic.guidelines import list_guideline_choices
from serrata.clinic.models import Role, Unit, User
from serrata.rop.rules.guidelines import DEFAULT_GUIDELINE

_PASSWORD_HELP = "At least 10 characters, and not a common password."


def get_setup_code() -> str:
    """Return the code that the server prints at startup, which the first account must give."""
    return salted_hmac("setup", "", algorithm="sha256").hexdigest()[:16]


def _create_roles_field() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(choices=Role.choices, widget=forms.CheckboxSelectMultiple)


class LoginForm(AuthenticationForm):
    error_messages = {  # noqa: RUF012
        **AuthenticationForm.error_messages,
        "invalid_login": "That user name and password do not match.",
    }

    def clean_username(self) -> str:
        return normalize_username(self.cleaned_data["username"])


class _BaseAccountCreationForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("full_name", "username")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["username"].widget.attrs.update(autofocus=False, autocapitalize="none")
        self.fields["password1"].help_text = _PASSWORD_HELP
        self.fields["password2"].label, self.fields["password2"].help_text = "Password again", ""

    def clean_username(self) -> str:
        return normalize_username(self.cleaned_data["username"])


class NewAccountForm(_BaseAccountCreationForm):
    roles = _create_roles_field()

    class Meta:
        model = User
        fields = ("full_name", "username", "roles")


class SetupForm(_BaseAccountCreationForm):
    signs = forms.BooleanField(
        label="I am also a clinician, and will sign examinations", required=False
    )
    unit = forms.CharField(label="Name of your neonatal unit", max_length=100, initial="NICU")
    guideline = forms.ChoiceField(
        choices=list_guideline_choices,
        initial=DEFAULT_GUIDELINE,
        help_text="It decides who is screened, and when. More units can be added later.",
    )
    code = forms.CharField(label="Setup code", help_text="It is shown where Serrata was started.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not settings.PUBLIC_URL:
            del self.fields["code"]

    def clean_code(self) -> str:
        if not constant_time_compare(self.cleaned_data["code"], get_setup_code()):
            raise forms.ValidationError("That is not the code shown where Serrata was started.")
        return ""


class AccountForm(forms.ModelForm):  # type: ignore[type-arg]
    seen = create_version_field()
    roles = _create_roles_field()

    class Meta:
        model = User
        fields = ("full_name", "roles", "is_active")


class UnitForm(forms.ModelForm):  # type: ignore[type-arg]
    seen = create_version_field()
    round_days = forms.TypedMultipleChoiceField(
        label="Days of the eye round",
        choices=list(enumerate(calendar.day_name)),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "inline"}),
        help_text="A suggested date is moved earlier to meet a round, never later.",
    )

    class Meta:
        model = Unit
        fields = ("name", "guideline", "contact", "round_days")
