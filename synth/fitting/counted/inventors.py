"""Choose and fit the maker of values for a key or text column."""

import contextlib
from ipaddress import ip_address

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.fitting.counted.codes import fit_codes
from synth.fitting.counted.pools import free_classes, free_pools, growing_pools
from synth.fitting.counted.real_column import RealColumn
from synth.spec.columns import Fake
from synth.transform.invented.inventors import Blanks, Inventor, Uuids, WholeNumbers
from synth.transform.invented.network import V4_BLOCKS, Ips
from synth.transform.invented.words import Emails, Lines, Names, name_hashes


def fit_inventor(column: RealColumn, fake: Fake) -> Inventor:
    kind = column.type
    if arrow.is_uuid(kind):
        return Uuids(form="bytes")
    if not arrow.is_text(kind) and fake != Fake.CARD:
        return _whole_numbers(column)
    match fake:
        case Fake.UUID:
            return Uuids(form="upper" if column.share("[A-F]") > 0.5 else "lower")
        case Fake.EMAIL:
            return _emails(column)
        case Fake.IP:
            return _ips(column)
        case Fake.NAME | Fake.FIRST_NAME | Fake.LAST_NAME:
            return _names(column, fake)
        case Fake.ADDRESS | Fake.SENTENCE:
            return Lines(fake=fake, locale=column.locale)
        case Fake.BLANK:
            return Blanks(blank="{}" if isinstance(kind, pa.JsonType) else "")
    return fit_codes(column, fake)


def _whole_numbers(column: RealColumn) -> WholeNumbers:
    real, limit = column.taken.to_numpy(), arrow.whole_limit(column.type)
    assert limit
    digits = len(str(min(max(int(real.max(initial=1)), 1), limit)))
    # Fewer digits are the last resort, for real values that fill the top of their type.
    pools = growing_pools(real, digits, limit) + growing_pools(real, 1, 10 ** (digits - 1))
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
    is_v6 = column.share(":") > 0.5
    spans = [(1, 2**32)] if is_v6 else [(int(net[1]), int(net[-1])) for net in V4_BLOCKS]
    pools = [pool for span in spans for pool in free_pools(np.array(real, np.int64), *span)]
    return Ips(name=column.name, is_unique=column.is_unique, is_v6=is_v6, pools=pools)


def _names(column: RealColumn, fake: Fake) -> Names:
    real = column.taken_texts
    if fake != Fake.NAME:
        common = column.distinct.filter(column.tally.holders >= max(column.min_rows, 2))
        real = real.filter(pc.invert(pc.is_in(real, common)))
    is_upper, is_lower = column.share(r"^\P{Ll}*\p{Lu}{2}\P{Ll}*$"), column.share(r"^\p{Ll}")
    return Names(
        fake=fake,
        locale=column.locale,
        is_filed=column.share(", ") > 0.5,
        case="upper" if is_upper > 0.5 else "lower" if is_lower > 0.5 else None,
        free=free_classes(name_hashes(real.to_pylist()), 0, 2**32),
    )
