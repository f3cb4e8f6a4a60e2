"""Assemble the results of a study from its cross-validation."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from serrata.reactivation.cohort import ReactivationCohort
from serrata.reactivation.factors import NO_YES
from serrata.reactivation.model import (
    MIN_RELIABLE_EVENTS,
    ReactivationModel,
    convert_to_probability,
)
from serrata.reactivation.study import COMBINED, IMAGE, FactorImportance, ReactivationStudy
from serrata.reactivation.validation import CrossValidation, ModelFit, adjust_to_cohort_event_rate
from serrata.stats.arrays import FloatArray, IntArray
from serrata.stats.baseline import BaselineRow, compare_levels, compare_numbers
from serrata.stats.risks import RiskAssessment

_EVENTS_PER_FACTOR = 10


def assess_fits(
    fits: Mapping[str, ModelFit],
    cohort: ReactivationCohort,
    folds: IntArray,
    outcome: str,
    *,
    simulated: bool,
) -> tuple[dict[str, ReactivationModel], dict[str, FloatArray], RiskAssessment]:
    """Return the models to save, their out-of-fold risks, and the assessment of those risks."""
    events = cohort.eyes.events
    risks = {
        name: convert_to_probability(adjust_to_cohort_event_rate(fit.out_of_fold, events, folds))
        for name, fit in fits.items()
    }
    assessment = RiskAssessment.from_risks(risks, events, cohort.eyes.infants, events.mean(), folds)
    models = {
        name: ReactivationModel(
            **fit.fields,
            name=name,
            outcome=outcome,
            infant_column=cohort.layout.infant,
            simulated=simulated,
            rows=assessment.rows,
            events=assessment.events,
            auc=assessment.get_auc(name),
        )
        for name, fit in fits.items()
    }
    return models, risks, assessment


def summarise_study(
    cohort: ReactivationCohort,
    validation: CrossValidation,
    assessment: RiskAssessment,
    models: Mapping[str, ReactivationModel],
    warnings: Sequence[str],
    **fields: Any,
) -> ReactivationStudy:
    recommended, fitted = models[_recommend_model(assessment)], validation.models.items()
    event_warnings = _warn_of_few_events(assessment, len(validation.final.inputs))
    return ReactivationStudy(
        **dict(assessment),
        software=version("serrata"),
        outcome=recommended.outcome,
        simulated=recommended.simulated,
        left_out=dict(cohort.eyes.left_out),
        follow_up_checked=cohort.layout.follow_up is not None,
        columns=list(cohort.notes),
        warnings=[*event_warnings, *warnings],
        baseline=_build_baseline_table(cohort),
        importances=_list_importances(validation),
        titles={name: model.title for name, model in models.items()},
        grids={name: {k: list(v) for k, v in item.learner.grid.items()} for name, item in fitted},
        chosen={name: dict(item.settings) for name, item in fitted},
        recommended=recommended.name,
        fitted_models=dict(models),
        **fields,
    )


def _build_baseline_table(cohort: ReactivationCohort) -> list[BaselineRow]:
    rows = []
    for column, values in zip(cohort.columns, cohort.values.T, strict=True):
        if column.levels:
            row = compare_levels(column.title, column.levels, values, cohort.eyes.events)
        else:
            row = compare_numbers(column.title, values, cohort.eyes.events)
        if column.levels == NO_YES:
            row = row.model_copy(update={"levels": {"": row.levels["yes"]}})
        elif column.levels:
            present = {k: v for code, (k, v) in enumerate(row.levels.items()) if code in values}
            row = row.model_copy(update={"levels": present})
        rows.append(row)
    return rows


def _recommend_model(assessment: RiskAssessment) -> str:
    """Recommend logistic regression, unless a tree model is significantly better.

    The support vector machine stores training rows, and the image models need photographs.
    """
    better = [
        item
        for item in assessment.differences
        if item.against == "logistic" and item.model not in ("svm", IMAGE, COMBINED)
        if item.auc.low > 0
    ]
    return max(better, key=lambda item: item.auc.value).model if better else "logistic"


def _list_importances(validation: CrossValidation) -> list[FactorImportance]:
    final, catboost = validation.final, validation.models.get("catboost")
    rows = [
        FactorImportance(
            factor=item.column.label,
            gbdt=final.importance[index],
            catboost=catboost.importance.get(item.column.name, 0) if catboost else None,
            selected=index in final.selected,
            folds_selected=sum(index in fold.selected for fold in validation.outer),
        )
        for index, item in final.inputs.items()
    ]
    return sorted(rows, key=lambda row: (-(row.catboost or 0), -row.gbdt))


def _warn_of_few_events(assessment: RiskAssessment, factors: int) -> Iterator[str]:
    count = min(assessment.events, assessment.rows - assessment.events)
    required = max(MIN_RELIABLE_EVENTS, _EVENTS_PER_FACTOR * factors)
    if count < required:
        kind = "events" if count == assessment.events else "eyes without the event"
        yield (
            f"Too few {kind} for a dependable model: {count}, for {factors} factors. About "
            f"{required} are needed ({_EVENTS_PER_FACTOR} a factor, and {MIN_RELIABLE_EVENTS} at "
            "least). Take the models and their ranking as exploratory, and go by the intervals."
        )
