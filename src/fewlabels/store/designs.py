"""Frames and fits: what each round was drawn from."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewlabels.records import OUTSIDE, Beliefs, Fit, Frame, Phase
from fewlabels.store.blobs import pack_arrays, unpack_arrays
from fewlabels.store.database import Database

_STATE, _PHASE = "state.", "phase."
# The method's, the latest first. A random sample that the user brought has a fit for form's sake.
_OWN_FITS = (
    "FROM fit WHERE question = 0 AND number NOT IN (SELECT fit FROM round WHERE vouched) "
    "ORDER BY number DESC"
)


class FitHeader(NamedTuple):
    number: int
    frame: int
    last_event: int
    last_verdict: int


_HEADER = ", ".join(FitHeader._fields)


def count_frames(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(number) + 1, 0) FROM frame"))


def write_frame(database: Database, frame: Frame) -> int:
    number = count_frames(database)
    arrays = {"stratum": frame.stratum.astype(np.int32), "sizes": frame.sizes, "d": frame.d}
    blob = pack_arrays(arrays, database.path is not None)
    database.query("INSERT INTO frame VALUES (?, ?, ?)", number, frame.sample, blob)
    return number


def read_frame(database: Database, number: int, n_rows: int) -> Frame:
    [(sample, blob)] = database.query("SELECT sample, arrays FROM frame WHERE number = ?", number)
    arrays = unpack_arrays(blob)
    stratum, d = _padded(arrays["stratum"], n_rows, OUTSIDE), _padded(arrays["d"], n_rows)
    return Frame(stratum, arrays["sizes"], d, sample)


def read_fit_headers(database: Database) -> list[FitHeader]:
    return [FitHeader(*row) for row in database.query(f"SELECT {_HEADER} {_OWN_FITS}")]


def latest_fit(database: Database) -> FitHeader | None:
    rows = database.query(f"SELECT {_HEADER} {_OWN_FITS} LIMIT 1")
    return FitHeader(*rows[0]) if rows else None


def write_fit(
    database: Database, fit: Fit, frame: int, last_event: int, last_verdict: int = 0
) -> int:
    """Rounds are drawn from the fit as read back, so the rounding here costs no exactness.

    Write one for each of the study's questions, in one transaction: they share their number.
    """
    query = "SELECT coalesce(max(number) + 1, 0) FROM fit WHERE question = ?"
    number = int(database.value(query, database.question))
    arrays: dict[str, NDArray[Any]] = {
        **belief_arrays(fit.beliefs),
        "weights": fit.weights.astype(np.float32),
        **{_STATE + name: array for name, array in fit.state.items()},
    }
    if fit.order is not None:
        arrays["order"] = fit.order
    if (phase := fit.phase) is not None:
        own = {"chance": phase.chance, "factor": phase.factor, "stratum": phase.stratum}
        own |= {"share": np.array([phase.share]), **belief_arrays(phase.before)}
        arrays |= {_PHASE + name: array for name, array in own.items()}
    blob = pack_arrays(arrays, database.path is not None)
    database.query(
        "INSERT INTO fit VALUES (?, ?, ?, ?, ?, ?, ?)",
        number,
        database.question,
        frame,
        last_event,
        fit.emphasis,
        blob,
        last_verdict,
    )
    # Another process may be reading one of the last few.
    database.query(
        "DELETE FROM fit WHERE number NOT IN (SELECT fit FROM round) "
        f"AND number NOT IN (SELECT number {_OWN_FITS} LIMIT 3)"
    )
    return number


def read_fit(database: Database, number: int) -> Fit:
    query = "SELECT emphasis, arrays FROM fit WHERE number = ? AND question = ?"
    [(emphasis, blob)] = database.query(query, number, database.question)
    arrays = unpack_arrays(blob)
    state, own = (
        {name[len(start) :]: v for name, v in arrays.items() if name.startswith(start)}
        for start in (_STATE, _PHASE)
    )
    fit = Fit(beliefs_from(arrays), arrays["weights"], emphasis, state, arrays.get("order"))
    if not own:
        return fit
    before, share = beliefs_from(own), float(own["share"][0])
    return replace(fit, phase=Phase(own["chance"], own["factor"], own["stratum"], before, share))


def belief_arrays(beliefs: Beliefs) -> dict[str, NDArray[Any]]:
    return {"labels": beliefs.labels, "probability": beliefs.probability.astype(np.float16)}


def beliefs_from(arrays: dict[str, NDArray[Any]]) -> Beliefs:
    return Beliefs(arrays["labels"], _HALF_FLOATS[arrays["probability"].view(np.uint16)])


# A look-up is several times faster than NumPy's cast.
with np.errstate(invalid="ignore"):
    _HALF_FLOATS = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def widened(fit: Fit, n_rows: int) -> Fit:
    """The fit, with no beliefs and no weight for the rows added since."""
    beliefs = widened_beliefs(fit.beliefs, n_rows)
    order = None if fit.order is None else _padded(fit.order, n_rows)
    if (phase := fit.phase) is not None and len(phase.chance) != n_rows:
        chance, factor = (_padded(array, n_rows, 1) for array in (phase.chance, phase.factor))
        before = widened_beliefs(phase.before, n_rows)
        phase = Phase(chance, factor, _padded(phase.stratum, n_rows), before, phase.share)
    weights = _padded(fit.weights, n_rows)
    return replace(fit, beliefs=beliefs, weights=weights, order=order, phase=phase)


def widened_beliefs(beliefs: Beliefs, n_rows: int) -> Beliefs:
    labels = beliefs.labels if beliefs.labels.shape[1] == 1 else _padded(beliefs.labels, n_rows)
    return Beliefs(labels, _padded(beliefs.probability, n_rows))


def _padded(array: NDArray[Any], n_rows: int, fill: int = 0) -> NDArray[Any]:
    if array.shape[-1] >= n_rows:
        return array[..., :n_rows]
    widths = [(0, 0)] * (array.ndim - 1) + [(0, n_rows - array.shape[-1])]
    return np.pad(array, widths, constant_values=fill)
