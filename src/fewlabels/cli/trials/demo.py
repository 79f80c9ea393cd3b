"""The demo command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fewlabels.cli.output import say
from fewlabels.errors import FewlabelsError

if TYPE_CHECKING:
    import pyarrow as pa

    from fewlabels.results import Estimate

BUDGETS = (25, 50, 100, 200, 300)
BAR_WIDTH, BAR_START = 41, 0.5
GOAL = 50
GUIDELINES = """Which digit is it? Press its key.

If you cannot make it out, press ? rather than guess.

The model's own reading is hidden, so that it cannot sway you. Rows that it is unsure of come up \
more often, and the estimate allows for that."""
NEXT_STEP = "\nOn your own data: fewlabels init my.study pool.csv"


def demo(
    rng: Annotated[int, Option(help="Try another for other draws.")] = 0,
    label: Annotated[
        bool, Option("--label", help="Label the rows yourself, in the browser.")
    ] = False,
    port: Annotated[int | None, Option(help="The page's port, with --label.")] = None,
    judge: Annotated[
        bool, Option("--judge", help="Correct an LLM judge's pass rate instead, on made-up logs.")
    ] = False,
    best: Annotated[
        bool, Option("--best", help="Find the best of eight digit readers instead.")
    ] = False,
    study: Annotated[
        Path | None, Option(help="With --label, keep the study in this file, or go on with it.")
    ] = None,
) -> None:
    """Watch an interval close in on a digit reader's true accuracy."""
    if best:
        from fewlabels.cli.trials.best_demo import best_demo

        if judge or label or study:
            raise FewlabelsError("--best takes no --judge, --label or --study. Leave them out.")
        best_demo(rng)
        return
    if judge:
        from fewlabels.cli.trials.judge_demo import judge_demo

        judge_demo(rng, label, port, study)
        return

    from fewlabels.simulation.digits import digits_pool
    from fewlabels.simulation.experiment import Experiment
    from fewlabels.snapshot.quantity import Quantity
    from fewlabels.study.create import make_plan

    pool, labels = digits_pool()
    experiment = Experiment(pool, labels, make_plan(rng=rng))
    truth = experiment.true_value(experiment.measure(Quantity("accuracy")))
    say(f"A small model has read {pool.num_rows:,} handwritten digits. How often is it right?")
    if label or study:
        _label_by_eye(pool, rng, port, truth, study)
        return
    say("The data set's own labels stand in for a labeler, and tell us the truth:")
    say(f"accuracy {truth:.3f}, marked | below.\n")
    say(f"labels  method  estimate  95% interval    {BAR_START:<{BAR_WIDTH - 1}}1")
    studies = {method: experiment.new_study(method, rng) for method in ("auto", "random")}
    for budget, _ in zip(*(experiment.play(s, BUDGETS) for s in studies.values()), strict=True):
        for method, played in studies.items():
            result = played.estimate()
            figures = f"{result.value:8.3f}  {result.low:.3f} to {result.high:.3f}"
            say(f"{budget:6}  {method:6}  {figures}  {_bar(result, truth)}")
        say()
    say("The same labels give any other metric too:")
    for metric in ("accuracy", "macro_f1"):
        say(studies["auto"].estimate(metric))
    say(NEXT_STEP)


def _label_by_eye(
    pool: pa.Table, rng: int, port: int | None, truth: float, kept: Path | None
) -> None:
    from fewlabels.simulation.digits import with_images
    from fewlabels.web.trial import Trial

    trial, columns = Trial("digits", GUIDELINES, GOAL), {"features": ["pixels"], "show": ["image"]}
    say(f"\n{trial.run(with_images(pool), kept, port, rng=rng, **columns)}")
    say(f"By the data set's own labels, the accuracy is {truth:.3f}.")
    say(NEXT_STEP)


def _bar(result: Estimate, truth: float) -> str:
    def cell(value: float) -> int:
        return round((value - BAR_START) / (1 - BAR_START) * (BAR_WIDTH - 1))

    inside = range(cell(result.low), cell(result.high) + 1)
    cells = ("|" if i == cell(truth) else "=" if i in inside else " " for i in range(BAR_WIDTH))
    return "".join(cells).rstrip()
