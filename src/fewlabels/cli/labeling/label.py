"""The label command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

import fewlabels as fl
from fewlabels.cli import options


def label(
    study: options.StudyFile,
    port: Annotated[int | None, Option(help="Default: the first free one from 8642.")] = None,
    host: Annotated[
        str, Option(help="The address to listen on. 0.0.0.0 lets other machines in, with a token.")
    ] = "127.0.0.1",
    guidelines: Annotated[Path | None, Option(help="A text file that labelers see.")] = None,
    goal: Annotated[int | None, Option(help="The answers that fill the progress bar.")] = None,
    images: Annotated[
        Path | None, Option(help="The folder that image paths may be read from. Default: none.")
    ] = None,
    image_urls: Annotated[
        bool, Option("--image-urls", help="Let labelers' browsers load the pool's image URLs.")
    ] = False,
    blind: Annotated[bool, Option(help="Hide the model's prediction and score.")] = True,
    review: Annotated[
        bool, Option("--review", help="Show an expert rows that already have an answer.")
    ] = False,
    token: Annotated[
        str | None,
        Option(envvar="FEWLABELS_TOKEN", help="A lasting secret for the labelers' link."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="Another name by which the server is reached.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    question: Annotated[str | None, Option(help="The question to review.")] = None,
) -> None:
    """Label rows in the browser, alone or as a team."""
    options.call(fl.label, locals())
