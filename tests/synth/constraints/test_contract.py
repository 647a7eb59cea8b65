"""What every kind of constraint must do. The models here know no dependence between columns."""

import inspect
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from synth import SourceInvalidError
from synth.constraints.base import Constraint, Rewrite
from synth.dataset.folding import ROWS
from synth.fitting.context.tables import real_rows
from synth.fitting.preparing import as_released
from synth.spec.database import DatabaseSpec
from synth.synthesizer.engine import Engine
from tests.synth.constraints.cases import ACROSS_ROWS, CASES, FAMILIES, families, rows

each_case = pytest.mark.parametrize("name", CASES)


def real(name):
    case = CASES[name]
    return families() if case.table else {ROWS: rows(case)}


def damaged(tables, *names):
    for case in map(CASES.get, names):
        table = tables[case.table or ROWS]
        table[case.column] = case.damage(table[case.column])
    return tables


def in_arrow(tables):
    return {name: pa.table(table) for name, table in tables.items()}


def fitted(name, is_damaged=False):
    """All the cases across rows share one database."""
    return _fitted_families(is_damaged) if CASES[name].table else _fitted_table(name, is_damaged)


@cache
def _fitted_families(is_damaged):
    engine = Engine(DatabaseSpec.parse(FAMILIES | {"options": {"steps": 1}}))
    if is_damaged:
        return engine.fit_transformer(in_arrow(damaged(families(), *ACROSS_ROWS)))
    return engine.fit(in_arrow(families()))


@cache
def _fitted_table(name, is_damaged):
    rule = CASES[name].rule
    keys = {"model": "independent", "rules": [rule] if rule else [], "relations": not rule}
    tables = damaged(real(name), name) if is_damaged else real(name)
    return Engine(DatabaseSpec.parse(keys)).fit(in_arrow(tables))


def found(name, is_damaged=False):
    case = CASES[name]
    table = fitted(name, is_damaged).fitted.tables[case.table or ROWS]
    plan = table.transformer.plan
    within = [*plan.required, *plan.rewrites, *plan.constraints, plan.exclusions]
    every = table.constraints if case.table else within
    return [one for one in every if type(one) is case.kind and case.column in one.subjects]


def frame_of(name, tables):
    engine, table = fitted(name), CASES[name].table
    if not table:
        return engine.fitted.tables[ROWS].transformer.read(pa.table(tables[ROWS]))
    dataset = as_released(in_arrow(tables), engine.decisions)
    return real_rows(dataset, engine.decisions, engine.fitted.tables)[table]


def judged(name, tables):
    case = CASES[name]
    return np.asarray(case.keeps(tables if case.table else tables[ROWS]))


def test_every_kind_has_a_case():
    def kinds(base):
        return {kind for own in base.__subclasses__() for kind in (own, *kinds(own))}

    concrete = {kind for kind in kinds(Constraint) if not inspect.isabstract(kind)}
    assert concrete == {case.kind for case in CASES.values()}


@each_case
def test_it_is_found_in_rows_that_keep_it(name):
    assert judged(name, real(name)).all()
    assert found(name)[0].holds(frame_of(name, real(name))).all()


@each_case
def test_it_is_not_found_in_rows_that_break_it(name):
    if name == "combination rule":  # It lists whatever enough rows hold, so it now allows all.
        assert found(name, True)[0].holds(frame_of(name, damaged(real(name), name))).all()
    elif CASES[name].rule:
        with pytest.raises(SourceInvalidError, match="break the rule"):
            fitted(name, True)
    else:
        assert found(name, True) == []


@each_case
def test_drawn_rows_keep_it(name):
    made = fitted(name).sample(400, seed=0)
    assert judged(name, {table: own.to_pandas() for table, own in made.items()}).all()


@each_case
def test_its_check_flags_the_rows_that_break_it_and_no_others(name):
    broken, constraint = damaged(real(name), name), found(name)[0]
    frame = frame_of(name, broken)
    if CASES[name].is_encoding:
        assert isinstance(constraint, Rewrite)
        assert (constraint.holds(frame).all(), constraint.violations(frame)) == (True, {})
        return
    is_kept = judged(name, broken)
    assert (~is_kept).sum() > 0
    assert constraint.holds(frame).tolist() == is_kept.tolist()
    if not CASES[name].rule and name != "group range":  # The gate reads a rule from the spec.
        [(label, is_flagged)] = constraint.violations(frame).items()
        assert CASES[name].column in label.columns
        assert is_flagged.tolist() == (~is_kept).tolist()


@each_case
def test_it_survives_json(name, tmp_path):
    fitted(name).save(tmp_path)
    loaded, table = Engine.load(tmp_path), CASES[name].table or ROWS
    constraint, frame = found(name)[0], frame_of(name, damaged(real(name), name))
    read = type(constraint).model_validate_json(constraint.model_dump_json())
    assert (read.describe(), read.subjects) == (constraint.describe(), constraint.subjects)
    assert read.holds(frame).tolist() == constraint.holds(frame).tolist()
    assert loaded.sample(20, seed=0)[table] == fitted(name).sample(20, seed=0)[table]
