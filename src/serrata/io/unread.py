"""Tell the user which parts of their tables were not read.

Messages go to the logger `serrata.input`, which prints to standard error unless it is configured.
A pipeline that wraps its readers in `collect_unread` can also put them in its report.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from serrata.io.opening import NamedPath

PartKind = Literal["sheets", "columns", "lines"]

_MAX_NAMES = 30
_logger = logging.getLogger("serrata.input")


@dataclass
class UnreadInput:
    """The parts of tables that no reader has read, accumulated over all the readers."""

    notes: list[str] = field(default_factory=list)
    bad_rows: list[str] = field(default_factory=list)
    unconfirmed_infants: set[str] = field(default_factory=set)
    """Names in paths that could be one infant or several."""
    _is_read: dict[tuple[Path, PartKind], dict[str, bool]] = field(default_factory=dict)

    def add_parts(
        self, path: Path, kind: PartKind, unread: Iterable[str], read: Iterable[str] = ()
    ) -> None:
        key = NamedPath(path.resolve(), getattr(path, "display_name", path.name)), kind
        known = self._is_read.get(key, {})
        self._is_read[key] = dict.fromkeys(unread, False) | known | dict.fromkeys(read, True)

    def list_messages(self) -> tuple[str, ...]:
        """Return one message for each finding. Files with the same finding share a message."""
        files = defaultdict(list)
        for (path, kind), parts in self._is_read.items():
            if names := [name for name, is_read in parts.items() if not is_read]:
                files[f"{kind} not read: {_join_names(names)}"].append(path)
        messages = [
            f"{first}{f' and {len(others)} more' if others else ''}: {finding}."
            for finding, (first, *others) in files.items()
        ]
        if names := sorted(map(repr, self.unconfirmed_infants)):
            messages.append(
                f"Names that are not ids, and were not taken as infants: {_join_names(names)}. "
                "If each is one infant, set `pattern`, for example to '{infant}/{eye}/*'."
            )
        return tuple(dict.fromkeys([*self.bad_rows, *messages, *self.notes]))


def _join_names(names: list[str]) -> str:
    omitted_count = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + f" and {omitted_count} more" * (omitted_count > 0)


_active: ContextVar[UnreadInput | None] = ContextVar("unread_input", default=None)


@contextmanager
def collect_unread(*, log: bool = True) -> Iterator[UnreadInput]:
    """Yield the active collector, or start one that logs its messages when the block succeeds."""
    if unread := _active.get():
        yield unread
        return
    token = _active.set(unread := UnreadInput())
    try:
        yield unread
    finally:
        _active.reset(token)
    for message in unread.list_messages() if log else ():
        _logger.warning("Note: %s", message)
