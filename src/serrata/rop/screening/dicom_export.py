"""Write a screened eye as DICOM instances, in the study that its photographs came from.

Images are written with the eye's analysis. Reports are written after the whole batch is ranked,
since one visit may bring forward the dates of another.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.sr.codedict import codes
from pydicom.valuerep import PersonName

from serrata.io.dicom import read_dicom_header
from serrata.io.outputs import OutputDirectory
from serrata.io.photographs import read_photograph
from serrata.jobs import ProgressCallback
from serrata.reporting.dicom.images import (
    SegmentType,
    build_overlay_image,
    build_secondary_capture,
    build_segmentation,
)
from serrata.reporting.dicom.instances import (
    PRODUCT,
    InstanceFactory,
    SourceInstance,
    has_identifying_uids,
    make_private_code,
    write_instance,
)
from serrata.rop.analysis.image import MeasuredView
from serrata.rop.analysis.overlays import LAYER_COLOURS
from serrata.rop.analysis.pictures import LayeredPicture
from serrata.rop.analysis.results import ImageResult
from serrata.rop.screening.dicom_report import CODING_SCHEMES, build_structured_report
from serrata.rop.screening.executors import TaskExecutor
from serrata.rop.screening.result_files import DICOM_DIRECTORY
from serrata.rop.screening.results import EyeResult, Screening, VisitResult
from serrata.rop.screening.sources import PhotographSource
from serrata.rop.screening.visits import EyeVisit

_ANATOMY, _LESION = codes.SCT.AnatomicalStructure, codes.SCT.MorphologicallyAbnormalStructure
_SEGMENT_TYPES = {
    "disc": SegmentType(_ANATOMY, codes.SCT.OpticNerveHead, LAYER_COLOURS["zones"]),
    "vessels": SegmentType(_ANATOMY, codes.SCT.BloodVessel, LAYER_COLOURS["vessels"]),
    "ridge": SegmentType(_LESION, make_private_code("ROP ridge"), LAYER_COLOURS["ridge"]),
}


@dataclass(frozen=True)
class DicomExporter:
    """A writer that returns its failures, since one malformed header must not stop a batch."""

    output_directory: OutputDirectory
    stems: Mapping[str, str]
    factory: InstanceFactory

    def write_images(
        self,
        visit: EyeVisit,
        views: Mapping[str, MeasuredView],
        pictures: Mapping[str, LayeredPicture],
        montage: LayeredPicture | None,
    ) -> str | None:
        """Write the overlays and segmentations of `visit`, and return the failure, if any."""
        try:
            for photograph in visit.sources:
                if photograph.name in views and _read_own_header(photograph) is None:
                    self._write_photograph(visit, photograph)
            studies = self._group_by_study(visit, views)
            for study_uid, instances in studies.items():
                series = study_uid, visit.files[0]
                overlays = [(self.stems[n], pictures[n], [each]) for n, each in instances.items()]
                if montage and len(studies) == 1:
                    stem = f"{self.stems[visit.files[0]]}-montage"
                    overlays.append((stem, montage, [*instances.values()]))
                for number, (stem, picture, sources) in enumerate(overlays, 1):
                    attributes = self.factory.build_attributes("overlay", series, number)
                    overlay = build_overlay_image(
                        picture.flatten_layers(), picture.legend, visit.eye, sources, **attributes
                    )
                    write_instance(self._register_file(stem, "overlay"), overlay, sources)
                for number, (name, source) in enumerate(instances.items(), 1):
                    if views[name].gradable:  # Empty masks would assert that nothing is there.
                        segmentation = build_segmentation(
                            views[name].compute_masks(),
                            _SEGMENT_TYPES,
                            visit.eye,
                            source,
                            content_label="ROP_STRUCTURES",
                            coding_schemes=CODING_SCHEMES,
                            **self.factory.build_attributes("segmentation", series, number),
                        )
                        path = self._register_file(self.stems[name], "segmentation")
                        write_instance(path, segmentation, [source])
        except Exception as error:  # noqa: BLE001
            return f"{visit.files[0]}: {error}"
        return None

    def write_reports(
        self,
        screening: Screening,
        visits: Sequence[EyeVisit],
        results: Sequence[VisitResult],
        executor: TaskExecutor,
        progress: ProgressCallback,
    ) -> Screening:
        """Write a report for each of `visits` that has images, and set `dicom_failures`."""
        failures = [result.dicom_failure for result in results if result.dicom_failure]
        visits = [v for v, result in zip(visits, results, strict=True) if not result.dicom_failure]
        images = {image.file: image for image in screening.images}
        eyes = {eye.files: eye for eye in screening.eyes}
        tasks = ((v, eyes[v.files], {name: images[name] for name in v.files}) for v in visits)
        marker = self.output_directory.marker
        outcomes = executor.map_unordered(
            self._write_report, tasks, lambda t: [marker, *t[0].paths]
        )
        with closing(outcomes):
            for done_count, failure in enumerate(outcomes, 1):
                failures += [failure] if failure else []
                progress("Writing DICOM", done_count, len(visits))
        return screening.model_copy(update={"dicom_failures": tuple(sorted(failures))})

    def _write_report(
        self, task: tuple[EyeVisit, EyeResult, Mapping[str, ImageResult]]
    ) -> str | None:
        visit, eye, images = task
        try:
            readable = [name for name, image in images.items() if image.status != "error"]
            for study_uid, instances in self._group_by_study(visit, readable).items():
                path = self._register_file(self.stems[next(iter(instances))], "report")
                if not (self.output_directory.resumed and path.exists()):
                    attributes = self.factory.build_attributes("report", (study_uid, eye.files[0]))
                    report = build_structured_report(
                        eye, images, instances, self.factory, attributes
                    )
                    write_instance(path, report, [*instances.values()])
        except Exception as error:  # noqa: BLE001
            return f"{visit.files[0]}: {error}"
        return None

    def _group_by_study(
        self, visit: EyeVisit, names: Iterable[str]
    ) -> dict[str, dict[str, SourceInstance]]:
        """Return the instances of `names` by study UID, since a table may join several studies."""
        sources = {source.name: source for source in visit.sources}
        studies: dict[str, dict[str, SourceInstance]] = defaultdict(dict)
        for name in names:
            instance = self._read_source_instance(sources[name])
            studies[instance.header.StudyInstanceUID][name] = instance
        return studies

    def _read_source_instance(self, source: PhotographSource) -> SourceInstance:
        """Return the instance that `source` is, or else its copy from `_write_photograph`."""
        if (header := _read_own_header(source)) is not None:
            return SourceInstance(header, source.frame)
        path = self._register_file(self.stems[source.name], "photograph")
        return SourceInstance(dcmread(path, stop_before_pixels=True))

    def _write_photograph(self, visit: EyeVisit, source: PhotographSource) -> None:
        # An id such as 007 could be another patient's in the archive, so it serves only as a name.
        first_file = visit.files[0]
        person = (visit.infant,) if visit.infant else (None, first_file)
        name = re.sub(r"[\\^=\x00-\x1f]", " ", visit.infant or first_file)
        number = visit.files.index(source.name) + 1
        image = build_secondary_capture(
            read_photograph(source.content, frame=source.frame).pixels,
            visit.eye,
            patient_id=f"{PRODUCT.upper()}-{self.factory.derive_uid('patient', person)[-16:]}",
            patient_name=PersonName(name.encode()[-63:].decode(errors="ignore") + "^"),
            study_instance_uid=self.factory.derive_uid("study", person, visit.date or first_file),
            study_date=visit.date,
            **self.factory.build_attributes("photograph", first_file, number),
        )
        del image.ManufacturerModelName  # It would be read as the camera's.
        del image.ContentDate, image.ContentTime  # Today's, which would be read as the visit's.
        write_instance(self._register_file(self.stems[source.name], "photograph"), image)

    def _register_file(self, stem: str, kind: str) -> Path:
        return self.output_directory.register_file(f"{DICOM_DIRECTORY}/{stem}-{kind}.dcm")


def _read_own_header(source: PhotographSource) -> Dataset | None:
    """Return the header of `source`, if it is a DICOM file that can be referenced."""
    header = read_dicom_header(source.content) if isinstance(source.content, Path) else None
    return header if header is not None and has_identifying_uids(header) else None
