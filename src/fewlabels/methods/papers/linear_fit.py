"""One regularised hyperplane, by logistic loss or least squares. Its last entry is the bias.

Hashing needs each row's loss and a ridge on the bias, which scikit-learn does not give.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fewlabels.methods.threads import one_blas_thread
from fewlabels.records import Floats

# From signed targets and `w . f` to each row's loss and its derivative in `w . f`.
Loss = Callable[[Floats, Floats], tuple[Floats, Floats]]

_BIAS_RIDGE = 0.25  # only keeps the bias finite when all targets agree


def logistic_loss(targets: Floats, projected: Floats) -> tuple[Floats, Floats]:
    """Targets are -1 or 1. In base 2, so that it bounds the 0/1 loss, as Theorem 4.1 needs."""
    margin = targets * projected
    small = np.exp(-np.abs(margin))
    loss = np.log1p(small) - np.minimum(margin, 0)
    slope = -targets * np.where(margin > 0, small, 1) / (1 + small)
    return loss / np.log(2), slope / np.log(2)


def squared_loss(targets: Floats, projected: Floats) -> tuple[Floats, Floats]:
    residual = projected - targets
    return residual**2, 2 * residual


def project(x: Floats, plane: Floats) -> Floats:
    # Casting the plane keeps NumPy from copying float32 rows to float64.
    projected: Floats = (x @ plane[:-1].astype(x.dtype)).astype(np.float64) + plane[-1]
    return projected


def penalty(plane: Floats, ridge: float) -> float:
    return float(ridge * plane[:-1] @ plane[:-1] + _BIAS_RIDGE * plane[-1] ** 2) / 2


def fit_plane(
    x: Floats,
    targets: Floats,
    weights: Floats,
    loss: Loss,
    ridge: float,
    start: Floats | None = None,
) -> Floats:
    """Minimise the weighted loss plus `penalty`. The result is never worse than `start`."""
    from scipy.optimize import minimize

    def objective(plane: Floats) -> tuple[float, Floats]:
        losses, slopes = loss(targets, project(x, plane))
        slopes = weights * slopes
        gradient = np.append(
            slopes.astype(x.dtype) @ x + ridge * plane[:-1], slopes.sum() + _BIAS_RIDGE * plane[-1]
        )
        return float(weights @ losses) + penalty(plane, ridge), gradient

    start = np.zeros(x.shape[1] + 1) if start is None else start
    options = {"maxiter": 100, "ftol": 1e-5}
    with one_blas_thread():
        plane: Floats = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    return plane
