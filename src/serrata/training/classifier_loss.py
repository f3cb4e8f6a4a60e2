"""The ROP classifier's loss."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from serrata.vision.classifier import ADULT_SCORE, GRADE_SCORES, TEMPORAL_SCORES

_LABEL_SMOOTHING = 0.05
_TEMPORAL_WEIGHT, _FLAG_WEIGHT = 0.3, 1.5


def compute_classifier_loss(contributions: Tensor, targets: Sequence[Tensor]) -> Tensor:
    """Sum the losses of the grade, the temporal direction and the adult and blur flags.

    `targets` are those of `ClassifierSamples`. A label may allow several grades, and then their
    summed probability counts; one that allows all of them teaches nothing.
    """
    allowed_grades, temporal_direction, flags = targets
    scores = contributions.sum((2, 3))
    log_probabilities = scores[:, GRADE_SCORES].log_softmax(1)
    allowed = log_probabilities.masked_fill(~allowed_grades, -torch.inf).logsumexp(1)
    smoothed = torch.lerp(allowed, log_probabilities.mean(1), _LABEL_SMOOTHING)
    grade_loss = -(smoothed * ~allowed_grades.all(1)).mean()

    # The negative log likelihood of a von Mises distribution.
    vector = scores[:, TEMPORAL_SCORES]
    concentration = (vector.square().sum(1) + 1e-6).sqrt()
    log_normaliser = concentration + torch.special.i0e(concentration).log()
    temporal_loss = log_normaliser - (vector * temporal_direction).sum(1)
    temporal_loss = (temporal_loss * temporal_direction.any(1)).mean()

    flag_loss = functional.binary_cross_entropy_with_logits(scores[:, ADULT_SCORE:], flags)
    return grade_loss + _TEMPORAL_WEIGHT * temporal_loss + _FLAG_WEIGHT * flag_loss
