"""Telling an existing study its classes, what a score means, and what passes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.pool.roles.scores import describe_score
from fewlabels.records import Label, ScoreKind
from fewlabels.snapshot.quantity import model_index
from fewlabels.snapshot.targets import targets
from fewlabels.store.settings import write_settings
from fewlabels.study.file import StudyFile
from fewlabels.values.arguments import as_list
from fewlabels.values.columns import to_numbers
from fewlabels.values.text import match_class, quoted


def add_classes(file: StudyFile, names: Any) -> None:
    """Call inside the transaction that records the answers."""
    settings = file.settings
    label_type = settings.label_type
    for name in [] if names is None else as_list(names):
        label_type = label_type.with_class(name)
    if label_type != settings.label_type:
        write_settings(file.database, replace(settings, label_type=label_type))
        targets(file.snapshot())  # refuses a class that would leave the study's metric undefined


def remove_class(file: StudyFile, name: Any) -> None:
    with file.database.writing():
        snapshot = file.snapshot()
        settings, label_type = snapshot.settings, snapshot.label_type
        if (code := match_class(name, label_type.classes)) is None:
            raise FewlabelsError(f"{quoted(name)} is not a class of this study.")
        replays = snapshot.replay, snapshot.reviews
        answers = np.concatenate([replay.labels().usable().values for replay in replays])
        models = (snapshot.outputs(number) for number in range(len(snapshot.model_names)))
        if n_labels := label_type.rows_by_class(answers)[code]:
            reason = f"some rows have it as their label ({n_labels:,}). Change those first"
        elif any(label_type.rows_by_class(model.prediction)[code] for model in models):
            reason = "a model predicts it"
        elif code == settings.positive or len(label_type.offered) <= label_type.fewest_classes:
            reason = "the study's metrics need it"
        else:
            label_type = replace(label_type, removed=tuple(sorted({*label_type.removed, code})))
            write_settings(file.database, replace(settings, label_type=label_type))
            return
    raise FewlabelsError(f"{quoted(name)} cannot be removed: {reason}.")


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
    file.label_type.require("score kind")
    with file.database.writing():
        settings, number = file.settings, model_index(file.snapshot(), model)
        models = list(settings.roles.models)
        if not models or (score := models[number].score) is None:
            raise FewlabelsError(
                "That model has no score for each row, so there is no kind to set."
            )
        models[number] = describe_score(
            replace(models[number], score_kind=kind),
            to_numbers(file.column(score)),
            file.outputs(number).prediction,
            len(settings.classes),
            settings.positive,
        )
        roles = replace(settings.roles, models=tuple(models))
        declared = tuple({*settings.declared_scores, score})
        write_settings(file.database, replace(settings, roles=roles, declared_scores=declared))


def set_passes(file: StudyFile, passes: Any) -> None:
    codes = file.label_type.pass_codes(as_list(passes))
    with file.database.writing():
        write_settings(file.database, replace(file.settings, passes=codes))
