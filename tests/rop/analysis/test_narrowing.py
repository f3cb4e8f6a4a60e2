import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serrata.rop.advice import advise
from serrata.rop.analysis.grader_predictions import GraderPrediction
from serrata.rop.analysis.narrowing import narrow_findings
from serrata.rop.findings import ARop, Findings, Plus, Stage, parse_plus, parse_stages
from serrata.vision.graders import TASK_CLASSES, GraderTask, get_default_thresholds

RAISED = "pre-plus, plus"


def make_prediction(task, probabilities, view=0, **fields):
    """A list gives every class of the task; a name is a sure opinion among the first four."""
    classes = TASK_CLASSES[GraderTask(task)]
    if isinstance(probabilities, str):
        probabilities = [float(name == probabilities) for name in classes[:4]]
    if isinstance(probabilities, list):
        probabilities = dict(zip(classes, probabilities, strict=False))
    return GraderPrediction(
        GraderTask(task),
        task,
        view,
        probabilities,
        get_default_thresholds(GraderTask(task)),
        **fields,
    )


def run_narrowing(*predictions, zone="II", stage="1-3", plus="none", a_rop="no", settled=()):
    """An eye of two views that measured alike."""
    measured = Findings(zone=zone, stage=stage, plus=plus, a_rop=a_rop)
    views = 1 + max((prediction.view_index for prediction in predictions), default=0)
    return narrow_findings(
        measured,
        predictions,
        stages=dict.fromkeys(range(views), measured.stage),
        pluses=dict.fromkeys(range(views), measured.plus),
        settled=settled,
    )


@pytest.mark.parametrize(
    ("measured", "probabilities", "expected"),
    [
        ("1-3", "2", "2"),
        ("1-3", [0, 0.01, 0.93, 0.06], "2, 3"),
        ("1-3", {"2": 0.01, "3": 0.99}, "1, 3"),  # It never saw stage 1.
        ("1-3", "0", "1-3"),
        ("1-3", [0.9, 0.1, 0, 0], "1-3"),  # It doubts the ridge, so its stage counts for nothing.
        ("0", "2", "0-2"),
        ("0", [0.9, 0.1, 0, 0], "0"),
        ("1-3", [0, 0, 0, 0.4, 0.6, 0], "1-4"),
    ],
)
def test_stage(measured, probabilities, expected):
    result = run_narrowing(make_prediction("stage", probabilities), stage=measured)
    assert result.findings.stage == parse_stages(expected)
    assert result.changed == (("stage",) if measured != expected else ())


@pytest.mark.parametrize(
    ("measured", "probabilities", "expected"),
    [
        (RAISED, "plus", "plus"),
        (RAISED, "pre-plus", "pre-plus"),
        (RAISED, "none", RAISED),
        (RAISED, {"none": 0.01, "plus": 0.99}, RAISED),
        ("none", "plus", "any"),
        ("any", "none", "none"),
    ],
)
def test_plus(measured, probabilities, expected):
    result = run_narrowing(make_prediction("plus", probabilities), plus=measured)
    assert result.findings.plus == parse_plus(expected)


def test_the_eye_takes_its_worst_view():
    predictions = make_prediction("stage", [0, 0.5, 0, 0.5]), make_prediction("stage", "2", view=1)
    assert run_narrowing(*predictions).findings.stage == parse_stages("2, 3")


def test_a_view_that_no_grader_saw_keeps_its_measurement():
    measured = Findings(zone="II", stage="0", plus="any")
    pluses = {0: parse_plus("none"), 1: parse_plus("any")}
    assert (
        narrow_findings(
            measured, [make_prediction("plus", "none")], stages={}, pluses=pluses
        ).findings
        == measured
    )


def test_a_poor_grader_changes_nothing_and_a_drawn_one_says_so():
    result = run_narrowing(
        make_prediction("stage", "2", reliable=False), make_prediction("plus", "none", drawn=True)
    )
    assert result.changed == ()
    assert "stage grader was not clearly better than chance" in result.notes[0]
    assert "plus grader was trained on drawn eyes" in result.notes[1]


def test_a_clinician_is_not_overruled():
    result = run_narrowing(
        make_prediction("stage", "3"), make_prediction("plus", "plus"), stage="1", settled=["stage"]
    )
    assert result.findings.stage == {Stage.ONE}
    assert result.changed == ("plus",)


def test_the_rop_grader_raises_but_never_clears():
    assert run_narrowing(make_prediction("rop", "yes"), stage="0").findings.stage == parse_stages(
        "0-3"
    )
    assert run_narrowing(make_prediction("rop", "no")).findings.stage == parse_stages("1-3")


def test_a_sure_treatable_opinion_settles_what_no_other_grader_spoke_for():
    result = run_narrowing(
        make_prediction("stage", "2"), make_prediction("treatable", "treatable"), plus=RAISED
    )
    assert advise(result.findings).type == ("type 1",)


def test_a_mild_opinion_clears_nothing_and_unsettles_treatment():
    mild, plus, stage = (
        make_prediction("treatable", "mild"),
        make_prediction("plus", "plus"),
        make_prediction("stage", "3"),
    )
    assert run_narrowing(mild, plus=RAISED).changed == ()
    assert advise(run_narrowing(plus, stage, plus=RAISED).findings).action == "treat"
    assert advise(run_narrowing(mild, plus, stage, plus=RAISED).findings).action == "urgent"


def test_a_rop_is_asked_only_of_eyes_with_raised_vessels():
    opinion = make_prediction("a-rop", "A-ROP")
    assert run_narrowing(opinion, stage="0", plus=RAISED).findings.a_rop is ARop.SUSPECTED
    quiet = run_narrowing(opinion, stage="0")
    assert (quiet.findings.a_rop, quiet.predictions) == (ARop.NO, ())


def test_suspected_a_rop_is_lifted_only_from_an_eye_that_is_treated_anyway():
    predictions = make_prediction("a-rop", "type 1"), make_prediction("plus", "plus")
    eye = {"zone": "I", "plus": RAISED, "a_rop": "suspected"}
    assert advise(run_narrowing(*predictions, **eye).findings).type == ("type 1",)
    assert run_narrowing(*predictions, **eye, stage="0").findings.a_rop is ARop.SUSPECTED


@st.composite
def draw_predictions(draw):
    """Draw the opinions of up to three graders, each of one or two views."""
    drawn = []
    for task in draw(st.lists(st.sampled_from(list(TASK_CLASSES)), max_size=3, unique=True)):
        chosen = draw(st.sets(st.sampled_from(TASK_CLASSES[task]), min_size=2))
        names = [name for name in TASK_CLASSES[task] if name in chosen]
        for view in draw(st.sampled_from([[0], [1], [0, 1]])):
            odds = {name: draw(st.sampled_from([1, 10, 100])) for name in names}
            shares = {name: prediction / sum(odds.values()) for name, prediction in odds.items()}
            drawn.append(make_prediction(task, shares, view))
    return drawn


@settings(settings.get_profile("ci"), max_examples=200)  # Seeded, and never timed.
@given(
    heard=draw_predictions(),
    zone=st.sampled_from(["I", "II", "III", "any"]),
    stage=st.sampled_from(["0", "1-3"]),
    plus=st.sampled_from(["none", RAISED, "any"]),
    a_rop=st.sampled_from(["no", "suspected"]),
)
def test_no_opinions_make_an_eye_unsafe(heard, zone, stage, plus, a_rop):
    findings = run_narrowing(*heard, zone=zone, stage=stage, plus=plus, a_rop=a_rop).findings
    assert findings.a_rop is not ARop.CONFIRMED
    assert not {Stage.ZERO, Stage.MATURE} & findings.stage or stage == "0"
    assert Plus.NONE not in findings.plus or plus != RAISED
    treatable = any(prediction.probabilities.get("treatable", 0) >= 0.5 for prediction in heard)
    if treatable or a_rop == "suspected":
        assert advise(findings).action in ("treat", "urgent")
