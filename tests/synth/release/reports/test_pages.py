import datetime as dt
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.figures import Figure
from synth.metrics.scorecard import score
from synth.privacy.spending import Budget, Claim, Total
from synth.release.ledger_file import Lifetime
from synth.release.manifest import Column, Manifest
from synth.release.remaining import Remaining
from synth.release.reports.card import render_card
from synth.release.reports.glossary import TERMS
from synth.release.reports.guarantee import spending
from synth.release.reports.internal import RowCounts, RunFacts, render_report
from synth.release.reports.pages import LIMITED
from synth.spec.gate import GatePolicy, Key
from synth.spec.privacy import Guarantee
from synth.spec.whole import Spec
from tests.synth.release.reports.reading import Page

HOSTILE = '<script>alert("x")</script>'
LONE_AMOUNT = "98765432"


def customers(rows, seed, planted=False):
    """If `planted`, ten rows are one person's, and hold markers."""
    rng = np.random.default_rng(seed)
    is_marked = (np.arange(rows) < 10) & planted
    age = rng.integers(18, 90, rows)
    cents = [Decimal(int(n)) / 100 for n in rng.lognormal(6, 2, rows)]
    return pa.table(
        {
            "customer": np.where(is_marked, 0, np.arange(rows)) + 10_000_000 * (seed + 1),
            HOSTILE: np.where(is_marked, "MARKER", rng.choice([HOSTILE, "plain"], rows)),
            "age": age,
            "balance": np.where(is_marked, float(LONE_AMOUNT), rng.normal(age * 100, 500)),
            "fee": pa.array(cents, pa.decimal128(18, 2), mask=rng.random(rows) < 0.2),
            "joined": pa.array(rng.integers(0, 10**9, rows), pa.timestamp("s", "Asia/Tokyo")),
            "until": pa.array(rng.choice([-171664, 2932896], rows), "int32").cast("date32"),
            "wait": pa.array(rng.integers(0, 10**7, rows), pa.duration("ms")),
            "retired": age > 65,
            "empty": pa.nulls(rows),
            "constant": np.full(rows, 2.5),
        }
    )


TRAIN, HOLDOUT, FRESH = customers(400, 0, planted=True), customers(150, 1), customers(400, 2)
SPEC = Spec.parse(
    {
        "source": "customers.parquet",
        "target": "retired",
        "protection": {"person": "customer"},
        "columns": {"balance": {"sensitive": True}, "retired": {"public": True}},
    }
)
DECISIONS = decide_dataset({"rows": TRAIN}, SPEC)


def scored(synthetic, target=SPEC.target):
    keys = {"columns": SPEC.columns, "protection": SPEC.protection, "target": target}
    return score(TRAIN, HOLDOUT, synthetic, **keys)


def report(synthetic, gate=SPEC.gate, audit=None, **facts):
    known = {"spec": SPEC, "as_of": dt.date(2025, 1, 2), "device": "cpu"}
    facts, scores = RunFacts(**known, digests={"Source": "ab12" * 16}, **facts), scored(synthetic)
    verdict = judge(scores, gate, audit=audit)
    return Page(
        render_report(facts, DECISIONS, scores, verdict, {"rows": TRAIN}, {"rows": synthetic})
    )


def card(synthetic, target=SPEC.target, gate=SPEC.gate, privacy=None):
    now = dt.datetime(2025, 1, 2, tzinfo=dt.UTC)
    release = Manifest(
        name="customers",
        release_id="20250102T000000Z-000000",
        created_at=now,
        as_of=now.date(),
        model="ctgan",
        rows=len(synthetic),
        columns=[Column(name=f.name, type=str(f.type), nullable=True) for f in synthetic.schema],
        files=[],
        mlflow_run_id="0",
        prefect_run_id="0",
        privacy=privacy,
    )
    scores = scored(synthetic, target)
    relations = [f"{HOSTILE} is a relation"]
    return Page(render_card(release, DECISIONS, scores, judge(scores, gate), relations))


@pytest.fixture(scope="module")
def pages():
    losses = [(step, {"loss": 1 / step, "critic": np.nan}) for step in (1, 2, 4)]
    changes = {
        "drift": {"age": 0.25},
        "last_release_id": "the-last",
        "last_headline": scored(FRESH).headline(),
    }
    return {
        "passed": report(FRESH, losses=losses, release_id="the-new", run_id="the-run", **changes),
        "copy": report(TRAIN),
        "card": card(FRESH),
    }


@pytest.mark.parametrize("name", ["passed", "copy", "card"])
def test_a_page_loads_nothing_and_keeps_text_as_text(pages, name):
    page = pages[name]
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert all(link[0] == "#" and f'id="{link[1:]}"' in page.html for link in page.links)
    assert not re.search(r"url\(|@import|https?:", page.html)
    assert HOSTILE in page.text


@pytest.mark.parametrize("name", ["passed", "copy", "card"])
def test_a_page_holds_nothing_of_one_person_even_if_the_rows_do(pages, name):
    plain = pages[name].html.replace(",", "")
    assert "MARKER" not in plain
    assert LONE_AMOUNT not in plain
    assert "100000000" not in plain  # The round number above it.


def test_the_report_has_every_part_and_the_verdict_first(pages):
    text = pages["passed"].text
    parts = [
        "release the-new",
        "Can this be shared? Yes",
        "What was checked",
        "What was not checked",
    ]
    parts += ["Rows that agree in customer", "someone's balance", "Cramér", "Trained on synthetic"]
    parts += ["How each column was treated", "Drift in age: 25.0%", "Last release", "ends at 0.25"]
    parts += ["the-run", "ab12" * 16]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "Yes: refused" not in text


def test_a_refused_report_says_what_failed(pages):
    assert re.search(
        r"No\. .* about a leak.* copied rows : 1, over the limit of 0.0", pages["copy"].text
    )
    assert "Yes: refused" in pages["copy"].text


def test_a_reports_advice_is_in_the_words_of_whatever_started_the_run():
    page = report(TRAIN, worded=lambda advice: f"Reworded: {advice}")
    assert "What to do: Reworded: " in page.text


def test_each_membership_figure_names_its_test(pages):
    assert "quick test by distance" in pages["passed"].text
    unchecked = pages["passed"].text.split("What was not checked")[1][:200]
    assert "by the strong test" in unchecked
    audited = report(FRESH, audit=Figure(value=0.543, chance=0.52)).text
    assert "From released rows alone, its AUC is 0.543" in audited


def test_the_card_says_what_was_checked_and_lists_public_columns(pages):
    assert re.search("rare: retired What was checked .* What was not checked", pages["card"].text)


def test_a_table_that_could_not_be_scored_still_gets_a_report():
    assert "each need 10 people" in report(FRESH[:3]).text


def test_the_card_names_what_the_rows_are_weak_at(pages):
    good, weak = pages["card"].text.split("Weak at")
    assert "Training models to predict retired" in good
    assert "The links" not in weak
    mixed = FRESH.set_column(2, "age", pa.array(np.random.default_rng(9).integers(18, 50, 400)))
    weak = card(mixed).text.split("Weak at")[1]
    assert "These are furthest off: age (" in weak
    assert "age \N{MULTIPLICATION SIGN} retired" in weak


def test_the_card_does_not_recommend_a_target_that_nothing_predicts():
    weak = card(TRAIN, target="fee").text.split("Weak at")[1]
    assert "Training models to predict fee. Their R² is -" in weak


def test_a_private_card_is_the_same_whatever_the_scores_and_the_checks_found():
    budget = Budget.of(Guarantee(epsilon=2))
    total = Total(fits=1, rho=budget.rho, threshold_delta=0, epsilon=2, delta=budget.delta)
    claim = Claim(fit="0", budget=budget, total=total)
    sound, copy = (card(rows, privacy=claim) for rows in (FRESH, TRAIN))
    assert sound.html == copy.html
    assert "Differentially private at epsilon 2" in sound.text
    assert "Impossible rows" in sound.text
    assert "outside the guarantee" in report(FRESH, claim=claim).text


def test_a_loosened_limit_is_shown_first_and_its_topic_loses_its_tick(pages):
    gate = GatePolicy(max_sum_error=0.5, max_copies=1, max_tail_error=0.1)
    for page in (report(FRESH, gate), card(FRESH, gate=gate)):
        top, rest = page.text.split("What was checked")
        assert "2 limits were loosened" in top
        assert "Wrong means and sums: max_sum_error is 0.5 instead of 0.1" in top
        assert "max_copies is switched off" in top
        assert "max_tail_error" not in top
        assert "! Wrong totals, shapes and links" in rest
        assert "! Copies of a real record" in rest
        assert "✓ Telling who was in the data, by quick tests" in rest
    for name in ("passed", "card"):
        assert "✓ Wrong totals, shapes and links" in pages[name].text
        assert "loosened limit" not in pages[name].text


def test_a_topic_that_is_wholly_switched_off_was_not_checked():
    unchecked = card(FRESH, gate=GatePolicy(max_attack=1)).text.split("What was not checked")[1]
    assert "by quick tests: switched off in the spec" in unchecked


def test_a_refusal_for_efficacy_has_a_failed_line_and_its_direction():
    mixed = FRESH.set_column(8, "retired", FRESH["retired"][::-1])
    keys = ("max_column_loss", "max_dependence_loss", "max_broken")
    text = report(mixed, GatePolicy(max_efficacy_loss=0.01, **dict.fromkeys(keys, 1))).text
    assert "✗ Worse predictions of a target column" in text
    assert re.search(r"efficacy : 0\.\d+, under the minimum of 0\.9.* gate.max_efficacy_loss", text)
    assert "This is about quality: no leak check failed. Nothing was published" in text


@pytest.mark.parametrize("name", ["passed", "copy", "card"])
def test_each_term_is_explained_once_in_the_section_that_first_uses_it(pages, name):
    sections = [Page(one).text for one in pages[name].html.split("<main>")[1].split("<h2")]
    plain = [Page(re.sub("<dl.*?</dl>", "", one)).text for one in pages[name].html.split("<h2")]
    assert "Lsyn:" in pages[name].text
    for (term, pattern), meaning in TERMS.items():
        used = [at for at, text in enumerate(plain) if re.search(pattern, text)]
        assert [at for at, text in enumerate(sections) if meaning in text] == used[:1], term


def test_a_share_that_is_hidden_is_not_printed_as_none(pages):
    assert "fewer than 5 real people" in pages["copy"].html
    assert " 0.0% real" not in pages["copy"].html


def test_each_leak_figure_stands_beside_what_chance_can_give(pages):
    text = pages["passed"].text
    assert text.count("Found:") == text.count("chance can give up to") > 5


def test_only_the_report_is_marked_as_internal_and_tells_how_many_real_rows_there_are(pages):
    for words in ("Internal: do not share", "150 real rows", "What to do"):
        assert (words in pages["copy"].text, words in pages["card"].text) == (True, False)


def test_the_bar_shows_what_this_release_and_the_others_spent_of_the_lifetime():
    budget = Budget.of(Guarantee(epsilon=1))
    total = Total(fits=3, rho=3 * budget.rho, threshold_delta=0, epsilon=1.8, delta=budget.delta)
    claim = Claim(fit="0", budget=budget, total=total)
    left = Remaining(Lifetime(epsilon=4, delta=budget.delta), fits=9, next_epsilon=2)
    shown = spending(claim, DECISIONS, [], left)
    others, own, rest = (share.size for share in shown.bar)
    assert (others, others + own + rest, rest // own) == pytest.approx((2 * own, 1, 9))
    assert "at most 2.8 times" in shown.protection
    assert "covers 9 more fits at epsilon 1" in shown.left
    assert "No lifetime budget" in spending(claim, DECISIONS, [], None).left


def test_a_refused_continuation_says_so_and_its_pooled_attack_has_no_tick():
    sound, copy = scored(FRESH), scored(TRAIN)
    scores = sound.model_copy(update={"pooled": copy.privacy})
    known = {"spec": SPEC, "as_of": dt.date(2025, 1, 2), "device": "cpu", "digests": {}}
    known |= {"last_release_id": "the-last", "live_release_id": "the-last", "pooled_releases": 3}
    facts = RunFacts(**known, carried=RowCounts(390, 10, 7), earlier_scores=[("2024", sound)])
    verdict = judge(scores, GatePolicy(min_rows=1000))
    text = Page(render_report(facts, DECISIONS, scores, verdict, *[{"rows": FRESH}] * 2)).text
    assert "would have continued the live release. Of its rows, 390 were kept and 7 removed" in text
    assert re.search("not checked .* pooling releases .* All 3 releases, .* beyond chance", text)
    assert "Scores over time" in text


def test_every_key_of_the_gate_has_words_for_a_reader():
    assert set(LIMITED) == set(Key) == set(GatePolicy.model_fields)
