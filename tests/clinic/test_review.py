import io

import numpy as np
import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image, ImageFilter
from pydicom import Dataset, uid

import serrata
from serrata.clinic import analysis
from serrata.clinic.models import Photograph, Signature
from serrata.rop.analysis import pipeline as visit_workflow

RIDGE = {"stage": 2, "border_dd": 7}


@pytest.fixture
def visit(clinic):
    """Open a visit by photographs of an infant who is next due in ten days."""
    infant = clinic.enrol_infant(name="Ada")
    clinic.examine_infant(infant, 4)
    return clinic.open_visit(infant)


@pytest.fixture
def bedside_visit(clinic):
    """As `visit`, but by ophthalmoscope, which the 7-day limit on photographs does not bind."""
    clinic.examine_infant(infant := clinic.enrol_infant(), 4)
    return clinic.open_visit(infant, method="ophthalmoscope")


def get_right_analysis(visit):
    return visit.eyes.get(eye="right").analysis


def save_mark(clinic, visit, **fields):
    photograph = Photograph.objects.first()
    return clinic.post(
        "mark", photograph.pk, status=200, seen=clinic.get_version(visit), **fields
    ).json()


def test_the_cot_side_shows_faults_and_missing_views_as_screening_finds_them(
    clinic, visit, jpeg, tmp_path
):
    Image.open(io.BytesIO(jpeg())).filter(ImageFilter.GaussianBlur(6)).save(tmp_path / "2.jpg")
    (tmp_path / "0.jpg").write_bytes(jpeg(**RIDGE))
    (tmp_path / "1.jpg").write_bytes(jpeg("temporal", **RIDGE))
    clinic.upload_photographs(
        visit, "right", *(path.read_bytes() for path in sorted(tmp_path.iterdir()))
    )
    page = clinic.nurse.get(visit.get_absolute_url()).text
    assert "Retake: blurred" in page and "Still to take: nasal, superior, inferior" in page

    rows = "".join(f"{number}.jpg,A,right\n" for number in range(3))
    (tmp_path / "eye.csv").write_text(f"image,infant,eye\n{rows}")
    (screened,) = serrata.screen(tmp_path / "eye.csv").eyes
    found = get_right_analysis(visit)
    assert (found.findings.zone, found.findings.stage) == ({*screened.zone}, {*screened.stage})
    assert found.clock == screened.clock and found.montage


def test_unsigned_advice_brings_a_date_forward_and_never_puts_it_back(clinic, bedside_visit, jpeg):
    visit = bedside_visit
    clinic.set_findings(visit, zone="III", stage="0", plus="none", coverage="complete")
    assert clinic.get_appointment(visit.infant) == ("review", 10, 10)
    clinic.set_findings(visit, ["right"])
    clinic.upload_photographs(visit, "right", jpeg(stage=3, border_dd=5))
    assert clinic.get_appointment(visit.infant) == ("urgent", 2, 3)
    clinic.set_findings(visit, zone="III", stage="0", plus="none", coverage="complete")
    assert clinic.get_appointment(visit.infant) == ("review", 10, 10)
    clinic.sign_visit(visit)
    assert clinic.get_appointment(visit.infant) == ("review", 14, 21)


def test_moving_the_fovea_or_disc_changes_the_advice_without_the_network(
    clinic, visit, jpeg, monkeypatch
):
    clinic.upload_photographs(visit, "right", jpeg(**RIDGE), jpeg("temporal", **RIDGE))
    clinic.set_findings(visit, ["right"], stage="3", plus="none")
    monkeypatch.delattr(visit_workflow, "segment_canvas")
    disc = get_right_analysis(visit).photographs[0].image.disc

    def mark_fovea_at(dd):
        answer = save_mark(clinic, visit, mark="fovea", x=disc.x - dd * disc.diameter_px, y=disc.y)
        return get_right_analysis(visit).findings.zone, answer["parts"]["right-advice"]

    zone, advice = mark_fovea_at(4.5)
    assert zone == {"I"} and "treat by" in advice
    zone, advice = mark_fovea_at(2)
    assert "I" not in zone and "examine by" in advice
    mark_fovea_at(-3)
    assert "Check which eye" in get_right_analysis(visit).notes[0]
    save_mark(clinic, visit, mark="disc", x=disc.x - 60, y=disc.y, diameter=disc.diameter_px)
    assert get_right_analysis(visit).photographs[0].image.disc.source == "marked"
    save_mark(clinic, visit, mark="reset")
    assert get_right_analysis(visit).photographs[0].image.disc == disc


def test_an_eye_that_was_not_examined_keeps_its_date(clinic, bedside_visit):
    visit = bedside_visit
    clinic.sign_visit(visit, status=400)
    clinic.set_findings(visit, ["right"], zone="III", stage="0", plus="none", coverage="complete")
    clinic.sign_visit(visit)
    assert clinic.get_appointment(visit.infant) == ("review", 10, 10)


def test_an_override_takes_a_reason(clinic, visit):
    clinic.set_findings(visit, zone="I", stage="3", plus="none")
    for choice in ({"right": "review"}, {"next_date": clinic.days_from_today(4)}):
        assert "Give a reason" in clinic.sign_visit(visit, status=200, **choice).text
    clinic.sign_visit(
        visit, next_date=clinic.days_from_today(4), override_reason="Too ill for planner"
    )
    assert clinic.get_appointment(visit.infant) == ("treat", 4, 4)
    assert "Too ill" in clinic.nurse.get(reverse("report", args=[visit.signature_id])).text


def test_two_people_editing_one_visit_get_a_conflict(clinic, visit, jpeg):
    seen = clinic.get_version(visit)
    clinic.set_findings(visit, zone="I", stage="3", plus="plus")
    clinic.post("findings", visit.pk, "right", status=409, seen=seen, stage="0")
    assert get_right_analysis(visit).findings.stage == {"3"}

    for meanwhile in (
        lambda: clinic.upload_photographs(visit, "left", jpeg()),
        lambda: clinic.record_treatment(visit.infant, 2),
    ):
        form = clinic.get_signing_fields(visit)
        meanwhile()
        clinic.post("sign", visit.pk, status=409, **form | {"override_reason": "any"})
    assert not visit.signatures.exists()


def test_nothing_is_signed_before_it_is_analysed(clinic, visit, jpeg):
    files = SimpleUploadedFile("a.jpg", jpeg())
    clinic.post("upload", visit.pk, "right", status=200, photographs=files)
    clinic.sign_visit(visit, status=409)
    analysis.process_queue()
    clinic.sign_visit(visit)


def test_a_signed_record_is_only_ever_amended(clinic, visit, jpeg):
    clinic.upload_photographs(visit, "right", jpeg(**RIDGE))
    clinic.set_findings(visit, zone="II", stage="3", plus="plus")
    clinic.sign_visit(visit)
    first, signed = visit.signature, get_right_analysis(visit)
    assert (first.record.software, first.record.guideline) == (signed.software, "aap")
    assert signed.models["structures"] and first.record.rules_version
    photograph = Photograph.objects.get()
    for name, *args in (("findings", visit.pk, "right"), ("remove", photograph.pk)):
        clinic.post(name, *args, status=409, seen=clinic.get_version(visit))
    late = SimpleUploadedFile("b.jpg", jpeg())
    clinic.post("upload", visit.pk, "right", status=409, photographs=late)
    with pytest.raises(TypeError, match="permanent"):
        Signature.objects.update(note="changed")

    def amend():
        clinic.amend_visit(visit, reason="Wrong baby")
        clinic.post("move", photograph.pk, seen=clinic.get_version(visit))
        clinic.set_findings(visit, zone="II", stage="1", plus="none")
        assert clinic.get_appointment(visit.infant)[0] == "treat"

    amend()
    clinic.post("abandon", visit.pk, reason="Right baby after all", seen=clinic.get_version(visit))
    assert get_right_analysis(visit) == signed and Photograph.objects.get().exam.eye == "right"
    amend()
    clinic.sign_visit(visit)
    assert clinic.get_appointment(visit.infant) == ("review", 7, 7)
    assert (visit.signature.number, visit.signature.amendment_reason) == (2, "Wrong baby")
    assert Signature.objects.get(pk=first.pk).record_json == first.record_json
    report = clinic.nurse.get(reverse("report", args=[first.pk]))
    assert "Superseded" in report.text
    assert clinic.nurse.get(report.context["eyes"][0]["picture"]["preview"]).getvalue()


@pytest.mark.parametrize(
    ("findings", "words"),
    [
        ({"stage": "0", "coverage": "complete"}, "still growing"),
        ({"stage": "0"}, "could not see all"),
        ({"stage": "2"}, "there is ROP"),
        ({"stage": "3", "plus": "plus"}, "Your baby needs treatment by"),
    ],
)
def test_the_letter_claims_no_more_than_was_seen(clinic, visit, findings, words):
    clinic.set_findings(visit, **{"zone": "II", "plus": "none"} | findings)
    clinic.sign_visit(visit)
    assert words in clinic.nurse.get(reverse("letter", args=[visit.signature_id])).text


def make_dicom(pixels, **tags):
    dataset = Dataset()
    dataset.update({"SOPClassUID": uid.SecondaryCaptureImageStorage, **tags})
    dataset.set_pixel_data(np.ascontiguousarray(pixels), "RGB", 8)
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def test_another_eyes_or_infants_photograph_is_kept_out(clinic, visit, jpeg, render_phantom):
    other = clinic.enrol_infant(name="Ben", record_number="555")
    clinic.upload_photographs(clinic.open_visit(other), "left", jpeg())
    stored = set((settings.DATA.files / "photograph").rglob("*/*"))
    pixels = render_phantom().pixels
    for content, name, words in [
        (jpeg(), "a.jpg", "left eye of Ben"),
        (jpeg(**RIDGE), "baby_OS_1.jpg", "of the left eye, by its name"),
        (make_dicom(pixels, ImageLaterality="L"), "a.dcm", "of the left eye, by its tags"),
        (make_dicom(pixels, PatientID="0555"), "a.dcm", "is of Ben"),
        (make_dicom(pixels, PatientBirthDate="20200101"), "a.dcm", "born on another day"),
        (jpeg()[:5000], "cut.jpg", "cut.jpg cannot be read"),
        (b"<svg/>", "a.svg", "a.svg is not a JPEG"),
    ]:
        answer = clinic.upload_photographs(visit, "right", content, name=name)
        assert answer["added"] == 0 and words in answer["refusals"][0]
    assert set((settings.DATA.files / "photograph").rglob("*/*")) == stored
    assert (
        clinic.upload_photographs(visit, "right", b"", make_dicom(pixels, ImageLaterality="R"))[
            "added"
        ]
        == 1
    )
    assert get_right_analysis(visit).photographs[0].image.disc


def test_each_frame_of_a_dicom_file_is_a_photograph(clinic, visit, render_phantom):
    frames = np.stack([render_phantom(view).pixels for view in ("disc", "temporal")])
    assert clinic.upload_photographs(visit, "right", make_dicom(frames), name="a.dcm") == {
        "added": 2,
        "refusals": [],
    }
    assert [each.image.file for each in get_right_analysis(visit).photographs] == [
        "a.dcm#1",
        "a.dcm#2",
    ]
    assert get_right_analysis(visit).montage
    kept = [np.asarray(Image.open(each.file.path)) for each in Photograph.objects.all()]
    assert np.array_equal(kept, frames)
    assert (
        "a.dcm#2 is already filed"
        in clinic.upload_photographs(visit, "left", make_dicom(frames), name="a.dcm")["refusals"][1]
    )
    film = make_dicom(np.zeros((61, 64, 64, 3), np.uint8))
    assert (
        "61 frames; the limit is 60"
        in clinic.upload_photographs(visit, "left", film)["refusals"][0]
    )


def test_only_a_clinician_cancels_a_visit_that_has_had_photographs(clinic, visit, jpeg):
    clinic.upload_photographs(visit, "right", jpeg())
    clinic.post(
        "remove", Photograph.objects.get().pk, client=clinic.nurse, seen=clinic.get_version(visit)
    )
    fields = {"reason": "Wrong baby", "seen": clinic.get_version(visit)}
    clinic.post("abandon", visit.pk, client=clinic.nurse, status=409, **fields)
    clinic.post("abandon", visit.pk, **fields)
    assert clinic.list_sections(visit.infant) == ["later"]


def test_a_letter_printed_after_the_treatment_gives_the_first_check(clinic, visit):
    clinic.set_findings(visit, zone="I", stage="3", plus="plus")
    clinic.sign_visit(visit)
    clinic.record_treatment(visit.infant)
    letter = clinic.nurse.get(reverse("letter", args=[visit.signature_id]))
    assert letter.context["tasks"][0][0].due == clinic.days_from_today(1)
    assert "had an injection" in letter.text and "at least six months" in letter.text


def test_an_amendment_keeps_a_decision_that_went_beyond_the_advice(clinic, visit):
    clinic.set_findings(visit, zone="II", stage="3", plus="pre-plus")
    clinic.sign_visit(visit, left="treat", override_reason="Progressing fast")
    for note in ("A note", "Another"):
        clinic.amend_visit(visit)
        clinic.sign_visit(visit, note=note)
        assert clinic.get_appointment(visit.infant) == ("treat", 2, 3)
    assert "Progressing fast" in clinic.nurse.get(reverse("report", args=[visit.signature_id])).text


def test_a_review_points_to_the_infants_other_unread_visit(clinic, visit):
    earlier = clinic.open_visit(visit.infant, 1)
    page = clinic.doctor.get(reverse("review", args=[visit.pk])).text
    assert reverse("review", args=[earlier.pk]) in page and page.count("also awaits review") == 1
