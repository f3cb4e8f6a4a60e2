"""The methods paragraph of a reactivation study, generated from its settings and results."""

from collections.abc import Iterator

from serrata.reactivation.study import ImageMethod, ReactivationStudy
from serrata.reactivation.validation import KEPT_IMPORTANCE


def describe_methods(study: ReactivationStudy) -> str:
    return " ".join(_generate_sentences(study))


def _generate_sentences(study: ReactivationStudy) -> Iterator[str]:
    if study.simulated:
        yield "The data were simulated."
    yield (
        f"We analysed {study.rows} eyes of {study.infants} infants, {study.events} of them with "
        f"the outcome ({study.outcome})."
    )
    if study.follow_up_checked:
        yield "An eye without the outcome needed six months of follow-up."
    if study.left_out:
        reasons = "; ".join(f"{reason}: {count}" for reason, count in study.left_out.items())
        yield f"We left out {sum(study.left_out.values())} eyes ({reasons})."
    yield (
        "Factors are given as mean ± SD or n (%), and were compared by eye with Student's t test, "
        "Pearson's chi-squared test, or Fisher's exact test where a cell expected fewer than five."
    )
    selecting = [study.titles[name] for name in study.grids if name != "logistic"]
    yield (
        "Models were validated in five stratified folds, with each infant's eyes in one fold. "
        "Within each training set, factors over 20% missing were dropped, the rest were filled by "
        "the mean or mode, and those making up "
        f"{KEPT_IMPORTANCE:.0%} of gradient-boosted tree (GBDT) importance were given to the "
        f"models ({', '.join(selecting)}). Ridge-penalised logistic regression on all the factors "
        "was the baseline. Settings were chosen by grid search in four inner folds, by log loss; "
        "the support vector machine's were chosen by AUC, and its margins calibrated by Platt's "
        "method."
    )
    if study.images:
        yield from _generate_image_sentences(study.images)
    yield (
        "The AUC counted pairs of eyes within one fold, and the ROC curve ranks within each fold. "
        "For the other measures, "
        "out-of-fold log odds were shifted from their training set's event rate to the cohort's, "
        "and pooled. An eye was called positive if its risk reached that rate. Intervals (95%) "
        "and paired comparisons of AUC come from 2,000 resamples of infants, without correction "
        "for multiple comparisons."
    )
    if study.external:
        yield (
            f"The final models were then applied, unchanged, to {study.external.rows} eyes "
            f"({study.external.events} events) from an external table."
        )
    yield f"The software was Serrata {study.software}, with the seed {study.seed}."


def _generate_image_sentences(method: ImageMethod) -> Iterator[str]:
    settings, task = method.settings, method.intermediate
    start = {"imagenet": "ImageNet", "random": "random"}.get(settings.weights, settings.weights)
    yield (
        f"The image model ({settings.network}, from {start} weights) saw {method.photographs} "
        f"photographs at {settings.side_px} px, in eight rotations and flips."
    )
    if task:
        yield (
            f"It first learnt to tell {', '.join(task.classes)} in {task.photographs} other "
            f"photographs (held-out accuracy {task.accuracy})."
        )
    training = "A linear head was trained on the frozen network, with mixup"
    if settings.mode != "frozen":
        training = (
            "The whole network was fine-tuned, with random erasing, contrast, gamma and mixup"
        )
    yield (
        f"{training}, by SGD with cosine annealing for {settings.epoch_count} epochs. "
        "An eye's log odds were the mean over its photographs. The combined model also took the "
        f"out-of-fold score G of the table's model ({method.table_model}), as an input and in the "
        f"loss weight exp(-b y G) / Z, with b = {settings.loss_weight:g}."
    )
