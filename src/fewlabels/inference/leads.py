"""How far candidates lead each other: many contrasts of one evidence, worked out together.

The lead of one measure over another is linearised as their `Difference` would be, and bounded by
the score test of `uncertainty.py`. Each candidate's effects are found once, for all its pairs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from fewlabels.inference.design import learning_emphasis
from fewlabels.inference.extremes import unreached_totals
from fewlabels.inference.interval import Interval, readings
from fewlabels.inference.sequence import sequential_critical_value
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import bounded_growth, critical_value, margin
from fewlabels.inference.unseen_rows import unseen_totals
from fewlabels.metrics import constants
from fewlabels.metrics.measure import Measure
from fewlabels.questions.numbers import LARGEST_VALUE
from fewlabels.records import Beliefs, Bools, Codes, Floats, Ints, Tally, is_cant_tell, of_rows

BLOCK = 2**21  # candidates times labels times rows
SURPRISE = 0.03  # what a row's worst case counts for beside its believed variance
ROUNDING = 1e-5  # of a lead's terms: effects are single precision, and beliefs half
PAIRS = 2**18  # pairs times labels times rows, which stay in the processor's cache
SCREENING_ROWS = (3000, 24_000)
CLOSE = 5  # sampling errors of a margin: a pair that is this near its verdict gets more rows


@dataclass(frozen=True)
class Candidates:
    names: tuple[str, ...]
    measures: tuple[Measure, ...]
    sign: int  # 1 if the highest is best, -1 if the lowest is


def some_of(rows: Ints, most: int) -> Ints:
    """At random, as a stride might meet only some of the systems."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


class Doubts(NamedTuple):
    """What rows may do to some leads: each is (leads, rows)."""

    mean: Floats  # of a row's effect, under the beliefs
    variance: Floats
    drop: Floats  # from that mean to its effect with the least welcome label

    @property
    def stake(self) -> Floats:
        """A variance that allows for beliefs that are confidently wrong."""
        return self.variance + SURPRISE * np.square(self.drop)


class Tangents:
    """The candidates, linearised at some totals and signed so that more is better."""

    def __init__(self, candidates: Candidates, totals: list[Floats], known: Tally) -> None:
        self.measures = candidates.measures
        pairs = zip(self.measures, totals, strict=True)
        self.gradients = [candidates.sign * measure.gradient(own) for measure, own in pairs]
        self._error = self.measures[0].surprising_error(known)
        self._models = list({id(measure.outputs): measure for measure in self.measures}.values())
        self._surprises = cache(lambda number: self._models[number].surprises(known))
        models = [measure.outputs for measure in self._models]
        self._by_rank = self.measures[0].label_type.labels_by_rank(models)

    def effects(self, rows: Ints, labels: Codes) -> Floats:
        """(candidates, labels, rows)."""
        effects = np.empty((len(self.measures), len(labels), len(rows)), np.float32)
        for own, measure, gradient in zip(effects, self.measures, self.gradients, strict=True):
            own[:] = measure.contributions(rows, labels, gradient)
        return effects

    def blocks(self, rows: Ints) -> Iterator[Ints]:
        step = max(BLOCK // (16 * len(self.measures)), 1)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def stakes(self, rows: Ints, beliefs: Beliefs, first: int, rivals: Ints) -> Floats:
        """(rivals, rows): see `Doubts.stake`."""
        parts = [self.at(some, beliefs).doubts(first, rivals).stake for some in self.blocks(rows)]
        return np.hstack([np.zeros((len(rivals), 0), np.float32), *parts])

    def at(self, rows: Ints, beliefs: Beliefs) -> RowEffects:
        labels, chances = beliefs.labels_of(rows), of_rows(beliefs.probability, rows)
        chances /= np.maximum(chances.sum(0), 1e-30)
        believed = self.effects(rows, labels)
        if labels.shape == (self.measures[0].n_classes, 1) and labels.size and labels.min() >= 0:
            return RowEffects(believed, chances, believed)
        extreme = self.effects(rows, self._extreme_labels(rows))
        if not len(labels):
            believed, chances = extreme, np.full(extreme.shape[1:], 1 / extreme.shape[1], "f4")
        said = None
        if self.measures[0].is_opaque and self._error:  # there are too many errors to try
            said = np.array([measure.outputs.prediction[rows] for measure in self.measures])
        return RowEffects(believed, chances, extreme, said)

    def _extreme_labels(self, rows: Ints) -> Codes:
        """For each row, some among which are the best and the worst for any lead."""
        first, said = self._models[0], [one.outputs.prediction[rows] for one in self._models]
        contested = first.label_type.contested_labels(said, self._error, first.direction < 0)
        if contested is None:
            own = [self._surprises(k)[:, rows] for k in range(len(said))]
            return np.vstack([*own, *(labels[rows] for labels in self._by_rank)])
        labels = np.sort(np.vstack([self._surprises(0)[:, rows], *contested]), 0)
        is_repeat = np.diff(labels, axis=0, prepend=np.nan) == 0
        firsts = np.argsort(is_repeat, 0, kind="stable")[: (~is_repeat).sum(0).max()]
        return np.take_along_axis(labels, firsts, 0)


class RowEffects(NamedTuple):
    believed: Floats  # (candidates, labels, rows)
    chances: Floats  # (labels, rows)
    extreme: Floats  # (candidates, other labels, rows)
    # (candidates, rows), if some label may be the worst for one and the best for any that differs.
    said: Codes | None = None

    def in_turns(self, firsts: Ints, rivals: Ints) -> Iterator[tuple[slice, Doubts]]:
        step = max(PAIRS // max(self.chances.size, 1), 1)
        for start in range(0, len(firsts), step):
            yield (pairs := slice(start, start + step)), self.doubts(firsts[pairs], rivals[pairs])

    def doubts(self, first: Ints | int, rivals: Ints) -> Doubts:
        effects = self.believed[rivals]
        np.subtract(self.believed[first], effects, out=effects)
        is_shared = self.extreme is self.believed
        worst = (effects if is_shared else self.extreme[first] - self.extreme[rivals]).min(1)
        if self.said is not None:
            apart = self.extreme[first].min(-2) - self.extreme[rivals].max(1)
            worst = np.where(self.said[first] == self.said[rivals], worst, apart)
        mean = np.einsum("ksn,sn->kn", effects, self.chances)
        effects -= mean[:, None]
        variance = np.einsum("ksn,sn->kn", np.square(effects, out=effects), self.chances)
        drop = mean - worst
        return Doubts(mean, variance, drop * (drop > ROUNDING * np.abs(worst)))


class Leads(NamedTuple):
    """Each has an entry for each pair."""

    value: Floats
    variance: Floats
    stake: Floats  # the variance by `Doubts.stake`
    growth: Floats  # of that variance, for each unit that the truth is lower
    surprise: Floats  # what one more unwelcome answer would have done
    slack: Floats  # for rows and classes that sampling error does not speak for
    least: Floats  # whatever the rows without a label hold
    is_exact: Floats  # 1 where no such row matters, so that `least` is the lead
    time: Floats  # what the rounds are worth, in labels of the first
    last_step: Floats  # the last round's part of that
    blur: Floats  # the relative error of `stake`, if the sums over the pool are from a sample

    def critical(self, alpha: float, is_open_ended: bool = False) -> Floats:
        """The standard errors that each lead's error ever exceeds with a chance below `alpha`."""
        times = zip(np.maximum(self.time, 1), self.last_step * (not is_open_ended), strict=True)
        return np.array([sequential_critical_value(*own, alpha) for own in times])

    def margin(self, critical: Floats | float, alpha: float) -> Floats:
        """Poisson's bound holds at all times as it is, so `alpha` is not that of `critical`."""
        return margin(critical, alpha, self.variance, self.growth, self.surprise) + self.slack

    def low(self, critical: Floats | float, alpha: float) -> Floats:
        sampled = np.fmax(self.value - self.margin(critical, alpha), self.least)
        return np.where(self.is_exact, self.least, sampled)


class _Sums(NamedTuple):
    """Over rows, for some pairs: (pairs, rounds), or (pairs, 1)."""

    stake: Floats
    implied: Floats  # each round's variance, by the beliefs
    growth: Floats
    drop: Floats  # of the pool's rows that have no label
    believed: Floats  # their effect
    frame: Floats  # the variance of the frame as a sample of the pool
    frame_growth: Floats
    squares: Floats  # the sampling variance of the stake in all rounds


class Standings:
    """The candidates' values on some evidence, which must have a round with answers or a census.

    With `most_rows`, sums over the pool are taken on a sample: that will do to aim by.
    """

    def __init__(
        self, evidence: Evidence, candidates: Candidates, most_rows: int | None = None
    ) -> None:
        self._rows, self._most_rows = np.flatnonzero(evidence.d), most_rows
        self.evidence, self.candidates = evidence, candidates
        measures, sign = candidates.measures, candidates.sign
        self._known = [measure.totals(evidence.known) for measure in measures]
        self._unbiased = [measure.sum(evidence.tallies) for measure in measures]
        self._totals, values = [], []
        for measure, known, unbiased in zip(measures, self._known, self._unbiased, strict=True):
            totals, tangent, plain = readings(evidence, measure, known, unbiased)
            self._totals.append(totals)
            values.append(tangent if len(evidence.beliefs.labels) else plain)
        self.values = sign * np.array(values)
        self._is_paired = measures[0].outputs is not measures[-1].outputs  # models, not systems
        self.tangents = Tangents(candidates, self._totals, evidence.known)

    def leads(
        self, firsts: Ints, seconds: Ints, doubted: Ints | None = None, sample: Floats | None = None
    ) -> Leads:
        """Of each of `firsts` over its second. The `doubted` rows, whose answer is "can't tell",
        count at their worst. `sample` is how many rows each stands for in sums over the frame.
        """
        if sample is None:
            rows = some_of(self._rows, self._most_rows or len(self._rows))
            sample = np.bincount(rows) * (len(self._rows) / len(rows))
        sums, rows = self._sums(firsts, seconds, sample), self._rounds.rows
        is_doubted = np.isin(rows, rows[:0] if doubted is None else doubted)
        leads = np.empty((len(Leads._fields), len(firsts)))
        effects = self.tangents.at(rows, self.evidence.beliefs)
        for pairs, doubts in effects.in_turns(firsts, seconds):
            own, first, second = _Sums(*(x[pairs] for x in sums)), firsts[pairs], seconds[pairs]
            seen = self._seen[first] - self._seen[second]
            worst = np.where(is_doubted, doubts.mean - doubts.drop, seen)
            leads[:, pairs] = self._leads(first, second, own, doubts, worst, worst - seen)
        return Leads(*leads)

    def lows(
        self, firsts: Ints, seconds: Ints, doubted: Ints, alpha: float, tie: float
    ) -> tuple[Floats, Bools]:
        """The leads' lower bounds, and which are exact. A sample of the rows shows most bounds to
        be far from a `tie`, and is all that those rest on.
        """
        critical, close = critical_value(1 - 2 * alpha), np.arange(len(firsts))
        lows, is_exact = np.zeros(len(firsts)), np.zeros(len(firsts), bool)
        is_crowd = len(firsts) > 5 * len(self.values)
        sizes = [size for size in SCREENING_ROWS if is_crowd and 4 * size < len(self._rows)]
        for sample in (*map(self._sample, sizes), None):
            leads = self.leads(firsts[close], seconds[close], doubted, sample)
            lows[close], is_exact[close] = leads.low(critical, alpha), leads.is_exact > 0
            reach = leads.margin(critical, alpha)
            is_far = np.abs(leads.value - reach) > tie + CLOSE * reach * leads.blur / 2
            close = close[~(is_far & (leads.blur < 1 / CLOSE) & (leads.least < -reach))]
        return lows, is_exact

    def _sample(self, size: int) -> Floats:
        """Poisson's, half of it by `_prominence`, so that it misses no row that matters much."""
        is_inside, shares = self.evidence.d > 0, self._prominence
        chance = size / 2 * (is_inside / len(self._rows) + shares / (shares.sum() or 1))
        is_drawn = np.random.default_rng(0).random(len(chance)) < chance
        weights: Floats = is_drawn / np.clip(chance, 1e-300, 1)
        return weights

    @cached_property
    def _prominence(self) -> Floats:
        """The largest share that each row has of what all could do to a candidate's variance."""
        evidence, shares = self.evidence, np.zeros(len(self.evidence.d))
        blocks = (self.tangents.at(r, evidence.beliefs) for r in self.tangents.blocks(self._rows))
        exposure = (evidence.exposure + evidence.d * self._rounds.excess)[self._rows]
        largest = np.zeros(len(exposure))
        reaches: Iterable[Floats] = (one.weight[self._rows] for one in self.candidates.measures)
        if not self.candidates.measures[0].is_share:  # any row moves a share by its weight
            reaches = np.hstack([np.ptp(block.extreme, axis=1) for block in blocks])
        for reach in reaches:
            harm = exposure * reach * reach
            np.maximum(largest, harm / (harm.sum() or 1), out=largest)
        shares[self._rows] = largest
        return shares

    def covariance(self) -> Floats:
        """Of the values, as the answers show it."""
        draws = self.evidence.draws
        residuals = self._seen[:, self._rounds.place] - self._expected
        residuals *= draws.factor * draws.weight * np.sqrt(draws.unsampled)
        return residuals @ residuals.T

    @cached_property
    def _rounds(self) -> _Rounds:
        return _Rounds(self.evidence)

    @cached_property
    def _seen(self) -> Floats:
        """(candidates, answered rows): each answer's effect, and none for "can't tell"."""
        rows = self._rounds.rows
        labels = self.evidence.values[rows]
        seen, usable = np.zeros((len(self.values), len(rows))), ~is_cant_tell(labels)
        seen[:, usable] = self.tangents.effects(rows[usable], labels[None, usable])[:, 0]
        return seen

    @cached_property
    def _expected(self) -> Floats:
        """(candidates, draws): the effect that each draw's round believed in."""
        rows, beliefs = self.evidence.draws.rows, self.evidence.draws.beliefs
        effects = self.tangents.effects(rows, beliefs.labels)
        return np.asarray((effects * beliefs.probability).sum(1), np.float64)

    def _sums(self, firsts: Ints, seconds: Ints, sample: Floats) -> _Sums:
        evidence, rounds = self.evidence, self._rounds
        shapes = [len(evidence.steps)] * 3 + [1] * 5
        sums = _Sums(*(np.zeros((len(seconds), width)) for width in shapes))
        unknown = evidence.unlabeled[0]
        for rows in self.tangents.blocks(np.flatnonzero(sample)) if len(firsts) else ():
            effects, odds = self.tangents.at(rows, evidence.beliefs), rounds.odds(rows)
            left, d = ((x[rows] * sample[rows])[:, None] for x in (unknown, evidence.d))
            exposure, open_, excess = d * odds, left * odds, rounds.excess[rows, None]
            squared = (np.square(exposure.sum(1)) * (1 - 1 / sample[rows]))[:, None]
            for pairs, doubts in effects.in_turns(firsts, seconds):
                mean, variance, drop = (part.astype(np.float64) for part in doubts)
                harm = np.maximum(np.square(drop) - variance, 0)
                stake = Doubts(mean, variance, drop).stake
                parts = (
                    stake @ exposure,
                    variance @ exposure,
                    harm @ open_,
                    drop @ left,
                    mean @ left,
                    (variance + np.square(mean)) @ (d * excess) if excess.any() else 0,
                    harm @ (left * excess),
                    np.square(stake) @ squared if squared.any() else 0,
                )
                for total, part in zip(sums, parts, strict=True):
                    total[pairs] += part
        return sums

    @cached_property
    def _believed(self) -> Floats:
        """(candidates, rounds): each round's beliefs about the rows that it did not know."""
        evidence, believed = self.evidence, np.zeros((len(self.values), len(self.evidence.steps)))
        every = [evidence.history.beliefs(step.round) for step in evidence.steps]
        for rows in self.tangents.blocks(self._rows):
            before: Codes = np.zeros(0)
            effects: Floats = np.zeros(0)
            for number, beliefs in enumerate(every):
                if not np.array_equal(labels := beliefs.labels_of(rows), before):
                    before, effects = labels, self.tangents.effects(rows, labels)
                mass = of_rows(beliefs.probability, rows) * self._rounds.open_mass(number, rows)
                believed[:, number] += effects.reshape(len(effects), -1) @ mass.astype("f4").ravel()
        return believed

    def _leads(
        self, first: Ints, rivals: Ints, sums: _Sums, doubts: Doubts, seen: Floats, harm: Floats
    ) -> Leads:
        """`doubts` and `seen` are of the answered rows, and `harm` what the doubted ones do."""
        evidence, rounds, draws = self.evidence, self._rounds, self.evidence.draws
        expected = self._expected[first] - self._expected[rivals]
        residuals = (seen[:, rounds.place] - expected) * draws.factor
        offset = self._offsets[first] - self._offsets[rivals]
        weights = np.tile(evidence.weights, (len(rivals), 1))
        if rounds.are_alike:
            # A round that hardly looked at a pair would only add noise to it. Its chances were
            # fixed before its draw, so weights that go by them leave the sum a martingale.
            weights = rounds.learning / (sums.stake + 1e-9 * sums.stake[:, :1] + 1e-300)
            weights /= weights.sum(1, keepdims=True)
        by_draw = weights[:, draws.step] * residuals
        if rounds.are_alike and len(self._rows) <= (self._most_rows or len(self._rows)):
            by_round = self._believed[first] - self._believed[rivals] + seen @ rounds.known_mass
            value = offset + (weights * by_round).sum(1) + by_draw.sum(1)
        else:
            value = self.values[first] - self.values[rivals]
            value = value + harm @ evidence.answer_mass[rounds.rows]

        effects = draws.unsampled * by_draw
        observed, third = (effects * by_draw).sum(1), (np.square(effects) * by_draw).sum(1)
        # As `uncertainty._steadied`: beliefs may raise the observed variance, but never lower it.
        # With none, even odds stand in for models' disputed rows, as in `surprises.disputes`.
        is_even = self._is_paired and self.candidates.measures[0].is_bounded
        implied = (weights**2 * sums.implied).sum(1) * bool(len(evidence.beliefs.labels) or is_even)
        reach = np.square(weights[:, draws.step] * draws.factor) * draws.unsampled
        reached = (reach * doubts.variance[:, rounds.place]).sum(1)
        n_telling = np.count_nonzero(doubts.stake[:, rounds.place], axis=1)
        luck = constants.BELIEF_LABELS / (n_telling + constants.BELIEF_LABELS)
        variance = observed + np.maximum(implied - reached, luck * (implied - observed)).clip(0)
        excess = evidence.answer_mass[rounds.rows] * rounds.excess[rounds.rows]
        variance += np.maximum(sums.frame[:, 0], np.square(seen) @ excess)

        drop = sums.drop[:, 0]
        growth = (weights**2 * sums.growth).sum(1) + sums.frame_growth[:, 0]
        surprise = np.minimum(growth / np.maximum(drop, 1e-300), drop / 2)
        skew = -third / np.maximum(observed, 1e-300)
        growth = bounded_growth(np.maximum(skew, 0) if self._is_paired else skew, surprise)

        slack = self._slack(first, rivals)
        is_whole = evidence.frame.is_whole_pool
        is_exact = is_whole & (drop == 0) & (slack == 0)
        known = seen @ evidence.answered[rounds.rows]
        least = offset + known + sums.believed[:, 0] - drop - slack
        if not (is_whole and self.is_linear):  # a tangent says little of the far extremes
            least = np.where(is_exact, least, -np.inf)
        steps = weights**2 * sums.stake / rounds.learning
        stake = steps @ rounds.learning
        steps *= rounds.first_size / np.maximum(steps[:, :1], 1e-300)
        time, last_step = steps.sum(1), steps[:, -1:].sum(1)
        if evidence.frame.part is not None:  # the first round may have had no stake in a pair
            time, last_step = np.maximum(n_telling, 1.0), np.zeros(len(rivals))
        blur = np.sqrt(sums.squares[:, 0] + 1e-300) / (sums.stake.sum(1) + 1e-300)
        return Leads(
            value, variance, stake, growth, surprise, slack, least, is_exact, time, last_step, blur
        )

    @cached_property
    def is_linear(self) -> bool:
        """Whether each is a mean over rows."""
        return all(measure.is_linear for measure in self.candidates.measures)

    @cached_property
    def _offsets(self) -> Floats:
        """Each tangent's value where all totals are 0."""
        measures = self.candidates.measures
        through = zip(measures, self._unbiased, self._totals, self.tangents.gradients, strict=True)
        rises = [g @ (plain if m.has_thin_ratios else at) for m, plain, at, g in through]
        offsets: Floats = self.values - rises
        return offsets

    def _slack(self, first: Ints, rivals: Ints) -> Floats:
        rows_down, rows_up, down, up = self._unseen.T
        shared = np.minimum(down[first], down[rivals])  # a class that both lack lowers both
        of_classes = down[first] + up[rivals] - shared * self._is_paired
        slack: Floats = rows_down[first] + rows_up[rivals] + of_classes
        return slack

    @cached_property
    def _unseen(self) -> Floats:
        """For each candidate, down and up: by rows that the frame may lack, and then by classes."""
        found, evidence = [], self.evidence
        each = zip(self.candidates.measures, self._totals, self._known, self._unbiased, strict=True)
        for measure, totals, known, unbiased in each:
            value = measure.value(totals)
            unreached = unreached_totals(evidence, measure)
            ends = [measure.value(totals + x) for x in unseen_totals(evidence, measure) + unreached]
            if unreached and not measure.is_bounded:
                ends += [value - LARGEST_VALUE, value + LARGEST_VALUE]
            if type(measure).own_ends is not Measure.own_ends:  # no tangent speaks for it
                ends += Interval.of(evidence, measure, measure.limits).sampling_ends(4.0)
            moves = np.nan_to_num(np.array([value, *ends]) - value)
            sides = (-moves.min(), moves.max()), measure.ratio_bias(totals, known, unbiased)
            found.append([x for side in sides for x in side[:: self.candidates.sign]])
        return np.array(found)


class _Rounds:
    """What each round knew."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, steps, history = evidence, evidence.steps, evidence.history
        self._open = np.ones((len(steps), len(evidence.d)), bool)
        for own, step in zip(self._open, steps, strict=True):
            own[step.round.answered_before] = False
        self._d = [history.frames[step.round.frame].d for step in steps]
        self.rows = np.flatnonzero((evidence.answered | ~self._open.all(0)) & (evidence.d > 0))
        self.known_mass = (~self._open[:, self.rows] * evidence.d[self.rows]).T
        self.place = np.searchsorted(self.rows, evidence.draws.rows)
        self.first_size = sum(len(step.rows) for step in steps[:1])
        self.learning = np.array([learning_emphasis(len(s.round.answered_before)) for s in steps])
        # The variance, over `d`, of the frame as a sample of the pool and of a judge's rows.
        self.excess = np.maximum(evidence.d - 1, 0) + evidence.judged.excess / evidence.d.clip(1e-9)
        # Whether each round by itself estimates the same total, with an error of its own.
        self.are_alike = (
            bool(evidence.weights.any())
            and evidence.judged.phase is None
            and evidence.frame.part is None
            and all(np.array_equal(d, evidence.frame.d) for d in self._d)
        )

    def open_mass(self, number: int, rows: Ints) -> Floats:
        mass: Floats = self._d[number][rows] * self._open[number, rows]
        return mass

    def odds(self, rows: Ints) -> Floats:
        """(rows, rounds): `d * (1 - pi) / pi`, or 0 for a row that the round knew."""
        odds, evidence = np.zeros((len(rows), len(self._d))), self._evidence
        for number, step in enumerate(evidence.steps):
            fit = evidence.history.fit(step.round.fit)
            chance = np.clip(step.round.scale * fit.weights[rows].astype(np.float64), 1e-100, 1)
            chance *= step.round.kept * len(step.rows) / len(step.round.rows)
            odds[:, number] = self.open_mass(number, rows) * (1 / chance - 1)
            odds[:, number] *= 1 if fit.phase is None else fit.phase.weight[rows] ** 2
            if evidence.frame.part is not None:
                own = evidence.part_weights[number] / (evidence.weights[number] or 1)
                odds[:, number] *= own[evidence.frame.part[rows]] ** 2
        return odds
