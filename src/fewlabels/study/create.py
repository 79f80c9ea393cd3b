"""Making a study from a pool."""

from __future__ import annotations

import os
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError, about_question, explained
from fewlabels.methods.registry import method_for
from fewlabels.metrics.options import options_in
from fewlabels.metrics.registry import find_metric, meant_for, require_taken
from fewlabels.pool.index.sources import open_index
from fewlabels.pool.request import PoolRequest, PoolSample
from fewlabels.pool.sample import sample_pool
from fewlabels.pool.sources.addresses import scheme_of
from fewlabels.pool.sources.streams import read_once
from fewlabels.questions.base import LabelType
from fewlabels.records import ROLES, Label, ScoreKind
from fewlabels.snapshot.candidates import candidates_of, checked_gap, has_battles
from fewlabels.snapshot.costs import require_costs
from fewlabels.snapshot.quantity import Quantity
from fewlabels.snapshot.sides import mixed_sides
from fewlabels.snapshot.targets import targets
from fewlabels.store import designs, rows
from fewlabels.store.database import Database, require_free
from fewlabels.store.settings import Settings, write_settings
from fewlabels.study.additions.lessons import carry_labels
from fewlabels.study.additions.seed_files import GivenLabels, labels_from_table
from fewlabels.study.additions.seeds import add_seeds
from fewlabels.study.aims import check_together, choose_aim, is_ranking, with_headline_class
from fewlabels.study.declaring import set_passes
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.keys import new_code
from fewlabels.study.like import Earlier, earlier_study
from fewlabels.study.pool_access import allow
from fewlabels.study.rubric import Question, arguments_by_question
from fewlabels.study.study import Study
from fewlabels.values.arguments import (
    ONE_COLUMN,
    as_list,
    column_names,
    number,
    study_path,
    whole_number,
)
from fewlabels.values.text import listed

_NOT_PLANNED = ("path", "pool", "like")
_LISTS = ("prediction", "judge", "rank", "keep", "aim_by", "features", "show", "columns")
_FORMS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(_LISTS, column_names),
    **dict.fromkeys(("threshold", "overlap", "best_within"), number),
    "frame_size": lambda value, name: whole_number(value, name, 1),
    "rng": whole_number,
}


@dataclass(frozen=True)
class Plan:
    """`create_study`'s arguments, checked."""

    request: PoolRequest
    metrics: tuple[str, ...]
    method: str
    method_options: dict[str, Any]
    seed_source: Any
    seeds_are_random: bool
    settings: dict[str, Any]  # the others that need nothing from the pool, by their names there
    guessed: Collection[str]  # arguments that are an earlier study's guesses, not the user's word
    passes: Any = None
    seeds: GivenLabels | None = None
    other_questions: tuple[Plan, ...] = ()

    def with_seeds_as(self, label_type: LabelType) -> Plan:
        """With the seed labels read as labels of this type."""
        if self.seed_source is None:
            return self
        request = self.request
        reading = replace(request.read_options, columns=None, query=None, id=None, rows=None)
        seeds = labels_from_table(
            self.seed_source, request.id or "id", label_type, reading, request.question
        )
        request = replace(request, seed_ids=[id_ for id_ in seeds.ids if id_ is not None])
        return replace(self, request=request, seeds=seeds)


def create_study(
    path: str | os.PathLike[str] | None,
    pool: Any,
    *,
    like: Study | str | os.PathLike[str] | None = None,
    questions: Mapping[str, Question] | str | os.PathLike[str] | None = None,
    id: str | None = None,
    prediction: str | Sequence[str] | None = None,
    score: str | None = None,
    score_kind: ScoreKind | None = None,
    threshold: float | None = None,
    model: Any = None,
    features: Sequence[str] | None = None,
    show: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    weight: str | None = None,
    hint: str | None = None,
    judge: str | Sequence[str] | None = None,
    scale: Sequence[float] | None = None,
    pair: Sequence[str] | None = None,
    system: str | Sequence[str] | None = None,
    item: str | None = None,
    label_type: str | None = None,
    group: str | None = None,
    rank: str | Sequence[str] | None = None,
    metric: str | Sequence[str] | None = None,
    pos_label: Label | None = None,
    classes: Sequence[Label] | None = None,
    beta: float | None = None,
    k: int | None = None,
    at_precision: float | None = None,
    ignore: str | Sequence[str] | None = None,
    aim_by: str | Sequence[str] | None = None,
    aim_at_difference: bool = False,
    cost: str | None = None,
    best_within: float | None = None,
    lower_is_better: bool | None = None,
    overlap: float | None = None,
    labels: Any = None,
    labels_are_random: bool = False,
    method: str | None = None,
    method_options: Mapping[str, Any] | None = None,
    frame_size: int | None = None,
    rng: int | None = None,
    scheduler: Any = None,
    decimal: str | None = None,
    encoding: str | None = None,
    columns: Sequence[str] | None = None,
    query: str | None = None,
    rows: str | None = None,
    synonyms: Mapping[Any, Label | None] | None = None,
    progress: bool = False,
) -> Study:
    """Read a pool once, and make a study of a model, or of the labels themselves.

    Args:
        path: The study file to make, which must not exist. None keeps the study in memory.
        pool: A file, folder, glob, URI, database or index; an Arrow, pandas or Polars table; a
            Hugging Face dataset; or an Arrow stream. A column may be named by a dotted path.
        like: An earlier study, or its file. Its set-up stands in for the arguments left out, and
            its labels help to choose rows and to correct the estimate, but never count.
        questions: Several questions about each row: a `Question` for each name, or a TOML file
            with a table for each. The arguments about labels and models then go in those.
        id: The column that names each row. Default: "id", or else the row's position.
        prediction: The model's predictions. Default: "prediction". Several name several models, as
            does a pattern such as "ckpt_*".
        score: The first model's score. Default: "score", if there is one.
        score_kind: "probability" (of the positive class), "confidence" (in the prediction) or
            "margin". Inferred when left out.
        threshold: With scores and no predictions, predict the positive class from here up.
        model: An estimator with `predict`, or a function, to run on the frame's rows.
        features: Columns that help to choose rows. Default: every column with no other role.
        show: What a labeler sees. Default: the row's content and, with no judge, its short
            columns, but nothing that gives an output away.
        keep: Further columns to carry, for slices.
        weight: A column that weights each row in every metric.
        hint: A column of guessed labels. It helps to choose rows and is never taken as true.
        judge: A column of a judge's verdicts, or several. They may have gaps, guide the draws,
            and are hidden from labelers. The study is then about the labels themselves.
        scale: The lowest and the highest rating, where a label is one.
        pair: Two columns of answers. A label is then "a", "b" or "tie".
        system: The column that names who made each row or, with `pair`, the two that name who
            made each answer. Labelers never see it, and `leaderboard` ranks the systems.
        item: The column that names the input which several systems have answered. An item's
            outputs that are word for word the same are labeled once.
        label_type: "classes", "numbers", "tags" (a list of classes), "spans" (a list of {start,
            end, label} in a text), "text", or with their arguments "scale", "preference" and
            "groups". Default: inferred from those arguments, the metric and the predictions.
        group: A column that rows share when they are labeled together, such as a query's id.
            Groups are then drawn whole, and budgets count them.
        rank: Each row's rank in its group, lowest first. Several name several rankers.
        metric: The metric, or several, to spend labels on. Any other can be estimated too.
            Default: "accuracy"; with a judge "prevalence", a scale "mean", a pair "win_rate",
            a rank "ndcg".
        pos_label: The positive class. Default: 1 or True, where those are classes of two.
        classes: Every possible label. Default: those that the model predicts.
        beta: For "fbeta".
        k: As in `Study.estimate`.
        at_precision: Likewise.
        ignore: Likewise.
        aim_by: Spend labels so that every slice of this column gets enough. Several are crossed.
        aim_at_difference: Spend labels on the difference between the models.
        best_within: Spend labels on naming the best model or system, to within this much of the
            first metric. See `Study.best`.
        lower_is_better: The best has the lowest mean, as with a count of errors.
        cost: A column of what each row costs to label, such as its length. Draws then go for
            the narrowest interval for the cost.
        overlap: The share of rows, from 0 to 1, that go to a second labeler. Answers are then
            votes, and each labeler can correct only their own.
        labels: Seed labels: a file or table with the columns id and "label".
        labels_are_random: The rows of `labels` are a uniform random sample of the pool.
        method: How rows are chosen. Default: "auto".
        method_options: The method's settings.
        frame_size: The most pool rows to keep. Default: 200,000, or fewer if they are very wide.
            On an index, "slogistic" reads several frames, of 5,000 rows by default.
        rng: Makes the draws repeatable. Default: a random number, which the study stores.
        scheduler: A Dask client or scheduler address to scan on. Default: threads.
        decimal: "." or ",": the decimal mark of a text file that leaves it in doubt.
        encoding: That of text files which are not in UTF-8, such as "cp1251" or "shift_jis".
        columns: The names of the columns, for a text file with no header.
        query: For a database: a table's name, or a SELECT. Default: its only table.
        rows: For a JSON file: the path of the list that holds the rows.
        synonyms: What other values of labels, verdicts and predictions mean, as in
            {"1": "a", "1.5": "tie"}. One that means None is no verdict.
        progress: Show a progress bar.
    """
    options = {name: value for name, value in locals().items() if name not in _NOT_PLANNED}
    location = None if path is None else study_path(path)
    if location is not None:
        require_free(location)
    if like is None:
        return _create(location, pool, options)
    with earlier_study(like) as earlier:
        options = earlier.arguments(options, pool)
        # An error may be about an argument that the user never typed.
        whose = f"\nThe set-up is that of {earlier.name}, but for the arguments given with it."
        with explained(after=whose):
            return _create(location, pool, options, earlier)


def _create(
    location: Path | None, pool: Any, options: dict[str, Any], earlier: Earlier | None = None
) -> Study:
    plans, pool = [], read_once(pool)
    options["labels"] = None if options["labels"] is None else read_once(options["labels"])
    if options["labels"] is not None and (index := open_index(pool, options["id"])):
        options["id"] = index.id  # the labels go by the id that it was built with
    for name, arguments in arguments_by_question(options).items():
        with about_question(name):
            plans.append(make_plan(**arguments))
    request = _one_request(plans)
    sample = sample_pool(pool, request)
    plans = [  # [] is no blank, once the labels turn out to be lists
        plan.with_seeds_as(one.label_type.of_pool_rows)
        for plan, one in zip(plans, [sample, *sample.other_questions], strict=True)
    ]
    if _one_request(plans).seed_ids != request.seed_ids:
        sample = sample_pool(pool, _one_request(plans))
    plan = replace(plans[0], other_questions=tuple(plans[1:]))
    if earlier is not None and earlier.aims_at_difference(len(sample.roles.models)):
        plan = replace(plan, settings=plan.settings | {"aim_at_difference": True})
    return build_study(location, sample, plan, pool=pool, earlier=earlier)


def _one_request(plans: Sequence[Plan]) -> PoolRequest:
    first, *others = (plan.request for plan in plans)
    if others and plans[0].method not in ("auto", "random"):
        raise FewlabelsError('Several questions need the method "auto" or "random". Choose one.')
    ids = [id_ for plan in plans for id_ in plan.request.seed_ids]
    return replace(first, other_questions=others, seed_ids=ids)


def make_plan(**arguments: Any) -> Plan:
    """From `create_study`'s, or a question's. Refuses what can be refused without the pool."""
    given = _checked(arguments)
    metrics, kind = choose_aim(given)
    of_rows = [name for name in metrics if not is_ranking(name)]
    given["rank"] = given["rank"] or ["rank"] * (len(of_rows) < len(metrics))
    check_together(given)
    if kind.classes and given["classes"] is not None:
        raise FewlabelsError(
            f"This is {kind.study_kind}, whose labels are {listed(kind.classes)}. "
            "Leave out classes= (--classes)."
        )
    require_taken(options_in(given), list(map(find_metric, metrics)))
    method, options, guessed = given["method"], given["method_options"], given["guessed"] or ()
    judges, aimed = given["judge"] or (), given["aim_by"] or ()
    is_plain = not given["pair"] and given["scale"] is None
    same_names = (one.name for one in fields(PoolRequest) if given[one.name] is not None)
    request = replace(
        PoolRequest(**{name: given[name] for name in same_names}),
        predictions=given["prediction"] or (),
        judges=judges,
        model_metric=next((m for m in of_rows if find_metric(m).needs_model and not judges), None),
        finds_model=is_plain and not (judges or given["question"]),
        ranks=given["rank"],
        keep=[*(given["keep"] or ()), *aimed],
        classes=(kind.classes or None) if given["classes"] is None else as_list(given["classes"]),
        label_type=kind.with_synonyms(given["synonyms"]),
        inherits_synonyms="synonyms" in guessed,
        infers_label_type=is_plain
        and given["label_type"] in (None, "groups")
        and meant_for(kind, find_metric("macro_f1")) is not None,  # the labels name classes
        rereads_index=method_for(kind, method, options).rereads_index,
    )
    lower_is_better = given["lower_is_better"]
    settings = options_in(given) | {
        "aim_by": tuple(aimed) if aimed[1:] else next(iter(aimed), None),
        "aim_at_difference": bool(given["aim_at_difference"]),
        "overlap": given["overlap"] or 0.0,
        "guidelines": str(given["guidelines"] or ""),
        "best_within": given["best_within"],
        "lower_is_better": None if lower_is_better is None else bool(lower_is_better),
    }
    seeds = None if given["labels"] is None else read_once(given["labels"])
    are_random, passes = bool(given["labels_are_random"]), given["passes"]
    plan = Plan(request, metrics, method, options, seeds, are_random, settings, guessed, passes)
    return plan.with_seeds_as(request.label_type)


def _checked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Each in one form, and None for any that was left out."""
    given = defaultdict[str, Any](lambda: None, method="auto", method_options={})
    given["rng"] = secrets.randbits(32)
    if arguments.get("like") or arguments.get("questions"):
        raise FewlabelsError("Only create_study takes like= and questions=. Leave them out.")
    for name, value in arguments.items():
        if value is not None:
            given[name] = _FORMS[name](value, name) if name in _FORMS else value
    for role in ROLES:
        names = column_names(given[role.name], role.name)
        given[role.name] = tuple(names) if role.takes_several else next(iter(names), None)
    for name in ONE_COLUMN:
        column_names(given[name], name)
    if not 0 <= (overlap := given["overlap"] or 0) <= 1:
        raise FewlabelsError(f"overlap is a share from 0 to 1, not {overlap:g}. Give 20% as 0.2.")
    if not isinstance(options := given["method_options"], Mapping):
        raise FewlabelsError('method_options= takes a dict, such as {"bits": 4}.')
    plain = {name: x.item() if isinstance(x, np.generic) else x for name, x in options.items()}
    given.update(
        method=str(given["method"]), method_options=plain, columns=given["columns"] or None
    )
    return given


def build_study(
    path: Path | None,
    sample: PoolSample,
    plan: Plan,
    derived: dict[Hashable, Any] | None = None,
    pool: Any = None,
    earlier: Earlier | None = None,
) -> Study:
    # The origin has a path in a form that does not hang on the working directory, but no password.
    is_path = isinstance(pool, str | os.PathLike) and not scheme_of(pool)
    at_hand = (sample.origin.source if is_path else pool), plan.request.model
    plans, code = [plan, *plan.other_questions], new_code()
    samples = [sample, *sample.other_questions]
    with Database.draft(path, sample.origin.source) as database:
        for question, (one, own) in enumerate(zip(samples, plans, strict=True)):
            settings = _settings(replace(one, origin=sample.origin), own, code)
            write_settings(database.about(question), settings)
        rows.append_rows(database, sample.table, sample.positions)
        designs.write_frame(database, sample.frame)
        file = StudyFile(database, derived)
        file.pool, file.model = at_hand
        for view, own in zip(file.questions(), plans, strict=True):
            with about_question(own.request.question):
                _set_going(view, own)
        if earlier is not None:
            _note(file, carry_labels(file, earlier, sample.pool_columns), first=True)
        if plan.seeds is not None:
            seeds = [one.seeds for one in plans]
            receipt = add_seeds(file, seeds, random=plan.seeds_are_random, scanned=True)
            _note(file, receipt.notes)
    allow(sample.origin)
    if path is not None:
        file = StudyFile(Database.open(path))
        file.pool, file.model = at_hand
    return Study(file)


def _set_going(file: StudyFile, plan: Plan) -> None:
    targets(file.snapshot())  # refuses a metric that does not fit this pool
    require_costs(file)
    if (within := file.settings.best_within) is not None:
        checked_gap(within, candidates_of(file.snapshot(), Quantity()).measures[0])
    if "win_rate" in plan.metrics and not has_battles(file) and (problem := mixed_sides(file)):
        _note(file, [problem])
    if plan.passes is not None:
        set_passes(file, plan.passes)


def _note(file: StudyFile, notes: Sequence[str], first: bool = False) -> None:
    own = file.settings.notes
    every = (*notes, *own) if first else (*own, *notes)
    write_settings(file.database, replace(file.settings, notes=every))


def _settings(sample: PoolSample, plan: Plan, code: str) -> Settings:
    method_for(sample.label_type, plan.method, plan.method_options)  # the type may be inferred
    has_classes = plan.request.classes is not None and "classes" not in plan.guessed
    has_kind = plan.request.score_kind is not None and "score_kind" not in plan.guessed
    scores = [model.score for model in sample.roles.models[:1] if model.score]
    settings = Settings(
        code=code,
        roles=sample.roles,
        label_type=sample.label_type,
        positive=sample.positive,
        metrics=plan.metrics,
        beta=None,
        method=plan.method,
        method_options=plan.method_options,
        rng=plan.request.rng,
        origin=sample.origin,
        created_by=version("fewlabels"),
        notes=sample.notes,
        frame_size=plan.request.frame_size,
        shown_by="rule" if plan.request.show is None or "show" in plan.guessed else "owner",
        is_masked=True,
        n_declared_classes=len(sample.classes) * has_classes,
        declared_scores=tuple(scores) * has_kind,
        question=plan.request.question,
    )
    return with_headline_class(replace(settings, **plan.settings))
