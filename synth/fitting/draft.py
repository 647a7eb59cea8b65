"""A first spec for a table, for its owner to review."""

import json
import re

from synth.fitting.people import people_of
from synth.fitting.roles import guess_role
from synth.spec.whole import Spec
from synth.tables import Source, bounded_subset

_HEAD = """\
# Review the columns, then run: synth release THIS_FILE
source: {source}
name: {name}
model: {model}
# out: releases             # a folder, or a URI such as s3://bucket/releases
# rows: {rows:<19} # as many as the source has
# target: COLUMN            # also score how well synthetic rows train a model to predict it
# protection: {{person: COLUMN}}   # if one person can have many rows
# max_minutes: 10           # a ceiling on training
# keep: 10                  # delete older releases
# schedule: {{cron: "0 2 * * *", timezone: UTC}}

# category, number and time are learned, and drop is left out. The rest are made up: key, text,
# or a kind such as email, name or blank.
columns:
"""


def draft_spec(spec: Spec) -> str:
    """Commented YAML with each column's guessed role and the reason. It quotes no cell."""
    whole = Source(spec.source_on(spec.today()))
    table = bounded_subset(whole, spec.seed, spec.protection.min_rows)
    source, name = _quoted(spec.source), _quoted(spec.name)
    head = _HEAD.format(source=source, name=name, model=spec.model, rows=whole.rows)
    people = people_of(table, spec.protection)
    guesses = [guess_role(n, table[n], spec.protection, people) for n in table.column_names]
    entries = [f"  {_quoted(guess.name)}: {guess.word}" for guess in guesses]
    width = min(max(map(len, entries)), 48)
    lines = (f"{e:<{width}}  # {g.reason}\n" for e, g in zip(entries, guesses, strict=True))
    return head + "".join(lines)


def _quoted(text: str) -> str:
    if re.fullmatch(r"[\w/][\w./-]*", text) and text.lower() != "null":
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
