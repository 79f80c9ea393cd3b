"""Which system made each row, and which rows are the same output for the same item."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from fewlabels.records import Floats, Ints, Systems
from fewlabels.snapshot.rows import StudyRows
from fewlabels.values.columns import distinct
from fewlabels.values.text import texts

# If fewer items than this have outputs that differ, the shown columns do not hold the output.
FEWEST_VARIED = 0.01


def systems_of(study: StudyRows) -> Systems | None:
    """Read from the rows, as a system may come with later ones."""
    if not study.settings.roles.system:
        return None
    return study.remembered("systems", lambda: _read(study))


def folded(study: StudyRows, weight: Floats) -> Floats:
    """With the weight of each repeated output moved to the first, whose label stands for all."""
    systems, d = systems_of(study), study.frame().d
    if systems is None or not systems.is_repeat.any():
        return weight
    sums = np.bincount(systems.original, weight * d, len(d))
    return np.where(d > 0, sums / np.maximum(d, 1), weight)


def _read(study: StudyRows) -> Systems:
    roles, inside = study.settings.roles, ~study.is_outside()
    values, index = distinct(pa.chunked_array([texts(study.column(n)) for n in roles.system]))
    index, every = index.reshape(len(roles.system), -1), values.to_pylist()
    present = [i for i in np.unique(index[:, inside]).tolist() if every[i]]
    present.sort(key=every.__getitem__)
    number = np.full(len(every), -1)
    number[present] = np.arange(len(present))
    own: Ints = np.arange(study.n_rows)
    item = original = own
    if roles.item is not None:
        names = texts(study.column(roles.item))
        is_named = inside & (names.to_numpy(zero_copy_only=False) != "")
        item = original = _first_alike(np.where(is_named, distinct(names)[1], -1 - own))
        for name in roles.output:
            original = _first_alike(original * len(own) + distinct(study.column(name))[1])
        n_varied = len(np.unique(item[original != item]))
        if n_varied <= FEWEST_VARIED * len(np.unique(item[own != item])):
            original = own
    return Systems(tuple(every[i] for i in present), number[index], item, original)


def _first_alike(keys: Ints) -> Ints:
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return first[index]
