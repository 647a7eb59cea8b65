"""Write the fixtures of the current formats: python -m tests.released.make_models

Run it once for each new version. The folders of a released version are never written again.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from synth import DatabaseSynthesizer, Synthesizer
from synth.release.ledger import LEDGER, Ledger
from synth.release.store import ReleaseFolder
from synth.spec.columns import Protection
from synth.synthesizer.folder import FORMAT_VERSION
from tests.shop import SCHEMA, shop, statements
from tests.synth.fitting.noisy.tables import clinic, private
from tests.synth.quick_fits import fit

NARROW = {"width": 8, "bins": 12}
# A full name may stand for a person, so with only a few of them no value would be kept.
FIRST_NAMES = "Anna John Mary Paul Emma David Laura Peter"
LAST_NAMES = "Smith Jones Brown Miller Davis Wilson Moore Taylor"


def export():
    """Written forms, a person, joined names, a product, and a pair that never occurs."""
    rng, rows = np.random.default_rng(0), 900
    first, last = (rng.choice(names.split(), rows) for names in (FIRST_NAMES, LAST_NAMES))
    count, price, is_man = (
        rng.integers(1, 15, rows),
        rng.integers(1, 60, rows),
        rng.random(rows) < 0.5,
    )
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")
    return {
        "customer_id": [f"C{n:06d}" for n in np.arange(rows) // 3 * 37],
        "first_name": first,
        "last_name": last,
        "name": np.char.add(np.char.add(first, " "), last),
        "placed": list(days.strftime("%d.%m.%Y")),
        "count": count,
        "price": [f"${one}.00" for one in price],
        "total": count * price,
        "sex": np.where(is_man, "M", "F"),
        "ward": np.where(
            ~is_man & (rng.random(rows) < 0.4), "maternity", rng.choice(["a", "b"], rows)
        ),
    }


def fraud():
    """A rare, distant class, which gets a network and priors of its own."""
    rng, is_fraud = np.random.default_rng(0), np.arange(12_000) % 80 == 0
    marks = {f"mark_{at}": rng.integers(0, np.where(is_fraud, 1, 8)) for at in range(4)}
    noisy = {name: np.where(rng.random(12_000) < 0.1, 7 - own, own) for name, own in marks.items()}
    return pd.DataFrame(noisy | {"fraud": is_fraud})


def save_fraud(folder):
    options = NARROW | {"members": 2, "steps": 20}
    Synthesizer(target="fraud", relations=False, options=options).fit(fraud()).save(folder)


def figures(folder):
    """What only trained weights can know."""
    private, bank, history = (
        DatabaseSynthesizer.load(folder / name) for name in ("private", "shop", "history")
    )
    wards, tables = private.sample(4000, seed=0).to_pandas(), bank.sample(1500, seed=0)
    buyers = tables["orders"].to_pandas().merge(tables["customers"].to_pandas())
    steps = history.sample(600, seed=0).to_pandas()
    return {
        "urgent in the west": wards.urgent[wards.ward == "west"].mean(),
        "orders by gold": (buyers.tier == "gold").mean(),
        "same mood": (steps.mood == steps.groupby("account").mood.shift()).mean(),
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    folder.mkdir()  # It raises for a version that has its fixtures already.
    fit(export(), "autoregressive", steps=100).save(folder / "export")
    save_fraud(folder / "fraud")
    options = {"components": 16, "rounds": 4}
    private(8, options=options).fit(clinic().select(["ward", "urgent", "fee"])).save(
        folder / "private"
    )
    DatabaseSynthesizer(**SCHEMA, options=NARROW).fit(shop()).save(folder / "shop")
    history = DatabaseSynthesizer(history={"of": "account", "order": "day"}, options=NARROW)
    history.fit(statements()).save(folder / "history")
    (folder / "figures.json").write_text(json.dumps(figures(folder), indent=1))
    with tempfile.TemporaryDirectory() as out:
        monthly = Protection(epsilon=1, lifetime_epsilon=2, person="patient", rows_per_person=3)
        for run in ("first", "second"):
            Ledger(ReleaseFolder(out, "t")).charge(monthly, run)
        text = Path(out, "t", LEDGER).read_text()
        ledger = folder.parent / "ledgers" / f"v{json.loads(text)['format_version']}.json"
        if not ledger.exists():
            ledger.write_text(text)
