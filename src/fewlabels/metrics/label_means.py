"""Metrics about the labels themselves, which need no model."""

from __future__ import annotations

import numpy as np

from fewlabels.metrics.base import Words
from fewlabels.metrics.row_means import MeanMetric, class_share, share
from fewlabels.questions.numbers import Numbers
from fewlabels.questions.passing import Passing
from fewlabels.questions.preference import Preference

WINS_OF_A = np.array([1.0, 0.0, 0.5])  # for a, b and tie

ALL_PASS = share(
    "all_pass",
    Words(
        "pass rate",
        "Share of rows that pass every question",
        "Every question is passed by {share} of rows",
    ),
    lambda m, rows, y: y == 1,
    needs_model=False,
    label_types=(Passing,),
)
WIN_RATE = MeanMetric(
    "win_rate",
    Words(
        "win rate",
        "Share of pairs in which a is better, with a tie as half",
        "The first of the pair wins {share} of the time, with a tie as half",
    ),
    lambda m, rows, y: WINS_OF_A[y.astype(np.intp)],
    highest=1.0,
    direction=0,
    needs_model=False,
    label_types=(Preference,),
)
LABEL_METRICS = (
    ALL_PASS,
    class_share(
        "prevalence",
        Words(
            "prevalence",
            "Share of rows that are truly {cls}",
            "The class {cls} makes up {share} of rows",
            "Class {cls} has {count}",
        ),
        direction=-1,
        needs_model=False,
    ),
    MeanMetric(
        "mean",
        Words("mean label", "The average that labelers would give over all rows"),
        lambda m, rows, y: y,
        limits_of=lambda binding: binding.label_type.limits,
        direction=0,
        error_power=1,
        needs_model=False,
        label_types=(Numbers,),
    ),
    WIN_RATE,
)
