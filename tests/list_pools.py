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


def search_pool(n=60, seed=0):
    """`n` queries of 2 to 6 results with grades from 0 to 2, in no order. Some queries are hard."""
    rng = np.random.default_rng(seed)
    query = rng.permutation(np.repeat(np.arange(n), rng.integers(2, 7, n)))
    merit = rng.normal(size=n)[query] + rng.normal(size=len(query))
    score = merit + rng.normal(size=len(query))

    def ranks(by):
        return ((query[:, None] == query) & (by[:, None] <= by)).sum(1)

    columns = {"id": np.arange(len(query)), "query_id": [f"q{q}" for q in query]}
    columns |= {
        "query": [f"where is {q}?" for q in query],
        "text": [f"page {i}" for i in columns["id"]],
    }
    columns |= {"score": score, "rank": ranks(score), "other": ranks(rng.random(len(query)))}
    columns |= {"team": np.array(["a", "b"])[query % 2]}
    return pa.table(columns), np.digitize(merit, [0.3, 1.3]).tolist()


def label(study, truth, n):
    """Ask for `n` rows or groups and tell their true labels. Returns their ids."""
    ids = study.ask(n)["id"].to_pylist()
    study.tell(ids, [truth[id_] for id_ in ids])
    return ids


def recorded(study):
    rows = study.export().to_pylist()
    return {row["id"]: row["label"] for row in rows if row["status"] == "labeled"}
