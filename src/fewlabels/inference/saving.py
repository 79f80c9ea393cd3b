"""What an estimate's interval would have cost with plain random sampling, in words."""

from __future__ import annotations

from fewlabels.inference.estimation import FEW_LABELS
from fewlabels.inference.interval import estimated_totals
from fewlabels.inference.textbook import Textbook
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import critical_value
from fewlabels.metrics.measure import Measure
from fewlabels.results import Estimate, Note

WORTH_SAYING = 1.1  # a smaller saving is within the noise of one study
PADDED = 1.15  # the interval's width, over that of its standard error alone


def saving_note(
    evidence: Evidence, measure: Measure, result: Estimate, has_other_aims: bool
) -> Note | None:
    """None where the interval's width is not a matter of sampling, or there is little to go by."""
    width, critical = result.high - result.low, critical_value(result.confidence_level)
    n_drawn = len(set(evidence.draws.rows.tolist()))
    if n_drawn < FEW_LABELS or not result.std_error > 0 or not width > 0 or len(evidence.gaps):
        return None
    textbook = Textbook.of(
        measure, evidence.tallies, estimated_totals(evidence, measure), evidence.d
    )
    if not (textbook.variance > 0 or textbook.counted):
        return None
    n_random = float(f"{textbook.labels(width, critical):.2g}")
    how = " by weight" * textbook.is_weighted
    how += " among the rows that this is about" * (not measure.scope().all())
    text = f"Random sampling{how} would need about {n_random:,.0f} labels for this width."
    # The bare number would be held against all the labels.
    if (n_seeds := len(evidence.pool_rows) - n_drawn) > 0:
        return Note(f"{text} That leaves out the {n_seeds:,} seed labels.", "saving")
    if n_random >= WORTH_SAYING * n_drawn:
        return Note(text, "saving", None if how else n_random)
    if has_other_aims:
        why = "the labels also serve the study's other metrics or slices"
    elif not len(evidence.draws.beliefs.labels):
        return None  # this is a plain random sample
    elif width > PADDED * 2 * critical * result.std_error:
        why = "much of the width allows for rare rows that the sample may have missed"
    elif not measure.scope().all():
        why = "a few labels go to other rows, and the labels of these are hard to predict"
    else:
        why = "the score and the features predict the labels poorly"
    return Note(f"{text} There is no saving so far: {why}.", "saving")
