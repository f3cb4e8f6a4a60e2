"""`serrata reactivation`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from serrata.cli.console import EXIT_FAILURE, EXIT_PARTIAL_FAILURE, print_message, show_progress
from serrata.cli.options import OutOption, OverwriteOption, SeedOption
from serrata.errors import InputError

app = typer.Typer(
    description="Study and predict reactivation of ROP after anti-VEGF.", no_args_is_help=True
)


def _make_column_option(description: str, *names: str) -> Any:
    return typer.Option(
        *names, description=description, metavar="COLUMN", rich_help_panel="Columns"
    )


def _make_image_option(description: str, **options: Any) -> Any:
    return typer.Option(description=description, rich_help_panel="Photographs", **options)


InfantOption = Annotated[
    str | None, _make_column_option("The infant's id. Found by its header if usual.", "--id")
]
PhotographsOption = Annotated[
    str | None, _make_column_option("Each eye's files or directory, separated by semicolons.")
]
TreatmentDateOption = Annotated[str | None, _make_column_option("The day of the injection.")]
DateOrderOption = Annotated[
    str | None, typer.Option(description="dmy, mdy or ymd, for dates like 01/02/26.")
]


@app.command()
def template(
    out: Annotated[Path, typer.Option(description="The workbook to write.")] = Path(
        "reactivation.xlsx"
    ),
    overwrite: OverwriteOption = False,
) -> None:
    """Write a workbook to fill in, with the paper's factors, units and allowed values."""
    from serrata.reactivation.template import write_reactivation_template

    write_reactivation_template(out, overwrite=overwrite)
    typer.echo(f"Wrote {out}. Fill in a row per eye, then run: serrata reactivation study {out}")


@app.command()
def study(
    table: Annotated[
        Path, typer.Argument(description="A workbook or CSV file, with a row per eye.")
    ],
    out: OutOption = Path("reactivation-study"),
    outcome: Annotated[
        str, _make_column_option("What is to be predicted: yes or no, 1 or 0.")
    ] = "reactivation",
    event: Annotated[
        str | None, typer.Option(description="The outcome's value for an event.")
    ] = None,
    infant: InfantOption = None,
    eye: Annotated[str | None, _make_column_option("Right or left.")] = None,
    follow_up: Annotated[
        str | None, _make_column_option("Its length, or the last visit's date.")
    ] = None,
    follow_up_unit: Annotated[
        str | None, typer.Option(description="months, weeks or days.")
    ] = None,
    treatment_date: TreatmentDateOption = None,
    photographs: PhotographsOption = None,
    ignore: Annotated[
        list[str] | None, _make_column_option("Not to be used. May be repeated.")
    ] = None,
    keep: Annotated[
        list[str] | None, _make_column_option("A predictor, though it looks like a leak.")
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type",
            description="category, number, yes/no, weeks, grams or kilograms. May be repeated.",
            metavar="COLUMN=TYPE",
            rich_help_panel="Columns",
        ),
    ] = None,
    external: Annotated[Path | None, typer.Option(description="A second hospital's table.")] = None,
    images: Annotated[
        str, _make_image_option("frozen, full, paper (full, 400 epochs) or none.")
    ] = "frozen",
    measure: Annotated[
        bool, _make_image_option("Add tortuosity, ridge distance and vessel reach.")
    ] = False,
    network: Annotated[str, _make_image_option("A network from timm.")] = "resnest14d.gluon_in1k",
    weights: Annotated[str, _make_image_option("imagenet, random or a file.")] = "imagenet",
    side_px: Annotated[int, _make_image_option("The size of the network's input.")] = 400,
    epochs: Annotated[int | None, _make_image_option("Training epochs.", show_default="40")] = None,
    loss_weight: Annotated[float, _make_image_option("The b of the paper's weighted loss.")] = 1,
    intermediate: Annotated[
        Path | None, _make_image_option("Labelled photographs to learn first.")
    ] = None,
    intermediate_label: Annotated[str | None, _make_image_option("Their column of labels.")] = None,
    intermediate_epochs: Annotated[int, _make_image_option("Training epochs on them.", ge=1)] = 20,
    device: Annotated[str, _make_image_option("auto, cpu or cuda.")] = "auto",
    date_order: DateOrderOption = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", description="Not real infants.")
    ] = False,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Compare and validate models on your own table, and save them. Run it again to resume."""
    from serrata.reactivation.pipeline import study_reactivation
    from serrata.reactivation.report import REPORT, format_study, list_cautions
    from serrata.reactivation.study import ImageSettings

    with show_progress() as progress:
        if unpaired := [text for text in types or () if "=" not in text]:
            raise InputError(f"--type is {unpaired[0]!r}; write it like ward=category.")
        result = study_reactivation(
            table,
            out,
            outcome=outcome,
            event=event,
            infant=infant,
            eye=eye,
            follow_up=follow_up,
            follow_up_unit=follow_up_unit,
            treatment_date=treatment_date,
            photographs=photographs,
            ignore=ignore or (),
            keep=keep or (),
            types=dict(text.rsplit("=", 1) for text in types or ()),
            external=external,
            measure=measure,
            images=ImageSettings(
                mode=images,
                network=network,
                weights=weights,
                side_px=side_px,
                epochs=epochs,
                loss_weight=loss_weight,
                device=device,
            ),
            intermediate=intermediate,
            intermediate_label=intermediate_label,
            intermediate_epochs=intermediate_epochs,
            date_order=date_order,  # type: ignore[arg-type]
            simulated=simulated,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
            on_read=lambda cohort: print_message("\n".join(cohort.format_summary())),
        )
    typer.echo("\n".join(format_study(result)))
    for text in list_cautions(result):
        print_message(f"Warning: {text}", err=True, fg="yellow")
    typer.echo(f"Wrote {out / REPORT}.")
    raise typer.Exit(EXIT_PARTIAL_FAILURE if result.bad_cells else 0)


@app.command()
def predict(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] TABLE",
            description="A study's directory or model file, then a row per eye.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(description="A directory for a report and a table.")
    ] = None,
    infant: InfantOption = None,
    treatment_date: TreatmentDateOption = None,
    photographs: PhotographsOption = None,
    date_order: DateOrderOption = None,
    as_json: Annotated[bool, typer.Option("--json", description="Print JSON.")] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Give each eye's risk and its drivers; with no model, the published rate and risk window."""
    from serrata.reactivation.prediction import predict_reactivation
    from serrata.reactivation.risk_report import format_forecast

    with show_progress() as progress:
        if len(files) > 2 or files[-1].is_dir() or files[-1].suffix == ".json":
            given = " ".join(map(str, files))
            raise InputError(f"Give a model and then a table, or a table alone, and not: {given}")
        forecast = predict_reactivation(
            files[0] if len(files) == 2 else None,
            files[-1],
            out,
            infant=infant,
            treatment_date=treatment_date,
            photographs=photographs,
            date_order=date_order,  # type: ignore[arg-type]
            overwrite=overwrite,
            progress=progress,
        )
    if as_json:
        typer.echo(forecast.model_dump_json())
    else:
        print_message("\n".join(format_forecast(forecast)))
    if failed := len(forecast.eyes_without_result):
        raise typer.Exit(EXIT_FAILURE if failed == len(forecast.eyes) else EXIT_PARTIAL_FAILURE)
