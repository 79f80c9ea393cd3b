"""The demos: a digit reader, an LLM judge on made-up logs, and a choice among models."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

import fewlabels as fl
from fewlabels.cli.output import print_table, say
from fewlabels.cli.results.ranking import print_leaderboard
from fewlabels.results import Estimate
from fewlabels.simulation.chats import chat_logs
from fewlabels.simulation.digits import digit_readers, digits_pool, with_images
from fewlabels.simulation.experiment import Experiment
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.create import create_study, make_plan

Options = dict[str, Any]
BAR_WIDTH, BAR_START = 41, 0.5
WITHIN, BATCH = 0.01, 40
GOALS = {"digits": 50, "chats": 40}
GUIDELINES = {
    "digits": "Which digit is it? Press its key.\n\nIf you cannot make it out, press ? rather than "
    "guess.\n\nThe model's own reading is hidden, so that it cannot sway you. Rows that it is "
    "unsure of come up more often, and the estimate allows for that.",
    "chats": "Is the assistant's total right? Then it is a pass, whatever the tone.\n\nThe judge's "
    "verdict is hidden, so that it cannot sway you.",
}
_INIT = "fewlabels init my.study"


def digits_demo(rng: int, label: bool, port: int | None, kept: Path | None) -> None:
    pool, labels = digits_pool()
    experiment = Experiment(pool, labels, make_plan(rng=rng))
    truth = experiment.true_value(experiment.measure(Quantity("accuracy")))
    say(f"A small model has read {pool.num_rows:,} handwritten digits. How often is it right?")
    if label or kept:
        options = {"rng": rng, "features": ["pixels"], "show": ["image"]}
        _label_by_eye(with_images(pool), "digits", kept, port, options)
        say(f"By the data set's own labels, the accuracy is {truth:.3f}.")
        say(f"\nOn your own data: {_INIT} pool.csv")
        return
    say("The data set's own labels stand in for a labeler, and tell us the truth:")
    say(f"accuracy {truth:.3f}, marked | below.\n")
    say(f"labels  method  estimate  95% interval    {BAR_START:<{BAR_WIDTH - 1}}1")
    budgets = 25, 50, 100, 200, 300
    studies = {method: experiment.new_study(method, rng) for method in ("auto", "random")}
    for budget, _ in zip(*(experiment.play(s, budgets) for s in studies.values()), strict=True):
        for method, played in studies.items():
            result = played.estimate()
            figures = f"{result.value:8.3f}  {result.low:.3f} to {result.high:.3f}"
            say(f"{budget:6}  {method:6}  {figures}  {_bar(result, truth)}")
        say()
    say("The same labels give any other metric too:")
    for metric in ("accuracy", "macro_f1"):
        say(studies["auto"].estimate(metric))
    say(f"\nOn your own data: {_INIT} pool.csv")


def _bar(result: Estimate, truth: float) -> str:
    def cell(value: float) -> int:
        return round((value - BAR_START) / (1 - BAR_START) * (BAR_WIDTH - 1))

    inside = range(cell(result.low), cell(result.high) + 1)
    cells = ("|" if i == cell(truth) else "=" if i in inside else " " for i in range(BAR_WIDTH))
    return "".join(cells).rstrip()


def judge_demo(rng: int, label: bool, port: int | None, kept: Path | None) -> None:
    logs, labels = chat_logs()
    passes = labels["label"].to_numpy() == "pass"
    say(f"An LLM judge has passed or failed {logs.num_rows:,} answers. How many really pass?")
    say("All of this is made up: the chats, the judge and the true labels.\n")
    options: Options = {
        "judge": "judge.verdict",
        "pos_label": "pass",
        "show": ["messages"],
        "rng": rng,
    }
    next_step = f"\nOn your own logs: {_INIT} logs.jsonl --judge judge.verdict --pos-label pass"
    if label or kept:
        _label_by_eye(logs, "chats", kept, port, options)
        say(f"By the made-up true labels, the pass rate is {passes.mean():.3f}.\n{next_step}")
        return
    experiment = Experiment(logs, labels, make_plan(**options))
    study = experiment.new_study("auto", rng)
    print_table(
        [
            {"labels": budget, **_figures(study.estimate(), passes.mean())}
            for budget in experiment.play(study, (50, 100, 200))
        ]
    )
    say("\nThe same labels rank the systems, and show which one the judge flatters:")
    systems = logs["system"].to_numpy()
    print_table(
        [
            {"system": one.slice, **_figures(one, passes[systems == one.slice].mean())}
            for one in sorted(study.estimate_by("system"), key=lambda one: -one.value)
        ]
    )
    say(f"\n{study.compare(by='system', slices=('terse', 'chatty'))}")
    say(study.estimate("kappa"))
    say(next_step)


def _figures(result: Estimate, truth: float) -> dict[str, str]:
    return {
        "judge": f"{result.judges[0].value:.3f}",
        "corrected": f"{result.value:.3f}",
        "95% interval": f"{result.low:.3f} to {result.high:.3f}",
        "truth": f"{truth:.3f}",
    }


def best_demo(rng: int) -> None:
    pool, truth = digit_readers()
    names = pool.column_names
    say(f"{len(names)} models have read {pool.num_rows:,} handwritten digits. Which is the best?")
    say(f"Any within {WITHIN:g} of the best will do. The data set's labels play the labeler.\n")
    study = create_study(None, pool, prediction=names, best_within=WITHIN, rng=rng)
    course = []
    while not (best := study.best()):
        ids = study.ask(BATCH)["id"]
        study.tell(ids, truth[ids.to_numpy()])
        best = study.best()
        course.append(
            {"labels": best.n_labels, "leader": best.name, "rivals": len(best.contenders)}
        )
    print_table(course)
    say()
    print_leaderboard(study.leaderboard().to_pylist(), best)
    true = {name: float((pool[name].to_numpy() == truth).mean()) for name in names}
    first, second, *_ = sorted(names, key=true.__getitem__, reverse=True)
    say(f'\nBy all the labels, "{first}" has {true[first]:.3f} and "{second}" {true[second]:.3f}.')
    say(f'\nOn your own data: {_INIT} pool.csv --prediction "m*" --best-within {WITHIN}')


def _label_by_eye(
    pool: pa.Table, name: str, kept: Path | None, port: int | None, options: Options
) -> None:
    """In the file `kept`, which may be from an earlier run, or else in one that is deleted."""
    fate = f"Your answers are kept in {kept}."
    if kept is None:
        fate = "This demo's study is deleted when you stop; --study FILE keeps it."
    say(f"Label about {GOALS[name]} of them to find out. {fate}\n")
    with TemporaryDirectory() as folder:
        path = kept.expanduser() if kept else Path(folder, f"{name}.study")
        (guidelines := Path(folder, "guidelines.txt")).write_text(GUIDELINES[name])
        with fl.load_study(path) if path.exists() else create_study(path, pool, **options) as study:
            if study.status().n_pool_rows != pool.num_rows:
                raise fl.FewlabelsError(f"{path} is not this demo's study. Name another file.")
            fl.label(study, port=port, guidelines=guidelines, goal=GOALS[name])
            say(f"\n{study.estimate()}")
