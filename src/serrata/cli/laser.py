"""`serrata laser plan`, `compare` and `check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from serrata.cli.console import EXIT_FAILURE, show_progress
from serrata.cli.laser_options import add_case_options
from serrata.cli.options import OutOption, OverwriteOption

if TYPE_CHECKING:
    from serrata.laser.case import LaserCase
    from serrata.laser.plan import Plan

app = typer.Typer()

MasksOption = Annotated[bool, typer.Option("--masks", description="Add a PNG per structure.")]
_PATTERNS = (
    "even, dense, random, square, hexagonal, wave, boundary, adaptive-boundary, ordered, "
    "square-island or hexagonal-island."
)


@app.command()
@add_case_options
def plan(
    case: LaserCase,
    out: OutOption,
    pattern: Annotated[str, typer.Option(description=_PATTERNS)] = "even",
    masks: MasksOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Place safe spots in the oedema on a photograph, check them, and write a report."""
    from serrata.laser.pipeline import plan_laser

    _print_summary(plan_laser(case, out, pattern=pattern, masks=masks, overwrite=overwrite), out)


@app.command()
@add_case_options
def compare(case: LaserCase, out: OutOption, overwrite: OverwriteOption = False) -> None:
    """Show every pattern on one eye, side by side with its figures."""
    from serrata.laser.pipeline import compare_patterns

    with show_progress() as progress:
        plans = compare_patterns(case, out, overwrite=overwrite, progress=progress)
    typer.echo(f"{'Pattern':18} Spots  95% of gaps  Check")
    for pattern, result in plans.items():
        check = "passed" if result.check.passed else "FAILED"
        forecast = f"  {result.prognosis.summary}" if result.prognosis else ""
        gap = result.coverage.gap_95_um
        typer.echo(f"{pattern:18} {len(result.spots):5} {gap:9.0f} µm  {check}{forecast}")
    _print_cautions(next(iter(plans.values())))
    typer.echo(f"Report: {out / 'report.html'}")


@app.command()
@add_case_options
def check(
    case: LaserCase,
    spots: Annotated[
        Path, typer.Option(description="An edited plan.json, or a table of centres x, y in pixels.")
    ],
    out: OutOption,
    masks: MasksOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Check an edited or imported plan, and export it only if it passes."""
    from serrata.laser.pipeline import check_plan

    _print_summary(check_plan(case, spots, out, masks=masks, overwrite=overwrite), out)


def _print_summary(result: Plan, out: Path) -> None:
    if not result.check.passed:
        typer.echo("Error: the plan fails its safety check, and was not exported.", err=True)
        for line in [*result.describe_violations(), f"Report: {out / 'report.html'}"]:
            typer.echo(line, err=True)
        raise typer.Exit(EXIT_FAILURE)
    typer.echo(
        f"{result.eye.capitalize()} eye, {result.status}. Spots: {len(result.spots)}. "
        "Safety check: passed."
    )
    if result.prognosis:
        typer.echo(
            "\n".join([f"Prognosis: {result.prognosis.summary}", *result.prognosis.warnings])
        )
    _print_cautions(result)
    typer.echo(f"Report: {out / 'report.html'}")


def _print_cautions(result: Plan) -> None:
    fovea = result.fovea
    prompts = {
        "fovea": f"look at the fovea and confirm it: --fovea {fovea.x:.0f},{fovea.y:.0f}",
        "scars": "mark old scars with --scars, or say --no-scars",
    }
    for line in [
        *(f"A draft until you {prompts[name]}" for name in result.to_confirm),
        *result.notes,
    ]:
        typer.echo(line)
