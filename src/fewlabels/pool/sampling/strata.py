"""Strata by prediction and score band, and how many rows of the frame each one gets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from fewlabels.records import Floats, Ints

# A survey counts rows in fixed, fine bins, so that its counts add up over parts. The bins suit
# probabilities, percentages, margins and amounts. Studies store bin numbers: never change them.
_OCTAVES = np.ldexp([[1.0], [1.5]], np.arange(-24, 40)).ravel()
_CHANCES = np.concatenate([np.arange(65) / 64, 1 - np.ldexp(1.0, np.arange(-10, -6))])
_EDGES = np.unique(np.concatenate([-_OCTAVES, _OCTAVES, _CHANCES, 100 * _CHANCES]))
_NO_SCORE = len(_EDGES) + 1
N_BINS = _NO_SCORE + 1
_DROPPED_BITS = 14
_BAND_RATIO = 4  # towards the uncertain end, each band is this many times smaller


@cache
def _bin_table() -> Ints:
    leading = np.arange(1 << (32 - _DROPPED_BITS), dtype=np.uint32) << _DROPPED_BITS
    values = leading.view(np.float32)
    bins = np.searchsorted(_EDGES.astype(np.float32), values, "right")
    return np.where(np.isnan(values), _NO_SCORE, bins).astype(np.int16)


def bins_of(score: Floats) -> Ints:
    """By the leading bits, which is several times faster than a search."""
    with np.errstate(over="ignore"):
        bits = np.ascontiguousarray(score, np.float32).view(np.uint32)
    return _bin_table().take(bits >> _DROPPED_BITS, mode="clip")


def lowest_of_top(counts: Ints, most: int) -> float:
    """The lowest edge of a bin that has no more than `most` rows from there up."""
    from_here_up = np.cumsum(counts[::-1])[::-1]
    first = int(np.argmax(from_here_up <= most))
    return float(_EDGES[first - 1]) if 0 < first < _NO_SCORE else np.inf


@dataclass(frozen=True)
class Strata:
    """For each prediction, as text, the bins at which a new band starts."""

    cuts: Mapping[str, list[int]]

    def lookup(self) -> dict[str, Ints]:
        """For each prediction, the stratum of every bin."""
        first, table = 0, dict[str, Ints]()
        for prediction, cuts in self.cuts.items():
            table[prediction] = first + np.searchsorted(cuts, np.arange(N_BINS), "right")
            first += len(cuts) + 1
        return table

    def sizes(self, counts: Mapping[str, Ints]) -> Ints:
        starts = [(counts[prediction], [0, *cuts]) for prediction, cuts in self.cuts.items()]
        return np.concatenate([np.add.reduceat(count, at) for count, at in starts])


def choose_strata(counts: Mapping[str, Ints], frame_size: int) -> Strata:
    """Bands by rank, which needs no knowledge of the score's scale.

    They narrow towards a prediction's uncertain scores (both ends, where it is no class), until
    one is small enough to be kept whole.
    """
    n_bands = min(8, frame_size // (20 * len(counts)))
    smallest = frame_size / (2 * len(counts) * max(n_bands, 1))
    cuts = {}
    for prediction, count in counts.items():
        below = np.cumsum(count[:_NO_SCORE])
        n_rows = int(below[-1])
        tails = [n_rows / _BAND_RATIO**k for k in range(1, n_bands + 1)]
        tails = [tail for tail in tails if tail * _BAND_RATIO > smallest]
        high = [n_rows - tail for tail in tails]
        if not prediction:
            ranks = tails + high
        else:
            ranks = high if _is_sure_when_low(prediction, counts) else tails
        ends = {int(np.abs(below - rank).argmin()) for rank in ranks}
        cuts[prediction] = sorted(end + 1 for end in ends if 0 < below[end] < n_rows)
        if n_bands and n_rows and count[_NO_SCORE]:
            cuts[prediction].append(_NO_SCORE)
    return Strata(cuts)


def _is_sure_when_low(prediction: str, counts: Mapping[str, Ints]) -> bool:
    """Whether the score speaks for another class than this prediction."""

    def quantile(key: str, share: float) -> int:
        below = np.cumsum(counts[key][:_NO_SCORE])
        return int(np.searchsorted(below, share * below[-1]))

    if len(counts) == 1:
        return quantile(prediction, 0.5) <= int(np.searchsorted(_EDGES, 0.5))
    other = next(key for key in counts if key != prediction)
    return len(counts) == 2 and quantile(prediction, 0.9) < quantile(other, 0.1)


def allocate(sizes: Ints, frame_size: int) -> Ints:
    """Half the frame in equal shares, which keeps rare strata whole; the rest in proportion."""
    if sizes.sum() <= frame_size:
        return sizes
    ordered = np.sort(sizes)
    levels = (frame_size / 2 - (np.cumsum(ordered) - ordered)) / np.arange(len(sizes), 0, -1)
    taken = np.minimum(sizes, max(2, int(levels[np.argmax(levels < ordered)])))
    room, left = np.cumsum(sizes - taken), max(frame_size - int(taken.sum()), 0)
    # Rounding the running total keeps the sum exact.
    extra = np.diff([0] + [int(so_far) * left // max(int(room[-1]), 1) for so_far in room])
    return np.asarray(taken + extra)
