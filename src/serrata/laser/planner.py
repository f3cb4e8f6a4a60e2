"""Spot placement on a site, and the checked `Plan` of any set of spots."""

from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np
from numpy.typing import ArrayLike

from serrata.errors import InputError
from serrata.laser.exclusions import Exclusions
from serrata.laser.features import plan_features
from serrata.laser.frame import Points
from serrata.laser.limits import FOVEA_CLEARANCE_UM, Settings
from serrata.laser.patterns import Pattern, gaps, pack
from serrata.laser.plan import DiscRecord, FoveaRecord, PhotographRecord, Plan, Spot, SpotCoverage
from serrata.laser.prognosis.model import PrognosisModel
from serrata.laser.region import TreatableRegion, compute_treatable_region
from serrata.laser.safety import SafetyCheck
from serrata.laser.site import Layer, Site

_DECIMALS = 3
_PITCH_ROUNDING_UM = 0.1


class EmptyRegionError(InputError):
    """No spot can be placed."""


class Planner:
    """One site with one `Settings`. It caches the treatable region and the safety check."""

    def __init__(self, site: Site, settings: Settings, photograph: PhotographRecord) -> None:
        self.site, self.settings, self.photograph = site, settings, photograph

    @cached_property
    def region(self) -> TreatableRegion:
        return compute_treatable_region(self.site, self.settings)

    @cached_property
    def safety_check(self) -> SafetyCheck:
        return SafetyCheck(self.site, self.settings)

    @cached_property
    def layers(self) -> dict[str, Layer]:
        """The site's masks by name, and the treatable region."""
        site, region = self.site, self.region
        treatable = region.grid.to_layer(region.allowed, site.photograph_size)
        return {"disc": site.disc, **site.obstacles, "oedema": site.oedema, "treatable": treatable}

    def place_spots(self, pattern: Pattern | str = Pattern.EVEN) -> Points:
        """Return the (n, 2) spot centres of `pattern`, in photograph pixels."""
        region, settings = self.region, self.settings
        if not region.allowed.any():
            raise EmptyRegionError(self._explain_empty_region())
        pitch = (settings.pitch_um + _PITCH_ROUNDING_UM) / region.grid.step_um
        cells = pack(
            region.allowed, pitch, pattern, max_spots=settings.max_spots, seed=settings.seed
        )
        return region.grid.to_px(cells).round(_DECIMALS)

    def build_plan(
        self,
        spots_px: ArrayLike,
        pattern: Pattern | str | None = None,
        model: PrognosisModel | None = None,
        demonstration: bool = False,
    ) -> Plan:
        """Check and describe `spots_px`. A plan that fails has `check.passed` false."""
        site, frame, settings = self.site, self.site.frame, self.settings
        centres = np.asarray(spots_px, float).reshape(-1, 2).round(_DECIMALS)
        check = self.safety_check(centres)
        microns = frame.to_um(centres)
        features = plan_features(microns)
        avoids = {name: layer.mask.any() for name, layer in site.obstacles.items()}
        avoids["earlier"] = np.bool_(len(site.exclusions.burns))
        return Plan(
            software=version("serrata"),
            status="confirmed" if check.passed and not site.to_confirm else "draft",
            to_confirm=site.to_confirm,
            demonstration=demonstration,
            notes=self._list_notes(len(centres)),
            check=check,
            photograph=self.photograph,
            eye=frame.eye,
            um_per_px=frame.um_per_px,
            scale_source="device" if frame.scale_from_device else "estimated",
            fovea=FoveaRecord(
                x=frame.fovea[0],
                y=frame.fovea[1],
                source="confirmed" if frame.fovea_confirmed else "automatic",
                error_um=round(frame.fovea_error_um),
                ring_um=round(frame.ring_um()),
            ),
            disc=DiscRecord(
                x=frame.disc[0],
                y=frame.disc[1],
                diameter_px=frame.disc_diameter_px,
                source="marked" if frame.disc_marked else "automatic",
            ),
            pattern=pattern,
            **asdict(settings),
            spots=tuple(
                Spot(x=x, y=y, x_um=x_um, y_um=y_um)
                for x, y, x_um, y_um in np.hstack([centres, microns.round(_DECIMALS)]).tolist()
            ),
            coverage=self._measure_coverage(centres),
            features=features,
            prognosis=model.predict_outcome(features) if model and check.passed else None,
            avoids=tuple(name for name in ("scars", "no_go", "earlier") if avoids.get(name)),
            exclusions=site.exclusions,
        )

    def _measure_coverage(self, spots_px: Points) -> SpotCoverage:
        region, grid = self.region, self.region.grid
        oedema_mm2 = grid.measure_area_mm2(region.oedema & region.limits)
        gap_95 = gap_max = None
        if len(spots_px) and region.allowed.any():
            gaps_um = gaps(region.allowed, grid.to_cells(spots_px)) * grid.step_um
            gap_95, gap_max = np.percentile(gaps_um, [95, 100]).round().tolist()
        return SpotCoverage(
            oedema_mm2=round(oedema_mm2, 2),
            treatable_mm2=round(grid.measure_area_mm2(region.allowed), 2),
            spots_per_mm2=round(len(spots_px) / oedema_mm2, 1) if oedema_mm2 else None,
            gap_95_um=gap_95,
            gap_max_um=gap_max,
        )

    def _list_notes(self, spot_count: int) -> tuple[str, ...]:
        notes = list(self.site.notes)
        # An inner ETDRS sector ends on this circle, to within a pixel.
        central_um = FOVEA_CLEARANCE_UM - 2 * self.site.frame.um_per_px
        if (self.region.oedema & (self.region.grid.measure_distances_um(0, 0) < central_um)).any():
            notes.append(
                f"The oedema comes within {FOVEA_CLEARANCE_UM} µm of the fovea. Anti-VEGF comes "
                "first when the centre is involved."
            )
        if spot_count > self.settings.max_spots:
            notes.append(
                f"There are {spot_count} spots, over the cap of {self.settings.max_spots}."
            )
        return tuple(notes)

    def _explain_empty_region(self) -> str:
        frame, region = self.site.frame, self.region
        if not self.site.oedema.mask.any():
            return (
                "No oedema is marked, and a photograph cannot show it. Give it as a mask, an "
                "outline, ETDRS sectors or an OCT thickness map."
            )
        if (region.oedema & region.limits).any():
            reason = self._describe_obstruction()
        else:
            reason = (
                f"none of the oedema lies between the foveal ring ({frame.ring_um():,.0f} µm) and "
                "the outer limit"
            )
        advice = "" if frame.fovea_confirmed else " Confirming the fovea narrows its ring."
        return f"No spot fits: {reason}.{advice}"

    def _describe_obstruction(self) -> str:
        """Name the cause of an empty region, by removing the burns and then the marked areas."""
        site, settings = self.site, self.settings
        without_burns = replace(site, exclusions=Exclusions())
        if (
            site.exclusions.burns
            and compute_treatable_region(without_burns, settings).allowed.any()
        ):
            clearance_um = settings.get_burn_clearance_um(max(site.burn_centres_px))
            return (
                f"the {len(site.exclusions.burns):,} burns of earlier plans fill the treatable "
                f"oedema, and a new spot keeps up to {clearance_um:g} µm from each"
            )
        anatomy = {n: layer for n, layer in site.obstacles.items() if n not in ("scars", "no_go")}
        if compute_treatable_region(
            replace(without_burns, obstacles=anatomy), settings
        ).allowed.any():
            return "the scars and no-go areas, marked now or earlier, cover the treatable oedema"
        return (
            f"no point of the oedema is {settings.reach_um:g} µm clear of its edge, the vessels "
            "and the lesions"
        )
