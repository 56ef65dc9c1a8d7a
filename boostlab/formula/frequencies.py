"""The periodogram of rows at any spacing."""

import numpy as np
from scipy import fft

from boostlab.aliases import Array

_MAX_CYCLES = 20_000
_BINS_PER_CYCLE = 6  # of the highest frequency
_PADDING = 5  # frequencies to the width of a peak


def periodogram(x: Array, signal: Array) -> tuple[Array, Array]:
    """Angular frequencies up to the limit that the spacing of x sets, and the power of `signal` at each.

    >>> x = np.linspace(0, 100, 200)
    >>> frequencies, power = periodogram(x, np.sin(1.3 * x))
    >>> round(float(frequencies[power.argmax()]), 1)
    1.3
    """
    gaps = np.diff(np.unique(x))
    span = gaps.sum()
    if len(gaps) < 2 or not np.isfinite(span):
        return np.ones(1), np.ones(1)
    highest = min(np.pi / np.median(gaps), 2 * np.pi * _MAX_CYCLES / span)
    width = 2 * np.pi / highest / _BINS_PER_CYCLE
    x = x - x.min()
    centred = (x - x.mean()) / span
    detrended = signal - signal.mean() - centred * (centred @ signal) / (centred @ centred)
    binned = np.bincount(np.rint(x / width).astype(int), detrended)
    length = fft.next_fast_len(_PADDING * len(binned), real=True)
    kept = slice(1, length // _BINS_PER_CYCLE + 1)
    return 2 * np.pi * fft.rfftfreq(length, width)[kept], np.abs(fft.rfft(binned, length)[kept]) ** 2
