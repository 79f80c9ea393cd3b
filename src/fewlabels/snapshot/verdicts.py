"""The verdicts of the judges that a study has run, as arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from fewlabels.inference.drawing import Wave, reached_chances
from fewlabels.questions.base import LabelType
from fewlabels.records import Outputs, Verdicts, is_cant_tell
from fewlabels.store.phases import Verdict


def as_verdicts(
    said: Mapping[str, Sequence[Verdict]],
    waves: Sequence[Wave],
    first: Outputs,
    label_type: LabelType,
) -> Verdicts | None:
    """None until a judge has given one."""
    answered, judges = np.zeros(len(first.prediction), bool), []
    for name, verdicts in said.items():
        answered[[verdict.row for verdict in verdicts]] = True
        if readable := [verdict for verdict in verdicts if not is_cant_tell(verdict.value)]:
            judges.append(_outputs(name, readable, first, label_type))
    if not judges:
        return None
    chance, reached = reached_chances(waves, answered)
    asked = np.zeros(len(answered), bool)
    asked[np.concatenate(reached)] = True
    return Verdicts(tuple(judges), chance, asked)


def _outputs(
    name: str, verdicts: Sequence[Verdict], first: Outputs, label_type: LabelType
) -> Outputs:
    """The model's prediction stands in each gap."""
    rows, codes, confidence = map(np.array, zip(*verdicts, strict=True))
    has_verdict = np.zeros(len(first.prediction), bool)
    score = np.full(len(has_verdict), np.nan)
    has_verdict[rows], score[rows] = True, confidence.astype(np.float64)
    prediction = first.prediction.copy()
    prediction[rows] = codes
    if first.kind == "none":
        prediction = label_type.first_guesses(np.where(has_verdict, prediction, np.nan), prediction)
    return Outputs(
        name,
        prediction,
        None if np.isnan(score).all() else score,
        "confidence",
        kind="judge",
        lengths=first.lengths,
        has_verdict=None if has_verdict.all() else has_verdict,
    )
