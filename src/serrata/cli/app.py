"""The `serrata` command. Heavy imports stay inside the commands, so that help is quick."""

from typing import Annotated

import typer

import serrata
from serrata.cli import (
    advise,
    clinic,
    demo,
    grader,
    laser,
    laser_study,
    reactivation,
    screen,
    train,
)
from serrata.cli.console import SerrataCommand, configure_output_encoding


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"serrata {serrata.__version__}")
        raise typer.Exit


def _prepare_command(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, description="Show the version and exit."
        ),
    ] = False,
) -> None:
    configure_output_encoding()


def _set_command_class(group: typer.Typer) -> None:
    for command in group.registered_commands:
        command.cls = SerrataCommand
    for subgroup in group.registered_groups:
        assert subgroup.typer_instance
        _set_command_class(subgroup.typer_instance)


app = typer.Typer(
    description="Decision support for retinal screening and treatment.",
    callback=_prepare_command,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(screen.screen)
app.command()(advise.advise)
app.command()(advise.eligibility)
app.command()(demo.demo)
app.command()(train.evaluate)

training = typer.Typer(
    description="Train a model on your own labelled photographs.", no_args_is_help=True
)
training.command()(train.structures)
training.command("classifier")(train.train_classifier)
training.command()(grader.grader)
app.add_typer(training, name="train")

macular = typer.Typer(
    description="Plan macular laser, and study its outcomes.", no_args_is_help=True
)
macular.add_typer(laser.app)
macular.add_typer(laser_study.app)
app.add_typer(macular, name="laser")
app.add_typer(reactivation.app, name="reactivation")
app.add_typer(clinic.app)
_set_command_class(app)
