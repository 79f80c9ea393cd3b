"""Adding seed labels: finding their rows, and making room for those in the frame."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.analysis.estimates import renumbering_notes
from fewlabels.errors import NOTHING_RECORDED, FewlabelsError, OutOfReach, about_question
from fewlabels.origin import IndexOrigin
from fewlabels.pool.sampling.gather import Rows
from fewlabels.pool.sampling.later_rows import conform
from fewlabels.pool.sampling.lookup import find_rows
from fewlabels.questions.base import same_code
from fewlabels.records import CERTAIN, Code, Frame, Ints, ModelColumns
from fewlabels.results import Receipt, counted
from fewlabels.snapshot.members import member_column, owners, pool_rows
from fewlabels.store import designs, draws, rows
from fewlabels.store.events import Answer
from fewlabels.study.additions.designs import Design, count_as_round, count_as_survey
from fewlabels.study.additions.intake import Spot, add_synonyms, screened
from fewlabels.study.additions.joins import ID_LIKE, places_of
from fewlabels.study.additions.label_layouts import ANNOTATOR
from fewlabels.study.additions.seed_files import GivenLabels, is_none
from fewlabels.study.declaring import add_classes
from fewlabels.study.file import StudyFile
from fewlabels.study.fitting import refit
from fewlabels.study.labeling.groups import whole_groups
from fewlabels.study.labeling.recording import distinct, record
from fewlabels.study.labeling.votes import settle
from fewlabels.study.pool_access import pool_to_read
from fewlabels.study.reframing import find_in_index
from fewlabels.values.columns import placing
from fewlabels.values.paths import column_at
from fewlabels.values.text import as_text, listed, texts


def add_seeds(file: StudyFile, given: Sequence[GivenLabels | None], **options: Any) -> Receipt:
    """For each of the study's questions, or None: all of them, or on any error none."""
    if (options.get("random") or options.get("design")) and None in given:
        raise FewlabelsError(
            f"A random sample needs an answer to every question. {NOTHING_RECORDED}\nGive a file "
            "with a column for each, or add these labels as seed labels."
        )
    receipt = Receipt()
    with file.adding() if given[1:] else nullcontext():  # a look-up in the pool may take long
        for view, own in zip(file.questions(), given, strict=True):
            with about_question(view.settings.question):
                receipt += Receipt() if own is None else _add_to_question(view, own, **options)
    if receipt.new or receipt.corrected:
        refit(file)  # now, since the guess from seed labels needs a fit and `estimate` makes none
    return receipt


def _add_to_question(
    file: StudyFile,
    given: GivenLabels,
    *,
    random: bool = False,
    design: Design | None = None,
    pool: Any = None,
    new_classes: Any = (),
    synonyms: Any = None,
    overwrite: bool = False,
    keep_corrections: bool = False,
    scanned: bool = False,
) -> Receipt:
    """`scanned` says that the pool has just been searched for these ids."""
    random = random or design is not None
    _require_real_ids(file, given)
    found = None if scanned else _look_up(file, given, pool)
    with file.adding():
        add_classes(file, new_classes)
        add_synonyms(file, synonyms)
        if found is not None:
            _join_frame(file, given, found)
        given, notes = checked_against_rows(file, given)
        answers, n_tied = _answers(file, given)
        if random and (n_blank := given.n_blank + n_tied):
            raise FewlabelsError(
                f"{given.name}: {n_blank:,} rows have no label, so the rest may not be a random "
                f'sample. {NOTHING_RECORDED}\nLabel them, or mark them "?" for "can\'t tell".'
            )
        notes += [f"Rows whose answers are tied ({n_tied:,}) were left out."] * bool(n_tied)
        whole, _ = whole_groups(file, answers, True, keep_corrections)
        if random and len(whole) < len({answer.row for answer in answers}):
            raise FewlabelsError(
                f"{given.name}: some groups are only partly labeled, and a random sample must be "
                f"of whole groups. {NOTHING_RECORDED}\nLabel their other rows, or leave out "
                "--random."
            )
        numbers = [answer.row for answer in whole]
        if random:
            _count(file, given, numbers, design)
        overruled = [] if overwrite else _against_drawn_answers(file, whole, random)
        rows_kept = {answer.row for answer in overruled}
        answers = [answer for answer in answers if answer.row not in rows_kept]
        receipt = record(file, answers, seed=True, keep_corrections=keep_corrections)
        notes = [*receipt.notes, *_kept_notes(overruled), *_notes(file, given, numbers), *notes]
    notes = [*renumbering_notes(file.snapshot()), *notes]
    return replace(receipt, unchanged=receipt.unchanged + len(overruled), notes=tuple(notes))


def checked_against_rows(file: StudyFile, given: GivenLabels) -> tuple[GivenLabels, list[str]]:
    labels = given.labels_for(file.label_type)
    if given.found is None:
        return replace(given, labels=labels), []
    main = next(iter(file.settings.roles.models), None)
    may_be_outside = main is not None and _has_outputs(given.table, main)
    ids, labels, notes = screened(
        file, given.found, given.ids, labels, may_be_outside=may_be_outside
    )
    return replace(given, ids=ids, labels=labels).without_blanks(is_none), notes


def _answers(file: StudyFile, given: GivenLabels) -> tuple[list[Answer], int]:
    """Of several people's answers for a row, the commonest; and how many rows are tied."""
    answers = [
        Answer(row, file.code(row, label, place, member), place, member=member)
        for (row, member), label, place in zip(
            _spots(file, given), given.labels, given.places, strict=True
        )
    ]
    if given.found is None or not given.found.find(ANNOTATOR):
        return answers, 0
    winners, ties = settle(answers, file.label_type.of_pool_rows, False)
    return winners, len(ties)


def _against_drawn_answers(file: StudyFile, answers: list[Answer], random: bool) -> list[Answer]:
    """A drawn row speaks for many, so an old label in place of its answer would skew them all."""
    replay = file.replay()
    labels = replay.labels()
    drawn = set(labels.rows[~labels.is_seed].tolist())
    if not random:
        drawn |= replay.standing.keys() & draws.random_sample_rows(file.database)
    return [
        answer
        for answer in distinct(file, answers)
        if answer.row in drawn and not same_code(answer.value, replay.standing[answer.row].value)
    ]


def _kept_notes(overruled: list[Answer]) -> list[str]:
    if not overruled:
        return []
    return [
        f"{counted(len(overruled), 'drawn row')} had another answer, and kept it "
        f"({listed([answer.place for answer in overruled], 3)}). To replace such answers, use "
        "--overwrite (overwrite=True)."
    ]


def _require_real_ids(file: StudyFile, given: GivenLabels) -> None:
    """Ids that may be those of a column must not be taken for row positions."""
    if not file.ids_are_positions or all(id_ is None for id_ in given.ids):
        return
    wanted = {as_text(id_) for id_ in given.ids if id_ is not None}
    pool_id, inside = file.settings.pool_id, ~file.is_outside()[owners(file)]
    for name in file.column_names:
        if name not in (pool_id, file.settings.roles.id) and ID_LIKE.search(name):
            values = texts(member_column(file, name).filter(inside)).to_pylist()
            is_key = len(set(values)) == len(values) and values != list(file.index_of(pool_id))
            if is_key and (wanted <= set(values) or not file.frame().is_whole_pool):
                raise FewlabelsError(
                    f"{given.name}: this study names rows by their position, but these ids may be "
                    f'those of the column "{name}". {NOTHING_RECORDED}\nMake the study with '
                    f'--id {name} (id="{name}").'
                )


def _known_spots(file: StudyFile, given: GivenLabels) -> list[Spot | None]:
    return [None if id_ is None else file.locate(id_) for id_ in given.ids]


def _look_up(file: StudyFile, given: GivenLabels, pool: Any) -> Rows | None:
    """Read the pool again for the ids that the frame lacks."""
    lacking = [id_ for id_ in given.ids if id_ is not None and not file.locate(id_)]
    if not lacking or file.frame().is_whole_pool:
        return None
    place = given.places[given.ids.index(lacking[0])]
    file.label_type.require("rows past the frame", place=place, id=lacking[0])
    settings, origin = file.settings, file.settings.origin
    if not origin.finds_ids:
        return None
    try:
        source = pool_to_read(file) if pool is None else pool
        if isinstance(origin, IndexOrigin):
            return find_in_index(file, origin, source, lacking)
        roles, label_type = settings.roles, settings.label_type
        return find_rows(source, origin, roles, label_type, lacking, like=file.schema())
    except OutOfReach as error:
        raise FewlabelsError(
            f"Some ids are not in the frame, so the {origin.noun} is needed. {error} "
            "Say where it is with pool= (--pool)."
        ) from error


def _join_frame(file: StudyFile, given: GivenLabels, found: Rows) -> None:
    """The seed rows stand for themselves from now on, and leave their strata's counts."""
    database, before = file.database, file.frame()
    new = ~np.isin(found.positions, rows.read_positions(database))  # another process may be ahead
    if not new.any():
        return
    if before.sample and not isinstance(file.settings.origin, IndexOrigin):
        # A full scan made this frame, with strata of its own. The next one takes these rows in.
        rows.append_rows(database, found.table.filter(new), found.positions[new])
        return
    # A row that the study drew stays in its stratum: the user's choice of it depends on the frame.
    known = {row for row, _ in filter(None, _known_spots(file, given))}
    sampled = np.array(sorted(known - {draw.row for draw in draws.read_draws(database)}), int)
    sampled = sampled[before.stratum[sampled] >= 0]
    n_strata = len(before.sizes)
    # A stratum must keep a row to speak for it.
    left = np.bincount(np.delete(before.stratum, sampled).clip(-1) + 1, minlength=n_strata + 1)[1:]
    sampled = sampled[left[before.stratum[sampled]] > 0]
    leaving = np.concatenate([before.stratum[sampled], found.stratum[new]])
    added = rows.append_rows(database, found.table.filter(new), found.positions[new])
    stratum = np.concatenate([before.stratum, np.full(len(added), CERTAIN)])
    stratum[sampled] = CERTAIN
    sizes = before.sizes - np.bincount(leaving, minlength=n_strata)
    designs.write_frame(database, Frame.from_strata(stratum, sizes, before.sample))


def _spots(file: StudyFile, given: GivenLabels) -> list[Spot]:
    """Where each label belongs. Rows that are not the pool's are added, outside the frame."""
    settings, table = file.settings, given.table
    models = tuple(model for model in settings.roles.models if model.prediction != model.rank)
    known, main = _known_spots(file, given), next(iter(models), None)
    outside = [index for index, spot in enumerate(known) if spot is None]
    has_outputs = table is not None and main is not None and _has_outputs(table, main)
    if outside:
        place, cause = given.places[outside[0]], _why_not_found(file, given.ids[outside[0]])
        file.label_type.require("outside rows", place=place, cause=cause)
        if not has_outputs:
            remedy = "Correct it, or leave the row out."
            if main is not None:
                remedy = (
                    "Correct it. A row from outside the pool needs a table with its features and "
                    f'"{main.prediction}".'
                )
            raise FewlabelsError(f"{place}: {cause}. {NOTHING_RECORDED}\n{remedy}")
    if main is None or not has_outputs:
        return list(filter(None, known))
    label_type, like = file.label_type.of_pool_rows, pool_rows(file, [], file.column_names)
    like = like.select(file.column_names).schema
    with placing(given.places.__getitem__):
        table = conform(
            table, replace(settings.roles, models=models), label_type, like, given.decimal
        )
    own = member_column(file, main.prediction).take(places_of(file, known).clip(0))
    theirs, own = map(label_type.code_guesses, (table[main.prediction], own))
    for index, spot in enumerate(known):
        if spot and not _is_close(theirs[index], own[index]):
            raise FewlabelsError(
                f'{given.places[index]}: id "{given.ids[index]}" has another prediction in the '
                f"pool, so this may be another row. {NOTHING_RECORDED}\nIf these rows are from "
                "outside the pool, remove the id column; if they are the pool's, keep only id and "
                "label."
            )
    new = table.take(pa.array(outside, pa.int64()))
    added = iter(rows.append_rows(file.database, new, np.full(len(outside), -1)) if outside else ())
    return [spot or (int(next(added)), None) for spot in known]


def _is_close(first: Code, second: Code) -> bool:
    """A file may hold a number with fewer digits."""
    are_numbers = isinstance(first, Real) and isinstance(second, Real)
    return same_code(first, second) or (are_numbers and bool(np.isclose(first, second)))


def _why_not_found(file: StudyFile, id_: Any) -> str:
    if id_ is None:
        return "the id is missing"
    if not _can_look_up(file):
        return f'id "{id_}" is not in the frame, and this index cannot look it up'
    if any(part.n_rows < part.n_pool_rows for part in file.parts()):
        return f'id "{id_}" is not in the first pool, nor an added row that was kept'
    example = as_text(file.flat(file.settings.pool_id)[0])
    return f'id "{id_}" is not in the pool, whose ids are written like "{example}"'


def _can_look_up(file: StudyFile) -> bool:
    return file.settings.origin.finds_ids or file.frame().is_whole_pool


def _has_outputs(table: pa.Table, model: ModelColumns) -> bool:
    name = model.prediction if model.threshold is None else model.score
    return column_at(table, str(name)) is not None


def _count(file: StudyFile, given: GivenLabels, numbers: list[int], design: Design | None) -> None:
    """As a random sample."""
    if not file.frame().d[numbers].all():
        where = (
            "the pool" if file.is_outside()[numbers].any() and _can_look_up(file) else "the frame"
        )
        raise FewlabelsError(
            f"{given.name}: some rows are not in {where}, so they are no random sample of it. "
            f"{NOTHING_RECORDED}"
        )
    if design is None:
        count_as_round(file, given, numbers)
    else:
        count_as_survey(file, given, numbers, design)


def lost_columns(file: StudyFile, outside: Ints) -> list[str]:
    """Those that the beliefs learn from, and that these rows lack far more often than the pool."""
    roles, lost = file.settings.roles, []
    scores = (name for model in roles.models for name in (model.score, *model.proba))
    for name in filter(None, [*scores, *roles.columns_with(is_output=True), *roles.features]):
        is_empty = file.column(name).is_null(nan_is_null=True).to_numpy()
        if is_empty[outside].mean() > is_empty[~file.is_outside()].mean() + 0.5:
            lost.append(name)
    return lost


def _notes(file: StudyFile, given: GivenLabels, numbers: list[int]) -> list[str]:
    notes = []
    if len(outside := np.array(numbers, np.intp)[file.is_outside()[numbers]]):
        where = "the pool" if _can_look_up(file) else "the frame"
        notes.append(f"{len(outside):,} rows are not in {where}. They only help to choose rows.")
        if lost := lost_columns(file, outside):
            notes.append(
                f"Those rows help less, as they have no usable values for {listed(lost)}. Give "
                "them these columns, named and typed as in the pool."
            )
    if given.n_blank:
        notes.append(f"Rows with no label ({given.n_blank:,}) were left out.")
    return notes
