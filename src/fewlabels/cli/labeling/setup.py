"""Commands that set a study up and describe it, and that index a pool."""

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


@options.taking(options.of_a_pool)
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
    metric: Annotated[
        list[str] | None,
        Option(
            help="The metric to spend labels on; repeat for more. Default: accuracy; "
            "with --judge prevalence, --scale mean, --pair win_rate."
        ),
    ] = None,
    pos_label: options.PosLabel = None,
    classes: Annotated[
        list[str] | None, Option(help="Every possible label. Default: those predicted.")
    ] = None,
    beta: options.Beta = None,
    k: options.K = None,
    at_precision: options.AtPrecision = None,
    ignore: options.Ignore = None,
    id: options.Id = None,
    prediction: Annotated[
        list[str] | None,
        Option(help='The predictions; repeat for more, or give "ckpt_*". Default: "prediction".'),
    ] = None,
    score: Annotated[str | None, Option(help='The first model\'s score. Default: "score".')] = None,
    score_kind: options.ScoreKind = None,
    threshold: Annotated[
        float | None, Option(help="Make predictions from the score, from here up.")
    ] = None,
    features: Annotated[
        list[str] | None, Option(help='Columns to learn from, or "". Default: all the others.')
    ] = None,
    show: Annotated[
        list[str] | None, Option(help="Columns that a labeler sees. Default: the row's content.")
    ] = None,
    keep: Annotated[list[str] | None, Option(help="Further columns to carry, for slices.")] = None,
    weight: Annotated[
        str | None, Option(help="A column that weights each row in every metric.")
    ] = None,
    hint: Annotated[
        str | None, Option(help="A column of guessed labels, never taken as true.")
    ] = None,
    judge: Annotated[
        list[str] | None, Option(help="A judge's verdicts, which may have gaps; repeat for more.")
    ] = None,
    scale: Annotated[
        list[str] | None, Option(metavar="LOW,HIGH", help="Labels are ratings on this scale.")
    ] = None,
    pair: Annotated[
        list[str] | None, Option(metavar="A,B", help="Two columns of answers, to choose between.")
    ] = None,
    system: Annotated[
        list[str] | None, Option(help="The column that names each row's system; with --pair, two.")
    ] = None,
    item: Annotated[
        str | None, Option(help="The column that names the input that systems share.")
    ] = None,
    label_type: Annotated[
        str | None,
        Option(
            help="classes, numbers, tags, spans, text, scale, preference or groups. "
            "Default: inferred."
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option(help="A column that rows share when they are drawn and labeled together."),
    ] = None,
    rank: Annotated[
        list[str] | None, Option(help="Each row's rank in its group; repeat for more rankers.")
    ] = None,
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
    best_within: Annotated[
        float | None, Option(help="Spend labels on naming the best, to within this much.")
    ] = None,
    lower_is_better: options.LowerIsBetter = None,
    overlap: Annotated[
        float | None, Option(help="The share of rows that get a second labeler.")
    ] = None,
    labels: Annotated[
        str | None, Option(help="Labels that you already have: a file of id and label.")
    ] = None,
    labels_are_random: Annotated[
        bool,
        Option("--labels-are-random", help="The rows of --labels are a uniform random sample."),
    ] = False,
    method: Annotated[str | None, Option(help="How rows are chosen. Default: auto.")] = None,
    method_option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A method's setting.")
    ] = None,
    frame_size: Annotated[
        int | None, Option(help="The most pool rows to keep. Default: 200,000.")
    ] = None,
    rng: Annotated[int | None, Option(help="Makes the draws repeatable.")] = None,
    scheduler: options.Scheduler = None,
    synonyms: options.Synonyms = None,
    **flags: Any,
) -> None:
    """Read a pool and make a study of its model.

    Options that take several names may be repeated, or list them with commas.
    """
    create = partial(
        options.call, fl.create_study, locals() | flags, path=study, progress=sys.stderr.isatty()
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


@options.taking(options.of_a_pool)
def add_rows(
    study: options.StudyFile,
    source: options.Pool,
    new_class: options.NewClass = None,
    frame_size: Annotated[
        int | None, Option(help="The most of these rows to keep. Default: fewer each time.")
    ] = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
    question: options.Question = None,
    **flags: Any,
) -> None:
    """Add rows to the pool, such as another day's or system's. Every label still counts."""
    added = options.call(
        fl.load_study(study).add_rows, locals() | flags, progress=sys.stderr.isatty()
    )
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


@options.taking(options.of_a_pool)
def index(
    pool: Annotated[str, Argument(metavar="POOL", help="A file, folder, glob or URI.")],
    folder: Annotated[str, Argument(metavar="FOLDER", help="A new or empty folder, or its URI.")],
    by: Annotated[
        list[str] | None, Option(help="Partition by these columns. Default: by eigenvectors.")
    ] = None,
    features: Annotated[
        list[str] | None, Option(help="Columns for the eigenvectors. Default: those of numbers.")
    ] = None,
    bits: Annotated[int, Option(help="Eigenvectors to split by: 2**bits partitions.")] = 7,
    id: options.Id = None,
    scheduler: options.Scheduler = None,
    **flags: Any,
) -> None:
    """Copy a large pool into an index, from which studies start with no scan."""
    from fewlabels.pool.sources.addresses import public_name
    from fewlabels.values.arguments import shell_words

    built = options.call(fl.index, locals() | flags, progress=sys.stderr.isatty())
    say(repr(built).strip("<>"))
    say(f"\nNext: fewlabels init STUDY {shell_words(public_name(folder))}")
