"""A usual copy is not moved off its column's real values, so its source must keep off them."""

from collections import defaultdict
from collections.abc import Mapping

from synth.columns.values import Frame, concatenated
from synth.dataset.tables import Dataset
from synth.fitted.table import FittedTable
from synth.fitting.counted.avoidance import fit_avoidance


def with_copies_avoided(
    tables: Mapping[str, FittedTable], whole: Dataset
) -> dict[str, FittedTable]:
    """Each source of a number that may be an id avoids that column's real values too."""

    def real(table: str, column: str) -> Frame:
        columns = tables[table].transformer.columns
        return {"": columns.read_column(columns.forms.read(whole.tables[table]), column)}

    found, copied = dict(tables), defaultdict[tuple[str, str], list[Frame]](list)
    for name, fitted in reversed([*tables.items()]):
        for one in fitted.usual_copies:
            if one.column in fitted.transformer.columns.avoidances:
                join, source = one.equality.origin
                copied[join.table, source] += [real(name, one.column), *copied[name, one.column]]
    for (name, column), frames in ((key, own) for key, own in copied.items() if own):
        avoidances = found[name].transformer.columns.avoidances
        both = concatenated([real(name, column), *frames])[""]
        if column in avoidances and (wider := fit_avoidance(both, found[name].support(column))):
            found[name] = found[name].with_avoidances(avoidances | {column: wider})
    return found
