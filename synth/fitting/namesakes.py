"""With several kinds of people, a made-up actor must not get a real customer's name either."""

import pyarrow as pa

from synth.dataset.keys import Tables
from synth.fitting.decisions import DatasetDecisions
from synth.parsing import arrow
from synth.spec.columns import Fake


def with_namesakes(tables: Tables, decisions: DatasetDecisions, name: str) -> pa.Table:
    """The values that a table's made-up ones avoid: its rows, and other tables' names below."""
    names = [
        (table, one.name, one.fake)
        for table, decided in (decisions.tables | decisions.remade).items()
        for one in decided.released * (table in tables)
        if one.fake in (Fake.NAME, Fake.LAST_NAME) and one.name in tables[table].column_names
        if tables[table][one.name].type in (pa.string(), pa.large_string())
    ]
    others = [
        pa.table({column: arrow.plain(tables[table][theirs]).cast(tables[name][column].type)})
        for own, column, fake in names
        for table, theirs, kind in names
        if own == name != table and kind == fake
    ]
    whole = [tables[name], *others]
    return pa.concat_tables(whole, promote_options="default") if others else tables[name]
