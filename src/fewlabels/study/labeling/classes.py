"""Adding classes to a study, and removing one that nothing uses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.snapshot.targets import targets
from fewlabels.store.settings import write_settings
from fewlabels.study.file import StudyFile
from fewlabels.values.arguments import as_list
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
            write_settings(file.database, replace(settings, label_type=label_type.without(code)))
            return
    raise FewlabelsError(f"{quoted(name)} cannot be removed: {reason}.")
