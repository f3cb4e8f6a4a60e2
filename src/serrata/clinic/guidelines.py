"""The guidelines of this clinic: the built-in ones, and the files in its `guidelines/`."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from django.conf import settings

from serrata.errors import InputError
from serrata.rop.rules.guidelines import Guideline, list_guideline_names, load_guideline
from serrata.rop.rules.sources import compute_version

MAX_NAME_LENGTH = 40


def get_guideline(name: str) -> Guideline:
    """Return the guideline that a unit or a signed record names."""
    directory = settings.DATA.guidelines
    guidelines = _load_guidelines(directory)
    if name not in guidelines:
        raise InputError(
            f"The guideline {name!r} is in use, but {directory / name}.toml does not exist. "
            "Put the file there, and start the server again."
        )
    return guidelines[name]


def list_guideline_choices() -> list[tuple[str, str]]:
    """List the name and the title of each guideline."""
    guidelines = _load_guidelines(settings.DATA.guidelines)
    return [(name, guideline.title) for name, guideline in guidelines.items()]


def compute_rules_version(names_in_use: Iterable[str]) -> str:
    """Return a digest of every guideline. Raise `InputError` if one is invalid or missing."""
    for name in names_in_use:
        get_guideline(name)
    guidelines = _load_guidelines(settings.DATA.guidelines)
    return compute_version(*(guideline.version for guideline in guidelines.values()))


@cache
def _load_guidelines(directory: Path) -> Mapping[str, Guideline]:
    """Read the files once per process, so that stored dates and new advice follow one version."""
    paths = sorted(directory.glob("[!.]*.toml", case_sensitive=False))
    for path in paths:
        if len(path.stem) > MAX_NAME_LENGTH:
            raise InputError(f"{path}: the name is longer than {MAX_NAME_LENGTH} characters")
    guidelines = [*map(load_guideline, list_guideline_names()), *map(load_guideline, paths)]
    return {guideline.name: guideline for guideline in guidelines}
