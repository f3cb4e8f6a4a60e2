"""What DICOM instances share: UIDs, private codes, and references to source photographs."""

import re
import uuid
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydicom import Dataset, uid
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM

from serrata.io.outputs import open_atomic_file

PRODUCT, PRIVATE_SCHEME = "Serrata", "99SERRATA"
_SERIES_NUMBERS = {"photograph": 1, "overlay": 901, "segmentation": 902, "report": 903}
_IDENTIFYING_KEYWORDS = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
_REQUIRED_KEYWORDS = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


@dataclass(frozen=True)
class InstanceFactory:
    """The source of a job's UIDs, which are the same on any machine and at any attempt."""

    job: str
    software: str
    subject: str
    """What the series are about, for their descriptions."""
    is_synthetic: bool = False

    def derive_uid(self, *names: object) -> str:
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, ascii((self.job, *names))).int}"

    def build_attributes(self, kind: str, series: object, number: int = 1) -> dict[str, Any]:
        """Return the arguments that highdicom requires for a new instance."""
        suffix = " of a drawn eye" if self.is_synthetic else ""
        return {
            "series_instance_uid": self.derive_uid(kind, series),
            "series_number": _SERIES_NUMBERS[kind],
            "series_description": f"{PRODUCT} {self.subject} {kind}{suffix}",
            "sop_instance_uid": self.derive_uid(kind, series, number),
            "instance_number": number,
            "manufacturer": PRODUCT,
            "manufacturer_model_name": PRODUCT,
            "software_versions": self.software,
            "device_serial_number": "0",
            "specific_character_set": "ISO_IR 192",
        }


@dataclass(frozen=True)
class SourceInstance:
    """A DICOM photograph, or one frame of it, that new instances refer to."""

    header: Dataset
    frame: int | None = None

    def build_reference(self) -> Dataset:
        item = Dataset()
        item.ReferencedSOPClassUID = self.header.SOPClassUID
        item.ReferencedSOPInstanceUID = self.header.SOPInstanceUID
        if self.frame:
            item.ReferencedFrameNumber = self.frame
        return item

    @cached_property
    def sanitised_header(self) -> Dataset:
        """The header as a well-formed single-frame image, which is all that highdicom accepts.

        It refuses private classes, several frames without a position in the patient, and the
        malformed values that cameras write. `write_instance` restores the true SOP classes.
        """
        header = deepcopy(self.header)
        header.decode()
        header.SOPClassUID = uid.SecondaryCaptureImageStorage
        for keyword in ("NumberOfFrames", "FrameOfReferenceUID"):
            header.pop(keyword, None)
        for keyword in _REQUIRED_KEYWORDS:
            header.setdefault(keyword, "")
        header.setdefault("Modality", "OT")
        if header.PatientSex not in ("M", "F", "O"):
            header.PatientSex = ""
        for keyword, kind in (("PatientBirthDate", DA), ("StudyDate", DA), ("StudyTime", TM)):
            try:
                kind(header.get(keyword))
            except TypeError, ValueError:
                setattr(header, keyword, "")
        return header


def make_private_code(meaning: str) -> Code:
    """Derive a code from `meaning`, as in ZONE_I. Archives keep the codes, so never reword one."""
    return Code(re.sub(r"\W+", "_", meaning).upper(), PRIVATE_SCHEME, meaning)


def has_identifying_uids(header: Dataset) -> bool:
    return all(header.get(keyword) for keyword in _IDENTIFYING_KEYWORDS)


def write_instance(path: Path, dataset: Dataset, sources: Sequence[SourceInstance] = ()) -> None:
    classes = {source.header.SOPInstanceUID: source.header.SOPClassUID for source in sources}
    for element in dataset.iterall():
        for item in element.value if element.VR == "SQ" else ():
            if sop_class := classes.get(item.get("ReferencedSOPInstanceUID")):
                item.ReferencedSOPClassUID = sop_class
    with open_atomic_file(path) as file:
        dataset.save_as(file, enforce_file_format=True)
