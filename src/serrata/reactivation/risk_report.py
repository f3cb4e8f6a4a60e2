"""The risks of new eyes, as a page, a table and lines of text."""

from serrata.io.outputs import OutputDirectory, write_csv, write_text
from serrata.reactivation.forecast import ReactivationForecast
from serrata.reporting.pages import write_page

RISK_FILES = REPORT, _TABLE, _JSON = "report.html", "risks.csv", "risks.json"


def format_risk(risk: float) -> str:
    """Format `risk` as a percentage that never rounds to 0% or 100%."""
    return "under 1%" if risk < 0.01 else "over 99%" if risk > 0.99 else f"{risk:.0%}"


def format_forecast(forecast: ReactivationForecast) -> list[str]:
    lines = [forecast.model or "No model was given: these are published rates."]
    for eye in forecast.eyes:
        risk = "no risk given" if eye.risk is None else f"risk {format_risk(eye.risk)}"
        lines.append(f"{eye.name}: {risk}" if forecast.model else f"{eye.name}:")
        details = [f"Drivers: {'; '.join(map(str, eye.drivers))}"] * bool(eye.drivers)
        details += [str(eye.published)] * bool(eye.published)
        lines += [f"  {text}" for text in (*details, *(f"Warning: {w}" for w in eye.warnings))]
    return [*lines, *forecast.cautions]


def write_forecast(output: OutputDirectory, forecast: ReactivationForecast) -> None:
    records = forecast.list_records()
    write_csv(output.register_file(_TABLE), list(records[0]), (row.values() for row in records))
    write_text(output.register_file(_JSON), forecast.model_dump_json(indent=1))
    write_page(
        output.register_file(REPORT),
        "reactivation/templates/reactivation-risks.html",
        forecast=forecast,
        percent=format_risk,
    )
