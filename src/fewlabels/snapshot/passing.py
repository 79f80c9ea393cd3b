"""Whether a row passes every question: a question that nobody is asked, made from the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.label_means import ALL_PASS
from fewlabels.metrics.measure import Measure
from fewlabels.metrics.registry import bind, meant_for
from fewlabels.metrics.row_means import ACCURACY
from fewlabels.questions.passing import Passing
from fewlabels.records import CANT_TELL, Beliefs, Fit, History, is_cant_tell
from fewlabels.snapshot.quantity import Quantity, binding_of
from fewlabels.snapshot.rows import CACHED_FITS
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store.events import Event
from fewlabels.store.standing import Replay, own_answers

_VALUE = np.array([0.0, 1.0])  # the gradient that picks a mean's value out of its totals


class AllQuestions(Snapshot):
    def __init__(self, questions: Sequence[Snapshot]) -> None:
        first, self._questions = questions[0], questions
        super().__init__(first._database, first._kept)
        self._measures, rules = zip(*map(_rule, questions), strict=True)
        self._settings = replace(
            first.settings,
            question=None,
            roles=replace(first.settings.roles, models=(), hint=None),
            label_type=Passing(rule=" and ".join(rules)),
            positive=1,
            metrics=(ALL_PASS.name,),
            aim_per_class=False,
            aim_at_difference=False,
        )
        self.events, self.corrections = list(self._joined_events()), []
        self._reviews, self.review_draws = [], []

    def _joined_events(self) -> Iterator[Event]:
        """A row has an answer once it fails a question, or every question has one.

        Labelers may stop at the first failure, and those rows must not look unlabeled.
        """
        replays = [Replay((), one.label_type.as_votes) for one in self._questions]
        passes = [_passes(measure) for measure in self._measures]
        every = ((e, q) for q, one in enumerate(self._questions) for e in one.events)
        is_known = set()

        def together(event: Event, answers: dict[int, Event], needed: int) -> Event | None:
            results = [passes[question](answer) for question, answer in answers.items()]
            if 0 not in results and len(results) < needed:
                return None
            return event._replace(
                kind="seed" if any(a.kind == "seed" for a in answers.values()) else "answer",
                value=0.0 if 0 in results else float(np.min(results)),
                labeler=next(iter(answers.values())).labeler,
                blind=all(answer.blind for answer in answers.values()),
                undoes=None,
            )

        for event, question in sorted(every, key=lambda pair: pair[0].number):
            replays[question].apply(event)
            answers = {q: a for q, one in enumerate(replays) if (a := one.standing.get(event.row))}
            if joined := together(event, answers, len(replays)):
                is_known.add(event.row)
                yield joined._replace(labeler=None, purpose="settled")
                # Each labeler's own, so that a gate allows for their disagreeing.
                own = {q: own_answers(replays[q].answers[event.row]) for q in answers}
                for who in dict.fromkeys(chain(*own.values())):
                    theirs = {q: said[who] for q, said in own.items() if who in said}
                    if opinion := together(event, theirs, len(answers)):
                        yield opinion._replace(purpose="opinion")
            elif event.row in is_known:
                is_known.remove(event.row)
                yield event._replace(kind="undo", purpose="label", undoes=None)

    def history(self, last_event: int | None = None) -> History:
        histories, measures = [one.history() for one in self._questions], self._measures

        @lru_cache(CACHED_FITS)
        def fit(number: int) -> Fit:
            fits = [history.fit(number) for history in histories]
            if not all(len(one.beliefs.labels) for one in fits):
                return replace(fits[0], beliefs=Beliefs.none(len(fits[0].weights)))
            phase = max((one.phase for one in fits), key=lambda p: -1 if p is None else p.share)
            if phase is not None:
                before = [one.beliefs if one.phase is None else one.phase.before for one in fits]
                phase = replace(phase, before=joined(before))
            return replace(fits[0], beliefs=joined([one.beliefs for one in fits]), phase=phase)

        def joined(beliefs: list[Beliefs]) -> Beliefs:
            pairs = zip(measures, beliefs, strict=True)
            each = np.clip([measure.moments(one, _VALUE)[0] for measure, one in pairs], 0, 1)
            chance = (each.prod(0) + each.min(0)) / 2  # between independent and wholly alike
            return Beliefs(np.array([[0], [1]]), np.array([1 - chance, chance], np.float32))

        return replace(super().history(last_event), fit=fit)


def can_pass(questions: Sequence[Snapshot]) -> bool:
    """Whether it is known of each what passes."""
    with suppress(FewlabelsError):
        return all(map(_rule, questions))
    return False


def _passes(measure: Measure) -> Callable[[Event], float]:
    """1, 0 or NaN for an answer to this question."""

    def passes(answer: Event) -> float:
        if is_cant_tell(answer.value):
            return CANT_TELL
        row, label = np.array([answer.row]), np.array([[answer.value]])
        return float(measure.contributions(row, label, _VALUE).item())

    return passes


def _rule(snapshot: Snapshot) -> tuple[Measure, str]:
    """The share of rows that pass this question, and what that takes in words."""
    settings, label_type = snapshot.settings, snapshot.label_type
    binding = replace(binding_of(snapshot, Quantity()), weight=np.ones(snapshot.n_rows))
    if snapshot.is_reviewed:
        raise FewlabelsError(
            f'An expert has reviewed "{settings.question}", and {ALL_PASS.name} cannot allow for '
            "that. Estimate each question by itself."
        )
    name, codes = settings.question, settings.passes
    if not codes and binding.outputs.kind == "model":
        is_meant = meant_for(label_type, ACCURACY)  # if not, a right prediction is an equal one
        right = bind(ACCURACY, binding) if is_meant else ACCURACY.measure(binding)
        return right, f"{name} is predicted rightly"
    if not (codes or settings.aim_per_class or settings.positive is None):
        codes = (settings.positive,)
    if not codes:
        raise FewlabelsError(
            f'{ALL_PASS.name} needs to know which answers to "{name}" pass. Say so with set-passes '
            "(set_passes)."
        )
    metric = replace(ALL_PASS, row_value=lambda m, rows, y: label_type.passing(y, codes))
    return metric.measure(binding), f"{name} is {label_type.passing_words(codes)}"
