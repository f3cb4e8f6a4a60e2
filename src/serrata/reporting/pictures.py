"""Image encoding for pages."""

from base64 import b64encode

import cv2
import numpy as np
from numpy.typing import NDArray

type RgbPixels = NDArray[np.float32] | NDArray[np.uint8]


def encode_jpeg(pixels: RgbPixels) -> bytes:
    bgr = cv2.cvtColor(cv2.convertScaleAbs(pixels), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def encode_data_url(pixels: RgbPixels) -> str:
    return "data:image/jpeg;base64," + b64encode(encode_jpeg(pixels)).decode()
