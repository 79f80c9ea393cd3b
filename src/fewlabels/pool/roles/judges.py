"""Judges: their scores' columns, and their verdicts and scores as a study stores them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.scores import describe_score, parts_classes
from fewlabels.pool.sources.parts import Pool
from fewlabels.questions.base import LabelType
from fewlabels.questions.verdicts import gap_notes, require_plain
from fewlabels.records import Floats, ModelColumns
from fewlabels.values.columns import Column, distinct, to_numbers
from fewlabels.values.text import (
    fold,
    texts,
)

_SURE_WORDS = {"low": 0.6, "medium": 0.75, "high": 0.9}  # only their order matters much


def find_judge_scores(
    pool: Pool,
    judges: Sequence[str],
    named: str | None,
    models: Sequence[str],
    request: PoolRequest,
) -> tuple[str | None, ...]:
    """Each judge's confidence or score. `named` is the first one's, unless there is a model."""
    if both := set(judges) & set(models):
        raise FewlabelsError(
            f'{pool.name}: "{both.pop()}" is both a prediction and a judge. Give it one role.'
        )
    if named is not None and not (judges or models):
        raise FewlabelsError(
            f'{pool.name}: "{named}" is named as the score, but the study has no model or judge. '
            "Give a threshold= (--threshold), or list it in features= (--features)."
        )
    scores: list[str | None] = [named] if named is not None and not models else []
    for judge in judges[len(scores) :]:
        names = score_names(judge) + ["confidence", "score"] * (
            len(judges) == 1 and not (models or request.question)
        )
        taken = {None, *judges, *models, *scores, named, *request.claimed}
        scores.append(next((name for name in map(pool.find, names) if name not in taken), None))
    return tuple(scores)


def score_names(judge: str) -> list[str]:
    """Where a judge's confidence or score may stand, likeliest first."""
    own = re.fullmatch(
        r"(?i)(.+[._ -])(verdict|label|decision|grade|rating|result|winner|pass(ed)?|score)", judge
    )
    stems = [f"{judge}_", f"{judge} ", *([own[1]] if own else [])]
    stems += [judge[: judge.rindex(".") + 1]] if "." in judge else []
    return [
        stem + word for word in ("confidence", "probability", "prob", "score") for stem in stems
    ]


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
