"""Compare and study simulated laser treatments with the real commands."""

from collections.abc import Sequence
from pathlib import Path

from serrata.io.outputs import acquire_output_directory, write_csv
from serrata.jobs import ProgressCallback, ignore_progress
from serrata.laser.prognosis.feature_comparison import laser_features
from serrata.laser.prognosis.pipeline import laser_study
from serrata.laser.prognosis.study import LaserStudy
from serrata.synthetic.laser_cohort import SimulatedTreatment, simulate_treatments

OUTCOMES, SPOTS = "simulated-outcomes.csv", "simulated-spots.csv"


def write_prognosis_demo(
    out: Path, *, overwrite: bool = False, progress: ProgressCallback = ignore_progress
) -> LaserStudy:
    """Write the two simulated tables, and the results in `features` and `study`."""
    output = acquire_output_directory(
        out, "demo prognosis", overwrite=overwrite, writes=(OUTCOMES, SPOTS)
    )
    outcomes, spots = output.register_file(OUTCOMES), output.register_file(SPOTS)
    if not (output.resumed and outcomes.exists() and spots.exists()):
        write_simulated_tables(outcomes, spots, simulate_treatments(72, 45))
    laser_features(spots, out / "features", overwrite=overwrite, progress=progress)
    return laser_study(
        outcomes,
        out / "study",
        spots=spots,
        empirical=("count", "nearest_median", "nearest_sd"),
        trees=15,
        overwrite=overwrite,
        progress=progress,
    )


def write_simulated_tables(outcomes: Path, spots: Path, eyes: Sequence[SimulatedTreatment]) -> None:
    measures = ["letters_before", "letters_after", "thickness_before", "thickness_after"]
    write_csv(
        outcomes,
        ["patient", "eye", *measures, "simulated"],
        ([eye.patient, eye.eye, *eye.letters, *eye.thickness_um, "yes"] for eye in eyes),
    )
    write_csv(
        spots,
        ["patient", "eye", "group", "x_um", "y_um", "simulated"],
        ([eye.patient, eye.eye, eye.group, *xy, "yes"] for eye in eyes for xy in eye.points_um),
    )
