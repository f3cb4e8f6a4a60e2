"""Infer infant, eye and date from directory and file names.

Two photographs share a series only if they lie in one directory and their names differ in
nothing but a frame number and words for the view or the camera. Any other word might be another
infant. Only a name that has the form of an id is an infant: `december` may hold several.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from serrata.errors import InputError
from serrata.io.dates import DateOrder, parse_date
from serrata.io.eyes import EYE_SPELLINGS, NO_SINGLE_EYE
from serrata.rop.screening.sources import PhotographIdentity

DATE_PATTERN = r"\d{4}[-_.]\d\d?[-_.]\d\d?|\d\d?[-_.]\d\d?[-_.]20\d\d|20\d\d[01]\d[0-3]\d"


def _compile_tokens(pattern: str) -> re.Pattern[str]:
    """Match whole tokens only. Unlike `\\b`, this counts an underscore as a separator."""
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


_NUMBERED = r"(?:[\W_]*(\d[^\W_]*)|[\W_]+([a-z]))"
_DATE = _compile_tokens(DATE_PATTERN)
_INFANT = _compile_tokens(
    rf"(baby|infant|patient|pt|case|subject|child|twin|triplet|id|mrn){_NUMBERED}"
)
_VISIT = _compile_tokens(rf"(visit|exam|session|series|follow[\W_]?up|week|wk|day|pma){_NUMBERED}")
_EYE = _compile_tokens("|".join([*EYE_SPELLINGS, *NO_SINGLE_EYE]))
_VIEW_WORDS = (
    r"img|image|photo|photograph|picture|pic|dsc|frame|view|capture|fundus|retina|eye|retcam|neo"
    r"|disc|macula|ridge|central|centre|center|posterior|pole|peripheral|periphery|copy"
    r"|(?:supero|infero)?(?:temporal|nasal)|superior|inferior"
)
_COLLECTION_WORDS = (
    r"data|dataset|export|upload|in|input|inbox|new|all|raw|sorted|screening|study|train|test"
    r"|batch|unit|ward|nicu|site|clinic|hospital|baby|babies|infant|patient|case|dicom|jpg|png"
    r"|normal|abnormal|healthy|stage|zone|plus|preplus|pre[\W_]plus|type|mild|severe|a[\W_]?p?rop"
)
_VIEW = _compile_tokens(rf"(?:{_VIEW_WORDS})s?(\d*)")
_COLLECTION = _compile_tokens(
    rf"(?:{_VIEW_WORDS}|{_COLLECTION_WORDS})s?(?:[\W_]*(?:\d+|[a-z]))?|rop|20\d\d(?:-\d\d)?"
)
_NUMBERED_COLLECTION = _compile_tokens(
    r"(?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|round|room|bay|bed|cot|camp|set"
    r"|run|part|list|dir|disk|cd|card|cam|year|month|q|dcim)[\W_]*\d+|(?:19|20)\d\d(?:0[1-9]|1[0-2])?"
)
_ID = re.compile(r"^[a-z]{0,4}[\W_]?\d+[a-z]?$|\d{3}(?!\d*[a-z]{3})", re.IGNORECASE)
_INITIALS = _compile_tokens("l|r|le|re")
_FRAME = re.compile(r"(?<![^\W_])\d+[\W_]*$")


@dataclass(frozen=True)
class _ParsedName:
    """A directory or file name. `remainder` is the text without the recognised tokens."""

    eyes: set[str]
    dates: list[str]
    visit: str
    remainder: str


def infer_identity_from_path(
    path: Path, root: Path, date_order: DateOrder | None, *, require_id: bool = True
) -> PhotographIdentity:
    """Read the names from `root`, the directory that the user gave, down to the file.

    Without `require_id` any name may be an infant, which is the safe side for splitting data.
    """
    top = _find_unrelated_ancestor(root)
    stem = _strip_frame_number(path.stem)
    directories = [top / part for part in reversed(path.relative_to(top).parents[:-1])]
    names = [*map(_parse_directory_name, directories), _parse_name(stem)]
    sides = {EYE_SPELLINGS.get(word) for name in names for word in name.eyes}
    days = {_parse_optional_date(text, date_order) for name in names for text in name.dates}
    infant = _find_infant_names(names)
    if require_id and infant and not _is_id(infant[-1], path):
        infant = []
    # In a directory such as baby01/OD the identity is complete, whatever the file names.
    has_infant = any(_INFANT.search(name.remainder) for name in names[:-1])
    is_complete = has_infant and any(name.eyes for name in names[:-1])
    series = (
        extract_visit_tokens(stem) if is_complete else _normalise_separators(_EYE.sub("", stem))
    )
    return PhotographIdentity(
        infant=(*top.parts, *infant) if infant else None,
        eye=sides.pop() if len(sides) == 1 else None,
        date=days.pop() if len(days) == 1 else None,
        series=f"{path.parent.as_posix()}/{series}",
        grouped_by="names",
    )


def _is_id(name: str, path: Path) -> bool:
    is_month = re.search(rf"/20\d\d/(?=\d\d?/){re.escape(name)}/", path.as_posix())
    remainder = _normalise_separators(_NUMBERED_COLLECTION.sub("", name))
    return bool(_INFANT.search(name) or (_ID.search(remainder) and not is_month))


def extract_visit_tokens(text: str) -> str:
    """Return the tokens of `text` that distinguish visits, such as "visit2" or a date."""
    tokens = (match[0].lower() for pattern in (_VISIT, _DATE) for match in pattern.finditer(text))
    return " ".join(dict.fromkeys(tokens))


def _find_unrelated_ancestor(root: Path) -> Path:
    """Return `root` or its nearest ancestor that does not clearly name an eye, visit or infant."""
    for directory in (root, *root.parents):
        if _INFANT.match(directory.name):
            return directory.parent
        name = _parse_name(directory.name)
        if name.remainder or not (name.eyes or name.visit):
            return directory
    return root


def _parse_directory_name(directory: Path) -> _ParsedName:
    """Parse a name. The "L" of "Smith L" is a side only with a number or a sibling "Smith R"."""
    name = _parse_name(directory.name)
    if name.remainder and not re.search(r"\d", directory.name) and _INITIALS.search(directory.name):
        other_side = str.maketrans("LRlr", "RLrl")
        sibling = _INITIALS.sub(lambda match: match[0].translate(other_side), directory.name)
        if not directory.with_name(sibling).is_dir():
            return _ParsedName(set(), [], name.visit, directory.name)
    return name


def _parse_name(text: str) -> _ParsedName:
    remainder = _DATE.sub("", _VISIT.sub("", text))
    eyes = {word.lower() for word in _EYE.findall(remainder)}
    remainder = _EYE.sub("", remainder)
    has_identifier = _INFANT.search(remainder) or _normalise_separators(
        _COLLECTION.sub("", remainder)
    )
    remainder = _normalise_separators(_VIEW.sub(r"\1", remainder)) if has_identifier else ""
    return _ParsedName(eyes, _DATE.findall(text), extract_visit_tokens(text), remainder)


def _strip_frame_number(stem: str) -> str:
    """Remove a trailing number, unless it is part of a token such as "twin 2" or a date."""
    if len(stem) == 1 and not _EYE.match(stem):  # Frames may be lettered: a.jpg, b.jpg.
        return ""
    stem = _VIEW.sub(r"\1", stem)
    ends = (m.end() for pattern in (_INFANT, _VISIT, _DATE, _EYE) for m in pattern.finditer(stem))
    start = max(ends, default=0)
    return stem[:start] + _FRAME.sub("", stem[start:])


def _find_infant_names(names: list[_ParsedName]) -> list[str]:
    """Return the names down to the infant's: an id, or else the nearest one before the eye."""
    remainders = [name.remainder for name in names]
    labels = {
        (kind.lower(), (number or letter).lower())
        for remainder in remainders
        for kind, number, letter in _INFANT.findall(remainder)
    }
    if len(labels) > len(dict(labels)):  # As in baby01/baby02_OD.jpg.
        return []
    named = [index for index, remainder in enumerate(remainders) if remainder]
    directory_count = len(names) - 1
    eye_index = next((index for index, name in enumerate(names) if name.eyes), directory_count - 1)
    above = [index for index in named if index <= eye_index]
    below = [index for index in named if eye_index < index < directory_count]
    if labelled := [index for index in named if _INFANT.search(remainders[index])]:
        chosen = labelled
    elif above and below:  # In north/OD/smith/1.jpg either directory could be the infant.
        chosen = []
    else:
        chosen = above or (named[:1] if any(name.eyes for name in names) else [])
    return [remainder for remainder in remainders[: chosen[-1] + 1] if remainder] if chosen else []


def _parse_optional_date(text: str, date_order: DateOrder | None) -> date | None:
    with suppress(InputError):  # A name need not be a date; the series still keeps it apart.
        return parse_date(text, date_order)
    return None


def _normalise_separators(text: str) -> str:
    return re.sub(r"([-_ .])[-_ .]+", r"\1", re.sub(r"\(\s*\)", "", text)).strip("-_ .(")
