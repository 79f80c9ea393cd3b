"""A study's first frame, read from an index with no scan."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.origin import IndexOrigin, ReadOptions
from fewlabels.pool.index.sources import FIRST_SAMPLE, SMALL_FRAME_ROWS, IndexSource, as_pool
from fewlabels.pool.request import PoolRequest, PoolSample, default_frame_size
from fewlabels.pool.sampling.first_frame import scan_pool
from fewlabels.pool.sampling.gather import Rows
from fewlabels.pool.sampling.strata import allocate
from fewlabels.records import CERTAIN, Frame, Roles
from fewlabels.values.text import listed, texts

_FEW_ROWS = 30


def sample_index(index: IndexSource, request: PoolRequest) -> PoolSample:
    """The rows that are read are then scanned whole, which finds their roles and types."""
    seeds = texts(request.seed_ids).to_pylist()
    found = index.find(seeds) if seeds and index.finds_ids else None
    n_certain = np.bincount(found.stratum if found else [], minlength=len(index.sizes))
    sizes = index.sizes - n_certain
    frame_size = _frame_size(index, request)
    rng = np.random.default_rng([request.rng, len(sizes), int(sizes.sum())])
    rows = index.read(allocate(sizes, frame_size) + n_certain, rng)
    if found:
        found = replace(found, stratum=np.full(len(found.stratum), CERTAIN))
        rows = Rows.joined([rows.where(~np.isin(rows.positions, found.positions)), found])
    order = np.argsort(rows.positions, kind="stable")
    rows = Rows(rows.table.take(order), rows.positions[order], rows.stratum[order])

    decimal = request.decimal or index.decimal
    first, *others = (replace(one, id=index.id) for one in (request, *request.other_questions))
    whole = replace(first, frame_size=len(order), seed_ids=(), scheduler=None, progress=False)
    sample = scan_pool(as_pool(rows, index, decimal), replace(whole, other_questions=others))
    frame = Frame.from_strata(rows.stratum.astype(np.int32), sizes, FIRST_SAMPLE)
    origin = IndexOrigin(
        source=index.address,
        n_rows=int(index.sizes.sum()),
        options=ReadOptions(decimal),
        model_was_run=request.model is not None,
        digest=index.digest,
        finds_ids=index.finds_ids,
        frame_size=frame_size,
        classes_given=request.classes is not None,
    )
    notes = (*sample.notes, *_notes(sample, frame))
    # The scan counted only the rows that were read.
    later = tuple(replace(one, roles=_uncounted(one.roles)) for one in sample.other_questions)
    sample = replace(sample, roles=_uncounted(sample.roles), other_questions=later)
    return replace(
        sample, positions=rows.positions, frame=frame, origin=origin, notes=notes, pool=None
    )


def _uncounted(roles: Roles) -> Roles:
    return replace(roles, models=tuple(replace(model, counts=()) for model in roles.models))


def _frame_size(index: IndexSource, request: PoolRequest) -> int:
    fewest = int(np.minimum(index.sizes, 2).sum())
    if request.frame_size is None:
        size = default_frame_size(index.row_bytes())
        if request.rereads_index and index.sizes.sum() > size:
            size = min(size, SMALL_FRAME_ROWS)
        return max(size, 2 * fewest)
    if request.frame_size < fewest:
        raise FewlabelsError(
            f"{index.name}: frame_size is {request.frame_size:,}, but a frame needs two rows of "
            f"each partition. Give {fewest:,} or more."
        )
    return request.frame_size


def _notes(sample: PoolSample, frame: Frame) -> list[str]:
    """What a scan would have kept whole, and a sample of an index cannot."""
    if frame.is_whole_pool:
        return []
    notes, names = [], [m.prediction for m in sample.roles.models[:1] if not m.is_judge]
    if names:
        label_type, classes = sample.label_type, sample.classes
        codes = label_type.code_predictions(sample.table[names[0]], names[0])
        counts, sizes = (label_type.rows_by_class(codes, d) for d in (None, frame.d))
        scarce = (counts < _FEW_ROWS) & ((sizes > counts) | (counts == 0))
        if scarce.any():
            notes.append(
                f"Fewer than {_FEW_ROWS} frame rows are predicted as "
                f"{listed([classes[code] for code in np.flatnonzero(scarce)])}, so figures about "
                "that will be rough. Raise frame_size= (--frame-size), or index by the predictions."
            )
    if sample.roles.weight is not None:
        notes.append(
            "A sample of an index can miss a few very heavy rows, and the interval cannot know it. "
            "If the pool has such rows, start from the pool itself."
        )
    return notes
