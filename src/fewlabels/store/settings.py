"""What a study is about and how it was set up."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from typing import Any, Literal

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.options import OPTIONS
from fewlabels.origin import Origin, origin_from_json, origin_to_json
from fewlabels.questions.base import LabelType
from fewlabels.questions.classes import Classes
from fewlabels.questions.numbers import Numbers
from fewlabels.questions.registry import LABEL_TYPES
from fewlabels.records import Label, ModelColumns, Roles
from fewlabels.store.database import Database


@dataclass(frozen=True)
class Settings:
    """One row of the `setting` table for each field that is not at its default.

    A new field needs a default, and no new format: a release refuses a setting it does not know.
    """

    code: str  # starts every key, so that another study's sheet is refused
    roles: Roles
    label_type: LabelType
    positive: int | None
    metrics: tuple[str, ...]
    beta: float | None
    method: str
    method_options: dict[str, Any]
    rng: int
    origin: Origin
    created_by: str  # the version of fewlabels
    notes: tuple[str, ...] = ()
    aim_by: str | tuple[str, ...] | None = None
    aim_at_difference: bool = False
    k: int | None = None
    at_precision: float | None = None
    aim_per_class: bool = False  # the first metric is aimed at for every class
    overlap: float = 0.0  # the share of rows that go to a second labeler
    frame_size: int | None = None  # as the user gave it
    shown_by: Literal["rule", "owner"] | None = None  # None if the study is older than the rule
    is_masked: bool = False  # its rows were stored without credentials
    n_declared_classes: int = 0  # the first of the classes, which the user said are all there are
    declared_scores: tuple[str, ...] = ()  # the columns whose score_kind the user gave
    question: str | None = None  # its name, in a study that was given questions
    guidelines: str = ""
    passes: tuple[float, ...] = ()  # see `LabelType.passing`
    ignore: tuple[str, ...] | None = None
    best_within: float | None = None  # labels go to naming the best, to within this
    lower_is_better: bool | None = None  # of the first metric; None leaves it to the metric

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.label_type.classes

    @property
    def aimed_columns(self) -> tuple[str, ...]:
        return (self.aim_by,) if isinstance(self.aim_by, str) else self.aim_by or ()

    @property
    def metric_options(self) -> dict[str, Any]:
        return {name: x for name in OPTIONS if (x := getattr(self, name, None)) is not None}

    @property
    def pool_id(self) -> str:
        """The column that names the pool's rows. In a study of groups, `roles.id` names those."""
        return self.label_type.pool_id(self.roles.id)

    @property
    def group(self) -> str | None:
        """The column that names each group, in a study of groups."""
        return None if self.pool_id == self.roles.id else self.roles.id


def write_settings(database: Database, settings: Settings) -> None:
    """For the database's question. The others get what all of them share."""
    for number, other in enumerate(read_all_settings(database)):
        if number != database.question:
            roles = replace(other.roles, show=settings.roles.show, keep=settings.roles.keep)
            shared = replace(other, roles=roles, origin=settings.origin, shown_by=settings.shown_by)
            _write(database.about(number), shared)
    _write(database, settings)


def _write(database: Database, settings: Settings) -> None:
    values = asdict(settings)
    values["label_type"]["name"] = settings.label_type.name
    if not settings.label_type.synonyms:
        del values["label_type"]["synonyms"]
    values["origin"] = origin_to_json(settings.origin)
    values["classes"] = values["label_type"].pop("classes")
    for role, value in settings.roles.by_role().items():
        if not value:  # so that a release without this role can open the study
            del values["roles"][role]
    if settings.roles.cost:  # format 3 has it beside the roles
        values["cost"] = values["roles"].pop("cost")
    for field in fields(settings):
        if getattr(settings, field.name) == field.default:
            del values[field.name]
    database.query("DELETE FROM setting WHERE question = ?", database.question)
    database.each(
        "INSERT INTO setting VALUES (?, ?, ?)",
        [(database.question, name, json.dumps(value)) for name, value in values.items()],
    )


def read_settings(database: Database) -> Settings:
    query = f"SELECT name, value FROM setting WHERE question = {database.question}"
    return _parsed(database.recall(query))


def read_all_settings(database: Database) -> list[Settings]:
    """For each question."""
    numbers = database.recall("SELECT DISTINCT question FROM setting ORDER BY question")
    return [read_settings(database.about(number)) for (number,) in numbers]


@lru_cache(256)
def _parsed(rows: tuple[tuple[str, str], ...]) -> Settings:
    values = {name: json.loads(value) for name, value in rows}
    roles, classes = values["roles"], values.pop("classes")
    roles["cost"] = values.pop("cost", None)
    # Format 1 has no such setting.
    label_type = values.get("label_type", {"name": (Classes if classes else Numbers).name})
    try:
        kind = LABEL_TYPES[label_type.pop("name")]
        values["label_type"] = kind(**_with_tuples({**label_type, "classes": classes}))
        values["origin"] = origin_from_json(values["origin"])
        roles["models"] = [ModelColumns(**_with_tuples(model)) for model in roles["models"]]
        return Settings(**_with_tuples({**values, "roles": Roles(**_with_tuples(roles))}))
    except (KeyError, TypeError) as error:
        raise FewlabelsError(
            f"This study has a setting from a newer version of fewlabels ({error}). "
            "Upgrade fewlabels."
        ) from error


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
