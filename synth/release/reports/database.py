"""How a database's tables join, and how they compare. It holds names and scores alone."""

from collections.abc import Sequence
from typing import NamedTuple

from synth.constraints.declared.evaluation import quoted
from synth.fitting.decisions import DatasetDecisions
from synth.gate import Verdict
from synth.metrics.figures import Fidelity
from synth.metrics.scores import Scorecard
from synth.release.reports.origins import origin
from synth.release.reports.schema_map import SchemaMap, schema_map
from synth.spec.database import ForeignKey, foreign_keys

MAX_JOINED = 3


class Standing(NamedTuple):
    """One table beside the others. Only a learned one has `fidelity`."""

    name: str
    kind: str
    fidelity: Fidelity | None
    faults: int
    """How many of its checks failed or warned."""


class Database(NamedTuple):
    map: SchemaMap
    links: list[ForeignKey]
    keys: dict[tuple[str, tuple[str, ...]], str]
    """Where the values come from, of each table's key and of whatever else is pointed at."""
    query: str
    tables: list[Standing]
    weakest: Standing | None


def database(decisions: DatasetDecisions, scores: Scorecard, verdict: Verdict) -> Database:
    spec = decisions.spec
    links = foreign_keys(spec.tables)
    keys = [(name, tuple(table.key)) for name, table in spec.tables.items() if table.key]
    keys += [(link.parent, link.keys) for link in links]
    tables = [_standing(name, decisions, scores, verdict) for name in spec.tables]
    learned = [one for one in tables if one.fidelity]
    return Database(
        schema_map(decisions.graph),
        links,
        {key: _key_origin(decisions, *key) for key in keys},
        sample_join(decisions.graph.root, links),
        tables,
        max(learned, key=_weakness) if len(learned) > 1 else None,
    )


def sample_join(root: str, links: Sequence[ForeignKey]) -> str:
    """For DuckDB, in a release's folder. It goes down from the root where it can."""
    joined, lines = [root], []
    plain = [link for link in links if not link.when]
    while len(joined) <= MAX_JOINED:
        reaching = [k for k in plain if (k.parent in joined) != (k.child in joined)]
        if not reaching:
            break
        parents = {link.parent for link in plain if link.parent != link.child}
        link = max(
            reaching,
            key=lambda k: (
                joined[-1] in (k.parent, k.child),
                k.parent in joined,
                k.child in parents,
            ),
        )
        joined.append(link.child if link.parent in joined else link.parent)
        pairs = zip(link.columns, link.keys, strict=True)
        equal = (f"{_named(link.child, c)} = {_named(link.parent, k)}" for c, k in pairs)
        lines.append(f"LEFT JOIN {_files(joined[-1])}\n  ON {' AND '.join(equal)}")
    return "\n".join([f"SELECT *\nFROM {_files(root)}", *lines]) + ";" if lines else ""


def _files(table: str) -> str:
    return f"read_parquet('data/{table}/*.parquet') AS {quoted(table)}"


def _named(table: str, column: str) -> str:
    return f"{quoted(table)}.{quoted(column)}"


def _key_origin(decisions: DatasetDecisions, table: str, columns: Sequence[str]) -> str:
    origins = {column: origin(decisions, table, column) for column in columns}
    if len(kinds := set(origins.values())) == 1:
        return kinds.pop()
    return "; ".join(f"{column}: {own}" for column, own in origins.items())


def _standing(
    name: str, decisions: DatasetDecisions, scores: Scorecard, verdict: Verdict
) -> Standing:
    graph, card = decisions.graph, scores.tables.get(name)
    kind = "learned"
    if name in graph.small:
        kind = "too small to learn: all but its common values are made up"
    elif name in graph.public:
        kind = "public: real rows" + ", with some columns made up" * (name in graph.shown)
    faults = sum(check.has_failed and check.table == name for check in verdict.results)
    return Standing(name, kind, card.fidelity if card else None, faults)


def _weakness(table: Standing) -> tuple[int, float]:
    assert table.fidelity
    return table.faults, table.fidelity.shape.value
