"""Which of a row's answers stands."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fewlabels.questions.base import same_code
from fewlabels.records import Codes, Labels, is_cant_tell
from fewlabels.store.events import Event
from fewlabels.values.text import fold

AsVotes = Callable[[Codes], Codes]  # see `LabelType.as_votes`


def person(name: str | None) -> str | None:
    """The same for all the ways in which one labeler may type their name."""
    return None if name is None else fold(name)


def in_force(events: Iterable[Event]) -> list[Event]:
    """Of one row's events, the answers that have not been undone."""
    answers: list[Event] = []
    for event in events:
        if event.kind == "undo":
            answers = [kept for kept in answers if event.undoes not in (None, kept.number)]
        else:
            answers.append(event)
    return answers


def own_answers(answers: Sequence[Event]) -> dict[str | None, Event]:
    """Each labeler's last word, in the order in which they first answered. Seeds are nobody's."""
    if _is_seed(answers):
        return {}
    own = (answer for answer in answers if answer.kind != "seed" and answer.purpose != "settled")
    return {person(answer.labeler): answer for answer in own}


def standing_answer(answers: Sequence[Event], as_votes: AsVotes = np.asarray) -> Event | None:
    """The one that counts, of a row's answers in force.

    Among votes it is the commonest; in a tie, a label before "can't tell", and then the first.
    Otherwise it is the latest, with the credit to whoever was first to say so.
    """
    votes = [answer for answer in answers if answer.purpose == "vote"]
    if votes := list({person(vote.labeler): vote for vote in votes}.values()):
        codes = as_votes(np.array([vote.value for vote in votes]))
        support = [
            (sum(same_code(c, other) for other in codes), not is_cant_tell(c)) for c in codes
        ]
        code = codes.item(best := support.index(max(support)))
        return next(
            (v for v in votes if same_code(v.value, code)), votes[best]._replace(value=code)
        )
    standing = None
    for answer in answers:
        seconds = standing and standing.kind != "seed" and same_code(standing.value, answer.value)
        if answer.purpose != "opinion" and not seconds:
            standing = answer
    return standing


def _is_seed(answers: Sequence[Event]) -> bool:
    """A seed label stays one when it is corrected, until its row is answered as drawn."""
    kinds = [answer.kind for answer in answers if answer.kind != "correction"]
    return kinds[-1:] == ["seed"]


class Replay:
    """The answers that stand after the events applied so far, which are all of one phase."""

    def __init__(self, events: Iterable[Event] = (), as_votes: AsVotes = np.asarray) -> None:
        self.answers: dict[int, list[Event]] = {}  # all that are in force
        self.standing: dict[int, Event] = {}
        self.undone: dict[int, Event] = {}
        self._as_votes = as_votes
        self._seeds: set[int] = set()
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        row = event.row
        standing: Event | None
        if row not in self.answers and event.purpose != "opinion":  # as nearly all are
            answers, standing = [event], event
        else:
            answers = in_force([*self.answers.get(row, ()), event])
            standing = standing_answer(answers, self._as_votes)
        self.answers[row] = answers
        if standing:
            self.standing[row] = standing
            self.undone.pop(row, None)
        elif row in self.standing:
            self.undone[row] = self.standing.pop(row)
        if event.kind == "seed" or row in self._seeds or event.kind == "undo":
            (self._seeds.add if _is_seed(answers) else self._seeds.discard)(row)

    def shared(self) -> dict[int, list[Event]]:
        """The rows that several labelers have answered, with the last word of each."""
        own = {row: own_answers(all_) for row, all_ in self.answers.items() if len(all_) > 1}
        return {row: list(found.values()) for row, found in own.items() if len(found) > 1}

    def labels(self) -> Labels:
        return self._as_labels(list(self.standing.values()))

    def withdrawn(self) -> Labels:
        return self._as_labels(list(self.undone.values()))

    def _as_labels(self, events: Sequence[Event]) -> Labels:
        return Labels(
            np.array([event.row for event in events], np.intp),
            np.array([event.value for event in events]),
            np.array([event.row in self._seeds for event in events], bool),
        )
