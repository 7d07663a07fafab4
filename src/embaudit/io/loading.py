"""One embedding set from a source of vectors and a source of labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from embaudit.errors import InputError
from embaudit.io import choose, join, names
from embaudit.io.choose import Columns
from embaudit.io.collect import read_columns, read_vectors
from embaudit.io.labels import check_classes, to_labels
from embaudit.io.memory import table_in_memory
from embaudit.io.sources import open_source, path_of
from embaudit.io.table import Column, Table, reading
from embaudit.model import EmbeddingSet, Finding, Labels, Origin

Place = tuple[Table, str]  # a field, and the table that it is in
AUTOMATIC = Columns()


def load_vectors(source: Any, column: str | None = None) -> np.ndarray:
    """The vectors alone, from a file, a folder, a glob or a value in memory."""
    table, _ = open_source(source, "the vectors", () if column is None else (column,))
    return read_vectors(table, choose.vector_fields(table, column))[0]


def load(
    vectors: Any,
    labels: Any = None,
    columns: Columns = AUTOMATIC,
    *,
    need_labels: bool = True,
    groups: Any = None,
    ids: Any = None,
    spill_over: int | None = None,
) -> EmbeddingSet:
    """Read vectors and what is known of each row. Each source is a path, a folder, a glob or a value.

    Vectors that cannot be mapped where they lie and that take over `spill_over` bytes are mapped from a
    temporary file.
    """
    expected = (*columns.besides_vector(), *filter(None, [columns.vector]))
    beside, label_files = None, ()
    if labels is not None and (path_of(labels) is None or path_of(labels) != path_of(vectors)):
        beside, label_files = open_source(labels, "the labels", expected)  # type: ignore[assignment]
    main, vector_files = open_source(vectors, "the vectors", expected, skip=label_files)
    plan = _plan(main, beside, columns, need_labels)

    matrix, own = read_vectors(main, plan.vector, plan.fields_in(main), spill_over)
    rows = _Rows(main, len(matrix), own)
    own_ids = rows.given(ids, "the ids") if ids is not None else plan.own_id and rows.column(plan.own_id)
    if beside is not None:
        rows.pair(beside, plan, own_ids)

    findings = [*main.findings, *choose.left_out(main, plan.vector, plan.fields_in(main)), *rows.findings]
    targets = []
    for table, field in plan.labels:
        with reading(table.name):
            column = rows.column((table, field))
            targets.append(to_labels(column, field if table.named else "label", columns.ignore_labels))
            findings += check_classes(targets[-1], column)

    id_place = None if ids is not None else rows.key or plan.own_id or plan.their_id
    id_column = rows.column(id_place) if id_place else own_ids
    text = plan.text
    return EmbeddingSet(
        vectors=matrix,
        labels=tuple(targets),
        groups=_groups(rows, plan.group, groups),
        ids=None if id_column is None else id_column.expand(),
        texts=_LazyTexts(len(matrix), lambda: rows.column(text)) if text else None,
        origin=Origin(
            path=path_of(vectors),
            labels_path=path_of(labels),
            vector_column=_describe(main, plan.vector),
            id_column=id_place[1] if id_place else None,
            text_column=text[1] if text else None,
            files=(*vector_files, *label_files),
        ),
        findings=tuple(findings),
    )


@dataclass(frozen=True)
class _Plan:
    """The fields to read. `shared` are those of both tables that may turn out to identify rows."""

    vector: list[str]
    labels: list[Place]
    group: Place | None
    text: Place | None
    own_id: Place | None
    their_id: Place | None
    shared: list[tuple[Place, Place]]

    def fields_in(self, table: Table) -> list[str]:
        places = [*self.labels, self.group, self.own_id, self.their_id]
        places += [place for pair in self.shared for place in pair]
        return [place[1] for place in places if place and place[0] is table]


def _plan(main: Table, beside: Table | None, columns: Columns, need_labels: bool) -> _Plan:
    tables = [main] if beside is None else [beside, main]

    def named(name: str | None, option: str) -> Place | None:
        return None if name is None else choose.locate(tables, name, option)

    labels = [choose.locate(tables, name, "--label-col") for name in columns.labels if need_labels]
    group, text = named(columns.group, "--group-col"), named(columns.text, "--text-col")
    named(columns.id, "--id-col")
    taken = {table: {choose.find(table, name) or "" for name in columns.besides_vector()} for table in tables}
    vector = choose.vector_fields(main, columns.vector, taken[main])
    taken[main].update(vector)

    def usual(table: Table, tiers: names.Tiers) -> Place | None:
        field = choose.usual_field(table, tiers, taken[table])
        return None if field is None else (table, field)

    def id_in(table: Table) -> Place | None:
        field = None if columns.id is None else choose.find(table, columns.id)
        return usual(table, names.ID) if field is None else (table, field)

    if need_labels and not labels:
        labels = [(tables[0], choose.label_field(tables[0], taken[tables[0]], holds_vectors=beside is None))]
    for table, field in labels:
        taken[table].add(field)
    text = text or usual(tables[0], names.TEXT) or usual(main, names.TEXT)
    plan = _Plan(vector, list(dict.fromkeys(labels)), group, text, id_in(main), beside and id_in(beside), [])
    if beside is None or (plan.own_id and plan.their_id):
        return plan
    keys = [name for name, kind in main.fields.items() if kind != "vector" and name not in vector]
    keys = [name for name in keys if names.may_be_key(name) or _is_named_index(main, name)]
    found = {name: choose.find(beside, name) for name in keys}
    return replace(
        plan, shared=[((main, ours), (beside, theirs)) for ours, theirs in found.items() if theirs]
    )


def _is_named_index(table: Table, name: str) -> bool:
    return table.fields[name] == "index" and not names.is_index(name)


class _Rows:
    """Columns of either table, in the order of the vectors."""

    def __init__(self, main: Table, count: int, own: dict[str, Column]) -> None:
        self.main, self.count = main, count
        self.read: dict[Place, Column] = {(main, name): column for name, column in own.items()}
        self.beside: Table | None = None
        self.order: np.ndarray | None = None  # each vector's row in `beside`, when joined on ids
        self.key: Place | None = None
        self.findings: list[Finding] = []

    def pair(self, beside: Table, plan: _Plan, own_ids: Column | None) -> None:
        self.beside = beside.expecting(self.count)
        self.findings += self.beside.findings
        theirs = read_columns(self.beside, plan.fields_in(beside))
        self.read |= {(beside, name): column for name, column in theirs.items()}
        if own_ids is not None and plan.their_id:
            self._join(join.keys_of(own_ids), join.keys_of(self.read[plan.their_id]), beside)
            return
        for ours, other in plan.shared:
            keys = join.keys_of(self.column(ours)), join.keys_of(self.read[other])
            if join.are_row_ids(*keys):
                self.key = ours
                self._join(*keys, beside)
                return

    def column(self, place: Place) -> Column:
        table, field = place
        source = self.beside if table is not self.main and self.beside else self.main
        column = self.read[place] if place in self.read else read_columns(source, [field])[field]
        if table is not self.main and self.order is not None:
            return column.take(self.order)
        join.check_counts(
            self.count, len(column), self.main.name, repr(field) if table is self.main else table.name
        )
        return column

    def given(self, values: Any, role: str) -> Column:
        table = table_in_memory(values, role)
        if len(table.fields) != 1:
            raise InputError(f"{role} must be one sequence, with a value for each row.")
        (column,) = read_columns(table, list(table.fields)).values()
        join.check_counts(self.count, len(column), self.main.name, role)
        return column

    def _join(self, ours: join.Keys, theirs: join.Keys, beside: Table) -> None:
        self.order, findings = join.join(ours, theirs, self.main.name, beside.name)
        self.findings += findings


class _LazyTexts(Sequence[str | None]):
    """Texts, read when the first is asked for: most audits show none."""

    def __init__(self, count: int, read: Callable[[], Column]) -> None:
        self._count, self._read = count, read

    @cached_property
    def _texts(self) -> list[str | None]:
        values = (
            each.decode(errors="replace") if isinstance(each, bytes) else each
            for each in self._read().expand()
        )
        return [None if each is None or isinstance(each, float) else str(each) for each in values]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._texts[index]

    def __iter__(self) -> Iterator[str | None]:
        return iter(self._texts)


def _groups(rows: _Rows, place: Place | None, given: Any) -> Labels | None:
    if given is not None:
        return to_labels(rows.given(given, "the groups"), "group")
    if place is None:
        return None
    with reading(place[0].name):
        return to_labels(rows.column(place), place[1])


def _describe(table: Table, vector: Sequence[str]) -> str | None:
    if len(vector) == 1:
        return vector[0] if table.named else None
    return ", ".join(vector) if len(vector) <= 4 else f"{vector[0]} to {vector[-1]}"
