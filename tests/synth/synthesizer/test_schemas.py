"""Ordinary schemas with odd links and small tables. Every declared link is checked by a join."""

import datetime as dt
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer
from synth.errors import InputError
from synth.fakers.name_lists import listed_names
from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.families.remade import score_remade, with_strays
from synth.metrics.scorecard import score_dataset
from synth.sampling.families import sampler
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from tests.synth.quick_fits import every_type

QUICK = {"options": {"steps": 10}, "relations": False}
USERS = 240
FIRST = ["Mike", "Jon", "Zora", "Ines", "Omar", "Yuki"]


def frames(tables):
    return {name: table.to_pandas() for name, table in tables.items()}


def arrow(tables):
    return {name: pa.Table.from_pandas(frame) for name, frame in tables.items()}


def joins(child, columns, parent, keys):
    return len(child.merge(parent[keys], left_on=columns, right_on=keys)) == len(child) > 0


def users(rng, count=USERS):
    return pd.DataFrame({"id": np.arange(count) + 1, "tier": rng.choice(list("abc"), count)})


def staff(count=6):
    names = FIRST[:count]
    return pd.DataFrame(
        {
            "id": np.arange(count) + 1,
            "first_name": names,
            "email": [f"{name.lower()}@firm.test" for name in names],
            "password": [f"8cb2237d0679ca88db6464eac60da9634551396{n}" for n in range(count)],
            "birth_date": [dt.date(1961 + 3 * n, 2, 3) for n in range(count)],
            "salary": 51_234 + 1_111 * np.arange(count),
        }
    )


FORUM = {
    "root": "users",
    "tables": {
        "users": {"key": "id", "parents": {"best_id": "posts", "agent_id": "staff"}},
        "posts": {"key": "id", "parents": {"user_no": "users(member_no)"}},
        "photos": {"key": "id", "parents": {"user_id": "users"}},
        "tags": {
            "key": ["item_type", "item_id", "word"],
            "parents": {
                "item_id": {"by": "item_type", "tables": {"Post": "posts", "Photo": "photos"}}
            },
        },
        "staff": {"key": "id", "parents": {"boss_id": "staff", "desk_id": "desks"}},
        "desks": {"key": "id", "parents": {"head_id": "staff"}},
        "admins": {"key": "user_id", "parents": {"user_id": "users"}},
        "reports": {"parents": {"user_id": "users", "admin_id": "admins"}},
        "notes": {"key": "id", "parents": {"user_id": "users"}},
    },
}


def forum():
    rng = np.random.default_rng(0)
    people = users(rng).assign(member_no=rng.permutation(USERS) + 70_001)
    people["agent_id"] = rng.integers(1, 7, USERS)
    people["agent"] = np.array(["Mx Quill", "Mx Vane", "Mx Ode", "Mx Pike", "Mx Rue", "Mx Sol"])[
        people.agent_id - 1
    ]
    people["best_id"] = 5000 + 2 * np.arange(USERS)
    posts = pd.DataFrame({"id": 5000 + np.arange(2 * USERS), "user_no": people.member_no.repeat(2)})
    photos = pd.DataFrame({"id": np.arange(300), "user_id": rng.choice(people.id, 300)})
    is_post = rng.random(900) < 0.6
    tags = pd.DataFrame(
        {
            "item_type": np.where(is_post, "Post", "Photo"),
            "item_id": np.where(is_post, rng.choice(posts.id, 900), rng.choice(photos.id, 900)),
            "word": rng.choice(["red", "green", "blue"], 900),
        }
    )
    admins = pd.DataFrame({"user_id": np.arange(8) * 7 + 1})
    reports = {"user_id": rng.choice(people.id, 500), "admin_id": rng.choice(admins.user_id, 500)}
    return {
        "users": people,
        "posts": posts.reset_index(drop=True),
        "photos": photos,
        "tags": tags.drop_duplicates(ignore_index=True),
        "staff": staff().assign(
            boss_id=pd.array([None, 1, 1, 1, 4, 4], "Int64"), desk_id=[1, 1, 1, 2, 2, 2]
        ),
        "desks": pd.DataFrame({"id": [1, 2], "head_id": [1, 4]}),
        "admins": admins,
        "reports": pd.DataFrame(reports),
        "notes": pd.DataFrame({"id": [], "user_id": []}, dtype="int64"),
    }


@cache
def forum_model():
    return DatabaseSynthesizer(**FORUM, **QUICK).fit(forum())


@pytest.mark.parametrize("block_roots", [1000, 100])
def test_every_kind_of_link_joins(block_roots, monkeypatch, tmp_path):
    monkeypatch.setattr(sampler, "MAX_BLOCK_ROOTS", block_roots)
    forum_model().save(tmp_path)
    tables = DatabaseSynthesizer.load(tmp_path).sample(USERS, seed=1)
    assert {name: table.schema for name, table in tables.items()} == forum_model().schemas
    out = frames(tables)
    people, tags = out["users"], out["tags"]
    assert joins(out["posts"], ["user_no"], people, ["member_no"])
    assert joins(people, ["best_id", "member_no"], out["posts"], ["id", "user_no"])
    for word, table in {"Post": "posts", "Photo": "photos"}.items():
        assert joins(tags[tags.item_type == word], ["item_id"], out[table], ["id"])
    assert not tags.duplicated().any()
    assert joins(out["desks"], ["head_id", "id"], out["staff"], ["id", "desk_id"])
    assert joins(people, ["agent_id"], out["staff"], ["id"])
    assert joins(out["admins"], ["user_id"], people, ["id"])
    assert joins(out["reports"], ["admin_id"], out["admins"], ["user_id"])
    assert [len(out[name]) for name in ("staff", "desks", "admins", "notes")] == [6, 2, 8, 0]


def test_nothing_of_a_small_table_comes_out_or_is_stored(tmp_path):
    real, out = forum(), frames(forum_model().sample(USERS, seed=1))
    forum_model().save(tmp_path)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    for column in staff():
        assert out["staff"][column].notna().all()
        assert not out["staff"][column].isin(real["staff"][column]).any(), column
    secrets = [*real["staff"].email, *real["staff"].password, *set(real["users"].agent)]
    assert not [secret for secret in secrets if secret.encode() in stored]
    assert sorted(out["staff"].boss_id.value_counts()) == [2, 3]


def test_a_sample_too_small_for_a_small_table_still_joins():
    for roots in (0, 3):
        out = frames(forum_model().sample(roots, seed=1))
        assert out["admins"].user_id.is_unique
        assert out["admins"].user_id.isin(out["users"].id).all()
        assert out["reports"].admin_id.isin(out["admins"].user_id).all()


def test_the_gate_finds_what_is_real_in_a_small_table():
    real, decisions = arrow(forum()), forum_model().decisions
    held = {name: table[:0] for name, table in real.items()}
    made = forum_model().sample(USERS, seed=1)

    def replayed(staff):
        card = score_remade(real, held, made | {"staff": staff}, decisions)["staff"]
        return {one.name for one in card.columns if one.replayed and one.replayed.excess > 0}

    assert replayed(made["staff"]) == set()
    assert replayed(real["staff"]) == {*staff()} - {"id"}


def test_prices_that_end_alike_meet_real_ones_by_luck():
    rng = np.random.default_rng(0)
    real = arrow({"users": users(rng), "items": pd.DataFrame({"id": range(90)})})
    real["items"] = real["items"].append_column("price", [rng.integers(10, 50, 90) + 0.99])
    tables = {name: {"key": "id"} for name in real}
    model = DatabaseSynthesizer(root="users", tables=tables, **QUICK).fit(real)
    held = {name: table[:0] for name, table in real.items()}
    card = score_remade(real, held, model.sample(USERS, seed=1), model.decisions)["items"]
    figure = next(one.replayed for one in card.columns if one.name == "price")
    assert figure.value > 0.6
    assert figure.excess <= 0


@pytest.mark.parametrize("count", [30, 150])
def test_a_name_in_a_table_of_companies_is_a_made_up_one(count):
    rng = np.random.default_rng(0)
    names = [" ".join("".join(rng.choice(list("aeklmrst"), 6)) for _ in "ab") for _ in range(count)]
    firms = pd.DataFrame({"id": range(count), "name": names})
    real = arrow({"users": users(rng), "companies": firms})
    tables = {name: {"key": "id"} for name in real}
    made = DatabaseSynthesizer(root="users", tables=tables, **QUICK).fit(real).sample(USERS, seed=1)
    assert frames(made)["companies"].name.str.contains(r"Inc|Ltd|LLC|PLC| and |-").mean() > 0.6


def test_a_tenant_is_the_same_in_every_foreign_key():
    rng = np.random.default_rng(0)
    people = users(rng).assign(tenant=np.arange(USERS) % 4, id=np.arange(USERS) // 4)
    people["boss"] = pd.array(np.where(people.id > 0, people.id // 3, None), "Int64")
    goods = pd.DataFrame({"tenant": np.arange(200) % 4, "id": np.arange(200) // 4})
    sales = people.sample(900, replace=True, random_state=0)[["tenant", "id"]]
    sales = sales.rename(columns={"id": "user"}).assign(good=rng.integers(0, 50, 900))
    data = {
        "tenants": pd.DataFrame({"id": range(4)}),
        "users": people,
        "goods": goods.assign(size=rng.choice(["s", "m"], 200)),
        "sales": sales.drop_duplicates(ignore_index=True),
    }
    own = {"key": ["tenant", "id"], "parents": {"tenant": "tenants"}}
    links = {"tenant, user": "users", "tenant, good": "goods", "tenant": "tenants"}
    tables = {
        "tenants": {"key": "id"},
        "users": own | {"parents": own["parents"] | {"tenant, boss": "users"}},
        "goods": own,
        "sales": {"key": ["tenant", "user", "good"], "parents": links},
    }
    model = DatabaseSynthesizer(root="users", tables=tables, **QUICK).fit(data)
    out = frames(model.sample(USERS, seed=0))
    assert joins(out["sales"], ["tenant", "user"], out["users"], ["tenant", "id"])
    assert joins(out["sales"], ["tenant", "good"], out["goods"], ["tenant", "id"])
    assert joins(out["sales"], ["tenant"], out["tenants"], ["id"])
    assert joins(out["users"].dropna(), ["tenant", "boss"], out["users"], ["tenant", "id"])
    assert not out["sales"].duplicated().any()
    assert len(out["sales"]) == pytest.approx(len(data["sales"]), rel=0.25)


def test_a_date_can_be_a_key():
    rng = np.random.default_rng(0)
    days = users(rng).drop(columns="id").assign(day=pd.date_range("2023-01-01", periods=USERS))
    sales = pd.DataFrame({"day": rng.choice(days.day, 600), "size": rng.integers(1, 5, 600)})
    tables = {"days": {"key": "day"}, "sales": {"parents": {"day": "days"}}}
    model = DatabaseSynthesizer(root="days", tables=tables, **QUICK)
    out = frames(model.fit({"days": days, "sales": sales}).sample(USERS, seed=0))
    assert joins(out["sales"], ["day"], out["days"], ["day"])
    assert out["days"].day.tolist() == pd.date_range("2024-01-01", periods=USERS).tolist()


def test_the_order_of_parents_changes_nothing():
    rng = np.random.default_rng(0)
    rentals = pd.DataFrame({"id": range(600), "user": rng.integers(1, USERS + 1, 600)})
    paid = rentals.rename(columns={"id": "rental"})
    liked = paid.assign(user=rng.permutation(paid.user))
    data = arrow({"users": users(rng), "rentals": rentals, "payments": paid, "likes": liked})
    graphs = []
    for links in permutations({"user": "users", "rental": "rentals"}.items()):
        tables = {"users": {"key": "id"}, "rentals": {"key": "id", "parents": {"user": "users"}}}
        tables |= {name: {"parents": dict(links)} for name in ("payments", "likes")}
        spec = DatabaseSpec.parse({"root": "users", "tables": tables})
        graphs.append(decide_dataset(data, spec).graph)
    assert graphs[0].model_dump_json() == graphs[1].model_dump_json()
    assert (graphs[0].owner("payments"), graphs[0].owner("likes")) == ("rentals", "users")


SMALL_SHOP = {
    "root": "customers",
    "public": ["products"],
    "tables": {
        "products": {"key": "id"},
        "customers": {"key": "code"},
        "orders": {
            "key": "id",
            "parents": {"code": "customers"},
            "rules": [{"order": ["placed", "sent"]}],
        },
        "lines": {
            "key": ["order", "product"],
            "parents": {"order": "orders", "product": "products"},
        },
    },
}


def small_shop(count=40):
    rng = np.random.default_rng(0)
    codes = ["".join(rng.choice(list("ABCDEFGH"), 6)) for _ in range(count)]
    land = np.where(np.arange(count) < 30, "Norway", [f"Isle of {code}" for code in codes])
    orders = pd.DataFrame({"id": np.arange(300) + 10_000, "code": rng.choice(codes, 300)})
    orders["placed"] = pd.Timestamp("1997-01-01") + pd.to_timedelta(rng.integers(0, 600, 300), "D")
    orders["sent"] = orders.placed + pd.to_timedelta(rng.integers(1, 9, 300), "D")
    orders["ship_to"] = "Attn " + orders.code.str.lower() + " on the second floor"
    baskets = np.concatenate([rng.choice(50, 4, replace=False) for _ in range(300)])
    return arrow(
        {
            "products": pd.DataFrame({"id": range(50)}),
            "customers": pd.DataFrame({"code": codes, "land": land}),
            "orders": orders,
            "lines": pd.DataFrame({"order": orders.id.repeat(4).to_numpy(), "product": baskets}),
        }
    )


def test_with_too_few_roots_all_is_made_up_and_passes():
    real = small_shop()
    model = DatabaseSynthesizer(**SMALL_SHOP).fit(real)
    made = model.sample(40, seed=0)
    before, out = frames(real), frames(made)
    assert {name: len(out[name]) for name in out} == {name: len(real[name]) for name in real}
    assert joins(out["lines"], ["order"], out["orders"], ["id"])
    assert not out["lines"].duplicated().any()
    assert (out["orders"].placed <= out["orders"].sent).all()
    assert out["orders"].placed.between("1997", "1999").all()
    assert set(out["customers"].land) & set(before["customers"].land) == {"Norway"}
    assert not out["orders"].ship_to.isin(["", *before["orders"].ship_to]).any()
    baskets = [
        set(own["lines"].groupby("order")["product"].agg(frozenset)) for own in (before, out)
    ]
    assert len(baskets[0] & baskets[1]) < 5

    def failures(tables, **policy):
        scores = score_dataset(real, real, tables, model.decisions)
        return {check.check for check in judge(scores, GatePolicy(**policy)).failures}

    assert failures(made) == set()
    assert failures(made, min_rows=100) == {"source rows"}
    assert "replayed values" in failures(real)
    assert "broken keys" in failures(made | {"orders": made["orders"][1:]})


def served(**columns):
    rng = np.random.default_rng(0)
    data = {"staff": staff(), "users": users(rng).assign(agent=rng.integers(1, 7, USERS))}
    tables = {
        "staff": {"key": "id", "columns": columns},
        "users": {"key": "id", "parents": {"agent": "staff"}},
    }
    return DatabaseSynthesizer(root="users", public=["staff"], tables=tables, **QUICK).fit(data)


def test_a_public_table_with_personal_data_is_refused_column_by_column():
    with pytest.raises(InputError, match=r"staff: .*'email'.*'password'.*'birth_date'") as caught:
        served(first_name="first_name", salary={"public": True})
    assert "first_name" not in str(caught.value)
    assert "firm.test" not in str(caught.value)


def test_a_public_table_takes_columns():
    columns = {"first_name": "first_name", "email": "email", "password": "drop"}
    model = served(**columns, birth_date="drop", salary={"public": True})
    made, real = frames(model.sample(50, seed=0))["staff"], staff()
    assert list(made) == ["id", "first_name", "email", "salary"]
    assert made[["id", "salary"]].equals(real[["id", "salary"]])
    assert not {*made.first_name, *made.email} & {*real.first_name, *real.email}


def with_depots(**columns):
    rng, count = np.random.default_rng(0), len(next(iter(columns.values())))
    people = pa.table(users(rng).assign(depot=rng.integers(count - 9, count, USERS)))
    data = {"users": people, "depots": pa.table({"id": range(count)} | columns)}
    tables = {"depots": {"key": "id"}, "users": {"key": "id", "parents": {"depot": "depots"}}}
    return DatabaseSynthesizer(root="users", public=["depots"], tables=tables, **QUICK), data


def test_stray_contacts_in_a_public_table_are_withheld_wherever_they_are(caplog, tmp_path):
    kinds = ["cold", "dry"] * 10_100
    model, data = with_depots(
        kind=pa.array([*kinds, "ann@mail.org", "call 415-555-0134", None]).dictionary_encode(),
        tags=[["a"]] * (len(kinds) + 2) + [["b", "ann@mail.org"]],
        about=['{"a": 1}'] * (len(kinds) + 2) + ['{"a": "ann@mail.org"}'],
    )
    made = model.fit(data).sample(USERS, seed=0)
    assert made["depots"].schema == data["depots"].schema
    assert made["depots"]["kind"].to_pylist() == [*kinds, "(withheld 1)", "(withheld 2)", None]
    last = made["depots"][-1:].to_pylist()[0]
    assert (last["tags"], last["about"]) == ([], '{"withheld": 1}')
    assert "depots: 'kind' has an email address" in caplog.text
    model.save(tmp_path)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"ann@mail" not in stored + caplog.text.encode()

    def refused(tables):
        cards = with_strays({}, data, tables, model.decisions.spec)
        return {one.name for one in cards["depots"].columns if one.replayed.excess > 0}

    assert (refused(made), refused(data)) == (set(), {"kind", "tags", "about"})


@pytest.mark.parametrize(
    "column",
    [
        {"about": ["Open"] * 90 + [f"Ask clerk{n}@mail.org" for n in range(10)]},
        {"about": [None] * 20_000 + [f"81.2.69.{n}" for n in range(30)]},
        {"id": [*map(str, range(99)), "ann@mail.org"]},
    ],
    ids=["often", "late", "key"],
)
def test_personal_data_that_cannot_be_withheld_is_refused(column):
    model, data = with_depots(**column)
    with pytest.raises(InputError, match=f"depots: .* personal data: '{next(iter(column))}'"):
        model.fit(data)


def test_every_problem_is_told_at_once_with_its_table():
    tables = SMALL_SHOP["tables"] | {
        "customers": {"key": "code", "order": "land", "columns": {"lnad": "drop"}},
        "orders": {
            "key": "id",
            "parents": {"code": "products"},
            "order": "plased",
            "columns": {"sent": "email", "id": "drop"},
            "rules": [{"order": ["sent", "placed"]}],
        },
        "shelves": {"key": "id", "parents": {"product": "products"}},
    }
    source = small_shop() | {"products": small_shop()["products"][5:]}
    with pytest.raises(InputError, match="9 problems") as caught:
        DatabaseSynthesizer(**SMALL_SHOP | {"tables": tables}).fit(source)
    for told in [
        r"no 'shelves'",
        r"orders.code is .*string",
        r"lines.product points at a row of products, but",
        r"customers: .*'lnad'.*'land'",
        r"customers: the order 'land'",
        r"orders.order: .*'plased'",
        r"orders: 'id' is a key",
        r"orders: Column 'sent' .* cannot be email",
        r"orders: 300 of 300 source rows .* break the rule",
    ]:
        caught.match(told)


def test_no_made_up_last_name_is_a_real_one_of_another_table():
    names = sorted(set(listed_names("en_US", "last_name", "female")))
    data = {
        "users": pd.DataFrame({"id": range(500), "last_name": names[::2][:500]}),
        "actors": pd.DataFrame({"id": range(120), "last_name": names[1::2][:120]}),
        "staff": pd.DataFrame({"id": range(30), "last_name": names[1::2][120:150]}),
    }
    model = DatabaseSynthesizer(
        root="users", tables={name: {"key": "id"} for name in data}, **QUICK
    )
    made = pd.concat(frames(model.fit(data).sample(500, seed=0)).values())
    assert not made.last_name.isin(pd.concat(data.values()).last_name).any()


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 40])
def test_a_small_table_of_any_type_is_filled_and_not_refused(rows):
    more = {
        "id": range(rows),
        "list": [[1, 2]] * rows,
        "struct": [{"a": n, "b": f"x{n}y"} for n in range(rows)],
        "bytes": [bytes([255, n, 0, 7]) for n in range(rows)],
        "json": [f'{{"k": {n}}}' for n in range(rows)],
        "written": [f"2020-03-{n % 28 + 1:02}" for n in range(rows)],
    }
    table = pa.table(dict(zip((own := every_type(rows)).column_names, own, strict=True)) | more)
    model = DatabaseSynthesizer(root="all", tables={"all": {"key": "id"}}).fit({"all": table})
    made = model.sample(rows, seed=0)
    assert made["all"].schema == table.schema
    assert not [
        c for c in table.column_names if made["all"][c].null_count and not table[c].null_count
    ]
    scores = score_dataset({"all": table}, {"all": table}, made, model.decisions)
    assert judge(scores, GatePolicy()).passed


def test_keys_that_point_at_each_other_are_both_new():
    ids = pa.table({"id": np.arange(10) * 3 + 52_001})
    tables = {a: {"key": "id", "parents": {"id": b}} for a, b in permutations(["users", "cards"])}
    model = DatabaseSynthesizer(root="users", tables=tables).fit({"users": ids, "cards": ids})
    users, cards = (set(own["id"].to_pylist()) for own in model.sample(10, seed=0).values())
    assert (len(users), users == cards, users & set(ids["id"].to_pylist())) == (10, True, set())


def test_a_line_has_the_price_of_its_product_in_a_small_table():
    rng = np.random.default_rng(0)
    products = pd.DataFrame({"id": range(30), "price": rng.uniform(100, 900, 30).round(2)})
    products["cost"] = (products.price * 0.61).round(2)
    bought = np.append(rng.integers(0, 24, 900), [24, 25, 26, 27])
    lines = pd.DataFrame({"user": rng.integers(1, USERS, len(bought)), "product": bought})
    lines = lines.assign(price=products.price[bought].to_numpy(), n=rng.integers(1, 6, len(lines)))
    lines["total"] = (lines.price * lines.n).round(2)
    real = arrow({"users": users(rng), "products": products, "lines": lines})
    tables = {name: {"key": "id"} for name in ("users", "products")}
    tables["lines"] = {"parents": {"user": "users", "product": "products"}}
    model = DatabaseSynthesizer(root="users", tables=tables, options={"steps": 10}).fit(real)
    made = model.sample(USERS, seed=0)
    out = frames(made)
    joined = out["lines"].merge(out["products"], left_on="product", right_on="id")
    assert (joined.price_x == joined.price_y).all()
    assert np.allclose(joined.total, joined.price_x * joined.n)
    assert set(out["products"].price) & set(products.price) == set(products.price[:24])
    assert not out["products"].cost.isin(products.cost).any()

    def replayed(products):
        held = {name: table[:0] for name, table in real.items()}
        card = score_remade(real, held, made | {"products": products}, model.decisions)["products"]
        return {one.name for one in card.columns if one.replayed and one.replayed.excess > 0}

    assert replayed(made["products"]) == set()
    assert replayed(real["products"]) >= {"price", "cost"}


def test_a_copy_of_a_persons_amount_follows_the_made_up_one():
    rng = np.random.default_rng(0)
    tutors = staff().assign(rate=rng.uniform(100, 900, 6).round(2))
    taught = rng.integers(0, 6, 900)
    lessons = pd.DataFrame({"user": rng.integers(1, USERS, 900), "tutor": taught + 1})
    lessons["rate"] = tutors.rate[taught].to_numpy()
    real = arrow({"users": users(rng), "staff": tutors, "lessons": lessons})
    tables = {name: {"key": "id"} for name in ("users", "staff")}
    tables["lessons"] = {"parents": {"user": "users", "tutor": "staff"}}
    model = DatabaseSynthesizer(root="users", tables=tables, options={"steps": 10}).fit(real)
    out = frames(model.sample(USERS, seed=0))
    joined = out["lessons"].merge(out["staff"], left_on="tutor", right_on="id")
    assert len(joined) > 500
    assert joined.rate_x.equals(joined.rate_y)
    assert not out["staff"].rate.isin(tutors.rate).any()


def test_a_table_of_things_keeps_its_size_though_a_few_parents_have_most_rows():
    rng, counts = np.random.default_rng(0), 150 // np.arange(1, 121)
    towns = pd.DataFrame({"id": range(counts.sum()), "land": np.repeat(np.arange(120), counts)})
    data = {"users": users(rng), "lands": pd.DataFrame({"id": range(120)}), "towns": towns}
    tables = {name: {"key": "id"} for name in data}
    tables["towns"]["parents"] = {"land": "lands"}
    model = DatabaseSynthesizer(root="users", tables=tables, **QUICK).fit(data)
    assert len(model.sample(USERS, seed=0)["towns"]) == pytest.approx(len(towns), rel=0.05)
