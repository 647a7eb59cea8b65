"""A first spec for a table, for its owner to review."""

import json
import re

from synth.columns import arrow
from synth.columns.roles import Treatment
from synth.fitting.decisions import Decisions, decide
from synth.fitting.forms import unwrapped
from synth.spec.columns import ColumnSpec, Role
from synth.spec.source import SourceOptions
from synth.spec.whole import Spec
from synth.tables import bounded_subset, open_source

_HEAD = """\
# Review the columns, then run: synth release THIS_FILE
source: {source}
{options}\
name: {name}
model: {model}
# out: releases             # a folder, or a URI such as s3://bucket/releases
# rows: {rows:<19} # as many as the source has
# target: COLUMN            # also score how well synthetic rows train a model to predict it
# max_minutes: 10           # a ceiling on training
# keep: 10                  # delete older releases
# schedule: {{cron: "0 2 * * *", timezone: UTC}}

{people}

# category, number and time are learned, and drop is left out. The rest are made up: key, text,
# or a kind such as email, name or blank. {{public: true}} keeps every value, however rare.
columns:
"""
_UNFIT = "its type cannot be synthesized"


def draft_spec(spec: Spec, password: str | None = None) -> str:
    """Commented YAML with each column's guessed role and the reason. It quotes no cell."""
    whole = open_source(spec.source_on(spec.today()), spec, password=password)
    table = bounded_subset(whole, spec.seed, spec.protection.min_rows)
    plain = unwrapped(table, spec.columns)
    unfit = [field.name for field in plain.schema if not arrow.is_supported(field.type)]
    columns = dict.fromkeys(unfit, ColumnSpec(role=Role.DROP)) | spec.columns
    decisions = decide(table, spec.model_copy(update={"columns": columns}))
    head = _HEAD.format(
        source=_quoted(spec.source),
        options=_source_options(spec),
        name=_quoted(spec.name),
        model=spec.model,
        rows=whole.rows,
        people=_people(decisions),
    )
    entries = [f"  {_quoted(one.name)}: {_entry(one)}" for one in decisions.treatments]
    width = min(max(map(len, entries)), 48)
    reasons = [_UNFIT if one.name in unfit else one.reason for one in decisions.treatments]
    forms = decisions.forms.describe()
    reasons = [
        f"{forms[one.name]}; {reason}" if one.name in forms else reason
        for one, reason in zip(decisions.treatments, reasons, strict=True)
    ]
    return head + "".join(f"{e:<{width}}  # {r}\n" for e, r in zip(entries, reasons, strict=True))


def _source_options(spec: Spec) -> str:
    given = spec.model_dump(include=set(SourceOptions.model_fields), exclude_defaults=True)
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in given.items())


def _people(decisions: Decisions) -> str:
    """A guess stays a comment, so that each run looks again, and finds second people too."""
    names = ", ".join(map(_quoted, decisions.person))
    person = f"[{names}]" if len(decisions.person) > 1 else names or "false"
    if decisions.protection.person is not None:
        return f"protection: {{person: {person}}}"
    if not decisions.person:
        return (
            f"# Each row is taken for a person of its own: {decisions.person_reason}.\n"
            "# protection: {person: COLUMN}   # if one person can have many rows"
        )
    return (
        f"# People are told by {names}: {decisions.person_reason}.\n"
        f"# protection: {{person: {person}}}   # or another column; false if no person has two rows"
    )


def _entry(treatment: Treatment) -> str:
    return "{public: true}" if treatment.is_public else treatment.word


def _quoted(text: str) -> str:
    if re.fullmatch(r"[\w/][\w./-]*", text) and text.lower() != "null":
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
