"""Runs a model that has not been run yet, on the frame's rows only."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.records import ScoreKind
from fewlabels.values.columns import Column, as_table, is_embedding, is_number, to_numbers
from fewlabels.values.paths import PROBA
from fewlabels.values.text import as_text, find_name, is_text, listed


def run_model(
    model: Any, rows: pa.Table, id_: str, name: str
) -> tuple[dict[str, Column], ScoreKind | None]:
    """Predictions by that `name`, any `score` and `proba_<class>`, and the kind of score if known.

    A function gets the id and the features as an Arrow table. An estimator gets the features.
    """
    kind: ScoreKind | None = None
    if hasattr(model, "predict"):
        inputs = _inputs(model, rows.drop_columns(id_))
        result = {"prediction": np.asarray(model.predict(inputs))}
        if hasattr(model, "predict_proba") and hasattr(model, "classes_"):
            proba = np.asarray(model.predict_proba(inputs))
            result |= {PROBA + as_text(c): proba[:, i] for i, c in enumerate(model.classes_)}
            result["score"] = proba[:, 1] if proba.shape[1] == 2 else proba.max(axis=1)
            kind = "probability" if proba.shape[1] == 2 else "confidence"
        elif hasattr(model, "decision_function"):
            margin = np.asarray(model.decision_function(inputs))
            if margin.ndim == 2:
                margin = np.diff(np.sort(margin, axis=1)[:, -2:], axis=1)
            result["score"], kind = margin.ravel(), "margin"
    elif callable(model):
        result = model(rows)
        if not isinstance(result, dict) and not hasattr(result, "columns"):
            result = {"prediction": result}
    else:
        raise FewlabelsError(
            f"model is a {type(model).__name__}. Give a function, or an estimator with predict()."
        )
    outputs = as_table(result)
    if "prediction" not in outputs.column_names or outputs.num_rows != rows.num_rows:
        raise FewlabelsError(
            f"The model was given {rows.num_rows:,} rows and returned {outputs.num_rows:,}, with "
            f'{listed(outputs.column_names)}. Return a prediction a row, or a "prediction" column.'
        )
    scores = {n: outputs[n] for n in outputs.column_names if n == "score" or n.startswith(PROBA)}
    return scores | {name: outputs["prediction"]}, kind


def _inputs(model: Any, features: pa.Table) -> Any:
    """The features in the form that the estimator was fitted on."""
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        real = {name: find_name(name, features.column_names) for name in names}
        if lacking := [name for name, found in real.items() if found is None]:
            raise FewlabelsError(
                f"The model was fitted on {listed(lacking)}, which the pool's features lack. "
                "Add the columns, or give model= a function."
            )
        return pa.table({name: features[found] for name, found in real.items()}).to_pandas()
    kinds = features.schema.types
    if len(kinds) == 1 and is_text(kinds[0]):
        return features[0].fill_null("").to_pylist()
    blocks = []
    for name, column in zip(features.column_names, features.columns, strict=True):
        if is_embedding(column.type):
            blocks.append(np.stack(column.to_numpy()))
        elif is_number(column.type) or pa.types.is_boolean(column.type):
            blocks.append(to_numbers(column)[:, None])
        else:
            raise FewlabelsError(
                f'The model takes a matrix of numbers, but feature "{name}" is {column.type}. '
                "List its inputs in order with features=, or give model= a function."
            )
    width = sum(block.shape[1] for block in blocks)
    if not width or width != getattr(model, "n_features_in_", width):
        raise FewlabelsError(
            f"The pool has {width} numbers a row, which is not what the model was fitted on. "
            "List its inputs in order with features=."
        )
    return np.hstack(blocks)
