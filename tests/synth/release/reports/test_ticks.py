"""Over many verdicts, flat and related: no tick is unearned, and every refusal shows its cause."""

import datetime as dt
import re
from functools import cache
from types import SimpleNamespace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import BaseModel

from prefect_synth.deployments.cli.terminal import console, print_checks
from prefect_synth.tasks.stages.summary import summary_of
from synth.fitting.deciding import decide_dataset
from synth.gate import Question, State, Topic, Verdict, judge
from synth.gate.checklist import TOPICS, Outcome, checklist
from synth.gate.terms import Terms
from synth.metrics.figures import Figure
from synth.metrics.scorecard import score_dataset
from synth.release.evaluation import evaluate
from synth.release.manifest import Column, Manifest, Table
from synth.release.reports.answers import answers
from synth.release.reports.card import render_card
from synth.release.reports.database import database
from synth.release.reports.internal import RunFacts, render_report
from synth.release.reports.relations import kept_relations
from synth.spec.gate import GatePolicy, Key
from synth.spec.whole import Spec
from tests.payloads import as_table, payloads
from tests.shop import SCHEMA, shop
from tests.synth.gate.tables import people
from tests.synth.release.reports.reading import Page

NOW = dt.datetime(2025, 1, 2, tzinfo=dt.UTC)
KINDS = ["flat", "related"]


@cache
def scored(kind):
    if kind == "flat":
        keys = {"target": "plan", "columns": {"income": {"sensitive": True}}}
        sides = [{"rows": people(rows, seed)} for seed, rows in enumerate((300, 100, 300))]
    else:
        keys = SCHEMA | {"min_people": 50, "protection": {"min_rows": 1}}
        sides = [shop(150, seed) for seed in range(3)]
    spec = Spec.parse({"source": "source", **keys})
    decisions = decide_dataset(sides[0], spec)
    return spec, decisions, score_dataset(*sides, decisions, target=spec.target), sides


def damaged(part, rng, rate):
    """With some figures made far worse, and some that may be missing taken out."""
    if isinstance(part, Figure):
        return part.model_copy(update={"value": rng.random()}) if rng.random() < rate else part
    if isinstance(part, list):
        return [damaged(one, rng, rate) for one in part]
    if isinstance(part, dict):
        return {key: damaged(one, rng, rate) for key, one in part.items()}
    if not isinstance(part, BaseModel):
        return part
    optional = [name for name, field in type(part).model_fields.items() if field.default is None]
    lost = dict.fromkeys(name for name in optional if rng.random() < rate)
    return part.model_copy(update={name: damaged(own, rng, rate) for name, own in part} | lost)


def judged(kind, seed):
    spec, _, sound, _ = scored(kind)
    rng = np.random.default_rng(seed)
    limits = {key: rng.choice([0, 0.6, 1]) for key in Key if rng.random() < 0.15}
    limits |= {Key.MIN_ROWS: rng.choice([1, 1000])} if Key.MIN_ROWS in limits else {}
    scores = damaged(sound, rng, rng.choice([0, 0.005, 0.03]))
    terms = {
        "made_by": spec.model_copy(update={"model": rng.choice([spec.model, "clbn"])})
        if kind == "flat"
        else spec,
        "live": sound if rng.random() < 0.5 else None,
        "audit": Figure(value=rng.choice([0.5, 0.9]), chance=0.55) if rng.random() < 0.3 else None,
    }
    return scores, judge(scores, GatePolicy.parse(limits), **terms), limits, terms


def pages(kind, scores, verdict):
    found = rendered(kind, scores, verdict)
    return found | {name: Page(found[name]).text for name in ("report", "card")}


def rendered(kind, scores, verdict):
    spec, decisions, _, (train, _, made) = scored(kind)
    known = {"as_of": NOW.date(), "device": "cpu", "digests": {}, "live_release_id": "the-last"}
    facts = RunFacts(spec=spec, **known)
    tables = {
        name: Table(
            rows=len(own),
            is_public=name in spec.public,
            columns=[Column(name=f.name, type=str(f.type), nullable=True) for f in own.schema],
        )
        for name, own in made.items()
    }
    release = Manifest(
        **{"name": "shop", "release_id": "20250102T000000Z-000000", "model": spec.model},
        **{"created_at": NOW, "as_of": NOW.date(), "rows": 1, "files": []},
        **{"mlflow_run_id": "0", "prefect_run_id": "0", "tables": (spec.tables and tables) or None},
        columns=tables[decisions.graph.root].columns,
    )
    model = SimpleNamespace(decisions=decisions, engine=SimpleNamespace(treatments=[]))
    source = SimpleNamespace(drift={}, accepted_changes=[])
    evidence = SimpleNamespace(source=source, model=model, scores=scores, audit=None)
    with console.capture() as terminal:
        print_checks(verdict)
    return {
        "report": render_report(facts, decisions, scores, verdict, train, made),
        "card": render_card(release, decisions, scores, verdict, []),
        "summary": summary_of(evidence, facts, verdict),
        "terminal": terminal.get(),
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_tick_stands_only_for_checks_that_passed_and_a_refusal_has_a_failed_line(kind):
    seen = set()
    for seed in range(60):
        _, verdict, limits, _ = judged(kind, seed)
        lines = checklist(verdict)
        assert sorted(id(c) for line in lines for c in line.checks) == sorted(
            map(id, verdict.results)
        )
        for line in (line for line in lines if line.mark == "✓"):
            assert {check.state for check in line.checks} == {State.PASSED}
            own = [c for c in verdict.results if c.question.topic is line.checks[0].question.topic]
            assert {check.state for check in own} <= {State.PASSED, State.NOT_RUN}
            assert (len(own) > len(line.checks)) == line.words.endswith("checks that ran")
        crossed = [check for line in lines if line.mark == "✗" for check in line.checks]
        assert bool(crossed) != verdict.passed, limits
        assert all(check in crossed for check in verdict.failures)
        seen |= {line.outcome for line in lines} | {verdict.passed}
    assert seen >= {*Outcome, True, False} - {Outcome.WARNED}


@pytest.mark.parametrize("kind", KINDS)
def test_the_limits_that_are_offered_pass_the_rows_and_none_is_offered_for_a_leak(kind):
    followed = 0
    for seed in range(150):
        scores, verdict, limits, terms = judged(kind, seed)
        if any(check.kind != "quality" for check in verdict.failures):
            assert not verdict.accepting
        elif verdict.accepting:
            assert judge(scores, GatePolicy.parse(limits | verdict.accepting), **terms).passed
            followed += 1
    assert followed >= 3


@pytest.mark.parametrize(
    "seeds", [range(2), pytest.param(range(2, 14), marks=pytest.mark.slow)], ids=["few", "more"]
)
@pytest.mark.parametrize("kind", KINDS)
def test_every_page_shows_just_those_ticks(kind, seeds):
    for seed in seeds:
        scores, verdict, *_ = judged(kind, seed)
        shown = pages(kind, scores, verdict)
        for topic, title in TOPICS.items():
            own = [check for check in verdict.results if check.question.topic is topic]
            is_earned = {check.state for check in own} - {State.NOT_RUN} == {State.PASSED}
            is_refused = any(check in verdict.failures for check in own)
            for text in shown.values():
                assert (f"✓ {title}" in text, f"✗ {title}" in text) == (is_earned, is_refused)
        for name in ("report", "summary"):
            assert ("the-last, stays live" in shown[name]) != verdict.passed
        for check in verdict.failures:
            assert f"{check.subject} : {check.reading}" in shown["report"]
            assert f"gate.{check.key}" in shown["report"] or not check.key


def test_a_databases_pages_say_what_is_real_and_how_its_tables_join(tmp_path, monkeypatch):
    spec, decisions, scores, (_, _, made) = scored("related")
    verdict = judge(scores, GatePolicy(min_rows=1), made_by=spec)
    found, shown = database(decisions, scores, verdict), pages("related", scores, verdict)
    for text in (shown["report"], shown["card"]):
        assert "protection.min_rows is 1 instead of 5" in text
        assert "min_rows is 1 instead of 100" in text
        assert "! Real names, ids and one-off values: with some checks switched off" in text
        assert "were loosened or switched off" in text
        assert "copies of real rows: products" in text
        assert "products: product_id real lines: product_id" in text
        assert "orders: order_id made up lines: order_id" in text
        assert f"The weakest table is {found.weakest.name}" in text
        assert " ".join(found.query.split()) in text
        assert not re.search(r"\((family|filler|row|\w+\.\w+)\)", text)
    errors = {name: card.fidelity.shape.value for name, card in scores.tables.items()}
    assert found.weakest.name == max(errors, key=errors.get)

    monkeypatch.chdir(tmp_path)
    for name, table in made.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        pq.write_table(table, f"data/{name}/part-00000.parquet")
    titles = duckdb.sql(found.query).to_arrow_table()["title"]
    assert len(titles) - titles.null_count == len(made["lines"])


def test_a_lists_hidden_key_is_on_no_page():
    def posts(seed):
        rng = np.random.default_rng(seed)
        tags = [list(rng.permutation(list("abcde"))[:3]) for _ in range(200)]
        return pa.table({"likes": rng.integers(0, 9, 200), "tags": tags})

    page = Page(evaluate(posts(0), posts(1), holdout=posts(2))._repr_html_()).text
    assert "no two rows share a list and" in page
    assert not re.search(r"\((family|filler|row)\)", page)


def test_a_spec_that_denies_people_gets_no_tick_for_their_values():
    tables = [as_table(payloads(150, seed)) for seed in range(3)]
    scored = evaluate(*tables[:2], holdout=tables[2], protection={"person": False})
    page = Page(scored._repr_html_()).text
    assert "Real names, ids and one-off values: with some checks switched off" in page


def test_the_report_of_json_and_binary_blames_no_spec_and_explains_its_names():
    def events(seed):
        return as_table(payloads(150, seed), scan=[bytes([255, seed, n]) for n in range(150)])

    page = Page(evaluate(events(0), events(1), holdout=events(2))._repr_html_()).text
    assert "'scan' is binary, and comes out as random bytes" in page
    assert not re.search(r"the spec says so|\(as written\)", page)
    assert page.index("rows.payload.items") < page.index("Table rows.NAME:")
    assert page.index("payload.seats#2") < page.index("Parts of a field:")


def test_a_database_whose_root_has_many_rows_a_person_says_so():
    tables = shop(150)
    homes = pa.array([f"H{n // 2}" for n in range(150)])
    tables["customers"] = tables["customers"].append_column("home", homes)
    spec = Spec.parse({"source": "shop", "protection": {"person": "home"}, **SCHEMA})
    person = answers(Verdict(), decide_dataset(tables, spec)).person
    assert person.startswith("One person can have many rows of customers")


def test_checks_that_cannot_fail_earn_no_tick_beside_one_that_did_not_run():
    terms = Terms(GatePolicy())
    idle = terms.at_most(Question.SHAPE, Figure(value=0.9, chance=1))
    verdict = Verdict(results=[idle, terms.at_most(Question.DEPENDENCE, None)])
    assert {line.outcome for line in checklist(verdict)} == {Outcome.UNCHECKED}


def test_a_database_that_is_made_up_gets_no_tick_for_its_shapes():
    sides = [shop(30, seed) for seed in range(3)]
    decisions = decide_dataset(sides[0], spec := Spec.parse({"source": "shop", **SCHEMA}))
    verdict = judge(score_dataset(*sides, decisions), GatePolicy(), made_by=spec)
    marks = {line.words: line.mark for line in checklist(verdict)}
    assert (marks[TOPICS[Topic.KEYS]], marks[TOPICS[Topic.ACCURACY]]) == ("✓", "\N{EN DASH}")


def test_a_relation_that_a_check_found_broken_is_not_listed_as_kept():
    pair = "some values of 'a' rarely or never occur with some of 'b'"
    many = "in 9 pairs of columns, some values rarely or never occur together"
    claimed = [f"t: {pair}", f"t: {many}", "t: 'c' < 'd'", f"u: {pair}"]

    def kept(value, **limits):
        terms = Terms(GatePolicy(**limits), table="t")
        check = terms.at_most(Question.BROKEN_RELATION, Figure(value=value), about=pair)
        return kept_relations(claimed, Verdict(results=[check]))

    assert kept(0.0) == claimed
    assert kept(0.3) == kept(0.3, max_broken=0.5) == kept(0.3, max_broken=1) == claimed[2:]
