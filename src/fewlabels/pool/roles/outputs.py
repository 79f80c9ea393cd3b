"""Judges' verdicts as a study stores them, and any model's stored outputs as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.roles.scores import describe_score, finite_range, parts_classes, proba_scale
from fewlabels.questions.base import LabelType
from fewlabels.questions.verdicts import gap_notes, require_plain
from fewlabels.records import Floats, ModelColumns, Outputs, Roles
from fewlabels.values.columns import Column, ColumnOf, distinct, placing, to_numbers
from fewlabels.values.text import fold, texts

_SURE_WORDS = {"low": 0.6, "medium": 0.75, "high": 0.9}  # only their order matters much


def read_outputs(column: ColumnOf, model: ModelColumns, label_type: LabelType) -> Outputs:
    score = None
    if model.score is not None:
        score = to_numbers(column(model.score)) / model.score_scale
        low, high = 0.0, 1.0
        if model.score_kind == "margin":  # an infinite margin becomes the widest finite one
            low, high = finite_range(score)
            low, high = min(low, -1.0), max(high, 1.0)
        score = np.clip(score, low, high)
    if model.is_judge:
        verdicts = label_type.code_guesses(column(model.prediction))
        prediction, has_verdict = label_type.first_guesses(verdicts), ~np.isnan(verdicts)
        score = None if score is None else np.where(has_verdict, score, np.nan)
    else:
        with placing(lambda row: f'Column "{model.prediction}"'):
            prediction = label_type.code_predictions(column(model.prediction), model.prediction)
        has_verdict = None
    return Outputs(
        name=model.prediction,
        prediction=prediction,
        kind="judge" if model.is_judge else "model",
        has_verdict=None if has_verdict is None or has_verdict.all() else has_verdict,
        score=score,
        score_kind=model.score_kind,
        score_class=model.score_class,
        proba=_probabilities(column, model.proba, label_type) if model.proba else None,
        item_scores=label_type.item_scores(column(model.prediction)),
        lengths=label_type.lengths(column),
    )


def main_outputs(column: ColumnOf, roles: Roles, label_type: LabelType) -> Outputs:
    """The first model's or, in a study with none, outputs that have no verdict on any row."""

    def flat(name: str) -> Column:
        return pc.list_flatten(column(name)) if name in label_type.member_columns else column(name)

    model, member = next(iter(roles.models), ModelColumns("")), label_type.of_pool_rows
    if model.prediction in ("", model.rank):
        gaps = np.full(len(flat(label_type.pool_id(roles.id))), np.nan)
        own = Outputs("", member.first_guesses(gaps), kind="none", has_verdict=~np.isnan(gaps))
    else:
        own = read_outputs(flat, model, member)
    return label_type.with_members(own, model, column)


def _probabilities(column: ColumnOf, names: Sequence[str | None], label_type: LabelType) -> Floats:
    """(classes, rows), NaN where a value is missing. Classes with no column share what is left."""
    given = {code: to_numbers(column(name)) for code, name in enumerate(names) if name is not None}
    dtype = np.result_type(*{values.dtype for values in given.values()})
    proba = np.zeros((len(label_type.classes), len(next(iter(given.values())))), dtype)
    while given:
        code, proba[code] = given.popitem()
    proba /= proba_scale(finite_range(proba.ravel())[1])
    np.clip(proba, 0, 1, out=proba)
    if absent := [code for code, name in enumerate(names) if name is None]:
        proba[absent] = np.maximum(label_type.left_over(proba.sum(axis=0)), 0) / len(absent)
    return proba


def read_weight(column: pa.ChunkedArray) -> Floats:
    return np.nan_to_num(to_numbers(column).astype(np.float64))


def read_verdicts(
    column: Column, label_type: LabelType, pair: Sequence[str] = (), decimal: str | None = None
) -> pa.Array:
    """The verdicts as a study stores labels, with null for any that is missing or unreadable."""
    synonyms = dict(zip(pair, "ab", strict=False)) | label_type.synonyms
    codes = replace(label_type, synonyms=synonyms).code_verdicts(column, decimal)
    given = pa.array(np.arange(len(codes)), mask=np.isnan(codes))
    return label_type.column_of(np.nan_to_num(codes)).take(given)


def read_judges(
    arrays: dict[str, Column],
    judges: Sequence[ModelColumns],
    label_type: LabelType,
    positive: int | None,
    pair: Sequence[str],
    decimal: str | None,
) -> tuple[list[ModelColumns], list[str]]:
    """Rewrites their verdicts and scores in `arrays` as they are stored, and describes them."""
    described, notes = [], []
    for judge in judges:
        given = arrays[judge.prediction]
        require_plain(given, judge.prediction)
        verdicts = arrays[judge.prediction] = read_verdicts(given, label_type, pair, decimal)
        codes = label_type.code_guesses(verdicts)
        notes += gap_notes(judge.prediction, given, codes, label_type)
        score = _scores(arrays[judge.score], decimal) if judge.score else codes[:0]
        if judge.score is None or np.isnan(score).all():
            described.append(replace(judge, score=None, score_kind=None))
            continue
        arrays[judge.score], rows = pa.array(score, from_pandas=True), ~np.isnan(codes)
        score, said = score[rows], codes[rows].astype(np.intp)
        found = describe_score(judge, score, said, len(label_type.classes), positive)
        # A model's confidence in one of two classes is a half or more. A judge's need not be.
        is_named = judge.score_kind is None and "confidence" in fold(judge.score)
        if is_named and found.score_kind == "probability" and not parts_classes(score, said):
            found = replace(found, score_kind="confidence", score_class=None)
        described.append(found)
    return described, notes


def _scores(column: Column, decimal: str | None) -> Floats:
    if not np.isnan(numbers := to_numbers(column, decimal)).all():
        return numbers
    values, index = distinct(texts(column))
    return np.array([_SURE_WORDS.get(fold(text), np.nan) for text in values.to_pylist()])[index]
