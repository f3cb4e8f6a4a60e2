import io

import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile

from serrata.clinic.models import Infant, Unit


@pytest.fixture
def census(clinic):
    """Return a function that previews and confirms a census. `{born}` is ten days ago."""

    def import_census(content, name="list.csv", *, confirm=True, **fields):
        if isinstance(content, str):
            content = content.format(born=clinic.days_from_today(-10)).encode()
        fields = {"census": SimpleUploadedFile(name, content), "unit": clinic.unit.pk} | fields
        preview = clinic.post("census", status=200, **fields).context
        if confirm:
            clinic.post("census-confirm", sealed=preview["sealed"])
        return preview

    return import_census


def get_problems(preview):
    return {match.row.line: match.problem for match in preview["problems"]}


def test_a_units_workbook_is_previewed_then_added_once(census, clinic):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet().write_row(0, 0, ["Read me", "first"])
        sheet = book.add_worksheet()
        rows = [
            ["NICU census"],
            ["MRN", "Baby's name", "DOB", "GA (weeks)", "GA days", "Birth weight (kg)", "Diet"],
            [123, "Zoë", clinic.days_from_today(-10), 27, 3, 0.98, "milk"],
            [124, "Big", clinic.days_from_today(-10), 38, 0, 3],
        ]
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    preview = census(file.getvalue(), "list.xlsx", confirm=False)
    assert (len(preview["new"]), preview["unread"], Infant.objects.count()) == (2, ("diet",), 0)
    for _ in range(2):
        clinic.post("census-confirm", sealed=preview["sealed"])
    assert len(census(file.getvalue(), "list.xlsx")["known"]) == 2
    zoe, big = Infant.objects.order_by("pk")
    assert (zoe.name, zoe.gestation_days, zoe.birth_weight_g) == ("Zoë", 192, 980)
    assert (
        clinic.list_sections(zoe),
        clinic.get_appointment(zoe)[1],
        clinic.list_sections(big),
    ) == (["first"], 18, [])


def test_twins_stay_distinct(census):
    twins = """id,name,dob,ga,bw,twin
        1,Baby of Ann,{born},28,1000,
        2,Baby of Ann,{born},28,1000,
        3,Twin 1 of Bea,{born},28,1000,
        3,Twin II of Bea,{born},28,1000,
        4,Baby of Cat,{born},28,1000,A
        4,Baby of Cat,{born},28,1000,B
        5,Baby of Dee,{born},28,1000,
        5,Baby of Dee,{born},28,1100,
        6,Baby of Eve,{born},28,1000,
        6,Baby of Eve,{born},28,1000,"""
    for _ in range(2):
        found = get_problems(census(twins))
        assert found.keys() == {9, 11} and all("birth order" in text for text in found.values())
        assert Infant.objects.count() == 8


def test_each_bad_row_is_named_and_costs_no_other(census):
    found = get_problems(
        census(
            f"""Hospital No;Date of birth;Gestation;Birth weight;Sex
            1;{{born}};27+3;980 g;F
            ;{{born}};27;980;F
            3;last week;27;980;F
            4;{{born}};27+9;980;F
            5;{{born}};27;98;F
            6;{{born}};27;980;cat
            7;2099-01-01;27;980;F
            {"8" * 41};{{born}};27;980;F
            9;{{born}};;;"""
        )
    )
    words = ["blank", "'last week'", "'27+9'", "98 g", "'cat'", "future", "at most 40"]
    assert list(found) == list(range(3, 10))
    assert all(word in text for word, text in zip(words, found.values(), strict=True))
    assert [(each.record_number, each.followed) for each in Infant.objects.order_by("pk")] == [
        ("1", True),
        ("9", True),
    ]


def test_day_and_month_are_never_guessed(census, clinic):
    year = clinic.days_from_today(0).year - 1
    text = f"id,dob,ga\n1,03/04/{year},27"
    assert "could be 4 March" in str(census(text, confirm=False)["form"].errors)
    census(text, date_order="dmy")
    assert str(Infant.objects.get().born_on) == f"{year}-04-03"


def test_a_named_baby_or_a_lost_zero_is_no_new_infant_but_another_unit_is_asked_about(census):
    census("id,name,dob,bw\n0071,Baby of Ann,{born},900")
    assert len(census("id,name,dob,bw\n71,Maya,{born},900")["known"]) == 1
    moved = census("id,dob,bw\n71,{born},900", unit=Unit.objects.create(name="Nursery").pk)
    assert "change the unit" in get_problems(moved)[2]
    assert Infant.objects.count() == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,ga\n1,27", "date_of_birth"),
        ("id,mrn,dob,ga\n1,2,{born},27", "2 columns"),
        (b"\xff\0", "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_as_the_user_knows_it(census, content, words):
    (error,) = census(content, confirm=False)["form"].errors["census"]
    assert words in error and error.startswith("list.csv")


def test_an_infant_who_is_enrolled_but_off_the_worklist_is_not_passed_over(census, clinic):
    listed = "id,dob,ga,bw,at risk\n1,{born},26,800,no\n2,{born},35,2400,"
    census(listed + "no")
    back = Infant.objects.get(record_number="1")
    clinic.start_handover(back)
    clinic.accept_handover(back)
    found = get_problems(census(listed + "yes"))
    assert "Resume follow-up" in found[2] and "call for screening" in found[3]
    again = clinic.post("enrol", status=200, **clinic.build_details(10, record_number="1"))
    assert "Resume follow-up" in again.text


def test_one_infant_on_the_same_line_of_two_sheets_is_added_once(census, clinic):
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        for name in ("North", "South"):
            sheet = workbook.add_worksheet(name)
            sheet.write_row(0, 0, ["MRN", "DOB", "BW"])
            sheet.write_row(1, 0, [1, str(clinic.days_from_today(-10)), 900])
        workbook.add_worksheet("Rota").write("A1", "Monday")
    preview = census(file.getvalue(), "list.xlsx")
    assert "repeats line 2 of North" in get_problems(preview)[2]
    assert preview["notes"] == ("list.xlsx: sheets not read: 'Rota'.",)
    assert Infant.objects.count() == 1
