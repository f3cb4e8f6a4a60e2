"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

OutOption = Annotated[Path, typer.Option(description="The directory for the results.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", description="Replace earlier results in --out.")
]
SeedOption = Annotated[int, typer.Option(ge=0, description="The same seed gives the same result.")]
DeviceOption = Annotated[
    str, typer.Option(description="auto (a GPU if there is one), cpu or cuda.")
]
DiscFitOption = Annotated[str, typer.Option(description="How the disc is fitted: area or hough.")]
StructuresOption = Annotated[
    Path | None,
    typer.Option(description="A model from `train structures`, in place of the shipped one."),
]
