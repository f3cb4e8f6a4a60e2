"""Helpers that the views share."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.core.paginator import Page, Paginator
from django.forms import BaseForm, BooleanField, CheckboxInput
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.http import content_disposition_header

from serrata.clinic.services.confirmation import ConfirmationRequiredError
from serrata.errors import InputError

PAGE_SIZE = 100


def get_post_data(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def submit_form(form: BaseForm, service: Callable[..., object], *arguments: object) -> Any:
    """Call `service` with `arguments` and a valid form's fields.

    Return False if it fails; otherwise its result, or True if it has none.
    The field `seen` is passed as `seen_version`. A refusal becomes an error on the form; a query
    also adds the checkbox `confirmation`.
    """
    if not form.is_valid():
        return False
    fields = dict(form.cleaned_data)
    if "seen" in fields:
        fields["seen_version"] = fields.pop("seen")
    try:
        return service(*arguments, **fields) or True
    except ConfirmationRequiredError as error:
        form.add_error(None, ValidationError(list(error.queries)))
        form.fields["confirmation"] = BooleanField(
            label="I have checked, and this is correct",
            required=False,
            widget=CheckboxInput({"value": error.token}, check_test=lambda _: False),
        )
    except (InputError, ValidationError) as error:
        form.add_error(None, error if isinstance(error, ValidationError) else str(error))
    return False


def render_form(
    request: HttpRequest, form: BaseForm, title: str, button: str, **context: object
) -> HttpResponse:
    """Render a form page. `context` may have `infant`, `intro`, `points`, `columns` and `back`."""
    page = {"form": form, "title": title, "button": button}
    return render(request, "clinic/form.html", page | context)


def get_page(request: HttpRequest, rows: Any) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def get_search_query(request: HttpRequest) -> str:
    return request.GET.get("q", "").replace("\0", "").strip()[:100]


def build_download(content: bytes, name: str, content_type: str) -> HttpResponse:
    response = HttpResponse(content, content_type)
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response
