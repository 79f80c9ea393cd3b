"""Filling the report's template. All that goes into it is escaped."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from fewlabels.analysis.agreement import agreement_tables
from fewlabels.analysis.classes import CELLS_WITH_INTERVALS
from fewlabels.analysis.status import status_lines
from fewlabels.reporting import plots, score_plots, wording
from fewlabels.reporting.footnotes import assumed, footnotes, table_notes
from fewlabels.results import Estimate, briefs, count_sentence, counted, figures, kind_of, number_of
from fewlabels.values.display import isolated

NAME_ENDS = 150
_FUNCTIONS = (
    *(agreement_tables, assumed, briefs, footnotes, status_lines, table_notes),
    *(count_sentence, counted, figures, kind_of, number_of),
)


def render(template: str, /, **contents: Any) -> str:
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
        "svg": _svg_uri,
        "metric_name": wording.metric_name,
    }
    environment.globals |= {function.__name__: function for function in _FUNCTIONS}
    return environment.get_template(template).render(
        **contents,
        words=wording,
        plots=plots,
        score_plots=score_plots,
        axis=_axis,
        shade=_shade,
        zip=zip,
        isfinite=math.isfinite,
        most_cells=CELLS_WITH_INTERVALS,
    )


def _name(name: object) -> Markup:
    """Of a class, slice or model, in its own direction of writing."""
    text = str(name)
    if len(text) > 2 * NAME_ENDS:  # names that begin alike tend to end differently
        text = f"{text[:NAME_ENDS]}…{text[-NAME_ENDS:]}"
    return Markup("<bdi>{}</bdi>").format(text)


def _upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def _svg_uri(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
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
