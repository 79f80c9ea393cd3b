"""Small made-up pools whose labels are lists. Each comes with its labels, by position."""

import numpy as np
import pyarrow as pa

TAGS = ("billing", "bug", "login", "praise")
WORDS = {"City": ["Oslo", "São Paulo"], "Dish": ["phở", "🍕 slice"], "Time": ["at noon", "now"]}


def tag_pool(n=300, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal([-1, -1.5, -2, -3], 2, (n, len(TAGS)))

    def named(chosen):
        return [[tag for tag, has in zip(TAGS, row, strict=True) if has] for row in chosen]

    columns = {"id": np.arange(n), "text": [f"ticket {i}" for i in range(n)]}
    columns |= {"prediction": named(logits > 0), "other": named(logits > -1)}
    columns |= {f"proba_{tag}": 1 / (1 + np.exp(-logits[:, k])) for k, tag in enumerate(TAGS)}
    columns |= {"team": rng.choice(["a", "b"], n)}
    return pa.table(columns), named(logits + rng.logistic(size=logits.shape) > 0)


def span_pool(n=300, seed=0):
    """The model misses some spans, cuts some short, and gives some the wrong class."""
    rng = np.random.default_rng(seed)
    rows, truth = [], []
    for number in range(n):
        text, true, predicted = " 😀 find", [], []
        for label in rng.permutation(list(WORDS))[: rng.integers(4)].tolist():
            start, text = len(text) + 1, f"{text} {rng.choice(WORDS[label])}"
            true.append({"start": start, "end": len(text), "label": label})
            score = rng.uniform(0.3, 1)
            faults = [{"end": len(text) - 1}, {"label": "City"}]
            fault = {} if rng.random() < score else faults[rng.integers(2)]
            predicted += [true[-1] | fault | {"score": score}] * (rng.random() < 0.9)
        team = "ab"[number % 2]
        rows.append({"id": number, "text": text, "prediction": predicted, "team": team})
        rows[-1]["other"] = true[:1]
        truth.append(true)
    return pa.Table.from_pylist(rows), truth


def label(study, truth, n):
    """Ask for `n` rows and tell their true labels. Returns their ids."""
    ids = study.ask(n)["id"].to_pylist()
    study.tell(ids, [truth[id_] for id_ in ids])
    return ids


def recorded(study):
    rows = study.export().to_pylist()
    return {row["id"]: row["label"] for row in rows if row["status"] == "labeled"}
