"""Commands that run a judge, or send its rows out in a file and take its verdicts back."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.labeling.sheets import print_csv
from fewlabels.cli.output import print_result, say, say_written

Budget = Annotated[
    int | None,
    Option(help="The most rows to judge now. Default: those drawn before that lack a verdict."),
]
Name = Annotated[str, Option(help="What to call the judge.")]
Instructions = Annotated[str | None, Option(help="What the model is to judge, and how.")]


def run_judge(
    study: options.StudyFile,
    model: Annotated[str, Option(help="The model, as the server names it.")],
    base_url: Annotated[
        str, Option(help="An OpenAI-compatible server, such as http://127.0.0.1:8080/v1.")
    ],
    budget: Budget = None,
    instructions: Instructions = None,
    name: Name = "judge",
    question: options.Question = None,
    api_key_env: Annotated[
        str, Option(help="The environment variable that holds the key.")
    ] = "OPENAI_API_KEY",
    concurrency: Annotated[int, Option(help="The most calls at once.")] = 8,
    timeout: Annotated[float, Option(help="The seconds to wait for one call.")] = 120,
    max_retries: Annotated[int, Option(help="How often a call that fails is repeated.")] = 3,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Send nothing: print one request and the number of calls.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Ask an LLM about the rows where its verdicts will save the most labels."""
    judge = options.call(fl.llm_judge, locals())
    print_result(options.call(fl.load_study(study).run_judge, locals(), judge=judge), json)


def ask_judge(
    study: options.StudyFile,
    output: Annotated[
        Path, Option("--output", "-o", help="A new .csv, .tsv, .xlsx, .jsonl or .parquet file.")
    ],
    budget: Budget = None,
    name: Name = "judge",
    model: Annotated[
        str | None, Option(help="Write a .jsonl batch of requests to this model, not a sheet.")
    ] = None,
    instructions: Instructions = None,
    question: options.Question = None,
) -> None:
    """Draw rows for a judge that you run yourself, as a sheet or a batch file."""
    from fewlabels.values.arguments import shell_words

    say_written(options.call(fl.ask_judge, locals(), path=output), output)
    back = ["OUTPUT" if model else str(output), *["--name", name] * (name != "judge")]
    back += ["--question", question] if question else []
    step = "Run the batch." if model else 'Fill in "verdict" from the top.'
    say(f"{step} Then: {shell_words('fewlabels', 'tell-judge', str(study), *back)}")


def tell_judge(
    study: options.StudyFile,
    file: Annotated[str, Argument(help="A sheet, a file of id and verdict, or a batch's output.")],
    name: Name = "judge",
    question: options.Question = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Record a judge's verdicts on the rows that ask-judge gave."""
    print_result(options.call(fl.tell_judge, locals(), path=file), json)


def verdicts(study: options.StudyFile, question: options.Question = None) -> None:
    """Print as CSV what the judges that were run have said. Keep it from labelers."""
    print_csv(fl.load_study(study).verdicts(question=question))
