"""Sequential projection hashing, in its semi-supervised form (Wang, Kumar and Chang 2010)."""

from __future__ import annotations

import numpy as np

from fewlabels.methods.papers.hashing.codes import sample_pairs
from fewlabels.records import Floats

_VARIANCE_WEIGHT = 0.05  # their eta, with both terms as means
_STEP = 50.0  # their alpha, times the largest squared norm of a row


def learn(x: Floats, values: Floats, bits: int, rng: np.random.Generator) -> Floats:
    """Each bit is the top eigenvector of X'SX + eta X'X, and S grows where the last one erred."""
    from scipy.linalg import eigh
    from scipy.sparse import coo_array

    n, n_features = x.shape
    first, second, distance = sample_pairs(values, rng)
    similarity = 1 - 2 * distance
    centre = x.mean(0)
    x = x - centre
    covariance = (x.T @ x).astype(np.float64) / n
    step = _STEP / (float(np.einsum("nd,nd->n", x, x).max()) or 1.0)
    residual = np.eye(n_features)  # takes the earlier bits' directions out of the covariance
    planes = np.empty((bits, n_features + 1))
    for plane in planes:
        pairs = coo_array((similarity.astype(x.dtype), (first, second)), shape=(n, n))
        agreement = x.T @ (pairs @ x) / len(first)
        matrix = (agreement + agreement.T) / 2
        matrix = matrix + _VARIANCE_WEIGHT * residual.T @ covariance @ residual
        direction = eigh(matrix, subset_by_index=[n_features - 1, n_features - 1])[1][:, 0]
        plane[:-1], plane[-1] = direction, -direction @ centre
        projected = x @ direction.astype(x.dtype)
        product = projected[first] * projected[second]
        similarity -= step * np.where(product * similarity < 0, product, 0)
        residual -= np.outer(residual @ direction, direction)
    return planes
