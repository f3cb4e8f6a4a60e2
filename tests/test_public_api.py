import pydoc
import subprocess
import sys
from importlib.metadata import version

from typer.testing import CliRunner

import serrata
from serrata.cli.app import app


def run_python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def test_version():
    assert serrata.__version__ == version("serrata")
    assert CliRunner().invoke(app, ["--version"]).stdout == f"serrata {version('serrata')}\n"


def test_dir_and_help_list_every_public_name():
    assert {"screen", "eligibility", "laser", "InputError", "__version__"} <= {*dir(serrata)}
    page = pydoc.plain(pydoc.render_doc(serrata))
    assert [name for name in serrata.__all__ if f" {name}(" not in page] == ["laser"]


def test_the_command_line_imports_no_heavy_library():
    code = "import sys, serrata.cli.app; print({'numpy', 'cv2', 'django'} & {*sys.modules})"
    assert run_python(code) == "set()"


def test_the_public_names_import_no_optional_or_plotting_library():
    libraries = {"torch", "catboost", "distributed", "matplotlib"}
    code = f"import sys; from serrata import *; print({libraries} & {{*sys.modules}})"
    assert run_python(code) == "set()"
