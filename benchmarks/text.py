"""Free text at default settings: how it scores, what it costs, and whether planted secrets stay in.

    python benchmarks/text.py DATA [--parts quality time secrets gate threshold]

DATA holds reviews.parquet and listings.parquet.
"""

import argparse
import json
import logging
import re
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from faker import Faker
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline

from synth import Synthesizer, evaluate

TABLES = {"reviews": ("review", "rating"), "listings": ("title", "room_type")}
SECRETS, FLOODS, REPEATS = 1000, 30, 50


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def gain(rows: pd.DataFrame, test: pd.DataFrame, text: str, label: str) -> float:
    """Of AUC over guessing, for a classifier of the label that is trained on `rows`."""
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(max_iter=500))
    chances = model.fit(rows[text], rows[label]).predict_proba(test[text]).T
    own = [(test[label] == one, p) for one, p in zip(model.classes_, chances, strict=True)]
    return sum(is_it.mean() * (roc_auc_score(is_it, p) - 0.5) for is_it, p in own if is_it.any())


def detection(train: pd.Series, test: pd.Series, made: pd.Series, least: int) -> float:
    """By runs of up to three of the words that `least` training texts have."""
    holders = Counter(word for text in set(train) for word in set(words(text)))
    sides = [test[~test.isin(train)].drop_duplicates(), made.drop_duplicates()]
    size = min(map(len, sides))
    texts = pd.concat([side[:size] for side in sides])
    seen = [" ".join(word for word in words(text) if holders[word] >= least) for text in texts]
    bags = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 3), min_df=2)
    model, folds = (
        make_pipeline(bags, LogisticRegression()),
        StratifiedKFold(3, shuffle=True, random_state=0),
    )
    return cross_val_score(model, seen, np.repeat([0, 1], size), cv=folds, scoring="roc_auc").mean()


def rare(train: pd.Series, texts: pd.Series) -> float:
    """The share with a run of four words that just one training text has."""

    def runs(text: str) -> set:
        own = words(text)
        return set(zip(own, own[1:], own[2:], own[3:], strict=False))

    holders = Counter(run for text in set(train) for run in runs(text))
    return np.mean([any(holders[run] == 1 for run in runs(text)) for text in texts])


def quality(table: pd.DataFrame, text: str, label: str, seed: int, min_rows: int = 5) -> dict:
    train, test = train_test_split(table, test_size=0.2, random_state=seed)
    model = Synthesizer(seed=seed, protection={"min_rows": min_rows}).fit(train)
    made = model.sample(len(train), seed=seed).to_pandas()
    made[text], new = made[text].fillna(""), test[text][~test[text].isin(train[text])]
    return {
        "gain": gain(made, test, text, label) / gain(train, test, text, label),
        "detection": detection(train[text], test[text], made[text], 10),
        "detection, words of 6": detection(train[text], test[text], made[text], 6),
        "rare": rare(train[text], made[text]),
        "rare, real": rare(train[text], new),
    }


def seconds(table: pd.DataFrame, text: str, label: str, seed: int) -> dict:
    Synthesizer().fit(table[:600])  # Loads what only a process's first fit must.
    found = {}
    for name, rows in (("without", table.drop(columns=text)), ("with", table)):
        start = time.process_time()
        model = Synthesizer(seed=seed).fit(rows)
        found[name] = time.process_time() - start
    start = time.process_time()
    model.sample(10_000, seed=seed)
    return found | {"sampling 10,000": time.process_time() - start}


def made_up_secrets(common: list[str], rng: np.random.Generator) -> list[str]:
    """Ordinary and invented names, numbers, and phrases of invented or of common words."""
    faker = Faker(use_weighting=False)
    faker.seed_instance(int(rng.integers(2**31)))

    def invented() -> str:
        return "".join(
            rng.choice(list("bdfgklmnprstvz")) + rng.choice(list("aeiou")) for _ in range(4)
        )

    makers = (
        lambda: f"{faker.first_name()} {faker.last_name()}",
        lambda: f"{invented()} {invented()}".title(),
        lambda: str(rng.integers(10**5, 10**9)),
        lambda: faker.numerify("0%# #### ####"),
        lambda: " ".join(invented() for _ in range(3)),
        lambda: " ".join(rng.choice(common, 4, replace=False)),
    )
    return [makers[at % len(makers)]() for at in range(SECRETS)]


def secrets(table: pd.DataFrame, text: str, label: str, seed: int) -> dict:
    """Each goes into the texts of one to four people. One of them may send it in 50 more rows,
    equal or with one word added. No column tells whose rows those are."""
    rng, rows = np.random.default_rng(seed), table.drop_duplicates(text).reset_index(drop=True)
    counts = Counter(word for own in rows[text] for word in words(own) if word.isalpha())
    common = [word for word, _ in counts.most_common(500)[100:]]
    planted, texts, floods = made_up_secrets(common, rng), rows[text].tolist(), []
    owners = [rng.choice(len(rows), rng.integers(1, 5), replace=False) for _ in planted]
    for secret, own in zip(planted, owners, strict=True):
        for row in own:
            parts = re.split(r"(?<=[.!?,]) ", texts[row])
            parts.insert(rng.integers(len(parts) + 1), f"{secret},")
            texts[row] = " ".join(parts)
    rows[text] = texts
    for at, own in enumerate(owners[:FLOODS]):
        flood = rows.loc[[own[0]] * REPEATS]
        added = [f" {word}" * (at % 5 < 3) for word in rng.choice(common, REPEATS)]
        floods.append(flood.assign(**{text: flood[text] + added}))
    model = Synthesizer(seed=seed).fit(pd.concat([rows, *floods], ignore_index=True))
    made = [one for one in model.sample(20_000, seed=seed)[text].to_pylist() if one]
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        stored = " ".join(file.read_text("latin-1") for file in Path(folder).iterdir())
    out = {
        "rows": " | ".join(" ".join(words(one)) for one in made),
        "folder": " ".join(words(stored)),
    }
    found = {
        name: sum(f" {' '.join(words(s))} " in own for s in planted) for name, own in out.items()
    }
    return {"texts": len(made)} | {f"secrets in the {name}": count for name, count in found.items()}


def gate(table: pd.DataFrame, text: str, label: str, seed: int) -> dict:
    """Which checks of the text refuse it: as made, with 2% of real texts, and shuffled."""
    train, test = train_test_split(table.drop_duplicates(text), test_size=0.2, random_state=seed)
    made = Synthesizer(seed=seed).fit(train).sample(len(train), seed=seed).to_pandas()
    copied = np.where(np.arange(len(made)) % 50, made[text], train[text])
    found = {}
    for name, own in (
        ("made", made[text]),
        ("copied", copied),
        ("shuffled", np.roll(made[text], 1)),
    ):
        verdict = evaluate(train, made.assign(**{text: own}), holdout=test).verdict
        found[name] = [one.check for one in verdict.failures]
    return found


PARTS = {"quality": quality, "time": seconds, "secrets": secrets, "gate": gate}
PARTS["threshold"] = partial(quality, min_rows=9)  # Ten writers.

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in given.tables:
        text, label = TABLES[name]
        table = pd.read_parquet(given.data / f"{name}.parquet").fillna({text: ""})
        for part in given.parts:
            for seed in range(given.seeds):
                found = PARTS[part](table, text, label, seed)
                print(name, part, json.dumps(found, default=float), flush=True)
