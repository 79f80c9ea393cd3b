"""Columns that would tell a labeler what a model or a judge said, and how each one would."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.records import Floats, Ints
from fewlabels.values.columns import Column, distinct, is_number, to_numbers
from fewlabels.values.nested import is_nested
from fewlabels.values.text import fold, is_text, texts

_OUTPUT = re.compile(
    r"(model_)?(predictions?|predicted|preds?|y_?pred|y_?hat|y_?score|y_?proba?|logits?|probas?"
    r"|probs?|probability|probabilities|confidence)(_.*|[0-9]*)|.*_(prediction|pred|proba)"
    r"|(model_)?score(_?[0-9]+|_[a-z]|_v[0-9]+)?"
)
_REMARK = r"reasons?|reasoning|rationale|explanation|justification|critique|verdict"
_JUDGE = re.compile(r"(judge|grader|evaluator)s?[0-9]*")
_JUDGING = re.compile(rf"{_JUDGE.pattern}|judge?ments?|evals?|evaluations?")
_KIND_OF_OUTPUT = re.compile(
    rf"{_REMARK}|scores?|confidence|probability|rating|grade|label|pred\w*"
)
# A prefix that is one of these names what was judged, or nothing, and not who judged it.
_SUBJECT = re.compile(
    r"is|has|was|y|n|num|model|response|answer|output|reply|completion|summary|text|input|prompt"
    r"|question|message|user|item|doc|document|image|review|product|customer|order"
)
_ALL_BUT = 0.9
_TIE_SEED = 0x71E5  # none that a made-up pool's own scores are likely to come from
_FEWEST_ROWS = 20
_SHORT = 40  # characters: a longer value is a text, even if it recurs


def words_in(name: str) -> str:
    """rawPrediction and "Raw prediction" as raw_prediction."""
    return re.sub(r"[\s.:/-]+", "_", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)))


def by_name(name: str, field: str, has_judge: bool) -> bool:
    """`field` is the last step of the name, if that is a path."""
    spellings = {words_in(name), words_in(field)}
    if any(map(_OUTPUT.fullmatch, spellings)):
        return True
    *first, last = words = words_in(name).split("_")
    is_a_person = not first or last in ("name", "id")  # as in a court's records
    return bool(
        re.fullmatch(rf"(model_)?({_REMARK})", words_in(field))
        or (any(map(_JUDGING.fullmatch, first)) and _KIND_OF_OUTPUT.fullmatch(last))
        or (any(map(_JUDGE.fullmatch, words)) and (has_judge or not is_a_person))
    )


def names_a_kind_of_output(name: str) -> bool:
    """As v2_score and reason_v2 do."""
    return any(map(_KIND_OF_OUTPUT.fullmatch, words_in(name).split("_")))


def by_place(name: str, outputs: Sequence[str], stored: Collection[str]) -> str | None:
    """How a column sits beside an output: in one record, or by a prefix or a suffix.

    `stored` has the outputs that are the pool's own columns, whose dots lead into no record.
    """
    words = words_in(name).split("_")
    for output in outputs:
        if output.startswith(f"{name}.") and output not in stored:
            return f'which holds "{output}"'
        is_in_its_record = output not in stored and name.startswith(output.rpartition(".")[0] + ".")
        if is_in_its_record or _is_named_alike(
            words, words_in(output).split("_"), output in stored
        ):
            return f'beside "{output}"'
    return None


def _is_named_alike(words: list[str], output: list[str], may_shorten: bool) -> bool:
    """As judge_reason is beside judge_verdict, gpt_why beside gpt, and why_gpt beside score_gpt."""
    stem = output[:-1] or output
    while may_shorten and len(stem) > 1 and words[: len(stem)] != stem:
        stem = stem[:-1]
    if words[: len(stem)] == stem and len(words) > len(stem):
        return not _SUBJECT.fullmatch(stem[-1]) or bool(_KIND_OF_OUTPUT.fullmatch(words[-1]))
    shares_suffix = len(output) > 1 and words[1:] == output[1:] and not _SUBJECT.fullmatch(words[0])
    return shares_suffix and bool(_KIND_OF_OUTPUT.fullmatch(output[0]))


class Evidence:
    """Whether a column all but fixes an output, going by a sample of rows."""

    def __init__(self, outputs: Mapping[str, Column]) -> None:
        self._outputs = {
            name: (column, _Ranked(_as_numbers(column)))
            for name, column in outputs.items()
            if not is_nested(column.type)
        }

    def fixes(self, column: Column) -> str | None:
        """The output that it gives away."""
        values = _Ranked(_as_numbers(column))
        for name, (given, output) in self._outputs.items():
            x, y, known = values, output, ~np.isnan(output.values)
            if not known.all():
                x, y = _Ranked(values.values[known]), _Ranked(output.values[known])
            if _is_copy(values, output) or (
                known.sum() >= _FEWEST_ROWS and (_go_together(x, y) or _spells_out(column, given))
            ):
                return name
        return None

    def is_copy(self, column: Column) -> bool:
        values = _Ranked(_as_numbers(column))
        return any(_is_copy(values, output) for _, output in self._outputs.values())


class _Ranked:
    """Missing values rank lowest, as one value."""

    def __init__(self, values: Floats) -> None:
        filled, shuffled = np.nan_to_num(values, nan=-np.inf), _shuffled(len(values))
        self.values, self.order = values, shuffled[np.argsort(filled[shuffled], kind="stable")]
        ordered = filled[self.order]
        self.ranks, self.at_least = np.empty((2, len(values)))
        self.ranks[self.order] = np.searchsorted(ordered, ordered, "right")
        self.at_least[self.order] = len(values) - np.searchsorted(ordered, ordered, "left")
        self.n_distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


@lru_cache(16)
def _shuffled(n: int) -> Ints:
    return np.random.default_rng(_TIE_SEED).permutation(n)


def _go_together(x: _Ranked, y: _Ranked) -> bool:
    if _dependence(x, y) >= _ALL_BUT:
        return True
    if min(x.n_distinct, y.n_distinct) < 5:
        return False
    is_rounded_copy = _correlation(x.ranks, y.ranks) >= 0.98
    return is_rounded_copy or _dependence(y, x) >= _ALL_BUT  # the latter as max(p, 1 - p)


def _as_numbers(column: Column) -> Floats:
    """Numbers as they are, categories numbered, and of anything else only whether it is there."""
    if is_number(column.type) or pa.types.is_boolean(column.type):
        return to_numbers(column).astype(np.float64)
    missing = np.asarray(column.is_null())
    if is_text(column.type) and (pc.mean(pc.utf8_length(column)).as_py() or 0) <= _SHORT:
        values, index = distinct(column)
        if 2 * len(values) <= len(index):  # or the numbers would follow the rows' order
            return np.where(missing, np.nan, index)
        if np.mean(~np.isnan(numbers := to_numbers(column))) >= _ALL_BUT:  # with some stray text
            return numbers
    return np.where(missing, np.nan, 0.0)


def _is_copy(x: _Ranked, y: _Ranked) -> bool:
    """Up to its scale and sign."""
    both = np.isfinite(x.values) & np.isfinite(y.values)
    is_enough = both.sum() >= 5 and y.n_distinct >= 4
    return bool(is_enough and _correlation(x.values[both], y.values[both]) >= 0.999)


def _correlation(x: Floats, y: Floats) -> float:
    """Its size; NaN if either is constant."""
    with np.errstate(all="ignore"):
        x, y = x - x.mean(), y - y.mean()
        return float(abs(x @ y) / np.sqrt((x @ x) * (y @ y)))


def _dependence(x: _Ranked, y: _Ranked) -> float:
    """Near 1 if y is a function of x, and near 0 if they are independent.

    Chatterjee's coefficient (A new coefficient of correlation, 2021), with ties in x shuffled.
    """
    n = len(y.ranks)
    spread = 2 * y.at_least @ (n - y.at_least)
    return float(1 - n * np.abs(np.diff(y.ranks[x.order])).sum() / spread) if spread else 0.0


def _spells_out(column: Column, output: Column) -> bool:
    """Whether a text says the output in so many words, as in "It passes, since ..."."""
    if not (is_text(column.type) and is_text(output.type)):
        return False
    said, index = distinct(texts(output))
    if not 1 < len(said) <= 20:
        return False
    first = pc.utf8_slice_codeunits(texts(column), 0, 2_000)
    mentions = np.array(
        [
            np.asarray(pc.match_substring_regex(first, rf"(?i)\b{re.escape(word)}"))
            & (len(word) > 2)
            for word in said.to_pylist()
        ]
    )
    alone = mentions[index, np.arange(len(index))] & (mentions.sum(axis=0) == 1)
    by_class = np.bincount(index, alone) / np.bincount(index)
    return bool(by_class[texts(said).to_numpy(zero_copy_only=False) != ""].min() >= 0.8)
