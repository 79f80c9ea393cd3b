"""The demo's pool: scikit-learn's bundled digits, read by a modest model.

The images and their labels are by E. Alpaydin and C. Kaynak (UCI, 1998).
"""

from __future__ import annotations

import io

import numpy as np
import pyarrow as pa

from fewlabels.records import Ints

N_TRAINING, N_COMPARED = 60, 300  # rows that the one model learns from, and that several do
SIDE, DARKEST = 8, 16  # of the data set's images
IMAGE_SIDE = 160


def digits_pool() -> tuple[pa.Table, pa.Table]:
    """The pool, and its true labels."""
    from sklearn.datasets import load_digits
    from sklearn.linear_model import LogisticRegression

    pixels, labels = load_digits(return_X_y=True)
    model = LogisticRegression(max_iter=1000).fit(pixels[:N_TRAINING], labels[:N_TRAINING])
    pixels, labels = pixels[N_TRAINING:], labels[N_TRAINING:]
    proba, ids = model.predict_proba(pixels), np.arange(len(labels))
    pool = {
        "id": ids,
        "prediction": proba.argmax(1),
        **{f"proba_{digit}": proba[:, digit] for digit in model.classes_},
        "pixels": pa.FixedSizeListArray.from_arrays(pixels.ravel(), pixels.shape[1]),
    }
    return pa.table(pool), pa.table({"id": ids, "label": labels})


def digit_readers() -> tuple[pa.Table, Ints]:
    """A column of predictions for each of several models, and the true labels."""
    from sklearn import datasets, ensemble, linear_model, naive_bayes, neighbors, svm, tree

    models = {
        "svm_rbf": svm.SVC(C=10),
        "svm_linear": svm.SVC(kernel="linear"),
        "logistic": linear_model.LogisticRegression(max_iter=1000),
        "ridge": linear_model.RidgeClassifier(),
        "forest": ensemble.RandomForestClassifier(50, random_state=0),
        "neighbours_5": neighbors.KNeighborsClassifier(),
        "naive_bayes": naive_bayes.GaussianNB(),
        "tree": tree.DecisionTreeClassifier(random_state=0),
    }
    pixels, labels = datasets.load_digits(return_X_y=True)
    taught, pool = slice(N_COMPARED), slice(N_COMPARED, None)
    said = {
        n: m.fit(pixels[taught], labels[taught]).predict(pixels[pool]) for n, m in models.items()
    }
    return pa.table(said), labels[pool]


def with_images(pool: pa.Table) -> pa.Table:
    """The pool with a column "image" of PNGs, smoothed so that a person can read them."""
    from PIL import Image

    def png(pixels: list[float]) -> bytes:
        ink = np.pad(np.reshape(pixels, (SIDE, SIDE)) / DARKEST, 1).astype(np.float32)
        smooth = Image.fromarray(ink).resize((IMAGE_SIDE, IMAGE_SIDE), Image.Resampling.BICUBIC)
        strokes = np.clip((np.asarray(smooth) - 0.12) / 0.85, 0, 1)  # without the halo
        buffer = io.BytesIO()
        Image.fromarray((255 * (1 - strokes)).astype(np.uint8)).save(
            buffer, "PNG", compress_level=1
        )
        return buffer.getvalue()

    return pool.append_column("image", pa.array(map(png, pool["pixels"].to_pylist())))
