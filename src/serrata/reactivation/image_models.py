"""Cross-validate and fit the image and combined models. Importing this needs PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrata.errors import InputError
from serrata.io.opening import compute_file_digest
from serrata.io.outputs import OutputDirectory, open_atomic_file
from serrata.jobs import ProgressCallback, map_in_threads
from serrata.reactivation.heads import choose_penalty, fit_standardisation
from serrata.reactivation.model import ImagePart
from serrata.reactivation.photographs import (
    BackboneSettings,
    PhotographsByEye,
    extract_eye_features,
    read_network_input,
)
from serrata.reactivation.predictors import LinearPredictor
from serrata.reactivation.study import COMBINED, IMAGE, ImageSettings, IntermediateTask
from serrata.reactivation.validation import ModelFit, ValidatedModel
from serrata.stats.arrays import BoolArray, FloatArray, IntArray
from serrata.stats.metrics import estimate_proportion
from serrata.training.datasets.grader_data import GraderData
from serrata.training.export import export_onnx
from serrata.training.loop import select_device
from serrata.training.reactivation import ReactivationBackbone, RiskNetwork, train_risk_network
from serrata.training.reactivation_samples import EyeSampler, ViewsByEye
from serrata.vision.inference import OnnxModel
from serrata.vision.preparation import GraderImage

_FIRST_HEAD_EPOCHS = 100


def load_backbone(settings: ImageSettings, seed: int) -> ReactivationBackbone:
    """Load the network before the clinical models are fitted, so a failed download stops early."""
    select_device(settings.device)
    return ReactivationBackbone(settings.network, settings.weights, seed)


@dataclass(eq=False)
class ImageStudy:
    """The training of image models. It resumes from the checkpoints in `work` of `output`."""

    backbone: ReactivationBackbone
    settings: ImageSettings
    photographs: PhotographsByEye
    events: BoolArray
    folds: IntArray
    output: OutputDirectory
    seed: int
    progress: ProgressCallback

    def train_intermediate_task(self, task: GraderData, epochs: int) -> IntermediateTask:
        """Fine-tune the backbone on other labelled photographs, as the paper did on glaucoma."""
        examples = [*task.training, *task.test]
        images = self._read_images([[example.source.path] for example in examples])
        truth = task.get_class_indices(examples)
        held_out = np.arange(len(truth)) >= len(task.training) if task.test else task.folds == 0
        views, classes = list(compress(images, ~held_out)), truth[~held_out]
        features: list[Any] = [self.backbone.extract_features(item) for item in views]
        counts = np.bincount(classes)
        centre, scale = fit_standardisation(np.vstack(features))
        head = RiskNetwork(centre, scale, np.log(counts[1:] / counts[0]))
        # The head is trained first: under a random one, the backbone would learn slowly.
        train = partial(train_risk_network, seed=self.seed, device=self.settings.device, penalty=1)
        head = train(head, EyeSampler.from_classes(features, classes), _FIRST_HEAD_EPOCHS)
        network = train(
            head.copy_with_backbone(self.backbone),
            EyeSampler.from_classes(views, classes),
            epochs,
            checkpoint=self.output.register_file("work/intermediate.pt"),
            on_step=partial(self.progress, "Training (intermediate task)"),
        )
        assert isinstance(network.backbone, ReactivationBackbone)
        self.backbone = network.backbone
        pooled = self.backbone.extract_pooled_features(list(compress(images, held_out)))
        predicted = network.predict_log_odds(pooled, 0).argmax(axis=1)
        accuracy = estimate_proportion(predicted == truth[held_out])
        return IntermediateTask(classes=task.classes, photographs=len(views), accuracy=accuracy)

    def fit_models(self, table: ValidatedModel) -> dict[str, ModelFit]:
        """Fit both models. In each fold, the scores of `table` come from fits that excluded it."""
        results = {}
        for name in (IMAGE, COMBINED):
            scores = np.zeros(len(self.events))
            for fold, table_scores in enumerate(table.within_fold):
                fit = partial(self._score_fold, name, fold, table_scores * (name == COMBINED))
                scores[self.folds == fold] = self._load_or_compute(f"{name} fold {fold + 1}", fit)
            all_rows = np.ones(len(self.events), bool)
            network = self._fit_network(name, "all eyes", all_rows, table.out_of_fold)
            path = self._frozen_backbone_path
            if not self._is_frozen:
                path = self._export_backbone(network.backbone, name)
            head = LinearPredictor(**dict(network.export_head()))
            part = ImagePart(network=path.name, sha256=compute_file_digest(path), head=head)
            fields: dict[str, Any] = {"title": f"{name.title()} model", "images": part}
            fields["intercept"] = network.bias.item()
            if name == COMBINED:
                fields = {**table.fields, **fields, "slope": network.table_weight.item()}
            results[name] = ModelFit(scores, fields)
        if not self._is_frozen:
            self._frozen_backbone_path.unlink()
        return results

    def _score_fold(self, name: str, fold: int, table_scores: FloatArray) -> FloatArray:
        held_out = self.folds == fold
        network = self._fit_network(name, f"fold {fold + 1}", ~held_out, table_scores)
        features: NDArray[Any] = self._pooled_features[held_out]
        if isinstance(network.backbone, ReactivationBackbone):
            features = network.backbone.extract_pooled_features(
                list(compress(self._images, held_out))
            )
        scores = network.predict_log_odds(features, table_scores[held_out])[:, 1]
        if not np.isfinite(scores).all():
            raise InputError("Training diverged. Set `images` to frozen, or change `weights`.")
        return scores

    def _fit_network(self, name: str, part: str, rows: BoolArray, table: FloatArray) -> RiskNetwork:
        """Train the head on `rows`; then, unless it is frozen, the whole network."""
        events, task, pooled = self.events[rows], f"{name} {part}", self._pooled_features[rows]
        centre, scale = fit_standardisation(pooled)
        penalty = choose_penalty((pooled - centre) / scale, events, self.folds[rows])
        train = partial(
            train_risk_network,
            epochs=self.settings.epoch_count,
            penalty=penalty,
            seed=self.seed,
            device=self.settings.device,
        )

        def make_sampler(views: ViewsByEye) -> EyeSampler:
            views, b = list(compress(views, rows)), self.settings.loss_weight
            if name == IMAGE:
                return EyeSampler.from_classes(views, events)
            return EyeSampler.from_table_scores(views, events, table[rows], b)

        bias = np.log(events.sum() / (~events).sum()) if name == IMAGE else 0
        network = train(
            RiskNetwork(centre, scale, np.array([bias])),
            make_sampler(self._features),
            on_step=partial(self.progress, f"Training the head ({task})"),
        )
        if self._is_frozen:
            return network
        return train(
            network.copy_with_backbone(self.backbone),
            make_sampler(self._images),
            checkpoint=self.output.register_file(f"work/{task}.pt"),
            on_step=partial(self.progress, f"Fine-tuning ({task})"),
        )

    @property
    def _is_frozen(self) -> bool:
        return self.settings.mode == "frozen"

    @cached_property
    def _frozen_backbone_path(self) -> Path:
        return self._export_backbone(self.backbone, "backbone")

    @cached_property
    def _features(self) -> list[Any]:
        """Each eye's features from ONNX Runtime, as prediction will compute them."""
        backbone = OnnxModel(self._frozen_backbone_path, BackboneSettings)

        def load_features(eye: int) -> NDArray[Any]:
            compute = partial(extract_eye_features, backbone, self.photographs[eye])
            return self._load_or_compute(f"eye {eye}", compute)

        return map_in_threads(
            load_features, range(len(self.events)), "Image features", self.progress
        )

    @cached_property
    def _pooled_features(self) -> FloatArray:
        return np.array([item.mean(axis=0) for item in self._features], float)

    @cached_property
    def _images(self) -> list[list[GraderImage]]:
        return self._read_images(self.photographs)

    def _read_images(self, photographs: PhotographsByEye) -> list[list[GraderImage]]:
        def read_eye_images(paths: Sequence[Path]) -> list[GraderImage]:
            return [read_network_input(path, self.settings.side_px) for path in paths]

        return map_in_threads(read_eye_images, photographs, "Preparing pictures", self.progress)

    def _export_backbone(self, backbone: Any, name: str) -> Path:
        path, side = self.output.register_file(f"models/{name}.onnx"), self.settings.side_px
        if not (self.output.resumed and path.exists()):
            export_onnx(backbone, path, BackboneSettings(side_px=side), (3, side, side))
        return path

    def _load_or_compute(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        if not (path := self.output.register_file(f"work/{name}.npy")).exists():
            result = compute()
            with open_atomic_file(path) as file:
                np.save(file, result)
        path.with_suffix(".pt").unlink(missing_ok=True)
        return np.load(path)
