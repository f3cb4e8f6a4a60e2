"""What every command shares: how errors, messages and progress are printed."""

import atexit
import codecs
import gc
import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from serrata.errors import InputError, label_parameters

EXIT_PARTIAL_FAILURE = 1
EXIT_FAILURE = 2
_ASCII_EQUIVALENTS = str.maketrans(
    {"µ": "u", "²": "2", "×": "x", "–": "-", "…": "...", "≥": ">=", "≤": "<=", "±": "+/-"}
)
_flags: ContextVar[dict[str, str]] = ContextVar("flags")


@atexit.register
def _skip_final_collection() -> None:
    """Save a tenth of a short command's time, unless Triton would report objects as leaked."""
    if "triton" not in sys.modules:
        gc.freeze()


class SerrataCommand(TyperCommand):
    """A command that shows parameters as its own flags, and exits with status 2 on bad input."""

    def invoke(self, ctx: Any) -> Any:
        flags = {p.name: p.opts[0] for p in self.params if p.name and isinstance(p, TyperOption)}
        logging.getLogger("serrata.input").addFilter(_label_log_record)
        with _flags.set(flags):
            try:
                return super().invoke(ctx)
            except BrokenPipeError:  # Typer exits quietly when the reader closes the pipe.
                raise
            except (InputError, OSError) as error:
                print_message(f"Error: {error}", err=True)
                raise typer.Exit(EXIT_FAILURE) from error


def print_message(message: str, *, err: bool = False, fg: str | None = None) -> None:
    """Print `message` with each backticked parameter as the flag of the running command."""
    typer.secho(label_parameters(message, _flags.get({})), err=err, fg=fg)


def _label_log_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = label_parameters(record.getMessage(), _flags.get({})), None
    return True


def configure_output_encoding() -> None:
    """Print an ASCII substitute for each character that the output's encoding lacks."""
    codecs.register_error("serrata-ascii", _replace_with_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="serrata-ascii")


def _replace_with_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_ASCII_EQUIVALENTS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a callback that draws a bar per task on a terminal, or else logs each tenth."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bars: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as display:

        def update_progress(task: str, done: int, total: int) -> None:
            if task not in bars:
                bars[task] = display.add_task(task, total=total)
            previous = int(display.tasks[bars[task]].completed)
            display.update(bars[task], completed=done, total=total)
            if display.disable and total >= 100 and 10 * done // total > 10 * previous // total:
                console.print(f"{task}: {done} of {total}", markup=False)

        yield update_progress
