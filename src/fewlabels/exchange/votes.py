"""One answer for each row, from Label Studio's several annotations of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import median

from fewlabels.study.labeling.answers import Answer


def settle(votes: Sequence[Answer], regression: bool) -> tuple[list[Answer], list[list[Answer]]]:
    """The answers that won, and the votes of each row that is tied.

    In a regression the numbers vote together against "can't tell", and their median is the answer.
    """
    by_row: dict[int, list[Answer]] = {}
    for vote in votes:
        by_row.setdefault(vote.row, []).append(vote)
    winners, ties = [], []
    for group in by_row.values():
        numbers = [vote.value for vote in group if vote.value is not None]
        if regression and numbers:
            middle = median(numbers)
            group = [v if v.value is None else v._replace(value=middle) for v in group]
        (value, most), *others = Counter(vote.value for vote in group).most_common(2)
        if others and others[0][1] == most:
            ties.append(by_row[group[0].row])
            continue
        backers = sorted({vote.labeler for vote in group if vote.value == value and vote.labeler})
        winners.append(group[0]._replace(value=value, labeler=", ".join(backers) or None))
    return winners, ties
