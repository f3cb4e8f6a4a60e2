"""Images and masks as DICOM instances."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from serrata.io.dicom import OVERLAY_IMAGE_TYPE
from serrata.reporting.dicom.instances import PRODUCT, SourceInstance
from serrata.reporting.shapes import paint_text

_LATERALITY = {"right": "R", "left": "L", None: ""}
_LEGEND_HEIGHT_PX, _LEGEND_FONT_PX = 33, 18


class SegmentType(NamedTuple):
    category: Code
    type: Code
    colour: str


def build_secondary_capture(
    pixels: NDArray[np.uint8], side: str | None, **attributes: Any
) -> Dataset:
    """Wrap RGB `pixels` as a secondary capture, lossless unless `attributes` say otherwise."""
    lossless: dict[str, Any] = {
        "photometric_interpretation": "RGB",
        "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
    }
    image = hd.sc.SCImage(
        pixels,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        **lossless | attributes,
    )
    image.Laterality = _LATERALITY[side]
    return image


def build_overlay_image(
    overlay: Image.Image,
    legend: Mapping[str, str],
    side: str | None,
    sources: Sequence[SourceInstance],
    **attributes: Any,
) -> Dataset:
    """Wrap `overlay` as a JPEG secondary capture, above `legend`, which maps text to colour."""
    overlay, right = overlay.crop((0, 0, overlay.width, overlay.height + _LEGEND_HEIGHT_PX)), -11
    for text, colour in {f"{PRODUCT}, not verified": "#fff", **legend}.items():
        point = right + 20, overlay.height - 11
        right = paint_text(overlay, text, point, _LEGEND_FONT_PX, colour, "ls")
    header = sources[0].sanitised_header
    image = build_secondary_capture(
        np.asarray(overlay),
        side,
        photometric_interpretation="YBR_FULL_422",
        transfer_syntax_uid=uid.JPEGBaseline8Bit,
        study_instance_uid=header.StudyInstanceUID,
        **attributes,
    )
    image.copy_patient_and_study_information(header)
    image.ImageType = OVERLAY_IMAGE_TYPE
    image.LossyImageCompression = "01"
    image.SourceImageSequence = [source.build_reference() for source in sources]
    return image


def build_segmentation(
    masks: Mapping[str, NDArray[np.bool_]],
    types: Mapping[str, SegmentType],
    side: str | None,
    source: SourceInstance,
    **attributes: Any,
) -> Dataset:
    """Encode each of `masks`, even an empty one, as a binary segment on the pixels of `source`."""
    algorithm = hd.AlgorithmIdentificationSequence(
        PRODUCT, codes.DCM.ArtificialIntelligence, attributes["software_versions"]
    )
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            name,
            types[name].category,
            types[name].type,
            "AUTOMATIC",
            algorithm,
            anatomic_regions=[codes.SCT.Retina],
            display_color=hd.color.CIELabColor.from_string(types[name].colour),
        )
        for number, name in enumerate(masks, 1)
    ]
    image = hd.seg.Segmentation(
        [source.sanitised_header],
        # Planar in memory, which highdicom sums faster.
        np.moveaxis(np.stack([*masks.values()]), 0, -1)[None],
        "BINARY",
        descriptions,
        omit_empty_frames=False,
        **attributes,
    )
    image.ImageLaterality, image.PatientOrientation = _LATERALITY[side], ""
    image.SourceImageSequence = [source.build_reference()]
    for frame in image.PerFrameFunctionalGroupsSequence:
        frame.DerivationImageSequence[0].SourceImageSequence[0].update(source.build_reference())
    return image
