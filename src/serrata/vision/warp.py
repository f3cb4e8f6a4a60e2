"""A smooth map from one view of a retina to another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]

_REGULARISATION = np.array([0, 0, 0.02, 0.08, 0.08, 0.08])
_INVERSE_STEPS = 12


def _convert_to_complex(points: ArrayLike) -> NDArray[np.complex128]:
    x, y = np.moveaxis(np.asarray(points, float), -1, 0)
    return x + 1j * y


def convert_to_pairs(plane: NDArray[np.complex128]) -> Points:
    return np.stack([plane.real, plane.imag], axis=-1)


def _compute_basis(z: NDArray[np.complex128]) -> NDArray[np.complex128]:
    # Past the field's rim nothing was matched, so the bending terms level off there.
    inner = z / np.maximum(np.abs(z), 1)
    bends = inner**2, inner * inner.conj(), inner.conj() ** 2
    return np.stack([np.ones_like(z), z, z.conj(), *bends], axis=-1)


@dataclass(frozen=True, slots=True)
class Warp:
    """A similarity transform, plus the shear and quadratic bend that a wide lens adds."""

    centre: complex
    radius: float
    coefficients: NDArray[np.complexfloating]

    @classmethod
    def fit(
        cls, source: Points, target: Points, centre: tuple[float, float], radius: float
    ) -> Self:
        """Fit by least squares, with the nonlinear terms regularised, over the source's field."""
        terms = _compute_basis((_convert_to_complex(source) - complex(*centre)) / radius)
        normal = terms.conj().T @ terms + np.diag(_REGULARISATION + 1e-9)
        return cls(
            complex(*centre),
            radius,
            np.linalg.solve(normal, terms.conj().T @ _convert_to_complex(target)),
        )

    @classmethod
    def from_origin(cls, origin: tuple[float, float], unit: float) -> Self:
        """Make a warp that only changes the origin and the unit."""
        return cls(complex(*origin), unit, np.array([0, 1, 0, 0, 0, 0], complex))

    @property
    def scale(self) -> float:
        return float(abs(self.coefficients[1]) / self.radius)

    @property
    def distortion(self) -> float:
        """How far this is from a similarity transform, as a fraction of the field's radius."""
        return float(np.linalg.norm(self.coefficients[2:]) / abs(self.coefficients[1]))

    def __call__(self, points: ArrayLike) -> Points:
        return convert_to_pairs(
            _compute_basis((_convert_to_complex(points) - self.centre) / self.radius)
            @ self.coefficients
        )

    def apply_inverse(self, points: ArrayLike) -> Points:
        target = _convert_to_complex(points)
        z = (target - self.coefficients[0]) / self.coefficients[1]
        for _ in range(_INVERSE_STEPS if self.distortion else 0):
            z = z + (target - _compute_basis(z) @ self.coefficients) / self.coefficients[1]
        return convert_to_pairs(z * self.radius + self.centre)

    def compose_with(self, following: Warp) -> Self:
        """Compose this warp with `following`, refitting over this one's field."""
        ring = np.exp(1j * np.linspace(0, 2 * np.pi, 24, endpoint=False))
        grid = convert_to_pairs(
            np.outer(np.linspace(0.1, 1, 10), ring).ravel() * self.radius + self.centre
        )
        return self.fit(
            grid, following(self(grid)), (self.centre.real, self.centre.imag), self.radius
        )


def make_remap_grid(
    locate: Callable[[Points], Points], size: tuple[int, int]
) -> NDArray[np.float32]:
    """Make the `cv2.remap` grid of a smooth `locate` for an image of `size`, (width, height)."""
    cell = 16
    x, y = (np.arange(-1, side // cell + 2) * cell + (cell - 1) / 2 for side in size)
    coarse = locate(np.stack(np.meshgrid(x, y), axis=-1)).astype(np.float32)
    fine = cv2.resize(coarse, None, fx=cell, fy=cell)
    return np.ascontiguousarray(fine[cell : cell + size[1], cell : cell + size[0]], np.float32)
