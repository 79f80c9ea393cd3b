"""A score for each class in one cell, in the layouts that prediction tools write."""

from __future__ import annotations

import re
from typing import Any

from fewlabels.values.text import as_text

SPARK_VECTOR = frozenset({"type", "size", "indices", "values"})

_CLASS = re.compile(r"(?i)(label|class|category|name|display_?name|class_?name)(e?s)?")
_SCORE = re.compile(r"(?i)(score|prob|proba|confidence)s?|probabilit(y|ies)")


def class_scores(value: Any) -> dict[str, float] | None:
    """The scores by class, or None. Where classes have no names, they go by their position."""
    if isinstance(value, dict):
        if value.keys() == SPARK_VECTOR:
            return _spark_vector(value)
        lists = {key: item for key, item in value.items() if isinstance(item, list)}
        if pair := _class_and_score(lists):  # {"classes": [...], "scores": [...]}
            return _paired(*pair)
        return _paired(list(value), list(value.values()))  # {"spam": 0.9, "ham": 0.1}
    if not isinstance(value, list) or not value:
        return None
    if isinstance(value[0], list) and len(value) == 1:  # a batch of one
        return class_scores(value[0])
    if all(isinstance(item, dict) and "start" not in item for item in value):  # no spans
        pairs = [pair for item in value if (pair := _class_and_score(item))]
        if len(pairs) < len(value):
            return None
        return _paired([name for name, _ in pairs], [score for _, score in pairs])
    return _paired(list(range(len(value))), value)


def _class_and_score(record: dict[str, Any]) -> tuple[Any, Any] | None:
    names = [key for key in record if _CLASS.fullmatch(key)]
    scores = [key for key in record if _SCORE.fullmatch(key)]
    return (record[names[0]], record[scores[0]]) if names and len(scores) == 1 else None


def _paired(names: list[Any], scores: list[Any]) -> dict[str, float] | None:
    if not names or len(names) != len(scores) or any(type(s) not in (int, float) for s in scores):
        return None
    found = {as_text(name): float(score) for name, score in zip(names, scores, strict=True)}
    return found if len(found) == len(names) else None


def _spark_vector(vector: dict[str, Any]) -> dict[str, float] | None:
    if not isinstance(values := vector["values"], list):
        return None
    is_sparse = vector["type"] == 0
    return _paired(vector["indices"] if is_sparse else list(range(len(values))), values)
