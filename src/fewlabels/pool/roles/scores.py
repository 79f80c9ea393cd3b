"""What a model's scores and ranks mean, by their range and how they go with the predictions."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import LabelType
from fewlabels.questions.lists.groups import places_by_rank
from fewlabels.records import Floats, Ints, Label, ModelColumns, ScoreKind
from fewlabels.values.columns import CellError, Column, refuse_first, to_numbers
from fewlabels.values.odds import ROUNDED_BY, share_in_order
from fewlabels.values.text import quoted

_ROUNDING = 1e-4  # a probability may be this far outside [0, 1]
_APART = 0.98  # the share of pairs in order, from which the score is what parts two classes
_RANK = re.compile(r"(?i)rank|pos(ition)?(?![a-z])|place|order|index")
_POINTS = re.compile(r"(?i)point|vote|score|count|like|click|star|rating")


def finite_range(score: Floats) -> tuple[float, float]:
    """(inf, -inf) if no score is finite."""
    if len(score) and np.isfinite(low := score.min()) and np.isfinite(high := score.max()):
        return float(low), float(high)
    finite = score[np.isfinite(score)]
    return float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf))


def are_chances(low: float, high: float, scale: float) -> bool:
    return low >= -_ROUNDING and high <= scale * (1 + _ROUNDING)


def describe_score(
    model: ModelColumns,
    score: Floats,
    prediction: Ints,
    n_classes: int,
    positive: int | None,
    span: tuple[float, float] | None = None,
) -> ModelColumns:
    """With the kind of score, the class that it speaks for, and its scale. `span` is the pool's."""
    low, high = span or finite_range(score)
    kind = model.score_kind
    bounded = are_chances(low, high, 100)
    if kind in ("probability", "confidence") and not bounded:
        raise FewlabelsError(
            f'Column "{model.score}" runs from {low:g} to {high:g}, so it is no {kind}. '
            'Correct the scores, or give score_kind="margin" (--score-kind margin).'
        )
    # Sizes of margins are positive too, but seldom reach as far as percentages do.
    if kind is None and (not bounded or 1 + _ROUNDING < high <= 50 or not n_classes):
        kind = "margin"
    scale = 100.0 if kind != "margin" and high > 1 + _ROUNDING else 1.0

    def as_a(kind: ScoreKind, code: int | None) -> ModelColumns:
        return replace(model, score_kind=kind, score_class=code, score_scale=scale)

    if not n_classes or kind == "confidence":
        return as_a(kind or "margin", None)
    if model.threshold is not None:
        return as_a(kind or "probability", positive)
    known = ~np.isnan(score)
    score, prediction = score[known] / scale, prediction[known]
    present = np.flatnonzero(np.bincount(prediction))
    if n_classes > 2 or not len(present):
        if kind != "probability":
            return as_a(kind or "confidence", None)
        medians = [np.median(score[prediction == code]) for code in present]
        return as_a(kind, int(present[np.argmax(medians)]) if medians else positive)
    if len(present) == 1:
        only = int(present[0])
        if n_classes == 2 and np.median(score) < (0 if kind == "margin" else 0.5):
            return as_a(kind or "probability", 1 - only)
        if kind == "probability" or only == positive:
            return as_a(kind or "probability", only)
        return as_a(kind or "confidence", None)
    in_order = share_in_order(score[prediction == 0], score[prediction == 1])
    higher, apart = int(in_order >= 0.5), max(in_order, 1 - in_order) >= _APART
    if kind == "margin":
        return as_a(kind, higher if apart or low < 0 else None)
    if kind is None and _is_confidence(score[prediction == higher], score[prediction != higher]):
        return as_a("confidence", None)
    unclear = abs(in_order - 0.5) < 0.1 and positive is not None
    return as_a("probability", positive if unclear else higher)


def _is_confidence(upper: Floats, lower: Floats) -> bool:
    """Whether the scores of two predicted classes are each for their own class.

    At a threshold of t, one class's confidence is at least t and the other's at least 1 - t, and
    the two overlap. A threshold parts one class's probabilities without overlap.
    """
    if upper.min() + lower.min() < 1 - ROUNDED_BY:
        return False
    are_few = min(len(upper), len(lower)) < 10  # and so may be apart by chance
    return bool(upper.min() < lower.max() or (are_few and min(upper.min(), lower.min()) >= 0.5))


def parts_classes(score: Floats, prediction: Ints) -> bool:
    """Whether a threshold on it all but gives the predictions of two classes."""
    sides = [score[(prediction == code) & ~np.isnan(score)] for code in (0, 1)]
    return all(map(len, sides)) and abs(share_in_order(*sides) - 0.5) >= _APART - 0.5


def check_probabilities(columns: Mapping[str, Floats], label_type: LabelType) -> list[str]:
    """Refuses what is no probability."""
    total, highest = np.zeros(1), 0.0
    for name, values in columns.items():
        refuse_first(
            (values < -_ROUNDING) | (values > 100 * (1 + _ROUNDING)),
            f'the value in "{name}" is no probability. Correct it, or rename the column.',
        )
        total, highest = total + values, max(highest, finite_range(values)[1])
    scale = proba_scale(highest)
    notes = ["The probabilities of the classes are read as percentages."] if scale > 1 else []
    n_off = np.count_nonzero(np.abs(label_type.left_over(total / scale)) > 0.05)
    if n_off and len(columns) == len(label_type.classes):
        notes.append(
            f"The probabilities of the classes do not add up to 1 on {n_off:,} of the frame's "
            "rows. They are used as they are."
        )
    return notes


def proba_scale(highest: float) -> int:
    return 100 if highest > 1.5 else 1


def score_notes(
    model: ModelColumns, score: Floats, classes: Sequence[Label], positive: int | None
) -> list[str]:
    name, notes = f'Column "{model.score}"', []
    if model.score_scale == 100:
        notes.append(f"{name} is read as percentages.")
    if model.threshold is not None:
        low, high = finite_range(score)
        if not low < model.threshold <= high or (model.score_scale == 100 and model.threshold <= 1):
            notes.append(
                f"The threshold, {model.threshold:g}, is taken in the units of the scores, "
                f"which run from {low:g} to {high:g}."
            )
    if model.score_class is not None and positive not in (None, model.score_class):
        notes.append(
            f"{name} is high for {quoted(classes[model.score_class])}, not for the positive class, "
            "and is read that way."
        )
    if missing := int(np.isnan(score).sum()):
        notes.append(f"{name} has no value on {missing:,} of the frame's rows.")
    return notes


def checked_ranks(column: Column, name: str, decimal: str | None) -> Floats:
    ranks = to_numbers(column, decimal, name=name)
    refuse_first(
        np.isnan(ranks), f'the rank in "{name}" is missing. Fill it in, or remove the row.'
    )
    refuse_first(
        ranks != np.floor(np.clip(ranks, 0, 2**53)),
        f'"{name}" is not a whole number from 0 up. Give the rank, which is lowest for the first '
        "result, and not a score.",
    )
    return ranks


def check_places(ranks: Floats, group: Ints, name: str) -> None:
    """For a column that is new to a study. Points and votes would be read backwards.

    Ranks have that name, or count from a group's top.
    """
    places = places_by_rank(ranks, group, name)
    seconds = ranks[places == 1]
    are_from_top = 2 * np.count_nonzero(seconds <= 2) >= len(seconds)
    if not _RANK.search(name) and (_POINTS.search(name) or not are_from_top):
        raise CellError(
            0,
            f'"{name}" looks like points or votes, of which the first result has the most. Give '
            'the rank, which is lowest for the first result. If it is one, put "rank" in its name.',
        )
