import math

import pytest
from django.conf import settings

from serrata.clinic.injections import collect_risk_factors
from serrata.reactivation.model import ReactivationModel

SEPSIS = {"name": "sepsis", "label": "Sepsis", "kind": "yes/no", "levels": ["no", "yes"]}


@pytest.fixture
def install_model():
    """A model by which sepsis triples even odds."""
    path = settings.DATA.models / "reactivation.json"

    def write(*, simulated):
        model = ReactivationModel(
            **{"name": "logistic", "title": "Logistic", "outcome": "reactivation"},
            **{"rows": 90, "events": 30, "simulated": simulated},
            auc={"value": 0.8, "low": 0.7, "high": 0.9, "count": 90},
            inputs=[{"column": SEPSIS, "typical": 0, "spread": 1, "seen": [0, 1]}],
            predictor={"method": "linear", "weights": [math.log(3)], "bias": 0},
        )
        path.write_text(model.model_dump_json())

    yield write
    path.unlink()


def test_an_installed_model_gives_a_risk_that_moves_no_date(clinic, install_model):
    infant = clinic.enrol_infant(sex="female")
    clinic.examine_infant(infant, 2, zone="I", stage="3", plus="plus", a_rop="no")
    injection = clinic.record_treatment(infant, 1)
    clinic.post("factors", infant.pk, seen=1, sepsis="yes", apgar_1_minute=0)
    injection.refresh_from_db()
    assert collect_risk_factors(injection) == {
        **{"sepsis": "yes", "apgar_1_minute": 0, "birth_weight_g": 800, "sex": "female"},
        **{"gestational_age_weeks": "26+0", "pma_at_treatment_weeks": "34+3"},
        **{"zone_i": "yes", "a_rop": "no", "drug": "ranibizumab"},
    }
    install_model(simulated=False)
    page = clinic.nurse.get(infant.get_absolute_url()).text
    assert "<b>75%</b>" in page and "only 30 events" in page
    assert clinic.get_appointment(infant) == ("review", 0, 0)

    install_model(simulated=True)
    page = clinic.nurse.get(infant.get_absolute_url()).text
    assert "75%" not in page and "not for patients" in page
