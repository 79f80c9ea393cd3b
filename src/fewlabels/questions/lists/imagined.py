"""Labels that each row might have, for label types with too many to list.

Every row gets `N_IMAGINED` of them, drawn once from what the first model's outputs suggest.
Beliefs then only weigh them: the code `-1 - s` stands for a row's own imagined label number `s`.
As with any beliefs, poor ones cost precision and cannot bias an estimate.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from fewlabels.records import Bools, Codes, Floats, Ints, Outputs

N_IMAGINED = 32
IMAGINED = (-1 - np.arange(N_IMAGINED, dtype=np.int16))[:, None]
_STRIDES = 13 ** np.arange(8) % N_IMAGINED  # Korobov's lattice


def are_imagined(labels: Codes) -> bool:
    """An array has only imagined labels, or only real ones."""
    return labels.dtype.kind != "O"


def fraction(values: Floats) -> Floats:
    """`values % 1`, which NumPy is slow at."""
    rest: Floats = values - np.floor(values)
    return rest


class Imagination(ABC):
    """What a method needs in order to weigh the imagined labels."""

    @abstractmethod
    def traits(self, rows: Ints, labels: Codes) -> Floats:
        """Two amounts that sum a label up, each 0 or more and about 1: (2, candidates, rows)."""

    @abstractmethod
    def predictors(self, others: Sequence[Outputs]) -> list[Floats]:
        """What the outputs, and other models', say of each row that may go with those amounts."""

    def marks(self, rows: Ints, traits: Floats) -> list[Bools]:
        """Kinds of label that a pool may have far more or fewer of than was imagined."""
        return []


class Lattice:
    """Uniform numbers that cover their range evenly over the imagined labels, also in pairs.

    Things with the same `luck` get the same numbers, so that rows differ by their outputs and not
    by chance. Luck that is each one's `own` also reaches what is rarer than one label in all.
    """

    def __init__(
        self, stream: int, luck: Ints | int, dimension: Ints | int, own: bool = False
    ) -> None:
        shifts = np.random.default_rng(stream).random(int(np.max(luck, initial=0)) + 1)[luck]
        self._shift = shifts if own else (np.floor(shifts * N_IMAGINED) + 0.5) / N_IMAGINED
        self._stride = _STRIDES[dimension % len(_STRIDES)] / N_IMAGINED

    def uniform(self, number: Ints | int) -> Floats:
        return fraction(self._shift + number * self._stride)

    def normal(self, number: Ints | int) -> Floats:
        quantile = np.vectorize(NormalDist().inv_cdf)  # over sooner than SciPy is imported
        values: Floats = quantile(np.clip(self.uniform(number), 1e-3, 1 - 1e-3))
        return values
