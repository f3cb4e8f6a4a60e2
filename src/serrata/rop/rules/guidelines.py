"""Load a guideline, built in or from a unit's own file.

>>> load_guideline("UK").title
'UK 2022'
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from serrata.errors import InputError
from serrata.rop.rules.guideline_schema import (
    EndingRestriction,
    FirstExaminationRow,
    GuidelineFile,
    ReferralRow,
    ScreenedRow,
)
from serrata.rop.rules.never_later import check_never_later
from serrata.rop.rules.rule_schema import (
    FollowUpRow,
    FollowUpRule,
    get_shared_rules,
    read_discharge_rows,
)
from serrata.rop.rules.sources import (
    RULES_DIRECTORY,
    compute_version,
    get_rules_version,
    read_citations,
    read_rule_file,
)

DEFAULT_GUIDELINE = "aap"

_BUILTIN_DIRECTORY = RULES_DIRECTORY / "guidelines"
_REQUIRED_KEYS = ("when", "finding", "days")


@dataclass(frozen=True)
class Guideline:
    """A validated guideline with everything that it inherits, independent of its file."""

    name: str
    title: str
    version: str
    """A digest of its file and of every rule file that it depends on."""
    citations: Mapping[str, str] = field(compare=False, repr=False)
    screened: ScreenedRow = field(compare=False, repr=False)
    first_examination: tuple[FirstExaminationRow, ...] = field(compare=False, repr=False)
    follow_up: Mapping[str, FollowUpRow] = field(compare=False, repr=False)
    rules: tuple[FollowUpRule, ...] = field(compare=False, repr=False)
    """`follow_up`, with the citations resolved."""
    referral: tuple[ReferralRow, ...] = field(compare=False, repr=False)
    ending: tuple[tuple[str, EndingRestriction], ...] = field(compare=False, repr=False)

    def get_follow_up_rules(self, *, treated: bool) -> tuple[FollowUpRule, ...]:
        """Return the rules for one eye. Between equally pressing rules, the first is quoted."""
        return get_shared_rules(treated=treated) + (() if treated else self.rules)


GuidelineLike = Guideline | str | os.PathLike[str]
"""A loaded guideline, the name of a built-in one, or the path of a TOML file."""


@cache
def list_guideline_names() -> tuple[str, ...]:
    """Return the names of the built-in guidelines."""
    return tuple(sorted(path.stem for path in _BUILTIN_DIRECTORY.glob("*.toml")))


def load_guideline(guideline: GuidelineLike) -> Guideline:
    """Load a built-in guideline by name, in any letter case, or read and check a TOML file.

    Raises `InputError`, naming the file and the key, for an unknown key, an invalid value, or
    intervals under which a worse eye is examined later than a milder one.
    """
    if isinstance(guideline, Guideline):
        return guideline
    if isinstance(guideline, str) and (name := _find_builtin_name(guideline)):
        return _load_builtin(name)
    path = Path(guideline).expanduser()
    if path.suffix.lower() != ".toml":
        raise InputError(
            f"guideline {str(guideline)!r} is not known; use one of: "
            f"{', '.join(list_guideline_names())}, or the path of a .toml file",
            parameter="guideline",
            value=guideline,
        )
    return _load_unit_file(path, ())


def _find_builtin_name(text: str) -> str | None:
    name = "-".join(text.lower().replace("_", " ").split())
    return name if name in list_guideline_names() else None


@cache
def _load_builtin(name: str) -> Guideline:
    return _load_file(_BUILTIN_DIRECTORY / f"{name}.toml", ())


def _load_unit_file(path: Path, descendants: tuple[Path, ...]) -> Guideline:
    if _find_builtin_name(path.stem):
        raise InputError(f"{path} has the name of a built-in guideline; rename the file", path=path)
    if path in descendants:
        raise InputError(f"{path}: invalid `extends`: the guideline extends itself", path=path)
    return _load_file(path, descendants)


def _load_file(path: Path, descendants: tuple[Path, ...]) -> Guideline:
    contents = read_rule_file(path, GuidelineFile)
    base = _load_base(path, contents.extends, descendants) if contents.extends else None
    is_builtin = path.parent == _BUILTIN_DIRECTORY
    version = get_rules_version()
    if not is_builtin:
        version = compute_version(base.version if base else version, path.read_text("utf-8-sig"))
    try:
        guideline = _merge_guideline(path.stem, version, contents, base)
        check_never_later(get_shared_rules(treated=False), guideline.rules)
    except ValueError as error:
        raise InputError(f"{path}: {error}", path=path) from error
    return guideline


def _load_base(path: Path, extends: str, descendants: tuple[Path, ...]) -> Guideline:
    if name := _find_builtin_name(extends):
        return _load_builtin(name)
    siblings = {sibling.stem: sibling for sibling in path.parent.glob("*.toml")}
    if extends not in siblings:
        allowed = ", ".join([*list_guideline_names(), *sorted(siblings.keys() - {path.stem})])
        raise InputError(
            f"{path}: invalid `extends`: {extends!r} is not one of: {allowed}", path=path
        )
    return _load_unit_file(siblings[extends], (*descendants, path))


def _merge_guideline(
    name: str, version: str, contents: GuidelineFile, base: Guideline | None
) -> Guideline:
    inherited_citations = base.citations if base else read_citations()
    if redefined := sorted(contents.sources.keys() & inherited_citations.keys()):
        raise ValueError(f"`sources.{redefined[0]}` is already defined; choose another key")
    citations = {**inherited_citations, **contents.sources}
    for key, row in contents.list_cited_rows():
        if row.source not in citations:
            raise ValueError(
                f"invalid `{key}.source`: define {row.source!r} in a [sources] table of this "
                f'file, as {row.source} = "the title of your protocol"'
            )
    _check_names("ending", contents.ending, read_discharge_rows())
    screened = contents.screened or (base.screened if base else None)
    first_examination = contents.first_examination or (base.first_examination if base else None)
    if not (screened and first_examination):
        raise ValueError("give `extends`, or both `screened` and `first_examination`")
    rows = _merge_follow_up(contents, base.follow_up if base else {})
    return Guideline(
        name=name,
        title=contents.title,
        version=version,
        citations=citations,
        screened=screened,
        first_examination=tuple(first_examination),
        follow_up=rows,
        rules=tuple(row.build_rule(row_name, citations) for row_name, row in rows.items()),
        referral=(*(base.referral if base else ()), *contents.referral),
        ending=(*(base.ending if base else ()), *contents.ending.items()),
    )


def _merge_follow_up(
    contents: GuidelineFile, inherited: Mapping[str, FollowUpRow]
) -> dict[str, FollowUpRow]:
    shared_names = {rule.name for rule in get_shared_rules(treated=False)}
    rows = dict(inherited)
    for name, override in contents.follow_up.items():
        if name in shared_names:
            raise ValueError(f"`follow_up.{name}` is the same under every guideline; remove it")
        changes = {key: value for key, value in override if value is not None}
        fields = dict(rows.get(name, ())) | changes
        if missing := [key for key in _REQUIRED_KEYS if key not in fields]:
            raise ValueError(
                f"`follow_up.{name}` is a new row, and lacks {', '.join(missing)}; "
                f"the inherited rows are: {', '.join(inherited) or 'none'}"
            )
        rows[name] = FollowUpRow.model_construct(**fields)
    for name, row in rows.items():
        _check_names(f"follow_up.{name}.replaces", row.replaces, rows.keys() - {name})
    return rows


def _check_names(key: str, names: Iterable[str], allowed: Iterable[str]) -> None:
    if unknown := sorted(set(names).difference(allowed)):
        raise ValueError(
            f"invalid `{key}`: {unknown[0]!r} is not one of: {', '.join(sorted(allowed))}"
        )
