"""How a study's labels came about."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.text import listed, texts

MOST_IDS = 30


@dataclass(frozen=True)
class Labeling:
    n_drawn: int  # with a label
    n_random_sample: int
    n_seed: int  # the others
    n_cant_tell: int  # of the drawn rows
    n_unsure_seeds: int
    n_outstanding: int
    n_corrected: int
    n_sighted: int  # answers to drawn rows that were not blind
    cant_tell_ids: str
    outstanding_ids: str
    labelers: str


def describe_labeling(snapshot: Snapshot) -> Labeling:
    labels = snapshot.pool_labels
    standing = {row: snapshot.replay.standing[row] for row in labels.rows.tolist()}
    usable, seeds = labels.usable(), set(labels.rows[labels.is_seed].tolist())
    drawn = [event for row, event in standing.items() if row not in seeds]
    unsure = [
        row for row, event in standing.items() if math.isnan(event.value) and row not in seeds
    ]
    out, random_sample = snapshot.outstanding, snapshot.random_sample
    n_random_sample = len(set(random_sample) & set(usable.rows[usable.is_seed].tolist()))
    by_name = Counter(event.labeler for event in drawn if event.labeler).most_common()

    def ids(rows: list[int]) -> str:
        column = snapshot.take(rows, [snapshot.settings.roles.id]).column(0)
        return listed(texts(column).to_pylist(), MOST_IDS)

    return Labeling(
        n_drawn=int((~usable.is_seed).sum()),
        n_random_sample=n_random_sample,
        n_seed=int(usable.is_seed.sum()) - n_random_sample,
        n_cant_tell=len(unsure),
        n_unsure_seeds=len(seeds) - int(usable.is_seed.sum()),
        n_outstanding=len(out),
        n_corrected=sum(event.kind == "correction" for event in standing.values()),
        n_sighted=sum(not event.blind for event in drawn),
        cant_tell_ids=ids(unsure),
        outstanding_ids=ids(out),
        labelers=listed([f"{name} ({n:,})" for name, n in by_name]),
    )
