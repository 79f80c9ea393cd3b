"""Commands that get labels, on the page or in a file, and export the record."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import fewlabels as fl
from fewlabels.cli.options import (
    TABLE_FILE,
    Output,
    StudyFile,
    flags_of,
)
from fewlabels.cli.output import print_csv, print_or_write, say, say_written, saying_which, typed

if TYPE_CHECKING:
    import pyarrow as pa


@flags_of("label")
def label(
    study: StudyFile,
    token: Annotated[
        str | None,
        Option(envvar="FEWLABELS_TOKEN", help="A lasting secret for the labelers' link."),
    ] = None,
    **flags: Any,
) -> None:
    """Label rows in the browser, alone or as a team."""
    fl.label(study, token=token, **flags)


@flags_of("ask")
def ask(
    study: StudyFile,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help=f"{TABLE_FILE}; .json for Label Studio. Default: print CSV."),
    ] = None,
    **flags: Any,
) -> None:
    """Draw rows to label, as a sheet or as Label Studio's tasks."""
    from fewlabels.exchange.outgoing import USUAL_ROWS, as_sent, draw_sheet
    from fewlabels.exchange.sheets import TASKS, config_path
    from fewlabels.results import counted
    from fewlabels.study.study import file_of

    n, question = flags.get("n"), flags.get("question")
    opened, outstanding, review = fl.load_study(study), flags["outstanding"], flags["review"]
    file = file_of(opened).about(question, "A review" * review)
    n_earlier = 0 if outstanding else opened.outstanding(review=review, question=question).num_rows
    if output is None:
        sheet = draw_sheet(file, n, outstanding, flags.get("labeler"), flags["blind"], review)
        print_csv(as_sent(file, sheet), "The rows are drawn: --outstanding gives them again.")
    else:
        sheet = fl.ask(opened, output, **flags)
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
            f"the tasks.\nThen export, and: {typed('tell', study, 'EXPORT')}"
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
        f"Then: {typed('tell', study, output)}"
    )


@flags_of("tell")
def tell(
    study: StudyFile,
    file: Annotated[
        str, Argument(help="A sheet, a file of id and label, or an export of Label Studio.")
    ],
    **flags: Any,
) -> None:
    """Record the labels in a sheet: all of them, or on any error none."""
    say(fl.tell(study, file, **flags))


@flags_of("Study.export", frame="List each row of the frame, with the labels that it counts as.")
def export(study: StudyFile, output: Output = None, **flags: Any) -> None:
    """List every draw with its round, probability, answer, labeler and time.

    Prints CSV unless -o names a file.
    """
    print_or_write(saying_which(study, flags).export(**flags), output, is_export=True)


def _has_images(sheet: pa.Table) -> bool:
    from fewlabels.values.display import column_values
    from fewlabels.values.images import media_uri

    return any(media_uri(column_values(column[:1])[0]) for column in sheet.columns)
