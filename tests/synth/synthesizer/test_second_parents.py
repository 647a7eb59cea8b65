"""A second parent suits its row, is free and keeps a tree's levels, and the gate checks each."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer
from synth.drafts.schema import tenants_of
from synth.fitting.context.second_parents import levels
from synth.fitting.deciding import decide_dataset
from synth.fitting.preparing import as_released, prepared
from synth.metrics.families import scorecard
from synth.metrics.families.second_parents import second_parent_scores
from synth.sampling.families import sampler
from synth.spec.database import DatabaseSpec

PEOPLE, TOOLS, COPIES = 300, 12, 96
SPEC = {
    "root": "people",
    "min_people": 50,
    "public": ["tools", "copies"],
    "tables": {
        "people": {"key": "id", "parents": {"boss": "people"}},
        "tools": {"key": "tool"},
        "copies": {"key": "copy", "parents": {"tool": "tools"}},
        "clubs": {"key": "club"},
        "members": {"key": "card", "parents": {"id": "people", "club": "clubs"}},
        "loans": {"key": "loan", "parents": {"id": "people", "copy": "copies"}},
        "fees": {"parents": {"loan": "loans"}},
    },
}


def workshop(seed=0):
    """People join clubs of their town, and borrow copies of tools at the tool's rate."""
    rng, rank = np.random.default_rng(seed), np.repeat([0, 1, 2], [15, 60, PEOPLE - 75])
    boss = np.where(rank == 1, rng.integers(0, 15, PEOPLE), rng.integers(15, 75, PEOPLE))
    people = pd.DataFrame({"id": range(PEOPLE), "town": rng.choice(list("abc"), PEOPLE)})
    people["boss"] = pd.Series(boss, dtype="Int64").mask(rank == 0)
    clubs = pd.DataFrame({"club": range(60), "town": np.repeat(list("abc"), 20)})
    pairs = [
        (person, club)
        for person, town in enumerate(people.town)
        for club in rng.choice(clubs.club[clubs.town == town], 4, replace=False)
    ]
    tools = pd.DataFrame({"tool": range(TOOLS), "rate": np.tile([1, 5, 9], TOOLS // 3)})
    shelved = np.random.default_rng(0).permutation(COPIES) % TOOLS
    loans = pd.DataFrame({"loan": range(COPIES * 8), "id": rng.integers(0, PEOPLE, COPIES * 8)})
    days = loans.loan // COPIES * 30 + rng.integers(0, 15, len(loans))
    loans["copy"], loans["out"] = loans.loan % COPIES, pd.to_datetime(days, unit="D")
    loans["back"] = loans.out + pd.to_timedelta(rng.integers(5, 15, len(loans)), unit="D")
    fees = tools.rate.to_numpy()[shelved[loans["copy"]]] + rng.integers(0, 3, len(loans))
    return {
        "people": people,
        "tools": tools,
        "copies": pd.DataFrame({"copy": range(COPIES), "tool": shelved}),
        "clubs": clubs,
        "members": pd.DataFrame(pairs, columns=["id", "club"]).assign(card=range(len(pairs))),
        "loans": loans,
        "fees": loans[["loan"]].assign(fee=fees),
    }


@cache
def model():
    return DatabaseSynthesizer(**SPEC, options={"steps": 100}).fit(workshop())


@cache
def made():
    return {name: table.to_pandas() for name, table in model().sample(PEOPLE, seed=1).items()}


def while_out(loans):
    loans = loans.sort_values("out")
    return int((loans.out < loans.groupby("copy").back.shift()).sum())


def test_a_private_parent_suits_the_row_and_is_not_taken_twice():
    joined = made()["members"].merge(made()["people"]).merge(made()["clubs"], on="club")
    assert (joined.town_x == joined.town_y).all()
    assert not joined.duplicated(["id", "club"]).any()


def test_a_child_is_given_what_its_parent_looks_up_through_two_links():
    tables = made()
    joined = tables["fees"].merge(tables["loans"]).merge(tables["copies"]).merge(tables["tools"])
    assert joined.groupby("rate").fee.mean().tolist() == pytest.approx([2, 6, 10], abs=0.7)


def test_a_copy_is_not_lent_while_it_is_out():
    assert while_out(made()["loans"]) == 0


def test_a_loan_that_was_called_off_takes_up_no_time():
    real = {name: workshop()[name] for name in ("people", "tools", "copies", "loans")}
    loans = real["loans"].assign(state="lent")
    void = loans[::8].assign(state="void", loan=lambda own: own.loan + len(loans))
    real["loans"] = pd.concat([loans, void.assign(id=void.id.to_numpy()[::-1])])
    spec = SPEC | {"tables": {name: SPEC["tables"][name] for name in real}}
    fitted = DatabaseSynthesizer(**spec, options={"steps": 1}).fit(real)
    loans = fitted.sample(PEOPLE, seed=1)["loans"].to_pandas()
    assert while_out(loans[loans.state == "lent"]) == 0 < while_out(loans)


def test_blocks_that_are_drawn_apart_lend_different_copies(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_BLOCK_ROOTS", 70)
    assert while_out(model().sample(200, seed=1)["loans"].to_pandas()) == 0


def test_tenants_are_the_root_and_a_link_that_its_tenant_has_no_room_for_is_left_out():
    users = pd.DataFrame({"id": range(300), "firm": np.arange(300) % 120})
    boards = pd.DataFrame({"board": range(200), "firm": np.arange(200) % 120})
    seats = users.merge(boards)[["id", "board"]]
    real = {"firms": pd.DataFrame({"firm": range(120)}), "users": users, "boards": boards}
    real = {name: pa.table(own) for name, own in (real | {"seats": seats}).items()}
    tables = {
        "firms": {"key": "firm"},
        "users": {"key": "id", "parents": {"firm": "firms"}},
        "boards": {"key": "board", "parents": {"firm": "firms"}},
        "seats": {"key": ["id", "board"], "parents": {"id": "users", "board": "boards"}},
    }
    schema = DatabaseSpec.parse({"root": "users", "tables": tables}).tables
    assert tenants_of("users", schema, real, 100) == "firms"
    strays = real | {"seats": pa.table(seats.assign(board=np.roll(seats.board, 9)))}
    assert tenants_of("users", schema, strays, 100) is None
    fitted = DatabaseSynthesizer(root="firms", tables=tables, options={"steps": 1}).fit(real)
    out = {name: own.to_pandas() for name, own in fitted.sample(120, seed=1).items()}
    assert not out["seats"].duplicated().any()
    assert len(out["seats"].merge(out["users"]).merge(out["boards"])) == len(out["seats"]) > 350


def test_a_tree_keeps_its_levels():
    people = made()["people"]
    bosses = pd.Index(people.id).get_indexer(people.boss)
    assert np.bincount(levels(bosses)).tolist() == pytest.approx([15, 60, 225], abs=20)


def test_a_chain_that_breaks_off_or_goes_in_a_circle_has_no_level():
    assert levels(np.array([-1, 0, 1, 3, 3, -2, 5, 8, 7])).tolist() == [
        0,
        1,
        2,
        0,
        1,
        -1,
        -1,
        -1,
        -1,
    ]


def test_a_reply_is_never_older_than_its_post():
    rng, first = np.random.default_rng(0), np.arange(900) // 3 * 3
    days = rng.integers(0, 400, 900)[first] + np.arange(900) % 3 * rng.integers(1, 9, 900)
    posts = pd.DataFrame({"id": range(900), "at": pd.to_datetime(days, unit="D")})
    posts["to"] = pd.Series(first, dtype="Int64").mask(first == posts.id)
    about = {"posts": {"key": "id", "parents": {"to": "posts"}}}
    fitted = DatabaseSynthesizer(root="posts", tables=about, options={"steps": 100}).fit(
        {"posts": posts}
    )
    drawn = fitted.sample(900, seed=1)["posts"].to_pandas().set_index("id")
    replies = drawn.dropna()
    assert len(replies) > 500
    assert (replies["at"] - drawn["at"][replies.to].to_numpy()).median() < pd.Timedelta(days=40)
    assert (replies["at"].to_numpy() >= drawn["at"][replies.to].to_numpy()).all()


def faults(synthetic, source=workshop, spec=SPEC):
    sources = [{n: pa.table(t) for n, t in s.items()} for s in (source(0), source(1), synthetic)]
    decisions = decide_dataset(sources[0], DatabaseSpec.parse(spec))
    real = (prepared(tables, decisions) for tables in sources[:2])
    sides = scorecard._sides(*real, as_released(sources[2], decisions), decisions)
    return {
        (one.table, one.kind, *one.columns)
        for name in decisions.tables
        for one in second_parent_scores([side[name] for side in sides])
        if one.figure.excess > (0.5 if one.kind == "lost dependence" else 0.01)
    }


def test_fresh_real_rows_have_none_of_these_faults():
    assert faults(workshop(2)) == set()


def test_each_fault_is_found_in_fresh_real_rows():
    tables, rng = workshop(2), np.random.default_rng(0)
    for name, column in [("members", "club"), ("loans", "copy")]:
        tables[name][column] = rng.permutation(tables[name][column])
    tables["people"]["boss"] = pd.Series(np.arange(PEOPLE) // 2, dtype="Int64")
    assert faults(tables) == {
        ("people", "broken link", "boss"),
        ("members", "broken link", "id", "club"),
        ("members", "lost dependence", "club"),
        ("loans", "broken link", "copy", "out"),
        ("fees", "lost dependence", "loans.copy"),
    }


def firms(seed, count=600, orgs=30):
    """Users are invited by an earlier colleague, pair up with one, and work on their own firm's
    projects."""
    rng, org = np.random.default_rng(seed), np.arange(count) % orgs
    inviter = (rng.random(count) * (np.arange(count) // orgs)).astype(int) * orgs + org
    buddy = np.arange(count) + np.where(np.arange(count) // orgs % 2, -orgs, orgs)
    users = pd.DataFrame({"id": range(count), "org": org, "plan": rng.choice(list("ab"), count)})
    users["invited_by"] = pd.Series(inviter, dtype="Int64").mask(users.id < orgs)
    users["buddy"] = pd.Series(buddy, dtype="Int64").mask(
        users.id >= count / 2 // (2 * orgs) * 2 * orgs
    )
    who = rng.integers(0, count, 2 * count)
    project = rng.integers(0, 5, len(who)) * orgs + org[who]
    return {
        "orgs": pd.DataFrame({"id": range(orgs), "size": rng.choice(list("sml"), orgs)}),
        "users": users,
        "projects": pd.DataFrame({"id": range(5 * orgs), "org": np.arange(5 * orgs) % orgs}),
        "tasks": pd.DataFrame({"user": who, "project": project}),
    }


def firm_spec(root, **more):
    links = {"org": "orgs", "invited_by": "users", "buddy": "users"}
    tables = {
        "orgs": {"key": "id"},
        "users": {"key": "id", "parents": links},
        "projects": {"key": "id", "parents": {"org": "orgs"}},
        "tasks": {"parents": {"user": "users", "project": "projects"}},
    }
    return {"root": root, "tables": tables, **more}


def as_column(seed):
    users = firms(seed)["users"]
    return {"users": users.assign(org="firm " + users.org.astype(str))}


ALONE = {"users": {"key": "id", "parents": {"invited_by": "users", "buddy": "users"}}}


@pytest.mark.parametrize(
    ("source", "spec"),
    [
        pytest.param(firms, firm_spec("users"), id="small"),
        pytest.param(
            firms, firm_spec("users", min_people=25), id="learned", marks=pytest.mark.slow
        ),
        pytest.param(firms, firm_spec("orgs", min_people=25), id="root", marks=pytest.mark.slow),
        pytest.param(
            as_column, {"root": "users", "tables": ALONE}, id="column", marks=pytest.mark.slow
        ),
    ],
)
def test_a_link_keeps_its_tenant_and_a_mutual_one_points_back(source, spec):
    real = source(0)
    fitted = DatabaseSynthesizer(
        **spec, options={"steps": 100 if spec["root"] == "orgs" else 10}
    ).fit(real)
    drawn = {n: t.to_pandas() for n, t in fitted.sample(len(real[spec["root"]]), seed=1).items()}
    users = drawn["users"].set_index("id")
    for column in ("invited_by", "buddy"):
        linked = users.dropna(subset=column)
        assert len(linked) / len(users) == pytest.approx(
            real["users"][column].notna().mean(), abs=0.12
        )
        assert (linked.org.to_numpy() == users.org[linked[column]].to_numpy()).all()
    assert (users.buddy[linked.buddy].to_numpy() == linked.index).all()
    if "tasks" in drawn:
        tasks, projects = drawn["tasks"], drawn["projects"].set_index("id")
        assert (
            users.org[tasks.user].to_numpy() == projects.org[tasks.project].to_numpy()
        ).mean() > 0.95

    fresh = source(2)
    assert faults(fresh, source, spec) == set()
    rng, users = np.random.default_rng(0), fresh["users"]
    users["invited_by"] -= (users.invited_by > 0) * (rng.random(len(users)) < 0.2)
    users["buddy"] = users.buddy.mask(users.id < 30)
    assert faults(fresh, source, spec) == {
        ("users", "broken link", c) for c in ("invited_by", "buddy")
    }
