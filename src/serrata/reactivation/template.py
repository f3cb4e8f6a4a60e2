"""The workbook to fill in: the paper's factors, with units and allowed values."""

from pathlib import Path

from serrata.errors import InputError
from serrata.io.workbooks import ColumnValidation, OutputWorksheet, write_workbook
from serrata.reactivation import factors
from serrata.reactivation.factors import FACTORS, NO_YES, ColumnKind, RiskFactor

_LEADING_COLUMNS = {
    factors.INFANT: ColumnValidation(
        "Any id, the same for both eyes. One row for each eye.", is_text=True
    ),
    factors.EYE: ColumnValidation("right or left", ("right", "left")),
    factors.TREATMENT_DATE: ColumnValidation("The day of the first injection, as 2026-12-31."),
}
_TRAILING_COLUMNS = {
    factors.OUTCOME: ColumnValidation(
        "yes if the ROP reactivated, else no. Empty for a new eye.", NO_YES
    ),
    factors.FOLLOW_UP: ColumnValidation(
        "Months from the injection to the last examination. An eye with no reactivation and "
        "under 6 months is left out.",
        limits=(0, 240),
    ),
    factors.PHOTOGRAPHS: ColumnValidation(
        "Optional. Files or a folder from before the injection, separated by semicolons and "
        "relative to this workbook.",
        is_text=True,
    ),
}


def write_reactivation_template(path: str | Path, *, overwrite: bool = False) -> None:
    """Write an empty workbook with the paper's factors, their units and allowed values.

    Args:
        path: The workbook to write, ending in .xlsx.
        overwrite: Whether to replace an existing file.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as directory:
        ...     write_reactivation_template(f"{directory}/eyes.xlsx")
    """
    if (path := Path(path)).suffix.lower() != ".xlsx":
        raise InputError(f"The template is a workbook, so {path} must end in .xlsx.", path=path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another path, or set `overwrite`.", path=path)
    write_workbook(path, build_template())


def build_template() -> list[OutputWorksheet]:
    entries = _LEADING_COLUMNS | {f.name: _make_validation(f) for f in FACTORS} | _TRAILING_COLUMNS
    guide = [
        *([name, "Eye", "", "", entry.hint] for name, entry in _LEADING_COLUMNS.items()),
        *([f.name, f.group, f.label, f.unit, _describe_allowed_values(f)] for f in FACTORS),
        *([name, "Outcome", "", "", entry.hint] for name, entry in _TRAILING_COLUMNS.items()),
    ]
    return [
        OutputWorksheet("Eyes", list(entries), entries=entries),
        OutputWorksheet("Guide", ["Column", "Group", "Meaning", "Unit", "Allowed values"], guide),
    ]


def _describe_allowed_values(factor: RiskFactor) -> str:
    allowed = "{:g} to {:g}".format(*factor.limits) if factor.limits else ", ".join(factor.levels)
    example = ", as 27+3 or decimal weeks" if factor.kind is ColumnKind.WEEKS else ""
    later = " A predictor only with --keep." if factor.after_treatment else ""
    return f"{allowed}{example}; empty if unknown.{later}"


def _make_validation(factor: RiskFactor) -> ColumnValidation:
    title = ", ".join(filter(None, [factor.label, factor.unit]))
    hint = f"{title}: {_describe_allowed_values(factor)}"
    if factor.kind is ColumnKind.WEEKS:
        return ColumnValidation(hint, is_text=True)
    return ColumnValidation(hint, factor.levels, factor.limits)
