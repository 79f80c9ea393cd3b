"""Metrics of texts: the edits that turn a prediction into its label, by words or by characters."""

from __future__ import annotations

import copy
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.measure import Array, Binding, ByTerms, Ends, Measure, Quotient, Rows
from fewlabels.questions.lists.imagined import N_IMAGINED, Imagination, Lattice, are_imagined
from fewlabels.questions.text import ALL_WRONG, Text, contents, edits
from fewlabels.records import Codes, Floats, Ints, Outputs, Tally
from fewlabels.results import Note

# Only a starting point, which the labels then weigh: the median share of words that are wrong,
# the spread of its logarithm, and the share of a wrong word's characters that are.
USUAL_RATE, RATE_SPREAD, OF_A_WORD = 0.07, 1.1, 0.4
FIRST_ERRS = 0.5  # the chance that the first model is the wrong one, where a later one differs
_NO_WORD = re.compile(r"[\W_]")


@dataclass(frozen=True)
class TextMetric(Metric):
    _: KW_ONLY
    by_words: bool = False
    is_exact: bool = False  # the share of rows with no edit

    def measure(self, binding: Binding) -> Measure:
        return TextMeasure(self, binding)


class Edits(Imagination):
    """One model's, in one unit, after one normalisation."""

    def __init__(
        self, outputs: Outputs, first: Outputs, by_words: bool, ignore: Sequence[str]
    ) -> None:
        self._outputs, self._first, self._by_words, self._ignore = outputs, first, by_words, ignore
        self._own = np.array([text or "" for text in contents(outputs.prediction)], object)
        self._units = list(map(self._split, self._own))
        self.lengths = np.fromiter(map(len, self._units), np.float64)
        self._if_wrong = np.where(self.lengths > 0, self.lengths, np.ceil(self.lengths.mean()) or 1)

    @classmethod
    def of(cls, outputs: Outputs, first: Outputs, by_words: bool, ignore: Sequence[str]) -> Edits:
        make = partial(cls, outputs, first, by_words, ignore)
        return outputs.kept(f"edits {by_words} {ignore}", make)

    def _split(self, text: str) -> Sequence[str]:
        if "case" in self._ignore:
            text = text.lower()
        if "punctuation" in self._ignore:
            kept = _NO_WORD.sub(lambda at: at[0] * (unicodedata.category(at[0])[0] != "P"), text)
            text = " ".join(kept.split())
        return text.split() if self._by_words else text

    def counts(self, rows: Ints, labels: Codes, longest: float = 0) -> Floats:
        """The edits and the label's length: (2, candidates, rows).

        A text that is all wrong is at least as long as `longest`.
        """
        shape = (len(labels), len(rows))
        if are_imagined(labels):
            wrong = self._imagined[-1 - labels.astype(np.intp), rows]
            return np.array([wrong, np.broadcast_to(self.lengths[rows], shape)])
        texts = np.broadcast_to(np.array(contents(labels), object).reshape(labels.shape), shape)
        owners = np.broadcast_to(rows, shape)
        counts = np.array([np.zeros(shape), self.lengths[owners]])
        is_wrong, is_empty = texts == ALL_WRONG.content, texts == ""
        counts[:, is_wrong] = np.maximum(self._if_wrong[owners[is_wrong]], longest)
        counts[0, is_empty], counts[1, is_empty] = counts[1, is_empty], 0
        if (differs := ~(is_wrong | is_empty) & (texts != self._own[owners])).any():
            units = list(map(self._split, texts[differs]))
            own = [self._units[row] for row in owners[differs].tolist()]
            counts[:, differs] = edits(units, own), list(map(len, units))
        return counts

    def _apart_from(self, other: Outputs) -> Floats:
        apart: Floats = self.counts(np.arange(len(self._own)), other.prediction[None])[0, 0]
        return apart

    @cached_property
    def _imagined(self) -> Floats:
        """Those of each imagined label, which is imagined from the first model's prediction."""
        turns, rounding = range(N_IMAGINED), Lattice(1, 0, 1)
        part = np.array(list(map(rounding.uniform, turns)))[:, None]
        if self._outputs is not self._first:
            first = Edits.of(self._first, self._first, self._by_words, self._ignore)._imagined
            apart = self._apart_from(self._first)
            mended = np.floor(np.minimum(first, FIRST_ERRS * apart + part))
            return np.asarray(first + apart - 2 * mended, np.float32)
        if not self._by_words:
            words = Edits.of(self._first, self._first, True, self._ignore)
            size = OF_A_WORD * self.lengths / np.maximum(words.lengths, 1)
            return np.asarray(np.ceil(words._imagined * np.maximum(size, 1)), np.float32)
        spread = RATE_SPREAD * np.array(list(map(Lattice(0, 0, 0).normal, turns)))[:, None]
        rate = np.minimum(USUAL_RATE * np.exp(spread), 1)
        return np.asarray(np.floor(rate * np.maximum(self.lengths, 1) + part), np.float32)

    def traits(self, rows: Ints, labels: Codes) -> Floats:
        wrong = self.counts(rows, labels)[0]
        return np.array([wrong, np.sqrt(wrong)] / np.sqrt(np.maximum(self.lengths[rows], 1)))

    def predictors(self, others: Sequence[Outputs]) -> list[Floats]:
        """Where other models have heard something else, this one is often wrong."""
        size = np.maximum(self.lengths, 1)
        found = [np.log(size), self.lengths == 0]
        for apart in map(self._apart_from, others):
            found += [apart == 0, np.sqrt(apart / size), np.log1p(apart)]
        if (score := self._outputs.score) is not None:
            found.append(np.searchsorted(np.sort(score), score).astype(np.float64))
        return found


class TextMeasure(ByTerms, Quotient):
    """Totals: the labels' length and the edits; or all rows, and those with no edit."""

    undefined = "no labeled row has any text"
    has_bounded_leads = True  # two texts' edits differ by no more than those between them
    longest = 0.0  # of the true texts, if the user knows: a prediction may have been cut short

    def __init__(self, metric: TextMetric, binding: Binding) -> None:
        super().__init__(metric.name, binding)
        self.metric, self._ignore = metric, binding.options.get("ignore", ())
        if not metric.is_exact:
            self.limits, self.direction, self.error_power = (0.0, np.inf), -1, 1

    @property
    def can_be_gated(self) -> bool:
        return self.metric.is_exact or self.longest > 0

    def with_longest(self, longest: float, answers: Tally) -> Measure:
        rows = self.numbers(answers.rows)
        lengths = self._edits(self.metric.by_words).counts(rows, answers.labels)[1, 0]
        if (seen := lengths[self.weight[rows] > 0].max(initial=0)) > longest:
            raise FewlabelsError(
                f"The ceiling is {self.label_type.ceiling_is}. It is {longest:g}, "
                f"and a label has {seen:g}. Correct that label, or the ceiling."
            )
        other = copy.copy(self)
        other.longest = longest
        return other

    def _edits(self, by_words: bool) -> Edits:
        first = self.binding.first_outputs or self.outputs
        return Edits.of(self.outputs, first, by_words, self._ignore)

    def terms(self, rows: Ints, labels: Codes) -> Sequence[Array]:
        wrong, length = self._edits(self.metric.by_words).counts(rows, labels, self.longest)
        return (np.ones(1), wrong == 0) if self.metric.is_exact else (length, wrong)

    def bounds(self, known: Floats, unknown: Floats) -> Ends:
        is_open = unknown @ self.weight and not self.metric.is_exact
        return self.limits if is_open else super().bounds(known, unknown)

    def reach(self, rows: Rows, labels: Codes, gradient: Floats, effects: Floats) -> Floats:
        """A short prediction may be what is left of a text of the usual length."""
        if self.metric.is_exact:
            return super().reach(rows, labels, gradient, effects)
        lengths = self._edits(self.metric.by_words).lengths
        reach: Floats = gradient[1] * np.maximum(lengths[rows], lengths.mean()) * self.weight[rows]
        return reach

    def imagination(self) -> Imagination:
        return self._edits(self.metric.by_words)

    def readings(self) -> list[Note]:
        counted = [word for word in ("case", "punctuation") if word not in self._ignore]
        said = [f"Differences in {' and '.join(self._ignore)} are ignored."] * bool(self._ignore)
        said += [f"Differences in {' and '.join(counted)} count as errors."] * bool(counted)
        remedy = "ignore= (--ignore) changes that." * (not self._ignore)
        return [Note(" ".join(said), "reading", remedy=remedy)]


TEXT_METRICS = (
    TextMetric(
        "wer",
        Words(
            "word error rate",
            "Words that are wrong, missing or added, for each true word; lower is better",
            "The model has {share} of words wrong",
        ),
        label_types=(Text,),
        may_take=("ignore",),
        by_words=True,
    ),
    TextMetric(
        "cer",
        Words(
            "character error rate",
            "Characters that are wrong, missing or added, for each true one; lower is better",
            "The model has {share} of characters wrong",
        ),
        label_types=(Text,),
        may_take=("ignore",),
    ),
    TextMetric(
        "accuracy",
        Words(
            "accuracy",
            "Share of rows whose text is right, word for word",
            "The model's text is wholly right on {share} of rows",
        ),
        label_types=(Text,),
        may_take=("ignore",),
        by_words=True,
        is_exact=True,
    ),
)
