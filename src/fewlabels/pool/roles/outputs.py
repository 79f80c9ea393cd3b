"""A model's outputs and the rows' weights, from a frame's columns to arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.roles.scores import finite_range, proba_scale
from fewlabels.questions.base import LabelType
from fewlabels.records import Codes, Floats, ModelColumns, Outputs, Roles
from fewlabels.values.columns import Column, ColumnOf, placing, to_numbers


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
        prediction = _predictions(column(model.prediction), model.prediction, label_type)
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


def _predictions(column: pa.ChunkedArray, name: str, label_type: LabelType) -> Codes:
    with placing(lambda row: f'Column "{name}"'):
        return label_type.code_predictions(column, name)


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
