"""The analysis pipeline behind caches, for a clinic visit that a clinician corrects repeatedly.

The network's output is cached on disk, and recent views and registrations in memory, so a
correction repeats only the geometry that it changes.
"""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from serrata.io.opening import NamedPath, compute_file_digest
from serrata.io.outputs import OutputDirectory, write_bytes
from serrata.jobs import resolve_worker_count
from serrata.rop.analysis.corrections import NO_MARKS, NO_OVERRIDES, ImageMarks
from serrata.rop.analysis.grading import EyeGrading
from serrata.rop.analysis.pictures import draw_montage, draw_view
from serrata.rop.analysis.pipeline import AnalysedEye, AnalysisPipeline, Measurement
from serrata.rop.analysis.registration import register_views
from serrata.rop.analysis.results import PictureFiles
from serrata.rop.findings import Eye, FindingOverrides
from serrata.rop.records.models import AnalysedPhotograph, EyeAnalysis
from serrata.vision.structures import SHIPPED_MODEL

_VIEW_CACHE_SIZE, _REGISTRATION_CACHE_SIZE = 36, 4
_PICTURE_INDEX = TypeAdapter(dict[str, PictureFiles])


@dataclass(frozen=True)
class StoredImage:
    """A stored photograph. `name` is unique within its eye."""

    id: int
    name: str
    path: Path
    camera: str | None = None
    marks: ImageMarks = NO_MARKS


class CachedAnalyser:
    """A thread-safe source of `EyeAnalysis` records."""

    def __init__(self, pipeline: AnalysisPipeline, cache_directory: Path) -> None:
        self._pipeline, self._cache_directory = pipeline, cache_directory
        paths = {"structures": pipeline.model.source}
        paths |= {grader.settings.name: grader.path for grader in pipeline.graders}
        self.models = {name: compute_file_digest(path)[:12] for name, path in paths.items()}
        self._shipped_digest = compute_file_digest(SHIPPED_MODEL)[:12]
        self._software = version("serrata")
        # Futures are cached, so a view that is ready never waits for another user's upload.
        pool = ThreadPoolExecutor(resolve_worker_count(None))
        self._submit_image = lru_cache(_VIEW_CACHE_SIZE)(
            lambda image: pool.submit(self._measure_image, image)
        )
        self._register_views = lru_cache(_REGISTRATION_CACHE_SIZE)(register_views)

    def analyse_eye(
        self,
        images: Sequence[StoredImage],
        eye: Eye,
        overrides: FindingOverrides,
        root: Path,
        subdirectory: str,
    ) -> EyeAnalysis:
        """Analyse `images`, and write their pictures below `root / subdirectory`."""
        futures = {image.name: self._submit_image(image) for image in images}
        try:
            measurements = {name: future.result() for name, future in futures.items()}
        except OSError:  # A full disk is not the photograph's fault, and must not be cached.
            self._submit_image.cache_clear()
            raise
        analyse = partial(
            self._pipeline.analyse_eye, measurements, eye, register=self._register_views
        )
        automatic = analyse()
        analysed = automatic if overrides == NO_OVERRIDES else analyse(overrides)
        grading, clock = analysed.grading, analysed.clock

        directory, pictures = "", {}
        if readable := [image for image in images if image.name in analysed.views]:
            # The directory's name changes whenever its pictures would.
            key = [(i.id, i.path.name, i.marks) for i in readable], self.models, self._software
            directory = f"{subdirectory}/{_hash_key(key, 12)}"
            pictures = _load_or_write_pictures(root / directory, readable, grading)
        view = grading.most_tortuous_view
        return EyeAnalysis(
            **dict(analysed.summary),
            findings=grading.findings,
            sources=dict(grading.sources),
            verdict=overrides,
            automatic=automatic.grading.findings,
            notes=analysed.notes,
            missing_views=analysed.missing_views,
            clock=clock,
            tortuosity=view.vessels.whole.tortuosity if view and view.vessels else None,
            tortuosity_deviations=view.tortuosity_deviations if view else None,
            vessel_reach_dd=max(clock.vessel_reach_dd.values()) if clock else None,
            photographs=tuple(
                _describe_photograph(image, analysed, pictures.get(str(image.id)))
                for image in images
            ),
            montage=pictures.get("montage"),
            pictures=directory,
            models=self.models if images else {},
            software=self._software,
        )

    def prefetch_views(self, images: Sequence[StoredImage]) -> None:
        """Start measuring `images` in the background."""
        for image in images:
            self._submit_image(image)

    def delete_cached_structures(self, path: Path) -> None:
        self._get_cache_path(path).unlink(missing_ok=True)

    def _measure_image(self, image: StoredImage) -> Measurement:
        return self._pipeline.measure_photograph(
            NamedPath(image.path, image.name),
            image.name,
            camera=image.camera,
            marks=image.marks,
            cache_path=self._get_cache_path(image.path),
        )

    def _get_cache_path(self, path: Path) -> Path:
        # The shipped network classifies when the user's own only segments.
        key = path.name, self.models["structures"], self._shipped_digest, self._software
        return self._cache_directory / f"{_hash_key(key, 32)}.npz"


def _hash_key(key: object, length: int) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:length]


def _load_or_write_pictures(
    directory: Path, images: Sequence[StoredImage], grading: EyeGrading
) -> dict[str, PictureFiles]:
    """Return the pictures by image id, and "montage". The index file marks a complete set."""
    index_path = directory / "index.json"
    if index_path.exists():
        return _PICTURE_INDEX.validate_json(index_path.read_bytes())
    directory.mkdir(parents=True, exist_ok=True)
    output_directory = OutputDirectory(directory, resumed=False)
    pictures = {str(image.id): draw_view(grading, index) for index, image in enumerate(images)}
    if montage := draw_montage(grading):
        pictures["montage"] = montage
    files = {stem: each.write_files(output_directory, stem) for stem, each in pictures.items()}
    write_bytes(index_path, _PICTURE_INDEX.dump_json(files))
    return files


def _describe_photograph(
    image: StoredImage, analysed: AnalysedEye, picture: PictureFiles | None
) -> AnalysedPhotograph:
    result, frame = analysed.images[image.name].model_copy(update={"picture": picture}), None
    if picture:
        transform = analysed.views[image.name].placement
        left, top = transform.to_photograph((-0.5, -0.5)) + 0.5
        width, height = np.multiply(picture.size, transform.step)
        frame = left, top, width, height
    return AnalysedPhotograph(id=image.id, marks=image.marks, image=result, frame=frame)
