"""The eight rotations and flips of a square image, for augmentation."""

import numpy as np
from numpy.typing import NDArray

DIHEDRAL_COUNT = 8


def apply_dihedral_transform(image: NDArray[np.uint8], index: int) -> NDArray[np.float32]:
    """Return transform `index` of an RGB `image`, as channels-first values from 0 to 1."""
    view = np.rot90(image[:, ::-1] if index >= 4 else image, index)
    return np.ascontiguousarray(view.transpose(2, 0, 1), np.float32) / np.float32(255)


def stack_dihedral_views(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.stack([apply_dihedral_transform(image, index) for index in range(DIHEDRAL_COUNT)])
