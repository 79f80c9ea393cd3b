"""The study at one moment."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from fewlabels.inference.review.beliefs import expert_beliefs, gather_clues
from fewlabels.inference.review.phases import review_history
from fewlabels.inference.totals import Evidence
from fewlabels.records import Beliefs, History, Labels, Verdicts, cached
from fewlabels.snapshot.rows import Kept, StudyRows
from fewlabels.snapshot.verdicts import as_verdicts
from fewlabels.store import designs, draws, events, phases, rows
from fewlabels.store.database import Database
from fewlabels.store.settings import Settings, read_settings
from fewlabels.store.standing import Replay, own_answers, person


class Snapshot(StudyRows):
    """All that can change comes from one short read, so that nobody waits for what is computed.

    Columns, frames and the rounds' fits never change, and are read when they are first needed.
    """

    def __init__(self, database: Database, kept: Kept) -> None:
        super().__init__(database, kept)
        with database.reading():
            self._settings, self._n_rows = read_settings(database), rows.count_rows(database)
            self._n_frames = designs.count_frames(database)
            self._names = rows.column_names(database)
            self.drafts = dict(events.read_drafts(database))  # the latest of each group
            self.events, self.draws = events.read_events(database), draws.read_draws(database)
            self._at_random = draws.marked(database, "at random")
            self.rounds = draws.read_round_records(database)
            self.seconds = draws.read_draws(database, "second")
            self.review_draws = draws.read_draws(database, "review")
            self._reviews = events.read_events(database, review=True)
            self._out = None
            if self.seconds or self.review_draws:
                self._out = draws.outstanding(database) + draws.outstanding(database, review=True)
            self.corrections = designs.read_corrections(database)
            self.last_verdict = phases.last_verdict(database)
            self._fits = designs.read_fit_headers(database)
            # Later fits may displace it from the file.
            self._latest = {fit.number: kept.fit(fit.number) for fit in self._fits[:1]}

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def n_rows(self) -> int:
        return self._n_rows

    @property
    def n_frames(self) -> int:
        return self._n_frames

    @property
    def column_names(self) -> list[str]:
        return self._names

    @property
    def last_event(self) -> int:
        return max((event.number for event in self.events[-1:] + self._reviews[-1:]), default=0)

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.events, self.label_type.as_votes)

    @cached_property
    def reviews(self) -> Replay:
        return Replay(self._reviews)

    def comment(self, row: int) -> str | None:
        """What its labelers, and then its reviewers, last said beside their answers."""
        answers = [a for one in (self.replay, self.reviews) for a in one.answers.get(row, ())]
        said = {
            person(answer.labeler): answer.comment
            for answer in answers
            if answer.comment is not None
        }
        return "\n".join(dict.fromkeys(filter(None, said.values()))) or None

    @property
    def verdicts(self) -> Verdicts | None:
        """Of the judges that the study has run. None if there are none."""

        def read() -> Verdicts | None:
            said = phases.read_verdicts(self._database, self.last_verdict)
            drawn = phases.read_judge_waves(self._database, self.n_rows)
            return as_verdicts(said, drawn, self.outputs(), self.label_type)

        version = self.n_rows, self.last_verdict, self.label_type, self.settings.roles.models[:1]
        return cached(self._kept.own, "verdicts", version, read) if self.last_verdict else None

    @cached_property
    def pool_labels(self) -> Labels:
        """The first answers and seed labels, less those of rows from outside the pool."""
        labels = self.replay.labels()
        return labels.where(~self.is_outside()[labels.rows])

    @cached_property
    def n_outside_labels(self) -> int:
        return int(self.is_outside()[self.replay.labels().usable().rows].sum())

    @property
    def outstanding(self) -> list[int]:
        """Rows that were handed out and have no answer, once for each who has them."""
        if self._out is not None:
            return [draw.row for draw in self._out]
        standing = self.replay.standing
        return [d.row for d in self.draws if d.state == "shown" and d.row not in standing]

    @property
    def leased(self) -> list[int]:
        return [d.row for d in self.draws if d.state == "shown" and d.expires_at is not None]

    @property
    def random_sample(self) -> list[int]:
        """Rows that the user brought as a random sample."""
        return [draw.row for draw in self.draws if self.rounds[draw.round].vouched]

    def history(self, last_event: int | None = None) -> History:
        """The study as it stands, or with its answers only up to an event."""
        rounds, fits, replay = self.rounds, self._fits, self.replay
        if last_event is not None:
            rounds = list(takewhile(lambda record: record.last_event < last_event, rounds))
            fits = [fit for fit in fits if fit.last_event <= last_event]
            earlier = (event for event in self.events if event.number <= last_event)
            replay = Replay(earlier, self.label_type.as_votes)
        # The evidence must not refer back to the snapshot, or only a collection would free the two.
        latest, read_fit, n_rows = self._latest, self._kept.fit, self.n_rows
        read_correction = self._kept.correction
        corrected = {
            one.round: one.number
            for one in self.corrections
            if last_event is None or one.last_event <= last_event
        }
        drawn = enumerate(draws.as_rounds(rounds, self.draws, self.events, self._at_random))
        return History(
            tuple(map(self.frame, range(self.n_frames))),
            tuple(replace(one, correction=corrected.get(number)) for number, one in drawn),
            replay.labels(),
            replay.withdrawn(),
            designs.StoredFits(lambda number: latest.get(number) or read_fit(number), n_rows),
            fits[0].number if fits else None,
            correction=lambda number: designs.widened_beliefs(read_correction(number), n_rows),
        )

    @cached_property
    def evidence(self) -> Evidence:
        """About the expert's labels once there is a review, and until then the first answers."""
        if not self.is_reviewed:
            return Evidence(self.history())
        rounds = phases.read_review_waves(self._database, self.review_draws, self.n_rows)
        return Evidence(review_history(rounds, self.reviews.labels(), self.expert_beliefs()))

    @property
    def is_reviewed(self) -> bool:
        return bool(self.reviews.standing)

    @property
    def before_review(self) -> Snapshot:
        """The same study, as if no review had come in."""
        return self._without_reviews if self._reviews else self

    @cached_property
    def _without_reviews(self) -> Snapshot:
        first = copy(self)
        first._reviews = []
        for name in ("evidence", "reviews"):
            vars(first).pop(name, None)
        return first

    def expert_beliefs(self) -> Beliefs:
        first, outputs, replay = self.before_review.evidence, self.outputs(), self.replay
        answers = replay.undone | replay.standing  # an undone one may be in a review's frame
        votes = {
            row: [a.value for a in own_answers(replay.answers[row]).values() or [answer]]
            for row, answer in sorted(answers.items())
        }
        rival = self.label_type.wrong_labels(outputs.prediction, self.settings.positive, 0.0)
        clues = gather_clues(votes, outputs, first.beliefs, rival, bool(self.label_type.classes))
        return expert_beliefs(clues, self.reviews.labels(), self.n_rows)
