"""Normalise names and hospital numbers, so that they can be compared and searched."""

import re
import unicodedata
from typing import Any

from django.db.models import Q, QuerySet

# Letters that have no Unicode decomposition.
_BASE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_UMLAUT_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def normalize_search_text(text: str) -> str:
    """Return the letters and digits of `text`, without case or accents: "O'Néil" is "oneil"."""
    decomposed = unicodedata.normalize("NFKD", text).casefold().translate(_BASE_LETTERS)
    return "".join(filter(str.isalnum, decomposed))


def normalize_record_number(record_number: str) -> str:
    """Return the key under which hospital numbers are compared: "XB-31415" is "xb31415".

    Spreadsheets drop leading zeros and append ".0", so neither counts. Punctuation between two
    digits does count, because "12-3" and "1-23" can be two patients.
    """
    text = re.sub(r"[\s\0]|\.0$", "", unicodedata.normalize("NFKC", record_number).casefold())
    groups = re.split(r"(?<=\d)[\W_]+(?=\d)", text)
    return "-".join(re.sub(r"[\W_]", "", group) for group in groups).lstrip("0") or "0"


def build_search_text(*values: str) -> str:
    """Return the content of a `search_text` column. "Müller" is stored as "muller mueller"."""
    composed = [unicodedata.normalize("NFC", value).lower() for value in values]
    spellings = [*composed, *(value.translate(_UMLAUT_DIGRAPHS) for value in composed)]
    return " ".join(dict.fromkeys(filter(None, map(normalize_search_text, spellings))))


def filter_by_search(rows: QuerySet[Any], query: str) -> QuerySet[Any]:
    """Keep the rows whose `key` is the number `query`, or whose `search_text` has all its words."""
    if not query.strip():
        return rows
    words = filter(None, map(normalize_search_text, query.split()))
    has_all_words = Q(*(Q(search_text__contains=word) for word in words))
    return rows.filter(has_all_words | Q(key=normalize_record_number(query)))
