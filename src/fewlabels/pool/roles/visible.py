"""Which of a pool's other columns the beliefs learn from, and which of them labelers see."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.labels.base import LabelType
from fewlabels.pool.roles import giveaways
from fewlabels.pool.roles.finding import Columns, component_families
from fewlabels.pool.roles.giveaways import words_in
from fewlabels.records import ModelColumns, Roles
from fewlabels.values.columns import is_embedding
from fewlabels.values.text import listed

_TRUTH = re.compile(
    r"labels?|y_?true|truth|gt|gold|annotation|(is_)?correct|ground_?truth(_.*)?"
    r"|(true|actual|gold|human|correct|gt)_(label|class|value|category|answer)s?"
)
_MAYBE_TRUTH = re.compile(r"target|y|actual|class|category|outcome|answer|true_.*|actual_.*")
_EMBEDDING = re.compile(
    r"(?i)(pca?|svd|emb|embedding|dim|vec|vector|component|umap|latent)\W?_?[0-9]+"
)
_INPUT = re.compile(r"(?i)(.*\.)?(x|(x|f|feat|feature)_?[0-9]+)")
_SURELY_AN_EMBEDDING = 32  # numbered columns, whatever their name
_PANDAS_INDEX = "unnamed_0"
_MOST_OUTPUTS = 12  # that evidence is weighed against, of a model's thousand probabilities
_ONE_SIDE = "about one side of the pair, which they see in a random order"
_OVERRIDE = "show= (--show) sets what they see."


@dataclass(frozen=True)
class Visible:
    features: tuple[str, ...]
    show: tuple[str, ...]
    notes: tuple[str, ...]


def choose_visible(
    sample: pa.Table,
    columns: Columns,
    fields: Mapping[str, Sequence[str]],
    label_type: LabelType,
    opens_features: bool,
    chosen: Collection[str] | None = None,
) -> Visible:
    """`sample` has some of the frame's rows, and `fields` each record's fields, which are columns.

    A record is shown whole unless something in it is hidden. With `opens_features`, its fields
    stand for it among the features. With `chosen`, `columns.show` is an earlier study's, and only
    those of it are shown whatever they tell.
    """
    present = set(sample.column_names)
    outputs = [name for name in columns.outputs if name in present]
    inherited = columns.show if chosen is not None else None
    others = [
        name for name in dict.fromkeys([*columns.others, *(inherited or ())]) if name in present
    ]
    roles = {columns.id, columns.weight, *outputs}
    plain = [name for name in dict.fromkeys(opened_fields(others, fields)) if name not in roles]
    whole = set(others)
    steps = {name: name if name in whole else name.rpartition(".")[2] for name in plain}
    reasons = _by_name_and_place(steps, outputs, columns)
    reasons |= dict.fromkeys(_of_one_side(plain, columns.pair), _ONE_SIDE)
    named, alike = _true_labels(sample, steps, columns, label_type, reasons)
    unused = {*named, *(name for name in plain if words_in(name) == _PANDAS_INDEX)}

    features = columns.features
    if features is None:
        features = tuple(
            name for name in (plain if opens_features else others) if name not in unused
        )
    elif opens_features:
        features = tuple(dict.fromkeys(opened_fields(features, fields)))
    show, notes = columns.show, list[str]()
    if show is None or inherited:
        offered, spared = inherited or others, set(chosen or ())
        hidden = {*outputs, *reasons, *alike, *unused, *_embeddings(sample, plain, whole)}
        hidden |= set(columns.pair)  # they are shown apart, so not within their record too
        in_view = dict.fromkeys(opened_fields(offered, fields))
        left = [name for name in plain if name in in_view and name not in hidden]
        found, notes = _by_evidence(sample, left, outputs, has_more=bool(columns.pair))
        show = tuple(shown_without(offered, fields, (hidden | found.keys()) - spared, columns.id))
        told = in_view.keys() - {*columns.pair, *spared}
        notes = hiding_notes({n: why for n, why in (reasons | found).items() if n in told}) + notes
    seen = set(opened_fields(show, fields))
    truth_notes = [
        f'Column "{name}" looks like the true label, and labelers '
        f"{'see' if name in seen else 'do not see'} it. If it is the label, give its known values "
        "as seed labels; show= (--show) sets what labelers see."
        for name in dict.fromkeys([*named, *alike])
    ]
    show = tuple(name for name in show if name != columns.id)
    return Visible(features, show, (*truth_notes, *notes))


def hidden_by_default(
    sample: pa.Table, roles: Roles, fields: Mapping[str, Sequence[str]], label_type: LabelType
) -> list[str]:
    """Those of a study's shown columns, and of their fields, that a new study would hide."""
    models = [one for one in roles.models if not one.is_judge and one.prediction != one.rank]
    judges = [one for one in roles.models if one.is_judge]
    main = next(iter(models), ModelColumns(""))
    columns = Columns(
        id=None,
        predictions=tuple(model.prediction for model in models),
        made=False,
        score=main.score,
        proba=tuple(filter(None, main.proba)),
        weight=None,
        hint=roles.hint,
        features=(),
        show=None,
        keep=(),
        others=roles.show,
        judges=tuple(judge.prediction for judge in judges),
        judge_scores=tuple(judge.score for judge in judges),
        pair=roles.pair,
    )
    seen = opened_fields(choose_visible(sample, columns, fields, label_type, False).show, fields)
    in_view = {*seen, *roles.pair}
    return [name for name in opened_fields(roles.show, fields) if name not in in_view]


def opened_fields(names: Iterable[str], fields: Mapping[str, Sequence[str]]) -> list[str]:
    return [field for name in names for field in fields.get(name, [name])]


def shown_without(
    names: Sequence[str], fields: Mapping[str, Sequence[str]], hidden: set[str], id_: str | None
) -> Iterable[str]:
    for name in names:
        if hidden.isdisjoint(within := [name, *fields.get(name, ())]):
            yield name
        else:
            yield from (field for field in within[1:] if field not in hidden and field != id_)


def _by_name_and_place(
    steps: Mapping[str, str],
    outputs: Sequence[str],
    columns: Columns,
) -> dict[str, str]:
    records = tuple(f"{name}." for name in columns.others)
    stored = {name for name in outputs if not name.startswith(records)}
    # The names of a thousand probabilities say no more than the first one's.
    later = set(columns.proba[1:])
    own = [name for name in outputs if name not in later]
    reasons = {}
    for name, step in steps.items():
        if (place := giveaways.by_place(name, own, stored)) is not None:
            reasons[name] = place
        elif giveaways.by_name(name, step, bool(columns.judges or columns.hint)):
            reasons[name] = "named like a model's output"
    return reasons


def _of_one_side(names: Sequence[str], pair: Sequence[str]) -> list[str]:
    """Twins such as model_a and model_b: their names differ as the pair's do, or by a and b."""
    if not pair:
        return []
    words = {name: tuple(re.findall(r"[^\W\d_]+|\d+", name.lower())) for name in (*names, *pair)}
    sides = [("a", "b"), *zip(words[pair[0]], words[pair[1]], strict=False)]
    known, twins = set(words.values()), set[tuple[str, ...]]()
    for own in known:
        for first, second in sides:
            other = tuple(second if word == first else word for word in own)
            twins |= {own, other} if other != own and other in known else set()
    return [name for name in names if words[name] in twins]


def _true_labels(
    sample: pa.Table,
    steps: Mapping[str, str],
    columns: Columns,
    label_type: LabelType,
    reasons: Mapping[str, str],
) -> tuple[list[str], list[str]]:
    """Those that are named like it, and those that hold labels and agree with the predictions."""
    guesses = [*columns.predictions, *columns.judges]
    agree = {
        name: label_type.could_be_labels(sample[name], sample[guesses[0] if guesses else name])
        for name in steps
    }
    words = {name: words_in(step) for name, step in steps.items()}
    coordinate = "y" if "x" in words.values() else None
    named = [
        name
        for name, word in words.items()
        if _TRUTH.fullmatch(word)
        or (agree[name] is not None and word != coordinate and _MAYBE_TRUTH.fullmatch(word))
    ]
    return named, [name for name in steps if guesses and agree[name] and name not in reasons]


def _embeddings(sample: pa.Table, names: Sequence[str], whole: set[str]) -> set[str]:
    """A few numbers in a list are no reason to take their record apart."""
    types = dict(zip(sample.column_names, sample.schema.types, strict=True))
    found = {name for name in names if is_embedding(types[name])}
    found -= {n for n in found - whole if len(pc.list_flatten(sample[n])) < 8 * len(sample)}
    for family in component_families([n for n in names if pa.types.is_floating(types[n])]):
        if len(family) >= _SURELY_AN_EMBEDDING or _EMBEDDING.fullmatch(family[0]):
            found.update(family)
    return found


def _by_evidence(
    sample: pa.Table, names: Sequence[str], outputs: Sequence[str], has_more: bool
) -> tuple[dict[str, str], list[str]]:
    """An input may fix a simple model's output too, and labelers cannot do without the inputs.

    So one that is named like an input is hidden only if it is a plain copy, as is the last column.
    """
    evidence = giveaways.Evidence({name: sample[name] for name in outputs[:_MOST_OUTPUTS]})
    found = {name: output for name in names if (output := evidence.fixes(sample[name]))}
    no_copies = [name for name in found if not evidence.is_copy(sample[name])]
    inputs = [n for n in no_copies if _INPUT.fullmatch(n) and pa.types.is_floating(sample[n].type)]
    notes = []
    if no_copies and not inputs and len(found) == len(names) and not has_more:
        inputs = no_copies
        notes.append(
            f"Labelers see {listed(inputs)}, for lack of anything else, though the model's output "
            f"all but follows from that. {_OVERRIDE}"
        )
    found = {name: output for name, output in found.items() if name not in inputs}
    return {name: f'from which "{output}" all but follows' for name, output in found.items()}, notes


def hiding_notes(reasons: Mapping[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    hidden = "; ".join(f"{listed(names)}, {reason}" for reason, names in by_reason.items())
    return [f"Labelers do not see {hidden}. {_OVERRIDE}"] * bool(hidden)
