"""Decide whether a DICOM frame's samples are RGB or YCbCr. Exporters often mislabel them."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

_BLACK_IN_RGB, _BLACK_IN_YCBCR = (0, 0, 0), (0, 128, 128)
_BLACK_TOLERANCE = 24
_MIN_BLACK_FRACTION = 0.01
_SAMPLE_STRIDE = 8


def is_jpeg_ycbcr(stream: bytes, *, default: bool) -> bool:
    """Read the colour space from a JPEG stream's own header; `default` if it states none."""
    image = JpegImageFile(io.BytesIO(stream))
    if "adobe_transform" in image.info:
        return bool(image.info["adobe_transform"])
    if bytes(component[0] for component in image.layer).upper() == b"RGB":
        return False
    is_subsampled = len({component[1:3] for component in image.layer}) > 1
    return is_subsampled or "jfif" in image.info or default


def convert_to_rgb(samples: NDArray[np.uint8], *, declared_ycbcr: bool) -> NDArray[np.uint8]:
    """Convert three-channel `samples` to RGB.

    A black surround overrules `declared_ycbcr`: read in the wrong colour space it would be
    saturated green or teal, which no fundus photograph has.
    """
    import cv2

    subsample = samples[::_SAMPLE_STRIDE, ::_SAMPLE_STRIDE].astype(int)
    rgb_fraction, ycbcr_fraction = (
        (np.abs(subsample - black).max(axis=2) <= _BLACK_TOLERANCE).mean()
        for black in (_BLACK_IN_RGB, _BLACK_IN_YCBCR)
    )
    has_surround = max(rgb_fraction, ycbcr_fraction) >= _MIN_BLACK_FRACTION
    if not (ycbcr_fraction > rgb_fraction if has_surround else declared_ycbcr):
        return samples
    return np.asarray(cv2.cvtColor(samples[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB), np.uint8)
