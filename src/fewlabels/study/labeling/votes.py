"""One answer for each row, from the several that an annotation tool has for it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import numpy as np

from fewlabels.questions.base import LabelType, same_code
from fewlabels.store.events import Answer
from fewlabels.store.standing import person


def settle(
    votes: Sequence[Answer], label_type: LabelType, has_votes: bool
) -> tuple[list[Answer], list[list[Answer]]]:
    """What to record, and the annotations of each row that is tied.

    Where several people have annotated a row, the answer of each is kept too.
    """
    by_row: dict[tuple[int, int | None], list[Answer]] = {}
    for vote in votes:
        by_row.setdefault((vote.row, vote.member), []).append(vote)
    winners, ties = [], []
    for group in by_row.values():
        names = {person(vote.labeler) for vote in group} - {None}
        is_team = 1 < len(names) == len(group) and group[0].purpose != "review"
        is_team &= group[0].member is None  # an answer is stored for a whole group
        if is_team:
            winners += [vote._replace(purpose="opinion") for vote in group]
            if has_votes:  # then the study itself counts them
                continue
        codes = label_type.as_votes(np.array([vote.value for vote in group]))
        alike = np.array([[same_code(a, b) for b in codes] for a in codes])
        best = int((support := alike.sum(1)).argmax())
        if (support == support[best]).sum() > support[best]:
            ties.append(group)
            continue
        backers = {vote.labeler for vote in compress(group, alike[best])}
        labeler = ", ".join(sorted(filter(None, backers))) or None
        winner = group[0]._replace(value=codes.item(best), labeler=labeler)
        winners.append(winner._replace(purpose="settled") if is_team else winner)
    return winners, ties
