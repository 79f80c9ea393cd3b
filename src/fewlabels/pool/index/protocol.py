"""What a study needs of an index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class Index(Protocol):
    """A pool in disjoint partitions, each of which can be sampled without reading the rest.

    `index` builds one. Any object with these two methods is one too, and `create_study` takes it
    in place of a pool.
    """

    def partition_sizes(self) -> Sequence[int]:
        """The exact number of rows in each partition. A partition may be empty."""

    def sample(self, partition: int, n: int, rng: np.random.Generator) -> Any:
        """`n` different rows of a partition, each as likely as any other, chosen with `rng`.

        Return an Arrow, pandas or Polars table with an id column. `n` is at least 1 and at most
        the partition's size. A sample that is not uniform biases every estimate, unnoticed.
        """
