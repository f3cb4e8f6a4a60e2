"""Screen a few synthetic eyes with the real pipeline."""

from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from serrata.io.outputs import OutputDirectory, acquire_output_directory, write_bytes, write_csv
from serrata.jobs import ProgressCallback, ignore_progress
from serrata.rop.screening.pipeline import screen
from serrata.rop.screening.result_files import RESULTS_FILE
from serrata.rop.screening.results import Screening
from serrata.synthetic import VIEWS, encode_synthetic_image, generate_retina, render_photograph

_PHOTOGRAPHS, _TABLE, _CORRECTIONS = "drawn", "drawn.csv", "corrections.csv"
_BLURRED_INFANT = "Drawn F"
_DEMO_EYES: list[tuple[str, str, dict[str, Any], tuple[str, ...]]] = [
    ("Drawn A", "right", {"stage": 3, "border_dd": 5.5, "tortuosity": 1}, tuple(VIEWS)),
    ("Drawn B", "left", {"a_rop": True}, ("disc", "temporal")),
    ("Drawn C", "right", {"stage": 2, "border_dd": 7}, ("disc", "temporal", "superior")),
    ("Drawn C", "left", {"stage": 1, "border_dd": 11}, tuple(VIEWS)),
    ("Drawn D", "right", {"border_dd": 14}, tuple(VIEWS)),
    ("Drawn D", "left", {"border_dd": 14}, ("disc",)),
    ("Drawn E", "right", {"border_dd": 13}, ("nasal",)),
    (_BLURRED_INFANT, "left", {}, ("disc",)),
]


def write_screening_demo(
    out: Path, *, overwrite: bool = False, progress: ProgressCallback = ignore_progress
) -> Screening:
    """Write the photographs, their table, a table of corrections, and the `results`."""
    writes = _PHOTOGRAPHS, _TABLE, _CORRECTIONS
    output = acquire_output_directory(out, "screening demo", overwrite=overwrite, writes=writes)
    _write_photographs(output)
    corrections = [["infant", "eye", "stage", "plus"], ["Drawn A", "right", "3", "plus"]]
    write_csv(output.register_file(_CORRECTIONS), corrections[0], corrections[1:])
    return screen(
        out / _TABLE,
        out / "results",
        corrections=out / _CORRECTIONS,
        drawn=True,
        overwrite=overwrite or (output.resumed and _contains_demo_results(out / "results")),
        progress=progress,
    )


def _contains_demo_results(directory: Path) -> bool:
    results = directory / RESULTS_FILE
    return not results.exists() or Screening.model_validate_json(results.read_bytes()).drawn


def _write_photographs(output: OutputDirectory) -> None:
    rows = []
    for seed, (infant, eye, disease, views) in enumerate(_DEMO_EYES):
        retina = generate_retina(seed=seed, eye=eye, **disease)
        for index, view in enumerate(views):
            pixels = render_photograph(retina, view, seed=index, rotation_degrees=3 * index).pixels
            if infant == _BLURRED_INFANT:
                pixels = np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(5)))
            name = f"{_PHOTOGRAPHS}/{infant[-1]}-{eye}-{view}.jpg"
            write_bytes(output.register_file(name), encode_synthetic_image(pixels))
            rows.append((name, infant, eye, date.today()))
    write_csv(output.register_file(_TABLE), ["image", "infant", "eye", "date"], rows)
