"""Study a simulated cohort with the real pipeline, then apply the model to new infants."""

from collections.abc import Sequence
from pathlib import Path

from serrata.io.outputs import acquire_output_directory, write_csv
from serrata.jobs import ProgressCallback, ignore_progress
from serrata.reactivation.factors import FOLLOW_UP, OUTCOME
from serrata.reactivation.pipeline import study_reactivation
from serrata.reactivation.prediction import predict_reactivation
from serrata.reactivation.study import ReactivationStudy
from serrata.synthetic.cohort import SimulatedEye, simulate_cohort

_COHORT, _NEW_EYES = "simulated-cohort.csv", "simulated-new-eyes.csv"
_INFANT_COUNT = 90


def write_reactivation_demo(
    out: Path, *, overwrite: bool = False, progress: ProgressCallback = ignore_progress
) -> ReactivationStudy:
    """Write the two simulated tables, and the results in `study` and `risks`."""
    tables = _COHORT, _NEW_EYES
    output = acquire_output_directory(out, "reactivation demo", overwrite=overwrite, writes=tables)
    eyes = simulate_cohort(_INFANT_COUNT + 3, table_signal=2)
    new_eyes = eyes[2 * _INFANT_COUNT :]
    # Rewriting the tables would change the job's fingerprint.
    if not output.register_file(_COHORT).exists():
        write_simulated_cohort(output.register_file(_COHORT), eyes[: 2 * _INFANT_COUNT])
    if not output.register_file(_NEW_EYES).exists():
        write_simulated_cohort(
            output.register_file(_NEW_EYES), new_eyes, without=(OUTCOME, FOLLOW_UP)
        )
    study = study_reactivation(out / _COHORT, out / "study", overwrite=overwrite, progress=progress)
    predict_reactivation(out / "study", out / _NEW_EYES, out / "risks", overwrite=overwrite)
    return study


def write_simulated_cohort(
    path: Path, eyes: Sequence[SimulatedEye], without: Sequence[str] = ()
) -> None:
    header = [name for name in eyes[0].cells if name not in without]
    write_csv(path, header, ([eye.cells[name] for name in header] for eye in eyes))
