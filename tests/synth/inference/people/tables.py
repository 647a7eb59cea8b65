"""Made-up tables with a known answer to whose row each is."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
from faker import Faker

from synth.inference.decisions import decide
from synth.spec.fitting import FitSpec


def decided(frame, **spec):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return decide(table, FitSpec.parse(spec)), table


def words(decisions):
    return {one.name: one.word for one in decisions.treatments}


def days(rng, count, start="1950-01-01", span=18_000):
    return (pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, span, count), "D")).date


def persons(rng, count):
    return pd.DataFrame(
        {
            "zip": [f"{code:05}" for code in rng.integers(10_000, 10_400, count)],
            "born": days(rng, count),
            "sex": rng.choice(["F", "M"], count),
            "diagnosis": rng.choice(list("ABCDEFGH"), count),
        }
    )


def repeated(frame, times, rng):
    """Shuffled, with a cost of each row's own. The index tells the person."""
    rows = frame.loc[frame.index.repeat(times)].sample(frac=1, random_state=0)
    return rows.assign(cost=rng.lognormal(4, 1, len(rows)).round(2))


def faked(locale, maker, count):
    faker = Faker(locale)
    faker.seed_instance(0)
    return [getattr(faker, maker)() for _ in range(count)]


IDS = {
    "random integers": lambda rng, n: 10**7 + rng.choice(9 * 10**7, n, replace=False),
    "a sequence": lambda rng, n: np.arange(n) + 1,
    "doubles": lambda rng, n: 10.0**5 + rng.choice(9 * 10**5, n, replace=False),
    "skewed integers": lambda rng, n: rng.lognormal(17, 1, n).astype(int),
    "UUIDs": lambda rng, n: [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(n)],
    "codes": lambda rng, n: [f"K{at:04}" for at in range(n)],
    "user names": lambda rng, n: ["".join(rng.choice(list("abcdefghij"), 7)) for _ in range(n)],
    "Cyrillic names": lambda rng, n: faked("ru_RU", "name", n),
    "Chinese names": lambda rng, n: faked("zh_CN", "name", n),
    "Arabic names": lambda rng, n: faked("ar_AA", "name", n),
    "an unlisted script": lambda rng, n: [
        "".join(map(chr, rng.integers(0x1200, 0x1240, 6))) for _ in range(n)
    ],
}
