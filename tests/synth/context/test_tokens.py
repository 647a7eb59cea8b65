"""What a network is told of a row, read from the real rows that it learns from."""

import numpy as np
import pyarrow as pa

from synth.context.keys import part_of
from synth.fitted.table import repeat_key
from synth.fitting.context.training_sets import training_sets
from synth.fitting.preparing import prepared
from synth.models.autoregressive.ensemble import MAIN
from synth.spec.database import DatabaseSpec
from synth.synthesizer.engine import Engine
from synth.synthesizer.migrations.networks import with_tokens_of_database_1

LAST_DAY = 300


def accounts():
    """They open over 600 days. Payments start then, and are known up to LAST_DAY. Only cards have
    a fee."""
    rng = np.random.default_rng(0)
    opened = rng.integers(0, 2 * LAST_DAY, 400)
    days = [np.arange(day, LAST_DAY, 40) for day in opened]
    ids, days = np.repeat(np.arange(400), [len(own) for own in days]), np.concatenate(days)
    way = rng.choice(["card", "cash"], len(ids))
    fee = pa.array(rng.integers(1, 30, len(ids)), mask=way != "card")
    on, since = (pa.array((19_000 + own).astype("i4"), pa.date32()) for own in (days, opened))
    return opened, {
        "accounts": pa.table({"id": range(400), "since": since}),
        "payments": pa.table({"id": ids, "on": on, "way": way, "fee": fee}),
    }


def fitted_to(tables):
    about = {"accounts": {"key": "id"}, "payments": {"parents": {"id": "accounts"}, "order": "on"}}
    model = Engine(DatabaseSpec.parse({"root": "accounts", "tables": about}))
    return model.fit_transformer(tables).fitted.with_token_names()


def lessons(tables):
    """By table and token: the codes, and which of them are learned."""
    fitted = fitted_to(tables)
    real, told = prepared(tables, fitted.decisions), {}
    for name, parts, _ in training_sets(real, fitted.decisions, fitted.linked):
        cells = zip(parts[MAIN].data.codes.numpy(), parts[MAIN].data.is_free.numpy(), strict=True)
        told[name] = dict(zip(fitted.tables[name].tokens, cells, strict=True))
    return told


def test_a_parent_is_told_how_much_time_its_history_has_left():
    opened, tables = accounts()
    left, _ = lessons(tables)["accounts"][part_of("payments.on", "time left")]
    is_early = opened < LAST_DAY - 10
    assert (np.diff(left[is_early][np.argsort(opened[is_early])]) <= 0).all()
    assert len(set(left[is_early])) > 30
    assert set(left[opened > LAST_DAY]) == {200}


def test_a_value_is_learned_only_from_the_rows_to_which_it_applies():
    _, tables = accounts()
    told = lessons(tables)["payments"]
    (is_learned,) = (free for key, (_, free) in told.items() if key.startswith("fee"))
    assert is_learned.sum() == len(tables["payments"]) - tables["payments"]["fee"].null_count


def test_a_network_of_version_1_is_told_what_it_was_told_then_and_in_that_order():
    today = ["way", "last alike tip", "last alike fee", "tip", repeat_key("fee"), "fee"]
    then = ["way", "last alike tip", "tip", "last alike fee", repeat_key("fee"), "fee"]
    table = fitted_to(accounts()[1]).tables["payments"]
    table = table.changed(tokens=[*today, part_of("lines.on", "time left")])
    assert with_tokens_of_database_1(table).tokens == then


def test_one_large_family_does_not_set_the_shares_that_a_network_is_calibrated_to():
    """Ten accounts pay by cheque once, and one more does so 900 times."""
    ids = np.append(np.repeat(np.arange(300), 3), np.full(900, 300))
    way = np.where((ids == 300) | (np.arange(len(ids)) % 90 == 0), "cheque", "card")
    on = np.random.default_rng(0).integers(0, 1000, len(ids))
    tables = {
        "accounts": pa.table({"id": range(301)}),
        "payments": pa.table({"id": ids, "on": on, "way": way}),
    }
    fitted = fitted_to(tables)
    *_, (_, parts, _) = training_sets(
        prepared(tables, fitted.decisions), fitted.decisions, fitted.linked
    )
    counts = parts[MAIN].data.spans[fitted.tables["payments"].tokens.index("way")].counts
    assert sorted(counts.round().tolist())[-2:] == [10 + 3, 890]
