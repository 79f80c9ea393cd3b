"""The demo of an LLM judge, on made-up logs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from fewlabels.cli.output import print_table, say
from fewlabels.results import Estimate
from fewlabels.simulation.chats import chat_logs
from fewlabels.simulation.experiment import Experiment
from fewlabels.study.create import make_plan

OPTIONS: dict[str, Any] = {"judge": "judge.verdict", "pos_label": "pass", "show": ["messages"]}
BUDGETS = (50, 100, 200)
GOAL = 40
GUIDELINES = """Is the assistant's total right? Then it is a pass, whatever the tone.

The judge's verdict is hidden, so that it cannot sway you."""
NEXT_STEP = (
    "\nOn your own logs: fewlabels init my.study logs.jsonl --judge judge.verdict --pos-label pass"
)


def judge_demo(rng: int, label: bool, port: int | None, kept: Path | None) -> None:
    logs, labels = chat_logs()
    passes = labels["label"].to_numpy() == "pass"
    say(f"An LLM judge has passed or failed {logs.num_rows:,} answers. How many really pass?")
    say("All of this is made up: the chats, the judge and the true labels.\n")
    if label or kept:
        from fewlabels.web.trial import Trial

        say(f"\n{Trial('chats', GUIDELINES, GOAL).run(logs, kept, port, rng=rng, **OPTIONS)}")
        say(f"By the made-up true labels, the pass rate is {passes.mean():.3f}.\n{NEXT_STEP}")
        return
    experiment = Experiment(logs, labels, make_plan(rng=rng, **OPTIONS))
    study = experiment.new_study("auto", rng)
    print_table(
        [
            {"labels": budget, **_figures(study.estimate(), passes.mean())}
            for budget in experiment.play(study, BUDGETS)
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
    say(NEXT_STEP)


def _figures(result: Estimate, truth: float) -> dict[str, str]:
    return {
        "judge": f"{result.judges[0].value:.3f}",
        "corrected": f"{result.value:.3f}",
        "95% interval": f"{result.low:.3f} to {result.high:.3f}",
        "truth": f"{truth:.3f}",
    }
