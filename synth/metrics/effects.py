"""What an analyst would conclude: the same regression on each table, and its effects compared."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from synth.metrics.features import Feature, Number
from synth.metrics.figures import Effect, Effects, Fate, Figure
from synth.metrics.inputs import Inputs
from synth.metrics.regression import Fit, independent, regress
from synth.metrics.target import Target
from synth.metrics.terms import Holders, Levels, Slope, Term, places

CLEAR, SIGNIFICANT = 4.0, 1.96
MAX_TERMS = 150
ROWS_A_TERM = 10
MAX_CLASSES = 4


class _Outcome(NamedTuple):
    """For each table, NaN where a row is left out. Of a class target, one level against another."""

    values: list[np.ndarray]
    level: int | None = None
    base: int | None = None


class _Finding(NamedTuple):
    effect: Effect
    is_in_holdout: bool
    chance_to_keep: float


def effects(target: Target, features: Sequence[Feature], inputs: Inputs) -> Effects:
    columns = [_column(one, inputs) for one in features if one.reader.name != target.reader.name]
    findings = [
        finding
        for outcome in _outcomes(target, inputs)
        for finding in _findings(columns, outcome, inputs)
    ]
    clear = [one for one in findings if abs(one.effect.real_z) > CLEAR]
    notable = [one.effect for one in findings if one.effect.fate != "unclear"]
    found = Effects(
        target=target.reader.name,
        terms=len(findings),
        effects=sorted(notable, key=lambda one: -abs(one.real_z)),
    )
    if not clear:
        return found
    shares = [(o.effect.fate == "kept", o.is_in_holdout, o.chance_to_keep) for o in clear]
    kept, in_holdout, expected = np.mean(shares, axis=0).tolist()
    size = float(np.median([one.effect.value / one.effect.real for one in clear]))
    figures = {"kept": Figure(value=kept, real=in_holdout), "expected": expected, "size": size}
    return found.model_copy(update=figures)


def _crowd(name: str, inputs: Inputs) -> Holders:
    return Holders.of(
        inputs.thresholds[name].people, inputs.subsets.train, inputs.decisions.min_rows
    )


def _column(feature: Feature, inputs: Inputs) -> Slope | Levels:
    train, crowd = inputs.subsets.tables.train, _crowd(feature.reader.name, inputs)
    if isinstance(feature, Number):
        return Slope.fit(feature.reader, train, crowd)
    return Levels.fit(feature.reader, inputs.whole.tables.train, train, crowd)


def _outcomes(target: Target, inputs: Inputs) -> Iterator[_Outcome]:
    """Each class against the commonest estimates what a multinomial regression would."""
    reader, tables = target.reader, inputs.subsets.tables
    crowd = _crowd(reader.name, inputs)
    if target.classes is None:
        if (slope := Slope.fit(reader, tables.train, crowd)).deviation:
            yield _Outcome([slope.scaled(table) for table in tables])
        return
    levels = Levels.fit(reader, inputs.whole.tables.train, tables.train, crowd)
    known = set(target.classes.to_pylist())
    classes = [level for level in levels.common if levels.values[level].as_py() in known]
    codes = [places(reader, levels.values, table) for table in tables]
    for level in classes[1:MAX_CLASSES]:
        values = [np.select([own == level, own == classes[0]], [1, 0], np.nan) for own in codes]
        yield _Outcome(values, level, classes[0])


def _findings(
    columns: Sequence[Slope | Levels], outcome: _Outcome, inputs: Inputs
) -> Iterator[_Finding]:
    tables, people = inputs.subsets.tables, (inputs.subsets.train, inputs.subsets.holdout, None)
    terms = _chosen(columns, tables.train, outcome.values[0])
    fits, sizes = [], []
    for table, values, whose in zip(tables, outcome.values, people, strict=True):
        rows = ~np.isnan(values)
        design, whose = _design(columns, terms, table, rows), None if whose is None else whose[rows]
        fits.append(regress(design, values[rows], outcome.level is not None, whose))
        sizes.append(len(design))
    real, synthetic = fits[0], fits[2]
    real_z, holdout_z, z = (_z(fit, real) for fit in fits)
    chances = _chances_to_keep(real_z, sizes[2] / sizes[0])
    for j, term in enumerate(terms):
        if term.kind != "other":  # It is adjusted for, but is nothing to conclude.
            effect = Effect(
                column=term.column,
                kind=term.kind,
                level=term.level,
                outcome=outcome.level,
                base=outcome.base,
                real=real.coefficients[j],
                real_z=real_z[j],
                value=synthetic.coefficients[j],
                z=z[j],
                fate=_fate(real_z[j], z[j]),
            )
            yield _Finding(effect, _confirms(holdout_z[j], real_z[j]), chances[j])


def _chosen(columns: Sequence[Slope | Levels], train: pa.Table, outcome: np.ndarray) -> list[Term]:
    """In the table's order. Of too many, those that are most correlated with the outcome."""
    rows = ~np.isnan(outcome)
    centred = outcome[rows] - outcome[rows].mean()
    strengths = {
        term: abs(values[rows] @ centred) / deviation
        for column in columns
        for term, values in column.terms(train)
        if (deviation := values[rows].std())
    }
    most = min(MAX_TERMS, len(centred) // ROWS_A_TERM)
    strongest = set(sorted(strengths, key=lambda term: -strengths[term])[:most])
    terms = [term for term in strengths if term in strongest]
    return [terms[j] for j in independent(_design(columns, terms, train, rows))]


def _design(
    columns: Sequence[Slope | Levels], terms: Sequence[Term], table: pa.Table, rows: np.ndarray
) -> np.ndarray:
    order, names = {term: j for j, term in enumerate(terms)}, {term.column for term in terms}
    design = np.empty((len(terms), rows.sum()))
    for column in columns:
        for term, values in column.terms(table) if column.reader.name in names else ():
            if term in order:
                design[order[term]] = values[rows]
    return design.T


def _z(fit: Fit, real: Fit) -> np.ndarray:
    """No table counts as surer than train, or enough rows would make any remnant significant."""
    return fit.coefficients / np.maximum(fit.errors, real.errors)


def _confirms(z: float, other: float) -> bool:
    return bool(z * np.sign(other) > SIGNIFICANT)


def _fate(real_z: float, z: float) -> Fate:
    if abs(real_z) > CLEAR:
        return "kept" if _confirms(z, real_z) else "reversed" if _confirms(-z, real_z) else "lost"
    # An effect near both thresholds would pass one and miss the other by chance.
    is_new = min(abs(z), abs(z - real_z)) > CLEAR and not _confirms(real_z, z)
    return "invented" if is_new else "unclear"


def _chances_to_keep(real_z: np.ndarray, rows_share: float) -> np.ndarray:
    """For fresh real rows, `rows_share` times as many as train's. Both estimates have noise."""
    error = max(rows_share, 1e-9) ** -0.5
    return special.ndtr((abs(real_z) - SIGNIFICANT * max(1, error)) / np.hypot(1, error))
