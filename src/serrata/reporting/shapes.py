"""Overlay shapes, and their rendering as SVG or into an image.

Coordinates are pixels from the centre of the top-left pixel, x right and y down.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from serrata.reporting.pictures import RgbPixels
from serrata.vision.warp import Points

_TOLERANCE_PX = 0.4
_FRACTION_BITS = 4


@dataclass(frozen=True)
class Polylines:
    """Lines in one style. If `filled`, they are polygons with an even-odd fill and no stroke."""

    lines: Sequence[Points]
    colour: str
    width: float = 1
    opacity: float = 1
    dash: tuple[int, int] | None = None
    """The lengths of a dash and of a gap."""
    closed: bool = False
    filled: bool = False

    def format_svg(self) -> str:
        path = "".join(
            "M" + "%.1f " * line.size % tuple(line.ravel().tolist()) + "Z" * self.closed
            for line in self._simplify_lines()
        )
        if self.filled:
            style = f'fill="{self.colour}" fill-opacity="{self.opacity:g}" fill-rule="evenodd"'
        else:
            style = f'stroke="{self.colour}" stroke-opacity="{self.opacity:g}"'
            style += f' stroke-width="{self.width:g}"'
        if self.dash:
            style += ' stroke-dasharray="{} {}"'.format(*self.dash)
        return f'<path d="{path}" {style}/>'

    def paint_onto(self, pixels: cv2.typing.MatLike, scale: float) -> None:
        lines = [(line + 0.5) * scale - 0.5 for line in self._simplify_lines()]
        lines = [np.vstack([line, line[0]]) for line in lines] if self.closed else lines
        if self.dash:
            dash, gap = (round(scale * length) for length in self.dash)
            lines = [piece for line in lines for piece in _split_into_dashes(line, dash, gap)]
        vertices = [np.rint(line * 2**_FRACTION_BITS).astype(np.int32) for line in lines]
        painted, colour = pixels.copy(), ImageColor.getrgb(self.colour)
        if self.filled:
            cv2.fillPoly(painted, vertices, colour, cv2.LINE_AA, _FRACTION_BITS)
        else:
            width = int(scale * self.width)
            cv2.polylines(painted, vertices, False, colour, width, cv2.LINE_AA, _FRACTION_BITS)
        cv2.addWeighted(painted, self.opacity, pixels, 1 - self.opacity, 0, pixels)

    def _simplify_lines(self) -> list[Points]:
        lines = (line.astype(np.float32) for line in self.lines)
        return [cv2.approxPolyDP(x, _TOLERANCE_PX, self.closed)[:, 0].astype(float) for x in lines]


@dataclass(frozen=True)
class Label:
    """Outlined text, with the middle of its baseline at `x`, `y`."""

    text: str
    x: float
    y: float
    colour: str = "#fff"
    font_px: int = 17

    def format_svg(self) -> str:
        return (
            f'<text x="{self.x:.0f}" y="{self.y:.0f}" font-size="{self.font_px}" '
            f'text-anchor="middle" fill="{self.colour}" stroke="#000" stroke-width="3" '
            f'paint-order="stroke">{escape(self.text)}</text>'
        )


type Shape = Polylines | Label


def render_svg(shapes: Iterable[Shape], size: tuple[int, int]) -> str:
    """Return a transparent SVG document that overlays an image of `size` (width, height)."""
    body = "".join(shape.format_svg() for shape in shapes)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-.5 -.5 {size[0]} {size[1]}" '
        f'fill="none" stroke-linejoin="round" font-family="sans-serif">'
        f"<style>path{{vector-effect:non-scaling-stroke}}</style>{body}</svg>"
    )


def render_image(background: RgbPixels, shapes: Sequence[Shape], scale: float) -> Image.Image:
    """Enlarge `background` by `scale`, so that lines stay fine, and paint `shapes` on it."""
    pixels = cv2.resize(cv2.convertScaleAbs(background), None, None, scale, scale, cv2.INTER_CUBIC)
    for shape in shapes:
        if isinstance(shape, Polylines):
            shape.paint_onto(pixels, scale)
    image = Image.fromarray(pixels)
    for label in shapes:
        if isinstance(label, Label):
            x, y = round(scale * (label.x + 0.5)), round(scale * (label.y + 0.5))
            paint_text(image, label.text, (x, y), scale * label.font_px, label.colour, "ms")
    return image


def paint_text(
    image: Image.Image, text: str, point: tuple[int, int], font_px: float, colour: str, anchor: str
) -> int:
    """Paint outlined `text` with Pillow's `anchor` at `point`, and return its right edge."""
    sprite, left, top = _rasterise_text(text, font_px, colour, anchor)
    image.paste(sprite, (point[0] + left, point[1] + top), sprite)
    return point[0] + left + sprite.width


@cache
def _rasterise_text(
    text: str, font_px: float, colour: str, anchor: str
) -> tuple[Image.Image, int, int]:
    """Return the text's image and offset. The font is Pillow's, since a server may have none."""
    font = ImageFont.load_default(font_px)
    left, top, right, bottom = map(round, font.getbbox(text, stroke_width=2, anchor=anchor))
    sprite = Image.new("RGBA", (right - left, bottom - top))
    ImageDraw.Draw(sprite).text(
        (-left, -top), text, colour, font, anchor, stroke_width=2, stroke_fill="#000"
    )
    return sprite, left, top


def _split_into_dashes(vertices: Points, dash: int, gap: int) -> Points:
    """Return the two ends of each dash."""
    distances = np.r_[0, np.linalg.norm(np.diff(vertices, axis=0), axis=1).cumsum()]
    ends = np.arange(0, distances[-1], dash + gap)[:, None] + (0, dash)
    return np.stack([np.interp(ends, distances, axis) for axis in vertices.T], axis=-1)
