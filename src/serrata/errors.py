"""The exception for invalid input, and the formatting of its messages."""

from collections.abc import Collection, Mapping
from pathlib import Path


class InputError(ValueError):
    """An argument or an input file that cannot be used.

    Args:
        message: The cause and the remedy. It names Python parameters in backticks, which the
            command line and the clinic replace with their own labels.
        parameter: The name of the parameter to correct, if there is one.
        value: The rejected argument or table cell.
        path: The file or directory at fault.

    Example:
        >>> error = InputError("`jobs` is 0; it must be 1 or more.", parameter="jobs", value=0)
        >>> error.parameter, error.value
        ('jobs', 0)
    """

    def __init__(
        self,
        message: str,
        *,
        parameter: str | None = None,
        value: object = None,
        path: Path | None = None,
    ) -> None:
        super().__init__(message)
        self.parameter, self.value, self.path = parameter, value, path


def check_choice(parameter: str, value: str | None, allowed: Collection[str]) -> None:
    """Raise `InputError` unless `value` is None or one of `allowed`."""
    if value is not None and value not in allowed:
        message = f"`{parameter}` is {value!r}; it must be one of: {', '.join(allowed)}."
        raise InputError(message, parameter=parameter, value=value)


def label_parameters(message: str, labels: Mapping[str, str]) -> str:
    """Replace each backticked parameter name in `message` with its entry in `labels`.

    >>> label_parameters("Set `date_order`.", {"date_order": "the order of dates"})
    'Set the order of dates.'
    """
    for name, label in labels.items():
        message = message.replace(f"`{name}`", label)
    return message
