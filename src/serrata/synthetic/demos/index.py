"""An example of every report, each made by the real pipeline."""

from pathlib import Path

from serrata.io.outputs import acquire_output_directory
from serrata.jobs import ProgressCallback, ignore_progress
from serrata.reporting.pages import write_page
from serrata.synthetic.demos.laser import write_laser_demo
from serrata.synthetic.demos.prognosis import write_prognosis_demo
from serrata.synthetic.demos.reactivation import write_reactivation_demo
from serrata.synthetic.demos.screening import write_screening_demo

_INDEX = "index.html"
_DEMO_WRITERS = {
    "screening": write_screening_demo,
    "laser": write_laser_demo,
    "prognosis": write_prognosis_demo,
    "reactivation": write_reactivation_demo,
}


def write_demo(
    out: Path, *, overwrite: bool = False, progress: ProgressCallback = ignore_progress
) -> Path:
    """Write every example report beside its inputs, and return the page that links to them."""
    output = acquire_output_directory(out, "demo", overwrite=overwrite, writes=[_INDEX])
    for name, write_part in _DEMO_WRITERS.items():
        write_part(out / name, overwrite=overwrite, progress=progress)
    write_page(output.register_file(_INDEX), "synthetic/demos/templates/demo.html")
    return out / _INDEX
