"""What the models' outputs and the hint say about each row's class, before any label.

A predictor gives each class of each row a number, up to a constant for each row. The logits are a
weighted sum of predictors. Each is a sum of terms, most of which touch only one class of a row.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from fewlabels.methods.auto.graph import AnchorGraph
from fewlabels.methods.auto.second_opinion import opinion_terms
from fewlabels.methods.auto.space import coordinates
from fewlabels.methods.auto.stack import Prior
from fewlabels.methods.base import Task
from fewlabels.metrics.measure import ALL
from fewlabels.records import Bools, Codes, Floats, Ints, Outputs
from fewlabels.values.odds import logit

MOST_MODELS = 5
MANY_CLASSES = 32
SMALLEST_CHANCE = 1e-7
CHANCE_OF_GUESSING = 0.4  # a model with no score is taken to draw this share of its predictions
SURE = 3.0  # log odds beyond which a score may have a slope of its own
SCORE_PRIOR = Prior(0.9, 0.35)
AGREEMENT_PRIOR = Prior(0.4, 2.0, never_negative=True)


class Vote(NamedTuple):
    """For one class of each row."""

    labels: Codes  # NaN for none
    strength: Floats | Bools | float = 1.0


Values = Callable[[Ints], Floats]  # (classes, rows)
Table = Floats  # (anchors, classes), or (1, classes) where all rows have the same
Terms = list[tuple[float, Vote | Values | Table]]  # each with its factor


class Predictor(NamedTuple):
    terms: Terms
    prior: Prior


def add_terms(logits: Floats, terms: Terms, rows: Ints) -> Floats:
    """In place, to the (classes, rows) logits. A table must be the same for all rows."""
    for factor, term in terms:
        if isinstance(term, Vote):
            voting = np.flatnonzero(~np.isnan(labels := term.labels[rows]))
            strength = np.broadcast_to(term.strength, term.labels.shape)[rows[voting]]
            logits[labels[voting].astype(np.intp), voting] += factor * strength
        else:
            logits += factor * (term(rows) if callable(term) else term.T)
    return logits


def _less(terms: Terms, others: Terms) -> Terms:
    """Without the terms that cancel."""
    shared = {id(term) for _, term in terms} & {id(term) for _, term in others}
    both = [*terms, *((-factor, term) for factor, term in others)]
    return [(factor, term) for factor, term in both if id(term) not in shared]


class Predictors:
    """First the model's score, its sure end and its prediction. The offset ignores the score."""

    def __init__(self, task: Task) -> None:
        self.classes = np.arange(task.n_classes)[:, None]
        # NumPy is quickest along the axis that is contiguous.
        self._order: Literal["C", "F"] = "F" if task.n_classes > MANY_CLASSES else "C"
        self.points = coordinates(task)
        self.graph = None if self.points is None else AnchorGraph(self.points)
        first = Opinion(task.outputs, task.n_classes)
        self.share, self.never_predicted = first.share, first.never_predicted
        beyond_sure = np.maximum(first.log_odds - SURE, 0) * (1 - first.unscored)
        prediction = task.outputs.prediction
        predictors = [
            Predictor(_less(first.scored, first.blind), SCORE_PRIOR),
            Predictor([(1, Vote(prediction, beyond_sure))], Prior(0, 0.2)),
            Predictor([(1, first.vote)], Prior(0, 0.8)),
            *self._agreement(first.vote, (0, 7)),
        ]
        if task.n_classes > 2:
            predictors += self._rarity(task.outputs)
        if 0 < first.unscored.mean() < 1:
            predictors.append(Predictor([(1, Vote(prediction, first.unscored))], Prior(0, 1)))
        for model in task.models[1:MOST_MODELS]:
            if model.kind == "judge" and task.outputs.kind == "model":
                predictors += self._second_opinion(prediction, model.given(), model.confidence())
                continue
            other = Opinion(model, task.n_classes)
            predictors.append(Predictor(_less(other.scored, first.scored), Prior(0.25, 0.4)))
            predictors.append(Predictor([(1, other.vote)], Prior(0, 1)))
        if task.hint is not None:
            predictors += self._second_opinion(prediction, task.hint, None)
        self.priors = [predictor.prior for predictor in predictors]
        self._sources = [first.blind, *(predictor.terms for predictor in predictors)]

    def zeros(self, rows: Ints) -> Floats:
        return np.zeros((len(self.classes), len(rows)), np.float32, self._order)

    def at(self, rows: Ints) -> list[Floats]:
        """The offset, then the predictors: each (classes, rows)."""
        return [self._sum(terms)(rows) for terms in self._sources]

    def logits(self, weights: Floats, more: Terms) -> Values:
        weighted = zip([1.0, *weights.tolist()], self._sources, strict=True)
        terms = [(weight * factor, term) for weight, own in weighted for factor, term in own]
        return self._sum(terms + more)

    def _sum(self, terms: Terms) -> Values:
        """The tables are added up first, so that each row is looked up once."""
        tables = (factor * term for factor, term in terms if isinstance(term, np.ndarray))
        table = sum(tables, np.zeros((1, len(self.classes)))).astype(np.float32)
        others: Terms = [pair for pair in terms if not isinstance(pair[1], np.ndarray)]

        def at(rows: Ints) -> Floats:
            if self.graph is None or len(table) == 1:
                return add_terms(self.zeros(rows), [(1, table), *others], rows)
            return add_terms(
                np.asarray(self.graph.at(table, rows), order=self._order), others, rows
            )

        return at

    def _second_opinion(
        self, prediction: Codes, verdicts: Codes, score: Floats | None
    ) -> list[Predictor]:
        terms = opinion_terms(prediction, verdicts, score, len(self.classes))
        own = [Predictor([(1, Vote(labels, strength))], prior) for labels, strength, prior in terms]
        return own + self._agreement(Vote(verdicts), (0,))

    def _rarity(self, outputs: Outputs) -> list[Predictor]:
        """Rare classes are often missed more than their size says, and predicted less surely."""
        rarity = (self.share @ np.log(self.share) - np.log(self.share)) * ~self.never_predicted
        vote = Vote(outputs.prediction, rarity[outputs.prediction])
        missed = Prior(0.3 if outputs.proba is None else 0, 0.3)
        return [
            Predictor([(1, rarity[None]), (-1, vote)], missed),
            Predictor([(1, vote)], Prior(0, 0.3)),
        ]

    def _agreement(self, own: Vote, steps: tuple[int, ...]) -> list[Predictor]:
        """What is said of a row's neighbours. A row that stands out among them is often wrong."""
        if (graph := self.graph) is None:
            return []
        strength = np.where(np.isnan(own.labels), 0, own.strength)
        codes = np.nan_to_num(own.labels).astype(np.intp)
        table = graph.anchor_shares(codes, strength, len(self.classes))
        return [
            Predictor([(1, graph.diffuse(table, n)), (-1, own)], AGREEMENT_PRIOR) for n in steps
        ]


class Opinion:
    """One model's outputs as log chances of each class, up to a constant for each row."""

    def __init__(self, outputs: Outputs, n_classes: int) -> None:
        prediction = outputs.prediction
        self.vote = Vote(prediction, 1.0 if outputs.has_verdict is None else outputs.has_verdict)
        has_verdict = ALL if outputs.has_verdict is None else outputs.has_verdict
        counts = np.bincount(prediction[has_verdict], minlength=n_classes)
        self.never_predicted = counts == 0
        counts = np.where(counts, counts, 0.05 * len(prediction) / max(1, (counts == 0).sum()))
        self.share = (counts / counts.sum()).astype(np.float32)
        log_rest = np.log(1 - counts / counts.sum()).astype(np.float32)[prediction]
        blind_odds = logit(1 - CHANCE_OF_GUESSING * np.exp(log_rest), 1e-12)
        if outputs.has_verdict is not None:  # without one, each class is as likely as usual
            usual = logit(self.share[prediction], 1e-12)
            blind_odds = np.where(outputs.has_verdict, blind_odds, usual)
        blind_odds = blind_odds.astype(np.float32)
        log_odds = _log_odds(outputs)
        self._proba = outputs.proba
        if not np.isnan(log_odds).all() and np.nanmin(log_odds) > np.nanmax(log_odds) - 1e-3:
            # A score that is as sure of every row, such as all 0 and 1, says nothing.
            log_odds, self._proba = log_odds * np.nan, None
        self.unscored = np.isnan(log_odds).astype(np.float32)
        self.log_odds = np.where(self.unscored, blind_odds, log_odds)
        # From the prediction alone: errors fall on classes in proportion to their size.
        log_share, self._log_rest = np.log(self.share), log_rest
        sizes, lead = (1, log_share[None]), log_rest - log_share[prediction]
        self.blind: Terms = [sizes, (1, Vote(prediction, blind_odds + lead))]
        self._by_score: Terms = [sizes, (1, Vote(prediction, self.log_odds + lead))]
        self.scored: Terms = self._by_score if self._proba is None else [(1, self._by_proba)]

    def _by_proba(self, rows: Ints) -> Floats:
        assert self._proba is not None
        given, logits = self._proba[:, rows], np.empty((len(self.share), len(rows)), np.float32)
        logits[:] = -self._log_rest[rows] - np.logaddexp(self.log_odds[rows], 0)
        add_terms(logits, self._by_score, rows)
        # A class that the model was not built for has no probability to go by.
        known = ~np.isnan(given) & ((given > 0) | ~self.never_predicted[: len(given), None])
        np.copyto(logits[: len(given)], np.log(given + SMALLEST_CHANCE), where=known)
        return logits


def _log_odds(outputs: Outputs) -> Floats:
    """That each prediction is right; NaN where the model gives no score."""
    score = outputs.score
    if score is not None and outputs.score_kind == "margin" and not np.isnan(score).all():
        # Margins have no unit. Two and a half logits to a standard deviation is a first guess.
        one_sided = outputs.score_class is None
        score = score.astype(np.float64) / (np.nanmax(np.abs(score)) or 1)
        size = np.sqrt(np.nanmean(score**2)) if one_sided else np.nanstd(score)
        sign = 1 if one_sided else np.where(outputs.prediction == outputs.score_class, 1, -1)
        margins: Floats = np.clip(2.5 * sign * score / (size or np.inf), -16, 16)
        return margins.astype(np.float32)
    confidence = outputs.confidence()
    if confidence is None:
        return np.full(len(outputs.prediction), np.nan, np.float32)
    return logit(confidence, SMALLEST_CHANCE).astype(np.float32)
