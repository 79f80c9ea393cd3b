"""Answers as a program gives them: ids with their labels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError, about_question
from fewlabels.questions.base import is_blank, says_cant_tell
from fewlabels.records import CANT_TELL
from fewlabels.results import Receipt
from fewlabels.store import draws
from fewlabels.store.events import Answer, Purpose
from fewlabels.store.settings import Settings
from fewlabels.store.standing import person
from fewlabels.study.declaring import add_classes
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.left_rows import declare_random
from fewlabels.study.labeling.recording import record
from fewlabels.values.arguments import as_list
from fewlabels.values.text import as_text, find_name, listed, quoted

LONGEST_COMMENT = 10_000


def paired(ids: Any, labels: Any) -> list[tuple[Any, Any]]:
    if isinstance(labels, Mapping | set) or isinstance(ids, set):
        raise FewlabelsError(
            "Give ids and labels as two lists in the same order, not as a set or a mapping. "
            f"{NOTHING_RECORDED}"
        )
    ids = list(ids) if isinstance(ids, Iterator) else ids
    ids, labels = as_list(ids), _aligned(ids, labels)
    if len(ids) != len(labels):
        raise FewlabelsError(
            f"There are {len(ids):,} ids and {len(labels):,} labels. Give one label for each id. "
            f"{NOTHING_RECORDED}"
        )
    return list(zip(ids, labels, strict=True))


def _aligned(ids: Any, labels: Any) -> list[Any]:
    """A pandas Series or DataFrame that is indexed by these very ids goes by its index."""
    values = labels.to_dict("records") if hasattr(labels, "iterrows") else as_list(labels)
    index: Any = getattr(labels, "index", None)
    if not hasattr(index, "equals") or type(index).__name__ == "RangeIndex":
        return values
    if index.equals(getattr(ids, "index", None)):  # two columns of one table
        return values
    by_id = dict(zip(map(as_text, index), values, strict=True))
    wanted = [*map(as_text, as_list(ids))]
    same = len(by_id) == len(values) and by_id.keys() == set(wanted)
    return [by_id[id_] for id_ in wanted] if same else values


def locate(file: StudyFile, id_: Any, place: str) -> tuple[int, int | None]:
    """As `StudyRows.locate`, for an id that must be there."""
    if (found := file.locate(id_)) is None:
        raise FewlabelsError(
            f"{place}: id {quoted(id_)} is not among this study's rows. {NOTHING_RECORDED}\n"
            "Give the ids as `ask` gave them."
        )
    return found


def comments_for(comments: Any, n: int) -> list[str | None]:
    given = [None] * n if comments is None else as_list(comments)
    if len(given) != n:
        raise FewlabelsError(
            f"There are {n:,} ids and {len(given):,} comments. Give one for each id, or None where "
            f"there is none. {NOTHING_RECORDED}"
        )
    return [checked_comment(text, f"Item {index}") for index, text in enumerate(given)]


def checked_comment(text: Any, place: str) -> str | None:
    comment = "" if is_blank(text) else as_text(text).strip()
    if len(comment) > LONGEST_COMMENT:
        raise FewlabelsError(
            f"{place}: the comment has {len(comment):,} characters, and {LONGEST_COMMENT:,} are "
            f"the most. Shorten it. {NOTHING_RECORDED}"
        )
    return comment or None


def by_question(every: Sequence[Settings], label: Any, place: str) -> dict[int, Any]:
    """A row's answers, by the number of their question. "?" is "can't tell" for all of them."""
    names = [one.question for one in every if one.question]
    if len(names) < 2 and not (names and isinstance(label, Mapping)):
        return {0: label}
    if says_cant_tell(label):
        return dict.fromkeys(range(len(names)), label)
    if not isinstance(label, Mapping):
        raise FewlabelsError(
            f"{place}: {quoted(label)} does not say which question it answers. {NOTHING_RECORDED}\n"
            f'Give a dict such as {{"{names[0]}": ...}}, or name the question with question=.'
        )
    if unknown := [name for name in label if not find_name(str(name), names)]:
        raise FewlabelsError(
            f"{place}: {quoted(unknown[0])} is not a question of this study ({listed(names)}). "
            f"{NOTHING_RECORDED}"
        )
    given = {names.index(str(find_name(str(name), names))): one for name, one in label.items()}
    return {n: one for n, one in given.items() if not every[n].label_type.is_missing(one)}


def tell(
    file: StudyFile,
    pairs: Sequence[tuple[Any, Any]],
    labeler: str | None,
    new_classes: Any = (),
    review: bool = False,
    blanks_are_random: bool = False,
    comments: Any = None,
    question: str | None = None,
) -> Receipt:
    file.rows_by_id()  # slow the first time, so not while the file is locked
    said, views = comments_for(comments, len(pairs)), file.questions()
    needed_for = "A review" if review else "A new class" * bool(as_list(new_classes or ()))
    own = file.about(question, needed_for)
    with file.database.writing():
        add_classes(own, new_classes)
        every, answers = file.all_settings, dict[int, list[Answer]]()
        for index, ((id_, label), comment) in enumerate(zip(pairs, said, strict=True)):
            row, member = locate(file, id_, place := f"Item {index}")
            is_named = question is not None and not isinstance(label, Mapping)
            given = {own.database.question: label} if is_named else by_question(every, label, place)
            for number, one in given.items():
                with about_question(every[number].question):
                    code = views[number].code(row, one, place, member)
                answer = Answer(row, code, place, member=member, comment=comment)
                answers.setdefault(number, []).append(answer)
        receipt = Receipt()
        for number, some in answers.items():
            receipt += record(views[number], attributed(views[number], some, labeler, review))
        if blanks_are_random:
            declare_random(file)
    return receipt


def cant_tell(
    file: StudyFile, ids: Sequence[Any], labeler: str | None, review: bool, question: str | None
) -> Receipt:
    found = {f"Item {index}": locate(file, id_, f"Item {index}") for index, id_ in enumerate(ids)}
    answers = [Answer(row, CANT_TELL, at, member=member) for at, (row, member) in found.items()]
    views = [file.about(question, "A review")] if question or review else file.questions()
    with file.database.writing():
        return sum((record(v, attributed(v, answers, labeler, review)) for v in views), Receipt())


def attributed(file: StudyFile, answers: list[Answer], labeler: Any, review: bool) -> list[Answer]:
    """Answers that came by id, with nothing but the caller's word for whose and what they are."""
    name = None if labeler is None else str(labeler)
    if not review:
        refuse_lost_reviews(file, answers, name)
    purpose: Purpose = "review" if review else "label"
    return [answer._replace(labeler=name, purpose=purpose) for answer in answers]


def refuse_lost_reviews(file: StudyFile, answers: Sequence[Answer], labeler: str | None) -> None:
    """As corrections they would mend only the rows that looked wrong, and bias the estimate."""
    out = draws.outstanding(file.database, review=True)
    rows = {
        d.row for d in out if None in (d.holder, labeler) or person(d.holder) == person(labeler)
    }
    if answers and all(answer.row in rows for answer in answers):
        raise FewlabelsError(
            f"These rows are out for review. {NOTHING_RECORDED}\nIf the labels are the expert's, "
            "add --review (review=True). To correct a first answer, wait until its review is in."
        )
