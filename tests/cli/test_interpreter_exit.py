import subprocess
import sys
from importlib.util import find_spec

import pytest


@pytest.mark.skipif(not find_spec("triton"), reason="This build of PyTorch has no Triton.")
def test_triton_reports_no_leaks_at_exit():
    """An ONNX export imports Triton, which reports objects that are never collected."""
    script = "import serrata.cli.console, triton"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
