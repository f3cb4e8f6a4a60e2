"""An eye's pictures: each photograph at a reduced size, and their montage, with overlays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from serrata.io.outputs import OutputDirectory, write_bytes, write_text
from serrata.reporting.pictures import encode_jpeg
from serrata.reporting.shapes import Shape, render_image, render_svg
from serrata.rop.analysis import overlays
from serrata.rop.analysis.grading import EyeGrading
from serrata.rop.analysis.image import MeasuredView
from serrata.rop.analysis.results import PictureFiles
from serrata.rop.findings import Zone
from serrata.vision.warp import Points, make_remap_grid

PICTURES_DIRECTORY = "pictures"
_MONTAGE_PX = 800
_FLATTENED_SCALE = 1.5


@dataclass(frozen=True)
class LayeredPicture:
    pixels: NDArray[np.float32]
    layers: Mapping[str, Sequence[Shape]]

    @property
    def legend(self) -> dict[str, str]:
        """The colour of each layer that `flatten_layers` paints, by title."""
        titles, colours = overlays.LAYER_TITLES, overlays.LAYER_COLOURS
        return {titles[name]: colours[name] for name in self.layers if name in titles}

    def flatten_layers(self) -> Image.Image:
        """Return an enlarged image with the default layers painted on it."""
        layers = (shapes for name, shapes in self.layers.items() if name in overlays.LAYER_TITLES)
        shapes = [shape for layer in layers for shape in layer]
        return render_image(self.pixels, shapes, _FLATTENED_SCALE)

    def write_files(self, output_directory: OutputDirectory, stem: str) -> PictureFiles:
        """Write a JPEG file, and an SVG file for each layer."""
        size = self.pixels.shape[1], self.pixels.shape[0]
        preview = f"{PICTURES_DIRECTORY}/{stem}.jpg"
        write_bytes(output_directory.register_file(preview), encode_jpeg(self.pixels))
        paths = {name: f"{PICTURES_DIRECTORY}/{stem}-{name}.svg" for name in self.layers}
        for name, path in paths.items():
            write_text(output_directory.register_file(path), render_svg(self.layers[name], size))
        return PictureFiles(preview=preview, size=size, overlays=paths)


def draw_view(grading: EyeGrading, index: int) -> LayeredPicture:
    """Draw the findings of the view at `index` over its canvas."""
    view, position = grading.registration.views[index], grading.registration.positions[index]
    canvas, coverage = view.structures.canvas, grading.hour_coverage
    left, top, width, height = cv2.boundingRect(canvas.field.view(np.uint8))
    unpadded = canvas.pixels[: 2 * top + height or None, : 2 * left + width or None]
    layers = {}
    if view.prediction and view.prediction.grade != "normal":
        layers["heatmap"] = [*overlays.draw_heat_map(view.prediction.evidence, canvas.field)]
    if view.lines:
        layers["vessels"] = overlays.draw_vessels(view.lines.split_paths())
    if position and coverage:
        centre = position.to_eye(canvas.centre)
        toward = centre if np.linalg.norm(centre) > 1.5 else coverage.fovea
        size, to_pixels = (unpadded.shape[1], unpadded.shape[0]), position.to_eye.apply_inverse
        layers["zones"] = [*overlays.draw_zones(coverage, to_pixels, toward, size)]
    if view.ridge_pieces:
        layers["ridge"] = overlays.draw_ridge(p.outline.astype(float) for p in view.ridge_pieces)
    return LayeredPicture(unpadded, layers)


def draw_montage(grading: EyeGrading) -> LayeredPicture | None:
    """Blend the joined views, each fading toward its rim. Return None for fewer than two."""
    joined, coverage = grading.registration.list_joined_views(), grading.hour_coverage
    if coverage is None or len(joined) < 2:
        return None
    hours_dd = coverage.scale.edges_dd[Zone.POSTERIOR_II] + 0.6
    rims = [position.to_eye(_find_field_outline(view)) for view, position in joined]
    extent = np.vstack([*rims, np.array([[1, 1], [-1, -1]]) * (hours_dd + 0.6)])
    corner = extent.min(axis=0)
    px_per_dd = _MONTAGE_PX / np.ptp(extent, axis=0).max()
    width, height = (np.ptp(extent, axis=0) * px_per_dd).astype(int).tolist()

    def to_pixels(points: ArrayLike) -> Points:
        return (np.asarray(points) - corner) * px_per_dd

    total = np.zeros((height, width, 4), np.float32)
    for view, position in joined:
        canvas = view.structures.canvas
        depth = cv2.distanceTransform(canvas.field.view(np.uint8), cv2.DIST_L2, 3)
        weight = np.minimum(depth, 120) ** 2
        weighted = cv2.merge([*(plane * weight for plane in cv2.split(canvas.pixels)), weight])
        grid = make_remap_grid(
            lambda points: position.to_eye.apply_inverse(points / px_per_dd + corner),  # noqa: B023
            (width, height),
        )
        total += cv2.remap(weighted, grid, None, cv2.INTER_LINEAR)

    zones = overlays.draw_zones(coverage, to_pixels, coverage.fovea, (width, height))
    layers = {"zones": [*zones, *overlays.draw_hour_labels(to_pixels, hours_dd)]}
    outlines = [
        to_pixels(position.to_eye(piece.outline))
        for view, position in joined
        for piece in view.ridge_pieces
    ]
    if outlines:
        layers["ridge"] = overlays.draw_ridge(outlines)
    blended = np.divide(total[..., :3], total[..., 3:] + 1e-3, dtype=np.float32)
    return LayeredPicture(blended, layers)


def _find_field_outline(view: MeasuredView) -> NDArray[np.int32]:
    field = view.structures.canvas.field.view(np.uint8)
    outlines, _ = cv2.findContours(field, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.concatenate(outlines, dtype=np.int32)[:, 0]
