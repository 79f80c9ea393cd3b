"""Commands that set a study up and describe it."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.labeling.shown import asking, print_preview
from fewlabels.cli.output import print_result, say


def init(
    study: options.StudyFile,
    pool: options.Pool,
    like: Annotated[
        Path | None,
        Option(metavar="STUDY", help="Start from this earlier study's set-up and labels."),
    ] = None,
    questions: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file with a table for each question.")
    ] = None,
    metric: options.Aims = None,
    pos_label: options.PosLabel = None,
    classes: options.Classes = None,
    beta: options.Beta = None,
    k: options.K = None,
    at_precision: options.AtPrecision = None,
    ignore: options.Ignore = None,
    id: options.Id = None,
    prediction: options.Prediction = None,
    score: options.Score = None,
    score_kind: options.ScoreKind = None,
    threshold: options.Threshold = None,
    features: options.Features = None,
    show: Annotated[
        list[str] | None, Option(help="Columns that a labeler sees. Default: the row's content.")
    ] = None,
    keep: Annotated[list[str] | None, Option(help="Further columns to carry, for slices.")] = None,
    weight: options.Weight = None,
    hint: options.Hint = None,
    judge: options.Judge = None,
    scale: options.Scale = None,
    pair: options.Pair = None,
    system: options.System = None,
    item: options.Item = None,
    label_type: options.LabelType = None,
    group: options.Group = None,
    rank: options.Rank = None,
    aim_by: Annotated[
        list[str] | None,
        Option(help="Give every slice of this column enough labels. Repeat it to cross several."),
    ] = None,
    aim_at_difference: Annotated[
        bool, Option("--aim-at-difference", help="Spend labels on the models' difference.")
    ] = False,
    cost: Annotated[
        str | None, Option(help="A column of what each row costs to label, such as its length.")
    ] = None,
    best_within: options.BestWithin = None,
    lower_is_better: options.LowerIsBetter = None,
    overlap: Annotated[
        float | None, Option(help="The share of rows that get a second labeler.")
    ] = None,
    labels: options.Labels = None,
    labels_are_random: Annotated[
        bool,
        Option("--labels-are-random", help="The rows of --labels are a uniform random sample."),
    ] = False,
    method: Annotated[str | None, Option(help="How rows are chosen. Default: auto.")] = None,
    method_option: options.MethodOption = None,
    frame_size: options.FrameSize = None,
    rng: Annotated[int | None, Option(help="Makes the draws repeatable.")] = None,
    scheduler: options.Scheduler = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    query: options.Query = None,
    rows: options.Rows = None,
    synonyms: options.Synonyms = None,
) -> None:
    """Read a pool and make a study of its model.

    Options that take several names may be repeated, or list them with commas.
    """
    create = partial(
        options.call, fl.create_study, locals(), path=study, progress=sys.stderr.isatty()
    )
    created = asking(lambda columns: create(show=columns), options.listed(show))
    from fewlabels.values.arguments import shell_words

    name = shell_words(str(study))
    say(created.status())
    print_preview(created)
    say(f"\nNext: fewlabels label {name}\n  or: fewlabels ask {name} -n 50 -o batch.csv")


def add_labels(
    study: options.StudyFile,
    file: Annotated[str, Argument(help="A file with the columns id and label.")],
    random: Annotated[
        bool,
        Option("--random", help="These rows are a uniform random sample of the pool."),
    ] = False,
    probability: Annotated[
        str | None,
        Option(metavar="COLUMN", help="For a random sample: each row's chance of being in it."),
    ] = None,
    stratum: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The rows were drawn at random within each of its values."),
    ] = None,
    pool: Annotated[str | None, Option(help="Where the pool is, if it has moved.")] = None,
    new_class: options.NewClass = None,
    overwrite: options.Overwrite = False,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    rows: options.Rows = None,
    synonyms: options.Synonyms = None,
    question: options.Question = None,
) -> None:
    """Add labels that you already have, however they were chosen."""
    say(options.call(fl.load_study(study).add_labels, locals(), ids=file))


def add_rows(
    study: options.StudyFile,
    source: options.Pool,
    new_class: options.NewClass = None,
    frame_size: Annotated[
        int | None, Option(help="The most of these rows to keep. Default: fewer each time.")
    ] = None,
    scheduler: options.Scheduler = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    query: options.Query = None,
    rows: options.Rows = None,
    json: options.Json = False,
    question: options.Question = None,
) -> None:
    """Add rows to the pool, such as another day's or system's. Every label still counts."""
    added = options.call(fl.load_study(study).add_rows, locals(), progress=sys.stderr.isatty())
    print_result(added, json)


def status(
    study: options.StudyFile, json: options.Json = False, question: options.Question = None
) -> None:
    """Show a study's set-up and progress."""
    print_result(fl.load_study(study).status(question=question), json)


def set_classes(
    study: options.StudyFile,
    classes: Annotated[list[str], Argument(metavar="CLASS...", help="Every possible label.")],
    question: options.Question = None,
) -> None:
    """Declare all the classes. Missing ones are added, and unused others removed."""
    from fewlabels.values.text import listed

    with fl.load_study(study) as opened:
        opened.set_classes(
            classes if classes[1:] else options.listed(classes) or (), question=question
        )
        say(f"The classes are: {listed(opened.status(question=question).classes)}.")


def set_score_kind(
    study: options.StudyFile,
    score_kind: Annotated[str, Argument(metavar="KIND", help="probability, confidence or margin.")],
    model: options.Model = None,
    question: options.Question = None,
) -> None:
    """Say what a model's score is."""
    with fl.load_study(study) as opened:
        opened.set_score_kind(cast(Any, score_kind), model=model, question=question)
    say(f"The score is read as a {score_kind}.")


def set_passes(
    study: options.StudyFile,
    passes: Annotated[
        list[str], Argument(metavar="ANSWER...", help="The classes, or the lowest rating.")
    ],
    question: options.Question = None,
) -> None:
    """Say which answers pass a question, for the metric all_pass."""
    with fl.load_study(study) as opened:
        opened.set_passes(passes, question=question)
    say("Recorded. `fewlabels estimate --metric all_pass` gives the share that passes.")
