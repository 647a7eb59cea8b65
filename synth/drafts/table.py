"""A first spec for one table."""

from collections.abc import Mapping

import pyarrow as pa

from synth.columns.roles import Treatment
from synth.dataset.folding import ROWS, list_columns
from synth.dataset.subset import bounded_subset
from synth.drafts.opening import open_to_draft
from synth.drafts.schema import guessed_order
from synth.drafts.text import commented, head, quoted
from synth.fitted.decisions import Decisions
from synth.inference.decisions import decide
from synth.inference.forms import unwrap
from synth.inference.json_columns import json_columns
from synth.parsing import arrow
from synth.spec.columns import ColumnSpec, Role
from synth.spec.whole import Spec

_BODY = """\
# rows: {rows:<19} # as many as the source has
# target: COLUMN            # also score how well synthetic rows train a model to predict it

{people}

# category, number and time are learned, and drop is left out. The rest are made up: key, text,
# or a kind such as email, name or blank. {{public: true}} keeps every value, however rare.
columns:
"""
_UNFIT = "its type cannot be synthesized"


def draft_table(spec: Spec, password: str | None) -> str:
    whole = open_to_draft(spec, password)[ROWS]
    table = bounded_subset(whole, spec.seed, spec.protection.min_rows)
    lists = list_columns(table.schema, spec.columns)
    documents = [name for _, name in json_columns({ROWS: table}, spec)]
    table = table.drop_columns(lists + documents)  # A release takes these apart.
    unfit = unfit_columns(table, spec.columns)
    columns = dict.fromkeys(unfit, ColumnSpec(role=Role.DROP)) | spec.columns
    decisions = decide(table, spec.model_copy(update={"columns": columns}))
    people = _people(decisions) + _history(table, decisions)
    top = head(spec) + _BODY.format(rows=whole.rows, people=people)
    lines = column_lines(decisions)
    lines |= {name: (lines[name][0], _UNFIT) for name in unfit}
    notes = [(f"  # {quoted(name)}", "a list, whose items are learned as rows") for name in lists]
    notes += [(f"  {quoted(name)}: {Role.JSON}", "learned field by field") for name in documents]
    return top + commented([*lines.values(), *notes])


def unfit_columns(table: pa.Table, columns: Mapping[str, ColumnSpec]) -> list[str]:
    """Those whose type cannot be synthesized."""
    _, plain = unwrap(table.drop_columns(list_columns(table.schema, {})), columns)
    return [field.name for field in plain.schema if not arrow.is_supported(field.type)]


def column_lines(decisions: Decisions) -> dict[str, tuple[str, str]]:
    """Each column's entry under `columns`, and the reason for it."""
    forms = {name: f"{words}; " for name, words in decisions.forms.describe().items()}
    return {
        one.name: (f"  {quoted(one.name)}: {_entry(one)}", forms.get(one.name, "") + one.reason)
        for one in decisions.treatments
    }


def _people(decisions: Decisions) -> str:
    """A guess stays a comment, so that each run looks again, and finds second people too."""
    names = ", ".join(map(quoted, decisions.person))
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


def _history(table: pa.Table, decisions: Decisions) -> str:
    if len(decisions.person) != 1 or (of := decisions.person[0]) not in table.column_names:
        return ""
    typed = decisions.typed(table)
    if typed[of].null_count or not (order := guessed_order(typed, arrow.codes(typed[of]))):
        return ""
    return (
        "\n# A guess: each person's rows are steps in time. To keep them together and in order:"
        f"\n# history: {{of: {quoted(of)}, order: {quoted(order)}}}"
    )


def _entry(treatment: Treatment) -> str:
    return "{public: true}" if treatment.is_public else treatment.word
