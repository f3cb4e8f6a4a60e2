"""`serrata train` and `serrata evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from serrata.cli.console import show_progress
from serrata.cli.options import (
    DeviceOption,
    DiscFitOption,
    OutOption,
    OverwriteOption,
    SeedOption,
    StructuresOption,
)

Manifest = Annotated[Path, typer.Argument(description="A table of photographs and their labels.")]
DiscLabels = Annotated[
    Path | None, typer.Option(description="A table that adds disc_visible, disc_x and disc_y.")
]
Workers = Annotated[int, typer.Option(description="Processes that prepare training samples.")]
Credit = Annotated[str | None, typer.Option(description="Whose data it is, for the card.")]


def structures(
    manifest: Manifest,
    out: OutOption = Path("structures"),
    disc_labels: DiscLabels = None,
    graded: Annotated[
        Path | None,
        typer.Option(
            description="Graded infant photographs without masks, to add by self-training."
        ),
    ] = None,
    start_from: Annotated[
        Path | None,
        typer.Option(description="The --out of an earlier run, to go on from its weights."),
    ] = None,
    weights: Annotated[
        str,
        typer.Option(description="The adult fovea's start: imagenet, random or a file."),
    ] = "imagenet",
    steps: Annotated[int, typer.Option(description="Batches of eight crops.")] = 13_000,
    validation_share: Annotated[
        float, typer.Option(description="The share of groups held out.")
    ] = 0.15,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    workers: Workers = 1,
    credit: Credit = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Train the infant or the adult networks, as the labels say. Run it again to resume."""
    from serrata.training.pipelines.structures import train_structures

    with show_progress() as progress:
        model = train_structures(
            manifest,
            out,
            disc_labels=disc_labels,
            graded=graded,
            start_from=start_from,
            weights=weights,
            steps=steps,
            validation_share=validation_share,
            seed=seed,
            device=device,
            workers=workers,
            credit=credit,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(f"Wrote {model}, and its card.")


def train_classifier(
    data: Annotated[
        Path,
        typer.Argument(description="A table of image, label and infant, or the ROP-VL download."),
    ],
    out: OutOption = Path("classifier"),
    extra: Annotated[
        Path | None,
        typer.Option(description="A manifest of infants labelled only by rop or ridge_mask."),
    ] = None,
    adults: Annotated[
        Path | None,
        typer.Option(description="A manifest of adult photographs, to learn to refuse them."),
    ] = None,
    structures: StructuresOption = None,
    crop_steps: Annotated[int, typer.Option(description="Batches of 16 crops.")] = 2500,
    field_steps: Annotated[
        int, typer.Option(description="Then, batches of 12 whole photographs.")
    ] = 500,
    weights: Annotated[str, typer.Option(description="imagenet, random or a file.")] = "imagenet",
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    workers: Workers = 1,
    credit: Credit = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Train the network that grades stage, A-ROP and laser scars. Run it again to resume."""
    import serrata

    with show_progress() as progress:
        model = serrata.train_classifier(
            data,
            out,
            extra=extra,
            adults=adults,
            structures=structures,
            crop_steps=crop_steps,
            field_steps=field_steps,
            weights=weights,
            seed=seed,
            device=device,
            workers=workers,
            credit=credit,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(f"Wrote {model}, and its card.")


def evaluate(
    manifest: Manifest,
    out: OutOption = Path("evaluation"),
    split: Annotated[str, typer.Option(description="test, validation or train.")] = "test",
    structures: StructuresOption = None,
    disc_fit: DiscFitOption = "area",
    overwrite: OverwriteOption = False,
) -> None:
    """Measure the infant or adult networks against labelled photographs; show the worst cases."""
    from serrata.training.evaluation.infant import evaluate

    with show_progress() as progress:
        evaluation = evaluate(
            manifest,
            out,
            split=split,
            structures=structures,
            disc_fit=disc_fit,
            overwrite=overwrite,
            progress=progress,
        )
    names, *cameras = zip(*evaluation.make_table(), strict=True)
    for camera, *values in cameras:
        typer.echo(f"Camera: {camera}")
        for name, value in zip(names[1:], values, strict=True):
            if value:
                typer.echo(f"  {name:36}{value}")
    typer.echo(f"Report: {out / 'report.html'}")
