"""How a study's labels came about. `status`, the results page and the report all count by this."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from fewlabels.records import is_cant_tell
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store.events import Event
from fewlabels.store.standing import own_answers, person


class Count(NamedTuple):
    name: str
    n: int
    meaning: str
    rows: tuple[int, ...] = ()  # for those that an owner may want to look up


class Person(NamedTuple):
    name: str
    n_answers: int  # "can't tell" and second opinions included
    n_reviews: int


@dataclass(frozen=True)
class AnswerTally:
    """Counts are of rows, by the answer that stands."""

    n_drawn: int
    n_random_sample: int
    n_seed: int  # the labels that are neither
    n_outside: int
    unsure: tuple[int, ...]
    outstanding: tuple[int, ...]
    n_shared: int
    n_reviews: int
    n_unsure_reviews: int
    n_corrected: int
    n_sighted: int
    people: tuple[Person, ...]

    @property
    def n_labels(self) -> int:
        return self.n_drawn + self.n_random_sample + self.n_seed

    def counts(self) -> list[Count]:
        """The labels, their kinds, which add up to them, and whatever else there is any of."""
        kinds = [
            Count("drawn", self.n_drawn, "Picked at random, each with a known chance."),
            Count("brought", self.n_random_sample, "The owner says they are a random sample."),
            Count("seed labels", self.n_seed, "They guide the draws, and count for themselves."),
        ]
        others = [
            Count("can't tell", len(self.unsure), "They are not among the labels.", self.unsure),
            Count("outstanding", len(self.outstanding), "Out, with no answer.", self.outstanding),
            Count("shared", self.n_shared, "Several labelers answered these."),
            Count("reviewed", self.n_reviews, "An expert answered these again."),
            Count("  can't tell", self.n_unsure_reviews, "The expert gave these no label."),
            Count("corrected", self.n_corrected, "The last answer counts."),
            Count("not blind", self.n_sighted, "A model's or a judge's outputs were in sight."),
            Count("from outside", self.n_outside, "Labels of other pools. They guide the draws."),
        ]
        total = Count("labels", self.n_labels, "")
        if self.n_labels == self.n_drawn:
            total, kinds = total._replace(meaning=kinds[0].meaning * bool(self.n_drawn)), []
        parts = [one._replace(name=f"  {one.name}") for one in kinds]
        return [total, *(one for one in (*parts, *others) if one.n)]


def tally(snapshot: Snapshot) -> AnswerTally:
    labels, replay = snapshot.pool_labels, snapshot.replay
    usable = labels.usable()
    seeds = set(usable.rows[usable.is_seed].tolist())
    n_random_sample = len(seeds.intersection(snapshot.random_sample))
    standing = [replay.standing[row] for row in labels.rows.tolist()]
    return AnswerTally(
        n_drawn=len(usable.rows) - len(seeds),
        n_random_sample=n_random_sample,
        n_seed=len(seeds) - n_random_sample,
        n_outside=snapshot.n_outside_labels,
        unsure=tuple(answer.row for answer in standing if is_cant_tell(answer.value)),
        outstanding=tuple(snapshot.outstanding),
        n_shared=len(replay.shared()),
        n_reviews=len(snapshot.reviews.standing),
        n_unsure_reviews=sum(is_cant_tell(a.value) for a in snapshot.reviews.standing.values()),
        n_corrected=sum(answer.kind == "correction" for answer in standing),
        n_sighted=sum(not a.blind for a in standing if a.row not in seeds),
        people=_people(snapshot),
    )


def _people(snapshot: Snapshot) -> tuple[Person, ...]:
    """Those with a name, the busiest first."""
    given: dict[str | None, list[Event]] = {}
    first = (a for all_ in snapshot.replay.answers.values() for a in own_answers(all_).values())
    holders = {draw.row: draw.holder for draw in snapshot.review_draws}
    reviews = (  # one that was told with no name is that of whoever asked for the row
        answer._replace(labeler=answer.labeler or holders.get(row))
        for row, answer in snapshot.reviews.standing.items()
    )
    for answer in (*first, *reviews):
        given.setdefault(person(answer.labeler), []).append(answer)
    people = []
    for answers in sorted(given.values(), key=len, reverse=True):
        n_reviews = sum(answer.purpose == "review" for answer in answers)
        if name := answers[0].labeler:
            people.append(Person(name, len(answers) - n_reviews, n_reviews))
    return tuple(people)
