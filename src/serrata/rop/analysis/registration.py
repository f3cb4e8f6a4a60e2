"""Register an eye's views in eye coordinates: disc diameters from the disc's centre."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from serrata.rop.analysis.image import MeasuredView
from serrata.vision.disc import Disc
from serrata.vision.registration import register_features
from serrata.vision.warp import Warp

_ERROR_PER_JOIN_DD = 0.5
_MAX_DISC_OFFSET_DD = 1.0


@dataclass(frozen=True, slots=True)
class ViewPosition:
    """A view's transform from its canvas to eye coordinates."""

    to_eye: Warp
    anchor: int
    """The view whose disc this one is measured from."""
    join_count: int
    """The number of registrations between the two."""

    @property
    def error_dd(self) -> float:
        return _ERROR_PER_JOIN_DD * self.join_count

    def measure_distance_dd(self, points: ArrayLike) -> float:
        """Return the distance from the disc's centre to the nearest of the canvas `points`."""
        return float(np.linalg.norm(self.to_eye(points), axis=1).min())

    @property
    def disc(self) -> Disc:
        """The anchor's disc on this view's canvas, which it may lie outside."""
        return Disc.from_centre(self.to_eye.apply_inverse([0, 0]), 1 / self.to_eye.scale)


@dataclass(frozen=True, slots=True)
class RegisteredViews:
    views: Sequence[MeasuredView]
    positions: Sequence[ViewPosition | None]
    """None for a view that shows no disc and could not be joined to one that does."""
    reference: int | None
    """The anchor of the largest set of joined views."""
    discs_disagree: bool
    """Two joined views put the disc at different positions, so no distance can be trusted."""

    def list_positioned_views(self) -> list[tuple[MeasuredView, ViewPosition]]:
        pairs = zip(self.views, self.positions, strict=True)
        return [(view, position) for view, position in pairs if position]

    def list_joined_views(self) -> list[tuple[MeasuredView, ViewPosition]]:
        """Return the views known to show one retina. Only these count toward coverage."""
        return [pair for pair in self.list_positioned_views() if pair[1].anchor == self.reference]


def register_views(views: Sequence[MeasuredView]) -> RegisteredViews:
    """Register `views` breadth first from the best disc, so each takes the fewest joins."""
    positions: dict[int, ViewPosition] = {}
    disagree = False
    discs = {index: view.disc for index, view in enumerate(views) if view.disc}
    for anchor in sorted(discs, key=lambda index: _get_anchor_sort_key(views[index], discs[index])):
        if anchor in positions:
            continue
        to_eye = Warp.from_origin((discs[anchor].x, discs[anchor].y), discs[anchor].diameter)
        positions[anchor] = ViewPosition(to_eye, anchor, 0)
        queue = deque([anchor])
        while queue:
            fixed = queue.popleft()
            target, base = views[fixed].landmarks, positions[fixed]
            for index, view in enumerate(views):
                if index in positions or not (view.landmarks and target):
                    continue
                if warp := register_features(view.landmarks, target):
                    to_eye = warp.compose_with(base.to_eye)
                    positions[index] = ViewPosition(to_eye, anchor, base.join_count + 1)
                    queue.append(index)
                    overruled = views[anchor].disc_marked and not view.disc_marked
                    disagree |= not (overruled or has_same_disc(view, positions[index]))
    anchors = [position.anchor for position in positions.values()]
    reference = max(anchors, key=anchors.count, default=None)
    by_view = [positions.get(index) for index in range(len(views))]
    return RegisteredViews(views, by_view, reference, disagree)


def has_same_disc(view: MeasuredView, position: ViewPosition) -> bool:
    """Return whether the view's own disc, if any, lies where `position` puts the disc."""
    offset = position.to_eye(view.disc.centre) if view.disc else 0
    return bool(np.linalg.norm(offset) < _MAX_DISC_OFFSET_DD)


def _get_anchor_sort_key(view: MeasuredView, disc: Disc) -> tuple[bool, float]:
    """Rank a marked disc first, then the most central, since the rim clips and distorts a disc."""
    return not view.disc_marked, float(np.linalg.norm(disc.centre - view.structures.canvas.centre))
