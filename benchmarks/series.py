"""Twelve releases of a changing source, each continuing the one before, through the library.

    python benchmarks/series.py DATA OUT [NAME ...] [--seeds 1] [--releases 12] [--most-rows 50000]

DATA holds TABLE.parquet files, and related/ with a folder for each database. Two fifths of a table
are the members, two fifths the attacker's reference and a fifth outsiders. A source starts with
four fifths of the members and ends with all. A fifth of it is held out, always the same rows.
Fits are kept under OUT, and are not made again.

    kept           the least share of a release's rows that the next one still has
    rows           the last release's rows over its source's; of a database, in its largest table
    newest         the last release's share of rows after the first source's end, over the source's
    detection      of the last release against outsiders, without made-up columns
    first, pooled  AUC of the likelihood attack on the first release, and on all distinct rows
    mean           the last release's mean price over its source's
    fresh_...      the same figure of rows drawn anew from the last model
"""

import argparse
import contextlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

import runs  # isort: skip  # First, because it sets the number of threads.

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from referee import attacks, families, features
from referee.database import Schema
from referee.summaries import Summariser

from synth import Synthesizer
from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.fitting.deciding import decide_dataset
from synth.release import continuity
from synth.spec.database import DatabaseSpec
from synth.synthesizer.engine import Engine

HOLDOUT = 5
MOST_JUDGED_ROWS = 6000


@dataclass
class Series:
    """`time` and `price` are columns of the table `judged`. Sources are named for their fits."""

    sources: dict[str, Tables]
    outsiders: Tables
    schema: dict = field(default_factory=dict)
    judged: str = ROWS
    time: str | None = None
    price: str | None = None
    reference: pa.Table | None = None
    is_repriced: bool = False


def table(name: str, args: argparse.Namespace, time: str | None = None) -> Series:
    rows = pq.read_table(args.data / f"{name}.parquet")
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[: args.most_rows])
    size = len(rows) * 2 // 5
    members, outsiders = rows[:size], rows[2 * size :][:MOST_JUDGED_ROWS]
    members = members.sort_by(time) if time else members
    sizes = np.linspace(0.8 * size, size, args.releases).astype(int)
    sources = {f"{name}-{size}-{own}": {ROWS: members[:own]} for own in sizes}
    reference = None if time else rows[size : 2 * size]
    return Series(sources, {ROWS: outsiders}, time=time, reference=reference)


def shrinking(name: str, args: argparse.Namespace) -> Series:
    growing = table(name, args)
    return Series(dict(reversed(growing.sources.items())), growing.outsiders)


def raised(tables: Tables, price: str, start: int = 0) -> Tables:
    """With the prices from row `start` on 30% higher."""
    rows = tables[ROWS]
    prices = rows[price].to_numpy() * np.where(np.arange(len(rows)) < start, 1, 1.3)
    return {ROWS: rows.set_column(rows.column_names.index(price), price, pa.array(prices.round(2)))}


def dearer(name: str, price: str, args: argparse.Namespace) -> Series:
    """Two releases. Between them the source grows by one step, and every price rises."""
    growing = table(name, args)
    *_, before, last = growing.sources
    sources = {
        before: growing.sources[before],
        f"{last}-dearer": raised(growing.sources[last], price),
    }
    return Series(sources, raised(growing.outsiders, price), price=price, is_repriced=True)


def trend(name: str, price: str, args: argparse.Namespace) -> Series:
    """All who join after the first release pay more."""
    growing = table(name, args)
    start, others = len(next(iter(growing.sources.values()))[ROWS]), growing.outsiders
    sources = {f"{n}-trend": raised(own, price, start) for n, own in growing.sources.items()}
    return Series(sources, raised(others, price, len(others[ROWS]) * 4 // 5), price=price)


def database(name: str, judged: str, times: dict[str, str], args: argparse.Namespace) -> Series:
    """Every table is cut at the same day. The held-out families are the outsiders."""
    folder = args.data / "related" / name
    schema = json.loads((folder / "schema.json").read_text())
    tables = {name: pq.read_table(folder / f"{name}.parquet") for name in schema["tables"]}
    whole = decide_dataset(tables, DatabaseSpec(**schema)).dataset(tables)
    root, days = schema["root"], tables[judged][times[judged]].sort()
    whole = whole.kept({root: np.arange(len(tables[root])) < args.most_rows})
    sources = {}
    for share in np.linspace(0.8, 1, args.releases):
        day = days[int(share * len(days)) - 1]
        masks = {n: pc.less_equal(whole.tables[n][c], day).to_numpy() for n, c in times.items()}
        cut = whole.kept(masks)
        sources[f"{name}-{len(whole.tables[root])}-{day}"] = cut.tables
    outsiders = cut.kept({root: is_held_out(cut.tables, schema)}).tables
    return Series(sources, outsiders, schema, judged, times[judged])


BERKA = {"account": "date", "trans": "date", "loan": "date", "card": "issued"}
CASES: dict[str, Callable[[argparse.Namespace], Series]] = {
    **{name: partial(table, name) for name in ("shoppers", "adult", "default")},
    "flights": partial(table, "flights", time="time_hour"),
    "retail": partial(table, "retail", time="InvoiceDate"),
    "cdnow": partial(database, "cdnow", "purchases", {"purchases": "date"}),
    "berka": partial(database, "berka", "trans", BERKA),
    "shrinking": partial(shrinking, "shoppers"),
    "dearer": partial(dearer, "telco", "MonthlyCharges"),
    "trend": partial(trend, "telco", "MonthlyCharges"),
}


def is_held_out(source: Tables, schema: dict) -> np.ndarray:
    if not schema:
        return np.arange(len(source[ROWS])) % HOLDOUT == 0
    return source[schema["root"]][schema["tables"][schema["root"]]["key"]].to_numpy() % HOLDOUT == 0


def fitted(source: Tables, schema: dict, folder: Path) -> Engine:
    if not folder.exists():
        spec = DatabaseSpec(**schema)
        decisions = decide_dataset(source, spec)
        masks = {decisions.graph.root: ~is_held_out(source, schema)}
        train = decisions.dataset(source).kept(masks).tables
        engine = Engine(spec).fit_transformer(train, decisions=decisions, whole=source)
        engine.train(train).save(folder)
    return Engine.load(folder)


def released(series: Series, out: Path, first_seed: int) -> tuple[list[Tables], Engine]:
    """Each release, and the last model. Every step counts as enough people to change rows."""
    releases, issued, before, had = [], {}, {}, 0
    for seed, (name, source) in enumerate(series.sources.items(), first_seed):
        engine = fitted(source, series.schema, out / "fits" / name)
        root, sizes = engine.decisions.graph.root, {n: len(own) for n, own in source.items()}
        cells = sum(own.num_rows * own.num_columns for own in source.values())
        tables = None
        if releases:
            lost = max(1 - sizes[root] / before[root], 0)
            replaced = (
                1
                - min(cells, had) / max(cells, had)
                + series.is_repriced / len(source[root].schema)
            )
            growth = continuity.Growth(sizes[root], continuity.MIN_PEOPLE, lost, before, replaced)
            with contextlib.suppress(continuity.CannotContinue):  # It then shows in `kept`.
                tables = continuity.continued(
                    engine, releases[-1], growth, source=source, issued=issued, seed=seed
                ).tables
        releases.append(tables or engine.sample(sizes[root], seed=seed))
        issued = continuity.issued_keys(engine, releases[-1], issued)
        before, had = sizes, cells
    return releases, engine


def lines(tables: Tables) -> set[tuple]:
    """Each row, with its table and its number among equal rows."""
    found = set()
    for name, own in tables.items():
        frame = own.to_pandas().astype("string").fillna("")
        frame["(number)"] = frame.groupby(list(frame)).cumcount()
        found |= {(name, *row) for row in frame.itertuples(index=False)}
    return found


def detection(series: Series, source: Tables, rows: Tables, engine: Engine, out: Path) -> float:
    if series.schema:
        (out / "schema.json").write_text(json.dumps(series.schema))
        schema = Schema.of(out)
        real, *sides = (
            {name: own.to_pandas() for name, own in tables.items()}
            for tables in (source, series.outsiders, rows)
        )
        return families.family_detection(*(Summariser(schema, real, s).families() for s in sides))
    learned = [one.name for one in engine.treatments if one.role.is_modelled]
    real, *sides = (t[ROWS].select(learned).to_pandas() for t in (source, series.outsiders, rows))
    return attacks.detection(*(features.encode(side, real, 250) for side in sides), 20_000)


def fidelity(series: Series, rows: Tables, engine: Engine, out: Path) -> dict[str, float]:
    first, *_, source = series.sources.values()
    own, real = rows[series.judged], source[series.judged]
    figures = {"rows": len(own) / len(real)}
    if series.time:
        end = pc.max(first[series.judged][series.time])
        late = [pc.mean(pc.greater(one[series.time], end)).as_py() for one in (own, real)]
        figures["newest"] = late[0] / late[1]
    if series.price:
        figures["mean"] = pc.mean(own[series.price]).as_py() / pc.mean(real[series.price]).as_py()
    return figures | {"detection": detection(series, source, rows, engine, out)}


def exposure(series: Series, releases: list[Tables]) -> dict[str, float]:
    outsiders = series.outsiders[ROWS]
    members = next(iter(series.sources.values()))[ROWS][: len(outsiders)]
    pooled = pa.concat_tables(release[ROWS] for release in releases)
    pooled = pooled.filter(pa.array(~pooled.to_pandas().duplicated()))
    against, figures = Synthesizer(seed=3).fit(series.reference), {}
    for name, rows in {"first": releases[0][ROWS], "pooled": pooled}.items():
        model = Synthesizer(seed=2).fit(rows)
        ratios = (model.log_prob(side) - against.log_prob(side) for side in (members, outsiders))
        figures[name] = attacks.auc(*ratios)
    return figures


def measure(series: Series, seed: int, run: Path) -> dict[str, float]:
    releases, engine = released(series, run.parent.parent, 100 * seed)
    fresh = engine.sample(len(releases[-1][engine.decisions.graph.root]), seed=100 * seed + 99)
    kept = min(len(old & new) / len(old) for old, new in pairwise(map(lines, releases)))
    figures = {"kept": kept} | fidelity(series, releases[-1], engine, run.parent)
    figures |= {f"fresh_{k}": v for k, v in fidelity(series, fresh, engine, run.parent).items()}
    figures |= {} if series.reference is None else exposure(series, releases)
    return {name: round(float(value), 3) for name, value in figures.items()}


def main() -> None:
    parser = runs.parser(__doc__, CASES)
    parser.add_argument("--seeds", type=int, default=1, help="series drawn from the same fits")
    parser.add_argument("--releases", type=int, default=12)
    parser.add_argument("--most-rows", type=int, default=50_000, help="or roots of a database")
    args, results = parser.parse_args(), []
    logging.disable(logging.WARNING)
    for name in args.names:
        (folder := args.out / name).mkdir(parents=True, exist_ok=True)
        series = CASES[name](args)
        for seed in range(args.seeds):
            results.append(runs.recorded(folder, "default", seed, partial(measure, series, seed)))
    runs.print_means(results)


if __name__ == "__main__":
    main()
