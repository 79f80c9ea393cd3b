"""The candidates in order, each with its interval and the ranks that it may hold."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from fewlabels.analysis.estimates import estimate_measure
from fewlabels.errors import FewlabelsError
from fewlabels.inference.estimation import FEW_LABELS, noted
from fewlabels.inference.interval import possible_range
from fewlabels.inference.leads import Standings
from fewlabels.inference.totals import Evidence
from fewlabels.records import Floats, Ints
from fewlabels.results import Estimate, Note, note_cell
from fewlabels.snapshot.candidates import candidates_of, has_battles
from fewlabels.snapshot.quantity import Quantity, subject
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import systems_of

ROUNDING = 1e-5  # of the values' size: less than this is a tie
NEAR = 1.5  # standard errors: a rival this close may as well be tied with the leader
MIGHT_LEAD = 5.0  # and one this close might have been picked
LUCKY_DRAWS = 4000
PICKED = Note("The leader's interval allows for its having been picked from several.", "reading")


class Ranking:
    """What `leaderboard` and `best` both rest on."""

    def __init__(
        self, snapshot: Snapshot, quantity: Quantity, lower_is_better: bool | None = None
    ) -> None:
        self.snapshot, self.level = snapshot, quantity.level
        self.candidates = candidates_of(snapshot, quantity, lower_is_better)
        self.names, self.measures = self.candidates.names, self.candidates.measures
        if len(self.names) < 2:
            raise FewlabelsError(
                f'There is only "{self.names[0]}" to rank. Add another model with add-model '
                "(add_model), or another system's rows with add-rows (add_rows)."
            )

    @cached_property
    def standings(self) -> Standings | None:
        """None until a drawn row has a label."""
        evidence = self.snapshot.evidence
        is_measured = evidence.shares and evidence.known.labels.size
        return Standings(evidence, self.candidates) if is_measured else None

    def standings_on(self, evidence: Evidence) -> Standings:
        if evidence is self.snapshot.evidence and self.standings is not None:
            return self.standings
        return Standings(evidence, self.candidates)

    @cached_property
    def n_labels(self) -> Ints:
        """Of each one's own rows."""
        rows, systems = self.snapshot.evidence.known.rows, systems_of(self.snapshot)
        counts = np.array([measure.weight[rows] > 0 for measure in self.measures])
        if systems is not None and has_battles(self.snapshot):
            counts &= (systems.sides[:, rows] == np.arange(len(counts))[:, None, None]).any(1)
        n_labels: Ints = counts.sum(1)
        return n_labels

    @cached_property
    def values(self) -> Floats:
        """Signed, so that more is better; NaN for one with no label."""
        sign, evidence = self.candidates.sign, self.snapshot.evidence
        if self.standings is None:  # guesses from seed labels, if there are any
            return np.array([sign * self._estimate(k).value for k in range(len(self.names))])
        ends = np.array([possible_range(evidence, measure) for measure in self.measures])
        values = sign * np.clip(sign * self.standings.values, *ends.T)
        return np.where(self.n_labels > 0, values, np.nan)

    @cached_property
    def order(self) -> Ints:
        """Best first. Values that are held at a limit go by what they were before."""
        before = self.values if self.standings is None else self.standings.values
        order: Ints = np.lexsort((-before, -self.values))
        return order

    @property
    def tie(self) -> float:
        return ROUNDING * float(np.abs(np.nan_to_num(self.values)).max())

    def picked(self, number: int) -> Estimate:
        """A pick is likeliest when its error flatters it, so its worse end holds at once for all
        that might have been picked (after Zrnic and Fithian 2024, locally simultaneous inference).
        """
        own = self._estimate(number)
        if not own.low < own.high:
            return own
        gaps, errors = self._gaps(number)
        if (n_near := np.count_nonzero(gaps <= MIGHT_LEAD * errors + self.tie)) < 2:
            return own
        wide = self._estimate(number, 1 - (1 - self.level) / int(n_near))
        low, high = (wide.low, own.high) if self.candidates.sign > 0 else (own.low, wide.high)
        return noted(replace(own, low=low, high=high), PICKED)

    def luck(self, number: int) -> float:
        """How far being first is likely to flatter its value, by a parametric bootstrap."""
        if self.standings is None or number != self.order[0]:
            return 0.0
        covariance, (gaps, spread) = self.standings.covariance(), self._gaps(number)
        gaps = np.maximum(gaps - NEAR * spread, 0)
        errors = np.random.default_rng(0).multivariate_normal(
            np.zeros(len(gaps)), covariance, LUCKY_DRAWS // 2, check_valid="ignore", method="eigh"
        )
        errors = np.vstack([errors, -errors])
        return float(errors[np.arange(len(errors)), (errors - gaps).argmax(1)].mean())

    def _gaps(self, number: int) -> tuple[Floats, Floats]:
        """How far each is behind this one, and the standard error of that."""
        assert self.standings is not None
        covariance = self.standings.covariance()
        variance = np.diag(covariance) + covariance[number, number] - 2 * covariance[number]
        gaps = self.values[number] - self.values
        return np.where(np.isnan(gaps), np.inf, gaps), np.sqrt(variance.clip(0))

    @cached_property
    def estimates(self) -> list[Estimate]:
        """In `order`."""
        return [self.picked(self.order[0]), *map(self._estimate, self.order[1:])]

    def _estimate(self, number: int, level: float | None = None) -> Estimate:
        measure, snapshot = self.measures[number], self.snapshot
        result = estimate_measure(snapshot, measure, level or self.level)
        about = subject(snapshot, measure)
        about["slice" if snapshot.settings.roles.system else "model"] = self.names[number]
        return replace(result, **about, n_labels=int(self.n_labels[number]))

    @cached_property
    def ranks(self) -> tuple[Ints, Ints]:
        """The best and the worst of each, in `order`, from tests of all pairs at once (Mogstad,
        Romano, Shaikh and Wilhelm 2024). Equals share the better rank.
        """
        n, evidence = len(self.names), self.snapshot.evidence
        is_above, is_level = np.zeros((2, n, n), bool)  # surely ahead; surely not behind
        is_census = evidence.frame.is_whole_pool and not any(
            evidence.unknown @ measure.weight for measure in self.measures
        )
        if self.standings is not None and (is_census or evidence.known.labels.size >= FEW_LABELS):
            firsts, seconds = np.triu_indices(n, 1)
            gaps = evidence.gaps
            standings = self.standings_on(evidence.with_gaps_filled if len(gaps) else evidence)
            alpha, pairs = (1 - self.level) / (n * (n - 1)), self.order[[firsts, seconds]]
            low, is_exact = standings.lows(pairs[0], pairs[1], gaps, alpha, self.tie)
            has_labels = self.n_labels[self.order[seconds]] > 0
            is_above[firsts, seconds] = (low > self.tie) & has_labels
            is_level[firsts, seconds] = (low >= -self.tie) & has_labels
            is_level[seconds, firsts] = is_exact & (low <= self.tie)
        for via in range(n):  # where all the tests are right, so is what follows from them
            is_above |= (
                is_above[:, via, None] & is_level[via] | is_level[:, via, None] & is_above[via]
            )
            is_level |= is_level[:, via, None] & is_level[via]
        np.fill_diagonal(is_level, False)
        return 1 + is_above.sum(0), n - is_level.sum(1)

    def table(self) -> pa.Table:
        found, (best, worst) = self.estimates, self.ranks
        ends = ("value", "low", "high")
        return pa.table(
            {
                "name": [self.names[number] for number in self.order],
                **{end: np.array([getattr(one, end) for one in found]) for end in ends},
                "best_rank": best,
                "worst_rank": worst,
                "n_labels": self.n_labels[self.order],
                "note": list(map(note_cell, found)),
            }
        )
