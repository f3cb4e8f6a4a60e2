"""The field of view, and the canvas on which every photograph has the same scale."""

import hashlib
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.io.photographs import DecodedPhotograph, read_photograph
from serrata.io.pixels import ImageSource
from serrata.vision.lens import find_lens

FIELD_DIAMETER_PX = 640
_SEARCH_PX = 320
_NETWORK_STRIDE = 32
_RIM_PX = 3
_MAX_SURROUND_LEVEL = 32
_MIN_WHITE_LEVEL = 240


@dataclass(frozen=True, slots=True)
class CanvasTransform:
    """Where a canvas lies in its photograph. Points are x, y from the top-left pixel's centre."""

    photograph_size: tuple[int, int]
    origin: tuple[float, float]
    step: tuple[float, float]
    """Photograph pixels per canvas pixel, along x and y."""

    @property
    def scale(self) -> float:
        return (self.step[0] + self.step[1]) / 2

    def to_photograph(self, points: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(points, float) * self.step + self.origin

    def to_canvas(self, points: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(points, float) - self.origin) / self.step

    def get_matrix(self) -> NDArray[np.float64]:
        """Return the 2 × 3 affine matrix from canvas to photograph."""
        return np.column_stack([np.diag(self.step), self.origin])

    def resample_to_image(self, values: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Resample a canvas map to the photograph's own size."""
        return np.asarray(cv2.warpAffine(values, self.get_matrix(), self.photograph_size), np.uint8)

    def resample_to_canvas(
        self, mask: NDArray[np.bool_], shape: tuple[int, ...]
    ) -> NDArray[np.uint8]:
        """Resample a photograph's mask to the canvas, as coverage from 0 to 255."""
        smooth = cv2.GaussianBlur(mask.astype(np.uint8) * 255, (0, 0), 0.3 * self.scale)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        coverage = cv2.warpAffine(smooth, self.get_matrix(), (shape[1], shape[0]), flags=flags)
        return np.asarray(coverage, np.uint8)


@dataclass(frozen=True, slots=True)
class Canvas:
    """The lit part of a photograph, resized so that its field has a set width."""

    pixels: NDArray[np.float32]
    """RGB from 0 to 255. Not rounded: a thin vessel can be one grey level deep."""
    field: NDArray[np.bool_]
    centre: tuple[float, float]
    radius: float
    placement: CanvasTransform
    non_colour_modality: str | None = None
    """What the file's header says the image is, if not a colour photograph."""
    is_synthetic: bool = False

    def compute_digest(self) -> str:
        """Hash a sample of the pixels. Copies match whatever their names and tags."""
        return hashlib.sha256(self.pixels[::32].tobytes()).hexdigest()[:32]


def find_field(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Find the convex outline of the lit retina, without captions; the frame if nothing is lit."""
    height, width = pixels.shape[:2]
    shrink = _SEARCH_PX / max(height, width)
    size = max(round(width * shrink), 1), max(round(height * shrink), 1)
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    red, green, blue = cv2.split(small)
    brightness = cv2.medianBlur(cv2.max(red, cv2.max(green, blue)), 3)
    white = cv2.min(red, cv2.min(green, blue)) > _MIN_WHITE_LEVEL
    if white[:: size[1] - 1 or 1, :: size[0] - 1 or 1].all():  # Exported for print, on white.
        brightness[cv2.dilate(white.view(np.uint8), np.ones((3, 3), np.uint8)) > 0] = 0
    darkest, bright = np.percentile(brightness[::2, ::2], [1, 90])
    surround = darkest if darkest <= _MAX_SURROUND_LEVEL else 0
    lit = (brightness > surround + np.clip(0.08 * (bright - surround), 2, 14)).astype(np.uint8)
    solid = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((13, 13), np.uint8))
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if contours:
        outline = cv2.convexHull(max(contours, key=cv2.contourArea))[:, 0].astype(np.float64)
    else:
        outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (np.array(size) - 1.0)
    if not _is_aperture(solid, outline) and (lens := find_lens(small)) is not None:
        outline = lens
    # Outermost samples map to outermost pixels, so a field cut by the frame reaches its edge.
    stretch = (np.array([width, height]) - 1) / np.maximum(np.array(size) - 1, 1)
    return (outline * stretch).astype(np.float32)


def _is_aperture(lit: cv2.typing.MatLike, outline: NDArray[np.float64]) -> bool:
    """Return whether `lit` is a circle on black, as in a fundus camera's frame."""
    (x, y), radius = cv2.minEnclosingCircle(outline.astype(np.float32))
    circle = cv2.circle(np.zeros_like(lit), (round(x), round(y)), round(radius), 1, cv2.FILLED)
    corners = circle[:: len(lit) - 1 or 1, :: lit.shape[1] - 1 or 1]
    return not corners.any() and cv2.countNonZero(lit) > 0.85 * cv2.countNonZero(circle)


def make_canvas(
    pixels: NDArray[np.uint8], photograph_size: tuple[int, int], field_px: int = FIELD_DIAMETER_PX
) -> Canvas:
    """Cut out the field and rescale it. `pixels` may have been decoded below its own size."""
    height, width = pixels.shape[:2]
    reduction = np.array(photograph_size) / (width, height)
    outline = find_field(pixels)
    centre, radius = cv2.minEnclosingCircle(outline)
    zoom = field_px / max(2 * radius, 1)
    corners = [(0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1)]
    if any(cv2.pointPolygonTest(outline, corner, True) > -1 for corner in corners):
        # A lit corner means a crop of some wider field, which must not be magnified.
        zoom = min(zoom, float(reduction[0]) * field_px / FIELD_DIAMETER_PX)

    left, top, box_width, box_height = cv2.boundingRect(outline)
    box = pixels[top : top + box_height, left : left + box_width].astype(np.float32)
    box_size = np.array(box.shape[1::-1])
    size = np.clip(np.round(box_size * zoom), 1, field_px).astype(int)
    interpolation = cv2.INTER_AREA if zoom < 0.9 else cv2.INTER_CUBIC
    padded = np.zeros((*(size + -size % _NETWORK_STRIDE)[::-1], 3), np.float32)
    cv2.resize(box, size.tolist(), padded[: size[1], : size[0]], interpolation=interpolation)
    cv2.threshold(padded, 0, 0, cv2.THRESH_TOZERO, padded)  # A cubic overshoots at the rim.

    step = box_size / size
    origin = (left, top) + step / 2 - 0.5
    field = np.zeros(padded.shape[:2], np.uint8)
    cv2.fillConvexPoly(field, np.round((outline - origin) / step).astype(np.int32), 1)
    placement = CanvasTransform(
        photograph_size,
        origin=tuple(((origin + 0.5) * reduction - 0.5).tolist()),
        step=tuple((step * reduction).tolist()),
    )
    return Canvas(
        pixels=padded,
        field=erode_mask(field.view(bool), _RIM_PX),
        centre=tuple(((centre - origin) / step).tolist()),
        radius=radius * zoom,
        placement=placement,
    )


def erode_mask(field: NDArray[np.bool_], px: int) -> NDArray[np.bool_]:
    """Remove the pixels of `field` within `px` of its edge or of the frame."""
    kernel = np.ones((2 * px + 1,) * 2, np.uint8)
    inner = cv2.erode(field.view(np.uint8), kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return inner.view(bool)


def read_canvas(
    source: ImageSource | DecodedPhotograph,
    field_px: int = FIELD_DIAMETER_PX,
    *,
    frame: int | None = None,
) -> Canvas:
    photograph = read_photograph(source, min_size_px=field_px, frame=frame)
    canvas = make_canvas(photograph.pixels, photograph.size, field_px)
    return replace(
        canvas,
        non_colour_modality=photograph.non_colour_modality,
        is_synthetic=photograph.is_synthetic,
    )
