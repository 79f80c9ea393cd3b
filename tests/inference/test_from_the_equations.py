"""The interval, coded from docs/interval.md and the two exports alone, has the study's ends."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import norm

import fewlabels as fl

SURPRISE_SHARE, BELIEF_LABELS, LONGER_TAIL = 0.2, 6, 2
ALPHA = 0.05
C = norm.ppf(1 - ALPHA / 2)


def mean_of(value, finish=lambda mean: mean, **more):
    return {"adds": lambda y, p: (1, value(y, p)), "f": lambda t: finish(t[1] / t[0]), **more}


def of_counts(f, **more):
    return {
        "adds": lambda y, p: (1, y * p, (1 - y) * p, y * (1 - p)),
        "f": lambda t: f(*t[1:]),
        **more,
    }


METRICS = {
    "accuracy": mean_of(lambda y, p: y == p),
    "mean": mean_of(lambda y, p: y, scale=(1, 5)),
    "mae": mean_of(lambda y, p: abs(y - p), power=1),
    "rmse": mean_of(lambda y, p: (y - p) ** 2, np.sqrt, power=2),
    "precision": of_counts(
        lambda tp, fp, fn: tp / (tp + fp), about=lambda row: row["prediction"] == 1
    ),
    "recall": of_counts(lambda tp, fp, fn: tp / (tp + fn)),
    "f1": of_counts(lambda tp, fp, fn: 2 * tp / (2 * tp + fp + fn)),
}


def column(rows, name):
    return np.array([row[name] for row in rows])


def interval(draws, frame, adds, f, about=lambda row: True, power=0, scale=None, region=None):
    """The value and the two ends. The names are the page's symbols."""
    size = len(adds(0, 0))

    def z(row, label):
        if label is None or region not in (None, row["region"]):
            return np.zeros(size)
        return row["weight"] * np.array(adds(label, row.get("prediction")), float)

    def unpack(rows, lists, key="probability"):
        """Each row's numbers, and the z of the labels that they go with, padded with 0."""
        numbers = np.zeros((len(rows), max(map(len, lists))))
        zs = np.zeros((*numbers.shape, size))
        for i, parts in enumerate(lists):
            for at, part in enumerate(parts):
                numbers[i, at], zs[i, at] = part[key], z(rows[i], part["label"])
        return numbers, zs

    def mean(numbers, zs):
        return np.einsum("is,isk->ik", numbers, zs)

    def square(numbers, zs, centre):
        return (numbers * (zs @ slope - centre[:, None]) ** 2).sum(1)

    # Notation
    d, L, answered = (column(frame, name) for name in ("stands_for", "leverage", "answered"))
    known = np.array([z(row, row["label"]) for row in frame])
    M = unpack(frame, [row["counts_as"] for row in frame], "rows")
    K = known.sum(0)
    T = np.maximum(mean(*M).sum(0), K)
    slope = np.array([f(T + 1e-20j * step).imag / 1e-20 for step in np.eye(size)])
    b = unpack(frame, [row["belief"] for row in frame])
    B = BELIEF_LABELS * b[0].any()
    m = mean(*b) @ slope
    v = square(*b, m)

    draws = [draw for draw in draws if draw["counted"]]
    j = np.searchsorted(column(frame, "id"), column(draws, "id"))
    t, k, w, order = (
        column(draws, key) for key in ("round", "round_size", "round_weight", "order")
    )
    done = np.bincount(t)[t] / k
    p = column(draws, "probability") * done
    counts = np.array([about(row) and region in (None, row["region"]) for row in frame])
    n, N = counts[j].sum(), d[counts].sum()

    # 1. The variance
    subtracted = mean(*unpack([frame[i] for i in j], [draw["belief"] for draw in draws]))
    R = (w * d[j] / p)[:, None] * (known[j] - subtracted)
    r = (R @ slope).round(14)  # with no error seen, it is 0
    s, e = r * np.sqrt(1 - p), r * (1 - p)
    V_obs = 0
    for own in (t == each for each in np.unique(t)):
        D = plain = s[own] @ s[own]
        if order[own][0] is not None:
            _, group, n_g = np.unique(order[own], return_inverse=True, return_counts=True)
            s_g = np.bincount(group, s[own]) / n_g
            D = (1 + 1 / n_g[group]) @ (s[own] - s_g[group]) ** 2
            D += np.sum(np.diff(s_g, prepend=0, append=0) ** 2) / 2
        V_obs += done[own][0] * D + (1 - done[own][0]) * plain
    V_all = np.sum(d * L * v)
    V_reached = np.sum(w**2 * (1 - p) * (d[j] / p) ** 2 * v[j])
    V = V_obs + max(V_all - V_reached, (V_all - V_obs) * B / (n + B), 0)
    _, stratum, n_h = np.unique(column(frame, "stratum"), return_inverse=True, return_counts=True)
    best = np.where(answered, known @ slope, m)
    m_h = (np.bincount(stratum, best) / n_h)[stratum]
    q = (d - 1) * (n_h / np.maximum(n_h - 1, 1))[stratum]
    V += max(np.sum(q * d * (v + (best - m_h) ** 2)), q @ square(*M, m_h))
    z_best = np.where(answered[:, None], known, mean(*b))
    z_h = np.array([z_best[stratum == h].mean(0) for h in range(len(n_h))])[stratum]
    drift = (np.bincount(t, r) / (np.bincount(t) + BELIEF_LABELS))[t] * bool(B)
    R = np.vstack([R, d[:, None] * (z_best - z_h)])
    r_less, r = (np.append(own, d * (best - m_h)) for own in (r - drift, r))
    e_less, e = (np.append(own, q * (best - m_h)) for own in (e - drift * (1 - p), e))

    # 2. How the variance grows
    surprises = np.array([[z(row, label) for label in row["surprises"]] for row in frame])
    if not B:
        right = [row["label"] == row["surprises"][0] for row in frame if row["label"] is not None]
        chance = (sum(right) + 0.5) / (len(right) + 1)
        b = np.tile([chance, 1 - chance], (len(frame), 1)), surprises[:, :2]
    if scale:
        believed = d @ mean(*b)
        shift = T[1] / T[0] - believed[1] / believed[0]
        b = b[0], np.stack([b[1][..., 0], np.clip(b[1][..., 1] + shift, *scale)], axis=-1)
    unlabeled, lever = d - answered, L * ~answered + d - 1

    def extreme(sign):
        return surprises[np.arange(len(frame)), np.argmax(sign * surprises @ slope, axis=1)]

    def margin(sign):
        skews = [(e**2 @ r) / (e @ r or np.inf), (e_less**2 @ r_less) / (e_less @ r_less or np.inf)]
        g_seen = 0.75 * max(sign * skew for skew in skews)
        by_seen = sign * (e @ R) / (e @ r or np.inf)
        growths, g_surprise, by_surprise = [g_seen], 0, by_seen
        ahead, room = K + unlabeled @ mean(*b) - T, unlabeled @ (mean(*b) - extreme(-sign))
        pull = 0 if power else np.clip((ahead @ slope) / (room @ slope), 0, 1)
        pulled = b[0], b[1] + pull * (extreme(-sign) - mean(*b))[:, None]
        o = mean(*pulled) @ slope * bool(B)
        h = sign * (extreme(sign) - mean(*pulled)) @ slope
        A = unlabeled * (h > 1e-6 * np.abs(surprises @ slope).max())
        if (H := A @ h) and not power:
            added = (extreme(sign) @ slope - o) ** 2 - square(*pulled, o)
            g_surprise = min(A * lever @ added / H, H / 2)
            by_surprise = A @ (extreme(sign) - mean(*pulled)) / H
            growths.append(g_surprise)
        if power and sign > 0:
            growths.append(LONGER_TAIL * power * (max(e.max(), 0) - max(-e.min(), 0)))
        g = g_seen + SURPRISE_SHARE * (max(growths) - g_seen)
        if power:
            g = (g_seen / 0.75 + max(g_seen / 0.75, *growths[1:], 0)) / 2

        # 3. The margin
        tau = 1 / N - 1 / n if power else 1 / (n + B) - 1 / (N + B)
        a = 1 + C**2 * tau
        x = (C**2 * g / 2 + np.sqrt(C**4 * g**2 / 4 + a * C**2 * V)) / a
        x = max(x, -np.log(ALPHA) * g_surprise)

        # 4. The ends
        x_seen = min((1 - SURPRISE_SHARE) * x, C * np.sqrt(V_obs))
        move = x_seen * by_seen + (x - x_seen) * by_surprise

        def reach(move):
            raised = np.maximum(T + move, K)
            return sign * (f(raised) - f(T) + slope @ (T + move - raised))

        while reach(move / 2) > reach(move):
            move = move / 2
        return max(reach(move), min(x, np.sqrt(V)))

    if power:
        limits = [f(np.add(K, [unlabeled @ column(frame, "weight"), 0])), np.inf]
    else:
        limits = [f(K + unlabeled @ extreme(sign)) for sign in (-1, 1)]
    theta = np.clip(f(T), *limits)
    return np.clip([theta, theta - margin(-1), theta + margin(1)], *limits)


def two_classes(rng, rows=600, sharp=0.5):
    score = rng.beta(sharp, sharp, rows)
    pool = {"prediction": (score > 0.5).astype(int), "score": score}
    return pool, (rng.random(rows) < score).astype(int), {}


def accurate(rng):
    return two_classes(rng, sharp=0.015)


def flawless(rng):
    pool, _, options = two_classes(rng)
    return pool, pool["prediction"], options


def several_classes(rng, rows=600):
    prediction, score = rng.integers(4, size=rows), rng.uniform(0.5, 1, rows)
    labels = np.where(rng.random(rows) < score, prediction, rng.integers(4, size=rows))
    return {"prediction": prediction, "score": score}, labels, {}


def weighted(rng):
    pool, labels, _ = two_classes(rng)
    return {**pool, "w": rng.lognormal(size=len(labels))}, labels, {"weight": "w"}


def unclear(rng):
    pool, labels, _ = two_classes(rng)
    return pool, np.where(rng.random(len(labels)) < 0.1, "?", labels.astype(object)), {}


def sampled(rng):
    pool, labels, _ = two_classes(rng, rows=10_000)
    return pool, labels, {"frame_size": 1000}


def sampled_numbers(rng):
    return *numbers(rng, rows=10_000)[:2], {"frame_size": 120}


def ratings(rng, rows=600):
    quality = rng.normal(3.5, 1, rows)
    verdict, labels = np.clip(np.rint(quality + rng.normal(0, 0.5, (2, rows))), 1, 5)
    return {"verdict": verdict}, labels, {"judge": "verdict", "scale": (1, 5)}


def numbers(rng, rows=600):
    prediction = rng.lognormal(size=rows)
    return {"prediction": prediction}, prediction * rng.lognormal(0, 0.3, rows), {}


def labeled(make, metric, method, last=30):
    rng = np.random.default_rng(0)
    pool, labels, options = make(rng)
    pool = pa.table({**pool, "region": rng.choice(["north", "south", "west"], len(labels))})
    study = fl.create_study(
        None, pool, metric=metric, method=method, keep=["region"], rng=0, **options
    )
    for answers in (30, 30, last):
        ids = study.ask(30)["id"].to_pylist()[:answers]
        study.tell(ids, labels[ids].tolist())
    return study, study.export().to_pylist(), study.export(frame=True).to_pylist()


@pytest.mark.parametrize("method", ["auto", "random"])
@pytest.mark.parametrize(
    ("make", "metric", "last"),
    [
        (two_classes, "accuracy", 30),
        (two_classes, "accuracy", 13),
        (several_classes, "accuracy", 30),
        (accurate, "accuracy", 30),
        (flawless, "accuracy", 30),
        (weighted, "accuracy", 30),
        (unclear, "accuracy", 30),
        (sampled, "accuracy", 30),
        (two_classes, "f1", 30),
        (two_classes, "precision", 30),
        (two_classes, "recall", 30),
        (ratings, "mean", 30),
        (numbers, "mae", 30),
        (numbers, "rmse", 30),
        (sampled_numbers, "mae", 30),
    ],
)
def test_the_page_gives_the_studys_ends(make, metric, last, method):
    study, draws, frame = labeled(make, metric, method, last)
    got = study.estimate()
    ours = interval(draws, frame, **METRICS[metric])
    assert ours == pytest.approx([got.value, got.low, got.high], abs=1e-5)


@pytest.mark.parametrize("method", ["auto", "random"])
def test_the_page_gives_a_slices_ends(method):
    study, draws, frame = labeled(two_classes, "accuracy", method)
    for got in study.estimate_by("region"):
        ours = interval(draws, frame, **METRICS["accuracy"], region=got.slice)
        assert ours == pytest.approx([got.value, got.low, got.high], abs=1e-5)
