"""Read a table of clinicians' corrections, and match each row to a photograph or an eye."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from serrata.errors import InputError
from serrata.io.dates import DateOrder
from serrata.io.eyes import parse_eye
from serrata.io.sheets import TableSource
from serrata.io.tables import Table, TableRow, read_table
from serrata.rop.analysis.corrections import NO_MARKS, NO_OVERRIDES, ImageMarks
from serrata.rop.findings import FINDING_FIELDS, Coverage, Eye, FindingOverrides
from serrata.rop.screening.recorded_identity import IDENTITY_ALIASES
from serrata.rop.screening.visits import EyeVisit

_MARK_COLUMNS = (
    *("disc_x", "disc_y", "disc_diameter_px", "disc_visible"),
    *("ridge_visible", "fovea_x", "fovea_y"),
)
_REMARK_COLUMN = re.compile(
    r"^(notes?|comments?|remarks?|reason|clinician|doctor|examiner|\w+_by)$"
)


@dataclass(frozen=True)
class BatchCorrections:
    marks: dict[str, ImageMarks] = field(default_factory=dict)
    """By the photograph's name."""
    overrides: dict[EyeVisit, FindingOverrides] = field(default_factory=dict)


def read_corrections(
    source: TableSource, visits: Sequence[EyeVisit], date_order: DateOrder | None = None
) -> BatchCorrections:
    """Read `source`. A row that matches none of `visits` is an error, so that none is lost."""
    table = read_table(source, aliases=IDENTITY_ALIASES, merge_sheets=True)
    path = table.path
    known = {*FINDING_FIELDS, *_MARK_COLUMNS, *IDENTITY_ALIASES}
    table.report_unread_columns(known - {"visit", "camera", "treatment", "treatment_date"})
    for column in table.columns:
        if column not in known and not _REMARK_COLUMN.search(column):
            raise InputError(
                f"{path} has a column {column!r}, which would go unread. Remove it, or name it "
                f"one of: {', '.join([*FINDING_FIELDS, *_MARK_COLUMNS])}, notes.",
                value=column,
                path=path,
            )
    by_name = {name: (name, visit) for visit in visits for name in visit.files}
    by_path = {s.path.resolve(): (s.name, v) for v in visits for s in v.sources if not s.frame}
    by_eye: dict[object, list[EyeVisit]] = defaultdict(list)
    for visit in visits:
        by_eye[visit.infant and visit.infant.casefold(), visit.eye].append(visit)

    corrections = BatchCorrections()
    for row, date in zip(table.rows, table.require_dates("date", date_order), strict=True):
        marks = _parse_marks(row)
        if image := row.resolve_path("image"):
            match = by_name.get(row.cells["image"].replace("\\", "/")) or by_path.get(
                image.resolve()
            )
            if match is None:
                raise row.make_error("image", "is not among the photographs being screened.")
            name, visit = match
            _check_identity(row, date, visit)
            if marks != NO_MARKS and corrections.marks.setdefault(name, marks) != marks:
                raise row.make_error("image", "is marked differently in an earlier row. Keep one.")
        elif marks != NO_MARKS:
            raise row.make_error("image", "names no photograph, which marked points need.")
        else:
            visit = _find_visit(row, date, by_eye)
        earlier = corrections.overrides.get(visit, NO_OVERRIDES)
        corrections.overrides[visit] = _merge_overrides(row, earlier)
    if not corrections.marks and set(corrections.overrides.values()) <= {NO_OVERRIDES}:
        raise InputError(f"{path} corrects nothing: it has no finding or marked point.", path=path)
    for visit, overrides in corrections.overrides.items():
        if overrides.coverage is Coverage.COMPLETE and overrides.stage is None:
            raise InputError(
                f"{path} says that all of the eye in {visit.files[0]} was seen. "
                "Give its stage too, since the photographs show only a part.",
                path=path,
            )
    return corrections


def reject_unread_findings(table: Table) -> None:
    """Raise if a table of photographs has findings, which only `corrections` would apply."""
    if filled := [
        name for name in FINDING_FIELDS if any(row.get_unchecked_text(name) for row in table.rows)
    ]:
        raise InputError(
            f"{table.path} has findings ({', '.join(filled)}). To apply them, give it as "
            "`corrections` too; to screen without them, remove or rename the columns.",
            parameter="corrections",
            path=table.path,
        )


def _check_identity(row: TableRow, date: datetime.date | None, visit: EyeVisit) -> None:
    """Raise if `row` contradicts its photograph's identity, or grades only one of its views."""
    infant, eye = row.get_text("infant"), parse_eye(row.get_text("eye") or "")
    pairs = {
        "infant": (infant and infant.casefold(), visit.infant and visit.infant.casefold()),
        "eye": (eye, visit.eye),
        "date": (date, visit.date),
    }
    for column, (in_row, in_visit) in pairs.items():
        if in_row and in_visit and in_row != in_visit:
            raise row.make_error(column, f"does not match the photograph's {column}, {in_visit}.")
    names_one_view = len(visit.sources) > 1 and not (infant and eye)
    if names_one_view and _merge_overrides(row, NO_OVERRIDES) != NO_OVERRIDES:
        raise row.make_error(
            "image",
            "is one of several views, and findings are of the whole eye. Give infant and eye too; "
            "or, to remove one view's false ridge, set ridge_visible to no.",
        )


def _parse_cell[Value](row: TableRow, column: str, parse: Callable[[str], Value]) -> Value | None:
    text = row.get_text(column)
    try:
        # "Unknown" corrects nothing; as a value it would erase what the photographs show.
        return parse(text) if text and text.lower() not in ("?", "any", "unknown") else None
    except InputError as error:
        raise InputError(
            f"{row.describe_cell(column)}: {error}", value=text, path=row.table.path
        ) from error


def _parse_marks(row: TableRow) -> ImageMarks:
    marks = ImageMarks(
        row.parse_point("disc"),
        row.parse_number("disc_diameter_px"),
        row.parse_boolean("disc_visible"),
        row.parse_boolean("ridge_visible"),
        row.parse_point("fovea"),
    )
    if marks.disc is None and marks.disc_diameter_px is not None:
        raise row.make_error("disc_diameter_px", "needs disc_x and disc_y too.")
    if marks.disc and marks.disc_visible is False:
        raise row.make_error("disc_visible", "contradicts the disc marked in the same row.")
    if marks.disc_visible and not marks.disc:
        raise row.make_error("disc_visible", "needs disc_x and disc_y.")
    if marks.ridge_visible:
        raise row.make_error(
            "ridge_visible", "can only remove a ridge. Give the eye's stage instead."
        )
    return marks


def _merge_overrides(row: TableRow, earlier: FindingOverrides) -> FindingOverrides:
    for name, finding in FINDING_FIELDS.items():
        if (value := _parse_cell(row, name, finding.parse_value)) is not None:
            if getattr(earlier, name) not in (None, value):
                raise row.make_error(
                    name, "differs from an earlier row for the same eye and visit."
                )
            earlier = replace(earlier, **{name: value})
    return earlier


def _find_visit(
    row: TableRow, date: datetime.date | None, by_eye: Mapping[object, list[EyeVisit]]
) -> EyeVisit:
    infant, eye = row.get_identifier("infant"), _parse_cell(row, "eye", Eye)
    if not (infant and eye):
        raise row.make_error(
            "eye" if infant else "infant", "is blank. Give image, or infant and eye."
        )
    visits = [v for v in by_eye.get((infant.casefold(), eye), []) if date in (None, v.date)]
    if not visits:
        when = f" on {date}" if date else ""
        raise row.make_error(
            "infant", f"has no photographs of the {eye} eye{when} in this screening."
        )
    if len(visits) > 1:
        raise row.make_error(
            "infant", f"has {len(visits)} visits for that eye. Give the date or image."
        )
    return visits[0]
