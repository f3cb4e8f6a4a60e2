"""Published reactivation rates by drug, for an eye without a fitted model.

>>> rate = get_published_rate("Lucentis", "I", date(2026, 1, 1))
>>> rate.rate, str(rate.window_start), str(rate.window_end)
(0.36, '2026-02-12', '2026-03-14')
"""

import math
from dataclasses import dataclass
from datetime import date, timedelta

from pydantic import BaseModel

from serrata.errors import InputError
from serrata.reactivation.factors import DRUGS, SYNONYMS
from serrata.rop.findings import Zone

RATE_SOURCE = "meta-analysis, doi:10.4103/joco.joco_17_25"
PUBLISHED_CAUTION = (
    "A published rate of retreatment, not this eye's own risk: one drug ranges from 10% to 64% "
    "between centres."
)
FOLLOW_UP_CAUTION = (
    "A risk or a window may shorten follow-up and never lengthens or ends it: keep examining for "
    "at least six months, and on to a postmenstrual age of 65 weeks."
)


@dataclass(frozen=True, slots=True)
class _DrugEvidence:
    dose_mg: float
    rate: float
    interval: tuple[float, float]
    mean_weeks: tuple[float, float]
    """The lowest and highest published mean time to reactivation."""
    sd_weeks: float
    window_source: str


_DRUGS = {
    "bevacizumab": _DrugEvidence(0.625, 0.11, (0.07, 0.14), (16, 16), 4.6, "BEAT-ROP"),
    "conbercept": _DrugEvidence(0.25, 0.16, (0.13, 0.20), (10.6, 11.4), 1.5, "PMID 32385940"),
    "ranibizumab": _DrugEvidence(0.25, 0.27, (0.19, 0.35), (7.9, 8.4), 0.9, "PMID 32385940"),
    "aflibercept": _DrugEvidence(
        0.4, 0.27, (0.06, 0.47), (14, 14), 4.6, "an unchecked mean, with bevacizumab's spread"
    ),
}
_RATES_BY_ZONE = {
    ("ranibizumab", Zone.I): 0.36,
    ("ranibizumab", Zone.POSTERIOR_II): 0.13,
    ("ranibizumab", Zone.II): 0.13,
}


class PublishedRate(BaseModel, frozen=True):
    drug: str
    dose_mg: float
    rate: float
    interval: tuple[float, float] | None
    """95%; there is none for a single zone."""
    zone: str | None
    """The zone that the rate is for, or None where it is for all zones together."""
    rate_source: str = RATE_SOURCE
    window_weeks: tuple[float, float]
    """After the injection: the published mean, two standard deviations each way."""
    window_start: date | None
    window_end: date | None
    window_source: str

    def __str__(self) -> str:
        zones = f"zone {self.zone}" if self.zone else "all zones"
        ci = f" (95% CI {self.interval[0]:.0%}–{self.interval[1]:.0%})" if self.interval else ""
        dates = f", {self.window_start} to {self.window_end}" if self.window_start else ""
        return (
            f"Published rate for {self.drug} {self.dose_mg:g} mg, {zones}: {self.rate:.0%}{ci}. "
            f"Risk window: weeks {self.window_weeks[0]:g}–{self.window_weeks[1]:g}{dates}."
        )


def get_published_rate(
    drug: str, zone: Zone | str | None = None, injected: date | None = None
) -> PublishedRate:
    """Look up `drug`, by generic or brand name. The window has dates only given `injected`."""
    name = drug.strip().rstrip(".").casefold()
    name = SYNONYMS.get(name, name)
    if name not in _DRUGS:
        raise InputError(f"No rate is known for the drug {drug!r}; use one of: {', '.join(DRUGS)}.")
    evidence, zone = _DRUGS[name], Zone(zone) if zone else None
    zone_rate = _RATES_BY_ZONE.get((name, zone)) if zone else None
    first = round(evidence.mean_weeks[0] - 2 * evidence.sd_weeks, 1)
    last = round(evidence.mean_weeks[1] + 2 * evidence.sd_weeks, 1)
    return PublishedRate(
        drug=name,
        dose_mg=evidence.dose_mg,
        rate=zone_rate or evidence.rate,
        interval=None if zone_rate else evidence.interval,
        zone=("I" if zone is Zone.I else "II") if zone_rate else None,
        window_weeks=(first, last),
        window_start=injected + timedelta(math.floor(7 * first)) if injected else None,
        window_end=injected + timedelta(math.ceil(7 * last)) if injected else None,
        window_source=evidence.window_source,
    )
