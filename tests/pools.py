"""Small made-up pools with known labels. A row's id is its position."""

import numpy as np
import pyarrow as pa

import fewlabels as fl


def binary_pool(n=1500, seed=0, sharpness=2.5, offset=-1.0):
    """A calibrated model, apart from what it cannot see in x2. Returns the pool and its labels."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, n))
    logit = sharpness * x[0] + offset
    truth = (rng.random(n) < 1 / (1 + np.exp(-logit - x[2]))).astype(int)
    score = 1 / (1 + np.exp(-logit))
    columns = {"id": np.arange(n), "prediction": (score >= 0.5).astype(int), "score": score}
    features = {"x0": x[0], "x1": x[1], "x2": x[2], "group": rng.choice(["a", "b", "c"], n)}
    return pa.table(columns | features), truth


def multiclass_pool(n=1500, seed=0, classes=("bird", "cat", "dog", "fish")):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(len(classes), n))
    proba = np.exp(2.5 * x) / np.exp(2.5 * x).sum(0)
    truth = (2.5 * x + rng.gumbel(size=x.shape)).argmax(0)
    names = np.array(classes)
    columns = {"id": np.arange(n), "prediction": names[x.argmax(0)]}
    columns |= {f"proba_{name}": proba[k] for k, name in enumerate(classes)}
    return pa.table(columns | {"x0": x[0], "x1": x[1]}), names[truth]


def regression_pool(n=1500, seed=0, degrees_of_freedom=30):
    rng = np.random.default_rng(seed)
    size = rng.uniform(1, 5, n)
    truth = 10 * size + size * rng.standard_t(degrees_of_freedom, n)
    return pa.table({"id": np.arange(n), "prediction": 10 * size, "size": size}), truth


def truth_table(truth):
    return pa.table({"id": np.arange(len(truth)), "label": truth})


def answer(study, truth, n, batch=None):
    """Ask for `n` rows and tell their true labels. Returns their ids."""
    asked = []
    while len(asked) < n and (ids := study.ask(min(batch or n, n - len(asked)))["id"].to_pylist()):
        study.tell(ids, truth[ids])
        asked += ids
    return asked


def judged_pool(n=400, seed=0):
    """A lenient judge of pass or fail, with a gap on every tenth row."""
    rng = np.random.default_rng(seed)
    system = rng.choice(["new", "old"], n)
    quality = rng.normal(np.where(system == "new", 0.8, 0.0))
    verdict = np.where(quality + rng.normal(0.6, 0.5, n) > 0, "pass", "fail").astype(object)
    verdict[::10] = None
    pool = pa.table({"id": np.arange(n), "system": system, "verdict": pa.array(verdict)})
    return pool, np.where(quality > 0, "pass", "fail")


def rated_pool(n=400, seed=0):
    """Two judges of ratings from 1 to 5. The first is harsh, and has a gap on every tenth row."""
    rng = np.random.default_rng(seed)
    system = rng.choice(["new", "old"], n)
    quality = rng.normal(np.where(system == "new", 4.2, 3.4))
    harsh, fair = (np.clip(np.round(quality + rng.normal(m, 0.6, n)), 1, 5) for m in (-1, 0))
    judges = {"harsh": pa.array(harsh, mask=np.arange(n) % 10 == 0), "fair": fair}
    pool = pa.table({"id": np.arange(n), "system": system, **judges})
    return pool, np.clip(np.round(quality), 1, 5)


def paired_pool(n=400, seed=0):
    rng = np.random.default_rng(seed)
    lead = rng.normal(0.3, size=n)
    winner, truth = (
        np.select([x > 0.3, x < -0.3], ["a", "b"], "tie") for x in (lead + rng.normal(size=n), lead)
    )
    answers = {side: [f"{side} {i}" for i in range(n)] for side in ("left", "right")}
    return pa.table({"id": np.arange(n), **answers, "winner": winner}), truth


def rubric_pool(n=400, seed=0):
    """A judged class, a judged rating and an extracted text. The truth has a dict for each row."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(size=n)
    safe = np.where(quality + rng.normal(1, 0.5, n) > 0, "yes", "no")
    helpful = np.clip(np.round(3 + quality + rng.normal(0, 0.5, n)), 1, 5)
    total = np.array([f"{x:.2f}" for x in rng.uniform(1, 99, n)])
    verdict = np.where(quality + rng.normal(1, 0.5, n) > 0, "yes", "no")
    pool = {
        "id": np.arange(n),
        "response": [f"The answer number {i} says so" for i in range(n)],
        "region": rng.choice(["north", "south"], n),
        "judge": [{"safe": one, "why": "It seems so to me"} for one in verdict.tolist()],
        "gpt_helpful": np.clip(np.round(3 + quality + rng.normal(0, 0.5, n)), 1, 5),
        "invoice": [{"total": one} for one in np.where(rng.random(n) < 0.8, total, "0").tolist()],
    }
    rows = zip(safe.tolist(), helpful.tolist(), total.tolist(), strict=True)
    return pa.table(pool), [
        dict(zip(("safe", "helpful", "total"), row, strict=True)) for row in rows
    ]


def rubric():
    return {
        "safe": fl.Question(classes=["yes", "no"], judge="judge.safe", pos_label="yes"),
        "helpful": fl.Question(scale=(1, 5), judge=["gpt_helpful"], passes=3),
        "total": fl.Question(label_type="text", prediction="invoice.total", metric="accuracy"),
    }


def transcript_pool(n=400, seed=0):
    """Two models that share some errors, and the true texts."""
    rng = np.random.default_rng(seed)
    words = ["one", "Two", "three,", "four", "five.", "six", "sept", "\u516b"]

    def garbled(text, rate):
        heard = ([w] if rng.random() > rate else rng.choice(words, rng.integers(3)) for w in text)
        return [word for some in heard for word in some]

    truth = [rng.choice(words, rng.integers(12)).tolist() for _ in range(n)]
    better = [garbled(text, 0.05) for text in truth]
    worse = [garbled(text, rng.choice([0, 0.3])) for text in better]
    texts = [np.array([" ".join(text) for text in some], object) for some in (worse, better, truth)]
    pool = {"id": np.arange(n), "prediction": texts[0], "better": texts[1]}
    return pa.table(pool | {"speaker": rng.choice(["ann", "bo"], n)}), texts[2]
