"""Commands that send rows out in a file, take their labels back, and export the record."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.output import printing, say, say_written, saying_which

if TYPE_CHECKING:
    import pyarrow as pa

_FORMATS = "A .csv, .tsv, .xlsx, .jsonl or .parquet file"


def ask(
    study: options.StudyFile,
    n: Annotated[
        int | None, Option("-n", help="How many rows. Default: 50, or all with --outstanding.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help=f"{_FORMATS}; .json for Label Studio. Default: print CSV."),
    ] = None,
    outstanding: Annotated[
        bool, Option("--outstanding", help="Draw nothing: give the unanswered rows again.")
    ] = False,
    labeler: Annotated[str | None, Option(help="Who the rows are for.")] = None,
    blind: Annotated[bool, Option(help="Hide the model's prediction and score.")] = True,
    review: Annotated[
        bool, Option("--review", help="Draw among the labeled rows, for an expert to check.")
    ] = False,
    question: Annotated[str | None, Option(help="The question to review.")] = None,
) -> None:
    """Draw rows to label, as a sheet or as Label Studio's tasks."""
    from fewlabels.exchange.outgoing import USUAL_ROWS, as_sent, draw_sheet
    from fewlabels.exchange.sheets import TASKS, config_path
    from fewlabels.results import counted
    from fewlabels.study.study import file_of

    opened = fl.load_study(study)
    file = file_of(opened).about(question, "A review" * review)
    n_earlier = 0 if outstanding else opened.outstanding(review=review, question=question).num_rows
    if output is None:
        sheet = draw_sheet(file, n, outstanding, labeler, blind, review)
        print_csv(as_sent(file, sheet), "The rows are drawn: --outstanding gives them again.")
    else:
        sheet = options.call(fl.ask, locals(), study=opened, path=output)
        say_written(sheet.num_rows, output)
    notes = sys.stdout if output else sys.stderr
    if not outstanding and sheet.num_rows < (USUAL_ROWS if n is None else n):
        say("That is all: every other row is answered or outstanding.", notes)
    if n_earlier:
        say(
            f"Still out from earlier: {counted(n_earlier, 'row')}. --outstanding lists them too.",
            notes,
        )
    if output is None or not sheet.num_rows:
        return
    if output.suffix.lower() == TASKS:
        say(
            f"In Label Studio, paste {config_path(output)} as the labeling interface and import "
            f"the tasks.\nThen export, and: {_tell_command(study, 'EXPORT')}"
        )
        return
    if output.suffix.lower() in (".csv", ".tsv", ".xlsx") and _has_images(sheet):
        say(
            "A sheet cannot show images or play sounds: `fewlabels label` and Label Studio "
            "(-o tasks.json) can."
        )
    asked = {
        one.question or "label": one.label_type
        for one in ([file.settings] if review else file.all_settings)
    }
    for name, label_type in asked.items():
        if label_type.how_to_type:
            say(f"{name}: " * (len(asked) > 1) + f"{label_type.how_to_type}.")
    names = ", ".join(f'"{name}"' for name in asked)
    say(
        f'Fill in {names} from the top, with ? for "can\'t tell". Stop wherever you like.\n'
        f"Then: {_tell_command(study, output)}"
    )


def tell(
    study: options.StudyFile,
    file: Annotated[
        str, Argument(help="A sheet, a file of id and label, or an export of Label Studio.")
    ],
    new_class: options.NewClass = None,
    overwrite: options.Overwrite = False,
    labeler: Annotated[str | None, Option(help="Who gave the labels.")] = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    rows: options.Rows = None,
    synonyms: options.Synonyms = None,
    review: Annotated[
        bool,
        Option("--review", help="These labels are an expert's. Not needed for a review sheet."),
    ] = False,
    blanks_are_random: Annotated[
        bool, Option("--blanks-are-random", help="The unanswered rows were skipped at random.")
    ] = False,
    question: options.Question = None,
) -> None:
    """Record the labels in a sheet: all of them, or on any error none."""
    receipt = options.call(fl.tell, locals(), path=file)
    say(receipt)


def export(
    study: options.StudyFile,
    output: Annotated[
        Path | None, Option("--output", "-o", help=f"{_FORMATS}. Default: print CSV.")
    ] = None,
    frame: Annotated[
        bool,
        Option(
            "--frame", help="List each row of the frame instead, with the labels that it counts as."
        ),
    ] = False,
    question: options.Question = None,
) -> None:
    """List every draw with its round, probability, answer, labeler and time."""
    from fewlabels.exchange.sheets import write_export

    table = saying_which(fl.load_study(study), question).export(frame=frame, question=question)
    if output is None:
        print_csv(table)
    else:
        write_export(table, output)
        say_written(table.num_rows, output)


def print_csv(table: pa.Table, remedy: str = "") -> None:
    from fewlabels.exchange.formats import csv_text

    with printing(remedy) as out:
        out.buffer.write(csv_text(table).encode())  # UTF-8 whatever the locale


def _has_images(sheet: pa.Table) -> bool:
    from fewlabels.values.display import column_values
    from fewlabels.values.images import media_uri

    return any(media_uri(column_values(column[:1])[0]) for column in sheet.columns)


def _tell_command(study: Path, file: Path | str) -> str:
    from fewlabels.values.arguments import shell_words

    return shell_words("fewlabels", "tell", str(study), str(file))
