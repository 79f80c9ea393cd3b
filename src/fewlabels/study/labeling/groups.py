"""From labels for a group's rows to the group's answer, which it has only once all are in."""

from __future__ import annotations

from collections.abc import Sequence

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.questions.base import CANT_TELL_MARK, same_code
from fewlabels.questions.lists.groups import codes_in, group_code
from fewlabels.results import counted
from fewlabels.store import draws, events
from fewlabels.store.events import Answer, Draft
from fewlabels.store.standing import in_force, standing_answer
from fewlabels.study.file import StudyFile
from fewlabels.values.text import quoted


def whole_groups(
    file: StudyFile, answers: Sequence[Answer], seed: bool, keep_corrections: bool
) -> tuple[list[Answer], list[str]]:
    """An answer for each group that these complete or change, and notes on the rest.

    The labels of the other groups are kept as drafts, so call it in a transaction.
    """
    by_group: dict[int, list[Answer]] = {}
    for answer in answers:
        if answer.member is not None:
            by_group.setdefault(answer.row, []).append(answer)
    whole, notes, waiting = [answer for answer in answers if answer.member is None], [], []
    for row, given in by_group.items():
        group = _Group(file, row)
        if not (seed or group.is_answered or draws.shown_draws(file.database, row)):
            raise FewlabelsError(
                f"{group.about(given[0])} was never asked for. {NOTHING_RECORDED}\n"
                "Labels for rows that you chose yourself go in with add-labels (add_labels)."
            )
        labels = dict(group.labels)
        for member, answer in group.distinct(given).items():
            if keep_corrections and group.has_replaced(member, answer.value):
                notes.append(
                    f"{group.about(answer)} had this label, which was replaced earlier and stays "
                    "so. To bring it back, use --overwrite."
                )
            else:
                labels[member] = answer.value
        if len(labels) == len(group.ids):
            code = group_code([labels[member] for member in range(len(labels))])
            whole.append(given[0]._replace(value=code, member=None))
            continue
        if repr(labels) != repr(group.labels):
            events.append_draft(file.database, row, labels, given[0].labeler)
        waiting.append(next(id_ for at, id_ in enumerate(group.ids) if at not in labels))
    if waiting:
        notes.append(
            f"Half labeled: {counted(len(waiting), 'group')}. Those labels are kept, and count "
            f"once the other rows, such as id {quoted(waiting[0])}, have a label or "
            f'"{CANT_TELL_MARK}".'
        )
    return whole, notes


def count_untold(file: StudyFile, answers: Sequence[Answer]) -> int:
    """Labels for members of groups that the study has never had."""
    given = [
        (answer.row, answer.member, answer.value) for answer in answers if answer.member is not None
    ]
    groups = {row: _Group(file, row) for row in {row for row, _, _ in given}}
    return sum(not groups[row].has_had(member, code) for row, member, code in given)


class _Group:
    """What has been said of a group's members so far."""

    def __init__(self, file: StudyFile, row: int) -> None:
        self.ids = file.cells(row)(file.settings.pool_id)
        past = events.events_of(file.database, row)
        standing = standing_answer(in_force(past))
        self._earlier = [draft for _, draft in events.read_drafts(file.database, row)]
        self.is_answered = standing is not None
        self.labels = self._of(standing.value) if standing else [{}, *self._earlier][-1]
        self._earlier += [self._of(event.value) for event in past if event.kind != "undo"]

    def _of(self, code: float) -> Draft:
        return dict(enumerate(codes_in(code, len(self.ids))))

    def about(self, answer: Answer) -> str:
        return f"{answer.place}: id {quoted(self.ids[answer.member or 0])}"

    def distinct(self, answers: Sequence[Answer]) -> dict[int, Answer]:
        first: dict[int, Answer] = {}
        for answer in answers:
            earlier = first.setdefault(answer.member or 0, answer)
            if not same_code(earlier.value, answer.value):
                raise FewlabelsError(
                    f"{self.about(answer)} has another label at {earlier.place}. "
                    f"{NOTHING_RECORDED}\nKeep one of the two."
                )
        return first

    def has_had(self, member: int, code: float) -> bool:
        return any(same_code(one[member], code) for one in self._earlier if member in one)

    def has_replaced(self, member: int, code: float) -> bool:
        return self.has_had(member, code) and not same_code(self.labels.get(member, code), code)
