"""Commands that run a judge, or send its rows out in a file and take its verdicts back."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import fewlabels as fl
from fewlabels.cli.options import (
    TABLE_FILE,
    Json,
    StudyFile,
    call,
    flags_of,
)
from fewlabels.cli.output import print_csv, print_result, say, say_written, typed

_HELP = {
    "budget": "The most rows to judge now. Default: those drawn before that lack a verdict.",
    "name": "What to call the judge.",
}


@flags_of("llm_judge", "Study.run_judge", without=["judge", "batch_size"], **_HELP)
def run_judge(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Ask an LLM about the rows where its verdicts will save the most labels."""
    judge = call(fl.llm_judge, flags)
    print_result(call(fl.load_study(study).run_judge, flags, judge=judge), json)


@flags_of("ask_judge", **_HELP)
def ask_judge(
    study: StudyFile,
    output: Annotated[Path, Option("--output", "-o", help=f"{TABLE_FILE} that is new.")],
    **flags: Any,
) -> None:
    """Draw rows for a judge that you run yourself, as a sheet or a batch file."""
    say_written(fl.ask_judge(study, output, **flags), output)
    name, is_batch = flags["name"], "model" in flags
    back = ["OUTPUT" if is_batch else output, *["--name", name] * (name != "judge")]
    back += ["--question", flags["question"]] if "question" in flags else []
    step = "Run the batch." if is_batch else 'Fill in "verdict" from the top.'
    say(f"{step} Then: {typed('tell-judge', study, *back)}")


@flags_of("tell_judge", **_HELP)
def tell_judge(
    study: StudyFile,
    file: Annotated[str, Argument(help="A sheet, a file of id and verdict, or a batch's output.")],
    json: Json = False,
    **flags: Any,
) -> None:
    """Record a judge's verdicts on the rows that ask-judge gave."""
    print_result(fl.tell_judge(study, file, **flags), json)


@flags_of("Study.verdicts")
def verdicts(study: StudyFile, **flags: Any) -> None:
    """Print as CSV what the judges that were run have said. Keep it from labelers."""
    print_csv(fl.load_study(study).verdicts(**flags))
