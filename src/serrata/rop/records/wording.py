"""The text of a signed page, stored with the signature so that later releases cannot change it."""

from pydantic import BaseModel

from serrata.rop.advice import Action
from serrata.rop.findings import Eye

_GRADE_NAMES = {"normal": "no ROP", "laser": "laser scars"}
_MAX_SHOWN_PERCENT = 99


class FindingRow(BaseModel, frozen=True):
    label: str
    value: str
    detail: str = ""


class EyeWording(BaseModel, frozen=True):
    summary: str
    """The findings in one line. Empty for an eye that was not examined."""
    rows: tuple[FindingRow, ...]
    icd10_code: str
    task: str
    reason: str
    for_parents: str


class Headline(BaseModel, frozen=True):
    action: Action
    text: str
    detail: str = ""


class SignedWording(BaseModel, frozen=True):
    guideline_title: str
    headlines: tuple[Headline, ...]
    eyes: dict[Eye, EyeWording]


def format_grade(grade: str, probability: float) -> str:
    """Format a classifier's `grade` with its `probability`, which is never shown as certain."""
    return (
        f"{_GRADE_NAMES.get(grade, grade)} ({min(round(100 * probability), _MAX_SHOWN_PERCENT)}%)"
    )
