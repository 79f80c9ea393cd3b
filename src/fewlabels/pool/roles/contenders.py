"""The columns of a study that compares several models or systems."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from fewlabels.errors import FewlabelsError
from fewlabels.pool.roles.judges import score_names
from fewlabels.pool.roles.records import score_beside
from fewlabels.pool.sources.parts import Pool
from fewlabels.values.text import fold, listed

_PREDICTION = re.compile(r"(?i)(?<![a-z])(prediction|predicted|pred|label|class)(?![a-z])")
_SCORE_WORDS = ("score", "confidence", "probability", "proba", "prob")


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


def refuse_shown_systems(show: Collection[str], systems: Sequence[str]) -> None:
    if shown := [name for name in systems if name in show or name.split(".")[0] in show]:
        raise FewlabelsError(
            f'"{shown[0]}" names the system, which would sway labelers. Leave it out of the '
            "columns to show."
        )
