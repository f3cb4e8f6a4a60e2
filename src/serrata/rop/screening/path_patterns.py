"""Infant, eye and date from a pattern that the user gives, such as "{infant}/{date}/{eye}_*"."""

import re
from collections.abc import Iterable
from pathlib import Path

from serrata.errors import InputError
from serrata.io.dates import DateOrder, parse_dates
from serrata.io.eyes import EYE_SPELLINGS, parse_eye
from serrata.rop.screening.path_identity import DATE_PATTERN, extract_visit_tokens
from serrata.rop.screening.sources import PhotographIdentity

_FIELD_REGEXES = {
    "infant": r"[^/]+?",
    "eye": rf"(?:{'|'.join(EYE_SPELLINGS)})(?:[ _-]?eye)?(?![a-z])",
    "date": rf"{DATE_PATTERN}|\d\d?[-_. ]?(?:\d\d?|[a-z]{{3,9}})[-_. ]?\d\d(?:\d\d)?",
    "visit": r"[^/]+?",
}


def match_identities(
    paths: Iterable[Path], pattern: str, date_order: DateOrder | None
) -> dict[Path, PhotographIdentity]:
    """Return the identity of each path whose end matches `pattern`, with or without its suffix."""
    expression = _compile_pattern(pattern)
    matches = {path: match for path in paths if (match := expression.search(path.as_posix()))}
    if not matches:
        raise InputError(
            f"The pattern {pattern!r} matches none of the photographs. It has to match the end "
            "of a path, as '{infant}/{eye}_*' matches photos/baby01/OD_1.jpg.",
            parameter="pattern",
            value=pattern,
        )
    identities = {path: _build_identity(path, match) for path, match in matches.items()}
    if "date" in expression.groupindex:
        texts = [(str(path), match["date"]) for path, match in matches.items()]
        for identity, day in zip(identities.values(), parse_dates(texts, date_order), strict=True):
            identity["date"] = day
    return identities


def _build_identity(path: Path, match: re.Match[str]) -> PhotographIdentity:
    fields = match.groupdict()
    identity = PhotographIdentity(grouped_by="pattern")
    if "infant" in fields:
        identity["infant"] = (*Path(match.string[: match.start()]).parts, fields["infant"])
        visit = fields.get("visit") or extract_visit_tokens(path.stem)
        identity["series"] = f"{path.parent}/{visit}"
    if "eye" in fields:
        identity["eye"] = parse_eye(fields["eye"])
    return identity


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    expression, seen = "", set()
    for piece in re.split(r"(\{[^{}]*\}|\*+|\?)", pattern.replace("\\", "/").removeprefix("./")):
        if piece.startswith("{"):
            if (field := piece.strip("{}").lower()) not in _FIELD_REGEXES:
                allowed = ", ".join(f"{{{name}}}" for name in _FIELD_REGEXES)
                message = f"The pattern has {piece}; the fields are {allowed}."
                raise InputError(message, parameter="pattern", value=pattern)
            expression += (
                f"(?P={field})" if field in seen else f"(?P<{field}>{_FIELD_REGEXES[field]})"
            )
            seen.add(field)
        elif piece.startswith("*"):
            expression += "[^/]*"
        else:
            expression += "[^/]" if piece == "?" else re.escape(piece)
    if not seen:
        message = f"The pattern {pattern!r} has no field such as {{infant}} or {{eye}}."
        raise InputError(message, parameter="pattern", value=pattern)
    return re.compile(rf"(?<![^/]){expression}(?:\.[a-z]+)?$", re.IGNORECASE)
