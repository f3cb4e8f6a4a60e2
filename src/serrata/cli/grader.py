"""`serrata train grader`."""

from pathlib import Path
from typing import Annotated

import typer

from serrata.cli.console import print_message, show_progress
from serrata.cli.options import DeviceOption, OutOption, OverwriteOption, SeedOption
from serrata.errors import InputError


def grader(
    data: Annotated[
        Path, typer.Argument(description="Class folders, a table or a published data set.")
    ],
    task: Annotated[str, typer.Option(description="plus, stage, treatable, a-rop, rop or other.")],
    out: OutOption = Path("grader"),
    label: Annotated[str | None, typer.Option(description="The table's column of labels.")] = None,
    mapping: Annotated[
        list[str] | None,
        typer.Option(
            "--map", description="LABEL=CLASS, or LABEL= to leave it out. May be repeated."
        ),
    ] = None,
    focus: Annotated[
        str | None,
        typer.Option(description="field, disc, ridge, canny or window.", show_default="the task's"),
    ] = None,
    folds: Annotated[int, typer.Option(description="Stratified, and grouped by infant.")] = 10,
    epochs: Annotated[int, typer.Option(description="Passes over the photographs.")] = 50,
    rate: Annotated[float, typer.Option(description="The peak learning rate.")] = 0.001,
    frozen_stages: Annotated[
        int, typer.Option("--freeze", description="Early stages, 0-4, left as they are: faster.")
    ] = 0,
    weights: Annotated[str, typer.Option(description="imagenet, random or a file.")] = "imagenet",
    drawn: Annotated[
        bool, typer.Option("--drawn", description="These are drawings, not eyes.")
    ] = False,
    credit: Annotated[
        str | None, typer.Option(description="Whose data it is, for the card.")
    ] = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    overwrite: OverwriteOption = False,
) -> None:
    """Train a grader of plus, stage, type or any label. Run it again to resume."""
    from serrata.training.pipelines.grader import REPORT, train_grader

    with show_progress() as progress:
        card = train_grader(
            data,
            out,
            task=task,
            label=label,
            mapping=dict(map(_parse_mapping, mapping or [])),
            focus=focus,
            folds=folds,
            epochs=epochs,
            rate=rate,
            frozen_stages=frozen_stages,
            weights=weights,
            drawn=drawn,
            credit=credit,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=progress,
            warn=lambda text: print_message(f"Warning: {text}", err=True, fg="yellow"),
        )
    typer.echo("\n".join(card.format_summary()))
    typer.echo(f"Wrote the grader to {out}. Its figures are in {out / REPORT}.")


def _parse_mapping(text: str) -> tuple[str, str]:
    label, equals, name = text.rpartition("=")
    if not (equals and label):
        raise InputError(f'--map is {text!r}; write it as LABEL=CLASS, as in "Stage 3 ROP=type 1".')
    return label.strip(), name.strip()
