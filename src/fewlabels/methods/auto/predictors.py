"""What the models' outputs and the hint say about each row's class, before any label.

A predictor gives each class of each row a number. The logits are a weighted sum of predictors.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabels.methods.auto.graph import AnchorGraph
from fewlabels.methods.auto.space import coordinates
from fewlabels.methods.auto.stack import Prior
from fewlabels.methods.base import Task
from fewlabels.metrics.measure import ALL, Rows
from fewlabels.records import Bools, Codes, Floats, Outputs
from fewlabels.values.odds import logit

MOST_MODELS = 5
MOST_KEPT = 2**25  # beyond this many numbers, predictors are worked out block by block
BLOCK = 2**18  # classes times rows
SMALLEST_CHANCE = 1e-7
CHANCE_OF_GUESSING = 0.4  # a model with no score is taken to draw this share of its predictions
SURE = 3.0  # log odds beyond which a score may have a slope of its own
SCORE_PRIOR = Prior(0.9, 0.35)
AGREEMENT_PRIOR = Prior(0.4, 2.0, never_negative=True)

Values = Callable[[Rows], Floats]  # (classes, rows)


class Predictor(NamedTuple):
    at: Values
    prior: Prior


class Predictors:
    """First the model's score, its sure end and its prediction. The offset ignores the score."""

    def __init__(self, task: Task) -> None:
        self.n_rows, self.classes = task.n_rows, np.arange(task.n_classes)[:, None]
        self.points = coordinates(task)
        self.graph = None if self.points is None else AnchorGraph(self.points)
        first = Opinion(task.outputs, task.n_classes)
        self.share, self.never_predicted = first.share, first.never_predicted
        beyond_sure = np.maximum(first.log_odds - SURE, 0) * (1 - first.unscored)
        vote = self._vote(task.outputs.prediction, task.outputs.has_verdict)
        predictors = [
            Predictor(lambda rows: first.scored(rows) - first.blind(rows), SCORE_PRIOR),
            Predictor(self._vote(task.outputs.prediction, beyond_sure), Prior(0, 0.2)),
            Predictor(vote, Prior(0, 0.8)),
            *self._agreement(vote, (0, 7)),
        ]
        if task.n_classes > 2:
            predictors += self._rarity(task.outputs)
        if 0 < first.unscored.mean() < 1:
            predictors.append(
                Predictor(self._vote(task.outputs.prediction, first.unscored), Prior(0, 1))
            )
        for model in task.models[1:MOST_MODELS]:
            predictors += self._second_opinion(first, Opinion(model, task.n_classes))
        if task.hint is not None:
            hint = self._vote(task.hint)
            predictors += [Predictor(hint, Prior(1, 2)), *self._agreement(hint, (0,))]
        self.priors = [predictor.prior for predictor in predictors]
        self._sources = [first.blind, *(predictor.at for predictor in predictors)]
        self._kept: Floats | None = None
        if len(self._sources) * task.n_classes * task.n_rows <= MOST_KEPT:
            self._kept = self.at(ALL)

    def at(self, rows: Rows) -> Floats:
        """The offset, then the predictors: (1 + predictors, classes, rows)."""
        if self._kept is not None:
            return self._kept[:, :, rows]
        values: Floats = np.stack([source(rows) for source in self._sources], dtype=np.float32)
        return values

    def blocks(self) -> list[slice]:
        step = max(1, BLOCK // len(self.classes))
        return [slice(start, start + step) for start in range(0, self.n_rows, step)]

    def _vote(self, labels: Codes, strength: Floats | Bools | None = None) -> Values:
        def at(rows: Rows) -> Floats:
            votes: Floats = (labels[rows] == self.classes).astype(np.float32)
            return votes if strength is None else votes * strength[rows]

        return at

    def _rarity(self, outputs: Outputs) -> list[Predictor]:
        """Rare classes are often missed more than their size says, and predicted less surely."""
        rarity = (self.share @ np.log(self.share) - np.log(self.share)) * ~self.never_predicted
        vote = self._vote(outputs.prediction)
        missed = Prior(0.3 if outputs.proba is None else 0, 0.3)
        return [
            Predictor(lambda rows: rarity[:, None] * (1 - vote(rows)), missed),
            Predictor(lambda rows: rarity[:, None] * vote(rows), Prior(0, 0.3)),
        ]

    def _second_opinion(self, first: Opinion, other: Opinion) -> list[Predictor]:
        share = Prior(0.25, 0.4)
        return [
            Predictor(lambda rows: other.scored(rows) - first.scored(rows), share),
            Predictor(self._vote(other.outputs.prediction, other.outputs.has_verdict), Prior(0, 1)),
        ]

    def _agreement(self, own: Values, steps: tuple[int, ...]) -> list[Predictor]:
        """What is said of a row's neighbours. A row that stands out among them is often wrong."""
        graph = self.graph
        if graph is None:
            return []
        table = sum(graph.anchor_shares(own(rows), rows) for rows in self.blocks())

        def predictor(spread: Floats) -> Predictor:
            return Predictor(lambda rows: graph.at(spread, rows) - own(rows), AGREEMENT_PRIOR)

        return [predictor(graph.diffuse(np.asarray(table), count)) for count in steps]


class Opinion:
    """One model's outputs as log chances of each class, up to a constant for each row."""

    def __init__(self, outputs: Outputs, n_classes: int) -> None:
        self.outputs, self._classes = outputs, np.arange(n_classes)[:, None]
        prediction = outputs.prediction
        has_verdict = ALL if outputs.has_verdict is None else outputs.has_verdict
        counts = np.bincount(prediction[has_verdict], minlength=n_classes)
        self.never_predicted = counts == 0
        counts = np.where(counts, counts, 0.05 * len(prediction) / max(1, (counts == 0).sum()))
        self.share = (counts / counts.sum()).astype(np.float32)
        self._log_rest = np.log(1 - counts / counts.sum()).astype(np.float32)[prediction]
        blind_odds = logit(1 - CHANCE_OF_GUESSING * np.exp(self._log_rest), 1e-12)
        if outputs.has_verdict is not None:  # without one, each class is as likely as usual
            usual = logit(self.share[prediction], 1e-12)
            blind_odds = np.where(outputs.has_verdict, blind_odds, usual)
        self._blind_odds = blind_odds.astype(np.float32)
        log_odds = _log_odds(outputs)
        self._proba = outputs.proba
        if not np.isnan(log_odds).all() and np.nanmin(log_odds) > np.nanmax(log_odds) - 1e-3:
            # A score that is as sure of every row, such as all 0 and 1, says nothing.
            log_odds, self._proba = log_odds * np.nan, None
        self.unscored = np.isnan(log_odds).astype(np.float32)
        self.log_odds = np.where(self.unscored, self._blind_odds, log_odds)

    def blind(self, rows: Rows) -> Floats:
        """From the prediction alone: errors fall on classes in proportion to their size."""
        return self._with_odds(self._blind_odds, rows)

    def scored(self, rows: Rows) -> Floats:
        logits, proba = self._with_odds(self.log_odds, rows), self._proba
        if proba is not None:
            given = proba[:, rows]
            # A class that the model was not built for has no probability to go by.
            known = ~np.isnan(given) & ((given > 0) | ~self.never_predicted[: len(given), None])
            logits -= np.logaddexp(self.log_odds[rows], 0)
            np.copyto(logits[: len(given)], np.log(given + SMALLEST_CHANCE), where=known)
        return logits

    def _with_odds(self, log_odds: Floats, rows: Rows) -> Floats:
        others = np.log(self.share)[:, None] - self._log_rest[rows]
        return np.where(self.outputs.prediction[rows] == self._classes, log_odds[rows], others)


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
