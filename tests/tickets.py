"""Made-up support tickets, whose text goes by the row and repeats its values."""

import datetime as dt

import numpy as np
import pyarrow as pa

from synth.fakers.name_lists import listed_names

FIRST, LAST = (listed_names("en_US", kind, "female") for kind in ("first_name", "last_name"))
TOPICS = {
    "billing": ("invoice", "refund", "payment", "receipt", "fee", "statement"),
    "shipping": ("parcel", "courier", "delivery", "box", "label", "package"),
    "login": ("password", "account", "token", "session", "username", "profile"),
}
PLANS = ("Bronze", "Silver", "Gold")
STATES = ("wrong", "late", "missing", "broken", "confusing", "stuck", "useless", "slow")
TIMES = ("today", "again", "since Monday", "this week", "as usual", "at night", "for days")
VERBS = ("check", "fix", "explain", "replace", "cancel", "review", "resend")
FEELINGS = ("upset", "tired", "worried", "annoyed", "puzzled", "unhappy")


def tickets(rows: int, seed: int = 0) -> pa.Table:
    rng = np.random.default_rng(seed)
    return pa.Table.from_pylist([_ticket(rng) for _ in range(rows)])


def _ticket(rng: np.random.Generator) -> dict:
    def any_of(choices):
        return choices[rng.integers(len(choices))]

    topic, plan, amount = any_of(list(TOPICS)), any_of(PLANS), rng.integers(500, 90_000) / 100
    day = dt.date(2024, 1, 1) + dt.timedelta(int(rng.integers(300)))
    things, name = TOPICS[topic], f"{any_of(FIRST)} {any_of(LAST)}"
    extras = [
        f"I paid ${amount:.2f} on {day:%d/%m/%Y}.",
        f"We are on the {plan} plan.",
        f"My name is {name}.",
        f"Call me on 415-{rng.integers(200, 999)}-{rng.integers(1000, 9999)}.",
        f"Write to {name.replace(' ', '.').lower()}@mail.test, please.",
        f"See https://files.test/u/{rng.integers(10**6)} for more.",
        f"I live at {rng.integers(1, 999)} {any_of(LAST)} Street.",
        f"The reference is RF-{rng.integers(10**5, 10**6)}.",
    ]
    sentences = [
        f"My {any_of(things)} is {any_of(STATES)} {any_of(TIMES)}.",
        *rng.choice(extras, 2, replace=False),
        f"I am {any_of(FEELINGS)}, so {any_of(VERBS)} the {any_of(things)}!",
    ]
    blank = rng.random()
    text = None if blank < 0.1 else "" if blank < 0.25 else " ".join(sentences)
    return {"topic": topic, "plan": plan, "amount": amount, "day": day, "text": text}


def with_texts(table: pa.Table, texts) -> pa.Table:
    return table.set_column(table.column_names.index("text"), "text", pa.array(texts, pa.string()))
