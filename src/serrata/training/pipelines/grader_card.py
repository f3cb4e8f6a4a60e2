"""A grader's model card: what it was trained on, and how well it did."""

from pathlib import Path

from pydantic import BaseModel

from serrata.reporting.pages import write_page
from serrata.stats.classification import ClassificationFigures
from serrata.vision.graders import MIN_AUC_LOWER_BOUND, MIN_CLASS_SIZE, GraderSettings


class GraderCard(BaseModel, frozen=True):
    settings: GraderSettings
    layout: str
    network: str
    started_from: str
    folds: int
    epochs: int
    rate: float
    frozen_stages: int
    seed: int
    left_out: dict[str, int]
    """Photographs not used, by reason."""
    remarks: dict[str, int]
    """Photographs that were used, by what was amiss."""
    cross_validated: ClassificationFigures
    test: ClassificationFigures | None

    @property
    def cautions(self) -> list[str]:
        drawn = (
            "Trained on synthetic eyes. It shows that the software works, and is not for patients."
        )
        poor = (
            f"Screening will not use this grader: every class needs {MIN_CLASS_SIZE} photographs "
            f"and an AUC whose interval stays at or above {MIN_AUC_LOWER_BOUND}."
        )
        return [drawn] * self.settings.drawn + [poor] * (not self.settings.reliable)

    @property
    def figures(self) -> dict[str, ClassificationFigures]:
        parts = {"Cross-validation": self.cross_validated, "Test split": self.test}
        return {name: part for name, part in parts.items() if part}

    def format_summary(self) -> list[str]:
        """Format the main figures as lines of text."""
        lines = [f"Left out: {count} ({reason})" for reason, count in self.left_out.items()]
        for title, figures in self.figures.items():
            total = sum(map(sum, figures.confusion))
            lines.append(f"{title}: {figures.correct} of {total} right, {figures.accuracy}")
            lines += [
                f"  {name} ({each.photographs}): AUC {each.auc}, "
                f"sensitivity {each.sensitivity}, specificity {each.specificity}"
                for name, each in figures.classes.items()
                if each.auc
            ]
        return lines + self.cautions


def write_grader_card(path: Path, card: GraderCard) -> None:
    write_page(path, "training/templates/grader.html", card=card, grader=card.settings)
