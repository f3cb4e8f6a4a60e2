"""Test the sentence that gives parents each date."""

import pytest
from django.urls import reverse


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        (("1", "1"), ["Your baby's next eye check is due by"]),
        (("3", "3"), ["Your baby needs treatment by"]),
        (("4A", "4A"), ["Your baby must see an eye doctor by"]),
        (("3", "1"), ["baby's right eye needs treatment by", "check of your baby's left eye is"]),
        (("1", "4A"), ["must see your baby's left eye by", "check of your baby's right eye is"]),
    ],
)
def test_the_letter_names_the_eye_of_each_task(clinic, stages, expected):
    visit = clinic.open_visit(clinic.enrol_infant(), method="ophthalmoscope")
    for eye, stage in zip(("right", "left"), stages, strict=True):
        plus = "plus" if stage == "3" else "none"
        clinic.set_findings(visit, [eye], zone="II", stage=stage, plus=plus)
    clinic.sign_visit(visit)
    letter = clinic.nurse.get(reverse("letter", args=[visit.signature_id])).text
    letter = " ".join(letter.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())
    assert [sentence for sentence in expected if sentence not in letter] == []
