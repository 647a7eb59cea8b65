"""Which columns name places or companies, and what may stand in for their rare values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import Threshold, ValueCounts
from synth.columns.public_lists import are_places, area_lists, folded
from synth.columns.roles import Treatment
from synth.encoding.forms.stand_ins import StandIns
from synth.encoding.forms.step import stored_field
from synth.fakers.names import cased, whole_hashes
from synth.fakers.words import made_up_words
from synth.inference.column_names import name_words
from synth.parsing import arrow
from synth.spec.columns import Role

GROUPS, MIN_LISTED_SHARE, MIN_VALUES, MAX_WORDS = 31, 0.6, 5, 6
MIN_CODED_SHARE = 0.9
_LEGAL_FORM = r"(?i)[ ,](inc|llc|llp|ltd|limited|plc|corp|corporation|co|gmbh|ag|s\.?a|b\.?v)\.?$"


class Noun(StrEnum):
    CITY = "city"
    COMPANY = "company"


_NAMES = {
    Noun.CITY: r"\b(city|town|hometown|village)( name)?$",
    Noun.COMPANY: r"\b(company|employer|organi[sz]ation|firm|supplier|vendor|merchant)( ?name)?$"
    r"|\bcompanies( name)?$|\bbusiness name$",
}


def noun_of(name: str, tally: ValueCounts) -> str | None:
    """What a column of text names, if it is a kind of thing that can be made up."""
    values = arrow.spread(tally.values)
    is_short = rf"^\PN*\pL{{2}}\S*( \S+){{0,{MAX_WORDS - 1}}}$"
    if len(values) < MIN_VALUES or arrow.matching_share(values, is_short) < MIN_LISTED_SHARE:
        return None
    if area := _area_list(values):
        return area[0]
    words = " ".join(name_words(name))
    named = next((noun for noun, pattern in _NAMES.items() if re.search(pattern, words)), None)
    if named or arrow.matching_share(values, _LEGAL_FORM) > 0.3:
        return named or Noun.COMPANY
    return Noun.CITY if are_places(tally.values, tally.rows) else None


def find_stand_ins(
    table: pa.Table, released: Sequence[Treatment], thresholds: Mapping[str, Threshold], locale: str
) -> Iterator[StandIns]:
    """For each such category that has rare values."""
    for one in released:
        field, (min_rows, people) = table.field(one.name), thresholds[one.name]
        is_open = not getattr(field.type, "ordered", False)
        if one.role != Role.CATEGORY or not arrow.is_text(field.type) or not is_open:
            continue
        tally = ValueCounts.of(table[one.name], people)
        if not tally.rare_share(min_rows) or not (noun := noun_of(one.name, tally)):
            continue
        area = _area_list(tally.values)
        listed = area[1] if area else pa.array(made_up_words(noun, locale))
        room = (arrow.most_levels(field.type) or 2**31) - np.sum(tally.holders >= min_rows) - 1
        if values := _unlike(tally.values, listed)[: max(int(room), 0)]:
            yield StandIns(source=stored_field(field), noun=noun, values=values)


def _area_list(values: pa.Array) -> tuple[str, pa.Array] | None:
    """The list of countries or states that has most of them, by name or by code."""
    own, found = folded(values), []
    for noun, listed in area_lists():
        # Many short codes, such as those of languages, are a country's too by chance.
        is_coded = pc.all(pc.ascii_is_upper(listed)).as_py()
        hits = pc.is_in(values, listed) if is_coded else pc.is_in(own, folded(listed))
        if hits.true_count >= (MIN_CODED_SHARE if is_coded else MIN_LISTED_SHARE) * len(own):
            found.append((hits.true_count, noun, listed))
    return max(found, key=lambda one: one[0])[1:] if found else None


def _unlike(real: pa.Array, listed: pa.Array) -> list[str]:
    """The listed values that are no real one, in the real ones' case, and no longer than those.

    Anybody can make the list, so a value that was missing from it would be known to be real. A
    real one therefore takes a whole group with it. The groups are the same in every release.
    """
    is_real = np.asarray(pc.is_in(folded(listed), folded(real)))
    fits = np.asarray(pc.less_equal(pc.utf8_length(listed), pc.max(pc.utf8_length(real))))
    for groups in (GROUPS, 2 * GROUPS):
        group = whole_hashes(listed.to_pylist()) % groups
        if (is_free := fits & ~np.isin(group, group[is_real])).any():
            break
    cases = {"upper": r"^\P{Ll}*$", "lower": r"^\P{Lu}*$"}
    case = next(
        (case for case, one in cases.items() if arrow.matching_share(real, one) > 0.9), None
    )
    free = listed.take(np.flatnonzero(is_free)[np.argsort(group[is_free], kind="stable")])
    return list(dict.fromkeys(cased(free, case).to_pylist()))
