"""A column's role from its type, its name and the spec, and from noisy answers where those fail."""

import pyarrow as pa

from synth.columns.roles import Treatment
from synth.constraints.rules import named_columns
from synth.fitting.noisy.column import NoisyColumn
from synth.inference.column_checks import suits
from synth.inference.column_names import (
    NameHint,
    ends_in_key,
    is_named_like_id,
    is_named_like_subject,
    mentions_email,
    name_hint,
    named_as,
)
from synth.parsing import arrow
from synth.spec.columns import ColumnSpec, Fake, Role
from synth.spec.fitting import FitSpec
from synth.spec.rules import UniqueRule

MIN_KEPT_SHARE = 0.5
# A column named like a person's details is learned only if frequent values all but fill it.
MIN_KEPT_SHARE_IF_PERSONAL = 0.9
MIN_ID_SHARE = 0.1
MIN_KEY_SHARE = 0.7


def public_treatment(field: pa.Field, spec: FitSpec) -> Treatment:
    """With no look at a cell. Unless `is_chosen`, a noisy look may yet find it an id or text."""
    name, kind, own = field.name, field.type, spec.columns.get(field.name, ColumnSpec())
    role, fake, reason = own.role, own.fake, "the spec says so"
    if role == Role.PROSE:
        role, fake, reason = Role.TEXT, Fake.BLANK, "with epsilon, free text is not learned"
    if not role and (spec.protection.person_columns == [name] or arrow.is_uuid(kind)):
        role = Role.TEXT if fake and not fake.can_be_unique else Role.KEY
        reason = "its type is UUID" if arrow.is_uuid(kind) else "it is the person column"
    elif not role and fake:
        has_room = not arrow.most_levels(kind) and fake != Fake.BYTES
        role = Role.KEY if fake.can_be_unique and has_room else Role.TEXT
    elif not role:
        allowed = (one for one in (Role.TIME, Role.NUMBER, Role.CATEGORY) if suits(kind)[one])
        role, reason = Role.CATEGORY if own.values else next(allowed), "its type says so"
    if role in (Role.KEY, Role.TEXT) and not fake:
        fake = _named_fake(field, role)
    is_chosen = bool(own.role or own.fake or own.values)
    return Treatment(name=name, role=role, reason=reason, fake=fake, is_chosen=is_chosen)


def paid_treatment(column: NoisyColumn, spec: FitSpec, is_ruled: bool) -> Treatment:
    """A column that a rule reads stays learned, whatever it holds."""
    field, treatment = column.field, public_treatment(column.field, spec)
    is_open = treatment.role.is_modelled and not (treatment.is_chosen or is_ruled)
    if not is_open or arrow.most_levels(field.type) or getattr(field.type, "ordered", False):
        return treatment
    if arrow.is_text(field.type):
        fake, reason = _text_fake(column), "too few of its values are frequent enough to keep"
    else:
        is_id = _is_named_id(field) and column.distinct_share >= MIN_ID_SHARE
        fake, reason = Fake.CODE if is_id else None, "it is named like an id, and has many values"
    if not fake:
        return treatment
    is_key = fake.can_be_unique and column.distinct_share >= MIN_KEY_SHARE
    role = Role.KEY if is_key else Role.TEXT
    return Treatment(name=field.name, role=role, reason=reason, fake=fake)


def ruled_columns(spec: FitSpec, names: list[str]) -> set[str]:
    rules = [rule for rule in spec.rules if not isinstance(rule, UniqueRule)]
    return {name for rule in rules for name in named_columns(rule, names)}


def _text_fake(column: NoisyColumn) -> Fake | None:
    voted, named = column.kind, named_as(column.field.name)
    if voted in (Fake.EMAIL, Fake.UUID):
        return Fake(voted)
    least = MIN_KEPT_SHARE_IF_PERSONAL if named else MIN_KEPT_SHARE
    is_empty = not column.levels.sure_rest and column.levels.states
    if is_empty or column.levels.kept_share >= least:
        return None
    return named or (voted if isinstance(voted, Fake) else Fake.CODE)


def _is_named_id(field: pa.Field) -> bool:
    name = field.name
    if not arrow.whole_limit(field.type):
        return False
    if named_as(name) in (Fake.PHONE, Fake.CODE) and name_hint(name) != NameHint.MEASURE:
        return True
    if pa.types.is_floating(field.type):  # It need not be whole, as a `reynolds_number` is not.
        return ends_in_key(name)
    return is_named_like_id(name) or is_named_like_subject(name)


def _named_fake(field: pa.Field, role: Role) -> Fake:
    if arrow.is_uuid(field.type):
        return Fake.UUID
    suited = suits(field.type)
    named = Fake.EMAIL if mentions_email(field.name) else named_as(field.name)
    if named and suited[named] and (named.can_be_unique or role == Role.TEXT):
        return named
    return Fake.BLANK if role == Role.TEXT and suited[Fake.BLANK] else Fake.CODE
