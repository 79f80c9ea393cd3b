"""Which system made each row, and which rows are the same output for the same item."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from fewlabels.inference.parts import by_part, for_rows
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
    roles = study.settings.roles
    models = [m for one in study.all_settings for m in one.roles.models if not m.is_judge]
    shown = list(dict.fromkeys([*roles.output, *roles.show])) if roles.output else []
    said = [name for m in models for name in (m.prediction, m.score, *m.proba) if name]
    return study.remembered("systems", lambda: _read(study, shown, said), shown, said)


def originals(study: StudyRows) -> Ints:
    """For each row, the one whose label stands for it."""
    return np.arange(study.n_rows) if (systems := systems_of(study)) is None else systems.original


def folded(study: StudyRows, weight: Floats) -> Floats:
    """With the weight of each repeated output moved to the first, whose label stands for all."""
    if (systems := systems_of(study)) is None or not systems.is_repeat.any():
        return weight
    return np.asarray(np.bincount(systems.original, weight, len(weight)), np.float64)


def _read(study: StudyRows, shown: list[str], said: list[str]) -> Systems:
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
        original = _split(study, item, shown)
        n_varied = len(np.unique(item[original != item]))
        if n_varied <= FEWEST_VARIED * len(np.unique(item[own != item])):
            original = own
        # A sample's variance takes its rows to be drawn one by one. The frame is as it is stored.
        frame = StudyRows.frame(study)
        is_whole = for_rows(frame, 1.0 * (by_part(frame, frame.d > 1) == 0)) > 0
        original = _split(study, _first_alike(np.where(is_whole, original, -1 - own)), said)
    return Systems(tuple(every[i] for i in present), number[index], item, original)


def _split(study: StudyRows, first: Ints, names: list[str]) -> Ints:
    """The first row that is also alike in these columns."""
    for name in names:
        first = _first_alike(first * len(first) + distinct(study.column(name))[1])
    return first


def _first_alike(keys: Ints) -> Ints:
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return first[index]
