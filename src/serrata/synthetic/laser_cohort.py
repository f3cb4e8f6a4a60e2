"""Simulated laser treatments whose outcomes follow a known rule. Nothing here is clinical.

>>> eyes = simulate_treatments(eyes=30, patients=20)
>>> len(eyes), len({eye.patient for eye in eyes})
(30, 20)
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from serrata.laser.features import plan_features

CAUSAL_FEATURE = "nearest_sd"
"""The only feature that bears on the outcome: the less even the spacing, the worse."""

_JITTER = {"manual": (0.08, 0.3), "semi-automatic": (0.02, 0.16)}  # Of the pitch.
_MEAN_LOG_ODDS = 1.3
_PATIENT_SD = 0.7


@dataclass(frozen=True)
class SimulatedTreatment:
    patient: str
    eye: str
    group: str
    points_um: NDArray[np.float64]
    probability: float
    """The true probability of a safe outcome."""
    safe: bool
    letters: tuple[int, int]
    thickness_um: tuple[int, int]


def simulate_treatments(
    eyes: int = 167, patients: int = 108, *, effect: float = 2.5, seed: int = 0
) -> list[SimulatedTreatment]:
    """Simulate treatments; `effect` is the log odds lost per SD of `CAUSAL_FEATURE`.

    A patient's eyes share a surgeon's habits and a liability, which is what makes it a leak to
    validate on one of them after training on the other.
    """
    rng = np.random.default_rng(seed)
    patient_indices = np.arange(eyes) % patients
    groups = rng.choice(list(_JITTER), patients)
    jitters = [rng.uniform(*_JITTER[group]) for group in groups]
    pitches = rng.uniform(220, 340, patients)
    plans = [_sample_plan(rng, pitches[patient], jitters[patient]) for patient in patient_indices]
    causal = np.array([plan_features(plan)[CAUSAL_FEATURE] for plan in plans], float)
    liability = rng.normal(0, _PATIENT_SD, patients)[patient_indices]
    probabilities = expit(
        _MEAN_LOG_ODDS - effect * (causal - causal.mean()) / causal.std() + liability
    )
    return [
        SimulatedTreatment(
            f"SIM-{patient + 1:03}",
            ("right", "left")[(patient + index // patients) % 2],
            str(groups[patient]),
            plans[index],
            float(probabilities[index]),
            *_sample_outcome(rng, probabilities[index]),
        )
        for index, patient in enumerate(patient_indices)
    ]


def _sample_plan(rng: np.random.Generator, pitch: float, jitter: float) -> NDArray[np.float64]:
    """Sample a jittered lattice over oedema, less the fovea, a vessel and some skipped spots."""
    shear = rng.choice([0, 0.5])
    lattice = (np.indices((50, 50)).reshape(2, -1).T - 25) @ [1, shear + 1j * (1 - shear**2) ** 0.5]
    jittered = lattice + jitter * rng.normal(size=(len(lattice), 2)) @ [1, 1j]
    spots = pitch * rng.uniform(0.95, 1.05) * jittered * np.exp(2j * np.pi * rng.random())
    patches = rng.integers(1, 4)
    centres = rng.uniform(1200, 2200, patches) * np.exp(2j * np.pi * rng.random(patches))
    in_oedema = (abs(spots[:, None] - centres) < rng.uniform(900, 1500, patches)).any(axis=1)
    vessel = abs(spots.imag - rng.uniform(-2000, 2000) - 300 * np.sin(spots.real / 700)) < 130
    fired = rng.random(len(spots)) > rng.uniform(0, 0.15)
    spots = spots[in_oedema & ~vessel & fired & (abs(spots) > 600) & (abs(spots) < 3000)]
    return np.column_stack([spots.real, spots.imag]).round(1)


def _sample_outcome(
    rng: np.random.Generator, probability: float
) -> tuple[bool, tuple[int, int], tuple[int, int]]:
    safe = bool(rng.random() < probability)
    acuity, thinning = (
        rng.integers(0, 2, 2) if safe else rng.permutation([-1, int(rng.integers(-1, 2))])
    )
    letters, thickness = int(rng.integers(35, 76)), int(rng.integers(320, 560))
    gained = acuity * rng.integers(5, 14) if acuity else rng.integers(-4, 5)
    lost = thinning * rng.uniform(0.11, 0.3) if thinning else rng.uniform(-0.09, 0.09)
    return safe, (letters, int(letters + gained)), (thickness, round(thickness * (1 - lost)))
