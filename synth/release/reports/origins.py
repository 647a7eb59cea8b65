"""Where each released column's values come from, in a few words. It reads no rows."""

from synth.columns.roles import Treatment
from synth.dataset.folding import as_written
from synth.dataset.unfolding import row_key
from synth.encoding.forms.stand_ins import StandIns
from synth.fitted.decisions import Decisions
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.table_inputs import FAMILY, FILLER, pointing_columns
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.database import foreign_keys

REAL, MADE_UP, LEARNED = "real", "made up", "learned"


def internal_columns(decisions: DatasetDecisions, table: str) -> set[str]:
    """Those that only help to learn a table, and that no reader has heard of."""
    copies = (as_written(column) for own in decisions.folding.documents.values() for column in own)
    return {FAMILY, FILLER, row_key(table), *pointing_columns(decisions.graph, table), *copies}


def origin(decisions: DatasetDecisions, table: str, column: str) -> str:
    """Of a struct, a list or JSON, that of each field. A foreign key has that of its parent's."""
    sources = dict.fromkeys(_sources(decisions, (table, column), frozenset()))
    words = ", ".join(dict.fromkeys(word for one in sources for word in _words(decisions, *one)))
    parents = dict.fromkeys(name for name, key in sources if (name, key) != (table, column))
    return f"keys of {', '.join(parents)}, which are {words}" if parents else words


def with_stand_ins(decided: Decisions) -> list[str]:
    return [one.name for one in decided.forms.steps if isinstance(one, StandIns)]


def _sources(
    decisions: DatasetDecisions, place: tuple[str, str], seen: frozenset[tuple[str, str]]
) -> list[tuple[str, str]]:
    table, column = place
    parents = [
        (link.parent, link.keys[link.columns.index(column)])
        for link in foreign_keys(decisions.spec.tables)
        if link.child == table and column in link.columns
    ]
    seen |= {place}
    found = [s for one in parents if one not in seen for s in _sources(decisions, one, seen)]
    return found or [place]


def _words(decisions: DatasetDecisions, table: str, column: str) -> list[str]:
    graph = decisions.graph
    if table in graph.public:
        said = decisions.spec.tables[table].columns.get(column, ColumnSpec())
        if table not in graph.small:
            if column in decisions.withheld.get(table, []):
                return [REAL, "a few cells withheld"]
            is_remade = not said.public and (said.role or said.fake)
            return [("blanked" if said.fake == Fake.BLANK else MADE_UP) if is_remade else REAL]
        return _of_small_table(decisions, table, column, said.public)
    decided = decisions.of_source(table)
    parts = decided.forms.typed_names(column)
    own = [one for one in decided.released if one.name in parts]
    stand_ins = with_stand_ins(decided)
    if column in decisions.folding.nested(table):
        own = decisions.within(table, column) or own
        stand_ins = [name for one in decisions.tables.values() for name in with_stand_ins(one)]
    words = [_word(one) for one in own]
    words += ["rare ones made up" for one in own if one.name in stand_ins]
    return words + ["public"] * (column in decided.public)


def _of_small_table(
    decisions: DatasetDecisions, table: str, column: str, is_public: bool
) -> list[str]:
    decided = decisions.remade[table]
    parts = decided.forms.typed_names(column)
    own = [one for one in decided.released if one.name in parts]
    if is_public:
        return [REAL, "public"]
    if any(one.role.is_modelled for one in own):
        return ["common values are real", "others made up"]
    return [_word(one) for one in own if one.role != Role.PROSE] or [MADE_UP]


def _word(one: Treatment) -> str:
    if one.role.is_modelled:
        return LEARNED
    if one.fake == Fake.BLANK:
        return "blanked"
    if one.fake == Fake.BYTES:
        return "random bytes"
    return "learned as free text" if one.role == Role.PROSE else MADE_UP
