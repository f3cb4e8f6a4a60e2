"""Read the rule files against strict schemas, and resolve each rule's citation."""

import hashlib
import tomllib
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, RootModel, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

from serrata.errors import InputError

RULES_DIRECTORY = Path(__file__).with_name("data")

NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class RuleStatus(StrEnum):
    """How far a rule can be traced to its source."""

    PUBLISHED = "as published"
    UNCHECKED = "not checked against the primary text"
    OUR_CHOICE = "our choice"


class RuleSchema(BaseModel, extra="forbid", frozen=True, defer_build=True):
    """A table of a rule file. An unknown key is an error."""


class CitedRow(RuleSchema, frozen=True):
    """A row that names its source."""

    source: str
    status: Literal["published", "unchecked", "our_choice"]

    def get_provenance(self, citations: Mapping[str, str] | None = None) -> tuple[str, RuleStatus]:
        """Return the citation and the status. `citations` defaults to the built-in sources."""
        return (citations or read_citations())[self.source], RuleStatus[self.status.upper()]


def read_rule_file[S: BaseModel](path: Path, schema: type[S]) -> S:
    """Parse and validate a TOML file. An `InputError` names the file and each invalid key."""
    try:
        return schema.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}", path=path) from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} is not a UTF-8 TOML file: {error}", path=path) from error
    except ValidationError as error:
        problems = "; ".join(map(_describe_error, error.errors()))
        raise InputError(f"{path}: {problems}", path=path) from error


@cache
def read_builtin_rules[S: BaseModel](name: str, schema: type[S]) -> S:
    """Return the cached contents of the built-in file `name`.toml."""
    return read_rule_file(RULES_DIRECTORY / f"{name}.toml", schema)


def read_citations() -> Mapping[str, str]:
    """Return the built-in citations by source key."""
    return read_builtin_rules("sources", RootModel[dict[str, NonEmptyText]]).root


def compute_version(*parts: str) -> str:
    """Return a short digest that changes whenever any of `parts` does."""
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


@cache
def get_rules_version() -> str:
    """Return a digest of every built-in rule file."""
    paths = sorted(RULES_DIRECTORY.rglob("*.toml"))
    return compute_version(*(path.read_text("utf-8-sig") for path in paths))


def _describe_error(error: ErrorDetails) -> str:
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    if error["type"] == "extra_forbidden":
        return f"unknown key `{key}`"
    if error["type"] == "missing":
        return f"missing key `{key}`"
    message = error["msg"].removeprefix("Value error, ")
    return f"invalid `{key}`: {message}" if key else message
