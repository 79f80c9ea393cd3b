"""Label Studio's controls for tags and spans."""

from __future__ import annotations

from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement

from fewlabels.exchange.cells import LABEL
from fewlabels.exchange.label_studio_exports import UNSURE
from fewlabels.labels.lists.items import ItemList
from fewlabels.values.text import as_text


def add_list_controls(
    view: Element, label_type: ItemList, target: str, literal: Callable[[str], str]
) -> None:
    """`target` names the text that is labeled."""
    names = list(map(as_text, label_type.offered))
    if label_type.has_places:
        control = SubElement(view, "Labels", name=LABEL, toName=target)
    else:
        several = {"choice": "multiple", "showInline": "true"}
        control = SubElement(view, "Choices", several, name=LABEL, toName=target)
    for name in names:
        option = SubElement(control, control.tag.removesuffix("s"), value=literal(name))
        if "$" in name:
            option.set("alias", name)  # which is what an export then holds
    unsure = SubElement(view, "Choices", name=UNSURE, toName=target, choice="single")
    SubElement(unsure, "Choice", value="can't tell")
