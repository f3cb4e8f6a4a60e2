"""`serrata demo`."""

from pathlib import Path

import typer

from serrata.cli.console import show_progress
from serrata.cli.options import OutOption, OverwriteOption


def demo(out: OutOption = Path("demo"), overwrite: OverwriteOption = False) -> None:
    """Write an example of every report, from synthetic and simulated data."""
    from serrata.synthetic.demos.index import write_demo

    with show_progress() as progress:
        index = write_demo(out, overwrite=overwrite, progress=progress)
    typer.echo(f"Open {index}. Its eyes and outcomes are made up, not patients'.")
    typer.echo("For the clinic application, run: serrata serve --demo")
