import ast
import pickle
import re
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import serrata
from serrata.cli.app import app
from serrata.synthetic.demos.index import write_demo


def test_python_names_the_parameter_and_the_command_line_names_the_flag(tmp_path):
    (tmp_path / "index.html").write_text("the user's file")
    result = CliRunner().invoke(app, ["demo", "--out", str(tmp_path)])
    assert result.exit_code == 2
    assert result.stderr.endswith("Choose another --out, or set --overwrite.\n")

    with pytest.raises(serrata.InputError, match="another `out`, or set `overwrite`") as raised:
        write_demo(tmp_path)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.parameter, error.value, error.path) == ("out", tmp_path, tmp_path)


def test_a_nested_command_reports_an_input_error(tmp_path):
    arguments = ["laser", "features", str(tmp_path / "missing.csv"), "--out", str(tmp_path)]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 2
    assert "missing.csv does not exist" in result.stderr


def list_flags(command):
    flags = {flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"}
    return flags.union(*map(list_flags, getattr(command, "commands", {}).values()))


def iterate_string_literals(path):
    if "--" in (source := path.read_text(encoding="utf-8")):
        nodes = ast.walk(ast.parse(source))
        yield from (str(node.value) for node in nodes if isinstance(node, ast.Constant))


def test_no_message_outside_the_command_line_names_a_flag():
    package, flags = Path(serrata.__file__).parent, list_flags(get_command(app))
    assert {"--overwrite", "--date-order", "--um-per-px"} <= flags
    # Their flags are in the text of output files: study.json and the template workbook.
    exempt = {package / "reactivation" / name for name in ("cohort.py", "template.py")}
    offending = [
        (path.relative_to(package).as_posix(), text)
        for path in package.rglob("*.py")
        if path not in exempt and not path.is_relative_to(package / "cli")
        for text in iterate_string_literals(path)
        if flags & {*re.findall(r"--[a-z-]+", text)}
    ]
    assert offending == []
