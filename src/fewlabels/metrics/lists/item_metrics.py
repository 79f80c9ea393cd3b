"""Metrics of tags and spans. An item is right only if the label has the very same one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Literal, cast

import numpy as np

from fewlabels.metrics.averages import fall_by_more_classes
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.confusion import ByCounts, Counts, fbeta, precision, recall
from fewlabels.metrics.lists.item_counts import NO_ITEMS, ItemCounts
from fewlabels.metrics.lists.mistakes import Counted, Listed
from fewlabels.metrics.measure import ALL, Array, Binding, Ends, Mean, Measure, Rows, picked, ratio
from fewlabels.questions.lists.imagined import IMAGINED, Imagination, are_imagined
from fewlabels.questions.lists.items import ItemList, codes_of, items_of
from fewlabels.questions.lists.spans import Spans
from fewlabels.questions.lists.tags import Tags
from fewlabels.records import Beliefs, Bools, Codes, Compound, Floats, Ints, Items, Tally
from fewlabels.results import Note

_COUNTLESS = 1e12  # misses in a row: nothing limits them
_ON_UNSEEN = (
    "Assumes that classes with no label yet do, on average, roughly as the model's scores and the "
    "other classes suggest."
)


@dataclass(frozen=True)
class ItemMetric(Metric):
    _: KW_ONLY
    formula: Callable[[Counts], Array] | None = None
    average: Literal["micro", "macro"] | None = None  # or it is about one class, or whole rows
    undefined: str = Measure.undefined

    def measure(self, binding: Binding) -> Measure:
        return (ItemConfusion if self.formula else RowShare)(self, binding)


class ItemMeasure(Measure):
    """It reads the mistakes in one class, in each class, or in all together.

    The codes from 0 up stand for its own surprises, as those below 0 do for the imagined labels.
    """

    label_type: ItemList

    def __init__(self, metric: ItemMetric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        self.metric, self.undefined = metric, metric.undefined
        self.averages_classes = self.has_thin_ratios = metric.average == "macro"

    @cached_property
    def items(self) -> ItemCounts:
        first = self.binding.first_outputs or self.outputs
        return self.outputs.kept("counts", lambda: ItemCounts(self.label_type, self.outputs, first))

    def _own(self, mistakes: Listed) -> Listed | Counted:
        if self.positive is not None:
            return mistakes.of_class(self.positive)
        return mistakes if self.averages_classes else mistakes.counted()

    @cached_property
    def _on_imagined(self) -> Listed | Counted:
        is_of_all = self.positive is None and not self.averages_classes
        return self.items.counted_on_imagined if is_of_all else self._own(self.items.on_imagined)

    @cached_property
    def _on_surprises(self) -> Listed | Counted:
        return self._own(self.items.on_strangers(self._strangers, self.positive))

    @cached_property
    def _on_nothing(self) -> Listed | Counted:
        own = self._own(self.items.on_nothing)
        return own if self.positive is None else cast(Listed, own).counted()

    def _predicted(self, rows: Rows) -> Listed | Counted:
        return self._on_nothing if rows is ALL else self._on_nothing.of_rows(self.numbers(rows))

    def _mistakes(self, rows: Rows, labels: Codes) -> Listed | Counted:
        if not (labels.size and are_imagined(labels)):
            return self._own(self.items.on_labels(self.numbers(rows), labels))
        (codes,) = labels.T  # all rows share them
        if codes[0] >= 0:
            table = self._on_surprises
        elif np.array_equal(labels, IMAGINED):
            table = self._on_imagined
        else:
            table = self._on_imagined.of_labels(-1 - codes)
        return table if rows is ALL else table.of_rows(self.numbers(rows))

    def _doubtful_rows(self, beliefs: Beliefs) -> Rows:
        if self.positive is None or not are_imagined(beliefs.labels):
            return self.telling_rows
        has_mistake = np.bincount(cast(Listed, self._on_imagined).rows, None, len(self.weight)) > 0
        return picked(has_mistake & self.matters)

    def possible_labels(self, rows: Ints, known: Tally) -> Codes:
        """At its worst, a row has as many items as any labeled or predicted one, all missed."""
        prediction, label_type = self.outputs.prediction[rows], self.label_type
        labeled = np.bincount(items_of(known.labels[0]).rows, minlength=1)
        most = max(1, labeled.max(), self.items.n_predicted.max())
        classes = label_type.offered_codes if self.positive is None else [self.positive]

        def missed(turn: int, code: Compound) -> Compound:
            order = np.roll(classes, -turn * most).tolist()  # so that they fall on every class
            return label_type.all_missed(order, most, code)

        worst = np.array(list(map(missed, range(len(rows)), prediction.tolist())))
        return np.stack([prediction, self.wrong_labels()[rows], worst])

    def surprises(self, known: Tally) -> Codes:
        others = [codes_of(items, len(self.weight)) for items in self._strangers]
        return np.array([self.outputs.prediction, *others])

    def own_surprises(self, known: Tally) -> Codes:
        return np.arange(1 + len(self._strangers))[:, None]

    @cached_property
    def _strangers(self) -> list[Items]:
        """Labels that share no item with the prediction."""
        label_type, predicted = self.label_type, self.items.predicted
        wrong = label_type.wrong_items(predicted, len(self.weight), self.positive)
        return [wrong, NO_ITEMS, *label_type.long_labels(predicted, self.outputs, self.positive)]

    def imagination(self) -> Imagination:
        return self.items


class RowShare(ItemMeasure, Mean):
    """The share of rows that are wholly right or, given a class, that have it."""

    def __init__(self, metric: ItemMetric, binding: Binding) -> None:
        super().__init__(metric, binding)
        self.direction = 1 if self.positive is None else -1

    def row_values(self, rows: Rows, labels: Codes) -> Bools:
        mistakes = self._mistakes(rows, labels)
        if self.positive is None:
            return np.equal(mistakes.values(np.ones((2, 1))), 0)
        surplus = np.array([[1.0], [-1.0]])  # of the predicted items over the label's
        return mistakes.values(surplus) < self._predicted(rows).values(surplus)


class ItemConfusion(ItemMeasure, ByCounts):
    """Totals: the rows' weight, then tp, fp and fn: of each class, of one, or of all together."""

    def __init__(self, metric: ItemMetric, binding: Binding) -> None:
        super().__init__(metric, binding)
        assert metric.formula is not None
        self.of_class = metric.formula
        self.n_totals = 1 + 3 * (self.n_classes if self.averages_classes else 1)

    def totals(self, tally: Tally) -> Floats:
        return self.expected_totals(tally.spread, 1.0, tally.rows)

    def expected_totals(self, beliefs: Beliefs, mass: Floats | float, rows: Rows = ALL) -> Floats:
        mass = mass * self.weight[rows]
        fp, fn = self._mistakes(rows, beliefs.labels).totals(beliefs.probability, mass)
        predicted = self._predicted(rows).totals(beliefs.total[None], mass)[0]
        # Rounding must not give a hit to a class that has none.
        tp = np.where(np.abs(predicted - fp) > 1e-12 * np.abs(fp), predicted - fp, 0)
        return np.concatenate([[beliefs.total @ mass], tp, fp, fn])

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        by = self.counts(gradient)
        values = self._mistakes(rows, labels).values(np.array([by.fp - by.tp, by.fn]))
        values += by.n + self._predicted(rows).values(np.array([by.tp, by.fn]))
        values *= self.weight[rows]
        return values

    def formula(self, totals: Array) -> Array:
        values = self.of_class(self.counts(totals))
        if not self.averages_classes:
            return values[..., 0]
        counted = self.averaged(totals)
        return ratio(np.where(np.isnan(values), 0, values).sum(-1), counted.sum(-1))

    def averaged(self, totals: Array) -> Bools:
        counts = self.counts(totals)
        always = self.label_type.always_averaged(self.binding.n_declared_classes)
        counted: Bools = ((counts.actual + counts.fp).real > 0) | (always & (counts.n.real > 0))
        return counted

    def scope(self) -> Bools:
        if self.of_class is not precision:
            return super().scope()
        has_item: Bools = self._on_nothing.values(np.ones((2, self.n_totals // 3)))[0] > 0
        return has_item

    def bounds(self, known: Floats, unknown: Floats) -> Ends:
        rest = float(unknown @ self.weight)
        predicted, none = self._on_nothing.totals(unknown[None], self.weight)
        return self.between(known, rest, predicted, none + _COUNTLESS * rest)

    def ratio_bias(self, totals: Floats, known: Floats, unbiased: Floats) -> Ends:
        if not self.averages_classes:
            return 0.0, 0.0
        down, up = self.allowances(self.of_class, totals, known, unbiased)
        n_counted = self.averaged(totals).sum()
        n_more = max(len(self.label_type.offered) - n_counted, 0)
        return down + fall_by_more_classes(self.value(totals), n_counted, n_more), up

    def assumptions(self, known: Floats) -> list[Note]:
        if not self.averages_classes:
            return []
        is_unseen = np.isnan(self.of_class(self.counts(known)))
        return [Note(_ON_UNSEEN, "assumption")] * bool(is_unseen[self.items.classes].any())


_KINDS = (Tags, Spans)


def _family(
    name: str, word: str, meaning: str, formula: Callable[[Counts], Array], lacking: str
) -> list[ItemMetric]:
    """For one class, for all items together, and averaged over the classes."""
    return [
        ItemMetric(
            prefix + name,
            Words(prefix.replace("_", " ") + word, meaning + about),
            label_types=_KINDS,
            needs_positive=average is None,
            formula=formula,
            average=cast(Literal["micro", "macro"] | None, average),
            undefined=f"no labeled row has {lacking}{' of that class' * (average is None)}",
        )
        for prefix, average, about in (
            ("", None, ", for {cls}"),
            ("micro_", "micro", ""),
            ("macro_", "macro", ", with every class counting alike"),
        )
    ]


ITEM_METRICS = (
    ItemMetric(
        "accuracy",
        Words(
            "accuracy",
            "Share of rows with nothing wrong or missed",
            "The model is wholly right on {share} of rows",
        ),
        label_types=_KINDS,
    ),
    ItemMetric(
        "prevalence",
        Words("prevalence", "Share of rows that truly have {cls}", "{share} of rows have {cls}"),
        label_types=_KINDS,
        needs_model=False,
        needs_positive=True,
    ),
    *_family(
        "precision",
        "precision",
        "Share of what is predicted that is right",
        precision,
        "a prediction",
    ),
    *_family(
        "recall", "recall", "Share of what is there that is found", recall, "anything to find"
    ),
    *_family("f1", "F1", "Balances precision and recall", fbeta, "a tag or span"),
    ItemMetric(
        "fbeta",
        Words("F-beta", "Weighs recall against precision, for {cls}"),
        label_types=_KINDS,
        needs_positive=True,
        needs=("beta",),
        formula=fbeta,
    ),
)
