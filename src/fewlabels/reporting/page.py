"""Filling the report's template. All that goes into it is escaped."""

from __future__ import annotations

import base64
import io
import math
import re
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from fewlabels.analysis.agreement import agreement_tables
from fewlabels.analysis.classes import CELLS_WITH_INTERVALS
from fewlabels.analysis.status import set_up_lines
from fewlabels.reporting import drawing, wording
from fewlabels.reporting.footnotes import assumed, footnotes, table_notes
from fewlabels.results import (
    Estimate,
    briefs,
    count_sentence,
    counted,
    figures,
    kind_of,
    notes_of,
    number_of,
)
from fewlabels.values.display import isolated

NAME_ENDS = 150
PHONE_INCHES = 4.0
_LONG_WORD = re.compile(r"\S{20,}")
_FUNCTIONS = (
    *(agreement_tables, assumed, briefs, footnotes, set_up_lines, table_notes),
    *(count_sentence, counted, figures, kind_of, notes_of, number_of),
)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fewlabels.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: isolated(value) if type(value) is str else value,
    )
    environment.filters |= {
        "upper_first": _upper_first,
        "name": _name,
        "picture": _picture,
        "metric_name": wording.metric_name,
    }
    environment.globals |= {function.__name__: function for function in _FUNCTIONS}
    return environment


def render(template: str, /, **contents: Any) -> str:
    html = (
        _environment()
        .get_template(template)
        .render(
            **contents,
            words=wording,
            plots=drawing,
            axis=_axis,
            shade=_shade,
            zip=zip,
            isfinite=math.isfinite,
            most_cells=CELLS_WITH_INTERVALS,
        )
    )
    head, start, body = html.partition("<main>")
    return head + start + re.sub(r"(?<!<pre)>[^<]+", _with_breaks, body)


def _with_breaks(text: re.Match[str]) -> str:
    """A long identifier may wrap at its underscores, or a phone would cut it inside a word."""
    return _LONG_WORD.sub(lambda word: word[0].replace("_", "_<wbr>"), text[0])


def _name(name: object) -> Markup:
    """Of a class, slice or model, in its own direction of writing."""
    text = str(name)
    if len(text) > 2 * NAME_ENDS:  # names that begin alike tend to end differently
        text = f"{text[:NAME_ENDS]}…{text[-NAME_ENDS:]}"
    return Markup("<bdi>{}</bdi>").format(text)


def _upper_first(text: str) -> str:
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]  # as in nDCG


def _picture(figure: Figure, description: str) -> Markup:
    """Drawn again at a phone's width, since a scaled-down figure has text too small to read."""
    wide = _svg_uri(figure)
    figure.set_figwidth(PHONE_INCHES)
    return Markup(
        '<picture><source media="screen and (max-width: 34rem)" srcset="{}">'
        '<img class="plot" src="{}" alt="{}"></picture>'
    ).format(_svg_uri(figure), wide, description)


def _svg_uri(figure: Figure) -> str:
    """Text stays text, so that the browser's fonts serve for any script."""
    content = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas: Any = FigureCanvasSVG(figure)  # `savefig` would draw the figure twice
        canvas.print_svg(content, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"


def _shade(cell: dict[str, Any], grid: list[list[dict[str, Any]]]) -> float:
    """Errors have a scale of their own, or beside the diagonal they would all look white."""
    is_right = cell["label"] == cell["prediction"]
    alike = [c["share"] for row in grid for c in row if (c["label"] == c["prediction"]) == is_right]
    return 0.35 * math.sqrt(cell["share"] / max(alike)) if cell["share"] > 0 else 0.0


def _axis(estimates: Sequence[Estimate]) -> tuple[float, float] | None:
    """Round ends that hold all the intervals, or None if there are none."""
    ends = [x for one in estimates for x in (one.low, one.high) if math.isfinite(x)]
    if not ends or min(ends) == max(ends):
        return None
    step = 10.0 ** math.floor(math.log10((max(ends) - min(ends)) / 1.01))
    return math.floor(min(ends) / step) * step, math.ceil(max(ends) / step - 1e-9) * step
