"""A first spec for a source, for its owner to review. It quotes no cell."""

from synth.drafts.database import draft_database
from synth.drafts.table import draft_table
from synth.sources.listing import DifferentTablesError
from synth.sources.opening import is_sql
from synth.spec.whole import Spec


def draft_spec(spec: Spec, password: str | None = None) -> str:
    """Commented YAML that marks each guess and gives its reason."""
    if spec.tables or (is_sql(spec.source) and not (spec.table or spec.query)):
        return draft_database(spec, password)
    try:
        return draft_table(spec, password)
    except DifferentTablesError:
        return draft_database(spec, password)
