"""Screen a batch of infant photographs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from pydantic import ValidationError

from serrata.errors import InputError
from serrata.io.dates import DateOrder
from serrata.io.opening import PathSource
from serrata.io.outputs import OutputDirectory, acquire_output_directory, remove_partial_files
from serrata.io.sheets import TableSource, is_table
from serrata.io.unread import UnreadInput, collect_unread
from serrata.jobs import (
    ProgressCallback,
    compute_job_fingerprint,
    ignore_progress,
    resolve_worker_count,
)
from serrata.rop.advice import advise
from serrata.rop.analysis.pictures import PICTURES_DIRECTORY
from serrata.rop.analysis.pipeline import AnalysisPipeline
from serrata.rop.analysis.zones import DEFAULT_FOVEA_DD, ZoneScale
from serrata.rop.findings import Findings, parse_treatment
from serrata.rop.rules.guidelines import DEFAULT_GUIDELINE, GuidelineLike, load_guideline
from serrata.rop.screening.batch import JOURNAL_FILE, screen_visits
from serrata.rop.screening.correction_table import (
    BatchCorrections,
    read_corrections,
    reject_unread_findings,
)
from serrata.rop.screening.discovery import find_photographs
from serrata.rop.screening.duplicates import mark_duplicates
from serrata.rop.screening.executors import ThreadExecutor, connect_to_cluster
from serrata.rop.screening.inputs import NamedImages, ScreeningInput, list_inputs
from serrata.rop.screening.ranking import build_worklist
from serrata.rop.screening.result_files import (
    DICOM_DIRECTORY,
    RESULT_FILES,
    RESULTS_FILE,
    write_result_files,
)
from serrata.rop.screening.results import Screening, VisitResult
from serrata.rop.screening.screener import (
    MASKS_DIRECTORY,
    BatchOutput,
    VisitScreener,
    discard_future_date,
)
from serrata.rop.screening.sources import PhotographSource
from serrata.rop.screening.visits import EyeVisit, group_visits
from serrata.vision.disc import DiscFit
from serrata.vision.graders import load_graders
from serrata.vision.structures import load_structure_model

if TYPE_CHECKING:
    from serrata.rop.screening.dicom_export import DicomExporter

MAX_VIEWS_PER_VISIT = 60
_SUBDIRECTORIES = (PICTURES_DIRECTORY, MASKS_DIRECTORY, DICOM_DIRECTORY)


def screen(
    paths: ScreeningInput | Iterable[ScreeningInput],
    out: PathSource | None = None,
    *,
    masks: bool = False,
    dicom: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    device: str = "auto",
    guideline: GuidelineLike = DEFAULT_GUIDELINE,
    corrections: TableSource | None = None,
    models: PathSource | None = None,
    pattern: str | None = None,
    date_order: DateOrder | None = None,
    structures: PathSource | None = None,
    disc_fit: DiscFit | str = DiscFit.AREA,
    fovea_dd: float = DEFAULT_FOVEA_DD,
    drawn: bool = False,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Screening:
    """Screen infant photographs for ROP, and advise on each eye.

    Args:
        paths: One or several of: an RGB array, a PIL image, a photograph's path, a directory, or
            a table (a DataFrame, CSV file or workbook) with the column `image` and optionally
            `infant`, `eye`, `date`, `treatment` and `treatment_date`. A DataFrame's `image`
            cells may be arrays or PIL images.
        out: The directory for the report. The same call resumes there if it was interrupted.
        masks: Write a PNG file per structure in `out`. `Screening.compute_masks` gives arrays.
        dicom: Write overlays, masks and findings as DICOM files in `out`.
        jobs: The number of threads; by default, one per core.
        cluster: The address of a Dask scheduler, whose workers then do the work.
        device: "auto", "cpu" or "cuda".
        guideline: The name of a built-in guideline, or the path of a TOML file.
        corrections: A table of a clinician's findings and marked points.
        models: A directory of graders from `train_grader`.
        pattern: How paths give the identity, as in "{infant}/{date}/{eye}_*".
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2026.
        structures: The path of a model from `train_structures`.
        disc_fit: "area" or "hough".
        fovea_dd: The disc diameters from disc to fovea, where the fovea is not marked.
        drawn: Label the photographs as synthetic.
        overwrite: Replace the results of another job in `out`.
        progress: Called with the task's name, the completed count and the total count.

    Returns:
        The results. A file that cannot be read has the status "error".

    Raises:
        InputError: An argument, a table or an in-memory image is invalid.

    Example:
        >>> import numpy as np
        >>> screening = screen([np.zeros((480, 640, 3), np.uint8)])
        >>> screening
        <Screening: 1 photograph, 1 eye: 1 repeat>
        >>> screening.to_dataframe().loc[0, ["files", "action"]].tolist()
        [['<image 1>'], 'repeat']
    """
    if dicom and out is None:
        raise InputError("DICOM objects are files, so `dicom` needs `out`.", parameter="out")
    masks, guideline = masks or dicom, load_guideline(guideline)
    settings = DiscFit(disc_fit), ZoneScale.from_estimate(fovea_dd)
    threads, named = ThreadExecutor(resolve_worker_count(jobs)), NamedImages()
    originals = list_inputs(paths)
    inputs = [*map(named.replace_images, originals)]
    # A table of images that is its own corrections needs the same names in both roles.
    corrections = next(
        (new for old, new in zip(originals, inputs, strict=True) if old is corrections), corrections
    )
    with collect_unread() as unread:
        sources = find_photographs(
            inputs,
            images=named.images,
            pattern=pattern,
            date_order=date_order,
            exclude=Path(out) if out else None,
            check_table=reject_unread_findings if corrections is None else None,
        )
        visits = group_visits(sources)
        for visit in visits:
            _validate_visit(visit)
        batch_corrections = BatchCorrections()
        if corrections is not None:
            batch_corrections = read_corrections(corrections, visits, date_order)
    model = load_structure_model(Path(structures) if structures else None, device)
    graders = load_graders(Path(models), device) if models else ()
    pipeline = AnalysisPipeline(model, graders, *settings)
    screener = VisitScreener(pipeline, guideline, batch_corrections)

    with nullcontext(threads) if cluster is None else connect_to_cluster(cluster) as executor:
        output = None
        if out is not None:
            job_inputs = [
                *(source.image.pixels if source.image else source.path for source in sources),
                *(item for item in inputs if is_table(item)),
                *([] if corrections is None else [corrections]),
                *(model.source, *(grader.path for grader in graders)),
            ]
            options = version("serrata"), guideline, settings, sources, masks, dicom, drawn
            job = compute_job_fingerprint(options, job_inputs)
            writes = (
                *RESULT_FILES,
                PICTURES_DIRECTORY,
                MASKS_DIRECTORY,
                *[DICOM_DIRECTORY] * dicom,
            )
            directory = acquire_output_directory(
                Path(out).absolute(), job, overwrite=overwrite, writes=writes, inputs=job_inputs
            )
            stems = _make_file_stems(sources)
            exporter = _make_dicom_exporter(directory, stems, job, drawn) if dicom else None
            output = BatchOutput(directory, stems, masks, exporter)
        screening = _load_finished_screening(output.directory) if output else None
        results = []
        if screening is None:
            results = screen_visits(replace(screener, output=output), visits, executor, progress)
            screening = _combine_results(results, sources, unread, guideline.name, drawn)
            if output and output.dicom:
                screening = output.dicom.write_reports(
                    screening, visits, results, executor, progress
                )
    if output:
        write_result_files(output.directory, screening, {r.eye.rule: r.rule_parts for r in results})
        remove_partial_files(output.directory.directory / name for name in _SUBDIRECTORIES)
        (output.directory.directory / JOURNAL_FILE).unlink(missing_ok=True)
    screening.attach_inputs(screener, visits)
    return screening


def _combine_results(
    results: Sequence[VisitResult],
    sources: Sequence[PhotographSource],
    unread: UnreadInput,
    guideline_name: str,
    is_synthetic: bool,
) -> Screening:
    images = {image.file: image for result in results for image in result.images}
    today = date.today()
    screening = Screening(
        software=version("serrata"),
        guideline=guideline_name,
        screened_on=today,
        drawn=is_synthetic,
        input_notes=unread.list_messages(),
        bad_row_count=len(unread.bad_rows),
        images=tuple(images[source.name] for source in sources),
        eyes=build_worklist([result.eye for result in results], today),
    )
    return mark_duplicates(screening, sources)


def _make_dicom_exporter(
    output_directory: OutputDirectory, stems: Mapping[str, str], job: str, is_synthetic: bool
) -> DicomExporter:
    # highdicom is slow to import.
    from serrata.reporting.dicom.instances import InstanceFactory
    from serrata.rop.screening.dicom_export import DicomExporter

    factory = InstanceFactory(job, version("serrata"), "ROP", is_synthetic)
    return DicomExporter(output_directory, stems, factory)


def _validate_visit(visit: EyeVisit) -> None:
    """Raise now for what would otherwise stop the batch half way."""
    first_file, *other_files = visit.files
    if len(visit.files) > MAX_VIEWS_PER_VISIT:
        raise InputError(
            f"{first_file} and {len(other_files)} others seem to be one eye at one visit, and the "
            f"limit is {MAX_VIEWS_PER_VISIT}. Identify them with a table or `pattern`.",
            parameter="pattern",
        )
    try:
        advise(
            Findings(),
            examined_on=discard_future_date(visit.date)[0],
            treatment=parse_treatment(visit.treatment),
            treatment_date=visit.treatment_date,
        )
    except InputError as error:
        raise InputError(f"{first_file}: {error}", value=error.value) from error


def _make_file_stems(sources: Iterable[PhotographSource]) -> dict[str, str]:
    """Return a unique, portable start for each photograph's output files, by its name."""
    stems = {}
    for number, source in enumerate(sources, 1):
        portable = re.sub(r"[^A-Za-z0-9_-]+", "_", PurePosixPath(source.name).stem)
        stems[source.name] = f"{number:05}-{portable[:40]}"
    return stems


def _load_finished_screening(output_directory: OutputDirectory) -> Screening | None:
    directory = output_directory.directory
    if not (output_directory.resumed and (directory / RESULTS_FILE).exists()):
        return None
    with suppress(ValidationError):
        screening = Screening.model_validate_json((directory / RESULTS_FILE).read_bytes())
        previews = (image.picture.preview for image in screening.images if image.picture)
        if all((directory / preview).exists() for preview in previews):
            return screening
    message = f"The results in {directory} are incomplete. Set `overwrite` to replace them."
    raise InputError(message, parameter="out", path=directory)
