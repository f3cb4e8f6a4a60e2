import numpy as np
import pytest

from serrata.stats.risks import RiskAssessment, compute_calibration_curve, compute_net_benefit


def test_net_benefit_by_hand():
    curve = dict(
        compute_net_benefit(np.array([0.9, 0.6, 0.3, 0.1]), np.array([True, False, True, False]))
    )
    assert (curve[0.2], curve[0.5], curve[0.8]) == (0.4375, 0, 0.25)


def test_true_risks_lie_on_the_diagonal():
    risks, chance = np.random.default_rng(0).random((2, 20_000))
    assert all(
        x == pytest.approx(y, abs=0.03) for x, y in compute_calibration_curve(risks, chance < risks)
    )


def test_a_copied_eye_adds_no_certainty_and_pairing_does():
    truth, noise, chance = np.random.default_rng(0).random((3, 150))
    events, infants = chance < truth, np.arange(150).astype(str)
    risks = {"blurred": 0.7 * truth + 0.3 * noise, "true": truth}
    once = RiskAssessment.from_risks(risks, events, infants, 0.5)
    twice = RiskAssessment.from_risks(
        {"true": truth.repeat(2)}, events.repeat(2), infants.repeat(2), 0.5
    )
    assert twice.models["true"].auc_ci == pytest.approx(once.models["true"].auc_ci)
    assert once.models["true"].sensitivity == (truth[events] >= 0.5).mean()
    difference, unpaired = once.differences[0].auc, once.get_auc("true")
    assert difference.value == pytest.approx(unpaired.value - once.models["blurred"].auc)
    assert difference.high - difference.low < 0.6 * (unpaired.high - unpaired.low)


def test_the_auc_compares_only_eyes_that_one_model_scored():
    rng = np.random.default_rng(0)
    events, folds, risks = rng.random(90) < 0.3, rng.integers(4, size=90), rng.random(90).round(1)
    same = folds[events, None] == folds[~events]
    wins = (np.sign(risks[events, None] - risks[~events]) + 1) / 2
    rescaled = risks / (1 + 9 * folds)
    for values in (risks, rescaled):
        assessment = RiskAssessment.from_risks(
            {"m": values}, events, list(map(str, range(90))), 0.3, folds
        )
        assert assessment.models["m"].auc == pytest.approx(wins[same].mean())
