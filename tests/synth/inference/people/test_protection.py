"""What comes out of tables with people in them, whatever their columns are called."""

import uuid

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from synth import DatabaseSynthesizer, InputError, Synthesizer
from tests.synth.inference.people.tables import IDS, days, decided, faked, persons, repeated

MISLEADING = """hospital_number store_card product_code amount total_cost city zip price_per_unit
    created_at year flight_no category brand last_name address order_date sku population""".split()  # noqa: SIM905
QUICK = {"options": {"steps": 20}}
HOME = ["c_home", "c_income", "c_lat"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def drawn(frame, **spec):
    return Synthesizer("independent", **spec).fit(frame).sample(len(frame), seed=0).to_pandas()


def real_values(real, rows, name):
    return set(real[name].dropna()) & set(rows[name].dropna())


def households(rng, kind="codes", count=200):
    """A row for each visit. A quarter of the households have five members or more."""
    homes = pd.DataFrame(
        {
            "c_home": IDS[kind](rng, count),
            "c_income": rng.lognormal(11, 0.5, count).round(2),
            "c_lat": rng.normal(48, 1, count).round(5),
        }
    )
    people = homes.loc[homes.index.repeat(rng.choice([1, 2, 3, 7], count))].reset_index(drop=True)
    people = people.assign(
        who=[f"M{at:05}" for at in people.index], age=rng.integers(0, 90, len(people))
    )
    visits = repeated(people, rng.integers(1, 5, len(people)), rng).reset_index(drop=True)
    return visits.assign(seen=days(rng, len(visits), "2024-01-01", 300))


def kept(decisions, table):
    """Each column's values that may come out exactly, by the column's place."""
    table, found = decisions.typed(table), {}
    for at, one in enumerate(decisions.treatments):
        min_rows, people = decisions.threshold(table, one.name)
        holders = pd.Series(np.arange(len(table)) if people is None else people)
        counts = holders.groupby(pd.factorize(table[one.name].to_pandas())[0]).nunique()
        found[at] = set() if one.fake else set(counts.index[counts >= min_rows])
    return found


def a_table_of_people(rng):
    kinds = [*IDS, "ten digits"]

    def ids(count):
        kind = kinds[rng.integers(len(kinds))]
        return IDS[kind](rng, count) if kind in IDS else rng.integers(10**9, 2 * 10**9, count)

    people = persons(rng, 200).iloc[:, rng.integers(5) :].assign(first=ids(200))
    rows = repeated(people, 7, rng).reset_index(drop=True)
    if rng.random() < 0.5:
        other = rng.integers(0, 70, len(rows))
        rows = rows.assign(second=np.array(ids(70))[other], grade=rng.integers(0, 9, 70)[other])
    return rows


@pytest.mark.parametrize("seed", range(30))
def test_no_name_leaves_a_table_less_protected_than_neutral_names_do(seed):
    rng = np.random.default_rng(seed)
    frame = a_table_of_people(rng)
    neutral = kept(*decided(frame.set_axis([f"c{at}" for at in range(frame.shape[1])], axis=1)))
    for _ in range(3):
        names = rng.choice(MISLEADING, frame.shape[1], replace=False).tolist()
        renamed = kept(*decided(frame.set_axis(names, axis=1)))
        assert not [names[at] for at in neutral if not renamed[at] <= neutral[at]]


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("name", ["store_card", "amount", "city"])
def test_no_real_id_comes_out_when_it_fixes_only_a_segment(kind, name, rng):
    people = pd.DataFrame({name: IDS[kind](rng, 200), "segment": rng.choice(list("xyz"), 200)})
    real = repeated(people, 8, rng)
    assert not real_values(real, drawn(real), name)


@pytest.mark.parametrize("name", ["total", "balance"])
@pytest.mark.parametrize("kind", ["random integers", "a sequence", "doubles", "skewed integers"])
def test_no_real_id_comes_out_when_each_has_one_row(name, kind, rng):
    real = pd.DataFrame({name: IDS[kind](rng, 5000), "flag": rng.random(5000) < 0.5})
    assert not real_values(real, drawn(real), name)


UNUSUAL = {
    "six digits": lambda rng: 10**5 + rng.choice(9 * 10**5, 200, replace=False),
    "few long codes": lambda rng: [f"Z{n}" for n in rng.integers(10**7, 10**8, 12)],
    "user names": lambda rng: faked("en_US", "user_name", 200),
    "Georgian names": lambda rng: faked("ka_GE", "name", 200),
    "UUIDs": lambda rng: [uuid.UUID(bytes=rng.bytes(16)) for _ in range(200)],
    "a category": lambda rng: pd.Categorical(rng.integers(10**5, 10**6, 200)),
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_no_real_id_comes_out_when_it_fixes_nothing(kind, rng):
    real = repeated(pd.DataFrame({"c1": UNUSUAL[kind](rng)}), 20, rng)
    assert (rows := drawn(real)).c1.notna().all()
    assert not real_values(real, rows, "c1")


@pytest.mark.parametrize("name", ["c1", "created_at"])
@pytest.mark.parametrize("kind", ["tens", "ten digits", "ten digits as text"])
def test_no_real_id_comes_out_when_it_is_round_or_reads_like_a_time(kind, name, rng):
    ids = 500 + 10 * np.arange(200) if kind == "tens" else rng.integers(1.1e9, 1.7e9, 200)
    people = pd.DataFrame({name: ids.astype(str) if "text" in kind else ids})
    real = repeated(people.assign(c2=rng.integers(0, 9, 200), c3=rng.random(200) < 0.5), 8, rng)
    assert not real_values(real, drawn(real), name)


def test_a_recipients_address_does_not_show_a_senders_name_to_be_shared(rng):
    people = pd.DataFrame(
        {"c1": IDS["an unlisted script"](rng, 200), "c2": rng.integers(0, 5, 200)}
    )
    real = repeated(people, 12, rng).assign(
        to=[f"to{n}@corp.io" for n in rng.integers(0, 900, 2400)]
    )
    assert not real_values(real, drawn(real), "c1")


@pytest.mark.parametrize("count", [300, 900, 2500])
def test_an_amount_stays_one_however_closely_its_values_lie(count, rng):
    homes = pd.DataFrame({"c1": rng.integers(300, 900, count), "c2": rng.lognormal(11, 1, count)})
    real = repeated(homes.assign(c3=rng.integers(0, 4, count)), rng.integers(1, 6, count), rng)
    assert stats.ks_2samp(drawn(real).c1, real.c1).statistic < 0.08


@pytest.mark.parametrize("model", ["independent", "tvae"])
@pytest.mark.parametrize("has_id", [True, False])
def test_an_amount_that_tells_people_apart_keeps_its_shape_and_no_value(model, has_id, rng):
    rent = np.where(rng.random(600) < 0.2, 0, rng.integers(500, 4000, 600))
    homes = pd.DataFrame({"c1": rent, "c2": rng.lognormal(11, 0.5, 600).round(2), "c3": rent % 4})
    real = repeated(homes.assign(c4=IDS["codes"](rng, 600)) if has_id else homes, 5, rng)
    rows = Synthesizer(model, epochs=2).fit(real).sample(len(real), seed=0).to_pandas()
    assert real_values(real, rows, "c1") <= {0}
    if model == "independent":
        assert stats.ks_2samp(rows.c1, real.c1).statistic < 0.05
        assert (rows.c1 == 0).mean() == pytest.approx((real.c1 == 0).mean(), abs=0.03)


def test_a_number_that_may_be_an_id_keeps_its_sums_and_meets_a_condition(rng):
    net, tax, other = rng.lognormal(13, 0.5, (3, 1500)).astype(int)
    real = pd.DataFrame({"net": net, "tax": tax, "gross": net + tax, "other": other})
    model = Synthesizer("independent").fit(real)
    rows = model.sample(500, seed=0).to_pandas()
    assert (rows.gross == rows.net + rows.tax).all()
    asked = int(np.median(other))
    assert set(model.sample(20, seed=0, where=f"other={asked}")["other"].to_pylist()) == {asked}


@pytest.mark.parametrize("person", [None, "who", "c_home"])
@pytest.mark.parametrize("shape", ["flat", "history", "database"])
@pytest.mark.parametrize("kind", ["codes", "an unlisted script"])
def test_a_household_is_protected_as_its_members_are(shape, person, kind, rng):
    real = households(rng, kind)
    spec = {"protection": {"person": person}} if person else {}
    if shape == "flat":
        rows = drawn(real, **spec)
    elif shape == "history":
        model = DatabaseSynthesizer(history={"of": "who", "order": "seen"}, **QUICK, **spec)
        rows = model.fit(real).sample(800, seed=0).to_pandas()
    else:
        tables = {"people": {"key": "who"}, "visits": {"parents": {"who": "people"}}}
        source = {
            "people": real[[*HOME, "who", "age"]].drop_duplicates(),
            "visits": real[["who", "cost"]],
        }
        model = DatabaseSynthesizer(root="people", tables=tables, **QUICK, **spec)
        rows = model.fit(source).sample(800, seed=0)["people"].to_pandas()
    assert not real_values(real, rows, "c_home")
    assert not real_values(real, rows, "c_income")
    assert len(real_values(real, rows, "c_lat")) <= 3  # Five decimals meet by chance.


def test_a_household_that_changes_within_a_history_is_protected_too(rng):
    real = households(rng)
    real.loc[:20, HOME] = real.loc[21:41, HOME].to_numpy()
    history = {"history": {"of": "who", "order": "seen"}, **QUICK}
    rows = DatabaseSynthesizer(**history).fit(real).sample(800, seed=0).to_pandas()
    assert not real_values(real, rows, "c_home") | real_values(real, rows, "c_income")
    with pytest.raises(InputError, match="'c_home' must be a column with one value"):
        DatabaseSynthesizer(**history, protection={"person": "c_home"}).fit(real)


def test_the_split_follows_the_household_when_the_spec_names_its_members(rng):
    decisions, table = decided(real := households(rng), protection={"person": "who"})
    assert pd.Series(decisions.people(table)).groupby(real.c_home).nunique().max() == 1


def test_a_value_that_one_doctors_many_patients_hold_is_not_kept(rng):
    visits = repeated(persons(rng, 600).assign(c1=IDS["codes"](rng, 600)), 5, rng)
    doctor = rng.integers(0, 60, len(visits))
    room = np.where(doctor == 7, "attic", rng.choice(["east", "west"], len(visits)))
    assert set(drawn(visits.assign(c2=[f"DR{n:04}" for n in doctor], room=room)).room) <= {
        "east",
        "west",
        "(other)",
    }


BANDS = {
    "quantiles": lambda x: pd.qcut(x, 4),
    "equal widths": lambda x: pd.cut(x, 3),
    "text": lambda x: pd.qcut(x, 4).astype(str),
    "numbered": lambda x: [f"part 1: ({one.left},{one.right}]" for one in pd.qcut(x, 4)],
    "own words": lambda x: [f"{one.left} to {one.right} EUR" for one in pd.qcut(x, 4)],
}


@pytest.mark.parametrize("kind", BANDS)
def test_a_bands_label_holds_nobodys_value(kind, rng):
    income = rng.uniform(9000, 90_000, 801).round(2)
    real = pd.DataFrame({"band": BANDS[kind](income)})
    rows = drawn(real)
    labels = " ".join(map(str, rows.band.unique()))
    assert not [value for value in income if f"{value:.2f}"[:-1] in labels]
    assert rows.band.nunique() == real.band.nunique()
    assert labels.count("inf") == 2
    assert set(map(str, drawn(real, columns={"band": {"public": True}}).band)) == set(
        map(str, real.band)
    )


@pytest.mark.parametrize("of_ticks", [pd.to_datetime, pd.to_timedelta])
def test_bands_of_moments_or_durations_hold_nobodys(of_ticks, rng):
    moments = of_ticks(rng.integers(1.6e12, 1.7e12, 801), unit="ms")
    bands = drawn(pd.DataFrame({"band": pd.qcut(moments, 4)})).band.cat.categories
    assert len(bands) == 4
    assert not {*bands.left, *bands.right} & set(moments)


@pytest.mark.parametrize(
    "edges", [[0, 18, 65, 120], [0, 9999, 24_999, 49_999], [0, 0.25, 17.5, 125]]
)
def test_bands_that_somebody_chose_stay(edges, rng):
    real = pd.DataFrame({"band": pd.cut(rng.choice(edges[1:], 300), edges)})
    assert set(drawn(real).band) == set(real.band)


@pytest.mark.parametrize(
    "labels", [["2011-2012", "2012-2013"], ["0-1024", "1024-4096"], ["0815-0915"]]
)
def test_labels_with_whole_edges_stay(labels, rng):
    assert set(drawn(pd.DataFrame({"band": rng.choice(labels, 300)})).band) == set(labels)


@pytest.mark.parametrize(
    "bands",
    [
        lambda x: pd.cut(x, [0, 30_000, x.max()]),
        lambda x: pd.cut(x, [0, x.max()]).astype(str),
        lambda x: np.where(x < 30_000, "$0 - $30,000", f"$30,000 - ${x.max():,}"),
    ],
)
def test_a_whole_edge_that_is_a_columns_maximum_is_opened(bands, rng):
    income = np.append(rng.integers(9000, 90_000, 500), 4_812_377)
    rows = drawn(pd.DataFrame({"income": income, "band": bands(income)}))
    assert "4812377" not in str(rows.band.unique().tolist()).replace(",", "")


def pivot(names):
    return pd.DataFrame(
        np.arange(100 * (len(names) + 1)).reshape(100, -1) % 7, columns=["day", *names]
    )


@pytest.mark.parametrize(
    "names",
    [
        ["sales", "orders by kim.lee@corp.io"],
        ["+44 20 7946 0958"],
        faked("en_US", "name", 6),
        [f"sales_{name.lower().replace(' ', '_')}" for name in faked("en_US", "name", 8)],
        faked("ru_RU", "name", 8),
        faked("zh_CN", "name", 12),
        faked("ja_JP", "name", 8),
        ["A. Miller", "K. Wilson", "T. Baker", "R. Turner"],
        [f"shifts_{name}" for name in ("Megan", "Thomas", "Laura", "Daniel", "Sarah")],
        ["Alice", "Robert", "Carol", "David", "Emma", "Frank"],
        ["12 Mill Road", "7 High Street", "301 Oak Avenue"],
    ],
)
def test_a_header_of_peoples_data_is_refused_and_not_quoted(names):
    with pytest.raises(InputError, match=r"pivot.*Unpivot") as error:
        decided(pivot(names))
    assert not any(name in str(error.value) for name in names)
    assert decided(pivot(names).assign(x=1), columns=dict.fromkeys(names, "drop"))


@pytest.mark.parametrize(
    "names",
    [
        ["Max Price", "Min Price", "Mean Price", "Bill Day", "Bill Price", "Grace Period"],
        ["January", "February", "March", "April", "May", "June", "July", "August", "September"],
        ["San Jose", "Santa Clara", "San Diego", "Santa Ana", "San Antonio"],
        ["2024-01-01", "2024-01-02 10:00:00", "100-200", "1700000000", "precision@10"],
        ["金额合计", "成本价", "毛利率", "单价", "年龄段", "时间戳", "商品名"],
        [str(1_600_000_000_000 + 3_600_000 * hour) for hour in range(30)],
        ["map@5.mean", "2 Wheel Drive", "4 Wheel Drive", "8 Wheel Drive"],
        ["年龄", "性别", "金额", "数量", "单价", "商品名称", "城市", "高度", "时间"],
    ],
)
def test_an_ordinary_header_is_not_refused(names):
    assert len(decided(pivot(names))[0].treatments) == len(names) + 1
