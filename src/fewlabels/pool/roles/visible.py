"""The rule for what labelers see. docs/labeling.md says it in words."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError, UnclearContent
from fewlabels.pool.roles.content import Kind, kind_of
from fewlabels.pool.roles.giveaways import FEW_VALUES, Output, follows_rank
from fewlabels.questions.base import LabelType
from fewlabels.records import Ints
from fewlabels.values.arguments import shell_words
from fewlabels.values.columns import Column, is_number, to_numbers
from fewlabels.values.conversation import read_conversation, said_and_done
from fewlabels.values.credentials import holds_credentials
from fewlabels.values.nested import is_nested, python_values
from fewlabels.values.text import listed, snake_case, texts

SAMPLE_ROWS = 2_000
PANDAS_INDEX = "unnamed_0"

_TRUTH = re.compile(
    r"labels?|y_?true|truth|gt|gold|annotation|(is_)?correct|ground_?truth(_.*)?"
    r"|(true|actual|gold|human|correct|gt)_(label|class|value|category|answer)s?"
)
_MAYBE_TRUTH = re.compile(r"target|y|actual|class|category|outcome|answer|true_.*|actual_.*")
_EXPLANATION = re.compile(
    r"(.*_)?(reasoning|rationale|explanation|justification|critique|why|judge?(ment)?|grader"
    r"|verdict|pred(iction|icted)?|proba|logit)s?[0-9]*(_.*)?"
    r"|((model|llm)_)?(reasons?|confidence|thinking|(chain_of_)?thoughts?|cot)"
)
# Names that say that a column holds what was asked, what was answered, or what goes with those.
_ASKED = "text|question|query|input|instruction|title|prompt"
_ANSWERED = "answer|response|output|completion|reply|target|reference|expected"
_OF_A_REFERENCE = re.compile(r"(.*_)?(target|reference|expected|gold|truth|correct)(_.*)?")
_ASKED_OR_ANSWERED = re.compile(f"(.*_)?({_ASKED}|{_ANSWERED})")
_PLAIN = re.compile(
    rf"(({_ASKED}|{_ANSWERED}|message|conversation|chat|turn|history|transcript|context"
    r"|document|passage|article|source|summary|translation|content|body|request|choice|var|raw"
    r"|user|system|assistant|model|generated|actual|retrieved|retrieval|gold|ground|truth|tool|call)s?(_[0-9]+(?=_))?_?)+"
)
_LIKE_AN_OUTPUT = "named like a model's explanation or output"
_HOLDS_LABELS = "holds labels"
_SYSTEM = re.compile(r"(system|model)(_name|_id)?")
_COMPONENT = re.compile(r"(pca?|svd|emb|embedding|dim|vec|vector|component|umap|latent)_?[0-9]+")
_SURELY_AN_EMBEDDING = 32  # numbered columns, whatever their name
_NUMBERED_INPUT = re.compile(r"x|(x|f|feat|feature)_?[0-9]+")
_MOST_OUTPUTS = 12  # that are tested against, of a model's thousand probabilities

# The share of an output that a short column may explain. With no content, such columns are the
# model's inputs, and labelers cannot do without a measurement that it leans on.
GIVES_AWAY, CATEGORY_GIVES_AWAY, MEASUREMENT_GIVES_AWAY = 0.55, 0.75, 0.99
_MANY_COMPONENTS = 8


@dataclass(frozen=True)
class Choice:
    show: tuple[str, ...]
    hidden: Mapping[str, str]  # each column or field, with why; "" where that needs no saying
    unclear: Mapping[str, str]  # those of them that may be the thing judged, with a cell of each
    likely: Sequence[str]  # those of the unclear ones to suggest

    def notes(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.hidden.items():
            by_reason.setdefault(reason, []).append(name)
        said = "; ".join(f"{listed(names)} ({why})" for why, names in by_reason.items() if why)
        return [f"Labelers do not see {said}. `fewlabels show` changes what they see."] * bool(said)

    def require_clear(self, place: str, command: str) -> None:
        if not self.unclear:
            return
        samples = "".join(f"\n  {name}: {cell}" for name, cell in self.unclear.items())
        names = [*self.show, *self.likely] or [*self.unclear][:1]
        typed = ",".join(f'"{name}"' if "," in name else name for name in names)
        raise UnclearContent(
            f"{place}: it is not clear whether labelers need these texts, or whether they would "
            f"give an answer away:{samples}\nName every column that labelers need, and none that "
            f"a judge or a model wrote about the label, as in:\n  {command} {shell_words(typed)}",
            self.show,
            self.unclear,
        )


@dataclass(frozen=True)
class Rule:
    """Decides by some of the pool's rows. Where those are in groups, the groups are whole."""

    sample: Mapping[str, Column]
    fields: Mapping[str, Sequence[str]]  # of each record, which are columns of the sample too
    label_type: LabelType
    id: str
    outputs: Sequence[str]  # all that models and judges have said, ranks included
    has_judge: bool
    pair: Sequence[str] = ()
    aim_by: Sequence[str] = ()
    system: Sequence[str] = ()  # as declared
    ranks: Sequence[str] = ()
    group: Sequence[int] | Ints = ()  # of each row, where there are ranks
    _kinds: dict[str, Kind] = field(default_factory=dict)

    def opened(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(one for name in names for one in self.fields.get(name, [name])))

    def choose(self, offered: Sequence[str], spared: Collection[str] = ()) -> Choice:
        """Among the offered columns. Those that are `spared` are shown whatever they tell."""
        always = {*self.pair, *self.label_type.shown_columns}
        names = [name for name in self.opened(offered) if name not in (self.id, *always)]
        free = [name for name in names if name not in spared]
        hidden = self._by_role(free) | {name: "" for name in names if name in self.system}
        left = [name for name in names if name not in hidden]
        content = [name for name in left if self._is_content(name)]
        if self.shows_only_content:
            more, unclear = self._beside_a_judge([n for n in left if n in free], content, hidden)
        else:
            if not (content or always):  # the row's own text may share a record with the output
                content = [name for name in hidden if self._may_be_content(name)]
                hidden = {name: why for name, why in hidden.items() if name not in content}
            more, unclear = self._beside_a_model(left, content, bool(content or always), spared)
        if not (always or unclear or self._has_the_row(content, left)):
            unclear = [name for name, why in hidden.items() if self._may_be_the_row(name, why)]
        hidden |= more
        if not (always or unclear or set(names) - hidden.keys()):
            unclear = [n for n in hidden if self._is_content(n) and n not in self.outputs]
        hidden |= dict.fromkeys(unclear, "may be a judge's")
        show = self.without(offered, {*hidden, *self.pair})
        has_judged = self.pair or any(map(self._is_judged, self.opened(show)))
        likely = [
            name
            for name in (() if has_judged else unclear)
            if _ASKED_OR_ANSWERED.fullmatch(self._words(name)) or self._is_graded(name)
            if not self._tells(name, True)
        ]
        return Choice(show, hidden, {name: self._a_cell(name) for name in unclear}, likely)

    def without(self, offered: Sequence[str], hidden: Collection[str]) -> tuple[str, ...]:
        """A record stays whole unless it has a field to hide, or a later row's might."""
        show: list[str] = []
        for name in offered:
            fields = self.opened([name])
            is_whole = not self.shows_only_content and not any(one in hidden for one in fields)
            show += [name] if is_whole else [one for one in fields if one != self.id or one == name]
        return tuple(name for name in dict.fromkeys(show) if name not in hidden)

    @cached_property
    def shows_only_content(self) -> bool:
        compares_systems = not self.outputs and bool(self.aim_by or self._systems)
        return self.has_judge or bool(self.pair or self.system) or compares_systems

    def id_tells(self) -> bool:
        """Whether a labeler could read an output, a rank or a system's name off the id."""
        ids = self.sample[self.id]
        endings = pa.array(to_numbers(pa.array(map(_last_number, texts(ids).to_pylist()))))
        systems = (Output(self.sample[name]) for name in self._systems if self.shows_only_content)
        return self._follows_rank(endings) or any(
            one.share_told(ids) >= GIVES_AWAY for one in (*self._tested.values(), *systems)
        )

    def true_labels(self, names: Iterable[str]) -> list[str]:
        """Those that are named like the true label."""
        words = {name: self._words(name) for name in names}
        coordinate = "y" if "x" in words.values() else None
        return [
            name
            for name, word in words.items()
            if _TRUTH.fullmatch(word)
            or (
                word != coordinate
                and _MAYBE_TRUTH.fullmatch(word)
                and self._holds(name) is not None
            )
        ]

    def _by_role(self, names: Sequence[str]) -> dict[str, str]:
        hidden = {name: "" for name in names if self._kind(name) == "vector"}
        floats = [name for name in names if pa.types.is_floating(self.sample[name].type)]
        for family in component_families(floats):
            if len(family) >= _SURELY_AN_EMBEDDING or _COMPONENT.fullmatch(self._words(family[0])):
                hidden |= dict.fromkeys(family, "")
        truth, outputs = self.true_labels(names), set(self.outputs)
        for name in (name for name in names if name not in hidden):
            if name in outputs or self._words(name) == PANDAS_INDEX:
                hidden[name] = ""
            elif holds_credentials(name, self.sample[name].type):
                hidden[name] = "credentials"
            elif output := self._output_beside(name):
                hidden[name] = f'part of "{output}"'
            elif name in truth and not (self.shows_only_content and self._is_reference(name)):
                hidden[name] = "named like the true label"
            elif any(
                _EXPLANATION.fullmatch(words) for words in (snake_case(name), self._words(name))
            ):
                hidden[name] = _LIKE_AN_OUTPUT
            elif self.outputs and self._holds(name):
                hidden[name] = _HOLDS_LABELS
        return hidden

    def _beside_a_model(
        self,
        names: Sequence[str],
        content: Sequence[str],
        has_content: bool,
        spared: Collection[str],
    ) -> tuple[dict[str, str], list[str]]:
        """The short columns to hide, and the texts that may be the model's own words."""
        short = [name for name in names if name not in content and name not in spared]
        more = {name: why for name in short if (why := self._tells(name, has_content))}
        if not self.outputs and len(content) > 1 and any(map(self._is_judged, content)):
            more |= dict.fromkeys(filter(self._is_category, short), "may name a system")
        if not has_content:  # a simple model's input fixes its output, and labelers need it
            is_all = len(more) == len(names)
            for name in filter(self._is_measurement, list(more)):
                is_input = is_all or _NUMBERED_INPUT.fullmatch(self._words(name))
                if is_input and not any(
                    o.has_copy(self.sample[name]) for o in self._tested.values()
                ):
                    del more[name]
        telling = [
            name
            for name in content
            if len(content) > 1 and self._kind(name) == "text" and name not in spared
            if any(o.share_spelled(self.sample[name], True) > 0.9 for o in self._tested.values())
        ]
        return more, telling if len(telling) < len(content) else []

    def _beside_a_judge(
        self, names: Sequence[str], content: Sequence[str], hidden: Mapping[str, str]
    ) -> tuple[dict[str, str], list[str]]:
        """What else to hide, and the texts that only the owner can tell from the judge's."""
        more, plain, other = {}, list[str](), list[str]()
        for name in (name for name in names if self._kind(name) != "media"):
            is_short = self._kind(name) == "short"
            if is_short and _ASKED_OR_ANSWERED.fullmatch(self._words(name)):
                is_plain = _is_plain(name) and not (self._holds(name) or self._is_variant(name))
            else:
                is_plain = not is_short and _is_plain(name)
            if is_plain:
                plain.append(name)
            elif name in content and not is_short:
                other.append(name)
            else:
                more[name] = "not content"
        if any(self._is_answer(name) for name in plain if self._kind(name) != "records"):
            more |= {name: "not content" for name in plain if self._words(name) == "choices"}
        # Beside the thing judged, a raw answer is as likely the judge's own, before it was parsed.
        raw = [name for name in plain if "raw" in snake_case(name).split("_")]
        if self.pair or any(self._is_judged(name) for name in plain if name not in raw):
            other += (name for name in raw if self._is_answer(name))
            plain = [name for name in plain if name not in other]
        told = {name: self._tells(name, True) for name in (*plain, *other)}
        has_judged = any(self._is_answer(name) for name in content if name not in other)
        if len(content) == 1 and not (self.pair or any(told.values())):
            other = []  # there is nothing else that it could be
        is_rest = (not told[name] and self._words(name) != "feedback" for name in other)
        for name in other if plain or self.pair or has_judged or any(is_rest) else ():
            if told[name] or self._words(name) == "feedback":
                more[name] = told[name] or _LIKE_AN_OUTPUT
            elif any(self._kind(one) == "conversation" and self._is_answer(one) for one in plain):
                more[name] = "not part of the conversation"
        unclear = [name for name in (*other, *plain) if name not in more]
        unclear = [name for name in unclear if name in other or told[name]]
        if not (has_judged or self.pair or any(map(self._is_answer, plain))):
            unclear += filter(self._may_be_content, hidden)
        return more, sorted(unclear, key=lambda name: bool(told.get(name, True)))

    def _tells(self, name: str, has_content: bool) -> str:
        """How the column would give an output away, if it would."""
        column, is_short = self.sample[name], self._kind(name) == "short"
        if self._kind(name) == "conversation":
            column = pa.array([str(said_and_done(cell)) for cell in python_values(column)])
        if self._follows_rank(column):
            return "would tell the rank"
        holds = self._holds(name) if is_short else None
        if self.outputs and (holds or (holds is False and column.type == pa.string())):
            return _HOLDS_LABELS
        limit = GIVES_AWAY if has_content else CATEGORY_GIVES_AWAY
        if not has_content and self._is_measurement(name):
            limit = MEASUREMENT_GIVES_AWAY
        test = Output.share_told if is_short else Output.share_spelled
        told = (output for output, one in self._tested.items() if test(one, column) >= limit)
        return next((f'would give "{output}" away' for output in told), "")

    def _follows_rank(self, column: Column) -> bool:
        ranks = (to_numbers(self.sample[name]) for name in self.ranks)
        return follows_rank(column, np.asarray(self.group), ranks)

    def _output_beside(self, name: str) -> str | None:
        """The output that holds this column, is held by it, or is in one record with it."""
        for output in self.outputs[:_MOST_OUTPUTS]:
            if output.startswith(f"{name}."):
                # A conversation loses all but what was said.
                is_said = self._kind(name) != "conversation" or "content" in output.split(".")
                return output if is_said else None
            record = output.rpartition(".")[0]
            if (record and name.startswith(f"{record}.")) or snake_case(name).startswith(
                f"{snake_case(output)}_"
            ):
                return output
        return None

    def _has_the_row(self, content: Sequence[str], left: Sequence[str]) -> bool:
        """Whether what is to be labeled is among these, as far as one can tell."""
        return any(map(self._is_judged, left)) if self.has_judge else bool(content)

    def _may_be_the_row(self, name: str, why_hidden: str) -> bool:
        """As a court's "judgment" is, or beside a judge the "prediction" that it has graded."""
        if why_hidden == _HOLDS_LABELS:  # or a source text, which the model has corrected
            return _is_plain(name) and self._kind(name) == "text"
        if why_hidden != _LIKE_AN_OUTPUT or self._tells(name, True):
            return False
        return self._is_graded(name) if self.has_judge else self._is_content(name)

    def _is_graded(self, name: str) -> bool:
        is_prediction = re.fullmatch(r"(.*_)?pred(iction|icted)?s?(_.*)?", self._words(name))
        return self.has_judge and bool(is_prediction) and "judge" not in snake_case(name)

    def _may_be_content(self, name: str) -> bool:
        """Though it is in an output's record, as Input.text is beside Input.prediction."""
        is_plain = self._is_content(name) and _is_plain(self._words(name))
        is_beside = name not in self.outputs and self._output_beside(name) is not None
        return is_plain and is_beside and not _EXPLANATION.fullmatch(snake_case(name))

    def _is_content(self, name: str) -> bool:
        if self._kind(name) == "short":
            is_asked = re.fullmatch(_ASKED, self._words(name)) and not self._is_variant(name)
            return bool(is_asked) and self.sample[name].type == pa.string()
        return self._kind(name) in ("media", "conversation", "text")

    def _is_measurement(self, name: str) -> bool:
        column = self.sample[name]
        return is_number(column.type) and len(column.unique()) > FEW_VALUES / 2

    def _is_variant(self, name: str) -> bool:
        """As a column "prompt" with v1 and v2 is: it names a system."""
        column = self.sample[name]
        is_few = 1 < len(texts(column).unique()) <= min(10, len(column) / 4)
        return name in self.aim_by or (is_few and not self._is_answer(name))

    def _is_answer(self, name: str) -> bool:
        if self._kind(name) == "conversation":
            turns = read_conversation(python_values(self.sample[name].drop_null()[:1])[0]) or ()
            return any(turn.side == "assistant" for turn in turns)
        return bool(re.fullmatch(f"(.*_)?({_ANSWERED})", self._words(name)))

    def _is_judged(self, name: str) -> bool:
        """An answer, and not the one to compare it with."""
        return self._is_answer(name) and not _OF_A_REFERENCE.fullmatch(self._words(name))

    def _is_reference(self, name: str) -> bool:
        """Of a column named like the truth: the right answer to a question, and no label."""
        return self._kind(name) == "text" or (self._is_answer(name) and self._holds(name) is None)

    def _is_category(self, name: str) -> bool:
        column = self.sample[name]
        return column.type == pa.string() and 1 < len(column.unique()) <= FEW_VALUES

    def _holds(self, name: str) -> bool | None:
        """None unless its values would do as labels; then whether they agree with the output."""
        return self.label_type.could_be_labels(
            self.sample[name], self.sample[[*self.outputs, name][0]]
        )

    def _kind(self, name: str) -> Kind:
        if name not in self._kinds:
            self._kinds[name] = kind_of(name, self.sample[name])
        return self._kinds[name]

    def _words(self, name: str) -> str:
        """Of a field, those of its last step."""
        return snake_case(name.rpartition(".")[2])

    @cached_property
    def _tested(self) -> dict[str, Output]:
        columns = {name: self.sample[name] for name in self.outputs[:_MOST_OUTPUTS]}
        return {name: Output(one) for name, one in columns.items() if not is_nested(one.type)}

    @cached_property
    def _systems(self) -> list[str]:
        names = self.systems_among(self.sample, self.aim_by)
        return [*self.system, *(name for name in names if self._kind(name) == "short")]

    @staticmethod
    def systems_among(names: Iterable[str], aim_by: Sequence[str]) -> list[str]:
        return [n for n in names if n in aim_by or _SYSTEM.fullmatch(snake_case(n.split(".")[-1]))]

    def _a_cell(self, name: str) -> str:
        text = " ".join(next(filter(None, texts(self.sample[name][:200]).to_pylist()), "").split())
        return text if len(text) <= 160 else f"{text[:100]} ... {text[-55:]}"


def _is_plain(name: str) -> bool:
    """Or a field of the inputs, whatever it is called."""
    is_input = re.search(r"(?i)(^|\.)(vars|inputs?)\.", name)
    return bool(is_input or _PLAIN.fullmatch(snake_case(name)))


def _last_number(text: str) -> str:
    return ["", *re.findall(r"[0-9]+", text)][-1]


def refuse_shown_systems(show: Collection[str], systems: Sequence[str]) -> None:
    if shown := [name for name in systems if name in show or name.split(".")[0] in show]:
        raise FewlabelsError(
            f'"{shown[0]}" names the system, which would sway labelers. Leave it out of the '
            "columns to show."
        )


def component_families(names: Sequence[str]) -> list[list[str]]:
    """Columns that are numbered like the components of one embedding: pc00, pc01 and so on."""
    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(re.sub(r"[0-9]+", "#", name), []).append(name)
    return [family for family in families.values() if len(family) >= _MANY_COMPONENTS]
