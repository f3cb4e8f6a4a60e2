"""Identity as it is recorded: in a table of photographs, or in a file's DICOM tags."""

import hashlib
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from serrata.errors import InputError
from serrata.io.column_guards import reject_unread_grouping, reject_unread_visit_details
from serrata.io.dates import DateOrder, require_date
from serrata.io.dicom import get_capture_date, get_tagged_eye, read_dicom_tags
from serrata.io.eyes import NO_SINGLE_EYE, Side, parse_eye
from serrata.io.headers import get_aliases
from serrata.io.opening import NamedPath, is_path
from serrata.io.sheets import TableSource
from serrata.io.tables import Table, TableRow, raise_table_problems, read_table
from serrata.io.unread import collect_unread
from serrata.rop.screening.path_identity import extract_visit_tokens
from serrata.rop.screening.sources import PhotographIdentity

IDENTITY_ALIASES = get_aliases(
    "image", "infant", "eye", "treatment_date", "date", "visit", "camera", "treatment"
)
_SCREENED_ALONE = " Its photograph is screened alone."
_PLACEHOLDER_ID = re.compile(r"anon(ymous|ymi[sz]ed)?|unknown|none|no[ _]?id|[\W0]*", re.IGNORECASE)


def read_photograph_table(source: TableSource) -> Table:
    """Read every sheet of a table of photographs, and account for the columns left unread."""
    source = NamedPath(source) if is_path(source) else source  # Its messages go in the report.
    table = read_table(
        source, ["image"], aliases=IDENTITY_ALIASES, merge_sheets=True, keep_malformed_rows=True
    )
    reject_unread_visit_details(table, IDENTITY_ALIASES)
    visits = [
        tuple(map(row.get_unchecked_text, ("infant", "date", "visit")))
        if row.get_unchecked_text("infant") and not row.problem
        else None
        for row in table.rows
    ]
    remedy = "Give each infant its own id, and each visit its 'date' or 'visit'; or remove it."
    reject_unread_grouping(table, IDENTITY_ALIASES, visits, remedy)
    _reject_ids_on_several_sheets(table)
    table.report_unread_columns(IDENTITY_ALIASES)
    return table


def read_table_identities(
    table: Table, scope: tuple[str, ...], date_order: DateOrder | None
) -> Iterator[tuple[Path, str, PhotographIdentity]]:
    """Yield each row's photograph, its name as written, and its identity within `scope`.

    A bad row is reported, and its photograph gets no identity. It stops the job only if that
    could hide a treatment, or if most rows are bad, as they are without a date order.
    """
    dates = (table.parse_dates(column, date_order) for column in ("date", "treatment_date"))
    treated_rows = [row for row in table.rows if _may_record_treatment(row)]
    treated_infants = {row.get_unchecked_text("infant") for row in treated_rows}
    problems, blocking = [], []
    for row, day, treatment_date in zip(table.rows, *dates, strict=True):
        image = None if row.is_damaged("image") else row.resolve_path("image")
        name = row.cells.get("image", "").replace("\\", "/")
        try:
            if row.problem:
                raise InputError(f"{table.path}, {row.location}: {row.problem}")
            if image is None:
                raise row.make_error("image", "names no photograph. Fill it in or remove the row.")
            identity = _read_identity(row, name, scope, *map(require_date, (day, treatment_date)))
        except InputError as error:
            infant = None if row.problem or row.is_damaged("infant") else row.get_text("infant")
            if treated_rows and (infant is None or infant in treated_infants):
                blocking.append(str(error))
            problems.append(str(error) + _SCREENED_ALONE * bool(image))
            identity = PhotographIdentity(infant=None, eye=None, date=None, grouped_by="table")
        if image:
            yield image, name, identity
    raise_table_problems(blocking, "The table records treatments, which these rows could affect.")
    if len(problems) > len(table.rows) / 2:
        raise_table_problems([problem.removesuffix(_SCREENED_ALONE) for problem in problems])
    with collect_unread() as unread:
        unread.bad_rows += problems


def _may_record_treatment(row: TableRow) -> bool:
    columns = [key for key in ("treatment", "treatment_date") if key in row.table.columns]
    return bool(columns and row.problem) or any(map(row.get_unchecked_text, columns))


def _read_identity(
    row: TableRow, name: str, scope: tuple[str, ...], day: date | None, treatment_date: date | None
) -> PhotographIdentity:
    identity = PhotographIdentity(
        treatment=row.get_text("treatment"), treatment_date=treatment_date
    )
    if "infant" in row.table.columns:
        infant = row.get_identifier("infant")
        identity["infant"] = (*scope, infant) if infant and not _is_unknown(infant) else None
        identity["series"] = row.get_text("visit") or ("" if day else extract_visit_tokens(name))
        identity["grouped_by"] = "table"
    if "eye" in row.table.columns:
        identity["eye"] = _parse_eye_cell(row)
        identity["grouped_by"] = "table"
    if day:
        identity["date"] = day
    if camera := row.get_text("camera"):
        identity["camera"] = camera.lower()
    return identity


def _is_unknown(infant: str) -> bool:
    return infant.lower() in ("unknown", "?")


def _reject_ids_on_several_sheets(table: Table) -> None:
    """Raise for an id on two sheets, since two wards may both number their infants from 1."""
    sheets: dict[str, str] = {}
    for row in table.rows:
        infant = row.get_unchecked_text("infant")
        if infant and not _is_unknown(infant) and sheets.setdefault(infant, row.sheet) != row.sheet:
            raise row.make_error(
                "infant",
                f"is on the sheet {sheets[infant]!r} too. If it is one infant, put its rows on "
                "one sheet; if two, give them different ids.",
            )


def read_dicom_identity(path: Path) -> PhotographIdentity:
    try:
        tags = read_dicom_tags(path)
    except InputError:
        return PhotographIdentity()  # The error is reported when the photograph itself is read.
    if not tags:
        return PhotographIdentity()
    identity = PhotographIdentity(frame_count=int(tags["NumberOfFrames"]))
    if captured_on := get_capture_date(tags):
        identity["date"] = captured_on
    if not _PLACEHOLDER_ID.fullmatch(tags["PatientID"]):
        # Twins may share their mother's id, and two hospitals may give out the same one.
        person = [tags[tag] for tag in ("IssuerOfPatientID", "PatientName", "PatientBirthDate")]
        study = "" if "date" in identity else tags["StudyInstanceUID"]
        identity["infant"] = ("DICOM", tags["PatientID"])
        identity["series"] = hashlib.sha256(ascii([person, study]).encode()).hexdigest()
        identity["grouped_by"] = "DICOM tags"
    if tags["ImageLaterality"] or tags["Laterality"]:
        identity["eye"] = get_tagged_eye(tags)
        identity["grouped_by"] = "DICOM tags"
    if camera := tags["ManufacturerModelName"]:
        identity["camera"] = camera.lower()
    return identity


def _parse_eye_cell(row: TableRow) -> Side | None:
    text = row.get_text("eye")
    if text is None or text.lower() in (*NO_SINGLE_EYE, "?"):
        return None
    if side := parse_eye(text):
        return side
    raise row.make_error(
        "eye", "is not an eye. Write right or left (or OD, OS, R, L), or leave it empty."
    )
