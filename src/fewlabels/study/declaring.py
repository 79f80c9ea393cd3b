"""Telling an existing study what it could only guess: its classes, and what a score means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from fewlabels.errors import FewlabelsError
from fewlabels.pool.roles.scores import describe_score
from fewlabels.records import Label, ScoreKind
from fewlabels.snapshot.quantity import model_index
from fewlabels.store.settings import write_settings
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.classes import add_classes, remove_class
from fewlabels.values.arguments import as_list
from fewlabels.values.columns import to_numbers
from fewlabels.values.text import match_class


def set_classes(file: StudyFile, classes: Sequence[Label]) -> None:
    if not classes:
        raise FewlabelsError("Name every class that a label can have.")
    with file.database.writing():
        add_classes(file, classes)
        known = file.label_type.classes
        named = {match_class(name, known) for name in classes}
        for code in file.label_type.offered_codes.tolist():
            if code not in named:
                remove_class(file, known[code])
        write_settings(file.database, replace(file.settings, n_declared_classes=len(known)))


def set_score_kind(file: StudyFile, kind: ScoreKind, model: str | None) -> None:
    if kind not in get_args(ScoreKind):
        raise FewlabelsError(
            f"score_kind is one of {', '.join(get_args(ScoreKind))}, not {kind!r}."
        )
    file.label_type.refuse_lists("A kind of score")
    with file.database.writing():
        settings, number = file.settings, model_index(file.snapshot(), model)
        models = list(settings.roles.models)
        if not models or (score := models[number].score) is None:
            raise FewlabelsError(
                "That model has no score for each row, so there is no kind to set."
            )
        _, code, scale = describe_score(
            said := replace(models[number], score_kind=kind),
            to_numbers(file.column(score)),
            file.outputs(number).prediction,
            len(settings.classes),
            settings.positive,
        )
        models[number] = replace(said, score_class=code, score_scale=scale)
        roles = replace(settings.roles, models=tuple(models))
        declared = tuple({*settings.declared_scores, score})
        write_settings(file.database, replace(settings, roles=roles, declared_scores=declared))


def set_passes(file: StudyFile, passes: Any) -> None:
    codes = file.label_type.pass_codes(as_list(passes))
    with file.database.writing():
        write_settings(file.database, replace(file.settings, passes=codes))
