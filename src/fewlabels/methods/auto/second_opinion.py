"""What a judge's verdicts, or a hint, add to a model's prediction of a class."""

from __future__ import annotations

import numpy as np

from fewlabels.methods.auto.stack import Prior
from fewlabels.records import Bools, Codes, Floats
from fewlabels.values.odds import logit

MOST_RELIABLE = 0.85
MOST_OWN_CLASSES = 12
PRIOR_ROWS = 20  # on which the two are taken to agree only by chance

Term = tuple[Codes, Floats | Bools | float, Prior]  # for which class, how strongly, and its weight


def opinion_terms(
    prediction: Codes, verdicts: Codes, score: Floats | None, n_classes: int
) -> list[Term]:
    """`verdicts` are NaN where there is none, and `score` is the confidence in each."""
    given = ~np.isnan(verdicts)
    weight = _weight(prediction[given], verdicts[given].astype(np.intp), n_classes)
    terms: list[Term] = [
        (verdicts, 1.0, Prior(weight, 0.6 + abs(weight) / 4)),
        # Two models often make the same mistake.
        (prediction, verdicts == prediction, Prior(-weight / 5, 0.2 + abs(weight) / 5)),
    ]
    if n_classes > 2:  # and they do so most in the classes on which they often disagree
        ease = _ease(prediction, verdicts, n_classes) * (verdicts == prediction)
        terms.append((prediction, ease, Prior(np.clip(weight / 3, 0, 1), 0.1 + abs(weight) / 10)))
    if not given.all():
        terms.append((prediction, ~given, Prior(0, 1)))
    if score is not None and np.isfinite(score).any() and np.nanstd(score) > 0:
        odds = logit(score, 1e-6)
        sure = np.nan_to_num((odds - np.nanmean(odds)) / (np.nanstd(odds) or 1)).clip(-3, 3)
        terms.append((verdicts, sure, Prior(weight / 3, 0.2 + abs(weight) / 6)))
    if 2 < n_classes <= MOST_OWN_CLASSES:
        by_class = Prior(0, 0.2 + abs(weight) / 8)
        terms += [(verdicts, verdicts == code, by_class) for code in range(n_classes)]
    return terms


def _ease(prediction: Codes, verdicts: Codes, n_classes: int) -> Floats:
    """The log odds that the two agree on each row's predicted class, less those on any class."""
    given, same = ~np.isnan(verdicts), verdicts == prediction
    usual = (same.sum() + 0.5) / (given.sum() + 1)
    n_given, n_same = (np.bincount(prediction, rows, n_classes) for rows in (given, same))
    odds = logit((n_same + PRIOR_ROWS * usual) / (n_given + PRIOR_ROWS), 1e-6)
    ease: Floats = (odds - np.log(usual / (1 - usual))).clip(-3, 3)[prediction]
    return ease


def _weight(prediction: Codes, verdicts: Codes, n_classes: int) -> float:
    """A verdict's log odds before any label, from how often it agrees with the model.

    If each knows the class on a share `r` of the rows and guesses on the others, their kappa is
    `r**2`. So a judge that answers at random starts at 0, and a contrary one below.
    """
    n_rows = max(len(verdicts), 1)
    shares = (np.bincount(one, minlength=n_classes) / n_rows for one in (prediction, verdicts))
    by_chance = float(np.dot(*shares))
    beyond = np.count_nonzero(prediction == verdicts) - len(verdicts) * by_chance
    kappa = beyond / (n_rows * (1 - by_chance) + PRIOR_ROWS)
    reliable = min(abs(kappa) ** 0.5, MOST_RELIABLE)
    return float(np.sign(kappa) * np.log1p(n_classes * reliable / (1 - reliable)))
