"""A system's figure in battles: its win rate, or its Bradley-Terry strength."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.base import Metric, Words
from fewlabels.metrics.label_means import WIN_RATE, WINS_OF_A
from fewlabels.metrics.measure import Array, Binding, Measure, Rows
from fewlabels.questions.preference import Preference
from fewlabels.records import Codes, Floats, Ints, Tally

RIDGE = 1e-3  # keeps the strength of a system that never lost finite
MOST_STEPS = 50


@dataclass(frozen=True)
class StrengthMetric(Metric):
    def measure(self, binding: Binding) -> Measure:
        raise FewlabelsError(
            f"{self.name} is a figure for each system in battles, which `leaderboard` gives in a "
            'study with system=("model_a", "model_b") (--system).'
        )


BRADLEY_TERRY = StrengthMetric(
    "bradley_terry",
    Words(
        "Bradley-Terry strength",
        "The log odds of beating an average system, which allows for whom each one met",
    ),
    needs_model=False,
    label_types=(Preference,),
)


WIN_RATE_MEANS = "Share of its battles that a system wins, with a tie as half"


def win_rate(binding: Binding, sides: Ints, system: int) -> Measure:
    """On either side. `sides` has each row's two systems; one that meets itself does not count."""
    is_first, is_second = sides == system

    def wins(measure: Measure, rows: Rows, labels: Codes) -> Array:
        of_first = WINS_OF_A[labels.astype(np.intp)]
        return np.where(is_first[rows], of_first, 1 - of_first)

    metric = replace(WIN_RATE, row_value=wins, direction=1)
    return metric.measure(binding.where(is_first != is_second))


def strengths(binding: Binding, sides: Ints, n_systems: int) -> list[Measure]:
    battles = _Battles(sides, n_systems)
    binding = binding.where(sides[0] != sides[1])
    return [_Strength(binding, battles, system) for system in range(n_systems)]


class _Battles:
    """The pairs that meet, and the fit to their totals, which all systems' measures share."""

    def __init__(self, sides: Ints, n_systems: int) -> None:
        pairs, self.of_row = np.unique(sides[0] * n_systems + sides[1], return_inverse=True)
        self.first, self.second = np.divmod(pairs, n_systems)
        self.n_systems = n_systems
        self._last: tuple[bytes, tuple[Floats, Floats]] | None = None

    def fit(self, totals: Floats) -> tuple[Floats, Floats]:
        """The strengths, with a mean of 0, and the inverse of the likelihood's curvature there."""
        if self._last is None or self._last[0] != totals.tobytes():
            self._last = totals.tobytes(), self._newton(*np.split(totals, 2))
        return self._last[1]

    def by_system(self, of_first: Floats, of_second: Floats) -> Floats:
        sides = np.append(self.first, self.second)
        return np.bincount(sides, np.append(of_first, of_second), self.n_systems).astype(float)

    def chances(self, strength: Floats) -> Floats:
        """That the first of each pair wins."""
        chances: Floats = (1 + np.tanh((strength[self.first] - strength[self.second]) / 2)) / 2
        return chances

    def _newton(self, games: Floats, wins: Floats) -> tuple[Floats, Floats]:
        n, strength = self.n_systems, np.zeros(self.n_systems)
        for _ in range(MOST_STEPS):
            chances = self.chances(strength)
            excess = wins - games * chances
            slope = self.by_system(excess, -excess)
            met = np.zeros((n, n))
            met[self.first, self.second] = games * chances * (1 - chances)
            met += met.T
            inverse = np.linalg.inv(np.diag(met.sum(1) + RIDGE) - met)
            inverse -= inverse.mean(0)
            step = inverse @ (slope - RIDGE * strength)
            size = float(np.abs(step).max())
            strength += step / max(size, 1)
            if size < 1e-9:
                break
        return strength, inverse


class _Strength(Measure):
    """By maximum likelihood, with a tie as half a win. Totals: each pair's games, then its wins."""

    limits = (-20.0, 20.0)  # the ridge holds it within these
    needs_model = False

    def __init__(self, binding: Binding, battles: _Battles, system: int) -> None:
        super().__init__(BRADLEY_TERRY.name, binding)
        self._battles, self._system = battles, system
        self.n_totals = 2 * len(battles.first)

    def totals(self, tally: Tally) -> Floats:
        pair, weight = self._battles.of_row[tally.rows], self.weight[tally.rows]
        masses = tally.mass, tally.mass * WINS_OF_A[tally.labels.astype(np.intp)]
        sums = [np.bincount(pair, weight * mass.sum(0), self.n_totals // 2) for mass in masses]
        return np.concatenate(sums)

    def contributions(self, rows: Rows, labels: Codes, gradient: Floats) -> Floats:
        of_game, of_win = gradient.reshape(2, -1)[:, self._battles.of_row[rows]]
        values: Floats = (of_game + of_win * WINS_OF_A[labels.astype(np.intp)]) * self.weight[rows]
        return values

    def feasible(self, totals: Floats, known: Floats) -> Floats:
        """Each pair's wins are moved into range only as far as some system's sum needs it."""
        (games, wins), (played, won) = totals.reshape(2, -1), known.reshape(2, -1)
        games = np.maximum(games, played)
        held, by_system = np.clip(wins, won, games - played + won), self._battles.by_system
        fewest, most = by_system(won, played - won), by_system(games - played + won, games - won)
        now, then = by_system(wins, games - wins), by_system(held, games - held)
        beyond = np.abs(now - np.clip(now, fewest, most))
        share = min(float((beyond / np.maximum(np.abs(now - then), 1e-9)).max()), 1)
        return np.append(games, wins + share * (held - wins))

    def formula(self, totals: Array) -> Array:
        value = self._battles.fit(totals.real)[0][self._system]
        if np.iscomplexobj(totals):
            value += 1j * self.gradient(totals.real) @ totals.imag
        return np.asarray(value)

    def gradient(self, totals: Floats) -> Floats:
        """By the implicit function theorem, on the likelihood's equations."""
        battles = self._battles
        strength, inverse = battles.fit(totals)
        of_wins = inverse[self._system, battles.first] - inverse[self._system, battles.second]
        return np.append(-battles.chances(strength) * of_wins, of_wins)
