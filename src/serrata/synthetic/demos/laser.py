"""Plan laser on scikit-image's bundled CC0 photograph of a healthy retina, with made-up oedema."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from serrata.io.outputs import acquire_output_directory, write_bytes, write_csv
from serrata.jobs import ProgressCallback, ignore_progress
from serrata.laser.case import LaserCase
from serrata.laser.framing import build_frame
from serrata.laser.pipeline import compare_patterns, plan_laser
from serrata.laser.plan import Plan
from serrata.vision.macula import find_anatomy

_PHOTOGRAPH, _OEDEMA = "retina.jpg", "made-up-oedema.csv"


def write_laser_demo(
    out: Path, *, overwrite: bool = False, progress: ProgressCallback = ignore_progress
) -> Plan:
    """Write the photograph, the oedema's outline, and the results in `plan` and `compare`."""
    output = acquire_output_directory(
        out, "laser demo", overwrite=overwrite, writes=(_PHOTOGRAPH, _OEDEMA)
    )
    case = LaserCase(out / _PHOTOGRAPH, out / _OEDEMA, no_scars=True, demonstration=True)
    # Rewriting the inputs would change the job's fingerprint.
    if not (output.resumed and all(path.exists() for path in case.files)):
        photograph = output.register_file(_PHOTOGRAPH)
        write_bytes(photograph, (files("skimage.data") / _PHOTOGRAPH).read_bytes())
        frame = build_frame(find_anatomy(photograph))
        angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
        radii = 2100 + 250 * np.sin(3 * angles) + 120 * np.cos(5 * angles)
        outline_um = np.column_stack([900 + radii * np.cos(angles), radii * np.sin(angles) - 400])
        outline = frame.to_px(outline_um * (frame.temporal_sign, 1)).round().astype(int)
        write_csv(output.register_file(_OEDEMA), ["x", "y"], outline.tolist())
    compare_patterns(case, out / "compare", overwrite=overwrite, progress=progress)
    return plan_laser(case, out / "plan", overwrite=overwrite)
