"""A screening's eyes and photographs as tables, for CSV files and DataFrames."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import Any, Literal

from serrata.rop.findings import OPTIONAL_FINDINGS
from serrata.vision.classifier import GRADES

_IMAGE_COLUMNS = """
    file status reason camera rop rop_score disc.x disc.y disc.diameter_px disc.source ridge.zone
    ridge.distance_dd vessel_reach_dd tortuosity tortuosity_deviations calibre_dd grade
    laterality vascular_severity duplicate_of"""
_EYE_COLUMNS = """
    infant eye date action within_days latest_days due_date latest_date rule zone stage plus a_rop
    type coverage missing_views treatment treatment_date referral_warranted icd10 unknowns notes
    citation files grade grade_probability severity_score vascular_severity most_likely.zone
    most_likely.stage most_likely.plus most_likely.type disease_seen laser_scars wrong_side_files
    retake_within_days retake_date superseded_on overdue_days severity_change compared_with_date"""
_PROBABILITY_COLUMNS = {"probability_" + re.sub(r"\W", "_", name.lower()): name for name in GRADES}


def tabulate_results(
    kind: Literal["eyes", "images"], results: Iterable[object]
) -> tuple[list[str], Iterable[list[object]]]:
    """Return the header and rows of `results`. Cells are built-in values, or lists of text."""
    columns = [*_EYE_COLUMNS.split(), *OPTIONAL_FINDINGS]
    if kind == "images":
        columns = [*_IMAGE_COLUMNS.split(), *_PROBABILITY_COLUMNS]
    rows = ([_get_cell(result, column) for column in columns] for result in results)
    return [column.replace(".", "_") for column in columns], rows


def _get_cell(value: Any, column: str) -> object:
    if grade := _PROBABILITY_COLUMNS.get(column):
        return value.grade_probabilities and value.grade_probabilities[grade]
    for name in column.split("."):
        value = value and getattr(value, name)
    if isinstance(value, tuple):
        return [*map(str, value)]
    return value.value if isinstance(value, Enum) else value
