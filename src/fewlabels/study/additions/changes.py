"""How a new study differs from the one that it was set up like, in words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.records import Bools, Roles
from fewlabels.results import counted
from fewlabels.snapshot.members import member_column
from fewlabels.snapshot.rows import StudyRows
from fewlabels.values.text import as_text, listed, texts

_TRUSTED = "The earlier labels are trusted only as far as this pool's agree with them."
_MOST_COMPARED = 2000


def changes(new: StudyRows, old: StudyRows, pool_columns: Sequence[str]) -> list[str]:
    notes, stored = [], new.column_names
    used = {*stored, *(name.partition(".")[0] for name in stored)}
    if gone := [name for name in _with_a_role(old.settings.roles) if name not in used]:
        notes.append(f"It had {listed(gone)}, which this study lacks.")
    if unused := [name for name in pool_columns if name not in used and name not in gone]:
        notes.append(
            f"Not used, as it did not use them: {listed(unused)}. To use one, name it in keep=, "
            "or list it in features= or show= (--keep, --features, --show)."
        )
    before, after = ({as_text(c) for c in one.label_type.offered} for one in (old, new))
    for words, classes in (("New", after - before), ("Dropped", before - after)):
        notes += [f"{words} classes: {listed(sorted(classes))}."] * bool(classes)
    now, then = (listed(one.model_names[:1]) or "none" for one in (new, old))
    if now != then:
        return [*notes, f"The model is now {now}, and was {then}. {_TRUSTED}"]
    return [*notes, *_of_shared_rows(new, old)]


def _with_a_role(roles: Roles) -> list[str]:
    outputs = (name for model in roles.models for name in (model.prediction, model.score))
    names = [
        *outputs,
        *roles.columns_with(is_output=True),
        *roles.features,
        *roles.show,
        *roles.keep,
    ]
    return list(dict.fromkeys(filter(None, names)))


def _of_shared_rows(new: StudyRows, old: StudyRows) -> list[str]:
    """Those with the same id and the same first features: ids alone may start again each week."""
    features = [name for name in new.settings.roles.features[:5] if name in old.column_names]
    features = [name for name in features if not pa.types.is_nested(new.column(name).type)]
    if not (features and new.model_names):
        return []
    now, before = (one.index_of(one.settings.pool_id) for one in (new, old))
    pairs = [(at, before[id_]) for id_, at in now.items() if id_ in before]
    ours, theirs = np.array(pairs[:_MOST_COMPARED], np.int64).reshape(-1, 2).T

    def is_same(name: str) -> Bools:
        cells = (
            texts(member_column(one, name).take(at)) for one, at in ((new, ours), (old, theirs))
        )
        return np.asarray(pc.equal(*cells).to_numpy(zero_copy_only=False))

    is_shared = np.logical_and.reduce(list(map(is_same, features)))
    if is_shared.sum() <= 0.9 * len(ours):  # a few coarse features agree by chance
        return []
    if n_other := int((is_shared & ~is_same(new.model_names[0])).sum()):
        return [
            f"The model seems to have changed: it has another prediction for at least "
            f"{counted(n_other, 'row')} that both pools hold. {_TRUSTED}"
        ]
    is_whole = len(pairs) == len(before) == len(now)
    return ["This pool has the same rows as its own. Is it the right file?"] * is_whole
