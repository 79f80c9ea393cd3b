"""Finding the columns of several models, and the score that stands beside a model or a judge."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.sources.parts import Pool
from fewlabels.values.paths import TOP_CLASS, TOP_SCORE
from fewlabels.values.text import fold, listed

_PREDICTION = re.compile(r"(?i)(?<![a-z])(prediction|predicted|pred|label|class)(?![a-z])")
_SCORE_WORDS = ("score", "confidence", "probability", "proba", "prob")
_SCORE = ("score", "confidence", "probability")


def matching_models(pool: Pool, names: Sequence[str]) -> list[str]:
    """With each pattern such as ckpt_* replaced by the columns that it fits, less their scores."""
    found: list[str] = []
    for name in names:
        if "*" not in name or pool.find(name):
            found.append(name)
            continue
        fitting = [one for one in pool.schema.names if fnmatchcase(fold(one), fold(name))]
        if not fitting:
            raise FewlabelsError(
                f'{pool.name}: no column fits "{name}"; it has {listed(pool.schema.names, 30)}. '
                "Correct prediction= (--prediction)."
            )
        scores = {fold(score) for one in fitting for score in _score_names(one)}
        found += (one for one in fitting if fold(one) not in scores and fold(one) != "id")
    return found


def model_scores(
    pool: Pool, models: Sequence[str], taken: Collection[str | None]
) -> list[str | None]:
    """The column beside each model that is named like its score."""
    free = {fold(name): name for name in pool.schema.names if name not in (*taken, *models)}
    return [
        score_beside(pool, model)
        or next((free.pop(name) for name in map(fold, _score_names(model)) if name in free), None)
        for model in models
    ]


def _score_names(model: str) -> list[str]:
    names = [*score_names(model), f"{model}_proba", *(f"{word}_{model}" for word in _SCORE_WORDS)]
    if _PREDICTION.search(model):  # pred_a and score_a
        names += (_PREDICTION.sub(word, model) for word in _SCORE_WORDS)
    return names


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


def score_beside(pool: Pool, prediction: str) -> str | None:
    """The score in the record that has the prediction."""
    record, _, field = prediction.rpartition(".")
    if prediction in pool.schema.names or not record:
        return None
    if field == TOP_CLASS:
        return f"{record}.{TOP_SCORE}"
    return next(filter(None, (pool.find(f"{record}.{name}") for name in _SCORE)), None)
