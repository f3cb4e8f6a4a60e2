import pytest

import serrata
from serrata.rop.findings import Eye


@pytest.mark.parametrize(("view", "expected_code"), [("temporal", "H35.101"), ("nasal", None)])
def test_a_signed_eye_has_the_code_that_a_batch_gives(clinic, jpeg, tmp_path, view, expected_code):
    contents = [jpeg(aim, stage=2, border_dd=11) for aim in ("disc", view)]
    directory = tmp_path / "baby01/OD"
    directory.mkdir(parents=True)
    for index, content in enumerate(contents):
        (directory / f"{index}.jpg").write_bytes(content)
    (eye,) = serrata.screen(tmp_path).eyes

    visit = clinic.open_visit(clinic.enrol_infant())
    clinic.upload_photographs(visit, "right", *contents)
    clinic.set_findings(visit, ["left"], zone="II", stage="1", plus="none")
    clinic.sign_visit(visit)
    record = visit.signatures.get().record
    assert (record.wording.eyes[Eye.RIGHT].icd10_code or None) == eye.icd10 == expected_code
    assert record.eyes[Eye.RIGHT].advice.rule == eye.rule
