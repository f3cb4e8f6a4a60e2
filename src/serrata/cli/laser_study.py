"""`serrata laser features` and `serrata laser study`."""

from pathlib import Path
from typing import Annotated

import typer

from serrata.cli.console import EXIT_PARTIAL_FAILURE, print_message, show_progress
from serrata.cli.options import OutOption, OverwriteOption, SeedOption

app = typer.Typer()

_MAX_MESSAGES = 10
ScaleOption = Annotated[
    float | None, typer.Option(description="Microns per pixel, for spots in pixels.")
]


@app.command()
def features(
    paths: Annotated[
        list[Path],
        typer.Argument(description="Tables of spot centres, plan.json files, or directories."),
    ],
    out: OutOption = Path("features"),
    by: Annotated[
        str | None,
        typer.Option(description="The column of groups to compare.", show_default="group"),
    ] = None,
    um_per_px: ScaleOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure the 29 features of plans, and compare groups of plans."""
    from serrata.laser.prognosis.feature_comparison import laser_features
    from serrata.laser.prognosis.feature_report import REPORT, format_headline

    with show_progress() as progress:
        comparison = laser_features(
            paths, out, by=by, um_per_px=um_per_px, overwrite=overwrite, progress=progress
        )
    typer.echo(f"{'Simulated plans' if comparison.simulated else 'Plans'}: {len(comparison.plans)}")
    typer.echo(f"{format_headline(comparison)}\nReport: {out / REPORT}")
    for reason in comparison.unread[:_MAX_MESSAGES]:
        print_message(f"Not read: {reason}", err=True)
    if comparison.unread:
        raise typer.Exit(EXIT_PARTIAL_FAILURE)


@app.command()
def study(
    table: Annotated[
        Path,
        typer.Argument(
            description="A row per eye: patient, acuity and thickness before and after."
        ),
    ],
    out: OutOption = Path("laser-study"),
    spots: Annotated[
        Path | None, typer.Option(description="Every eye's spots: patient, eye, x_um, y_um.")
    ] = None,
    acuity: Annotated[
        str | None,
        typer.Option(
            description="snellen, decimal, logmar or letters.", show_default="the columns'"
        ),
    ] = None,
    um_per_px: ScaleOption = None,
    empirical: Annotated[
        str, typer.Option(description="Features of your own choice, as in count,nearest_sd.")
    ] = "",
    feature_set: Annotated[
        str | None,
        typer.Option(
            "--features", description="The set to save, as in comb-6.", show_default="the best"
        ),
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(description="Save bayes, tree or forest.", show_default="the best")
    ] = None,
    simulated: Annotated[
        bool,
        typer.Option(
            "--simulated", description="These outcomes are synthetic; label every output."
        ),
    ] = False,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Learn from treated eyes which plans have a safe outcome, and save a model."""
    from serrata.laser.prognosis.pipeline import laser_study
    from serrata.laser.prognosis.report import REPORT, format_summary
    from serrata.stats.model_files import MODEL_FILE

    with show_progress() as progress:
        result = laser_study(
            table,
            out,
            spots=spots,
            acuity=acuity and acuity.lower(),
            um_per_px=um_per_px,
            empirical=empirical.lower().replace(",", " ").split(),
            feature_set=feature_set and feature_set.lower().replace("_", "-"),
            classifier=classifier and classifier.lower(),
            simulated=simulated,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(
        "\n".join(
            [*format_summary(result), f"Report: {out / REPORT}", f"Model: {out / MODEL_FILE}"]
        )
    )
    if result.left_out:
        typer.echo(f"Rows left out: {len(result.left_out)}", err=True)
        typer.echo("\n".join(f"  {reason}" for reason in result.left_out[:_MAX_MESSAGES]), err=True)
