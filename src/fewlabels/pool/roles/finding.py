"""Which column of a pool is for what."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.beside import (
    find_judge_scores,
    matching_models,
    model_scores,
    score_beside,
)
from fewlabels.pool.roles.probabilities import may_hold_probabilities
from fewlabels.pool.roles.records import prediction_within, score_within
from fewlabels.pool.sources.parts import Needed, Pool
from fewlabels.questions.classes import Classes
from fewlabels.records import ROLES, NamedColumns
from fewlabels.values.arguments import check_score_kind
from fewlabels.values.paths import PROBA
from fewlabels.values.text import fold


@dataclass(frozen=True)
class Columns(NamedColumns):
    """The pool's columns that are read, by their real names."""

    id: str | None
    predictions: tuple[str, ...]  # when `made` is set, the first is not in the pool
    made: bool  # the main predictions come from a threshold, or from running the model
    score: str | None
    proba: tuple[str, ...]
    features: tuple[str, ...] | None
    show: tuple[str, ...] | None
    keep: tuple[str, ...]
    others: tuple[str, ...]  # those that the defaults for features and show are taken from
    judges: tuple[str, ...] = ()
    judge_scores: tuple[str | None, ...] = ()  # one for each judge
    later_scores: tuple[str | None, ...] = ()  # one for each model after the first
    searched: tuple[str, ...] = ()  # for the classes' probabilities, in any layout
    foreign: tuple[str, ...] = ()  # the outputs for the study's other questions
    has_foreign_judge: bool = False

    @property
    def stored_predictions(self) -> tuple[str, ...]:
        return self.predictions[self.made :]

    @property
    def outputs(self) -> list[str]:
        """All that a model or a judge has said."""
        names = [*self.predictions, *self.judges, self.score, *self.judge_scores]
        names += [*self.columns_with(is_output=True), *self.later_scores, *self.proba]
        return list(filter(None, [*names, *self.foreign]))

    @property
    def numbers(self) -> list[str]:
        """Those in which anything else is an error."""
        named = self.columns_with(holds="amounts", is_input=False)
        return list(filter(None, [self.score, *self.proba, *named]))

    def to_read(self) -> list[str]:
        unread = {*self.predictions[: self.made], *self.foreign}
        stored = (name for name in self.outputs if name not in unread)
        names = [self.id, *stored, *self.columns_with(), *self.keep, *self.searched]
        names += [*(self.features or ()), *(self.show or ())]
        if self.features is None or self.show is None:
            names += self.others
        return list(filter(None, dict.fromkeys(names)))


def header_needs(request: PoolRequest) -> Needed:
    """The names by which the header of a text file is told from a title above it."""
    if request.model is not None:
        return [[request.id or "id"], request.features or ()]
    if request.threshold is not None:
        return [[request.score or "score"]]
    if request.predictions or request.model_metric:
        return [[name for name in request.predictions[:1] or ["prediction"] if "*" not in name]]
    return [[*request.judges, *request.pair, *filter(None, [request.group])][:1]]


def find_columns(pool: Pool, request: PoolRequest) -> Columns:
    _check_options(request)
    exact, has_classes = set(pool.schema.names), isinstance(request.label_type, Classes)

    def need(name: str, option: str) -> str:
        if option == "prediction" and request.question and not request.predictions:
            raise FewlabelsError(
                f"{request.model_metric} measures a model, so name its column as the question's "
                '"prediction". For remarks, every answer has a comment already.'
            )
        remedy = "Or make predictions from a score with --threshold." * (option == "prediction")
        if remedy and not request.predictions:
            remedy += (
                f" {request.model_metric} needs a model or a judge (--judge); with neither, aim at "
                "prevalence, mean or win_rate (--metric)."
            )
            remedy += " For search results, give --group and --rank." * bool(pool.find("rank"))
        return name if name in exact else pool.need(name, option, remedy)

    def one(name: str | None, option: str) -> str | None:
        return None if name is None else need(name, option)

    def several(names: Sequence[str], option: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(need(name, option) for name in names))

    made = request.model is not None or request.threshold is not None
    main, *rest = matching_models(pool, request.predictions) or ["prediction"]
    if made and request.predictions and pool.find(main):
        raise FewlabelsError(
            f'{pool.name}: the predictions cannot come both from column "{main}" and from a '
            "threshold or a model. Give only one of them."
        )
    judges = several(request.judges, "judge")
    predictions: tuple[str, ...] = ()
    if (
        made
        or request.predictions
        or request.model_metric
        or (request.finds_model and pool.find(main))
    ):
        main = (pool.find(main) or main) if made else need(main, "prediction")
        predictions = tuple(dict.fromkeys([main, *several(rest, "prediction")]))
        predictions = predictions[:made] + tuple(
            prediction_within(pool, name, has_classes) for name in predictions[made:]
        )
    score = one(request.score, "score")
    judge_scores = find_judge_scores(pool, judges, score, predictions, request)
    prefixes = () if request.question else request.label_type.proba_prefixes
    proba = tuple(name for name in pool.schema.names if name.lower().startswith(prefixes))
    stale: set[str | None] = set()
    scores: list[str | None] = [None] * len(predictions)
    if predictions[1:] and has_classes:
        named = [score, *judges, *judge_scores, *request.claimed]
        scores = model_scores(pool, predictions, named)
    if not predictions:
        score, proba = None, ()
    elif request.model is not None:  # any outputs that the pool has are another model's
        stale = {name for name in pool.schema.names if name.lower().startswith(PROBA)}
        stale, score, proba = {pool.find("score"), *stale}, None, ()
    elif request.threshold is not None:
        score = score or need("score", "score")
    elif score is None and has_classes:
        claimed = [*predictions, *request.claimed]
        score = None if "score" in map(fold, claimed) or request.question else pool.find("score")
        score = score_beside(pool, predictions[0]) or scores[0] or score
    score = score and score_within(pool, score, request.pos_label)
    id_ = one(request.id, "id") or pool.find("id")
    finders: dict[bool, Any] = {False: one, True: several}
    roles = NamedColumns(
        **{r.name: finders[r.takes_several](getattr(request, r.name), r.name) for r in ROLES}
    )
    no_inputs = {*predictions, *judges, score, *roles.columns_with(is_input=False)}
    if id_ is not None and id_ in no_inputs:
        raise FewlabelsError(
            f'{pool.name}: "{id_}" is the id and has another role too. Give it one.'
        )
    taken = {id_, *no_inputs, *judge_scores, *scores[1:], *proba, *stale}
    others = tuple(name for name in pool.schema.names if name not in taken)
    searched: tuple[str, ...] = ()
    if predictions and has_classes and not (proba or made):
        searched = tuple(name for name in pool.schema.names if name == score or name not in taken)
        if request.features is not None and request.show is not None:  # so they are not read anyway
            searched = may_hold_probabilities(pool, searched)
    return Columns(
        id=id_,
        predictions=predictions,
        made=made,
        score=score,
        proba=proba,
        features=None if request.features is None else several(request.features, "features"),
        show=None if request.show is None else several(request.show, "show"),
        keep=several(request.keep, "keep"),
        others=others,
        searched=searched,
        judges=judges,
        judge_scores=judge_scores,
        later_scores=tuple(None if name == score else name for name in scores[1:]),
        **roles.by_role(),
    )


def sharing_a_pool(questions: Sequence[Columns]) -> list[Columns]:
    """So that each question takes the others' outputs for outputs."""
    outputs = tuple(dict.fromkeys(name for one in questions for name in one.outputs))
    return [
        replace(
            one,
            others=tuple(name for name in one.others if name not in outputs),
            foreign=tuple(name for name in outputs if name not in one.outputs),
            has_foreign_judge=any(other.judges for other in questions if other is not one),
        )
        for one in questions
    ]


def _check_options(request: PoolRequest) -> None:
    check_score_kind(request.score_kind)
    if request.threshold is not None and not math.isfinite(request.threshold):
        raise FewlabelsError(f"threshold is {request.threshold}. Give a finite number.")
    given = vars(request) | {"judge": request.judges}
    for name in ("group", "judge", "hint", "score", "threshold", "classes"):
        if given[name] not in (None, (), []):
            request.label_type.require(name)
