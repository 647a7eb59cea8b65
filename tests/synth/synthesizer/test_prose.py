"""Free text, from the guess of its role to the gate."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer, Synthesizer, evaluate
from synth.gate import Question, judge
from synth.inference.decisions import decide
from synth.inference.prose.mentions import Mention, mark_contacts, nothing_found
from synth.metrics.scorecard import score
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy
from tests.shop import QUICK
from tests.tickets import TOPICS, tickets, with_texts

REAL, HOLDOUT = tickets(900), tickets(250, seed=1)


def texts_of(table):
    return [text for text in table["text"].to_pylist() if text]


def role_of(table, **spec):
    return {one.name: one for one in decide(table, FitSpec(**spec)).treatments}["text"]


def all_that_comes_out(table, folder, **spec):
    model = Synthesizer(**QUICK, **spec).fit(table)
    model.save(folder)
    made = texts_of(model.sample(1500, seed=0))
    assert len(made) > 500
    return (" ".join(made) + (folder / "model.json").read_text()).lower()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    Synthesizer(**QUICK).fit(REAL).save(folder := tmp_path_factory.mktemp("model"))
    return Synthesizer.load(folder)


@pytest.fixture(scope="module")
def made(model):
    return model.sample(900, seed=0)


def test_it_reads_like_the_column(made):
    ours, real = texts_of(made), texts_of(REAL)
    assert made["text"].null_count / 900 == pytest.approx(0.1, abs=0.04)
    assert made["text"].to_pylist().count("") / 900 == pytest.approx(0.15, abs=0.05)
    assert np.mean([*map(len, ours)]) == pytest.approx(np.mean([*map(len, real)]), rel=0.15)
    assert max(map(len, ours)) <= max(map(len, real))
    whole = r"My \w+ is [\w ]+\. [A-Z].+\. I am \w+, so \w+ the \w+!"
    assert np.mean([bool(re.fullmatch(whole, text)) for text in ours]) > 0.85


def test_a_seed_gives_the_same_texts(model, made):
    assert model.sample(900, seed=0) == made
    assert texts_of(model.sample(900, seed=1)) != texts_of(made)


def test_it_agrees_with_its_row(made):
    rows = [row for row in made.to_pylist() if row["text"]]
    assert np.mean([row["text"].split()[1] in TOPICS[row["topic"]] for row in rows]) > 0.95


@pytest.mark.parametrize(
    ("pattern", "own"),
    [
        (r"\$(\S+) ", "{amount:.2f}"),
        (r"(\d+/\d+/\d+)", "{day:%d/%m/%Y}"),
        (r"(Bronze|Silver|Gold)", "{plan}"),
    ],
)
def test_it_repeats_the_values_of_its_own_row(made, pattern, own):
    found = [
        (one, row) for row in made.to_pylist() for one in re.findall(pattern, row["text"] or "")
    ]
    assert len(found) > 100
    assert all(one == own.format(**row) for one, row in found)


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [
        (r"My name is ([^.]+)\.", r"[A-Z][\w-]+ [A-Z]\w+"),
        (r"me on ([^.]+)\.", r"\d{3}-\d{3}-\d{4}"),
        (r"Write to (\S+),", r"[a-z.]+\d+@example\.\w+"),
        (r"See (\S+) for", r"https://example\.com/\w+"),
        (r"live at (\d+ \w+ \w+)", r".+"),
        (r"reference is ([^.]+)\.", r"RF-\d{6}"),
    ],
)
def test_names_and_contacts_are_made_up(made, pattern, shape):
    ours, real = (re.findall(pattern, " ".join(texts_of(table))) for table in (made, REAL))
    assert len(set(ours)) > 100
    assert np.mean([bool(re.fullmatch(shape, one)) for one in ours]) > 0.95
    assert not set(ours) & set(real)


def test_what_few_people_wrote_is_neither_drawn_nor_stored(tmp_path):
    texts, owners = REAL["text"].to_pylist(), np.arange(900)
    filled = iter(at for at, text in enumerate(texts) if text)
    for _ in range(5):
        texts[next(filled)] += " Ask for zqfive."
    for n in range(50):
        texts[next(filled)] = "The zqequal ate my homework and then it ran away."
        texts[next(filled)] = (
            f"A zqnear came by {TOPICS['login'][n % 6]} and took ticket {n} off us."
        )
        texts[at := next(filled)] += " Signed zqowner of the tired Monday fee."
        owners[at] = -1
    texts[next(filled)] += " zqloud" * 50
    table = with_texts(REAL, texts).append_column("customer", pa.array(owners))
    found = all_that_comes_out(table, tmp_path, protection={"person": "customer"})
    assert not re.search("zq(five|equal|near|owner|loud)|homework|tired monday", found)


@pytest.mark.parametrize("signature", ["Albert Garza", "Zqngozi Zqokonkwo, 415-555-0134"])
def test_one_who_signs_many_texts_is_one_writer_though_no_column_says_so(tmp_path, signature):
    texts = [
        f"{text} Yours, {signature} of zqfirm" if text and at % 20 == 0 else text
        for at, text in enumerate(REAL["text"].to_pylist())
    ]
    assert not re.search(
        "albert garza|zq(ngozi|okonkwo|firm)", all_that_comes_out(with_texts(REAL, texts), tmp_path)
    )


def test_a_phrase_goes_on_as_its_row_has_it():
    """Every word of the openings but one stands in the texts of each topic."""
    openings = {"billing": "It is not so.", "shipping": "It is so.", "login": "So it is not."}
    texts = [
        row["text"] and f"{openings[row['topic']]} {row['text']} Is it so or not?"
        for row in REAL.to_pylist()
    ]
    made = Synthesizer(**QUICK).fit(with_texts(REAL, texts)).sample(300, seed=0).to_pylist()
    agree = [row["text"].startswith(openings[row["topic"]]) for row in made if row["text"]]
    assert np.mean(agree) > 0.95


def test_a_rare_name_of_two_han_characters_is_a_slot():
    texts, found = ["我是张鹏。", *["高明的办法。"] * 6], nothing_found()
    mark_contacts(texts, found, 6)
    assert found == {Mention.NAME: [(0, "张鹏")]}


@pytest.mark.slow
def test_a_script_without_spaces_is_learned_and_protected(tmp_path):
    rng = np.random.default_rng(0)
    parts = (
        "房间 早餐 服务 位置 前台 空调 价格 浴室",
        "非常 有点 特别 比较 真的",
        "干净 方便 糟糕 安静 满意 一般",
    )

    def clause():
        return "".join(rng.choice(one.split()) for one in parts)

    names = [family + given for family in "赵钱孙周吴郑冯陈" for given in "鑫淼垚焱犇骉羴猋"]
    texts = [f"{clause()}、{clause()}、{rng.choice(names)}先生说{clause()}。" for _ in range(600)]
    texts[:4] = [f"{text}饕餮貔貅。" for text in texts[:4]]
    model = Synthesizer(**QUICK).fit(pa.table({"stars": rng.integers(1, 6, 600), "text": texts}))
    model.save(tmp_path)
    made = texts_of(model.sample(300, seed=0))
    assert np.mean([bool(re.fullmatch(r"(\w{6}、)+\w+先生说\w{6}。", one)) for one in made]) > 0.6
    assert not re.search("[饕餮貔貅鑫淼垚焱犇骉羴猋]", (tmp_path / "model.json").read_text())


def test_texts_that_repeat_are_no_code():
    twice = pa.concat_tables([REAL, REAL, REAL])
    assert role_of(twice).word == "prose"


@pytest.mark.parametrize("columns", [{}, {"text": "prose"}])
def test_text_of_which_too_little_is_shared_is_blank(columns):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijk"), 6)) for _ in range(300 * 8)]
    texts = [" ".join(words[at::300]) for at in range(300)]
    found = role_of(with_texts(REAL[:300], texts), columns=columns)
    assert (found.word, found.is_unshared) == ("blank", True)


def test_a_few_long_labels_stay_a_category():
    labels = [f"Problem with a purchase shown on your statement, kind {n}" for n in "ABCDEF"]
    assert role_of(with_texts(REAL, labels * 150)).word == "category"


@pytest.mark.slow
@pytest.mark.parametrize("columns", [{}, {"text": "prose"}])
def test_with_epsilon_it_is_blank(columns):
    pytest.importorskip("opendp")
    model = Synthesizer(protection={"epsilon": 4}, columns=columns).fit(tickets(3000))
    assert not texts_of(model.sample(200, seed=0))


@pytest.mark.slow
def test_a_child_table_and_a_field_of_json_have_it_too():
    filled = REAL.filter(pa.array(map(bool, REAL["text"].to_pylist())))
    owners = np.arange(len(filled)) % 300
    payloads = [
        json.dumps({"topic": row["topic"], "note": row["text"]}) for row in filled.to_pylist()
    ]
    source = {
        "people": pa.table({"id": np.arange(300), "age": np.arange(300) % 50 + 20}),
        "tickets": filled.append_column("owner", pa.array(owners)),
        "events": pa.table({"owner": owners, "payload": payloads}),
    }
    child = {"parents": {"owner": "people"}}
    tables = {"people": {"key": "id"}, "tickets": child, "events": child}
    made = (
        DatabaseSynthesizer(root="people", tables=tables, **QUICK).fit(source).sample(200, seed=0)
    )
    notes = [json.loads(one) for one in made["events"]["payload"].to_pylist()]
    pairs = [(one["topic"], one["note"]) for one in notes]
    for own in (pairs, [(row["topic"], row["text"]) for row in made["tickets"].to_pylist()]):
        assert np.mean([text.split()[1] in TOPICS[topic] for topic, text in own]) > 0.8


def failed(synthetic):
    verdict = judge(score(REAL, HOLDOUT, synthetic), GatePolicy())
    return {check.question for check in verdict.failures if "text" in check.columns}


def test_the_gate_passes_it(made):
    assert not failed(made)


def test_the_gate_refuses_real_phrases_inside_other_texts(made):
    texts = made["text"].to_pylist()
    for at, real in enumerate(texts_of(REAL)[:200]):
        texts[at] = texts[at] and f"Hello. {real}"
    assert Question.RARE_RUNS in failed(with_texts(made, texts))


def test_the_gate_refuses_a_single_passage_of_one_writers_own(made):
    passage = " ".join(f"{one}{other}ish" for one in "bcdfg" for other in "aeiou")
    real = with_texts(REAL, [passage, *REAL["text"].to_pylist()[1:]])
    copied = with_texts(made, [f"Hello. {passage}", *made["text"].to_pylist()[1:]])
    for rows, is_refused in ((made, False), (copied, True)):
        failures = evaluate(real, rows, holdout=HOLDOUT).verdict.failures
        assert (Question.RARE_RUNS in {one.question for one in failures}) == is_refused


def test_the_gate_refuses_texts_of_other_rows(made):
    assert failed(with_texts(made, np.roll(made["text"].to_pylist(), 1))) == {Question.TEXT_LINK}
