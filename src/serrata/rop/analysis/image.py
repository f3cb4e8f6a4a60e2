"""Measure one photograph: its quality, disc, ridge and vessels."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from serrata.rop.analysis.corrections import NO_MARKS, ImageMarks
from serrata.rop.analysis.tortuosity import PosteriorVessels, compute_deviations, measure_vessels
from serrata.vision.centrelines import Centrelines, trace_centrelines
from serrata.vision.classifier import ClassifierPrediction
from serrata.vision.disc import TYPICAL_DIAMETER_PX, Disc, DiscFit, find_disc
from serrata.vision.field import CanvasTransform, erode_mask
from serrata.vision.quality import Quality, QualityFault, assess_quality
from serrata.vision.regions import ConnectedRegion, contains_points, keep_regions
from serrata.vision.registration import RegistrationFeatures, extract_registration_features
from serrata.vision.ridge import Ridge, find_ridge, has_truncated_ridge
from serrata.vision.structures import STRUCTURES, Structures, StructureSettings

_DETACHMENT_GRADES = ("stage 4", "stage 5")
STRONG_RIDGE_RATIO = 2
_EDGE_PX = 9
_CAMERA_NAMES = {"retcam": re.compile(r"ret ?cam"), "neo": re.compile(r"neo(?![a-z])")}
_CAMERA_SIZES = {(480, 640): "retcam", (1200, 1600): "retcam", (2040, 2040): "neo"}


@dataclass(frozen=True, slots=True, eq=False)
class MeasuredView:
    """Measurements in canvas pixels. An ungradable view has no disc, vessels or ridge."""

    structures: Structures
    settings: StructureSettings
    camera: str
    quality: Quality
    ridge: Ridge | None = None
    lines: Centrelines | None = None
    disc: Disc | None = None
    disc_region: ConnectedRegion | None = None
    disc_marked: bool = False
    marked_fovea: NDArray[np.float64] | None = None
    vessels: PosteriorVessels | None = None
    tortuosity_deviations: float | None = None
    """Against normal eyes. Without a disc it is of all the vessels in view, and only a hint."""
    landmarks: RegistrationFeatures | None = None
    hints_at_ridge: bool = False
    """No ridge is outlined, but a line is too strong to dismiss: ungradable, or cut short."""
    marks: ImageMarks = NO_MARKS
    """A clinician's marks, whether or not they could be used."""

    @property
    def prediction(self) -> ClassifierPrediction | None:
        """The classifier's output, unless the quality fault invalidates it."""
        prediction = self.structures.prediction
        if not (prediction and self.quality.may_show_disease):
            return None
        # Motion blur erases the vessels, so the classifier mistakes it for a detachment.
        is_motion_blurred = self.quality.fault is QualityFault.MOTION_BLUR
        return None if is_motion_blurred and prediction.grade in _DETACHMENT_GRADES else prediction

    @property
    def ridge_ratio(self) -> float:
        """The ridge's evidence, as a multiple of that from which it is outlined."""
        return self.ridge.evidence / self.settings.ridge_evidence if self.ridge else 0

    @property
    def gradable(self) -> bool:
        return self.quality.fault is None

    @property
    def shows_disc(self) -> bool:
        """Whether the disc is in the frame, which a marked disc need not be."""
        field = self.structures.canvas.field
        return bool(self.disc_region or (self.disc and contains_points(field, self.disc.centre)))

    @property
    def placement(self) -> CanvasTransform:
        return self.structures.canvas.placement

    @property
    def ridge_pieces(self) -> tuple[ConnectedRegion, ...]:
        return self.ridge.pieces if self.ridge else ()

    @property
    def ridge_outline(self) -> NDArray[np.int32]:
        """The border pixels of every piece. Only for a view that has a ridge."""
        return np.concatenate([piece.outline for piece in self.ridge_pieces])

    def compute_mask(self, structure: str) -> NDArray[np.bool_]:
        """Return the mask of `structure` as reported, at the photograph's own size."""
        probability = self.structures.maps[structure]
        threshold = self.settings.get_threshold(structure)
        if structure == "ridge":
            probability = keep_regions(probability, self.ridge_pieces, threshold)
        elif structure == "disc":
            probability = keep_regions(probability, filter(None, [self.disc_region]), threshold)
        return self.placement.resample_to_image(probability * self.gradable) >= threshold

    def compute_masks(self) -> dict[str, NDArray[np.bool_]]:
        return {structure: self.compute_mask(structure) for structure in STRUCTURES}


def identify_camera(recorded_name: str | None, size: tuple[int, int]) -> str:
    """Identify the camera by `recorded_name`, from a table or DICOM tag, or else by `size`."""
    if recorded_name and recorded_name != "unknown":
        name = recorded_name.lower()
        return next(
            (camera for camera, pattern in _CAMERA_NAMES.items() if pattern.search(name)), name
        )
    return _CAMERA_SIZES.get((min(size), max(size)), "unknown")


def measure_view(
    structures: Structures,
    settings: StructureSettings,
    *,
    camera: str | None = None,
    disc_fit: DiscFit = DiscFit.AREA,
    marks: ImageMarks = NO_MARKS,
    joinable: bool = False,
) -> MeasuredView:
    """Measure `structures`, and apply a clinician's `marks`.

    `camera` is its recorded name. `joinable` adds the features that registration needs.
    """
    canvas = structures.canvas
    camera = identify_camera(camera, canvas.placement.photograph_size)
    # The edge of the frame can pass for a vessel, which would overstate how far vessels reach.
    lines = trace_centrelines(
        structures.maps["vessels"] * erode_mask(canvas.field, _EDGE_PX),
        settings.get_threshold("vessels"),
    )
    ridge = find_ridge(
        structures.maps["ridge"], settings.get_threshold("ridge"), settings.ridge_evidence, lines
    )
    quality = assess_quality(structures, lines, ridge)
    view = MeasuredView(structures, settings, camera, quality, marks=marks)
    if not view.gradable:
        is_strong = ridge.evidence >= STRONG_RIDGE_RATIO * settings.ridge_evidence
        # The streaks of motion blur resemble ridges.
        is_credible = quality.may_show_disease and quality.fault is not QualityFault.MOTION_BLUR
        is_rejected = marks.ridge_visible is False
        return replace(view, hints_at_ridge=is_strong and is_credible and not is_rejected)
    disc, region = find_disc(structures, settings.get_threshold("disc"), disc_fit) or (None, None)
    if not ridge.pieces and marks.ridge_visible is not False:
        is_truncated = has_truncated_ridge(
            structures.maps["ridge"], canvas.field, settings.ridge_evidence
        )
        view = replace(view, hints_at_ridge=is_truncated)
    view = _apply_marks(replace(view, disc=disc, disc_region=region, ridge=ridge, lines=lines))
    disc = view.disc if view.shows_disc else None
    origin = disc or Disc(*canvas.centre, TYPICAL_DIAMETER_PX)
    vessels = measure_vessels(lines, canvas, origin) if lines else None
    normal = settings.normal_tortuosity
    above_normal = compute_deviations(vessels.whole.tortuosity, camera, normal) if vessels else None
    return replace(
        view,
        vessels=vessels if disc else None,
        tortuosity_deviations=above_normal,
        landmarks=extract_registration_features(structures) if joinable else None,
    )


def _apply_marks(view: MeasuredView) -> MeasuredView:
    marks = view.marks
    if marks.fovea:
        view = replace(view, marked_fovea=view.placement.to_canvas(marks.fovea))
    if marks.ridge_visible is False:
        view = replace(view, ridge=Ridge(0, ()))
    if marks.disc_visible is False:
        view = replace(view, disc=None, disc_region=None)
    if marks.disc is None:
        return view
    canvas, centre = view.structures.canvas, view.placement.to_canvas(marks.disc)
    detected = view.disc
    is_same_disc = detected and np.linalg.norm(detected.centre - centre) < detected.diameter / 2
    diameter = detected.diameter if detected and is_same_disc else TYPICAL_DIAMETER_PX
    if marks.disc_diameter_px is not None:
        diameter = marks.disc_diameter_px / view.placement.scale
    disc = Disc.from_centre(centre, diameter)
    if not disc.has_plausible_size or np.linalg.norm(centre - canvas.centre) > 2 * canvas.radius:
        return view  # A typing error; the eye's notes say that the mark was not used.
    region = view.disc_region if is_same_disc else None
    return replace(view, disc=disc, disc_region=region, disc_marked=True)
