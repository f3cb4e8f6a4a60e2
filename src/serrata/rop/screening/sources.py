"""A photograph to screen, and its identity: infant, eye and date."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

from serrata.io.eyes import Side
from serrata.io.opening import NamedPath
from serrata.io.photographs import DecodedPhotograph

type GroupedBy = Literal["table", "DICOM tags", "pattern", "names"]


@dataclass(frozen=True)
class PhotographSource:
    path: Path
    """The file, or a placeholder if the photograph is `image`."""
    name: str
    """Printable, and unique in the batch. Like a table's cell, it may contain ".."."""
    infant: str | None = None
    eye: Side | None = None
    date: datetime.date | None = None
    treatment: str | None = None
    treatment_date: datetime.date | None = None
    camera: str | None = None
    grouped_by: GroupedBy = "names"
    series: str = ""
    """Separates photographs that agree in infant, eye and date yet may not be one visit."""
    frame: int | None = None
    """Counted from 1, in a file that has several frames or pages."""
    has_conflicting_rows: bool = False
    """The file is listed under more than one infant, eye or date."""
    image: DecodedPhotograph | None = field(default=None, compare=False, repr=False)

    @property
    def content(self) -> Path | DecodedPhotograph:
        """What to read. Errors show `name`, since a shared report must not reveal directories."""
        return self.image or NamedPath(self.path, self.name)


class PhotographIdentity(TypedDict, total=False):
    """An identity from one source. A missing key defers to other sources; None means unknown.

    `infant` is the id, preceded by the scope in which that id is unique.
    """

    infant: tuple[str, ...] | None
    eye: Side | None
    date: datetime.date | None
    treatment: str | None
    treatment_date: datetime.date | None
    camera: str | None
    grouped_by: GroupedBy
    series: str
    has_conflicting_rows: bool
    frame_count: int
