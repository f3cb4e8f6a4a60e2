"""Serve, back up and restore a clinic."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

_DEFAULT_DIRECTORY, _DEMO_DIRECTORY = Path("~/serrata-clinic"), Path("~/serrata-demo-clinic")
DataOption = Annotated[Path, typer.Option(description="The clinic's data directory.")]
AllowMissingFilesOption = Annotated[
    bool,
    typer.Option(
        "--allow-missing-files", description="Go ahead although photographs are missing or damaged."
    ),
]


@app.command()
def serve(
    data: Annotated[
        Path | None,
        typer.Option(
            description="The clinic's data directory.", show_default=str(_DEFAULT_DIRECTORY)
        ),
    ] = None,
    port: Annotated[int, typer.Option(ge=0, le=65535, description="The port, on loopback.")] = 8000,
    demo: Annotated[
        bool,
        typer.Option(
            "--demo", description=f"Open a clinic of synthetic patients, in {_DEMO_DIRECTORY}."
        ),
    ] = False,
    public_url: Annotated[
        str | None,
        typer.Option(description="The HTTPS address of a reverse proxy on this machine."),
    ] = None,
) -> None:
    """Run the clinic application: the worklist, visits, review and signing."""
    from serrata.clinic.startup import open_clinic, translate_database_errors

    with translate_database_errors():
        path = data or (_DEMO_DIRECTORY if demo else _DEFAULT_DIRECTORY)
        with open_clinic(path, demo=demo, public_url=public_url).acquire_exclusive_lock():
            from serrata.clinic import server

            server.migrate_database(typer.echo)
            if demo:
                from serrata.clinic.demo import set_up_demo

                set_up_demo(typer.echo)
            server.run_server(port, typer.echo)


@app.command()
def backup(
    file: Annotated[
        Path, typer.Argument(description="The zip file, or a directory for a dated one.")
    ],
    data: DataOption = _DEFAULT_DIRECTORY,
    overwrite: Annotated[bool, typer.Option("--overwrite", description="Replace FILE.")] = False,
    allow_missing_files: AllowMissingFilesOption = False,
) -> None:
    """Save a clinic's database, photographs and models. The server may keep running."""
    from serrata.clinic.startup import open_existing_clinic, translate_database_errors

    with translate_database_errors():
        open_existing_clinic(data)
        from serrata.clinic.maintenance import save_backup

        saved = save_backup(file, overwrite=overwrite, allow_missing_files=allow_missing_files)
    typer.echo(f"Saved {saved}{', without checking its photographs' * allow_missing_files}")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(description="A file from `serrata backup`.")],
    data: DataOption = _DEFAULT_DIRECTORY,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", description="Replace the clinic's database, keeping a copy."),
    ] = False,
    allow_missing_files: AllowMissingFilesOption = False,
) -> None:
    """Put a clinic back as it was in a backup. Stop its server first."""
    from serrata.clinic.backup import read_manifest
    from serrata.clinic.restore import open_clinic_for_restore, restore_backup
    from serrata.clinic.startup import translate_database_errors

    with translate_database_errors():
        manifest = read_manifest(file)
        directory = open_clinic_for_restore(data, file, manifest)
        with directory.acquire_exclusive_lock():
            kept = restore_backup(
                directory, file, overwrite=overwrite, allow_missing_files=allow_missing_files
            )
    typer.echo(f"Restored {directory.path} as it was on {manifest.made:%d %b %Y at %H:%M}.")
    if kept:
        typer.echo(f"The database that this replaced is in {kept}")


@app.command()
def password(
    user: Annotated[str, typer.Argument(description="The user name.")],
    data: DataOption = _DEFAULT_DIRECTORY,
) -> None:
    """Set a forgotten password, and lift the lock after failed logins."""
    from serrata.clinic.startup import open_existing_clinic, translate_database_errors

    with translate_database_errors():
        open_existing_clinic(data)
        from serrata.clinic.maintenance import set_password

        set_password(user, typer.prompt("New password", hide_input=True, confirmation_prompt=True))
    typer.echo("The password has been set.")
