import re
import subprocess
import sys

from serrata.errors import label_parameters
from serrata.io.outputs import write_csv
from serrata.io.tables import read_table
from serrata.reactivation.cohort import read_cohort
from serrata.reactivation.eyes import OutcomeDefinition
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.report import format_study, list_cautions
from serrata.reactivation.study import ReactivationStudy
from serrata.synthetic.cohort import simulate_cohort

PROGRESS_LINE = re.compile(r"[\w ]+: \d+ of \d+")


def test_the_study_command_prints_only_its_own_messages(tmp_path):
    """A subprocess also shows import-time warnings and the output of native libraries."""
    table, output_directory = tmp_path / "eyes.csv", tmp_path / "out"
    rows = [eye.cells | {"follow_up_months": "8"} for eye in simulate_cohort(40, table_signal=2.5)]
    write_csv(table, list(rows[0]), (row.values() for row in rows))
    command = sys.executable, "-m", "serrata", "reactivation", "study", table
    process = subprocess.run(
        [*command, "--out", output_directory], capture_output=True, text=True, check=True
    )

    study = ReactivationStudy.model_validate_json((output_directory / "study.json").read_bytes())
    messages = [line for line in process.stderr.splitlines() if not PROGRESS_LINE.fullmatch(line)]
    assert messages == [f"Warning: {text}" for text in list_cautions(study)]
    cohort = read_cohort(read_table(table), ColumnLayout(), OutcomeDefinition("reactivation"))
    expected = [*cohort.format_summary(), *format_study(study)]
    expected.append(f"Wrote {output_directory / 'report.html'}.\n")
    assert process.stdout == label_parameters("\n".join(expected), {"types": "--type"})
