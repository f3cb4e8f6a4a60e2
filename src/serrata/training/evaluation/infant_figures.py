"""Figures of merit for the infant network on labelled photographs."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from serrata.stats.bootstrap import bootstrap_statistic
from serrata.stats.metrics import Estimate, compute_auc, estimate_proportion
from serrata.training.evaluation.grade_figures import compute_grade_figures

ALL_CAMERAS = "all"


class InfantCase(BaseModel, frozen=True):
    """One photograph: its labels, None where there is none, and what was found."""

    file: str
    camera: str
    group: str
    gradable: bool
    dice: dict[str, float]
    disc_visible: bool | None
    disc_found: bool
    disc_centre_error_dd: float | None
    disc_diameter_error: float | None
    rop: bool | None
    rop_found: Literal["yes", "no", "unknown"]
    rop_score: float | None
    grade: str | None = None
    grade_probabilities: dict[str, float] = {}

    @property
    def grade_found(self) -> str | None:
        return max(self.grade_probabilities, key=self.grade_probabilities.__getitem__, default=None)

    @property
    def mistakes(self) -> list[str]:
        made = {
            "ungradable": not self.gradable,
            "disc missed": self.disc_visible is True and not self.disc_found,
            "disc invented": self.disc_visible is False and self.disc_found,
            "ROP missed": self.rop is True and self.rop_found != "yes",
            "normal not cleared": self.rop is False and self.rop_found != "no",
            f"{self.grade} called {self.grade_found}": self.grade not in (None, self.grade_found),
        }
        return [name for name, is_made in made.items() if is_made]


class InfantFigures(BaseModel, frozen=True):
    """An ungradable photograph is never left out: it has empty masks, and "unknown" is wrong."""

    photographs: int
    ungradable: int
    dice: dict[str, Estimate]
    discs_judged: int
    discs_missed: int
    discs_invented: int
    disc_centre_error_dd: Estimate | None
    disc_diameter_error: Estimate | None
    rop_auc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    grading: dict[str, Estimate] = {}

    @classmethod
    def from_cases(cls, cases: Sequence[InfantCase]) -> Self:
        def mean(values: Sequence[float | None]) -> Estimate | None:
            known = [
                (v, case.group) for v, case in zip(values, cases, strict=True) if v is not None
            ]
            return bootstrap_statistic(
                np.mean, [v for v, _ in known], groups=[group for _, group in known]
            )

        def count(mistake: str) -> int:
            return sum(mistake in case.mistakes for case in cases)

        structures = sorted({name for case in cases for name in case.dice})
        dice = {name: mean([case.dice.get(name) for case in cases]) for name in structures}
        graded = [case for case in cases if case.rop is not None]
        scores = [0.5 if case.rop_score is None else case.rop_score for case in graded]
        groups = [case.group for case in graded]
        return cls(
            grading=_compute_grading([case for case in cases if case.grade]),
            photographs=len(cases),
            ungradable=count("ungradable"),
            dice={name: estimate for name, estimate in dice.items() if estimate},
            discs_judged=sum(case.disc_visible is not None for case in cases),
            discs_missed=count("disc missed"),
            discs_invented=count("disc invented"),
            disc_centre_error_dd=mean([case.disc_centre_error_dd for case in cases]),
            disc_diameter_error=mean([case.disc_diameter_error for case in cases]),
            rop_auc=bootstrap_statistic(
                compute_auc, [bool(case.rop) for case in graded], scores, groups=groups
            ),
            sensitivity=estimate_proportion(
                [case.rop_found == "yes" for case in graded if case.rop]
            ),
            specificity=estimate_proportion(
                [case.rop_found == "no" for case in graded if not case.rop]
            ),
        )

    def format_lines(self) -> dict[str, str]:
        """Format each figure that could be measured."""
        estimates = {
            **self.grading,
            **{f"Dice, {name}": estimate for name, estimate in self.dice.items()},
            "Disc centre error, DD": self.disc_centre_error_dd,
            "Disc diameter error, share": self.disc_diameter_error,
            "ROP present, AUC": self.rop_auc,
            "ROP present, sensitivity": self.sensitivity,
            "ROP present, specificity": self.specificity,
        }
        lines = {name: f"{each}, n = {each.count}" for name, each in estimates.items() if each}
        if self.discs_judged:
            wrong = f"{self.discs_missed} + {self.discs_invented}"
            lines["Discs missed + invented"] = f"{wrong} of {self.discs_judged}"
        return lines | {"Ungradable": f"{self.ungradable} of {self.photographs}"}


def _compute_grading(cases: Sequence[InfantCase]) -> dict[str, Estimate]:
    if not cases:
        return {}
    return compute_grade_figures(
        [list(case.grade_probabilities.values()) for case in cases],
        [list(case.grade_probabilities).index(str(case.grade)) for case in cases],
        [case.group for case in cases],
    )


class InfantEvaluation(BaseModel, frozen=True):
    format: Literal[1, 2] = 2
    cameras: dict[str, InfantFigures]
    """By camera, after the figures for all of them together."""
    cases: tuple[InfantCase, ...]

    @classmethod
    def from_cases(cls, cases: Sequence[InfantCase]) -> Self:
        cameras = {ALL_CAMERAS: InfantFigures.from_cases(cases)}
        for camera in sorted({case.camera for case in cases}):
            cameras[camera] = InfantFigures.from_cases(
                [case for case in cases if case.camera == camera]
            )
        return cls(cameras=cameras, cases=tuple(cases))

    def make_table(self) -> list[list[str]]:
        """Return a header row, then a row per figure with a column per camera."""
        columns = [figures.format_lines() for figures in self.cameras.values()]
        rows = [[name, *(column.get(name, "") for column in columns)] for name in columns[0]]
        return [["Figure (95% interval)", *self.cameras], *rows]
