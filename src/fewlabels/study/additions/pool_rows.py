"""Adding rows to a study's pool. They are a new part of it, with a small frame of their own."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.origin import Origin, ScanOrigin
from fewlabels.pool.request import PoolRequest, PoolSample, default_frame_size
from fewlabels.pool.roles.scores import are_chances, finite_range, proba_scale
from fewlabels.pool.sample import sample_pool
from fewlabels.pool.sampling.added_rows import complete_columns, refuse_known
from fewlabels.pool.sources.scan import open_scanner
from fewlabels.pool.sources.streams import read_once
from fewlabels.questions.lists.groups import as_lists
from fewlabels.records import ModelColumns
from fewlabels.results import Addition
from fewlabels.snapshot.targets import aims
from fewlabels.store import draws, parts, rows
from fewlabels.store.parts import PoolPart
from fewlabels.store.phases import count_review_waves
from fewlabels.store.settings import Settings, write_settings
from fewlabels.study.declaring import add_classes
from fewlabels.study.file import StudyFile
from fewlabels.study.streams import ADDITION_STREAM
from fewlabels.values.arguments import whole_number
from fewlabels.values.columns import Column, convert, is_number, placing, to_numbers
from fewlabels.values.text import find_name, fold, listed, quoted, texts

# The k-th addition keeps 1 / (4 k) of a full frame, and never less than 1 / 200. So 365 of them
# keep 2.7 frames, each of which takes at most a quarter of the first frame's bytes.
SHRINK, SMALLEST_SHARE, BYTES_SHARE = 4, 1 / 200, 1 / 4
FEWEST_ROWS = 1000  # if the user chose the frame's size
COMPARED_ROWS = 200
NO_CHANCE = 10  # different rows that are the same in two pools
NOTHING_ADDED = "No rows were added."


def add_rows(
    file: StudyFile,
    source: Any,
    new_classes: tuple[StudyFile, list[Any]],
    frame_size: int | None,
    **reading: Any,
) -> Addition:
    """`new_classes` has a question and its classes.

    `reading` has the fields of a `PoolRequest` that say how to read the source.
    """
    _require_unreviewed(file)
    n_rows, earlier = file.n_rows, _earlier_parts(file)
    model = reading.pop("model") or file.model
    if file.settings.origin.model_was_run != (model is not None):
        raise FewlabelsError(
            "This study ran its model on the pool, and a study stores no code. Give it again with "
            "model=."
            if model is None
            else "This study reads its predictions from a column. Leave out model=."
        )
    size = _frame_size(file, len(earlier)) if frame_size is None else frame_size
    seed = np.random.default_rng([file.settings.rng, ADDITION_STREAM, len(earlier)])
    reading |= {
        "frame_size": whole_number(size, "frame_size", 1),
        "rng": int(seed.integers(1 << 32)),
    }
    schema, source = rows.read_schema(file.database), read_once(source)
    first, *others = every = [_with_classes(one, *new_classes) for one in file.all_settings]
    request = replace(
        _request(first, schema.names, every, file.ids_are_positions, model=model, **reading),
        other_questions=[
            _request(one, schema.names, every, file.ids_are_positions, **reading) for one in others
        ],
    )
    try:
        sample = sample_pool(source, request)
        table = _like(sample, schema, first)
        for view in file.questions():
            _require_same_scales(view, table, sample.origin.source or "The table")
        digest = _start_of(sample)
        if _is_repeat(file, sample, table, digest, earlier):
            return _outcome(file, 0, 0, ["The study has these rows already."])
        complete = _look_at_all(file, sample, table, request)
    except FewlabelsError as error:
        raise FewlabelsError(f"{_remedied(error)}\n{NOTHING_ADDED}") from error

    start = earlier[-1].first_position + earlier[-1].n_pool_rows
    if file.ids_are_positions:
        table = _renumbered(table, first.pool_id, start)
    with file.adding():
        if (file.n_rows, file.column_names) != (n_rows, schema.names):
            raise FewlabelsError(f"The study changed meanwhile. {NOTHING_ADDED} Try again.")
        _require_unreviewed(file)
        add_classes(*new_classes)
        draws.cut_queues(file.database)
        rows.append_rows(file.database, table, start + sample.positions)
        sizes = n_rows, table.num_rows, start, sample.origin.n_rows
        n_shown = draws.count_shown(file.database)
        part = PoolPart(*sizes, n_shown, digest, _signatures(sample.origin), complete)
        parts.write_part(file.database, part, sample.frame)
        for view, own in zip(file.questions(), [sample, *sample.other_questions], strict=True):
            write_settings(view.database, _with_counts(view.settings, own))
            if first.aim_by:
                aims(view.snapshot())  # refuses more slices than a study can aim at
    notes = _left_out(sample.pool_columns, schema.names)
    return _outcome(file, round(float(sample.frame.d.sum())), table.num_rows, notes)


def _left_out(given: Sequence[str], stored: Sequence[str]) -> list[str]:
    """The user may mean to slice by such a column, or take it that labels came with the rows."""
    used = {fold(part) for name in stored for part in (name, name.partition(".")[0])}
    unused = [name for name in given if fold(name) not in used]
    note = f"Left out, as the study's other rows have no such column: {listed(unused)}."
    if find_name("label", unused):
        note += " Give labels to add-labels (add_labels)."
    return [note] * bool(unused)


def _outcome(file: StudyFile, n_rows: int, n_kept: int, notes: list[str]) -> Addition:
    whole = round(float(file.frame().d.sum()))
    return Addition(n_rows, n_kept, whole, tuple(notes), file.label_type.unit)


def _require_unreviewed(file: StudyFile) -> None:
    if count_review_waves(file.database):
        raise FewlabelsError(
            "An expert reviews this study, and those reviews say nothing of later rows. Start a "
            "study of the new rows with like= (--like)."
        )


def _remedied(error: FewlabelsError) -> str:
    """A new study is told to name its columns and classes. This one has them."""
    text = re.sub("Name the right one with .*", "Added rows need the study's columns.", str(error))
    return text.replace("to classes= (--classes)", "with new_classes= (--new-class)")


def _earlier_parts(file: StudyFile) -> list[PoolPart]:
    origin, n_first = file.settings.origin, rows.count_first_rows(file.database)
    return [PoolPart(0, n_first, 0, origin.n_rows, 0, "", _signatures(origin), []), *file.parts()]


def _frame_size(file: StudyFile, number: int) -> int:
    """Until the study has a full frame, rows are kept as if they had come at once."""
    row_bytes, chosen = rows.count_bytes(file.database) / file.n_rows, file.settings.frame_size
    label_types = [one.label_type for one in file.all_settings]
    full = chosen or default_frame_size(row_bytes / BYTES_SHARE, label_types)
    share = int(full * max(1 / (SHRINK * number), SMALLEST_SHARE))
    fewest = min(chosen, FEWEST_ROWS) if chosen else default_frame_size(np.inf)
    return max(full - file.n_rows, share, fewest)


def _with_classes(settings: Settings, file: StudyFile, names: list[Any]) -> Settings:
    if settings.question != file.settings.question:
        return settings
    label_type = settings.label_type
    for name in names:
        label_type = label_type.with_class(name)
    return replace(settings, label_type=label_type)


def _request(
    settings: Settings, names: Sequence[str], every: Sequence[Settings], no_ids: bool, **given: Any
) -> PoolRequest:
    """Reads the columns as they were read at first. Their roles are settled, so it guesses none."""
    roles, kind = settings.roles, settings.label_type.of_pool_rows
    models = [one for one in roles.models if not one.is_judge and one.prediction != one.rank]
    judges = [one for one in roles.models if one.is_judge]
    main = next(iter(models or judges), ModelColumns(""))
    predictions = [one.prediction for one in models]
    threshold = main.threshold
    is_made = threshold is not None or given.get("model") is not None
    taken = {m.prediction for one in every for m in one.roles.models} | {roles.id, settings.pool_id}
    carried = [name for name in names if name not in taken]
    return PoolRequest(
        id=None if no_ids else settings.pool_id,
        predictions=() if is_made and not predictions[1:] else predictions,
        judges=[one.prediction for one in judges],
        model_metric=None,
        finds_model=False,
        group=settings.group,
        ranks=[one.rank for one in roles.models if one.rank],
        score=None if given.get("model") is not None else main.score,
        score_kind=main.score_kind,
        threshold=threshold,
        features=roles.features if given.get("model") is not None else (),
        show=kind.shown_columns,
        keep=carried,
        optional=carried,
        classes=kind.classes or None,
        pos_label=kind.label(settings.positive),
        label_type=kind,
        question=settings.question,
        usual_decimal=settings.origin.options.decimal,
        usual_encoding=settings.origin.options.encoding,
        **roles.by_role(),
        **given,
    )


def _like(sample: PoolSample, schema: pa.Schema, settings: Settings) -> pa.Table:
    """The rows with the study's columns and types."""
    name, table = sample.origin.source or "The table", sample.table
    given = {column.casefold(): table[column] for column in table.column_names}
    given |= dict(zip(table.column_names, table.columns, strict=True))
    found = {n: given.get(n, given.get(n.casefold())) for n in schema.names}
    if lacking := [column for column, values in found.items() if values is None]:
        raise FewlabelsError(
            f"{name} lacks {listed(lacking)}, which the study's rows have. Add what is missing, "
            "even if its cells are empty. For rows of another shape, start a study with like= "
            "(--like)."
        )
    columns, kind = {}, sample.label_type
    sizes = np.array(list(map(len, kind.places(table[kind.pool_id(sample.roles.id)]))))
    for field in schema:
        column: Column = found[field.name]
        was_listed = field.name in settings.label_type.member_columns
        if was_listed and field.name not in kind.member_columns:
            each = column.take(np.repeat(np.arange(len(column)), sizes))
            column = as_lists(each.combine_chunks(), sizes)
        elif not was_listed and field.name in kind.member_columns:
            raise FewlabelsError(
                f'{name}: "{field.name}" differs within a group, and in the study it does not. '
                "Give a group's rows the same value."
            )
        columns[field.name] = _typed(column, field, name, field.name == settings.roles.id)
    return pa.table(columns)


def _require_same_scales(file: StudyFile, table: pa.Table, place: str) -> None:
    """What the first rows' numbers were taken for must hold for these too."""

    def span(rows: pa.Table, *names: str) -> tuple[float, float]:
        members = file.label_type.member_columns
        columns = (pc.list_flatten(rows[n]) if n in members else rows[n] for n in names)
        return finite_range(np.concatenate(list(map(to_numbers, columns))))

    for model in file.settings.roles.models:
        if model.score and model.score_kind != "margin":
            has_verdict = table[model.prediction].is_valid()
            low, high = span(table.select([model.score]).filter(has_verdict), model.score)
            if not are_chances(low, high, model.score_scale):
                raise FewlabelsError(
                    f'{place}: "{model.score}" runs from {low:g} to {high:g} here, and is a '
                    f"{model.score_kind} in the study. Give it from 0 to {model.score_scale:g}."
                )
        if proba := list(filter(None, model.proba)):
            first = file.take(range(min(file.n_rows, COMPARED_ROWS)), proba)
            old, new = (proba_scale(span(rows, *proba)[1]) for rows in (first, table))
            if old != new and table[proba[0]].null_count < table.num_rows:
                raise FewlabelsError(
                    f"{place}: the probabilities ({listed(proba, 3)}) are out of {new} here, and "
                    f"out of {old} in the study. Give them from 0 to {old}."
                )


def _typed(column: Column, field: pa.Field, place: str, is_id: bool) -> Column:
    """Numbers may need a wider type than the study's. Nothing is turned into a gap."""
    if pa.types.is_null(field.type):
        return column
    if is_number(column.type) and is_number(field.type) and not is_id:
        both = [pa.schema([field]), pa.schema([field.with_type(column.type)])]
        return column.cast(pa.unify_schemas(both, promote_options="permissive")[0].type, safe=False)
    converted = convert(column, field.type)
    if is_id or converted.null_count > column.null_count:
        before, after = texts(column), texts(converted)
        is_lost = pc.and_(pc.not_equal(before, ""), converted.is_null())
        if (row := pc.index(pc.not_equal(before, after) if is_id else is_lost, True).as_py()) >= 0:
            raise FewlabelsError(
                f'{place}: "{field.name}" holds {quoted(column[row])}, and in the study its type '
                f"is {field.type}. Give it as in the study's other rows."
            )
    return converted


def _signatures(origin: Origin) -> list[str]:
    return [one.signature for one in origin.files] if isinstance(origin, ScanOrigin) else []


def _is_repeat(
    file: StudyFile, sample: PoolSample, table: pa.Table, start: str, earlier: Sequence[PoolPart]
) -> bool:
    """Whether these are an earlier part's rows: as many, and the same wherever both were kept."""
    origin = sample.origin
    signatures = _signatures(origin)
    alike = [p for p in earlier if (p.n_pool_rows, p.signatures) == (origin.n_rows, signatures)]
    if start and any(part.start == start for part in alike):
        return True
    names = [n for n in table.column_names if n not in file.label_type.member_columns]
    names = [n for n in names if n != file.settings.pool_id or not file.ids_are_positions]

    def shared_rows(part: PoolPart) -> int:
        """How many different rows both kept at the same positions; 0 if they differ at any."""
        positions = rows.read_positions(file.database)[part.first_row :][: part.n_rows]
        _, old, new = np.intersect1d(positions - part.first_position, sample.positions, False, True)
        before = file.take(part.first_row + old[:COMPARED_ROWS], names)
        now = table.take(new[:COMPARED_ROWS])
        if not all(_same(before[name], now[name]) for name in names):
            return 0
        return len(set(map(str, now.select(names).to_pylist())))

    if any(shared_rows(part) for part in alike if not part.start):
        return True
    # A log that grew, or was saved anew. With ids, those give it away.
    if file.ids_are_positions and max(map(shared_rows, (earlier[0], earlier[-1]))) >= NO_CHANCE:
        raise FewlabelsError(
            f"{origin.source or 'The table'} starts with rows that the study has, and those would "
            "count twice. Give only the new rows."
        )
    if isinstance(origin, ScanOrigin) and origin.keys.score and origin.files[1:]:
        known = {signature for part in earlier for signature in part.signatures}
        if again := [one.name for one in origin.files if one.signature in known]:
            raise FewlabelsError(f"The study has {listed(again)} already. Give only new files.")
    return False


def _start_of(sample: PoolSample) -> str:
    """A digest of the pool's first rows. Two small frames of one pool may share no row."""
    if (pool := sample.pool) is None:
        return ""
    names = [name for name in sample.table.column_names if name in pool.schema.names]
    return hashlib.sha256(str(pool.head(names, COMPARED_ROWS).to_pylist()).encode()).hexdigest()


def _same(first: Column, second: Column) -> bool:
    """As text, in which NaN equals itself."""
    return str(first.to_pylist()) == str(second.cast(first.type, safe=False).to_pylist())


def _look_at_all(
    file: StudyFile, sample: PoolSample, table: pa.Table, request: PoolRequest
) -> list[str]:
    """Refuses an id that the study has. Gives the columns of which `table` has every value."""
    settings, pool = file.settings, sample.pool
    names = {settings.roles.id, settings.pool_id} - {settings.pool_id * file.ids_are_positions}
    known = {name: file.flat(name).drop_null() for name in sorted(names)}
    if pool is None:  # an index
        with placing(lambda row: str(sample.origin.source)):
            for name, ids in known.items():
                refuse_known(table[name], ids, name)
        return []
    with open_scanner(request.scheduler, request.progress) as scanner:
        kept = table.select([] if sample.frame.is_whole_pool else table.column_names)
        return complete_columns(pool, kept, {pool.need(n, "id"): known[n] for n in known}, scanner)


def _renumbered(table: pa.Table, name: str, start: int) -> pa.Table:
    """Ids that are positions go on from the study's last."""
    ids = table[name].combine_chunks()
    if pa.types.is_integer(ids.type):
        moved = pc.add(ids, start)
    else:
        moved = type(ids).from_arrays(ids.offsets, pc.add(ids.values, start))
    return table.set_column(table.column_names.index(name), name, moved)


def _with_counts(settings: Settings, sample: PoolSample) -> Settings:
    """A later model's counts are of the whole pool."""
    added = {model.prediction: model.counts for model in sample.roles.models}

    def summed(old: tuple[int, ...], new: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(map(sum, zip_longest(old, new, fillvalue=0))) if old and new else ()

    models = tuple(
        replace(model, counts=summed(model.counts, added.get(model.prediction, ())))
        for model in settings.roles.models
    )
    return replace(settings, roles=replace(settings.roles, models=models))
