"""Run the examples in the docstrings of the source."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import serrata

SOURCE_ROOT = Path(serrata.__file__).parents[1]
MODULE_NAMES = [
    ".".join(path.relative_to(SOURCE_ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE_ROOT.glob("serrata/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_docstring_examples(module_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = doctest.testmod(import_module(module_name), verbose=False, optionflags=flags)
    assert results.attempted and not results.failed
