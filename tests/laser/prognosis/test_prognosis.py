import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from serrata.errors import InputError
from serrata.laser.features import plan_features
from serrata.laser.prognosis.cohort import LaserCohort, TreatedEye
from serrata.laser.prognosis.discriminant import ClassScatter
from serrata.laser.prognosis.enumeration import compute_subset_separabilities
from serrata.laser.prognosis.fitting import ClassifierFitter
from serrata.laser.prognosis.model import (
    NO_EFFECT_WARNING,
    SIMULATED_WARNING,
    PlattCalibration,
    load_model,
)
from serrata.laser.prognosis.outcomes import LaserOutcome
from serrata.laser.prognosis.predictors import (
    CLASSIFIERS,
    FEATURE_NAMES,
    OutcomePredictor,
    build_feature_matrix,
)
from serrata.laser.prognosis.selection import select_features
from serrata.laser.prognosis.study import run_study
from serrata.laser.prognosis.validation import MAX_FOLDS, RESAMPLE_COUNT, score_folds
from serrata.stats.bootstrap import compute_bias_corrected_auc, sample_row_counts
from serrata.stats.metrics import compute_auc
from serrata.stats.splits import assign_leave_one_out_folds
from serrata.synthetic.laser_cohort import CAUSAL_FEATURE, simulate_treatments


def make_cohort(treatments):
    eyes = (
        TreatedEye(t.patient, t.eye, "", plan_features(t.points_um), LaserOutcome(t.safe - 1, 0))
        for t in treatments
    )
    return LaserCohort(tuple(eyes), simulated=True)


def make_arrays(cohort):
    plans = build_feature_matrix([eye.features for eye in cohort.eyes])
    folds = assign_leave_one_out_folds([eye.patient for eye in cohort.eyes], MAX_FOLDS, 0)
    return plans, np.array([eye.outcome.safe for eye in cohort.eyes]), folds


@pytest.fixture(scope="module")
def cohort():
    return make_cohort(simulate_treatments(100, 50))


@pytest.fixture(scope="module")
def study(cohort):
    return run_study(cohort, empirical=["count", "areas"], trees=5)


def test_every_subset_scores_the_trace_of_its_scatter_matrices():
    rng = np.random.default_rng(0)
    safe = rng.random(80) < 0.6
    values = rng.normal(size=(80, 6)) @ rng.normal(size=(6, 6)) + safe[:, None]
    classes = [values[safe], values[~safe]]
    within = sum(len(rows) * np.cov(rows.T, bias=True) for rows in classes)
    between = len(values) * np.cov(values.T, bias=True) - within
    scatter = ClassScatter.from_features(values, safe)
    enumerated = scatter.balance * compute_subset_separabilities(scatter.within, scatter.difference)
    for subset in range(1, 64):
        columns = [bit for bit in range(6) if subset >> bit & 1]
        part = np.ix_(columns, columns)
        trace = np.trace(np.linalg.solve(within[part], between[part]))
        assert [enumerated[subset], scatter.compute_separability(columns)] == pytest.approx(
            [trace] * 2, 1e-2
        )


def test_bayes_is_linear_discriminant_analysis_at_even_priors():
    rng = np.random.default_rng(0)
    safe = np.arange(6000) % 2 == 0
    values = (rng.normal(size=(6000, 3)) @ rng.normal(size=(3, 3)) + safe[:, None]) * [1, 50, 900]
    expected = LinearDiscriminantAnalysis().fit(values, safe).decision_function(values)
    actual = ClassScatter.from_features(values, safe).fit_discriminant([0, 1, 2])(values)
    assert np.abs(actual - expected).mean() < 0.05 * expected.std()


def test_the_sets_follow_their_rules(cohort):
    plans, safe, _ = make_arrays(cohort)
    selection = select_features(plans, safe, ["areas"])
    sets, correlation = selection.sets, np.abs(np.corrcoef(plans.T))
    kept = sets["informative"]
    assert np.triu(correlation[np.ix_(kept, kept)], 1).max() <= 0.9
    assert all(correlation[c, kept].max() > 0.9 for c in set(range(29)) - set(kept))
    assert sets["threshold"] == [c for c in kept if abs(selection.weights[c]) >= 0.1]
    assert sets["strict"] == [c for c in kept if abs(compute_auc(safe, plans[:, c]) - 0.5) >= 0.15]
    assert [len(sets[f"comb-{size}"]) for size in range(5, 10)] == [5, 6, 7, 8, 9]
    assert (len(sets["initial"]), sets["empirical"]) == (29, [FEATURE_NAMES.index("areas")])


def test_a_patients_own_outcomes_never_reach_their_scores(cohort):
    plans, safe, folds = make_arrays(cohort)
    held_out = folds == 3
    assert len({eye.patient for eye, out in zip(cohort.eyes, held_out, strict=True) if out}) == 1
    assert held_out.sum() == 2
    # The earlier folds train on this patient, and leave their trees to be shared.
    order = [folds == fold for fold in range(4)]
    true, flipped = (
        score_folds(ClassifierFitter(plans, outcomes, folds, 8, 0), order).log_odds
        for outcomes in (safe, safe ^ held_out)
    )
    for candidate in true:
        assert true[candidate][held_out].tolist() == flipped[candidate][held_out].tolist()
    assert true["initial", "bayes"][folds == 0][0] != flipped["initial", "bayes"][folds == 0][0]


@pytest.mark.parametrize("name", ["comb-6", "informative"])
def test_what_is_saved_is_what_was_validated(cohort, name):
    plans, safe, folds = make_arrays(cohort)
    training, fitter = folds > 9, ClassifierFitter(plans, safe, folds, 8, 0)
    selection = select_features(plans[training], safe[training])
    validated = fitter.score_held_out(name, selection, training)
    for classifier in CLASSIFIERS:
        saved = fitter.fit_predictor(name, classifier, selection, training).model_dump_json()
        scores = OutcomePredictor.model_validate_json(saved).predict_log_odds(plans[~training])
        assert scores == pytest.approx(validated[classifier])


def test_the_best_of_many_guesses_is_not_taken_for_skill():
    rng = np.random.default_rng(0)
    safe, random_scores = rng.random(100) < 0.6, list(rng.normal(size=(60, 100)))
    corrected = compute_bias_corrected_auc(
        safe, random_scores, sample_row_counts(list(map(str, range(100))), RESAMPLE_COUNT, 0)
    )
    assert (
        corrected.low
        < 0.5
        < corrected.value + 0.05
        < max(compute_auc(safe, g) for g in random_scores)
    )


def test_a_planted_effect_is_found_and_holds_on_new_eyes(study):
    assert min(study.features, key=lambda name: study.features[name].weight or 0) == CAUSAL_FEATURE
    assert study.sets["strict"].features[CAUSAL_FEATURE] == 1
    assert study.sets["empirical"].leave_one_out["bayes"].auc.value < 0.65
    assert study.model.beats_chance
    new_eyes = make_cohort(simulate_treatments(80, 80, seed=1)).eyes
    predicted = [study.model.predict_outcome(eye.features).probability for eye in new_eyes]
    assert compute_auc([eye.outcome.safe for eye in new_eyes], predicted) > 0.8


def test_shuffled_outcomes_give_chance_and_every_plan_the_same_probability(cohort):
    outcomes = np.random.default_rng(0).permutation([eye.outcome for eye in cohort.eyes])
    eyes = tuple(replace(e, outcome=o) for e, o in zip(cohort.eyes, outcomes, strict=True))
    model = run_study(LaserCohort(eyes, simulated=False), trees=5).model
    assert model.auc.low < 0.5 < model.auc.high
    for prognosis in (model.predict_outcome(eye.features) for eye in eyes[:5]):
        assert prognosis.probability == pytest.approx(model.safe_eyes / model.eyes)
        assert prognosis.warnings == (NO_EFFECT_WARNING,)


def test_identical_plans_teach_nothing(cohort):
    eyes = tuple(replace(eye, features=cohort.eyes[0].features) for eye in cohort.eyes[:30])
    assert not run_study(LaserCohort(eyes, simulated=False), trees=2).model.beats_chance


@pytest.mark.parametrize(
    ("log_odds", "summary"),
    [
        (9.0, "99% safe outcome (90% or more): recommended"),
        (2.19, "89% safe outcome (80-90%): may be considered"),
        (1.38, "79% safe outcome (under 80%): not recommended"),
    ],
)
def test_a_real_model_gives_the_papers_bands(study, cohort, log_odds, summary):
    changes = {"simulated": False, "calibration": PlattCalibration(slope=0, intercept=log_odds)}
    prognosis = study.model.model_copy(update=changes).predict_outcome(cohort.eyes[0].features)
    assert (prognosis.summary, prognosis.warnings) == (summary, ())


def test_no_advice_comes_from_a_simulated_model_or_outside_the_range_seen(study, cohort):
    simulated = study.model.predict_outcome(cohort.eyes[0].features)
    assert simulated.summary.endswith(": SIMULATED model")
    assert simulated.warnings == (SIMULATED_WARNING,)
    real = study.model.model_copy(update={"simulated": False})
    dense = real.predict_outcome(plan_features(100 * np.indices((30, 30)).reshape(2, -1).T))
    assert dense.summary.endswith(": plan outside the range seen")
    assert dense.warnings[0].startswith("Spots: 900 is outside")
    assert real.predict_outcome(plan_features([(0, 0), (300, 0)])).probability is None


@pytest.mark.parametrize(
    "damage",
    [
        {"format": 2},
        {"ranges": {}},
        {"predictor": {"features": ["count"], "discriminant": None, "forest": None}},
        {"calibration": {"slope": "NaN", "intercept": 0}},
    ],
)
def test_a_model_loads_whole_or_not_at_all(study, tmp_path, damage):
    (tmp_path / "model.json").write_text(study.model.model_dump_json())
    assert load_model(tmp_path) == study.model
    (tmp_path / "model.json").write_text(json.dumps(study.model.model_dump() | damage))
    with pytest.raises(InputError, match="not a prognosis model"):
        load_model(tmp_path)


def test_an_outlying_score_is_no_surer_than_those_that_were_calibrated():
    weak = PlattCalibration(slope=0.1, intercept=0)
    assert weak(40) == weak(10) == pytest.approx(0.731, abs=0.001)
