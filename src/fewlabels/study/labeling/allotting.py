"""Sharing a round among the parts of a pool that grew."""

from __future__ import annotations

from fewlabels.inference import parts
from fewlabels.records import Bools
from fewlabels.snapshot.targets import targets
from fewlabels.store import designs
from fewlabels.store.designs import FitHeader
from fewlabels.study.file import StudyFile


def write_cut_fit(
    file: StudyFile, whole: FitHeader, size: int, available: Bools, fresh: Bools
) -> int:
    """For a round of this size, and only of the parts that it draws from. Gives its number."""
    frame, views = file.frame(), file.questions()
    snapshots = [view.snapshot() for view in views]
    fits = [designs.widened(view.fit(whole.number), file.n_rows) for view in views]
    if file.settings.best_within is None:
        need = parts.needs(frame, (one for snapshot in snapshots for one in targets(snapshot)))
    else:  # the method knows who is still in the running
        need = parts.by_part(frame, fits[0].weights * available)
    need *= parts.by_part(frame, fresh) > 0
    draws = parts.allot(need, parts.expected_draws(snapshots[0].history()), size)
    for view, fit in zip(views, fits, strict=True):
        cut = parts.cut_fit(fit, frame, available, draws)
        number = designs.write_fit(view.database, cut, *whole[1:])
    return number
