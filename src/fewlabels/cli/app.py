"""The `fewlabels` command. Command modules import the library late, to keep --help quick."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from fewlabels.cli.labeling import index, label, setup, sheets
from fewlabels.cli.output import say
from fewlabels.cli.results import agreement, decisions, diagnosis, estimate, report, strata, trend
from fewlabels.cli.trials import demo, simulate
from fewlabels.errors import FewlabelsError
from fewlabels.origin import Origin
from fewlabels.study.pool_access import asking_first

BAD_INPUT = 2

app = typer.Typer(
    help="Estimate a deployed model's metrics from few labels, with intervals that hold.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    demo.demo,
    setup.init,
    setup.add_labels,
    sheets.ask,
    sheets.tell,
    label.label,
    estimate.estimate,
    decisions.check,
    report.report,
    trend.trend,
    setup.status,
    sheets.export,
    agreement.agreement,
    strata.strata,
    decisions.add_model,
    decisions.compare,
    decisions.thresholds,
    decisions.forecast,
    diagnosis.curves,
    diagnosis.calibration,
    diagnosis.weak_slices,
    diagnosis.errors,
    diagnosis.labels,
    simulate.simulate,
    index.index,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("fewlabels"))
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
    read_pool: Annotated[
        bool,
        typer.Option(
            envvar="FEWLABELS_READ_POOL",
            help="Let a study read the address that it has stored for its pool, if it needs to.",
        ),
    ] = True,
) -> None:
    context.with_resource(asking_first(lambda origin: read_pool and _may_read(origin)))


def _may_read(origin: Origin) -> bool:
    """A study may come from anyone, and a server that it names would get the user's keys."""
    from fewlabels.pool.sources.addresses import describe, is_remote

    say(f"The study needs its {origin.noun}: {describe(origin)}", sys.stderr)
    may_reach_out = is_remote(origin.source or "") or origin.options.query is not None
    if not (may_reach_out and sys.stdin and sys.stdin.isatty()):
        return True
    return typer.confirm("Read it, with your credentials?", err=True)


def main(arguments: list[str] | None = None) -> None:
    try:
        # On Windows a glob would else be expanded, whether or not it is in quotes.
        app(arguments, prog_name="fewlabels", windows_expand_args=False)
    except FewlabelsError as error:
        say(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
