"""The separability of every subset of features, at a few operations each.

With two classes, tr(Sw⁻¹Sb) is dᵀSw⁻¹d for the scaled difference d of their means. Bordering Sw
with d, one step of Gaussian elimination adds a feature's term to the corner. Each feature in turn
is both skipped and eliminated, so the batch of matrices doubles while each of them shrinks.
"""

import numpy as np

from serrata.stats.arrays import FloatArray


def compute_subset_separabilities(within: FloatArray, difference: FloatArray) -> FloatArray:
    """Return 2ⁿ values. Bit i of an index is set if feature i is in that subset."""
    batch = np.block([[within, difference[:, None]], [difference, 0]])[..., None]
    for _ in difference:
        pivot, edge, rest = batch[0, 0], batch[0, 1:], batch[1:, 1:]
        batch = np.concatenate([rest, rest - edge[:, None] * (edge / pivot)], axis=2)
    return -batch[0, 0]


def find_best_subsets(within: FloatArray, difference: FloatArray) -> list[list[int]]:
    """Return the most separable subset of each size, from 0 to n."""
    separability = compute_subset_separabilities(within, difference)
    sizes = np.bitwise_count(np.arange(len(separability)))
    count = len(difference)
    masks = (np.where(sizes == size, separability, -1).argmax() for size in range(count + 1))
    return [[bit for bit in range(count) if mask >> bit & 1] for mask in masks]
