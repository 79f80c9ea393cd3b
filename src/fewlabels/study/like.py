"""`like=`: the set-up of an earlier study, as arguments for the next."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.options import OPTIONS
from fewlabels.questions.base import LabelType, says_cant_tell
from fewlabels.records import ROLES
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.study.rubric import OWN_WORDS, Question
from fewlabels.study.shown import chosen, shows_outputs
from fewlabels.study.study import Study, opened
from fewlabels.values.arguments import column_names
from fewlabels.values.credentials import holds_credentials
from fewlabels.values.text import fold, match_class

# What an argument of the user's makes void, beside itself.
_MODEL = ("prediction", "score", "score_kind", "threshold")
_REPLACES = {
    "prediction": _MODEL,
    "model": ("prediction", "score", "score_kind"),
    "threshold": ("prediction",),
    "score": ("score_kind",),
    "metric": (*OPTIONS, "best_within", "lower_is_better", "cost"),
    "method": ("method_options",),
}
_OUTPUTS = (
    "id",
    "prediction",
    "score",
    "judge",
    "rank",
    *(r.name for r in ROLES if not r.is_input),
)


@dataclass(frozen=True)
class Earlier:
    name: str
    snapshot: Snapshot
    other_questions: tuple[Snapshot, ...] = ()

    def arguments(self, given: dict[str, Any], pool: Any) -> dict[str, Any]:
        """`create_study`'s, with this study's own for those that the user left out."""
        own = {n: v for n, v in given.items() if v is not None}
        found = _set_up(self.snapshot) | self._reading(pool)
        if self.snapshot.settings.question or "questions" in own:
            found = {name: value for name, value in found.items() if name not in OWN_WORDS}
        if self.snapshot.settings.question:
            every = (self.snapshot, *self.other_questions)
            found["questions"] = {one.settings.question: _question(one) for one in every}
        if self.snapshot.settings.origin.model_was_run and not {"model", "prediction"} & {*own}:
            raise FewlabelsError(
                f"{self.name} ran its model on the pool, and a study stores no code. Give the "
                "model again with model=, or name its column with prediction= (--prediction)."
            )
        first, *later = found.get("prediction") or [None]
        if fold(str(first)) in map(fold, column_names(own.get("prediction"), "prediction")[:1]):
            found["prediction"] = own.pop("prediction")  # it is still the same model
        elif "judge" in own and first is None:
            found = {n: value for n, value in found.items() if n not in ("score", "score_kind")}
        for name in own:
            for void in _REPLACES.get(name, ()):
                found.pop(void, None)
        # Last week's plain column may be this week's model, which labelers must not see.
        outputs = {fold(c) for name in _OUTPUTS for c in column_names(given.get(name), name)}
        secret = [f.name for f in self.snapshot.schema() if holds_credentials(f.name, f.type)]
        for role in ("features", "show"):
            found[role] = [c for c in found[role] if fold(c) not in outputs and c not in secret]
        if "show" not in own:
            found["chosen"] = chosen(self.snapshot)
        spare = [*found["features"], *found["show"], *found["keep"], *later]
        spare += (found[role.name] for role in ROLES if role.is_output and role.name in found)
        spare += filter(None, ["threshold" not in found and found.get("score")])
        own["keep"] = [*found["keep"], *column_names(own.get("keep"), "keep")]
        own["aim_at_difference"] = given["aim_at_difference"]  # see `aims_at_difference`
        named = [column_names(given[name], name) for name in ("features", "show", "keep")]
        needed = {fold(c) for names in named for c in names} | outputs
        for name in ("aim_by", *(role.name for role in ROLES if not role.is_output)):
            needed |= set(map(fold, column_names((found | own).get(name), name)))
        own["guessed"] = [name for name in self._guessed(found) if name not in own]
        return given | found | own | {"optional": [c for c in spare if fold(c) not in needed]}

    def _guessed(self, found: dict[str, Any]) -> Iterator[str]:
        settings = self.snapshot.settings
        every = [one.settings for one in (self.snapshot, *self.other_questions)]
        if any(
            (one.label_type.of_pool_rows.offered_codes >= one.n_declared_classes).any()
            for one in every
            if not one.roles.pair
        ):
            yield "classes"
        yield "synonyms"
        if found.get("score") not in settings.declared_scores:
            yield "score_kind"
        if settings.shown_by != "owner" and not shows_outputs(self.snapshot):
            yield "show"

    def aims_at_difference(self, n_models: int) -> bool:
        return self.snapshot.settings.aim_at_difference and n_models > 1

    def _reading(self, pool: Any) -> dict[str, Any]:
        """For a file of the same kind. Never the query, which may name the earlier dates."""
        origin = self.snapshot.settings.origin
        if origin.source is None or not isinstance(pool, str | os.PathLike):
            return {}
        if PurePath(origin.source).suffix.lower() != PurePath(pool).suffix.lower():
            return {}
        before = origin.options
        return {
            "columns": before.columns,
            "rows": before.rows,
            "usual_decimal": before.decimal or before.usual_decimal,
            "usual_encoding": before.encoding or before.usual_encoding,
        }


@contextmanager
def earlier_study(like: Any) -> Iterator[Earlier]:
    if not isinstance(like, Study | str | os.PathLike):
        raise FewlabelsError(
            f"like= takes one study or its file, not a {type(like).__name__}. The latest is "
            "enough: it has what those before it learned."
        )
    with opened(like) as file:
        path = file.database.path
        first, *others = (view.snapshot() for view in file.questions())
        yield Earlier(path.name if path else "the earlier study", first, tuple(others))


def _set_up(snapshot: Snapshot) -> dict[str, Any]:
    settings = snapshot.settings
    roles, kind = settings.roles, settings.label_type.of_pool_rows
    models = [model for model in roles.models if not model.is_judge]
    predicting = [model for model in models if model.prediction != model.rank]
    judges = [model for model in roles.models if model.is_judge]
    found: dict[str, Any] = {
        "id": None if snapshot.ids_are_positions else settings.pool_id,
        "group": settings.group,
        "rank": [model.rank for model in models if model.rank] or None,
        "prediction": [model.prediction for model in predicting] or None,
        "judge": [judge.prediction for judge in judges] or None,
        "features": list(roles.features),
        "show": list(dict.fromkeys([*kind.shown_columns, *roles.show])),  # spans are in the first
        "keep": list(roles.keep),
        **{name: value or None for name, value in roles.by_role().items()},
        **kind.arguments,
        "pos_label": None if settings.aim_per_class else kind.label(settings.positive),
        "metric": settings.metrics,
        "synonyms": _usable_synonyms(kind) or None,
    }
    names: tuple[str, ...] = ("aim_by", "overlap", "frame_size", "method", "method_options")
    names += ("best_within", "lower_is_better")
    found |= {name: getattr(settings, name) for name in names} | settings.metric_options
    for main in (predicting or judges)[:1]:
        found |= {"score": main.score, "score_kind": main.score_kind}
        if main.threshold is not None:
            found["threshold"] = main.threshold
            found["prediction"] = found["prediction"] if predicting[1:] else None
    return {name: value for name, value in found.items() if value is not None}


def _usable_synonyms(kind: LabelType) -> dict[str, str]:
    """A pool may have numbered a class that the study never had."""
    return {
        value: label
        for value, label in kind.synonyms.items()
        if not kind.classes or says_cant_tell(label) or match_class(label, kind.classes) is not None
    }


def _question(snapshot: Snapshot) -> Question:
    settings, found = snapshot.settings, _set_up(snapshot)
    own = {name: value for name, value in found.items() if name in OWN_WORDS}
    passes = list(map(snapshot.label, settings.passes)) or None
    own |= {"guidelines": settings.guidelines, "passes": passes}
    return Question(**own)
