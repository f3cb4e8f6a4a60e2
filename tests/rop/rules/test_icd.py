import pytest

from serrata.rop.findings import Findings
from serrata.rop.rules.icd import get_icd10_code, list_icd10_codes


@pytest.mark.parametrize(
    ("findings", "eye", "code"),
    [
        (Findings(stage="0"), "right", "H35.111"),
        (Findings(stage="1"), "right", "H35.121"),
        (Findings(stage="2"), "left", "H35.132"),
        (Findings(stage="3"), "OS", "H35.142"),
        (Findings(stage="4"), "right", "H35.151"),
        (Findings(stage="5"), "right", "H35.161"),
        (Findings(stage="1-3"), "left", "H35.102"),
        (Findings(stage="0", a_rop="confirmed"), "left", "H35.102"),
        (Findings(stage="mature"), "left", None),
        (Findings(disc_seen=False), "left", None),
    ],
)
def test_one_eye(findings, eye, code):
    assert get_icd10_code(findings, eye) == code


def test_both_eyes():
    one, two, mature = (Findings(stage=stage) for stage in ("1", "2", "mature"))
    assert list_icd10_codes(two, two) == ("H35.133",)
    assert list_icd10_codes(one, two) == ("H35.121", "H35.132")
    assert list_icd10_codes(None, two) == list_icd10_codes(mature, two) == ("H35.132",)
    assert list_icd10_codes(mature, mature) == ()
