"""Key and text columns, whose values are made up: their nulls, form, groups and real values."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import People
from synth.columns.roles import Treatment
from synth.metrics.columns import lost_nulls
from synth.metrics.emptiness import emptied, is_empty
from synth.metrics.figures import ColumnScore, Figure
from synth.metrics.individuals import Owned, firsts
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.rare_runs import rare_runs
from synth.metrics.leaks.records import one_sided_repeats
from synth.metrics.noise import SIGMAS, design_effect, most_by_chance, sigmas, wilson
from synth.metrics.parsing import unparsed
from synth.metrics.text_links import lost_link
from synth.metrics.values import Reader
from synth.spec.columns import Fake, Role

MIN_GROUPS = 10
# There are so many values of these kinds that a made-up one does not meet a real one by luck.
UNGUESSABLE = (Fake.EMAIL, Fake.UUID, Fake.IBAN, Fake.CARD)


def score_made_up(treatment: Treatment, inputs: Inputs) -> ColumnScore:
    """Repeats and replays are counted over every row, since a subset would miss them."""
    owned, apart, decisions = inputs.whole, inputs.apart, inputs.decisions
    name, fake, width = treatment.name, treatment.fake or Fake.CODE, inputs.width
    reader = Reader.of(name, owned.tables.train[name])
    train, holdout, synthetic = (_hashes(reader, table, None) for table in owned.tables)
    repeated = Figure(value=_repeats(synthetic), real=_repeats(holdout), chance=_repeats(train))
    is_id = treatment.role == Role.TEXT and (fake.can_be_unique or [name] == decisions.person)
    grouping = _grouping(train, holdout, synthetic, width) if is_id else None
    if decisions.person:
        train = _hashes(reader, apart.tables.train, apart.train)
        holdout = _hashes(reader, apart.tables.holdout, apart.holdout)
    is_prose = treatment.role == Role.PROSE
    return ColumnScore(
        name=name,
        role=treatment.role,
        shape=_null_gap(owned, name).allowing(inputs.noise(name)),
        lost_nulls=lost_nulls(inputs, name),
        emptied=emptied(treatment, inputs),
        unparsed=unparsed(name, fake, inputs.subsets.tables, width),
        grouping=grouping,
        repeated=repeated if treatment.role == Role.KEY else None,
        # A short text is met by chance, so free text has a test of its own for whole ones too.
        replayed=None
        if is_prose
        else _replayed(train, holdout, synthetic, decisions.min_rows, fake),
        rare_runs=rare_runs(name, inputs) if is_prose else None,
        lost_link=lost_link(name, inputs) if is_prose else None,
    )


def _hashes(reader: Reader, table: pa.Table, people: People) -> np.ndarray:
    """Of the values that are not empty, in ascending order, once for each person who holds one."""
    hashes = reader.hashes(table)
    rows = firsts(hashes, people)
    return np.sort(hashes[rows][~is_empty(table[reader.name])[rows]])


def _distinct(hashes: np.ndarray) -> np.ndarray:
    return np.delete(hashes, np.flatnonzero(hashes[1:] == hashes[:-1]))


def _occurrences(values: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Both are in order, which makes this several times faster than `np.isin`."""
    return hashes.searchsorted(values, side="right") - hashes.searchsorted(values)


def _repeats(hashes: np.ndarray) -> float:
    return 1 - len(_distinct(hashes)) / len(hashes) if len(hashes) else 0.0


def _null_gap(owned: Owned, name: str) -> Figure:
    tables = owned.tables
    train, holdout, synthetic = (
        pc.count(table[name], mode="only_null").as_py() / len(table) for table in tables
    )
    variance = train * (1 - train) * (1 / len(tables.train) + 1 / len(tables.synthetic))
    effect = design_effect(tables.train[name].is_null().to_numpy(), owned.train)
    chance = min(1.0, SIGMAS * math.sqrt(variance * effect))
    return Figure(value=abs(synthetic - train), real=abs(holdout - train), chance=chance)


def _grouping(
    train: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray, width: int
) -> Figure | None:
    """1 less the ratio of the typical number of rows that share a value to the real number."""
    logs = [np.log(_occurrences(_distinct(own), own)) for own in (train, holdout, synthetic)]
    if len(logs[0]) < MIN_GROUPS or not len(holdout) or not len(synthetic):
        return None

    def error(own: np.ndarray, rows: int) -> float:
        # A larger table may have more groups, or larger ones.
        low, high = sorted([0, math.log(rows / len(train))])
        gap = own.mean() - logs[0].mean()
        return 1 - math.exp(-abs(gap - np.clip(gap, low, high)))

    groups = len(logs[0]) * min(1, len(synthetic) / len(train))
    noise = sigmas(2 * width) * logs[0].std() * math.sqrt(2 / groups)
    return Figure(
        value=error(logs[2], len(synthetic)),
        real=error(logs[1], len(holdout)),
        chance=1 - math.exp(-noise),
    )


def _replayed(
    train: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray, min_rows: int, fake: Fake
) -> Figure:
    rare = _replayed_rare(train, holdout, synthetic, min_rows, fake)
    if fake in (Fake.FIRST_NAME, Fake.LAST_NAME) or not len(train):
        return rare  # A name that many people share may come out again.
    values = _distinct(np.sort(np.concatenate([train, holdout, synthetic])))
    counts = np.stack([_occurrences(values, own) for own in (train, holdout, synthetic)])
    repeating = one_sided_repeats(counts)
    return repeating if repeating.excess > max(rare.excess, 0) else rare


def _replayed_rare(
    train: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray, min_rows: int, fake: Fake
) -> Figure:
    """Made-up values also meet real ones by accident, but the holdout's as often as train's."""
    made_up = _distinct(synthetic)

    def own(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
        values = _distinct(hashes)
        is_rare = _occurrences(values, hashes) < max(2, min_rows)
        return values[is_rare & (_occurrences(values, others) == 0)]

    in_train, in_holdout = own(train, holdout), own(holdout, train)
    hits, accidents = (int(_occurrences(side, made_up).sum()) for side in (in_train, in_holdout))
    # A value that several people hold is that much likelier to be a stranger's too.
    held = [_occurrences(*side).sum() for side in ((in_train, train), (in_holdout, holdout))]
    ratio = max(1, held[0]) / max(1, held[1])
    most = max(1, min(len(in_train), len(made_up)))
    allowed = most_by_chance(accidents, ratio) if accidents or fake not in UNGUESSABLE else 0
    return Figure(
        value=hits / most,
        real=min(1.0, accidents * ratio / most),
        chance=min(1.0, allowed / most),
        interval=wilson(hits / most, most),
    )
