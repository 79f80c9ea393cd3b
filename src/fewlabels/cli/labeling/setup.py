"""Commands that set a study up and describe it, and that index a pool."""

from __future__ import annotations

import sys
from functools import partial
from typing import Annotated, Any, cast

from typer import Argument

import fewlabels as fl
from fewlabels.cli.labeling.shown import asking, print_preview
from fewlabels.cli.options import (
    Json,
    Pool,
    StudyFile,
    flags_of,
    listed,
)
from fewlabels.cli.output import print_json, print_result, say, typed


@flags_of(
    "create_study",
    without=["model"],
    ignore="For texts: case, punctuation or both. Default: neither.",
    features='Columns to learn from, or "" for none. Default: every column with no other role.',
)
def init(study: StudyFile, pool: Pool, **flags: Any) -> None:
    """Read a pool and make a study of its model.

    Options that take several names may be repeated, or list them with commas. A name that has a
    comma needs double quotes within the shell's: --classes 'ham,"spam, bulk"'.
    """
    create = partial(fl.create_study, study, pool, **flags, progress=sys.stderr.isatty())
    created = asking(lambda columns: create(show=columns), flags.get("show"))
    say(created.status())
    print_preview(created)
    say(f"\nNext: {typed('label', study)}\n  or: {typed('ask', study)} -n 50 -o batch.csv")


@flags_of("Study.add_labels", without=["ids", "labels"])
def add_labels(
    study: StudyFile,
    file: Annotated[str, Argument(help="A file with the columns id and label.")],
    **flags: Any,
) -> None:
    """Add labels that you already have, however they were chosen."""
    say(fl.load_study(study).add_labels(file, **flags))


@flags_of("Study.add_rows", without=["model"])
def add_rows(study: StudyFile, source: Pool, json: Json = False, **flags: Any) -> None:
    """Add rows to the pool, such as another day's or system's. Every label still counts."""
    print_result(fl.load_study(study).add_rows(source, **flags, progress=sys.stderr.isatty()), json)


@flags_of("Study.add_model")
def add_model(
    study: StudyFile,
    source: Annotated[
        str | None,
        Argument(
            metavar="[FILE]",
            help="Ids and predictions for the whole pool. Leave it out for a column of the study.",
        ),
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Add a model, to be evaluated on the labels that the study already has."""
    added = fl.load_study(study).add_model(source, **flags)
    if json:
        print_json({"model": added})
    else:
        say(f'Added the model "{added}".\nNext: {typed("compare", study)}')


@flags_of("Study.status")
def status(study: StudyFile, json: Json = False, **flags: Any) -> None:
    """Show a study's set-up and progress."""
    print_result(fl.load_study(study).status(**flags), json)


@flags_of("Study.set_classes")
def set_classes(
    study: StudyFile,
    classes: Annotated[list[str], Argument(metavar="CLASS...", help="Every possible label.")],
    **flags: Any,
) -> None:
    """Declare all the classes. Missing ones are added, and unused others removed."""
    from fewlabels.values import text

    with fl.load_study(study) as opened:
        opened.set_classes(classes if classes[1:] else listed(classes) or (), **flags)
        say(f"The classes are: {text.listed(opened.status(**flags).classes)}.")


@flags_of("Study.set_score_kind")
def set_score_kind(
    study: StudyFile,
    score_kind: Annotated[str, Argument(metavar="KIND", help="probability, confidence or margin.")],
    **flags: Any,
) -> None:
    """Say what a model's score is."""
    fl.load_study(study).set_score_kind(cast(Any, score_kind), **flags)
    say(f"The score is read as a {score_kind}.")


@flags_of("Study.set_passes")
def set_passes(
    study: StudyFile,
    passes: Annotated[
        list[str], Argument(metavar="ANSWER...", help="The classes, or the lowest rating.")
    ],
    **flags: Any,
) -> None:
    """Say which answers pass a question, for the metric all_pass."""
    fl.load_study(study).set_passes(passes, **flags)
    say("Recorded. `fewlabels estimate --metric all_pass` gives the share that passes.")


@flags_of("index")
def index(
    pool: Annotated[str, Argument(metavar="POOL", help="A file, folder, glob or URI.")],
    folder: Annotated[str, Argument(metavar="FOLDER", help="A new or empty folder, or its URI.")],
    **flags: Any,
) -> None:
    """Copy a large pool into an index, from which studies start with no scan."""
    from fewlabels.pool.sources.addresses import public_name

    say(repr(fl.index(pool, folder, **flags, progress=sys.stderr.isatty())).strip("<>"))
    say(f"\nNext: {typed('init', 'STUDY', public_name(folder))}")
