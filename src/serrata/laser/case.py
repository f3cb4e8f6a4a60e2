"""The inputs for one eye, and how they are read and analysed into a `PlanningContext`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from serrata.errors import InputError
from serrata.io.dicom import get_tagged_eye, read_dicom_tags
from serrata.io.eyes import Side, parse_eye
from serrata.io.opening import PathSource, compute_digest, get_source_path, is_path
from serrata.io.photographs import DecodedPhotograph, read_photograph
from serrata.io.pixels import ImageSource
from serrata.io.sheets import TableSource
from serrata.laser.drawn_areas import AreaSource, read_drawn_area
from serrata.laser.frame import Mask, Point
from serrata.laser.framing import build_frame
from serrata.laser.importing import ImportedSpots
from serrata.laser.inheritance import inherit_exclusions
from serrata.laser.limits import Settings
from serrata.laser.oedema import build_sector_mask, parse_sectors, threshold_thickness_map
from serrata.laser.plan import PhotographRecord, Plan, read_plan
from serrata.laser.planner import Planner
from serrata.laser.prognosis.model import PrognosisModel, load_model
from serrata.laser.results import DISPLAY_SIZE_PX, PlanningContext
from serrata.laser.site import MarkedAreas, build_site
from serrata.laser.thickness_maps import read_landmarks, read_thickness
from serrata.vision.adult_models import load_adult_models
from serrata.vision.macula import find_anatomy

_SOURCE_FIELDS = (
    *("oedema", "scars", "no_go", "earlier"),
    *("photograph", "thickness", "landmarks", "structures", "model"),
)


@dataclass(frozen=True, slots=True)
class LaserCase:
    """The inputs for planning one eye.

    An image is a path, a NumPy array or a PIL image; a table is a path or a DataFrame. An area is
    a mask of the photograph's size, a table of outline vertices `x` and `y`, or a list of those.
    Points are (x, y) pixels. A size left as None is the checked plan's, or else the default of
    `Settings`.

    Args:
        photograph: A colour image of the macula and disc.
        oedema: The area to treat. It is combined with `sectors` and `thickness`.
        sectors: ETDRS sectors to treat, such as "inner-temporal", "outer" or "all".
        thickness: An OCT thickness map in microns. It needs `landmarks` and `thicker_than_um`.
        landmarks: A table of `map_x`, `map_y`, `photo_x` and `photo_y` that registers the map.
        thicker_than_um: The thickness above which the map counts as oedema.
        scars: The area of old laser scars.
        no_scars: Confirms that there are no scars, apart from inherited ones.
        no_go: Any other area to avoid.
        earlier: Earlier plans of this eye, as results or `plan.json` paths.
        fovea: The fovea's position. Giving it confirms it.
        disc: The disc's centre, in place of the detected one.
        eye: "right" or "left". A photograph of the other eye is rejected.
        um_per_px: The device's scale. The default is a DICOM file's, or else an estimate.
        spot_um: The spot diameter.
        pitch_um: The minimum distance between spot centres.
        margin_um: The allowance for error in aim.
        max_spots: The cap on the spot count.
        seed: The random seed of the patterns.
        structures: A directory of adult networks, in place of the shipped ones.
        model: A prognosis model from `laser_study`, or its path.
        device: Where the networks run.
        demonstration: Labels the results as having synthetic oedema.

    Example:
        >>> LaserCase("eye.jpg", sectors="temporal", pitch_um=200).pitch_um
        200
    """

    photograph: ImageSource
    oedema: AreaSource | Sequence[AreaSource] = ()
    sectors: str | Sequence[str] = ()
    thickness: ImageSource | TableSource | None = None
    landmarks: TableSource | None = None
    thicker_than_um: float | None = None
    scars: AreaSource | Sequence[AreaSource] = ()
    no_scars: bool = False
    no_go: AreaSource | Sequence[AreaSource] = ()
    earlier: PathSource | Plan | Sequence[PathSource | Plan] = ()
    fovea: Point | None = None
    disc: Point | None = None
    eye: str | None = None
    um_per_px: float | None = None
    spot_um: float | None = None
    pitch_um: float | None = None
    margin_um: float | None = None
    max_spots: int | None = None
    seed: int | None = None
    structures: PathSource | None = None
    model: PathSource | PrognosisModel | None = None
    device: str = field(default="auto", repr=False)  # So that it is no part of a fingerprint.
    demonstration: bool = False

    def __post_init__(self) -> None:
        parts = self.thickness, self.landmarks, self.thicker_than_um
        if len({part is None for part in parts}) > 1:
            raise InputError(
                "An OCT map needs all three of `thickness`, `landmarks` and `thicker_than_um`. "
                "Normal thickness differs by device and sector, so there is no default.",
                parameter="thickness",
            )

    def list_sources(self, name: str) -> list[Any]:
        """Return the inputs in the field `name`, which holds none, one or a sequence of them."""
        value = getattr(self, name)
        if isinstance(value, Sequence) and not isinstance(value, str):
            return list(value)
        return [] if value is None else [value]

    @property
    def files(self) -> list[Path]:
        sources = (source for name in _SOURCE_FIELDS for source in self.list_sources(name))
        return [Path(source) for source in sources if is_path(source)]

    def hash_memory_sources(self) -> LaserCase:
        """Return a copy for a fingerprint, with a digest in place of each input in memory."""
        digests: dict[str, Any] = {
            name: [source if is_path(source) else _hash_source(source) for source in sources]
            for name in _SOURCE_FIELDS
            if not all(map(is_path, sources := self.list_sources(name)))
        }
        return replace(self, **digests)


def _hash_source(source: object) -> str:
    return source.model_dump_json() if isinstance(source, BaseModel) else compute_digest(source)


def describe_photograph(source: ImageSource, photograph: DecodedPhotograph) -> PhotographRecord:
    """Identify a file by its bytes, and an image in memory by its decoded pixels."""
    return PhotographRecord(
        name=get_source_path(source).name.encode(errors="replace").decode(),
        size=photograph.size,
        sha256=compute_digest(source if is_path(source) else photograph.pixels),
    )


def prepare_case(case: LaserCase, imported: ImportedSpots | None = None) -> PlanningContext:
    """Read every input before running the networks, so that an input error is raised early.

    An `imported` plan supplies defaults for `case`, and adds the exclusions that it was made with.
    """
    sizes: dict[str, Any] = dict(imported.sizes) if imported else {}
    sizes |= {n: size for n in Settings.__slots__ if (size := getattr(case, n)) is not None}
    settings = Settings(**sizes)
    model = load_model(Path(case.model)) if is_path(case.model) else case.model
    photograph = read_photograph(case.photograph, min_size_px=DISPLAY_SIZE_PX)
    record, size = describe_photograph(case.photograph, photograph), photograph.size
    earlier = _read_earlier_plans(case)
    if imported and imported.plan:
        case = _apply_plan_defaults(case, imported.plan, record)
        earlier.append(imported.plan.model_copy(update={"spots": ()}))
    eye, sectors = _resolve_eye(case), parse_sectors(case.list_sources("sectors"))
    oedema = [read_drawn_area(source, size) for source in case.list_sources("oedema")]
    scars, no_go = (
        [read_drawn_area(source, size, include_faint=True) for source in case.list_sources(name)]
        for name in ("scars", "no_go")
    )
    scan = None
    if not (case.thickness is None or case.landmarks is None or case.thicker_than_um is None):
        scan = read_thickness(case.thickness), *read_landmarks(case.landmarks), case.thicker_than_um

    networks = load_adult_models(Path(case.structures) if case.structures else None, case.device)
    anatomy = find_anatomy(case.photograph, networks)
    frame = build_frame(
        anatomy,
        fovea=case.fovea,
        disc=case.disc,
        um_per_px=case.um_per_px,
        recorded_um_per_px=photograph.um_per_px,
        eye=eye,
    )
    if sectors:
        oedema.append(build_sector_mask(sectors, frame, size))
    if scan:
        oedema.append(threshold_thickness_map(*scan, frame, size))
    inherited = inherit_exclusions(earlier, frame, record)
    marks = MarkedAreas(
        _merge_masks(oedema), _merge_masks(scars), case.no_scars, _merge_masks(no_go), inherited
    )
    planner = Planner(build_site(anatomy, frame, marks), settings, record)
    return PlanningContext(planner, photograph, model, case.demonstration)


def _apply_plan_defaults(case: LaserCase, plan: Plan, record: PhotographRecord) -> LaserCase:
    if record.sha256 != plan.photograph.sha256:
        raise InputError(
            f"The plan was made on {plan.photograph.name}, and {record.name} is not that same "
            "file or image.",
            parameter="photograph",
        )
    _require_unrecorded_exclusions(plan, case, "The plan")
    fovea, disc = plan.fovea, plan.disc
    defaults: dict[str, Any] = {
        "fovea": (fovea.x, fovea.y) if fovea.source == "confirmed" else None,
        "disc": (disc.x, disc.y) if disc.source == "marked" else None,
        "um_per_px": plan.um_per_px if plan.scale_source == "device" else None,
    }
    missing = {name: value for name, value in defaults.items() if getattr(case, name) is None}
    return replace(case, demonstration=case.demonstration or plan.demonstration, **missing)


def _require_unrecorded_exclusions(plan: Plan, case: LaserCase, plan_name: str) -> None:
    """Raise InputError if `plan` avoided something that neither it nor `case` locates."""
    missing = [name for name in plan.avoids if not case.list_sources(name)]
    if missing and plan.exclusions is None:
        names = " and ".join(f"`{name}`" for name in missing)
        raise InputError(
            f"{plan_name} was made with {names}, but does not record where those lie. "
            f"Give {names} again.",
            parameter=missing[0],
        )


def _read_earlier_plans(case: LaserCase) -> list[Plan]:
    sources = case.list_sources("earlier")
    plans = list(map(read_plan, sources))
    for source, plan in zip(sources, plans, strict=True):
        # Burns from before that plan may be given as further plans, or marked as scars.
        older_burns = [other for other in sources if other != source] or case.list_sources("scars")
        name = f"{get_source_path(source)}"
        _require_unrecorded_exclusions(plan, replace(case, earlier=older_burns), name)
    return plans


def _merge_masks(masks: list[Mask]) -> Mask | None:
    return reduce(np.logical_or, masks) if masks else None


def _resolve_eye(case: LaserCase) -> Side | None:
    """Return `case.eye`, or else the laterality in a DICOM photograph's tags."""
    if not case.eye:
        tags = read_dicom_tags(Path(case.photograph)) if is_path(case.photograph) else {}
        return get_tagged_eye(tags)
    if not (side := parse_eye(case.eye)):
        message = f"`eye` is {case.eye!r}; it must be right or left (or OD, OS)."
        raise InputError(message, parameter="eye", value=case.eye)
    return side
