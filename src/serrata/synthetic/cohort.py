"""Simulated infants treated with anti-VEGF, whose true risks are known.

The numbers are invented. They test the software, and say nothing about real infants.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from serrata.reactivation import factors
from serrata.reactivation.factors import FACTORS, ColumnKind
from serrata.rop.birth import format_weeks_and_days
from serrata.synthetic.camera import render_photograph
from serrata.synthetic.retina import generate_retina

_TORTUOSITY_PER_SD = 0.22


@dataclass(frozen=True, slots=True)
class SimulatedEye:
    cells: dict[str, str]
    """Its row of the template."""
    table_log_odds: float
    """The part of its true log odds that the factors hold."""
    image_log_odds: float
    """The part that only its photograph holds."""
    tortuosity: float
    seed: int

    def render_pixels(self) -> NDArray[np.uint8]:
        retina = generate_retina(
            seed=self.seed, eye=self.cells[factors.EYE], tortuosity=self.tortuosity
        )
        return render_photograph(retina, seed=self.seed, caption=False).pixels


def simulate_cohort(
    infants: int, *, seed: int = 0, table_signal: float = 1.5, image_signal: float = 0
) -> list[SimulatedEye]:
    """Simulate two eyes per infant. Each signal is the SD of the log odds from that source.

    Earlier birth and treatment, zone I, A-ROP and haemorrhage raise the risk; in the photograph,
    tortuous vessels do. Every other factor is noise.
    """
    return [
        eye
        for infant_index in range(infants)
        for eye in _simulate_infant(
            np.random.default_rng([seed, infant_index]), infant_index, table_signal, image_signal
        )
    ]


def _simulate_infant(
    rng: np.random.Generator, infant_index: int, table_signal: float, image_signal: float
) -> list[SimulatedEye]:
    maturity, lateness, vessels = rng.normal(size=3).clip(-2.5, 2.5)
    gestation = round(7 * (28 + 1.8 * maturity))
    flags = [factor.name for factor in FACTORS if factor.kind is ColumnKind.FLAG]
    is_present = {name: rng.random() < 0.1 + 0.1 * (index % 4) for index, name in enumerate(flags)}
    is_present |= {
        name: rng.random() < 0.3 for name in ("zone_i", "a_rop", "preretinal_haemorrhage")
    }
    findings = sum(is_present[name] for name in ("zone_i", "a_rop", "preretinal_haemorrhage")) - 0.9
    table_log_odds = table_signal * (0.9 * findings - 0.5 * maturity - 0.5 * lateness)
    apgar = int(np.clip(rng.normal(6.5, 1.8), 0, 10))
    values = {name: "yes" if present else "no" for name, present in is_present.items()} | {
        "gestational_age_weeks": format_weeks_and_days(gestation),
        "birth_weight_g": f"{max(1050 + 190 * maturity + rng.normal(0, 130), 420):.0f}",
        "sex": str(rng.choice(["female", "male"])),
        "apgar_1_minute": str(apgar),
        "apgar_5_minutes": str(min(apgar + rng.integers(0, 4), 10)),
        "pma_at_treatment_weeks": format_weeks_and_days(
            max(round(7 * (37 + 2 * lateness)), gestation + 21)
        ),
        "drug": str(rng.choice(["conbercept", "aflibercept"])),
    }
    row = {f.name: "" if rng.random() < 0.02 else values[f.name] for f in FACTORS}
    injected = date(2024, 1, 1) + timedelta(int(rng.integers(700)))
    months = rng.uniform(2, 5) if rng.random() < 0.04 else rng.uniform(6, 18)
    shared_noise, eyes = rng.logistic(), []
    for side in ("right", "left"):
        eye_vessels = 0.95 * vessels + 0.3 * rng.normal()
        noise = shared_noise if rng.random() < 0.8 else rng.logistic()
        event = -1.4 + table_log_odds + image_signal * eye_vessels > noise
        cells = {
            factors.INFANT: f"Simulated {infant_index + 1}",
            factors.EYE: side,
            factors.TREATMENT_DATE: injected.isoformat(),
            **row,
            factors.OUTCOME: "yes" if event else "no",
            factors.FOLLOW_UP: f"{months:.1f}",
            factors.SIMULATED: "yes",
        }
        tortuosity = float(np.clip(0.5 + _TORTUOSITY_PER_SD * eye_vessels, 0, 1))
        seed = int(rng.integers(2**31))
        eyes.append(
            SimulatedEye(cells, table_log_odds, image_signal * eye_vessels, tortuosity, seed)
        )
    return eyes
