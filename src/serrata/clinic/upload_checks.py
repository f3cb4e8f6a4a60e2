"""Compare an upload's tags and name with the patient, eye and date that it is filed under."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePath
from typing import Any, Protocol

from django.db.models import QuerySet

from serrata.clinic.identity import normalize_record_number, normalize_search_text
from serrata.clinic.models import EyeExam, Infant
from serrata.errors import InputError
from serrata.io.eyes import EYE_SPELLINGS
from serrata.io.metadata import ImageMetadata, read_image_metadata

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_ISO_DATE = re.compile(r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?=(?:\d{4}|\d{6})?(?!\d))")
_LEADING_NUMBER = re.compile(r"([^_ ]{3,})[_ ]")
_PLACEHOLDER_NAME_WORDS = frozenset({"", "baby", "boy", "girl", "twin", "infant", "of"})


class PatientRecord(Protocol):
    """An infant, or an adult in the laser planner."""

    name: Any
    record_number: Any
    born_on: Any


def check_upload(path: Path, file_name: str, exam: EyeExam) -> list[str]:
    """Raise `InputError` if the file cannot belong to `exam`; return queries if it may not."""
    metadata, infant = read_image_metadata(path), exam.visit.infant
    if metadata.eye and metadata.eye != exam.eye:
        raise InputError(
            f"{file_name} is of the {metadata.eye} eye, by its tags. Add it to that eye; if the "
            "tag is wrong, move it across afterwards."
        )
    others = Infant.objects.in_force().exclude(key=infant.key)
    return [
        *check_patient(file_name, metadata, infant, others),
        *list_eye_queries(file_name, exam.eye),
        *list_date_queries(file_name, metadata, exam.visit.day),
    ]


def check_patient(
    file_name: str, metadata: ImageMetadata, patient: PatientRecord, others: QuerySet[Any]
) -> list[str]:
    """Refuse a file tagged with another birth date or with the number of one of `others`.

    Return a query for each weaker sign of another patient: an unknown number or another name in
    the tags, or the number of one of `others` at the start of `file_name`.
    """
    if metadata.birth_date and metadata.birth_date != patient.born_on:
        born = f"{metadata.birth_date:%d %b %Y}"
        raise InputError(f"{file_name} is of a patient born on another day ({born}), by its tags.")
    queries, number = [], metadata.patient_id
    if number and normalize_record_number(number) != normalize_record_number(patient.record_number):
        if other := others.filter(key=normalize_record_number(number)).first():
            raise InputError(f"{file_name} is of {other}, hospital number {number}, by its tags.")
        queries.append(
            f"{file_name} is tagged with the hospital number {number}, not {patient.record_number}."
        )
    tagged_words = _get_name_words(metadata.patient_name)
    known_words = _get_name_words(f"{patient.name} {getattr(patient, 'parent', '')}")
    if tagged_words and known_words and tagged_words.isdisjoint(known_words):
        tagged_name = metadata.patient_name.replace("^", " ").strip()
        queries.append(f"{file_name} is tagged with the name {tagged_name}.")
    prefix = _LEADING_NUMBER.match(file_name)
    if prefix and (other := others.filter(key=normalize_record_number(prefix[1])).first()):
        queries.append(f"{file_name} begins with the hospital number of {other}.")
    return queries


def _get_name_words(name: str) -> set[str]:
    return set(map(normalize_search_text, re.split(r"[\s^=,-]", name))) - _PLACEHOLDER_NAME_WORDS


def list_eye_queries(file_name: str, eye: str) -> list[str]:
    """Query a name that gives only the other eye, as "_L_", "OS1" and "LeftEye" do for "right"."""
    words = (word.lower().removesuffix("eye") for word in _WORD.findall(PurePath(file_name).stem))
    sides = {EYE_SPELLINGS[word] for word in words if word in EYE_SPELLINGS}
    if not sides or eye in sides:
        return []
    return [f"{file_name} is of the {sides.pop()} eye, by its name."]


def list_date_queries(file_name: str, metadata: ImageMetadata, expected: date) -> list[str]:
    """Query a file whose tags, or failing those whose name, give a date other than `expected`."""
    dates = [metadata.captured_on] if metadata.captured_on else _parse_dates(file_name)
    if not dates or expected in dates:
        return []
    source = "tags" if metadata.captured_on else "name"
    return [
        f"{file_name} was taken on {max(dates):%d %b %Y}, by its {source}, "
        f"not on {expected:%d %b %Y}."
    ]


def _parse_dates(file_name: str) -> list[date]:
    dates = []
    for year, _, month, day in _ISO_DATE.findall(file_name):
        with suppress(ValueError):  # Eight digits can also be a serial number.
            dates.append(date(int(year), int(month), int(day)))
    return dates
