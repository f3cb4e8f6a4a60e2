"""The treatable region: where a spot's centre may lie, on a grid in microns."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.laser.frame import Mask, Points, RetinalFrame
from serrata.laser.limits import DISC_CLEARANCE_UM, OUTER_LIMIT_UM, TEMPORAL_LIMIT_UM, Settings
from serrata.laser.site import Layer, Site
from serrata.vision.field import CanvasTransform

_MAX_STEP_UM = 10
_STEPS_PER_PITCH = 20
_ROUNDING_UM = 1
_INTERPOLATION_PX = 0.1


@dataclass(frozen=True, slots=True)
class MicronGrid:
    """A square grid centred on the fovea, independent of the photograph's resolution."""

    frame: RetinalFrame
    step_um: float

    @property
    def axis_um(self) -> NDArray[np.float32]:
        half = math.ceil(TEMPORAL_LIMIT_UM / self.step_um)
        return np.arange(-half, half + 1, dtype=np.float32) * np.float32(self.step_um)

    def to_px(self, cells: ArrayLike) -> Points:
        return self.frame.to_px(np.asarray(cells, float) * self.step_um + float(self.axis_um[0]))

    def to_cells(self, points_px: ArrayLike) -> Points:
        return (self.frame.to_um(points_px) - float(self.axis_um[0])) / self.step_um

    def measure_distances_um(self, x_um: float, y_um: float) -> NDArray[np.float32]:
        axis = self.axis_um
        return np.sqrt((axis - np.float32(x_um)) ** 2 + (axis[:, None] - np.float32(y_um)) ** 2)

    def to_layer(self, cells: Mask, photograph_size: tuple[int, int]) -> Layer:
        x, y = self.to_px([0, 0]).tolist()
        step = self.step_um / self.frame.um_per_px
        return Layer(cells, CanvasTransform(photograph_size, (x, y), (step, step)))

    def measure_area_mm2(self, cells: Mask) -> float:
        return np.count_nonzero(cells) * (self.step_um / 1000) ** 2


@dataclass(frozen=True, slots=True, eq=False)
class TreatableRegion:
    grid: MicronGrid
    limits: Mask
    """The centres that satisfy the foveal ring, the outer limit and the disc clearance."""
    oedema: Mask
    allowed: Mask
    """The centres that satisfy every rule."""


def compute_treatable_region(site: Site, settings: Settings) -> TreatableRegion:
    frame = site.frame
    grid = MicronGrid(frame, min(_MAX_STEP_UM, settings.pitch_um / _STEPS_PER_PITCH))
    # A pattern may put a spot anywhere within an allowed cell.
    slack = grid.step_um / math.sqrt(2) + _ROUNDING_UM
    reach = settings.reach_um + slack

    from_disc = frame.add_scale_margin(DISC_CLEARANCE_UM + reach)
    disc_radius = frame.disc_diameter_px * frame.um_per_px / 2
    limits = grid.measure_distances_um(0, 0) >= frame.ring_um(reach)
    limits &= _mask_within_outer_limit(grid, settings.reach_um, slack)
    limits &= grid.measure_distances_um(*frame.to_um(frame.disc)) >= disc_radius + from_disc
    limits &= _mask_clear_of_layer(site.disc, grid, from_disc)

    allowed = limits.copy()
    for layer in (site.oedema, site.view):
        allowed &= _mask_clear_of_layer(layer, grid, reach, outside=True)
    for layer in site.obstacles.values():
        allowed &= _mask_clear_of_layer(layer, grid, reach)
    for burn_reach_um, centres_px in site.burn_centres_px.items():
        clearance_um = settings.get_burn_clearance_um(burn_reach_um)
        allowed &= _mask_clear_of_points(centres_px, grid, clearance_um + 2 * slack)
    oedema = _resample_to_grid(site.oedema.mask.view(np.uint8), site.oedema, grid, (0, 0))
    return TreatableRegion(grid, limits, oedema.astype(bool), allowed)


def _mask_within_outer_limit(grid: MicronGrid, reach_um: float, slack_um: float) -> Mask:
    stretch, distances = grid.frame.max_scale_ratio, grid.measure_distances_um(0, 0)
    outward, upward = grid.axis_um * grid.frame.temporal_sign, np.abs(grid.axis_um)
    circle = distances <= (OUTER_LIMIT_UM - reach_um) / stretch - slack_um
    quadrant = distances <= (TEMPORAL_LIMIT_UM - reach_um) / stretch - slack_um
    quadrant &= outward >= upward[:, None] + math.sqrt(2) * (reach_um / stretch + slack_um)
    return circle | quadrant


def _mask_clear_of_layer(
    layer: Layer, grid: MicronGrid, distance_um: float, *, outside: bool = False
) -> Mask:
    """Mask the cells at least `distance_um` from `layer`, or from its complement if `outside`.

    Distances are computed in the layer's own pixels, so that resampling loses no thin line.
    """
    pixel_um = np.array(layer.placement.step) * grid.frame.um_per_px
    reach_px = (distance_um + np.hypot(*pixel_um) / 2) / pixel_um.min() + _INTERPOLATION_PX
    ends = layer.placement.to_canvas(grid.to_px([[0, 0], [len(grid.axis_um)] * 2]))
    left, top = np.floor(ends[0] - reach_px - 1).astype(int).tolist()
    right, bottom = np.ceil(ends[1] + reach_px + 1).astype(int).tolist()
    shift = np.array([[1, 0, -left], [0, 1, -top]], float)
    size = right - left, bottom - top
    window = cv2.warpAffine(layer.mask.view(np.uint8), shift, size, flags=cv2.INTER_NEAREST)
    free = window if outside else cv2.bitwise_xor(window, np.ones_like(window))
    if free.all() or not free.any():
        return np.full((len(grid.axis_um),) * 2, free.all())
    distances_px = cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return _resample_to_grid(distances_px, layer, grid, (left, top)) >= reach_px


def _mask_clear_of_points(points_px: Points, grid: MicronGrid, distance_um: float) -> Mask:
    free = np.ones((len(grid.axis_um),) * 2, np.uint8)
    radius = math.ceil(distance_um / grid.step_um)
    cells = grid.to_cells(points_px).clip(-2 * radius, len(free) + 2 * radius)
    for x, y in np.round(cells).astype(int).tolist():
        cv2.circle(free, (x, y), radius, 0, cv2.FILLED)
    return free.astype(bool)


def _resample_to_grid(
    values: cv2.typing.MatLike, layer: Layer, grid: MicronGrid, corner: tuple[int, int]
) -> NDArray[np.float32]:
    """Resample `values`, a crop of `layer` whose first pixel is `corner`, to the cells."""
    first, next_ = layer.placement.to_canvas(grid.to_px([[0, 0], [1, 1]])) - corner
    matrix = np.column_stack([np.diag(next_ - first), first])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    resampled = cv2.warpAffine(values, matrix, (len(grid.axis_um),) * 2, flags=flags)
    return np.asarray(resampled, np.float32)
