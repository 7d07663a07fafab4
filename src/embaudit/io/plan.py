"""Which fields to read from the table of vectors and from the table beside it."""

from dataclasses import dataclass

from embaudit.io import choose, names
from embaudit.io.choose import Columns, Role
from embaudit.io.table import Table

Place = tuple[Table, str]  # a field, and the table that it is in
MOST_KEYS = 4  # of each table, tried against each of the other's


@dataclass(frozen=True)
class Plan:
    vector: list[str]
    labels: list[Place]
    group: Place | None
    text: Place | None
    own_id: Place | None
    their_id: Place | None
    possible_ids: list[tuple[Place, Place]]  # one of each table, whose values will show if they are ids

    def fields_in(self, table: Table) -> list[str]:
        """The columns to read at once. Texts wait until they are wanted."""
        places = [*self.labels, self.group, self.own_id, self.their_id]
        places += [place for pair in self.possible_ids for place in pair]
        return [place[1] for place in places if place and place[0] is table]


def make_plan(main: Table, beside: Table | None, columns: Columns, need_labels: bool, role: Role) -> Plan:
    tables = [main] if beside is None else [beside, main]

    def named(name: str | None, option: str) -> Place | None:
        return None if name is None else choose.locate(tables, name, option)

    labels = [choose.locate(tables, name, "--label-col") for name in columns.labels if need_labels]
    group, text = named(columns.group, "--group-col"), named(columns.text, "--text-col")
    named(columns.id, "--id-col")
    taken = {table: {choose.find(table, name) for name in columns.besides_vector()} for table in tables}
    vector = choose.vector_fields(main, columns.vector, taken[main])
    taken[main].update(vector)
    if need_labels and not labels:
        labels = [(tables[0], choose.label_field(tables[0], taken[tables[0]], beside is None, role))]
    for table, field in labels:
        taken[table].add(field)

    def usual(table: Table, tiers: names.Tiers) -> Place | None:
        field = choose.usual_field(table, tiers, taken[table])
        return None if field is None else (table, field)

    def id_in(table: Table) -> Place | None:
        field = None if columns.id is None else choose.find(table, columns.id)
        return usual(table, names.ID) if field is None else (table, field)

    text = text or usual(tables[0], names.TEXT) or usual(main, names.TEXT)
    own_id, their_id = id_in(main), None if beside is None else id_in(beside)
    pairs = []
    if beside is not None and not (own_id and their_id):
        ours, theirs = _keys(main, own_id, taken[main]), _keys(beside, their_id, taken[beside])
        pairs = _pairs(ours, theirs, _namesakes(main, beside, {*vector, *taken[beside]}))
    return Plan(vector, list(dict.fromkeys(labels)), group, text, own_id, their_id, pairs)


def pairing_plan(main: Table, beside: Table, id_name: str | None) -> Plan:
    """Only what matches the rows of `beside` to the vectors, whose ids have this name."""
    field = (id_name and choose.find(beside, id_name)) or choose.usual_field(beside, names.ID, ())
    their_id = (beside, field) if field else None
    own_id = (main, id_name) if id_name and id_name in main.fields else None
    pairs = _pairs(_keys(main, own_id, set()), _keys(beside, their_id, set()), _namesakes(main, beside, set()))
    return Plan([], [], None, None, own_id, their_id, pairs)


def _pairs(ours: list[Place], theirs: list[Place], namesakes: list[tuple[Place, Place]]) -> list[tuple[Place, Place]]:
    """The likeliest first."""
    pairs = [(one, other) for one in ours for other in theirs]
    pairs.sort(key=lambda pair: names.plain(pair[0][1]) != names.plain(pair[1][1]))
    return list(dict.fromkeys([*pairs, *namesakes]))


def _namesakes(main: Table, beside: Table, taken: set[str | None]) -> list[tuple[Place, Place]]:
    """Columns that both tables have, such as `sku`. Texts come last, since they are the slowest to compare."""
    if not (main.named and beside.named):
        return []
    shared = [
        name
        for name, kind in main.fields.items()
        if name not in taken and {kind, beside.fields.get(name)} <= {"text", "integer", "index"}
    ]
    shared.sort(key=lambda name: bool(names.usual([name], names.TEXT)))
    return [((main, name), (beside, name)) for name in shared[:MOST_KEYS]]


def _keys(table: Table, known: Place | None, taken: set[str | None]) -> list[Place]:
    found = [
        (table, name)
        for name, kind in table.fields.items()
        if name not in taken and kind != "vector" and not names.usual([name], names.TEXT)
        if kind == "index" or names.may_be_key(name)
    ]
    return list(dict.fromkeys([known, *found] if known else found))[:MOST_KEYS]
