"""Narrow the findings by a clinic's own graders, using their conformal prediction sets.

A grader rules out only classes that it was trained on and that its set leaves out. It never rules
in a class milder than the measurement allows, and where the two conflict both are kept.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from serrata.rop.analysis.grader_predictions import GraderPrediction
from serrata.rop.findings import (
    ANY_STAGE,
    ARop,
    ClinicalTerm,
    Findings,
    Plus,
    Stage,
    parse_plus,
    parse_stages,
    sort_terms,
)
from serrata.rop.rules.evaluator import RopType, list_possible_cases, list_possible_types
from serrata.vision.graders import GraderTask
from serrata.vision.prediction_sets import predict_intervals, raises_alarm

_TREATMENT_TYPES = frozenset({RopType.TYPE_1, RopType.A_ROP})
_URGENT_TYPES = _TREATMENT_TYPES | {RopType.ATYPICAL_PLUS, RopType.DETACHMENT}

type TermsByView[T: ClinicalTerm] = Mapping[int, frozenset[T]]


@dataclass(frozen=True, slots=True)
class NarrowedFindings:
    findings: Findings
    changed: tuple[str, ...]
    """The names of the findings that the graders changed."""
    predictions: tuple[GraderPrediction, ...]
    """Those that apply to this eye."""
    notes: tuple[str, ...]


def narrow_findings(
    measured: Findings,
    predictions: Sequence[GraderPrediction],
    *,
    stages: TermsByView[Stage],
    pluses: TermsByView[Plus],
    settled: Collection[str] = (),
) -> NarrowedFindings:
    """Narrow `measured`, except its `settled` findings. `stages` and `pluses` are by view."""
    by_task = {
        task: [p for p in predictions if p.task is task and p.reliable] for task in GraderTask
    }
    state = _NarrowingState(measured, settled)
    if by_task[GraderTask.STAGE] or by_task[GraderTask.ROP]:
        narrowed = _narrow_views(stages, by_task[GraderTask.STAGE], state.notes)
        ridgeless = [p for p in by_task[GraderTask.ROP] if Stage.ZERO in narrowed[p.view_index]]
        if _is_alarming(ridgeless, "yes"):
            narrowed[max(ridgeless, key=lambda p: p.probabilities["yes"]).view_index] |= ANY_STAGE
            state.notes.append("The ROP grader sees ROP where no ridge was found.")
        state.update_findings(stage=combine_views(narrowed.values()))
    if by_task[GraderTask.PLUS]:
        narrowed_pluses = _narrow_views(pluses, by_task[GraderTask.PLUS], state.notes)
        state.update_findings(plus=combine_views(narrowed_pluses.values()))

    on_treatment = by_task[GraderTask.TREATABLE]
    treatable = _is_alarming(on_treatment, "treatable")
    if treatable:
        _allow_treatable(state)
        if any(_excludes_class([p], "mild") for p in on_treatment):
            _keep_treatable(
                state, [t for t in (GraderTask.STAGE, GraderTask.PLUS) if not by_task[t]]
            )
    elif _excludes_class(on_treatment, "treatable") and state.types & _URGENT_TYPES:
        state.notes.append("The treatable grader calls this eye mild, which does not clear it.")
        if state.types <= _TREATMENT_TYPES:
            state.update_findings(
                stage=state.findings.stage | measured.stage,
                plus=state.findings.plus | measured.plus,
            )

    # "A-ROP or type 1?" has no right answer in an eye that is neither.
    raised = Plus.PLUS in state.findings.plus and Plus.NONE not in state.findings.plus
    if treatable or raised or measured.a_rop is not ARop.NO:
        _update_a_rop(state, by_task[GraderTask.A_ROP])
    else:
        predictions = [p for p in predictions if p.task is not GraderTask.A_ROP]

    names = ("stage", "plus", "a_rop")
    changed = [name for name in names if getattr(state.findings, name) != getattr(measured, name)]
    notes = dict.fromkeys([*_list_grader_warnings(predictions), *state.notes])
    return NarrowedFindings(state.findings, tuple(changed), tuple(predictions), tuple(notes))


class _NarrowingState:
    """The findings so far, of which those that a clinician has settled are read-only."""

    def __init__(self, findings: Findings, settled: Collection[str]) -> None:
        self.findings = findings
        self.notes: list[str] = []
        self._settled = settled

    def update_findings(self, **values: Any) -> None:
        unsettled = {name: value for name, value in values.items() if name not in self._settled}
        self.findings = replace(self.findings, **unsettled)

    @property
    def types(self) -> frozenset[RopType]:
        return frozenset(list_possible_types(list_possible_cases(self.findings)))


def _is_alarming(predictions: Sequence[GraderPrediction], name: str) -> bool:
    """Return whether one grader's `predictions` for an eye raise the alarm for class `name`."""
    probabilities = [prediction.probabilities[name] for prediction in predictions]
    return bool(predictions) and raises_alarm(probabilities, predictions[0].thresholds.alarm)


def _excludes_class(predictions: Sequence[GraderPrediction], name: str) -> bool:
    """Return whether there are `predictions`, and none of their sets holds class `name`."""
    return bool(predictions) and all(name not in names for names in _predict_classes(predictions))


def _predict_classes(predictions: Sequence[GraderPrediction]) -> list[list[str]]:
    """Return the prediction set of each of one grader's `predictions`."""
    if not predictions:
        return []
    names = list(predictions[0].probabilities)
    rows = [list(prediction.probabilities.values()) for prediction in predictions]
    intervals = predict_intervals(rows, predictions[0].thresholds.interval)
    return [names[interval.start : interval.stop] for interval in intervals]


def _narrow_views[T: ClinicalTerm](
    measured: TermsByView[T], predictions: Sequence[GraderPrediction], notes: list[str]
) -> dict[int, frozenset[T]]:
    """Narrow each view's `measured` set by one grader's `predictions`, and append to `notes`."""
    views = dict(measured)
    outside = [_sum_outside_probabilities(measured[p.view_index], p) for p in predictions]
    for prediction, names, (milder, worse) in zip(
        predictions, _predict_classes(predictions), outside, strict=True
    ):
        terms, alarm = measured[prediction.view_index], prediction.thresholds.alarm
        predicted: frozenset[T] = _parse_classes(prediction.task, names)
        eye_is_worse = raises_alarm([probability for _, probability in outside], alarm)
        if eye_is_worse and raises_alarm([worse], alarm):
            order = list(type(next(iter(terms))))
            first, last = min(map(order.index, terms)), max(map(order.index, terms | predicted))
            views[prediction.view_index] = frozenset(order[first : last + 1])
            notes.append(f"The {prediction.name} grader finds worse than was measured; both stand.")
        elif raises_alarm([milder], alarm) or not predicted & terms:
            notes.append(f"The {prediction.name} grader doubts what was measured, which stands.")
        else:
            trained: frozenset[T] = _parse_classes(prediction.task, prediction.probabilities)
            views[prediction.view_index] = terms - (trained - predicted)
    return views


def _parse_classes(task: GraderTask, names: Iterable[str]) -> frozenset[Any]:
    parse = parse_stages if task is GraderTask.STAGE else parse_plus
    return frozenset(term for name in names for term in parse(name))


def _sum_outside_probabilities[T: ClinicalTerm](
    measured: frozenset[T], prediction: GraderPrediction
) -> tuple[float, float]:
    """Return the probabilities of the classes milder and worse than all of `measured`."""
    order = list(type(next(iter(measured))))
    first, last = (order.index(sort_terms(measured)[end]) for end in (0, -1))
    milder, worse = (
        sum(
            probability
            for name, probability in prediction.probabilities.items()
            if _parse_classes(prediction.task, [name]) <= set(terms)
        )
        for terms in (order[:first], order[last + 1 :])
    )
    return milder, worse


def combine_views[T: ClinicalTerm](views: Iterable[frozenset[T]]) -> frozenset[T]:
    """Return every value that the worst of `views` could take."""
    ordered = [sort_terms(terms) for terms in views]
    minimum = sort_terms(terms[0] for terms in ordered)[-1]
    union = sort_terms({term for terms in ordered for term in terms})
    return frozenset(union[union.index(minimum) :])


def _allow_treatable(state: _NarrowingState) -> None:
    """Widen the findings to an urgent type: plus disease is one anywhere, stage 3 in zone I."""
    if state.types & _URGENT_TYPES:
        return
    state.notes.append("The treatable grader sees disease that the other findings do not explain.")
    state.update_findings(plus=state.findings.plus | {Plus.PRE_PLUS, Plus.PLUS})
    if not state.types & _URGENT_TYPES:
        state.update_findings(stage=state.findings.stage | {Stage.THREE})
    if not state.types & _URGENT_TYPES:
        state.update_findings(a_rop=ARop.SUSPECTED)


def _keep_treatable(state: _NarrowingState, names: Sequence[str]) -> None:
    """Drop the non-urgent values of `names`, if a ridge and raised tortuosity were measured."""
    if Plus.NONE in state.findings.plus or Stage.ZERO in state.findings.stage:
        return
    if cases := [c for c in list_possible_cases(state.findings) if c.type in _URGENT_TYPES]:
        state.update_findings(**{name: {getattr(case, name) for case in cases} for name in names})


def _update_a_rop(state: _NarrowingState, predictions: Sequence[GraderPrediction]) -> None:
    if _is_alarming(predictions, "A-ROP"):
        state.update_findings(a_rop=ARop.SUSPECTED)
    elif _excludes_class(predictions, "A-ROP"):
        ordinary = list_possible_types(list_possible_cases(replace(state.findings, a_rop=ARop.NO)))
        if ordinary == (RopType.TYPE_1,):  # The eye is treated just as soon.
            state.update_findings(a_rop=ARop.NO)


def _list_grader_warnings(predictions: Sequence[GraderPrediction]) -> Iterable[str]:
    for prediction in predictions:
        name = prediction.name
        if prediction.drawn:
            yield f"The {name} grader was trained on drawn eyes; it is not for patients."
        if not prediction.reliable:
            yield f"The {name} grader was not clearly better than chance, and is not used."
