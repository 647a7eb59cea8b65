"""A made-up city or company that was released stays made up, though the source comes to hold it."""

from collections.abc import Mapping

from synth.columns.people import common_values
from synth.dataset.keys import Tables
from synth.encoding.forms.stand_ins import StandIns
from synth.encoding.forms.table import AnyStep
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.table_inputs import own_columns

ByColumn = dict[str, list[str]]


def stand_ins_of(decisions: DatasetDecisions) -> dict[str, ByColumn]:
    """By table, all that a release's rows may hold."""
    return {
        name: {s.name: s.values + s.earlier for s in own.forms.steps if isinstance(s, StandIns)}
        for name, own in decisions.tables.items()
    }


def with_earlier_stand_ins(
    decisions: DatasetDecisions, source: Tables, released: Mapping[str, ByColumn]
) -> DatasetDecisions:
    """One rare real value takes a whole group off today's list. Retiring the rows that hold those
    would tell where a single newcomer lives, so they are still read as rare."""

    def widened(name: str, step: AnyStep) -> AnyStep:
        own = decisions.tables[name]
        if not isinstance(step, StandIns) or step.name in own.person_columns:
            return step
        if lapsed := set(released.get(name, {}).get(step.name, ())) - set(step.values):
            dataset = decisions.dataset(source)
            table = own.typed(own_columns(dataset, name, decisions.families(dataset)))
            lapsed -= set(
                common_values(table[step.name], *own.threshold(table, step.name)).to_pylist()
            )
        return step.model_copy(update={"earlier": sorted(lapsed)})

    tables = {}
    for name, own in decisions.tables.items():
        forms = own.forms.model_copy(update={"steps": [widened(name, s) for s in own.forms.steps]})
        tables[name] = own.model_copy(update={"forms": forms})
    return decisions.model_copy(update={"tables": tables})
