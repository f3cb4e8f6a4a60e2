import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("encoding", "arguments", "expected"),
    [
        ("cp936", ["laser", "plan"], " um"),
        ("utf-8", ["laser", "plan"], " µm"),
        ("ascii", [], "Decision support"),
    ],
)
def test_help_prints_in_any_encoding(encoding, arguments, expected):
    command = [sys.executable, "-m", "serrata", *arguments, "--help"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert expected in output.decode(encoding)
