"""Recording answers, all of them or none, and withdrawing one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError
from fewlabels.questions.base import same_code
from fewlabels.records import CANT_TELL
from fewlabels.results import Receipt
from fewlabels.store import draws, events
from fewlabels.store.draws import DrawRecord
from fewlabels.store.events import Answer, Event, Kind, Purpose
from fewlabels.store.standing import in_force, own_answers, person, standing_answer
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.groups import whole_groups
from fewlabels.study.shown import shows_outputs


def record(
    file: StudyFile,
    answers: Sequence[Answer],
    *,
    seed: bool = False,
    keep_corrections: bool = False,
    keep_repeats: bool = False,
) -> Receipt:
    """Append the answers that say something new, if only that another labeler agrees.

    With `keep_corrections`, an answer that was given and later replaced is taken for an old
    file's, and is left out. With `keep_repeats`, one that confirms the labeler's own is kept.
    """
    with file.database.writing():
        is_by_member = any(answer.member is not None for answer in answers)
        answers, notes = whole_groups(file, answers, seed, keep_corrections)
        recorder = _Recorder(file, seed, keep_corrections and not is_by_member, keep_repeats)
        for answer in recorder.distinct(answers):
            recorder.add(answer)
    counts = recorder.counts
    return Receipt(
        counts["new"], counts["corrected"], counts["unchanged"], (*recorder.notes, *notes)
    )


def distinct(file: StudyFile, seeds: Sequence[Answer]) -> list[Answer]:
    """Each once. Two labels for one row are refused."""
    return _Recorder(file, True, False, False).distinct(seeds)


def undo(file: StudyFile, answer: Event) -> None:
    """Withdraw one answer, so that what stood before it stands again.

    A row that is left unanswered is next in the queue, unless someone is given it to hold.
    """
    database, row, review = file.database, answer.row, answer.purpose == "review"
    with database.writing():
        waiting = draws.open_draws(database, row, review)
        events.append_event(
            database, row, "undo", CANT_TELL, answer.labeler, True, answer.purpose, answer.number
        )
        for draw in draws.open_draws(database, row, review):
            if draw not in waiting:
                draws.update_draw(database, draw._replace(expires_at=0.0))


@dataclass
class _Recorder:
    file: StudyFile
    seed: bool
    keep_corrections: bool
    keep_repeats: bool
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        settings = self.file.settings
        self.has_votes, self.as_votes = bool(settings.overlap), settings.label_type.as_votes
        self.may_be_blind = not (self.seed or shows_outputs(self.file))

    def distinct(self, answers: Sequence[Answer]) -> list[Answer]:
        """With each labeler's name as the study has it, and each answer's true purpose."""
        names: dict[str | None, str | None] = {}
        first: dict[tuple[int, Purpose, str | None], Answer] = {}
        for answer in answers:
            if (who := person(answer.labeler)) not in names:
                names[who] = self.file.known_name(answer.labeler)
            answer = answer._replace(labeler=names[who])
            if self.has_votes and answer.purpose != "review" and not self.seed:
                answer = answer._replace(labeler=self._voter(answer), purpose="vote")
            voice = answer.labeler if answer.purpose in ("vote", "opinion") else None
            earlier = first.setdefault((answer.row, answer.purpose, voice), answer)
            if not same_code(earlier.value, answer.value):
                raise FewlabelsError(
                    f"{self._about(answer)} is labeled {self._said(answer)} here and "
                    f"{self._said(earlier)} at {earlier.place}. {NOTHING_RECORDED}\n"
                    "Keep one of the two."
                )
        return list(first.values())

    def _voter(self, answer: Answer) -> str | None:
        """An answer with no name is that of whoever was given the row."""
        if answer.labeler is not None:
            return answer.labeler
        holders = [draw.holder for draw in draws.shown_draws(self.file.database, answer.row)]
        if len(holders) > 1 and None not in holders:
            raise FewlabelsError(
                f"{self._about(answer)} was given to both {holders[0]} and {holders[1]}. "
                f"{NOTHING_RECORDED}\nSay whose answers these are with --labeler (labeler=)."
            )
        if holders and holders[0] is not None:
            return holders[0]
        # Told again without its name, a vote must not count twice.
        alike = (v for v in self._voters(answer.row) if same_code(v.value, answer.value))
        return next((vote.labeler for vote in alike if vote.labeler not in holders[1:]), None)

    def add(self, answer: Answer) -> None:
        database, (row, value, _, labeler, purpose, *_) = self.file.database, answer
        past = events.events_of(database, row, purpose == "review")
        shown = draws.shown_draws(database, row, purpose == "review")
        answers = in_force(past)
        standing = standing_answer(answers, self.as_votes)
        own = own_answers(answers).get(person(labeler))
        if not (self.seed or shown or standing):
            raise self._never_asked(answer)
        if purpose == "review" and own is None and self._is_own_row(answer):
            raise FewlabelsError(
                f"{self._about(answer)} was labeled by {labeler}, and nobody may review their own "
                f"answers. {NOTHING_RECORDED}\nHave someone else review it."
            )
        is_aside = purpose in ("vote", "opinion")  # so it is set against the labeler's own alone
        is_seed = standing is not None and standing.kind == "seed"
        before = own if is_aside and not is_seed else standing
        kind: Kind = "seed" if self.seed else "answer"
        if before and same_code(before.value, value):
            outcome = "unchanged"
            has_comment = answer.comment and not any(_comments(e, answer) for e in answers)
            if not (
                has_comment or self.keep_repeats or self._is_news(answer, own, is_seed, bool(shown))
            ):
                self.counts[outcome] += purpose != "opinion"
                return
        elif self.keep_corrections and any(_repeats(answer, event) for event in past):
            self.counts["unchanged"] += purpose != "opinion"
            if purpose != "opinion":
                self.notes.append(
                    f"{answer.place}: {self._said(answer)} for id {self._id(row)} was replaced "
                    "earlier, and stays so. To bring it back, use --overwrite."
                )
            return
        else:
            outcome, kind = ("corrected", "correction") if before else ("new", kind)
        draw = self._draw_of(answer, shown)
        blind = bool(draw and draw.blind and self.may_be_blind and not answer.saw_output)
        events.append_event(
            database, row, kind, value, labeler, blind, purpose, None, answer.comment
        )
        if purpose == "opinion":
            return
        self.counts[outcome] += 1
        if before and outcome == "corrected":
            self.notes.append(self._correction(answer, before))
        elif standing and purpose == "vote" and not same_code(standing.value, value):
            self.notes.append(self._dispute(answer, standing))
        self._close(answer, shown)

    def _is_own_row(self, answer: Answer) -> bool:
        names = {person(voter.labeler) for voter in self._voters(answer.row)}
        return answer.labeler is not None and person(answer.labeler) in names

    def _is_news(self, answer: Answer, own: Event | None, is_seed: bool, is_drawn: bool) -> bool:
        """Of an answer that agrees with the one that stands."""
        if self.seed or is_seed:
            return is_drawn and not self.seed  # now answered as drawn
        if answer.labeler is None or answer.purpose == "settled" or not is_drawn:
            return False
        return own is None or not same_code(own.value, answer.value)

    def _draw_of(self, answer: Answer, shown: list[DrawRecord]) -> DrawRecord | None:
        return next((d for d in shown if d.holder == answer.labeler), shown[0] if shown else None)

    def _close(self, answer: Answer, shown: list[DrawRecord]) -> None:
        """End the leases that the answer has served."""
        database, row, review = self.file.database, answer.row, answer.purpose == "review"
        if answer.purpose == "vote" and shown and all(d.holder != answer.labeler for d in shown):
            # Someone has answered unasked, so no second labeler is needed.
            is_second = shown[0].holder is not None or len(self._voters(row)) > 1
            if is_second and (free := draws.free_second(database, row)):
                filled = free._replace(state="shown", holder=answer.labeler, expires_at=None)
                draws.update_draw(database, filled)
        if any(draw.expires_at is not None for draw in shown):
            waiting = draws.open_draws(database, row, review)
            for draw in draws.shown_draws(database, row, review):
                if draw not in waiting:
                    draws.update_draw(database, draw._replace(expires_at=None))

    def _voters(self, row: int) -> list[Event]:
        return list(own_answers(in_force(events.events_of(self.file.database, row))).values())

    def _correction(self, answer: Answer, before: Event) -> str:
        change = f"corrected from {self._said(before)} to {self._said(answer)}."
        if before.labeler is None or person(before.labeler) == person(answer.labeler):
            return f"{self._about(answer)} {change}"
        who = answer.labeler or "This answer"
        return f"{self._about(answer)} {change} {who} has overruled {before.labeler}."

    def _dispute(self, answer: Answer, earlier: Event) -> str:
        answers = in_force(events.events_of(self.file.database, answer.row))
        now = standing_answer(answers, self.as_votes) or earlier
        return (
            f"{self._about(answer)} is {self._said(answer)} here, and "
            f"{self._said(earlier)} for {earlier.labeler or 'another labeler'}. "
            f"Both are kept as votes, and {self._said(now)} stands."
        )

    def _never_asked(self, answer: Answer) -> FewlabelsError:
        if answer.purpose == "review":
            return FewlabelsError(
                f"{self._about(answer)} was never drawn for review. {NOTHING_RECORDED}\n"
                "Only rows that `ask --review` (review=True) gave can correct the estimate."
            )
        return FewlabelsError(
            f"{self._about(answer)} was never asked for. {NOTHING_RECORDED}\n"
            "Labels for rows that you chose yourself go in with add-labels (add_labels)."
        )

    def _about(self, answer: Answer) -> str:
        question = self.file.settings.question
        return f"{answer.place}: {f'{question} of ' * bool(question)}id {self._id(answer.row)}"

    def _id(self, row: int) -> str:
        return f'"{self.file.column(self.file.settings.roles.id)[row].as_py()}"'

    def _said(self, answer: Answer | Event) -> str:
        return f'"{self.file.words(answer.row, answer.value)}"'


def _comments(event: Event, answer: Answer) -> bool:
    """Whether the event has this answer's comment already."""
    return event.comment == answer.comment and _repeats(answer, event)


def _repeats(answer: Answer, event: Event) -> bool:
    """Whether the answer may be that event, told again. With no name, it may be anyone's."""
    names = {person(answer.labeler), person(event.labeler)}
    is_same = len(names) == 1 or (None in names and answer.purpose != "vote")
    if answer.purpose == "settled":
        is_same = event.purpose != "opinion"
    return is_same and event.kind != "undo" and same_code(event.value, answer.value)
