"""The tables of one export. A value is included only if a collector names it explicitly."""

import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ExportRow = dict[str, Any]


@dataclass
class ExportTables:
    """The rows of each table, and the source path of each photograph that they refer to."""

    findings: list[ExportRow] = field(default_factory=list)
    manifest: list[ExportRow] = field(default_factory=list)
    injections: list[ExportRow] = field(default_factory=list)
    laser: list[ExportRow] = field(default_factory=list)
    spots: list[ExportRow] = field(default_factory=list)
    originals: dict[str, Path] = field(default_factory=dict)
    _pseudonyms: dict[tuple[str, Hashable], str] = field(default_factory=dict)

    def get_pseudonym(self, kind: str, identity: Hashable) -> str:
        """Return a random identifier. It is never stored, so it cannot be traced to a patient."""
        return self._pseudonyms.setdefault((kind, identity), f"{kind}-{secrets.token_hex(8)}")

    def add_photograph(self, original: Path) -> str:
        """Register the file `original`, and return its path within the archive."""
        name = f"photographs/{self.get_pseudonym('image', original)}.jpg"
        self.originals[name] = original
        return name
