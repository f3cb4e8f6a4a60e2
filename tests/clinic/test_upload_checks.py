import io

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import ExifTags, Image
from pydicom import Dataset, uid

from serrata.clinic.models import AuditAction, AuditEntry, Photograph
from serrata.clinic.upload_checks import list_eye_queries
from tests.clinic.scripted_analysis import make_png


def make_dicom(**tags):
    dataset, stream = Dataset(), io.BytesIO()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.update(tags)
    dataset.ensure_file_meta()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(np.zeros((8, 8, 3), np.uint8), "RGB", 8)
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def make_jpeg(captured_on):
    exif, stream = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{captured_on:%Y:%m:%d}"
    Image.new("RGB", (8, 8)).save(stream, "JPEG", exif=exif)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, True) for name in ("a_L_1.jpg", "x_LE_2.png", "OS1.jpg", "12os.tif", "L.jpg")),
        *((name, True) for name in ("LeftEye3.jpg", "lefteye.jpg", "babyOS.jpg")),
        *((name, False) for name in ("OD1.jpg", "Smith L OD.jpg", "Leo.jpg", "posterior.jpg")),
    ],
)
def test_a_name_that_gives_the_other_eye_is_queried(name, expected):
    assert bool(list_eye_queries(name, "right")) is expected


def test_a_file_that_may_be_misfiled_is_added_only_once_confirmed(clinic):
    clinic.enrol_infant(name="Ben", record_number="0042")
    visit = clinic.open_visit(clinic.enrol_infant(name="Baby Müller", record_number="XB-7"))
    old_day = clinic.days_from_today(-38)
    cases = [
        ("a.dcm", make_dicom(StudyDate=old_day), f"taken on {old_day:%d %b %Y}, by its tags"),
        ("b.jpg", make_jpeg(old_day), f"taken on {old_day:%d %b %Y}, by its tags"),
        (f"{old_day:%Y%m%d}_1.png", make_png(), f"taken on {old_day:%d %b %Y}, by its name"),
        ("c.dcm", make_dicom(PatientID="ZZ999"), "number ZZ999, not XB-7"),
        ("d.dcm", make_dicom(PatientName="Other^Baby"), "the name Other Baby"),
        ("0042_1.png", make_png(), "hospital number of Ben"),
        ("e_L_1.png", make_png(), "of the left eye, by its name"),
    ]

    def upload_cases(**fields):
        files = [SimpleUploadedFile(name, content) for name, content, _ in cases]
        return clinic.post(
            "upload", visit.pk, "right", status=200, photographs=files, **fields
        ).json()

    answer = upload_cases()
    assert not Photograph.objects.exists()
    for (*_, query), refusal in zip(cases, answer["refusals"], strict=True):
        assert query in refusal
    assert upload_cases(confirmation=list(answer["confirmations"].values()))["added"] == len(cases)
    detail = AuditEntry.objects.get(action=AuditAction.ADDED_PHOTOGRAPHS).detail
    assert all(query in detail for *_, query in cases)
    own = make_dicom(
        PatientID="xb 7", PatientName="MULLER^Ada", StudyDate=clinic.days_from_today(0)
    )
    assert clinic.upload_photographs(visit, "right", own) == {"added": 1, "refusals": []}
