"""The classes of a study, from the pool's predictions and the user's arguments."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import Seen
from fewlabels.questions.verdicts import judged_classes
from fewlabels.records import Label
from fewlabels.values import limits
from fewlabels.values.nested import parse_nested
from fewlabels.values.text import (
    NO_NUMBER,
    as_text,
    fold,
    listed,
    match_class,
    meaning_of,
    parse_label,
    parse_number,
    quoted,
)

READ_AS_TAGS = 'To read them as lists of tags, give label_type="tags" (--label-type tags).'
_NEVER_A_CLASS = ("nan", "null", "#n/a", "<na>", "\\n")
_MOST_FRACTIONAL = 20  # half-star ratings are classes; more such values are scores or amounts
_MANY_VALUES = 50
_FEW_SLIPS = 5  # so many rows may be spelled otherwise in one class, and none in the rest


def too_many_classes(place: str) -> FewlabelsError:
    return FewlabelsError(
        f"{place}: there are more classes than the limit of {limits.MAX_CLASSES:,}. If the "
        "predictions are amounts, choose a regression metric such as mae; if they are scores, "
        "give them as score= with threshold=."
    )


def find_classes(
    seen: Seen, meant: Callable[[Any], Any]
) -> tuple[tuple[Label, ...], int | None, list[str]]:
    """The classes, the positive one, and notes."""
    notes: list[str] = []
    predicted, n_rows, untyped, proba, place = *seen[:4], seen.place
    if not n_rows and seen.classes is None:  # there is no model
        n_rows = judged_classes(seen, meant)
        predicted, untyped = dict.fromkeys(n_rows, 0), True
    if seen.classes is not None:
        classes = _given(seen.classes, predicted, place)
    else:
        classes, are_verdicts = _typed(predicted, untyped, place), bool(seen.verdicts)
        if own := {value: at for value, at in predicted.items() if value in n_rows}:
            _refuse_free_text(own, sum(n_rows.values()), place(0))
        classes, notes = _one_spelling_each(classes, n_rows, are_verdicts)
        _add_from_columns(classes, proba)
        if seen.threshold is not None and not classes:
            classes = [_binary_positive(seen.pos_label)]
        _add_partner(classes, seen.pos_label)
        predicted_classes = listed(classes)
        if seen.pos_label is not None and _add(classes, seen.pos_label):
            if len(classes) > 2:
                raise FewlabelsError(
                    f"pos_label {quoted(seen.pos_label)} is not one of the predicted classes "
                    f"({predicted_classes}). Correct it, or list it in classes= (--classes)."
                )
            who = "No verdict is" if seen.verdicts else "The model never predicts"
            notes.append(f"{who} pos_label {quoted(seen.pos_label)}.")
        classes.sort(key=_order)
    if len(classes) > limits.MAX_CLASSES:
        raise too_many_classes("classes" if seen.classes else place(0))
    if seen.threshold is not None and len(classes) != 2:
        raise FewlabelsError(
            f"A threshold parts two classes, but the classes are {listed(classes)}. "
            "Name the two with classes= (--classes)."
        )
    return tuple(classes), _positive(classes, seen), notes


def _given(
    given: Sequence[Label], predicted: Mapping[Label, int], place: Callable[[int], str]
) -> list[Label]:
    classes = [label.strip() if isinstance(label, str) else _plain(label) for label in given]
    names = [as_text(label) for label in classes]
    if not names or "" in names or len(set(names)) < len(names):
        raise FewlabelsError(f"classes is [{listed(classes)}]. Name each class once.")
    known = set(names)
    for value, position in predicted.items():
        if as_text(value) not in known and match_class(value, classes) is None:
            raise FewlabelsError(
                f"{place(position)}: prediction {quoted(value)} is not one of the classes "
                f"({listed(classes)}). Correct it, or add it to classes= (--classes)."
            )
    return classes


def _plain(value: Label) -> Label:
    return value if isinstance(value, str) else parse_label(value)


def _stands_for_missing(value: Label, place: str) -> FewlabelsError:
    return FewlabelsError(
        f"{place}: prediction {quoted(value)} seems to stand for a missing one. "
        "Fill it in or remove the row; if it is a class, list it in classes= (--classes)."
    )


def _typed(
    predicted: Mapping[Label, int], untyped: bool, place: Callable[[int], str]
) -> list[Label]:
    values: list[Label] = [as_text(v) if isinstance(v, str) else _plain(v) for v in predicted]
    if untyped:
        parsed = [parse_label(value) for value in values]
        left = {i: label for i, label in enumerate(parsed) if isinstance(label, str)}
        if not left:
            values = parsed
        elif len(left) < len(parsed) and all(fold(text) in NO_NUMBER for text in left.values()):
            value, position = list(predicted.items())[min(left)]
            raise _stands_for_missing(value, place(position))
    for value, position in predicted.items():  # "NA" and "None" may well be classes
        if isinstance(value, str) and fold(value) in _NEVER_A_CLASS:
            raise _stands_for_missing(value, place(position))
        if isinstance(value, str) and parse_nested(value) is not None:
            raise FewlabelsError(
                f"{place(position)}: prediction {quoted(value)} is a list or a record, not one "
                'class. Name the part that is the class by its path, as in prediction="column.0" '
                "(--prediction); if it is a class, list it in classes= (--classes)."
            )
    fractional = [v for v in values if (parse_number(v, ".") or 0) % 1]
    if len(fractional) > _MOST_FRACTIONAL and len(values) - len(fractional) < len(fractional):
        raise FewlabelsError(
            f"{place(0)}: the predictions ({listed(fractional, 3)}) do not look like classes. If "
            "they are amounts, choose a regression metric such as mae; if they are scores, give "
            "them as score= with threshold=; if they are classes, list them in classes=."
        )
    if len({isinstance(value, str) for value in values}) > 1:  # two models, typed differently
        values = [as_text(value) for value in values]
    return list(dict.fromkeys(values))


def _add(classes: list[Label], value: Label, *, from_text: bool = False) -> bool:
    """Adds a class of the others' type, unless it is there."""
    if not as_text(value) or value in classes or match_class(value, classes) is not None:
        return False
    label = parse_label(value)
    if classes and isinstance(classes[0], str):
        label = as_text(value)
    elif classes and isinstance(label, str):
        if from_text:  # proba_max beside classes that are numbers
            return False
        classes[:] = [as_text(other) for other in classes]
    elif classes and isinstance(classes[0], bool) and label in (0, 1):
        label = bool(label)
    classes.append(label)
    return True


def _add_from_columns(classes: list[Label], names: Sequence[str]) -> None:
    """Names such as "max" and "mean" are no classes: one at least must be a predicted one."""
    known = {as_text(label) for label in classes}
    if not classes or any(match_class(name, classes) is not None for name in names):
        for name in names:
            if name not in known:
                _add(classes, name, from_text=True)


def _add_partner(classes: list[Label], pos_label: Label | None) -> None:
    """A lone 0, 1, true or false implies the other."""
    if len(classes) == 1 and (lone := parse_label(classes[0])) in (0, 1):
        partner = (not lone) if isinstance(lone, bool) else 1 - int(lone)
        if pos_label is None or parse_label(pos_label) in (0, 1):
            _add(classes, partner)


def _binary_positive(pos_label: Label | None) -> Label:
    return 1 if pos_label is None else parse_label(pos_label)


def _order(label: Label) -> tuple[float, str]:
    """Numbers by value, also when they are text, so that a file's format changes no code."""
    number = label if not isinstance(label, str) else parse_number(label, ".")
    return (float("inf") if number is None else number), as_text(label)


def _one_spelling_each(
    classes: Sequence[Label], n_rows: Mapping[str, int], are_verdicts: bool
) -> tuple[list[Label], list[str]]:
    """Of "Spam" and "spam", the commoner. Single letters, as in reading print, stay apart."""
    spellings: dict[Label, list[Label]] = {}
    for label in sorted(classes, key=lambda label: -n_rows.get(as_text(label), 0)):
        is_word = isinstance(label, str) and len(label) > 1 and parse_number(label, ".") is None
        spellings.setdefault(meaning_of(str(label)) if is_word else label, []).append(label)
    groups = [list(map(as_text, group)) for group in spellings.values()]
    # A full stop after some of them shows that the model's spelling is careless.
    cased = [g for g in groups if g[1:] and len({text.endswith(".") for text in g}) == 1]
    is_short = all(len(group[0]) < 3 for group in groups if group[1:])
    if cased and (is_short or not (are_verdicts or _is_habit(groups, n_rows))):
        raise FewlabelsError(
            f"{' and '.join(map(quoted, cased[0][:2]))} may be one class or two. List every class "
            "with classes= (--classes): both of these if they differ, and else only one."
        )
    notes = [
        f"Predictions such as {quoted(group[1])} are read as {quoted(group[0])}. "
        "If they are two classes, list every class with classes= (--classes)."
        for group in groups
        if group[1:]
    ]
    return [group[0] for group in spellings.values()], notes[:1]


def _is_habit(groups: list[list[str]], n_rows: Mapping[str, int]) -> bool:
    """Careless capitals fall on every class alike. A real difference belongs to a few."""
    counts = [[n_rows.get(text, _FEW_SLIPS) for text in group] for group in groups]
    varied = [group for group in counts if group[1:]]
    rate = sum(sum(group[1:]) for group in varied) / sum(map(sum, varied))
    n_plain = sum(group[0] for group in counts if not group[1:])
    return len(groups) > 1 and (rate * n_plain < _FEW_SLIPS or 2 * len(varied) > len(groups))


def _refuse_free_text(predicted: Mapping[Label, int], n_rows: int, place: str) -> None:
    """Classes recur."""
    values = [value for value in predicted if isinstance(value, str)]
    are_sentences = 2 * sum(len(value.split()) > 3 for value in values) > len(values)
    if len(values) > max(_MANY_VALUES, n_rows * (0.5 if are_sentences else 0.9)):
        raise FewlabelsError(
            f"{place}: {n_rows:,} rows have {len(values):,} different predictions "
            f"({listed(values, 2)}), which look like free text and not like classes. To compare "
            "them with true texts, such as transcripts, give --metric wer. To have "
            'people grade them, give the column another name than "prediction", and use '
            "--classes pass,fail --metric prevalence. If they are classes, list them in classes=."
        )


def _positive(classes: Sequence[Label], seen: Seen) -> int | None:
    if seen.pos_label is not None:
        if (positive := match_class(seen.pos_label, classes)) is None:
            raise FewlabelsError(
                f"pos_label {quoted(seen.pos_label)} is not one of the classes "
                f"({listed(classes)}). Correct it, or add it to classes= (--classes)."
            )
        return positive
    labels = [meaning_of(as_text(label)) for label in classes]
    if len(labels) == 2 and set(labels) in ({0, 1}, {-1, 1}):
        return labels.index(1)
    if seen.threshold is not None:
        raise FewlabelsError(
            f"The threshold needs to know which of {listed(classes)} a high score stands for. "
            "Name it with pos_label= (--pos-label)."
        )
    return None


def joined_tags(predictions: Iterable[Any]) -> str | None:
    """A prediction such as "a; b", where "a" and "b" are predictions too."""
    texts = {text.strip(): None for text in predictions if isinstance(text, str)}
    for text in texts:
        pieces = [piece.strip() for piece in re.split("[;|,]", text)]
        if len(pieces) > 1 and all(piece and piece in texts for piece in pieces):
            return text
    return None
