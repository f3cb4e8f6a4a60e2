"""Every sheet, column and row of a table is used, is reported, or stops the job."""

from datetime import date

import pytest
import xlsxwriter

from serrata.clinic.census_reader import read_census
from serrata.errors import InputError
from serrata.io.dates import parse_date_column
from serrata.io.headers import get_aliases, resolve_headers
from serrata.io.tables import read_table
from serrata.io.unread import collect_unread
from serrata.laser.spot_tables import read_plans, read_spot_pixels
from serrata.laser.thickness_maps import read_thickness
from serrata.rop.screening.discovery import find_photographs
from serrata.training.datasets.manifests import read_manifest

CENSUS_HEADER = ["MRN", "DOB", "GA", "BW"]


@pytest.fixture
def write_csv(tmp_path):
    def write(*lines, name="list.csv"):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def write_workbook(tmp_path):
    def write(sheets, **options):
        options["default_date_format"] = "dd/mm/yyyy"
        with xlsxwriter.Workbook(tmp_path / "list.xlsx", options) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                if name == "Hidden":
                    sheet.hide()
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return tmp_path / "list.xlsx"

    return write


def list_identities(path):
    return [(source.infant, source.eye, source.date) for source in find_photographs([path])]


def list_births(census):
    return [row.entrant and row.entrant.born_on for row in census.rows]


def test_every_matching_sheet_is_read_and_the_others_are_reported(write_workbook, caplog):
    path = write_workbook(
        {
            "Cover": [["Read me"]],
            "North": [["image", "infant", "eye"], ["1.jpg", "a", "R"]],
            "South": [["Side", "File name", "MRN"], ["L", "2.jpg", "b"]],
            "Hidden": [["image"], ["3.jpg"]],
        }
    )
    assert list_identities(path) == [("a", "right", None), ("b", "left", None)]
    assert "sheets not read: 'Cover', 'Hidden' (hidden)" in caplog.text


def test_an_id_on_two_sheets_is_not_merged(write_workbook):
    sheets = {name: [["image", "infant"], [f"{name}.jpg", 1]] for name in ("North", "South")}
    with pytest.raises(InputError, match=r"sheet 'South'.*on the sheet 'North' too"):
        list_identities(write_workbook(sheets))


def test_sheets_of_spots_are_separate_plans(write_workbook):
    rows = [["x", "y"], [0, 0], [0, 50]]
    path = write_workbook({"First": rows, "Second": rows})
    assert [plan.name for plan in read_plans(path, um_per_px=8)] == ["First", "Second"]
    with pytest.raises(InputError, match="'First', 'Second'"):
        read_spot_pixels(path)


def test_a_session_column_does_not_merge_two_plans(write_csv):
    path = write_csv("id,x_um,y_um,session", "1,0,0,1", "2,0,400,1", "3,0,0,2", "4,0,400,2")
    with pytest.raises(InputError, match="'session' is not read"):
        read_plans(path)


def test_usual_headers_are_read_and_the_rest_reported(write_csv):
    path = write_csv(
        "Round of May",
        "Photo,Patient ID,Laterality (R/L),Exam date (dd/mm/yyyy),Drug,Injection date,Diet,",
        "1.jpg,A1,R,03/05/2026,bevacizumab,2026-05-02,milk,x",
    )
    with collect_unread() as unread:
        (source,) = find_photographs([path])
    assert (source.infant, source.eye, source.date) == ("A1", "right", date(2026, 5, 3))
    assert (source.treatment, source.treatment_date) == ("bevacizumab", date(2026, 5, 2))
    assert set(unread.list_messages()) == {
        "list.csv: lines not read: 1 (title).",
        "list.csv: columns not read: 'Diet', column 8 (no header).",
    }


@pytest.mark.parametrize(
    ("header", "key"),
    [
        ("GESTATIONAL AGE (GA)", "gestation"),
        ("GA (weeks+days)", "gestation"),
        ("GA (days)", "gestation_days"),
        ("Birth weight [kg]", "birth_weight"),
        ("Birth weight (lb)", "birth_weight_(lb)"),
        ("Date (DD.MM.YYYY)", "date"),
        ("Date (injection)", "treatment_date"),
        ("Date (next)", "date_(next)"),
    ],
)
def test_only_units_and_formats_in_brackets_are_ignored(header, key):
    aliases = get_aliases("gestation_days", "gestation", "birth_weight", "date", "treatment_date")
    assert resolve_headers([header], aliases) == [key]


@pytest.mark.parametrize(
    ("header", "first", "second", "content"),
    [
        ("infant,eye,Giorno", "A,R,2026-05-01", "A,R,2026-05-08", "a date"),
        ("infant,eye,", "A,R,2026-05-01", "A,R,2026-05-08", "a date"),
        ("infant,eye,Notes", "A,R,", "A,R,had Avastin", "a treatment"),
        ("infant,eye,Treated?", "A,R,yes", "A,R,yes", "a treatment"),
        ("Baby name,eye", "A,R", "B,R", "the infant"),
        ("infant,Auge", "A,R", "A,L", "the eye"),
        ("infant,eye,Twin", "A,R,1", "A,R,2", "a difference"),
        ("infant,eye,Week", "A,R,32", "A,R,34", "a difference"),
    ],
)
def test_an_unread_column_that_may_matter_stops_the_job(write_csv, header, first, second, content):
    with pytest.raises(InputError, match=f"is not read, but may give {content}"):
        list_identities(write_csv(f"image,{header}", f"1.jpg,{first}", f"2.jpg,{second}"))


@pytest.mark.parametrize("cells", ["B,rihgt,", "B,R,soon", "B,R,,x", '"B" 2,R,', "#REF!,R,"])
def test_a_bad_row_is_screened_alone(write_csv, cells):
    path = write_csv("image,infant,eye,date", f"1.jpg,{cells}", "2.jpg,A,L,2026-05-01")
    with collect_unread() as unread:
        assert list_identities(path) == [(None, None, None), ("A", "left", date(2026, 5, 1))]
    (problem,) = unread.bad_rows
    assert problem.startswith("list.csv, line 2")


def test_a_bad_row_of_a_treated_infant_stops_the_job(write_csv):
    path = write_csv("image,infant,eye,treatment", "1.jpg,A,rihgt,laser", "2.jpg,A,R,")
    with pytest.raises(InputError, match="records treatments"):
        list_identities(path)


@pytest.mark.parametrize("name", ["december", "smith", "dec2026", "round 12", "cot3", "2026/12"])
def test_a_directory_name_that_is_no_id_is_no_infant(tmp_path, name, caplog):
    (directory := tmp_path / name / "OD").mkdir(parents=True)
    (directory / "1.jpg").touch()
    assert list_identities(tmp_path) == [(None, "right", None)]
    assert "`pattern`" in caplog.text


def test_a_manifest_without_groups_is_grouped_by_infant(write_csv):
    rows = read_manifest(write_csv("image,Patient ID", "1.jpg,A", "2.jpg,A"))
    assert [row.group for row in rows] == ["A", "A"]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (["11/17/2026"], None),
        (["11/17/2026", "11/18/2026"], None),
        (["21/11/2026"], date(2026, 11, 4)),
        (["21/11/2026", "11/17/2026"], date(2026, 11, 4)),
        (["04/17/2026", "04/18/2026"], date(2026, 4, 11)),
    ],
)
def test_one_typo_cannot_decide_the_date_order(others, expected):
    first, *_ = parse_date_column([("cell", text) for text in ["04/11/2026", *others]], None)
    assert (None if isinstance(first, InputError) else first) == expected


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("3,11/17/2026,27,900", "does not follow the date order dmy"),
        ("3,Lee,2026-11-05,27,900", "5 cells under 4 columns"),
        ('"3" b,2026-11-05,27,900', "quotation marks"),
        ('"3,2026-11-05,27,900', "quotation marks"),
        ("1.23457E+11,2026-11-05,27,900", "damaged id"),
        ("3,2026-11-05,27,#REF!", "damaged"),
    ],
)
def test_a_bad_census_row_leaves_the_others_unchanged(write_csv, row, problem):
    path = write_csv("MRN,DOB,GA,BW", "1,04/11/2026,27,900", row, "2,21/11/2026,27,900")
    census = read_census(path)
    assert list_births(census) == [date(2026, 11, 4), None, date(2026, 11, 21)]
    assert problem in census.rows[1].problem


def test_census_sheets_and_damaged_cells(write_workbook, tmp_path):
    born = date(2026, 5, 20)
    path = write_workbook(
        {
            "May": [CENSUS_HEADER, [1, born, 27, 1.0], [12345678901234567, born, 27, 900]],
            "June": [CENSUS_HEADER, [2, 44711, 27, 900]],
        },
        date_1904=True,
    )
    first, rounded, serial = read_census(path).rows
    assert (first.entrant.born_on, first.entrant.birth_weight_g) == (born, 1000)
    assert "damaged id" in rounded.problem
    assert (serial.location, serial.entrant.born_on) == ("line 2 of June", date(2026, 5, 31))


def test_an_error_cell_is_not_blank(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "list.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, CENSUS_HEADER)
        sheet.write_row(1, 0, [1, "2026-05-20", 27])
        sheet.write_formula(1, 3, "=#REF!", None, "#REF!")
    assert "'#REF!' is a spreadsheet error" in read_census(tmp_path / "list.xlsx").rows[0].problem


def test_stored_dates_beside_text_dates_are_queried(write_workbook):
    rows = [CENSUS_HEADER, [1, "24/10/2026", 27], [2, date(2026, 9, 10), 27], [3, "16/10/2026", 27]]
    census = read_census(write_workbook({"List": rows}))
    assert list_births(census) == [date(2026, 10, 24), None, date(2026, 10, 16)]
    assert "swap its day and month" in census.rows[1].problem


def test_text_named_xls_with_annotated_headers(write_csv):
    header = "Hospital No.\tDate of birth (mm/dd/yyyy)\tWeight (kg)"
    census = read_census(write_csv(header, "7.0\t05/06/2026\t1.00", name="list.xls"))
    entrant = census.rows[0].entrant
    assert (entrant.born_on, entrant.birth_weight_g) == (date(2026, 5, 6), 1000)
    assert entrant.record_number == "7"
    assert "'Weight (kg)' was read as the birth weight" in census.notes[0]


def test_a_census_with_a_treatment_is_rejected(write_csv):
    with pytest.raises(InputError, match="'Injection date' is not read"):
        read_census(write_csv("MRN,DOB,GA,Injection date", "1,2026-05-01,25,2026-07-20"))


def test_a_distant_cell_is_rejected_before_the_sheet_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write("XFD9000", "stray")
    with pytest.raises(InputError, match="row 9000 or column XFD"):
        read_table(tmp_path / "far.xlsx")


def test_a_trailing_delimiter_adds_no_column_to_a_grid(write_csv):
    assert read_thickness(write_csv("300,410,", "280,520,")).tolist() == [[300, 410], [280, 520]]
