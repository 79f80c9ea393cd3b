"""What labelers say, given the judges' verdicts and a row's slices: a regression in groups.

Each judge, each categorical column and each text is a group of columns. The labels decide how much
a group may explain (MacKay 1992, the evidence updates), so a useless one costs next to nothing.
scikit-learn's Bayesian regressions have no groups, and no leave-one-out guesses.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabels.methods.auto.learners import MOST_TAUGHT, Learner
from fewlabels.methods.base import Task
from fewlabels.metrics.measure import Rows
from fewlabels.records import Bools, Floats, Ints, Outputs

MOST_JUDGES = 8
MOST_CROSSED = 120  # columns for leniency by slice
SAMPLE_ROWS = 4000
BLOCK_ROWS = 8192
# The share of the labels' variance that a group is first taken to explain.
CONSENSUS, JUDGE, SLICE, OTHER = 0.15, 0.02, 0.03, 0.01
TRUST = 0.5  # the correlation that judges of numbers are first taken to have with the labels
PRIOR_WEIGHT = 1.0  # of those shares, in well-determined coefficients


class _Group(NamedTuple):
    at: Callable[[Rows], Floats]  # (rows, columns)
    share: float


class Leniency:
    def __init__(self, task: Task, groups: list[_Group], said: Floats, hint: Floats | None) -> None:
        """`said` is what the judges say together, and `groups` what each does."""
        self._n_rows = task.n_rows
        side = [*_side_columns(task), *([] if hint is None else [hint])]
        groups = groups + [_group(column, JUDGE) for column in side]
        groups += [_group(column, JUDGE) for column in _other_questions(task)]
        self._groups = groups + _feature_groups(task, said)
        sample = np.random.default_rng(0).permutation(task.n_rows)[:SAMPLE_ROWS]
        blocks = [group.at(sample) for group in self._groups]
        self._of_column = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        spreads = np.array([block.var(0).sum() for block in blocks])
        self._centre = self._columns(sample).mean(0)
        self._unit = (1 / np.sqrt(np.where(spreads > 1e-9, spreads, np.inf)))[self._of_column]

    def _columns(self, rows: Rows) -> Floats:
        none = np.zeros((self._n_rows, 0), np.float32)[rows]
        return np.hstack([none, *(group.at(rows) for group in self._groups)], dtype=np.float32)

    def learn(self, rows: Ints, targets: Floats) -> Learner:
        """From (columns, labeled rows) with a variance of about 1. Guesses have a mean of 0."""
        design = (self._columns(rows[:MOST_TAUGHT]) - self._centre) * self._unit
        taught = targets[:, :MOST_TAUGHT].T
        shares = np.array([group.share for group in self._groups])
        weights, held_out = _fit(design, taught, self._of_column, shares)
        weights = (weights * self._unit[:, None]).astype(np.float32)

        def guess(wanted: Rows) -> Floats:
            chosen = np.arange(self._n_rows)[wanted]
            blocks = np.array_split(chosen, 1 + len(chosen) // BLOCK_ROWS)
            return np.vstack([(self._columns(b) - self._centre) @ weights for b in blocks]).T

        return Learner(np.hstack([held_out.T, guess(rows[MOST_TAUGHT:])]), guess)

    def learn_classes(self, rows: Ints, indicators: Bools) -> Learner:
        """Guesses at how much likelier than usual each class is."""
        centred = indicators - indicators.mean(1, keepdims=True)
        spread = float(centred.std()) or 1.0
        learner = self.learn(rows, centred / spread)
        return Learner(spread * learner.held_out, lambda wanted: spread * learner.guess(wanted))


def of_classes(task: Task) -> Leniency:
    votes = [_votes(task, judge) for judge in _judges(task)]
    said = votes[0] if votes else np.zeros((task.n_rows, 0), np.float32)
    classes = np.arange(min(task.n_classes, 32))
    hint = None if task.hint is None else (task.hint[:, None] == classes).astype(np.float32)
    return Leniency(task, [_group(own, CONSENSUS) for own in votes], said, hint)


def of_amounts(task: Task) -> tuple[Leniency, Floats]:
    """With what is expected of each row before any label, standardised."""
    hint = None if task.hint is None else _standard(task.hint)[:, None]
    if not (judges := _judges(task)):
        return Leniency(task, [], np.zeros((task.n_rows, 0), "f4"), hint), np.zeros(task.n_rows)
    ratings = [_standard(judge.prediction, judge.has_verdict) for judge in judges]
    said = _standard(np.mean(ratings, axis=0))[:, None]
    votes = np.hstack([_votes(task, judge) for judge in judges])
    groups = [_group(said, CONSENSUS), _group(np.transpose(ratings), JUDGE), _group(votes, JUDGE)]
    return Leniency(task, groups, said, hint), TRUST * said[:, 0]


def _judges(task: Task) -> list[Outputs]:
    return [model for model in task.models[:MOST_JUDGES] if model.kind != "none"]


def _fit(design: Floats, targets: Floats, group: Ints, shares: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and each row's guess without its own label. Neither has the intercept."""
    n_rows, n_targets = targets.shape
    full = np.column_stack([design, np.ones(n_rows)])
    gram, moments = full.T @ full, full.T @ targets
    variance, noise = shares, 0.7
    for _ in range(6):
        ridge = np.append(noise / variance[group], 1e-6)
        inverse = np.linalg.inv(gram + np.diag(ridge))
        weights = inverse @ moments
        residuals = targets - full @ weights
        determined = 1 - ridge * np.diag(inverse)
        squares, counts = (
            np.bincount(group, x[:-1], len(shares)) for x in ((weights**2).mean(1), determined)
        )
        variance = (squares + PRIOR_WEIGHT * shares) / (counts + PRIOR_WEIGHT)
        noise = (np.square(residuals).sum() / n_targets + 0.5) / (n_rows - determined.sum() + 1)
    reach = full @ inverse
    leverage = np.minimum(np.einsum("nd,nd->n", reach, full), 1 - 1e-6)
    own_part = np.einsum("nd,nd->n", reach[:, :-1], design) / (1 - leverage)
    return weights[:-1], design @ weights[:-1] - own_part[:, None] * residuals


def _group(columns: Floats, share: float) -> _Group:
    return _Group(lambda rows: columns[rows], share)


def _standard(values: Floats, known: Bools | None = None) -> Floats:
    """With a mean of 0 and a variance of 1, 0 in the gaps, and wild values pulled in."""
    values = np.where(True if known is None else known, values, np.nan)
    if np.isnan(values).all():
        return np.zeros(len(values), np.float32)
    values = np.clip(values, *np.nanquantile(values, [0.001, 0.999]))
    standard = (values - np.nanmean(values)) / (np.nanstd(values) or 1)
    return np.nan_to_num(standard).astype(np.float32)


def _votes(task: Task, judge: Outputs) -> Floats:
    votes = task.label_type.indicators(judge.prediction)
    return (votes if judge.has_verdict is None else votes & judge.has_verdict[:, None]).astype(
        np.float32
    )


def _side_columns(task: Task) -> list[Floats]:
    """Each judge's score, which may mean something else with each verdict; and its gaps."""
    columns = []
    for judge in _judges(task):
        if judge.score is not None:
            score = _standard(judge.score)[:, None]
            columns.append(np.hstack([score, score * _votes(task, judge)[:, :6]]))
        if judge.has_verdict is not None:
            columns.append(judge.has_verdict[:, None].astype(np.float32))
    return columns


def _other_questions(task: Task) -> list[Floats]:
    """What each one's judges say together: a row that is bad in one way is often bad in another."""
    columns: list[Floats] = []
    for label_type, judges in task.other_questions()[:MOST_JUDGES]:
        said = [_standard(label_type.gist(one.prediction), one.has_verdict) for one in judges]
        columns.append(np.mean(said, 0)[:, None])
    return columns


def _feature_groups(task: Task, said: Floats) -> list[_Group]:
    """A group for each categorical or text column, one for all plain numbers, and the crossings."""
    features, by_column = task.features(), dict[tuple[str, bool], list[int]]()
    for index, name in enumerate(features.names):
        found = re.match(r"(.*?)(=|: topic)", name)
        by_column.setdefault((found[1], found[2] == "=") if found else ("", False), []).append(
            index
        )

    def plain(indices: list[int]) -> Callable[[Rows], Floats]:
        return lambda rows: features.values[rows][:, indices]

    def crossed(indices: list[int]) -> Callable[[Rows], Floats]:
        return lambda rows: np.hstack([plain(indices)(rows) * x[:, None] for x in said[rows].T])

    said = said[:, :3] - said[:, :3].mean(0)
    groups, room = [], MOST_CROSSED
    for (_, is_slice), indices in sorted(by_column.items(), key=lambda item: len(item[1])):
        groups.append(_Group(plain(indices), SLICE if is_slice else OTHER))
        if is_slice and 0 < (width := len(indices) * said.shape[1]) <= room:
            groups.append(_Group(crossed(indices), OTHER))
            room -= width
    return groups
