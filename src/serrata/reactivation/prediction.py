"""Apply a reactivation model to new eyes, or look up the published rates."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from serrata.errors import InputError
from serrata.io.dates import DateOrder
from serrata.io.opening import compute_file_digest
from serrata.io.outputs import acquire_output_directory
from serrata.io.sheets import TableSource
from serrata.io.tables import Table, read_table
from serrata.io.unread import collect_unread
from serrata.jobs import ProgressCallback, compute_job_fingerprint, ignore_progress, map_in_threads
from serrata.reactivation.cohort import MAX_EYES, is_simulated
from serrata.reactivation.columns import read_cells
from serrata.reactivation.forecast import DRUG_ALIASES, ReactivationForecast, describe_eyes
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.model import SIMULATED_CAUTION, ImagePart, ReactivationModel, load_model
from serrata.reactivation.photographs import (
    MEASUREMENTS,
    BackboneSettings,
    PhotographsByEye,
    extract_eye_features,
    measure_eyes,
    read_row_photographs,
)
from serrata.reactivation.published import FOLLOW_UP_CAUTION, PUBLISHED_CAUTION
from serrata.reactivation.risk import EyeRisk, explain_risks
from serrata.reactivation.risk_report import RISK_FILES, write_forecast
from serrata.stats.arrays import FloatArray
from serrata.stats.model_files import resolve_model_path
from serrata.vision.inference import OnnxModel


def predict_reactivation(
    model: ReactivationModel | str | Path | None,
    table: TableSource,
    out: str | Path | None = None,
    *,
    infant: str | None = None,
    treatment_date: str | None = None,
    photographs: str | None = None,
    date_order: DateOrder | None = None,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> ReactivationForecast:
    """Predict the risk of reactivation for each eye in `table`.

    Args:
        model: A study's `model`, its directory or a model file. With None, each eye gets only
            the published rate for its drug and zone.
        table: A file or DataFrame with a row per eye, and the model's columns.
        out: The directory for a report and tables. With None, nothing is written.
        infant: The column of infant ids. Columns that are not named are found by their headers.
        treatment_date: The column of injection dates.
        photographs: The column of each eye's photographs, if the model uses them.
        date_order: dmy, mdy or ymd, for ambiguous dates.
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task's description, completed count and total count.

    Example:
        >>> import pandas as pd
        >>> eyes = pd.DataFrame({"drug": ["Lucentis", "Avastin"], "zone": "I"})
        >>> predict_reactivation(None, eyes).to_dataframe()["published rate"].tolist()
        [0.36, 0.11]
    """
    path = resolve_model_path(model) if isinstance(model, str | Path) else None
    fitted = load_model(model) if isinstance(model, str | Path) else model
    layout = ColumnLayout(infant, photographs=photographs, injected=treatment_date)
    needed = [c.name for c in fitted.columns if c not in MEASUREMENTS] if fitted else ["drug"]
    aliases = {} if fitted else DRUG_ALIASES
    with collect_unread(log=False) as unread:
        required = [*needed, *layout.column_names]
        rows = read_table(table, required, aliases=aliases, max_rows=MAX_EYES, merge_sheets=True)
        if fitted and not infant and fitted.infant_column in rows.columns:
            layout = replace(layout, infant=fitted.infant_column)
        layout = layout.resolve_columns(rows)
        rows.report_unread_columns([*needed, layout.photographs if fitted else None])
        risks = _predict_risks(fitted, path, rows, layout, progress) if fitted else []
        eyes = describe_eyes(rows, layout, risks, date_order)
    simulated = fitted.simulated if fitted else is_simulated(rows)
    cautions = fitted.cautions if fitted else [SIMULATED_CAUTION] * simulated
    cautions += [PUBLISHED_CAUTION] * (not fitted) + [FOLLOW_UP_CAUTION, *unread.list_messages()]
    title = None
    if fitted:
        title = f"{fitted.title} for {fitted.outcome}, AUC {fitted.auc} in {fitted.rows} eyes"
    index = None if rows.index is None else tuple(rows.index[row.line - 2] for row in rows.rows)
    forecast = ReactivationForecast(
        model=title, simulated=simulated, cautions=tuple(cautions), eyes=tuple(eyes), index=index
    )
    if out is not None:
        job = compute_job_fingerprint(("predict", forecast.model_dump_json()), ())
        output = acquire_output_directory(
            Path(out), job, overwrite=overwrite, writes=RISK_FILES, inputs=[table, path]
        )
        write_forecast(output, forecast)
    return forecast


def _predict_risks(
    model: ReactivationModel,
    model_path: Path | None,
    table: Table,
    layout: ColumnLayout,
    progress: ProgressCallback,
) -> list[EyeRisk]:
    values, bad_cells = read_cells(model.columns, table.rows)
    problems = [[str(cell.error) for cell in row] for row in bad_cells]
    measured = [column for column in model.columns if column in MEASUREMENTS]
    if not (model.images or measured):
        return explain_risks(model, values, problems)
    if layout.photographs is None:
        raise InputError(f"This model needs photographs, and {table.path} has no column of them.")
    rows, photographs, image_scores = [], [], np.zeros(len(values))
    for index, row in enumerate(table.rows):
        if isinstance(result := read_row_photographs(row, layout), InputError):
            problems[index].append(str(result))
        else:
            rows.append(index)
            photographs.append([*result.values()])
    if rows and measured:
        sides = [layout.read_eye(table.rows[index]) for index in rows]
        measurements = measure_eyes(photographs, sides, progress)
        for column in measured:
            values[rows, model.columns.index(column)] = measurements[:, MEASUREMENTS.index(column)]
    if rows and model.images:
        if model_path is None:
            raise InputError("This model needs its network. Set `model` to its file in a study.")
        features = extract_pooled_features(model.images, model_path.parent, photographs, progress)
        image_scores[rows] = model.images.head(features)
    return explain_risks(model, values, problems, image_scores)


def extract_pooled_features(
    part: ImagePart, directory: Path, photographs: PhotographsByEye, progress: ProgressCallback
) -> FloatArray:
    """Return each eye's mean features from the network of `part`, which is in `directory`."""
    if not (path := directory / part.network).is_file() or compute_file_digest(path) != part.sha256:
        raise InputError(f"The model needs {path}, as its study wrote it. Copy it there.")
    extract = partial(extract_eye_features, OnnxModel(path, BackboneSettings))
    features = map_in_threads(extract, photographs, "Image features", progress)
    return np.array([views.mean(axis=0) for views in features], float)
