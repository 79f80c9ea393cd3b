"""A model's outputs and the rows' weights, from a frame's columns to arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.pool.roles.groups import places_by_rank
from fewlabels.pool.roles.scores import finite_range, proba_scale
from fewlabels.questions.base import LabelType
from fewlabels.questions.lists.groups import Groups, group_codes
from fewlabels.records import Codes, Floats, Members, ModelColumns, Outputs, Roles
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
    if isinstance(label_type, Groups):
        return _group_outputs(column, roles, label_type)
    if roles.models:
        return read_outputs(column, roles.models[0], label_type)
    n_rows = len(column(roles.id))
    guesses = label_type.first_guesses(np.full(n_rows, np.nan))
    return Outputs("", guesses, kind="none", has_verdict=np.zeros(n_rows, bool))


def _group_outputs(column: ColumnOf, roles: Roles, groups: Groups) -> Outputs:
    """A group's prediction is its members'. With none, it is a label that suits any ranking."""

    def flat(name: str) -> Column:
        return pc.list_flatten(column(name))

    sizes = pc.list_value_length(column(groups.ids)).to_numpy()
    model, places = next(iter(roles.models), ModelColumns("")), None
    predicts = model.prediction not in ("", model.rank)
    own = main_outputs(flat, Roles(groups.ids, (model,) * predicts), groups.member)
    codes = own.prediction
    if model.rank is not None:
        owners = np.repeat(np.arange(len(sizes)), sizes)
        places = places_by_rank(to_numbers(flat(model.rank)), owners, model.rank)
    if model.rank is not None and not predicts:
        codes = np.full(len(codes), groups.member.limits[1] if groups.scale else 0)
        own = replace(own, score=to_numbers(flat(model.score)) if model.score else None)
    return Outputs(
        model.prediction,
        group_codes(codes, sizes),
        kind="model" if roles.models else "none",
        members=Members(sizes, own, places),
    )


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
        rest = np.maximum(1 - proba.sum(axis=0), 0) / len(absent)
        proba[absent] = rest if label_type.has_classes else np.nan
    return proba


def read_weight(column: pa.ChunkedArray) -> Floats:
    return np.nan_to_num(to_numbers(column).astype(np.float64))
