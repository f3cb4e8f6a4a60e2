"""Check the photographs of a table's eyes, and extract features and measurements from them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import BaseModel

from serrata.errors import InputError
from serrata.io.opening import compute_digest
from serrata.io.photographs import read_photograph
from serrata.io.tables import TableRow, raise_table_problems
from serrata.jobs import ProgressCallback, map_in_threads
from serrata.reactivation.columns import FactorColumn, FactorMatrix
from serrata.reactivation.eyes import CohortEyes
from serrata.reactivation.factors import ColumnKind
from serrata.reactivation.layout import ColumnLayout
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.image import measure_view
from serrata.rop.findings import Eye
from serrata.vision.dihedral import stack_dihedral_views
from serrata.vision.field import read_canvas
from serrata.vision.inference import OnnxModel
from serrata.vision.preparation import GraderImage, apply_clahe
from serrata.vision.structures import load_shipped_model, segment_canvas

type PhotographsByEye = Sequence[Sequence[Path]]

MEASUREMENTS = tuple(
    FactorColumn(
        name=f"measured {name}", label=f"Measured {name}", kind=ColumnKind.NUMBER, unit=unit
    )
    for name, unit in [("tortuosity", "SD"), ("ridge distance", "DD"), ("vessel reach", "DD")]
)
"""Their names have spaces, so they cannot collide with a table's columns."""


class BackboneSettings(BaseModel, frozen=True):
    format: Literal[1] = 1
    kind: Literal["reactivation backbone"] = "reactivation backbone"
    side_px: int


def read_network_input(path: Path, side_px: int) -> GraderImage:
    """Read the field of view, padded to a square, without captions that could leak the outcome."""
    enhanced = apply_clahe(read_canvas(path))
    surround = tuple(enhanced[0, 0].tolist())
    return np.asarray(ImageOps.pad(Image.fromarray(enhanced), (side_px, side_px), color=surround))


def measure_eye(paths: Sequence[Path], side: str | None) -> list[float]:
    """Return the `MEASUREMENTS`, with NaN for what the photographs do not show.

    They are the worst tortuosity, the nearest ridge and the mean reach over the clock hours.
    """
    model = load_shipped_model()
    views = [
        measure_view(
            segment_canvas(read_canvas(path), model), model.settings, joinable=len(paths) > 1
        )
        for path in paths
    ]
    coverage = grade_eye(views, Eye.parse_or_none(side)).hour_coverage
    deviations = [view.tortuosity_deviations for view in views if view.vessels]
    ridge, reach = (
        (coverage.ridge_dd.values(), coverage.reach_dd.values()) if coverage else ((), ())
    )
    return [
        max((value for value in deviations if value is not None), default=np.nan),
        min(ridge, default=np.nan),
        sum(reach) / len(reach) if reach else np.nan,
    ]


def read_row_photographs(row: TableRow, layout: ColumnLayout) -> dict[str, Path] | InputError:
    """Return the row's photographs by the hash of their pixels, or the error that prevents it."""
    try:
        return {
            compute_digest(read_photograph(path, min_size_px=1).pixels): path
            for path in layout.find_photographs(row)
        }
    except InputError as error:
        return error


def check_photographs(
    eyes: CohortEyes, layout: ColumnLayout, progress: ProgressCallback
) -> PhotographsByEye:
    """List each eye's photographs. One error names all that are missing, unreadable or shared."""
    read = partial(read_row_photographs, layout=layout)
    results = map_in_threads(read, eyes.rows, "Checking photographs", progress)
    problems, photographs = [], []
    owners: dict[str, tuple[str, Path]] = {}
    for infant, result in zip(eyes.infants, results, strict=True):
        if isinstance(result, InputError):
            problems.append(str(result))
            continue
        photographs.append([*result.values()])
        for digest, path in result.items():
            owner, first = owners.setdefault(digest, (infant, path))
            if owner != infant:
                problems.append(f"{first} ({owner!r}) and {path} ({infant!r}) are one photograph.")
    raise_table_problems(problems, "Correct these, or set `images` to none to use the table alone.")
    return photographs


def measure_eyes(
    photographs: PhotographsByEye, sides: Sequence[str | None], progress: ProgressCallback
) -> FactorMatrix:
    eyes = list(zip(photographs, sides, strict=True))
    return np.array(map_in_threads(lambda eye: measure_eye(*eye), eyes, "Measuring", progress))


def extract_eye_features(
    backbone: OnnxModel[BackboneSettings], paths: Sequence[Path]
) -> NDArray[np.float32]:
    """Return a row of features for each dihedral view of each photograph."""
    images = (read_network_input(path, backbone.settings.side_px) for path in paths)
    return np.stack([backbone(view) for image in images for view in stack_dihedral_views(image)])
