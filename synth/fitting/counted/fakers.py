"""Choose and fit the maker of values for a key or text column."""

import contextlib
from dataclasses import replace
from ipaddress import ip_address

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.fakers.codes import Codes
from synth.fakers.kinds import Blanks, Faker, Grouped, WholeNumbers
from synth.fakers.moments import Moments
from synth.fakers.names import (
    HASHES,
    MAX_VARIETY,
    MIN_VARIETY,
    Joined,
    VariedNames,
    word_hashes,
)
from synth.fakers.network import V4_BLOCKS, Ips
from synth.fakers.uuids import Uuids
from synth.fakers.words import Emails, Lines
from synth.fitting.counted.binary import fit_random_bytes
from synth.fitting.counted.codes import fit_codes
from synth.fitting.counted.groups import fit_grouping
from synth.fitting.counted.pools import free_classes, free_pools, growing_pools, pools_in_range
from synth.fitting.counted.real_column import RealColumn
from synth.inference.person_names import locale_of_script
from synth.parsing import arrow
from synth.spec.columns import Fake
from synth.spec.fitting import FitSpec


def fit_faker(column: RealColumn, fake: Fake) -> Faker:
    is_id = fake.can_be_unique or fake == Fake.NAME
    can_group = is_id and not column.is_unique and not arrow.most_levels(column.type)
    rows = len(column.column)
    if not can_group or not (grouping := fit_grouping(column.tally.rows, rows, column.min_rows)):
        return _values(column, fake)
    # Two groups should not share an id, but unique ones take one shape, and need room in the type.
    is_roomy = (arrow.whole_limit(column.type) or 2**31) >= 2**31 - 1
    values = _values(column, fake)
    if is_roomy and not (isinstance(values, Codes) and _has_many_shapes(values)):
        values = _values(replace(column, is_unique=True), fake)
    return Grouped.model_validate({"values": values, "grouping": grouping})


def fit_joined(column: RealColumn, parts: list[str], separator: str) -> Joined:
    return Joined(parts=parts, separator=separator, alone=_names(column, Fake.NAME))


def _has_many_shapes(codes: Codes) -> bool:
    """Whether it has several, each with room for ids that seldom meet."""
    weights = codes.weights or [1]
    rooms = [pattern.pool.capacity for pattern in codes.patterns]
    is_roomy = all(room >= 10 * weight for room, weight in zip(rooms, weights, strict=True))
    return is_roomy and max(weights) < 0.9 * sum(weights)


def _values(column: RealColumn, fake: Fake) -> Faker:
    kind = column.type
    if arrow.is_uuid(kind):
        return Uuids(form="bytes")
    if arrow.is_instant(kind):
        return Moments.after(column.name, column.taken)
    if not arrow.is_text(kind) and fake != Fake.CARD:
        return _whole_numbers(column)
    match fake:
        case Fake.UUID:
            return Uuids(
                form="upper" if arrow.matching_share(column.distinct, "[A-F]") > 0.5 else "lower"
            )
        case Fake.EMAIL:
            return _emails(column)
        case Fake.IP:
            return _ips(column)
        case Fake.NAME | Fake.FIRST_NAME | Fake.LAST_NAME:
            return _names(column, fake)
        case Fake.ADDRESS | Fake.COMPANY | Fake.SENTENCE:
            return Lines(fake=fake, locale=column.locale)
        case Fake.BYTES:
            return fit_random_bytes(column)
        case Fake.BLANK:
            return Blanks(blank="{}" if isinstance(kind, pa.JsonType) else "")
    return fit_codes(column, fake)


def _whole_numbers(column: RealColumn) -> WholeNumbers:
    real, limit = column.taken.to_numpy(), arrow.whole_limit(column.type)
    assert limit
    digits = len(str(min(max(int(real.max(initial=1)), 1), limit)))
    # Fewer digits are the last resort, for real values that fill the top of their type.
    pools = (
        pools_in_range(real, limit)
        + growing_pools(real, digits, limit)
        + growing_pools(real, 1, 10 ** (digits - 1))
    )
    return WholeNumbers(name=column.name, is_unique=column.is_unique, pools=pools)


def _emails(column: RealColumn) -> Emails:
    found = pc.extract_regex(column.taken_texts, r"(?P<n>\d{1,18})@example\.").drop_null()
    pools = growing_pools(found.field("n").cast(pa.int64()).to_numpy(), 3, 10**18)
    return Emails(name=column.name, locale=column.locale, is_unique=column.is_unique, pools=pools)


def _ips(column: RealColumn) -> Ips:
    real = []
    for text in column.taken_texts.to_pylist():
        with contextlib.suppress(ValueError):
            real.append(int(ip_address(text.strip())) % 2**32)
    is_v6 = arrow.matching_share(column.distinct, ":") > 0.5
    spans = [(1, 2**32)] if is_v6 else [(int(net[1]), int(net[-1])) for net in V4_BLOCKS]
    pools = [pool for span in spans for pool in free_pools(np.array(real, np.int64), *span)]
    return Ips(name=column.name, is_unique=column.is_unique, is_v6=is_v6, pools=pools)


def _names(column: RealColumn, fake: Fake) -> VariedNames:
    is_upper, is_lower = (
        arrow.matching_share(column.distinct, r"^\P{Ll}*\p{Lu}{2}\P{Ll}*$"),
        arrow.matching_share(column.distinct, r"^\p{Ll}"),
    )
    is_default = column.locale == FitSpec.model_fields["locale"].default
    in_script = locale_of_script(column.distinct[:50].to_pylist()) if is_default else None
    # A first name is nobody's secret. No last name is a real one, and so no whole name is.
    taken = [] if fake == Fake.FIRST_NAME else column.taken_texts.to_pylist()
    return VariedNames(
        fake=fake,
        locale=in_script or column.locale,
        variety=_variety(len(column.distinct), int(column.tally.rows.sum())),
        is_filed=arrow.matching_share(column.distinct, ", ") > 0.5,
        case="upper" if is_upper > 0.5 else "lower" if is_lower > 0.5 else None,
        free=free_classes(word_hashes(taken), 0, HASHES),
    )


def _variety(distinct: int, rows: int) -> int:
    """How many equally likely names give `distinct` of them in `rows` draws, to within a tenth."""
    if distinct < MIN_VARIETY:
        return 5 * MIN_VARIETY
    sizes = np.geomspace(MIN_VARIETY, MAX_VARIETY, 80)
    seen = sizes * -np.expm1(-rows / sizes)
    return int(sizes[np.searchsorted(seen, 0.97 * distinct).clip(max=len(sizes) - 1)])
