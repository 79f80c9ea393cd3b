"""The `fewlabels` command. The library is imported once a command is chosen."""

from __future__ import annotations

import logging
import sys
from collections import Counter
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from fewlabels.cli.labeling import judge, setup, sheets, shown
from fewlabels.cli.options import Command, with_flags
from fewlabels.cli.output import say
from fewlabels.cli.results import decisions, diagnosis, estimate, ranking, reports, scores
from fewlabels.cli.trials import commands as trials
from fewlabels.errors import FewlabelsError
from fewlabels.origin import Origin
from fewlabels.study.pool_access import allow, asking_first, is_allowed

BAD_INPUT = 2
_PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None}
_FUNCTIONS: tuple[Command, ...] = (
    trials.demo,
    setup.init,
    setup.add_labels,
    setup.add_rows,
    setup.set_classes,
    setup.set_score_kind,
    setup.set_passes,
    sheets.ask,
    sheets.tell,
    sheets.label,
    judge.run_judge,
    judge.ask_judge,
    judge.tell_judge,
    judge.verdicts,
    estimate.estimate,
    decisions.check,
    ranking.leaderboard,
    ranking.best,
    reports.report,
    reports.trend,
    setup.status,
    shown.show,
    sheets.export,
    diagnosis.agreement,
    diagnosis.strata,
    setup.add_model,
    decisions.compare,
    decisions.disparity,
    scores.thresholds,
    decisions.forecast,
    scores.curves,
    scores.calibration,
    diagnosis.weak_slices,
    diagnosis.errors,
    diagnosis.labels,
    trials.simulate,
    setup.index,
)
COMMANDS = {function.__name__.replace("_", "-"): function for function in _FUNCTIONS}


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, the parser would keep the last in silence."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, n in Counter(given).items():
            if n > 1 and not option.multiple:
                raise FewlabelsError(
                    f"{option.opts[0]} is given {n} times, and `{self.name}` takes it once. Keep "
                    "one, or run the command once for each."
                )
        return super().parse_args(ctx, args)


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, listed, rest = super().resolve_command(ctx, args)
        return name, listed and command(name), rest


@cache
def command(name: str) -> Any:
    """With its flags."""
    alone = typer.Typer(**_PLAIN)
    alone.command(name, cls=_Command)(with_flags(COMMANDS[name]))
    return get_command(alone)


app = typer.Typer(
    cls=_Commands,
    help="Estimate a deployed model's metrics from few labels, with intervals that hold.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    **_PLAIN,
)
for _name, _function in COMMANDS.items():
    app.command(_name, help=_function.__doc__)(lambda: None)  # for the list that --help prints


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
        bool | None,
        typer.Option(
            envvar="FEWLABELS_READ_POOL",
            help="Whether a study may read the address that it has stored for its pool. Default: "
            "a local file, or an address that you have named or allowed before.",
        ),
    ] = None,
) -> None:
    context.with_resource(asking_first(_may_read if read_pool is None else lambda _: read_pool))


def _may_read(origin: Origin) -> bool:
    from fewlabels.pool.sources.addresses import describe

    say(f"The study needs its {origin.noun}: {describe(origin)}", sys.stderr)
    if is_allowed(origin):
        return True
    question = "Read it with your credentials, now and from now on?"
    if agreed := bool(sys.stdin and sys.stdin.isatty() and typer.confirm(question, err=True)):
        allow(origin)
    return agreed


def main(arguments: list[str] | None = None) -> None:
    log, handler = logging.getLogger("fewlabels"), logging.StreamHandler()
    log.addHandler(handler)
    try:
        # On Windows a glob would else be expanded, whether or not it is in quotes.
        app(arguments, prog_name="fewlabels", windows_expand_args=False)
    except FewlabelsError as error:
        say(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        log.removeHandler(handler)
