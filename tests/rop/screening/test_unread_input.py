"""Unread input reaches the screening report and the exit status."""

from typer.testing import CliRunner

from serrata.cli.app import app


def test_unread_columns_and_bad_rows_are_in_the_report(tmp_path):
    (table := tmp_path / "list.csv").write_text("image,eye,Diet\n1.jpg,R,milk\n2.jpg,rihgt,\n")
    result = CliRunner().invoke(app, ["screen", str(table), "--out", str(tmp_path / "out")])
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert result.exit_code == 1
    assert "columns not read: &#39;Diet&#39;" in report
    assert "rihgt&#39; is not an eye" in report
