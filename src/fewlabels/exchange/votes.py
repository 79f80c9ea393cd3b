"""One answer for each row, from Label Studio's several annotations of it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import numpy as np

from fewlabels.labels.base import LabelType
from fewlabels.study.labeling.answers import Answer


def settle(
    votes: Sequence[Answer], label_type: LabelType
) -> tuple[list[Answer], list[list[Answer]]]:
    """The answers that won, and the votes of each row that is tied."""
    by_row: dict[int, list[Answer]] = {}
    for vote in votes:
        by_row.setdefault(vote.row, []).append(vote)
    winners, ties = [], []
    for group in by_row.values():
        codes = label_type.as_votes(np.array([vote.value for vote in group]))
        values, which, counts = np.unique(codes, return_inverse=True, return_counts=True)
        if (counts == counts.max()).sum() > 1:
            ties.append(group)
            continue
        backers = {vote.labeler for vote in compress(group, which == counts.argmax())}
        labeler = ", ".join(sorted(filter(None, backers))) or None
        winners.append(group[0]._replace(value=float(values[counts.argmax()]), labeler=labeler))
    return winners, ties
