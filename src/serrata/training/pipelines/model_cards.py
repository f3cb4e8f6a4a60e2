"""The cards that say what a structure model was made from and how it did."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from serrata.reporting.pages import write_page
from serrata.rop.analysis.tortuosity import FAR_OUTSIDE_DEVIATIONS, RAISED_DEVIATIONS
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.evaluation.adult_figures import AdultEvaluation
from serrata.training.evaluation.infant_figures import InfantEvaluation
from serrata.vision.adult_models import AdultModels
from serrata.vision.structures import StructureSettings


def write_structure_card(
    path: Path,
    training: Sequence[ManifestRow],
    validation: InfantEvaluation,
    settings: StructureSettings,
    **recipe: object,
) -> None:
    """Write the infant network's card; `recipe` goes to the template."""
    write_page(
        path,
        "training/templates/structure-card.md",
        counts=_count_labels(training, settings.structures),
        table=validation.make_table(),
        thresholds=settings.thresholds,
        settings=settings,
        raised=RAISED_DEVIATIONS,
        far=FAR_OUTSIDE_DEVIATIONS,
        **recipe,
    )


def write_adult_card(
    path: Path,
    training: Sequence[ManifestRow],
    validation: AdultEvaluation,
    models: AdultModels,
    **recipe: object,
) -> None:
    """Write the adult networks' card; `recipe` goes to the template."""
    write_page(
        path,
        "training/templates/adult-card.md",
        counts=_count_labels(training, ("disc", *models.detail.settings.structures)),
        table=validation.make_table(),
        thresholds={**models.disc.settings.thresholds, **models.detail.settings.thresholds},
        fovea=models.fovea.settings,
        **recipe,
    )


def _count_labels(rows: Sequence[ManifestRow], learnt: Sequence[str]) -> dict[str, int]:
    counts = Counter(f"Camera: {row.camera}" for row in rows if row.camera != "unknown")
    counts.update(f"Mask: {name}" for row in rows for name in row.masks if name in learnt)
    counts["No disc in view"] = sum(row.disc_visible is False for row in rows)
    counts["No ROP"] = sum(row.rop is False for row in rows)
    counts["Point: fovea"] = sum(bool(row.fovea) for row in rows)
    return dict(sorted((+counts).items()))
