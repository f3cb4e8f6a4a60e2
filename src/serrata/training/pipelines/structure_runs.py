"""Fit, calibrate and describe the infant network or the adult ones."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from serrata.io.outputs import OutputDirectory
from serrata.jobs import ProgressCallback, map_in_threads
from serrata.training.datasets.classifier_data import GradedPhotograph
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.evaluation.adult import calibrate_adult_models, evaluate_adult_rows
from serrata.training.evaluation.calibration import calibrate_structures
from serrata.training.evaluation.infant import evaluate_rows
from serrata.training.pipelines.model_cards import write_adult_card, write_structure_card
from serrata.vision.adult_models import (
    ADULT_FILES,
    DETAIL_FILE,
    DISC_FILE,
    FOVEA_FILE,
    LESIONS,
    AdultModels,
    DetailSettings,
    DiscSettings,
    FoveaSettings,
    load_adult_models,
)
from serrata.vision.enhancement import compute_local_contrast
from serrata.vision.field import read_canvas
from serrata.vision.inference import OnnxModel
from serrata.vision.structures import (
    MODEL_FILE,
    StructureSettings,
    load_structure_model,
)

if TYPE_CHECKING:
    from serrata.training.examples import StructureExample
    from serrata.training.loop import TrainingSchedule
    from serrata.training.recipes import StructureRecipe

CARD, CHECKPOINT, UNCALIBRATED = "model-card.md", ".checkpoint.pt", ".uncalibrated.onnx"
_DISC_SHARE_OF_STEPS, _FOVEA_SHARE_OF_STEPS = 0.5, 0.4
_QUANTISING_PHOTOGRAPHS = 40


@dataclass(frozen=True)
class StructureRun:
    training: Sequence[ManifestRow]
    validation: Sequence[ManifestRow]
    schedule: TrainingSchedule
    folder: OutputDirectory
    start_from: str | Path | None
    card: dict[str, object]
    progress: ProgressCallback
    graded: Sequence[GradedPhotograph] = ()
    """Photographs without masks, for self-training and calibration."""

    def train_infant_network(self) -> Path:
        from serrata.training.quantise import quantise_model
        from serrata.training.recipes import INFANT_RECIPE

        raw = self._fit_segmenter(
            MODEL_FILE, INFANT_RECIPE, StructureSettings(), self.schedule.steps
        )
        some = self.training[:: max(len(self.training) // _QUANTISING_PHOTOGRAPHS, 1)]
        canvases = (read_canvas(row.image) for row in some)
        quantise_model(
            raw, (compute_local_contrast(canvas.pixels, canvas.field) for canvas in canvases)
        )
        settings = calibrate_structures(
            load_structure_model(raw), self.training, self.validation, self.progress, self.graded
        )
        model = self._save_calibrated(raw, MODEL_FILE, settings)
        figures = evaluate_rows(
            self.validation, load_structure_model(model), progress=self.progress
        )
        write_structure_card(
            self.folder.register_file(CARD), self.training, figures, settings, **self.card
        )
        return model

    def train_adult_networks(self, weights: str) -> Path:
        from serrata.training.recipes import DETAIL_RECIPE, DISC_RECIPE

        shares = _DISC_SHARE_OF_STEPS, _FOVEA_SHARE_OF_STEPS
        disc_steps, fovea_steps = (math.ceil(share * self.schedule.steps) for share in shares)
        # First, so that a failed download comes before the hours of training.
        fovea = OnnxModel(self._fit_fovea(weights, fovea_steps), FoveaSettings)
        disc = OnnxModel(
            self._fit_segmenter(DISC_FILE, DISC_RECIPE, DiscSettings(), disc_steps), DiscSettings
        )
        detail = self._fit_segmenter(
            DETAIL_FILE, DETAIL_RECIPE, DetailSettings(), self.schedule.steps
        )
        raw = AdultModels(disc, fovea, OnnxModel(detail, DetailSettings))
        calibrated = calibrate_adult_models(raw, self.validation, self.progress)
        for source, name, settings in zip(raw.sources, ADULT_FILES, calibrated, strict=True):
            self._save_calibrated(source, name, settings)
        models = load_adult_models(self.folder.directory)
        figures = evaluate_adult_rows(self.validation, models, self.progress)
        more = {"disc_steps": disc_steps, "fovea_steps": fovea_steps, "weights": Path(weights).name}
        write_adult_card(
            self.folder.register_file(CARD), self.training, figures, models, **self.card, **more
        )
        return self.folder.directory

    def _fit_segmenter(
        self, name: str, recipe: StructureRecipe, settings: BaseModel, steps: int
    ) -> Path:
        from serrata.training.examples import has_labels
        from serrata.training.structures import train_segmenter

        examples = self._load_examples(
            [row for row in self.training if has_labels(row, recipe)], recipe
        )
        train = partial(train_segmenter, examples, recipe, settings=settings)
        return self._run_training(name, steps, partial(train, pseudo_labelled=self._pseudo_label()))

    def _pseudo_label(self) -> list[StructureExample]:
        """Label `graded` with the network of `start_from`, or else with the shipped one."""
        from serrata.training.pseudo_labels import make_pseudo_labelled_example

        if not self.graded:
            return []
        teacher = load_structure_model(Path(self.start_from) if self.start_from else None)
        return map_in_threads(
            lambda item: make_pseudo_labelled_example(item.path, item.grade, teacher),
            self.graded,
            "Pseudo-labelling",
            self.progress,
        )

    def _fit_fovea(self, weights: str, steps: int) -> Path:
        from serrata.training.fovea import train_fovea_network
        from serrata.training.fovea_samples import LESION_SOURCE_RECIPE, FoveaExample, FoveaSamples
        from serrata.training.lesion_pasting import LesionPaster

        marked = [row for row in self.training if row.fovea]
        sick = [row for row in self.training if row.masks.keys() & LESIONS]
        eyes = map_in_threads(FoveaExample.from_row, marked, "Reading", self.progress)
        views = FoveaSamples(eyes, LesionPaster(self._load_examples(sick, LESION_SOURCE_RECIPE)))
        return self._run_training(
            FOVEA_FILE, steps, partial(train_fovea_network, views, weights=weights)
        )

    def _load_examples(
        self, rows: Sequence[ManifestRow], recipe: StructureRecipe
    ) -> list[StructureExample]:
        from serrata.training.examples import load_example

        return map_in_threads(partial(load_example, recipe=recipe), rows, "Reading", self.progress)

    def _run_training(self, name: str, steps: int, train: Callable[..., None]) -> Path:
        stem = Path(name).stem
        train(
            replace(self.schedule, steps=steps),
            checkpoint=self.folder.register_file(stem + CHECKPOINT),
            model=self.folder.register_file(stem + UNCALIBRATED),
            start_from=Path(self.start_from, stem + CHECKPOINT) if self.start_from else None,
            on_step=lambda step, _: self.progress(f"Training {stem}", step, steps),
        )
        return self.folder.register_file(stem + UNCALIBRATED)

    def _save_calibrated(self, uncalibrated: Path, name: str, settings: BaseModel) -> Path:
        from serrata.training.export import copy_with_settings

        copy_with_settings(uncalibrated, self.folder.register_file(name), settings)
        uncalibrated.unlink()
        return self.folder.register_file(name)
