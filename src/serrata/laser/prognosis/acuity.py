"""Conversion of charted visual acuity to logMAR.

>>> [round(parse_logmar(*pair), 2) for pair in [("6/12", "snellen"), ("70", "letters")]]
[0.3, 0.3]
"""

import math
import re
import unicodedata
from typing import Literal, get_args

from serrata.errors import InputError

Notation = Literal["snellen", "decimal", "logmar", "letters"]
NOTATIONS: tuple[Notation, ...] = get_args(Notation)
LOGMAR_PER_LETTER = 0.02

_LETTERS_AT_LOGMAR_0 = 85
# For acuity below the chart. Conventional, and not checked against a primary source.
_OFF_CHART_LOGMAR = {
    **dict.fromkeys(["cf", "fc", "countingfingers", "countfingers"], 1.9),
    **dict.fromkeys(["hm", "handmotion", "handmovement", "handmovements"], 2.3),
    **dict.fromkeys(["lp", "pl", "lightperception"], 2.7),
    **dict.fromkeys(["nlp", "npl", "nolightperception"], 3.0),
}
# With a leading zero it is a date: a spreadsheet writes 6/12 back as 12/06.
_FRACTION = re.compile(r"([1-9]\d?)/([1-9]\d{0,3}(?:\.\d+)?)((?:[+-]\d){0,2})")
_CHARACTER_MAP = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{FRACTION SLASH},", "--/.", " ")
_EXPECTED_FORMATS: dict[Notation, str] = {
    "snellen": "a Snellen fraction such as 6/12 or 20/40-1",
    "decimal": "a decimal acuity from 0.001 to 2.5",
    "logmar": "a logMAR value from -0.4 to 3",
    "letters": "a whole number of letters from 0 to 100",
}


def parse_logmar(text: str, notation: Notation) -> float:
    """Convert `text` to logMAR. Only a bare number depends on `notation`."""
    logmar = _parse_unambiguous_logmar(text)
    if logmar is None:
        logmar = _parse_number(_normalise_text(text), notation)
    if logmar is None or not -0.4 <= logmar <= 3:
        raise InputError(f"{text!r} is not {_EXPECTED_FORMATS[notation]}, nor CF, HM, LP or NLP.")
    return logmar


def _parse_unambiguous_logmar(text: str) -> float | None:
    """Parse a Snellen fraction, with any letters gained or missed, or CF, HM, LP or NLP."""
    text = _normalise_text(text)
    if match := _FRACTION.fullmatch(text):
        letters = sum(map(int, re.findall(r"[+-]\d", match[3])))
        return math.log10(float(match[2]) / float(match[1])) - LOGMAR_PER_LETTER * letters
    return _OFF_CHART_LOGMAR.get(text.replace(".", ""))


def _normalise_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().translate(_CHARACTER_MAP)


def _parse_number(text: str, notation: Notation) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    if notation == "decimal" and number > 0:
        return -math.log10(number)
    if notation == "letters" and number.is_integer() and 0 <= number <= 100:
        return (_LETTERS_AT_LOGMAR_0 - number) * LOGMAR_PER_LETTER
    return number if notation == "logmar" else None
