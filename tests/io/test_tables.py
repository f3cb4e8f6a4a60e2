from datetime import date

import pytest
import xlsxwriter

from serrata.errors import InputError
from serrata.io import tables
from serrata.io.tables import read_table


@pytest.fixture
def table(tmp_path):
    def read_text_table(text, required=(), **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", required, **options)

    return read_text_table


@pytest.mark.parametrize("required", [[], ["Id"]])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("id,birth_weight,rop\n007,1.5,yes\n8,NA,no\n", [2, 3]),
        ("\ufeffID; Birth  Weight ;ROP\r\n007;1,5;Y\r\n8;;N\r\n", [2, 3]),
        ("Id\tBirthWeight\trop\t\n007\t1.5\tTRUE\t\n8\tn/a\t0", [2, 3]),
        ('Cohort\nid\n\nid,birth-weight,rop\n,,\n007, "1.5",1\n\n8,-,No\n', [6, 8]),
        ("id,birth_weight,rop\n007,\uff11\uff0e\uff15,\uff39\n8,,no\nTotal,1.5,\n", [2, 3]),
        ("id,birth_weight,rop\n007,1.5,y\n8,,n\n\n* weighed twice\nNote: AB,,\n", [2, 3]),
        ("sep=;\n;id;birth weight;rop\n0;007;1,5;yes\n1;8;NaN;no\n", [3, 4]),
    ],
)
def test_text_forms(table, text, lines, required):
    rows = table(text, required).rows
    assert [
        (row.get_text("id"), row.parse_number("birth_weight"), row.parse_boolean("rop"))
        for row in rows
    ] == [
        ("007", 1.5, True),
        ("8", None, False),
    ]
    assert [row.line for row in rows] == lines


def test_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        workbook.add_worksheet().write("A1", "Notes")
        sheet = workbook.add_worksheet()
        sheet.write("B2", "December round")
        sheet.write_row("B4", ["Infant", "Date", "ROP", "Weight"])
        sheet.merge_range("B5:B6", "007")
        sheet.write_datetime(
            "C5", date(2026, 2, 1), workbook.add_format({"num_format": "dd/mm/yy"})
        )
        sheet.write_row("D5", [True, 1.234])
        sheet.write("C6", 46357)
        sheet.write("B8", 8)
    table = read_table(tmp_path / "t.xlsx", ["infant"])
    assert [(row.line, row.get_text("infant")) for row in table.rows] == [
        (5, "007"),
        (6, "007"),
        (8, "8"),
    ]
    assert table.require_dates("date") == [date(2026, 2, 1), date(2026, 12, 1), None]
    assert (table.rows[0].parse_boolean("rop"), table.rows[0].parse_number("weight")) == (
        True,
        1.234,
    )


@pytest.mark.parametrize("text", ["a,b\n1.234,x", "a;b\n1,234;0,5", "a;b\n1.234;0.5"])
def test_three_decimals(table, text):
    assert table(text).rows[0].parse_number("a") == 1.234


@pytest.mark.parametrize("text", ['a,b\n"1,234",x', "a;b\n1.234;0,5", "a;b\n1,234;x"])
def test_possible_thousands_are_rejected(table, text):
    with pytest.raises(InputError, match="could be 1234 or a decimal"):
        table(text).rows[0].parse_number("a")


@pytest.mark.parametrize(
    ("text", "number"),
    [("2,542.5", 2542.5), ("-2.542,5", -2542.5), ("1\xa0250", 1250), ("1.250.000", 1250000)],
)
def test_certain_thousands(table, text, number):
    assert table(f"a;b\n{text};x").rows[0].parse_number("a") == number


def test_lookalikes_are_one_text(table):
    rows = table("id,rop\nZo\u00eb 1,yes.\nZoe\u0308\xa01,Y\n\uff3ao\u00eb \uff11,1").rows
    assert {(row.get_text("id"), row.parse_boolean("rop")) for row in rows} == {("Zoë 1", True)}


def test_a_cover_sheet_is_skipped_and_an_oversized_one_rejected(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet().write_column("A1", ["Exported from the laser", "1 December"])
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["x", "y"])
        sheet.write_row("A2", [1, 2])
    assert read_table(tmp_path / "a.xlsx").rows[0].cells == {"x": "1", "y": "2"}
    monkeypatch.setattr(tables, "MAX_CELLS", 3)
    with pytest.raises(InputError, match="spans 2 rows and 2 columns; the limit is 3 cells"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("value", ["900 g", "inf", "1_0", "27 3", "1.2.3"])
@pytest.mark.parametrize("accessor", ["parse_number", "parse_boolean"])
def test_faulty_cell_is_named(table, accessor, value):
    row = table(f"a,b\n\n1,{value}").rows[0]
    with pytest.raises(InputError, match=rf"t\.csv, line 3, column 'b': '{value}' is not"):
        getattr(row, accessor)("b")


def test_paths(table, tmp_path):
    (tmp_path / "e\u0301.jpg").touch()
    rows = table("image\nsub\\a.jpg\n\u00e9.jpg").rows
    assert rows[0].resolve_path("image") == tmp_path / "sub" / "a.jpg"
    assert rows[1].resolve_path("image").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file;eye\na;R", "no column 'image'; its columns seem to be file, eye"),
        ("Audit,,\nfile,eye,day\na,R,1", "its columns seem to be file, eye, day"),
        ("image\né.jpg".encode("cp1252"), "not UTF-8"),
        ("image,eye\n", "no rows"),
        ("\n\n", "no rows"),
        ("image,Eye,eye\na,R,L", "2 columns named 'eye'"),
        ("image,eye\na,b.jpg,R", "line 2: 3 cells under 2 columns"),
        ('image,eye\n"a,R\nb,L', "line 2.*quotation marks"),
        ("image\na\nb\nc", "more than 2 rows"),
    ],
)
def test_invalid_table_is_rejected(table, text, message):
    with pytest.raises(InputError, match=message):
        table(text, ["image"], max_rows=2)


def test_a_column_is_found_by_an_alias_unless_two_have_one(table):
    def read_text_table(header):
        return table(f"{header}\n1,2", ["id"], aliases={"id": "mrn|case_no"})

    assert read_text_table("Ward,Case No.").rows[0].cells == {"ward": "1", "id": "2"}
    assert read_text_table("MRN,ID").headers == {"mrn": "MRN", "id": "ID"}
    with pytest.raises(InputError, match=r"2 columns named 'id' \(MRN, Case no\)"):
        read_text_table("MRN,Case no")


def test_damaged_workbook(tmp_path):
    (tmp_path / "t.xlsx").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="damaged"):
        read_table(tmp_path / "t.xlsx")
