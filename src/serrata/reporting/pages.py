"""Write HTML pages that open offline. Every value is escaped."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from serrata.io.outputs import open_atomic_text_file
from serrata.reporting.text import format_count, format_day, join_alternatives


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("serrata", ""),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        lstrip_blocks=True,
    )
    environment.filters.update(day=format_day, counted=format_count, either=join_alternatives)
    return environment


def write_page(path: Path, template_name: str, **context: object) -> None:
    with open_atomic_text_file(path) as file:
        file.writelines(_get_environment().get_template(template_name).generate(context))
