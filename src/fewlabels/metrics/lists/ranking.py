"""Metrics of a ranking: the mean over groups of a value from 0 to 1.

A result's gain is its grade, and it is relevant from grade 1. A group with no relevant result
scores 0. The ideal order is that of the listed results (Järvelin and Kekäläinen 2002).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.lists.members import GroupMeasure
from fewlabels.metrics.measure import ALL, Array, Binding, ByTerms, Measure, Quotient, ratio
from fewlabels.questions.lists.groups import Groups, group_codes
from fewlabels.questions.lists.imagined import IMAGINED, are_imagined
from fewlabels.questions.lists.items import spread_out
from fewlabels.records import Codes, Floats, Ints, Tally

RELEVANT = 1
MOST_CUTS = 20


class Results(NamedTuple):
    """Those of some groups, end to end."""

    grades: Floats  # (candidates, results)
    places: Ints  # from 0
    sizes: Ints
    k: float

    def reduce(self, how: np.ufunc, values: Floats) -> Floats:
        reduced: Floats = how.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=-1)
        return reduced

    @property
    def hits(self) -> Floats:
        return ((self.grades >= RELEVANT) & (self.places < self.k)).astype(np.float64)


def _ndcg(results: Results) -> Floats:
    def gain(grades: Floats, places: Ints) -> Floats:
        return results.reduce(np.add, grades * (places < results.k) / np.log2(places + 2))

    owners, within = spread_out(results.sizes)
    best = np.array([grades[np.lexsort((-grades, owners))] for grades in results.grades])
    return ratio(gain(results.grades, results.places), gain(best, within), 0.0)


def _reciprocal_rank(results: Results) -> Floats:
    return results.reduce(np.maximum, results.hits / (results.places + 1))


def _precision_at_k(results: Results) -> Floats:
    return results.reduce(np.add, results.hits) / results.k


@dataclass(frozen=True)
class RankingMetric(Metric):
    group_value: Callable[[Results], Floats]

    def measure(self, binding: Binding) -> Measure:
        return Ranking(self, binding)


class Ranking(GroupMeasure, ByTerms, Quotient):
    """Totals: the weight of the groups that are scored, their sum of values, and the weight of
    those that are not, as one of their results cannot be labeled.
    """

    n_totals = 3
    undefined = "no group that it is about has all its labels"

    def __init__(self, metric: RankingMetric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        if self.members.places is None:
            raise FewlabelsError(
                f'{metric.name} needs ranks, and "{self.outputs.name}" has none. Name their column '
                "with rank= (--rank) when you make the study."
            )
        if self.groups.scale[:1] != (0,) or self.groups.scale[1] < RELEVANT:
            raise FewlabelsError(
                f"{metric.name} needs grades from 0, for irrelevant, to 1 or more. Make the study "
                "with a scale such as scale=(0, 2) (--scale 0,2)."
            )
        self.metric, self._places = metric, self.members.places

    def _values(self, rows: Ints, labels: Codes) -> Floats:
        """(candidates, rows), with NaN for a group that is not scored."""
        if not labels.size or not len(rows):
            return np.zeros((len(labels), len(rows)))
        if not are_imagined(labels):
            return self._scored(rows, labels)
        every = self.outputs.kept(
            f"{self.name} {self.binding.options}", lambda: self._scored(self.numbers(ALL), IMAGINED)
        )
        values: Floats = every[(-1 - labels).astype(np.intp), rows]
        return values

    def _scored(self, rows: Ints, labels: Codes) -> Floats:
        members, _, grades = self.expand(rows, labels)
        k, sizes = self.binding.options.get("k", np.inf), self.members.sizes[rows]
        results = Results(np.nan_to_num(grades), self._places[members], sizes, k)
        return np.where(
            np.isnan(self.by_group(rows, grades)), np.nan, self.metric.group_value(results)
        )

    def own_trait(self, rows: Ints, labels: Codes) -> Floats:
        return np.nan_to_num(self._values(rows, labels), nan=0.5)

    def terms(self, rows: Ints, labels: Codes) -> list[Array]:
        lacking = np.isnan(values := self._values(rows, labels))
        return [~lacking, np.nan_to_num(values), lacking]

    def wrong_labels(self, error: float = 0.0) -> Codes:
        sizes = self.members.sizes
        return self.outputs.kept("irrelevant", lambda: group_codes(0 * self._places, sizes))

    def possible_labels(self, rows: Ints, known: Tally) -> Codes:
        """Only the results before some place are relevant, or only those from there on."""
        top, sizes = self.groups.scale[1], self.members.sizes[rows]
        places = self._places[self.expand(rows, IMAGINED[:0])[0]]
        cuts = {*range(min(sizes.max(initial=0), MOST_CUTS)), self.binding.options.get("k", 1)}
        return np.array(
            [group_codes(top * ((places < n) == side), sizes) for n in cuts for side in (1, 0)]
        )

    def caveats(self, totals: Floats) -> list[str]:
        if not totals[2] > 0:
            return []
        return [
            f"About {totals[2] / (totals[0] + totals[2]):.1%} of groups have a row that cannot be "
            'labeled ("can\'t tell"), and this figure describes the others.'
        ]


def _ranking(name: str, words: Words, value: Callable[[Results], Floats]) -> RankingMetric:
    """Of all the results or, given k, of the first k."""
    metric = RankingMetric(name, words, value, label_types=(Groups,))
    words = words._replace(meaning=f"{words.meaning}, in the first {{k}}")
    return replace(metric, variant=replace(metric, words=words, needs=("k",)))


RANKING_METRICS = (
    _ranking("ndcg", Words("nDCG", "1 when the results are in the best order"), _ndcg),
    _ranking(
        "mrr",
        Words("mean reciprocal rank", "1 over the rank of the first relevant result"),
        _reciprocal_rank,
    ),
    RankingMetric(
        "precision_at_k",
        Words("precision at k", "Share of the first {k} results that are relevant"),
        _precision_at_k,
        label_types=(Groups,),
        needs=("k",),
    ),
)
