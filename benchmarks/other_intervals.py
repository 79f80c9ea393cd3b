"""Published intervals that could stand in for ours. Each takes ours, for its value and tangent."""

import numpy as np
from scipy import optimize, special, stats

from fewlabels.inference.surprises import working_beliefs
from fewlabels.metrics.measure import ALL

CRITICAL, TAILS, DRAWS = 1.959964, (0.025, 0.975), 1000
UNFORESEEN = 0.05  # of the beliefs goes evenly to a row's extreme labels


def residuals(interval):
    evidence, measure, draws = interval.evidence, interval.measure, interval.evidence.draws
    own = draws.residuals(measure, interval.gradient, evidence.values)
    return (draws.weight * own * np.sqrt(draws.unsampled))[measure.weight[draws.rows] > 0]


def variance(interval):
    return np.sum(residuals(interval) ** 2) + interval.uncertainty.frame


def wald(interval):
    margin = CRITICAL * np.sqrt(variance(interval))
    return interval.value - margin, interval.value + margin


def korn_graubard(interval):
    """Clopper and Pearson's at the effective sample size (Korn and Graubard 1998)."""
    lowest, highest = interval.measure.limits
    if not np.isfinite(highest - lowest):
        return wald(interval)
    share, spread = (interval.value - lowest) / (highest - lowest), variance(interval)
    n = max(len(residuals(interval)), 1)
    if 0 < share < 1 and spread > 0:
        n = share * (1 - share) / spread * (highest - lowest) ** 2
    hits, misses = n * share, n * (1 - share)
    ends = stats.beta.ppf(TAILS, [hits, hits + 1], [misses + 1, misses])
    return lowest + (highest - lowest) * np.where(np.isnan(ends), [0, 1], ends)


def effects(interval):
    """Those of each row's believed labels, their probabilities, and those of its extreme labels."""
    evidence, measure = interval.evidence, interval.measure
    beliefs = working_beliefs(evidence, measure)
    believed = measure.contributions(ALL, beliefs.labels, interval.gradient)
    extreme = measure.contributions(ALL, measure.surprises(evidence.known), interval.gradient)
    return believed, beliefs.probability, np.stack([extreme.min(0), extreme.max(0)])


def tilted(interval):
    """A score test, whose variance at each value is that of the beliefs tilted to have it."""
    evidence, (believed, chances, extreme) = interval.evidence, effects(interval)
    mean = (believed * chances).sum(0) if len(evidence.beliefs.labels) else 0
    values = np.vstack([believed, extreme]) - mean
    chances = np.vstack([(1 - UNFORESEEN) * chances, np.full(extreme.shape, UNFORESEEN / 2)])
    scale = np.ptp(values, axis=0).max() or 1

    def moments(tilt):
        shares = special.softmax(np.log(chances + 1e-300) + tilt * values / scale, axis=0)
        first, second = ((shares * values**power).sum(0) for power in (1, 2))
        return np.array([evidence.unknown @ first, evidence.exposure @ second])

    def root(function, near, far):
        is_between = function(near) * function(far) < 0
        return optimize.brentq(function, near, far, xtol=0.01) if is_between else far

    observed = evidence.unknown @ np.broadcast_to(mean, values[0].shape)
    target = interval.gradient @ (interval.measure.sum(evidence.tallies) - interval.known)
    side = 30 if target > moments(0)[0] + observed else -30
    centre = root(lambda tilt: moments(tilt)[0] + observed - target, 0, side)
    start, spread = moments(centre), variance(interval)

    def excess(tilt):
        shift, more = moments(tilt) - start
        return shift**2 - CRITICAL**2 * max(spread + more, 0) - 1e-30

    return [interval.value + moments(root(excess, centre, far))[0] - start[0] for far in (-60, 60)]


def bayesian_bootstrap(interval):
    """Rubin's (1981), of the residuals, with one adverse made-up row for each end."""
    evidence, (believed, chances, extreme) = interval.evidence, effects(interval)
    found, rng = residuals(interval), np.random.default_rng(0)
    steps = extreme - (believed * chances).sum(0)
    mass = np.abs(steps) * evidence.unknown
    adverse = (mass * steps) @ evidence.leverage / np.maximum(mass.sum(1), 1e-300)
    weights = rng.dirichlet(np.ones(len(found) + 1), DRAWS) * len(found)
    frame = np.sqrt(interval.uncertainty.frame) * rng.normal(size=DRAWS)
    draws = (weights @ np.append(found, row) - found.sum() + frame for row in adverse)
    return [interval.value + np.quantile(d, tail) for d, tail in zip(draws, TAILS, strict=True)]


OTHERS = {
    "Wald": wald,
    "Korn-Graubard": korn_graubard,
    "tilted score": tilted,
    "Bayesian bootstrap": bayesian_bootstrap,
}
