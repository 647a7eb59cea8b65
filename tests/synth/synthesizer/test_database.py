"""Databases, histories and list columns, judged with pandas alone."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer, InputError, NotFittedError, SourceInvalidError
from tests.shop import QUICK, SCHEMA, shop, statements

HISTORY = {"of": "account", "order": "day"}


@cache
def fitted():
    return DatabaseSynthesizer(**SCHEMA, options={"steps": 150}).fit(shop())


@pytest.fixture(scope="module")
def made():
    return {name: table.to_pandas() for name, table in fitted().sample(1500, seed=1).items()}


@pytest.fixture(scope="module")
def history():
    return DatabaseSynthesizer(history=HISTORY).fit(statements()).sample(600, seed=1)


def test_each_table_has_the_sources_schema_and_public_ones_are_copied():
    tables, real = fitted().sample(50, seed=0), shop()
    assert {name: table.schema for name, table in tables.items()} == {
        name: table.schema for name, table in real.items()
    }
    assert (len(tables["customers"]), tables["products"]) == (50, real["products"])


def test_keys_are_unique_fresh_and_of_the_sources_shape(made):
    real = shop()
    for name, key in {
        "customers": "customer_id",
        "orders": "order_id",
        "staff": "staff_id",
    }.items():
        assert made[name][key].is_unique
        assert not made[name][key].isin(real[name][key].to_pylist()).any()
    assert made["customers"].customer_id.str.fullmatch(r"C-\d+").all()
    assert made["cards"].customer_id.is_unique
    assert not made["lines"].duplicated(["order_id", "line"]).any()


def test_every_foreign_key_joins_and_nullable_ones_keep_their_nulls(made):
    for name, about in SCHEMA["tables"].items():
        for column, parent in about.get("parents", {}).items():
            keys = made[parent][SCHEMA["tables"][parent]["key"]]
            assert made[name][column].dropna().isin(keys).all(), (name, column)
    assert made["customers"].staff_id.isna().mean() == pytest.approx(0.2, abs=0.07)


def test_a_table_that_refers_to_itself_has_no_cycle(made):
    boss = made["staff"].set_index("staff_id").boss_id
    above = boss.dropna()
    assert len(above) > len(boss) / 2
    for _ in range(len(boss)):
        above = above.map(boss).dropna()
    assert above.empty


def test_children_follow_their_parent_and_public_rows_keep_their_popularity(made):
    customers = made["customers"].set_index("customer_id")
    orders = made["orders"].customer_id.value_counts().reindex(customers.index, fill_value=0)
    assert orders.groupby(customers.tier).mean().tolist() == pytest.approx([5, 1.2], rel=0.3)
    assert 0.15 < (orders == 0).mean() < 0.3
    assert len(made["cards"]) / len(customers) == pytest.approx(0.5, abs=0.08)
    assert (made["lines"].product_id <= 4).mean() == pytest.approx(42 / 78, abs=0.06)


def test_links_across_tables_hold_in_every_row(made):
    orders, lines = made["orders"].merge(made["customers"]), made["lines"]
    assert (orders.placed >= orders.joined).all()
    assert made["orders"].groupby("customer_id").placed.is_monotonic_increasing.all()
    assert (orders.order_id.map(lines.groupby("order_id").amount.sum()) == orders.total).all()
    assert (lines.groupby("order_id").cumcount() + 1 == lines.line).all()


def test_a_saved_model_and_its_shards_give_the_same_families(tmp_path, monkeypatch):
    monkeypatch.setattr("synth.sampling.families.sampler.MAX_BLOCK_ROOTS", 50)
    fitted().save(tmp_path)
    loaded, whole = DatabaseSynthesizer.load(tmp_path), fitted().sample(200, seed=3)
    shards = [list(loaded.sample_blocks(200, seed=3, shard=(at, 2))) for at in range(2)]
    assert all(shards)
    for name, table in whole.items():
        assert pa.concat_tables(b[name] for shard in shards for b in shard).equals(table), name
    assert whole["orders"]["order_id"].to_pandas().is_unique


def test_conditions_on_the_root_choose_families_with_their_own_children():
    tables = fitted().sample(400, seed=0, where="tier=gold")
    assert tables["customers"]["tier"].to_pylist() == ["gold"] * 400
    assert len(tables["orders"]) / 400 == pytest.approx(5, rel=0.3)


def test_shares_of_the_root_are_exact():
    customers = fitted().sample(200, seed=0, shares={"tier": {"gold": 0.75}})["customers"]
    assert (customers["tier"].to_pandas() == "gold").sum() == 150


def test_families_of_each_share_are_mixed_and_keep_their_own_children():
    tables = fitted().sample(400, seed=0, shares={"tier": {"gold": 0.5}})
    customers, orders, lines = (tables[n].to_pandas() for n in ("customers", "orders", "lines"))
    assert (customers.tier[:200] == "gold").mean() == pytest.approx(0.5, abs=0.1)
    buyers = customers.customer_id[customers.customer_id.isin(orders.customer_id)]
    assert orders.customer_id.unique().tolist() == buyers.tolist()
    orders = orders.merge(customers)
    assert (orders.tier.value_counts() / 200).tolist() == pytest.approx([5, 1.2], rel=0.3)
    assert (orders.placed >= orders.joined).all()
    assert orders.groupby("customer_id").placed.is_monotonic_increasing.all()
    assert (orders.order_id.map(lines.groupby("order_id").amount.sum()) == orders.total).all()
    assert (lines.groupby("order_id").cumcount() + 1 == lines.line).all()


def test_training_on_other_tables_than_were_fitted_names_what_is_missing():
    real = shop()
    with pytest.raises(InputError, match="lacks the table 'products'"):
        fitted().train({"customers": real["customers"]})
    with pytest.raises(InputError, match="orders lacks the column 'customer_id'"):
        fitted().train(real | {"orders": real["orders"].drop_columns("customer_id")})


@pytest.mark.parametrize(
    ("where", "message"),
    [("total>5", "on the columns of customers"), ("joined>2100-01-01", "No row can meet")],
)
def test_a_condition_that_no_root_can_meet_is_refused_before_drawing(where, message):
    with pytest.raises(InputError, match=message):
        fitted().sample_blocks(10, where=where)


def test_the_model_folder_holds_no_real_key(tmp_path):
    fitted().save(tmp_path)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert not any(key.encode() in stored for key in shop()["customers"]["customer_id"].to_pylist())


def test_a_history_keeps_fixed_columns_time_and_balances(history):
    assert history.schema == statements().schema
    people = history.to_pandas().groupby("account")
    assert (people.ngroups, people.region.nunique().max()) == (600, 1)
    assert people.day.is_monotonic_increasing.all()
    assert (people.amount.cumsum() == history["balance"].to_numpy()).all()
    assert set(people.groups).isdisjoint(statements()["account"].to_pylist())


def test_a_historys_lengths_gaps_and_steps_are_like_the_real_ones(history):
    rows = history.to_pandas(date_as_object=False)
    people = rows.groupby("account")
    assert people.size().mean() == pytest.approx(6.5, abs=0.6)
    assert people.day.diff().dt.days.mean() == pytest.approx(4.5, abs=0.5)
    before = people.mood.shift()
    assert (rows.mood == before)[before.notna()].mean() > 0.8  # Unrelated rows give 0.5.


def test_each_historys_own_season_comes_back():
    rng, day = np.random.default_rng(0), np.tile(np.arange(30), 400)
    account = np.repeat(np.arange(400), 30)
    level = rng.normal(size=(400, 5))[account, day % 5] + rng.normal(0, 0.1, len(day))
    real = pa.table({"account": account, "day": day, "level": level})
    model = DatabaseSynthesizer(history=HISTORY, options={"steps": 200}).fit(real)
    made = model.sample(200, seed=1).to_pandas()
    assert made.level.corr(made.groupby("account")["level"].shift(5)) > 0.8


def test_list_columns_come_back_as_lists():
    rng = np.random.default_rng(0)
    kinds = rng.choice(["pet", "car"], 500)
    words = {"pet": ["cat", "dog"], "car": ["tyre", "oil"]}
    tags = [rng.choice(words[kind], rng.integers(4)).tolist() for kind in kinds]
    table = pa.table({"kind": kinds, "tags": pa.array(tags, mask=rng.random(500) < 0.2)})
    rows = DatabaseSynthesizer().fit(table).sample(800, seed=0)
    assert rows.schema == table.schema
    assert rows["tags"].null_count / 800 == pytest.approx(0.2, abs=0.07)
    suits = [tag in words[row["kind"]] for row in rows.to_pylist() for tag in row["tags"] or []]
    assert (len(suits) > 700, np.mean(suits) > 0.9) == (True, True)


def test_rows_past_the_limit_for_a_parent_are_cut_and_announced():
    model = DatabaseSynthesizer(history=HISTORY, max_children=4, **QUICK).fit(statements())
    assert any("max_children" in notice for notice in model.decisions.notices)
    assert model.sample(200, seed=0).to_pandas().groupby("account").size().max() == 4


def changed(table, **keys):
    return SCHEMA | {"tables": SCHEMA["tables"] | {table: SCHEMA["tables"][table] | keys}}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (changed("orders", key="order_no"), "no column 'order_no'.*order_id"),
        (changed("orders", parents={"customer_id": "clients"}), "no table 'clients'"),
        (changed("products", parents={"title": "customers"}), "give away the keys"),
        (SCHEMA | {"model": "ctgan"}, "only autoregressive"),
        (SCHEMA | {"protection": {"epsilon": 1}}, "epsilon is for one flat table"),
    ],
)
def test_a_bad_schema_is_refused_by_name(spec, message):
    with pytest.raises(InputError, match=message):
        DatabaseSynthesizer(**spec).fit(shop())


def test_a_repeated_key_and_too_many_orphans_are_refused():
    real = shop()
    twice = real | {"orders": pa.concat_tables([real["orders"], real["orders"][:1]])}
    with pytest.raises(SourceInvalidError, match=r"orders\.order_id is never repeated"):
        DatabaseSynthesizer(**SCHEMA).fit(twice)
    with pytest.raises(SourceInvalidError, match=r"lines\.order_id points at a row of orders"):
        DatabaseSynthesizer(**SCHEMA).fit(real | {"orders": real["orders"][100:]})


def test_a_few_orphans_are_counted_and_left_out():
    real = shop()
    model = DatabaseSynthesizer(**SCHEMA).fit_transformer(real | {"orders": real["orders"][2:]})
    assert any("lines.order_id point at no row" in notice for notice in model.decisions.notices)
    with pytest.raises(NotFittedError):
        model.sample(1)


def test_a_made_up_id_comes_back_within_a_person_as_the_real_one_does():
    real, rng = statements().to_pandas(), np.random.default_rng(0)
    is_changed = (rng.random(len(real)) < 0.2) | (real.account != real.account.shift())
    real["card"] = [f"K-{n:07d}" for n in rng.permutation(10**6)[is_changed.cumsum()]]
    model = DatabaseSynthesizer(history=HISTORY, columns={"card": {"role": "text", "fake": "code"}})
    rows = model.fit(real).sample(400, seed=0).to_pandas()
    before = rows.groupby("account").card.shift()
    assert (rows.card == before)[before.notna()].mean() == pytest.approx(0.8, abs=0.06)
    assert rows.card.nunique() == pytest.approx(real.card.nunique(), rel=0.2)
    assert not rows.card.isin(real.card).any()


def test_second_parents_of_one_family_go_together():
    rng, holders = np.random.default_rng(0), np.arange(1200)
    tables = {
        "accounts": pa.table({"id": np.arange(600), "kind": rng.choice(["a", "b"], 600)}),
        "clients": pa.table({"id": holders, "town": np.repeat(rng.choice(list("WXYZ"), 600), 2)}),
        "holders": pa.table({"account": holders // 2, "client": holders}),
    }
    parents = {"account": "accounts", "client": "clients"}
    about = {"accounts": {"key": "id"}, "clients": {"key": "id"}, "holders": {"parents": parents}}
    made = DatabaseSynthesizer(root="accounts", tables=about).fit(tables).sample(300, seed=0)
    joined = (
        made["holders"]
        .to_pandas()
        .merge(made["clients"].to_pandas(), left_on="client", right_on="id")
    )
    assert (len(joined), joined.client.is_unique) == (600, True)
    assert (joined.groupby("account").town.nunique() == 1).mean() > 0.85  # By chance, 0.25.
