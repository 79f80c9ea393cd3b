"""Metrics of tags and spans. An item is right only if the label has the very same one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, cast

import numpy as np

from fewlabels.metrics.averages import fall_by_more_classes
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.confusion import (
    Counts,
    class_allowances,
    drop_imagined_classes,
    fbeta,
    precision,
    recall,
)
from fewlabels.metrics.lists.imagined import Imagination
from fewlabels.metrics.lists.item_counts import (
    EXACT,
    FN,
    FP,
    HAS,
    ROWS,
    TP,
    ItemCounts,
    item_counts,
)
from fewlabels.metrics.measure import Array, Binding, Measure, Rows, ratio
from fewlabels.questions.lists.items import CLASS_MASK, ItemList, code_of, items_of
from fewlabels.questions.lists.spans import Spans
from fewlabels.questions.lists.tags import Tags
from fewlabels.records import Bools, Code, Codes, Floats, Ints, Tally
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
    """Each total adds up some of the columns of `ItemCounts`."""

    def __init__(self, metric: ItemMetric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        self.metric, self.undefined = metric, metric.undefined
        self._total_of = np.full(self.items.n_columns, -1)  # for each column; -1 for none
        self._total_of[ROWS] = 0

    @property
    def items(self) -> ItemCounts:
        first = self.binding.first_outputs or self.outputs
        return item_counts(cast(ItemList, self.label_type), self.outputs, first)

    def possible_labels(self, rows: Ints, known: Tally) -> Codes:
        """At its worst, a row has as many items as any labeled or predicted one, all missed."""
        prediction, label_type = self.outputs.prediction[rows], cast(ItemList, self.label_type)
        labeled = np.bincount(items_of(known.labels[0]).rows, minlength=1)
        most = max(1, labeled.max(), self.items.n_predicted.max())
        classes = label_type.offered_codes if self.positive is None else [self.positive]

        def missed(turn: int, code: Code) -> Code:
            order = np.roll(classes, -turn * most).tolist()  # so that they fall on every class
            if label_type.has_places:
                return code_of((at, at, order[at % len(order)]) for at in range(most))
            others = [(c,) for c in order if (c,) not in label_type.as_json(code)]
            return code_of(sorted(others[:most]))

        worst = np.array(list(map(missed, range(len(rows)), prediction.tolist())))
        return np.stack([prediction, self.wrong_labels()[rows], worst])

    def surprises(self, known: Tally) -> Codes:
        """A text in which the model found no span may hold as many as the texts that spans are in.

        That is the size-biased mean, which is what missing whole texts adds to the variance.
        Any text may hold as many as its length calls for, and each span that was found may be
        wrong and stand in place of a missed one.
        """
        labels, sizes = super().surprises(known), self.items.n_predicted
        if not cast(ItemList, self.label_type).has_places:
            return labels
        rows, classes = self.items.predicted.rows, self.items.predicted.keys & CLASS_MASK
        if self.positive is not None:
            rows, classes = rows[classes == self.positive], classes[classes == self.positive]
        if not len(rows):
            return labels
        assert self.outputs.lengths is not None
        usual = (
            self.outputs.lengths * np.mean(1 / self.outputs.lengths[rows]) * len(rows) / len(sizes)
        )
        counts = np.rint(np.maximum(usual, (sizes == 0) * np.bincount(rows)[rows].mean()))
        distinct, which = np.unique(counts.astype(np.intp), return_inverse=True)
        ordered = np.sort(classes)

        def missed(count: int) -> Code:
            kinds = ordered[(2 * np.arange(count) + 1) * len(ordered) // max(2 * count, 1)].tolist()
            return code_of((place, place, kind) for place, kind in enumerate(kinds))

        more = np.array(list(map(missed, distinct.tolist())))[which]
        return np.vstack([labels, np.where(counts > sizes, more, self.items.all_misplaced)])

    def imagination(self) -> Imagination:
        return self.items

    def totals(self, tally: Tally) -> Floats:
        mass = tally.mass * self.weight[tally.rows]
        columns = self.items.totals(
            self.numbers(tally.rows), tally.labels, mass, self._total_of >= 0
        )
        sums = np.bincount(self._total_of + 1, columns, self.n_totals + 1)
        return np.asarray(sums[1:], np.float64)

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        worth = np.append(gradient, 0.0)[self._total_of]
        values = self.items.values(self.numbers(rows), labels, worth)
        values *= self.weight[rows]
        return values

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        return np.maximum(totals, known)


class RowShare(ItemMeasure):
    """The share of rows that are wholly right or, given a class, that have it."""

    n_totals = 2

    def __init__(self, metric: ItemMetric, binding: Binding) -> None:
        super().__init__(metric, binding)
        positive = self.positive
        self._total_of[
            EXACT if positive is None else self.items.columns(HAS, np.array(positive))
        ] = 1
        self.direction = 1 if positive is None else -1

    def formula(self, totals: Array) -> Array:
        return ratio(totals[..., 1], totals[..., 0])

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        rest = float(unknown @ self.weight)
        return self.value(known + np.array([rest, 0])), self.value(known + rest)


class ItemConfusion(ItemMeasure):
    """Totals: the rows' weight, then tp, fp and fn: of each class, of one, or of all together."""

    def __init__(self, metric: ItemMetric, binding: Binding) -> None:
        super().__init__(metric, binding)
        self.averages_classes, self.beta = (
            metric.average == "macro",
            binding.options.get("beta", 1.0),
        )
        classes = np.arange(self.n_classes) if self.positive is None else np.array([self.positive])
        self._width = len(classes) if self.averages_classes else 1
        for number, block in enumerate((TP, FP, FN)):
            totals = 1 + number * self._width + classes % self._width
            self._total_of[self.items.columns(block, classes)] = totals
        self.n_totals, self.has_thin_ratios = 1 + 3 * self._width, self.averages_classes

    def counts(self, totals: Array) -> Counts:
        tp, fp, fn = np.split(totals[..., 1:], 3, axis=-1)
        return Counts(totals[..., :1], tp, fp, fn, self.beta)

    def formula(self, totals: Array) -> Array:
        assert self.metric.formula is not None
        counts = self.counts(totals)
        values = self.metric.formula(counts)
        if not self.averages_classes:
            return values[..., 0]
        counted = self.averaged(totals)
        return ratio(np.where(np.isnan(values), 0, values).sum(-1), counted.sum(-1))

    def averaged(self, totals: Array) -> Bools:
        """Those that occur, as in seqeval, and any declared tag, as in scikit-learn."""
        counts = self.counts(totals)
        counted: Bools = (counts.actual + counts.fp).real > 0
        if not cast(ItemList, self.label_type).has_places:
            declared = np.arange(self.n_classes) < self.binding.n_declared_classes
            declared[list(self.label_type.removed)] = False
            counted = counted | (declared & (counts.n.real > 0))
        return counted

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        totals = np.maximum(totals, known)
        if self.averages_classes:
            drop_imagined_classes(self.counts(totals), self.counts(known))
        return totals

    def _predicted_totals(self) -> Ints:
        """For each predicted item, which of the tp totals it may add to; below 0 for none."""
        columns = self.items.columns(TP, self.items.predicted.keys & CLASS_MASK)
        totals: Ints = self._total_of[columns] - 1
        return totals

    def scope(self) -> Bools:
        if self.metric.formula is not precision:
            return super().scope()
        rows = self.items.predicted.rows[self._predicted_totals() >= 0]
        return np.bincount(rows, minlength=len(self.weight)) > 0

    def bounds(self, known: Floats, unknown: Floats) -> tuple[float, float]:
        mass, none = unknown * self.weight, np.zeros(self._width)
        of_items = mass[self.items.predicted.rows]
        predicted = np.bincount(self._predicted_totals().clip(-1) + 1, of_items, self._width + 1)[
            1:
        ]
        missed = none + _COUNTLESS * mass.sum()
        low = self.value(known + np.concatenate([[mass.sum()], none, predicted, missed]))
        high = self.value(known + np.concatenate([[mass.sum()], predicted, none, none]))
        return float(np.fmax(low, 0.0)), float(np.fmin(high, 1.0))

    def unseen_classes(
        self, totals: Floats, known: Floats, unbiased: Floats
    ) -> tuple[float, float]:
        if not self.averages_classes:
            return 0.0, 0.0
        assert self.metric.formula is not None
        down, up = class_allowances(self, self.metric.formula, self.counts, totals, known, unbiased)
        n_counted = self.averaged(totals).sum()
        n_more = max(len(self.label_type.offered) - n_counted, 0)
        return down + fall_by_more_classes(self.value(totals), n_counted, n_more), up

    def assumptions(self, known: Floats) -> list[Note]:
        if not self.averages_classes:
            return []
        assert self.metric.formula is not None
        is_unseen = np.isnan(self.metric.formula(self.counts(known)))
        predicted = self.items.predicted.keys & CLASS_MASK
        return [Note(_ON_UNSEEN, "assumption")] * bool(is_unseen[predicted].any())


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
