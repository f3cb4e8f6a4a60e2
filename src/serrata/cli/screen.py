"""`serrata screen`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from serrata.cli.console import EXIT_PARTIAL_FAILURE, show_progress
from serrata.cli.options import (
    DeviceOption,
    DiscFitOption,
    OutOption,
    OverwriteOption,
    StructuresOption,
)

if TYPE_CHECKING:
    from serrata.rop.screening.results import Screening

_MAX_ERRORS_SHOWN = 10


def screen(
    paths: Annotated[
        list[Path], typer.Argument(description="Photographs, directories, or tables of them.")
    ],
    out: OutOption,
    masks: Annotated[bool, typer.Option("--masks", description="Add a PNG per structure.")] = False,
    dicom: Annotated[
        bool,
        typer.Option("--dicom", description="Add overlays, masks and findings as DICOM objects."),
    ] = False,
    jobs: Annotated[int | None, typer.Option(description="Cores to use; all by default.")] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", description="A Dask scheduler to do the work.")
    ] = None,
    device: DeviceOption = "auto",
    guideline: Annotated[
        str,
        typer.Option(
            description="aap, uk, china, india, turkey, zone-paper, or a .toml file of your own."
        ),
    ] = "aap",
    corrections: Annotated[
        Path | None, typer.Option(description="A table of a clinician's findings or marked points.")
    ] = None,
    models: Annotated[
        Path | None, typer.Option(description="A directory of graders from `train grader`.")
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(description="How names give the eye, as in '{infant}/{date}/{eye}_*'."),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(description="How to read 01/02/2026.")
    ] = None,
    structures: StructuresOption = None,
    disc_fit: DiscFitOption = "area",
    fovea_dd: Annotated[
        float,
        typer.Option(description="Disc diameters from disc to fovea, where it is not marked."),
    ] = 3.0,
    overwrite: OverwriteOption = False,
) -> None:
    """Screen infant photographs for ROP, and write a report with the most urgent eye first."""
    from serrata.rop.screening.pipeline import screen

    with show_progress() as progress:
        results = screen(
            paths,
            out,
            masks=masks,
            dicom=dicom,
            jobs=jobs,
            cluster=cluster,
            device=device,
            guideline=guideline,
            corrections=corrections,
            models=models,
            pattern=pattern,
            date_order=date_order,
            structures=structures,
            disc_fit=disc_fit,
            fovea_dd=fovea_dd,
            overwrite=overwrite,
            progress=progress,
        )
    _print_summary(results, out)


def _print_summary(results: Screening, out: Path) -> None:
    statuses = Counter(image.status for image in results.images)
    for title, counts in (("Photographs", statuses), ("Eyes", results.action_counts)):
        typer.echo(f"{title}: " + ", ".join(f"{count} {name}" for name, count in counts.items()))
    if overdue_count := results.overdue_count:
        typer.echo(f"Overdue eyes: {overdue_count}")
    if superseded_count := results.superseded_count:
        typer.echo(f"Results superseded by a later visit, and not counted: {superseded_count}")
    typer.echo(f"Report: {out / 'report.html'}")
    for image in results.unread[:_MAX_ERRORS_SHOWN]:
        typer.echo(f"Not read: {image.reason}", err=True)
    for failure in results.dicom_failures[:_MAX_ERRORS_SHOWN]:
        typer.echo(f"DICOM not written for {failure}", err=True)
    if results.unread or results.dicom_failures or results.bad_row_count:
        raise typer.Exit(EXIT_PARTIAL_FAILURE)
