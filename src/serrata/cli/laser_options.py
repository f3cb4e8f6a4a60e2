"""The options that describe one eye, which `plan`, `compare` and `check` share."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from serrata.cli.options import DeviceOption
from serrata.errors import InputError

_OEDEMA, _AVOID, _EYE, _SIZES = "Oedema (give one or more)", "To avoid", "The eye", "Sizes"
_AREA = "a mask of the photograph's size, or a table of an outline's x and y."


def _make_option(panel: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, description=text, rich_help_panel=panel, **more)


def _make_size_option(text: str, default: float) -> Any:
    return _make_option(_SIZES, text, show_default=str(default))


def _declare_case_options(
    photograph: Annotated[
        Path, typer.Argument(description="A colour photograph of the macula and disc.")
    ],
    *,
    oedema: Annotated[
        list[Path] | None, _make_option(_OEDEMA, f"As drawn: {_AREA}", "--edema", "--oedema")
    ] = None,
    sectors: Annotated[
        list[str] | None,
        _make_option(_OEDEMA, "ETDRS sectors, as in inner-temporal,outer; or all."),
    ] = None,
    thickness: Annotated[Path | None, _make_option(_OEDEMA, "An OCT thickness map, in µm.")] = None,
    landmarks: Annotated[
        Path | None,
        _make_option(_OEDEMA, "For the map: a table of map_x, map_y, photo_x, photo_y."),
    ] = None,
    thicker_than_um: Annotated[
        float | None,
        _make_option(_OEDEMA, "For the map: where oedema starts, in µm.", "--thicker-than"),
    ] = None,
    scars: Annotated[list[Path] | None, _make_option(_AVOID, f"Old scars: {_AREA}")] = None,
    no_scars: Annotated[
        bool, _make_option(_AVOID, "There are no old scars.", "--no-scars")
    ] = False,
    no_go: Annotated[list[Path] | None, _make_option(_AVOID, "Any other area, likewise.")] = None,
    earlier: Annotated[
        list[Path] | None,
        _make_option(_AVOID, "An earlier plan.json: its spots and all it avoided."),
    ] = None,
    fovea: Annotated[
        str | None, _make_option(_EYE, "Confirm the fovea at this pixel.", metavar="X,Y")
    ] = None,
    disc: Annotated[
        str | None, _make_option(_EYE, "Mark the disc's centre.", metavar="X,Y")
    ] = None,
    eye: Annotated[str | None, _make_option(_EYE, "right or left; a mismatch is refused.")] = None,
    um_per_px: Annotated[
        float | None, _make_option(_EYE, "The device's scale, if it is not in a DICOM file.")
    ] = None,
    spot_um: Annotated[float | None, _make_size_option("A spot's diameter.", 50)] = None,
    pitch_um: Annotated[float | None, _make_size_option("Minimum between centres.", 300)] = None,
    margin_um: Annotated[float | None, _make_size_option("For error in aim.", 100)] = None,
    max_spots: Annotated[int | None, _make_size_option("The cap on spots.", 200)] = None,
    seed: Annotated[
        int | None, _make_option(None, "The same seed gives the same plan.", ge=0)
    ] = None,
    model: Annotated[
        Path | None, _make_option(None, "A prognosis model from `laser study`.")
    ] = None,
    structures: Annotated[
        Path | None, _make_option(None, "A directory of adult networks to use.")
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Declare the fields of `LaserCase` as options. Only the signature is used."""


def add_case_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the first parameter of `command`, a `LaserCase`, with the shared options."""
    photograph, *shared = inspect.signature(_declare_case_options).parameters.values()
    _, *specific = inspect.signature(
        command, annotation_format=Format.FORWARDREF
    ).parameters.values()
    parameters = [photograph, *specific, *shared]

    @wraps(command)
    def run_command(**options: Any) -> None:
        from serrata.laser.case import LaserCase

        values = {
            parameter.name: options.pop(parameter.name) for parameter in (photograph, *shared)
        }
        inputs = {name: value for name, value in values.items() if value is not None}
        for name in inputs.keys() & {"fovea", "disc"}:
            inputs[name] = _parse_point(name, inputs[name])
        command(LaserCase(**inputs), **options)

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _parse_point(name: str, text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.strip("()[] ").split(","))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise InputError(f"--{name} is {text!r}; it must be two pixels, as in 1032,718.")
    return x, y
