"""The paper's points for acuity and thickness, and its nine, four and two classes.

>>> outcome = LaserOutcome.from_measurements(0.5, 0.3, 400, 390)
>>> outcome.score, outcome.detail, outcome.effect, outcome.safe
(1, 'only acuity improved', 'positive', True)
"""

from dataclasses import dataclass
from typing import Self

from serrata.laser.prognosis.acuity import LOGMAR_PER_LETTER

REAL_CHANGE_LETTERS = 5
REAL_CHANGE_OF_THICKNESS = 0.1

CLASSES = {
    (1, 1): ("both improved", "positive"),
    (1, 0): ("only acuity improved", "positive"),
    (0, 1): ("only thickness improved", "positive"),
    (0, 0): ("neither changed", "no result"),
    (1, -1): ("acuity improved, thickness worsened", "mixed"),
    (-1, 1): ("thickness improved, acuity worsened", "mixed"),
    (-1, 0): ("only acuity worsened", "negative"),
    (0, -1): ("only thickness worsened", "negative"),
    (-1, -1): ("both worsened", "negative"),
}
"""By the points for acuity and thickness: the class of nine, and the class of four."""


@dataclass(frozen=True)
class LaserOutcome:
    """Points for each measure: 1 if better, 0 if unchanged and -1 if worse."""

    acuity: int
    thickness: int

    @classmethod
    def from_measurements(
        cls,
        logmar_before: float,
        logmar_after: float,
        thickness_before_um: float,
        thickness_after_um: float,
    ) -> Self:
        # Round to whole letters, since a Snellen line such as 20/25 to 20/20 is 0.097 logMAR.
        letters = round((logmar_before - logmar_after) / LOGMAR_PER_LETTER)
        thinning = round(1 - thickness_after_um / thickness_before_um, 9)
        acuity = _score_change(letters, REAL_CHANGE_LETTERS)
        return cls(acuity, _score_change(thinning, REAL_CHANGE_OF_THICKNESS))

    @property
    def score(self) -> int:
        return self.acuity + self.thickness

    @property
    def detail(self) -> str:
        return CLASSES[self.acuity, self.thickness][0]

    @property
    def effect(self) -> str:
        return CLASSES[self.acuity, self.thickness][1]

    @property
    def safe(self) -> bool:
        """Whether neither measure worsened: the class that is predicted."""
        return min(self.acuity, self.thickness) >= 0


def _score_change(gain: float, real_change: float) -> int:
    return int(gain >= real_change) - int(gain <= -real_change)
