"""Measure JPEG block artefacts from the pixels, so that a re-saved or resized copy is found too."""

import numpy as np
from numpy.typing import NDArray

from serrata.vision.field import Canvas

_WINDOW_PX = 384
_LINE_STRIDE = 7  # Coprime with the block size, so every row of a block is sampled.
_MAX_STEP = 3
"""In grey levels. Larger steps are vessels, and would mask the block edges."""
_FFT_SIZE = 1024
_MIN_PERIOD_PX, _MAX_PERIOD_PX = 4.5, 20
"""On the canvas. Smaller blocks are finer than a ridge, and do not hide one."""


def compute_blockiness(canvas: Canvas) -> float:
    """Return the amplitude, in grey levels, of the strongest square grid in the green gradient."""
    top, left = (max((length - _WINDOW_PX) // 2, 0) for length in canvas.field.shape)
    green = canvas.pixels[top : top + _WINDOW_PX, left : left + _WINDOW_PX, 1]
    spectra = [_compute_step_spectrum(lines[::_LINE_STRIDE]) for lines in (green, green.T)]
    band = slice(round(_FFT_SIZE / _MAX_PERIOD_PX), round(_FFT_SIZE / _MIN_PERIOD_PX))
    return float(np.minimum(*spectra)[band].max())


def _compute_step_spectrum(lines: NDArray[np.float32]) -> NDArray[np.float64]:
    profile = np.minimum(np.abs(np.diff(lines)), _MAX_STEP).mean(axis=0)
    window = np.hanning(len(profile))
    spectrum = np.fft.rfft((profile - profile.mean()) * window, _FFT_SIZE)
    return np.asarray(2 * np.abs(spectrum) / window.sum(), float)
