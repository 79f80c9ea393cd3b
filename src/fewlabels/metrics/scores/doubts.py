"""A score whose kind the study had to guess, where the guess does not fit the predictions."""

from __future__ import annotations

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.measure import Binding
from fewlabels.records import Outputs
from fewlabels.values.odds import ROUNDED_BY, share_in_order

CONVINCING = 10  # rows
MOST_OVERLAP = 0.1  # of pairs from the two predictions, where a threshold parts them


def require_clear_score(what: str, binding: Binding, only_order: bool = False) -> None:
    """The order of a score that is high for one class is clear, whatever its values mean."""
    outputs = binding.outputs
    if only_order and outputs.score_class is not None:
        return
    if binding.score_is_declared or outputs.proba is not None:
        return
    if len(binding.label_type.offered) == 2 and (
        doubt := outputs.kept("doubt", lambda: _doubt(outputs))
    ):
        raise FewlabelsError(
            f'{what} rests on what the score of "{outputs.name}" means, which is unclear: {doubt}. '
            'Say whether it is a "probability" of one class or a "confidence" in the prediction, '
            "with score_kind= (--score-kind) for a new study or `fewlabels set-score-kind` "
            "(Study.set_score_kind) for this one. If it is neither, give each class's probability."
        )


def _doubt(outputs: Outputs) -> str | None:
    if outputs.score is None:
        return None
    given = ~np.isnan(outputs.score)
    score, prediction = outputs.score[given], outputs.prediction[given]
    sides = sorted((score[prediction == code] for code in np.unique(prediction)), key=np.min)
    if len(sides) != 2 or min(map(len, sides)) < CONVINCING:
        return None
    if outputs.score_kind == "probability":
        if abs(share_in_order(*sides) - 0.5) < 0.5 - MOST_OVERLAP:
            return "it looks like a probability, but no threshold on it gives the predictions"
    # At a threshold t, confidences start from t and 1 - t, and max(p, 1 - p) starts from 0.5.
    elif outputs.score_kind == "confidence" and abs(sides[0].min() - 0.5) < 5 * ROUNDED_BY:
        n_below = np.count_nonzero(sides[0] < sides[1].min() - ROUNDED_BY)
        expected = n_below * min(len(sides[1]) / len(sides[0]), 1)
        if sides[0].min() + sides[1].min() > 1 + ROUNDED_BY and expected >= CONVINCING:
            return "it may be the confidence in the likelier class, and not in the predicted one"
    return None
