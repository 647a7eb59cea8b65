"""Choose, among the candidates, the one by which people are counted and the table is split."""

from collections.abc import Sequence

import numpy as np

from synth.inference.column_names import NameHint, is_named_like_subject, name_hint
from synth.inference.cutoffs import MIN_PEOPLE
from synth.inference.people.candidates import Candidate, Search
from synth.inference.people.identifiers import is_personal
from synth.inference.people.pairs import FIXED, Pairs
from synth.inference.people.profiles import Profile

# So few, each with so many people of their own, are their doctors or managers, not households.
FEW_SERVING, MANY_SERVED = 200, 5
# Rows with no id are told apart by a person's traits if those have this many bits.
MIN_STAND_IN_BITS = 7
ABOUT_AS_MANY = 0.9


def choose(
    search: Search, candidates: Sequence[Candidate], declared: Candidate | None
) -> Candidate | None:
    """The likeliest person, or whoever holds all their rows, as a household holds a patient's."""
    able = [one for one in candidates if _has_enough(search, one) and not _serves(search, one)]
    able = [one for one in able if not _serves_another(search, one, candidates)]
    if declared:
        able = [one for one in able if not _is_few(one, declared.distinct)]
    able = [one for one in able if not _is_trait(search, one, [*able, *filter(None, [declared])])]
    if not (best := declared or max(able, key=_rank, default=None)):
        return None
    wider = [one for one in able if _holds(search, one, best)]
    return choose(search, wider, None) or best


def _holds(search: Search, outer: Candidate, inner: Candidate) -> bool:
    return outer.distinct < ABOUT_AS_MANY * inner.distinct and is_within(search, inner, outer)


def _is_trait(search: Search, candidate: Candidate, others: Sequence[Candidate]) -> bool:
    """Whether it holds others who share nothing else, as a postcode does and a household not."""
    if candidate.is_plain_id or not candidate.is_identifier:
        return False
    for inner in (one for one in others if _holds(search, candidate, one)):
        members = np.unique(inner.keys, return_index=True)[1]
        among = Pairs.sharing(candidate.keys[members], search.rng)
        pairs = Pairs(members[among.first], members[among.second])
        if not pairs.fixed(search.others(*candidate.columns)):
            return True
    return False


def _is_few(candidate: Candidate, others: int) -> bool:
    """Whether they are so few beside `others` as doctors are beside their patients."""
    return candidate.distinct < max(min(FEW_SERVING, others / MANY_SERVED), MIN_PEOPLE)


def is_within(search: Search, inner: Candidate, outer: Candidate) -> bool:
    """Whether the rows of each of `inner` are those of one of `outer`, where it has any."""
    pairs = Pairs.sharing(inner.keys, search.rng)
    first, second = outer.keys[pairs.first], outer.keys[pairs.second]
    is_known = (first >= 0) & (second >= 0)
    return bool(is_known.any() and np.mean(first[is_known] == second[is_known]) >= FIXED)


def stand_ins(search: Search, person: Candidate, inner: Sequence[Candidate]) -> list[str]:
    """What tells whose a row is that has no id: the person's traits, or else such as its order."""
    if (person.keys >= 0).all():
        return []
    is_unknown = person.keys < 0
    traits = [trait for trait in person.traits if (trait.codes[is_unknown] >= 0).mean() > 0.5]
    if Pairs.sharing(person.keys, search.rng).bits(traits, search.rng) >= MIN_STAND_IN_BITS:
        return [trait.name for trait in traits]
    apart = [one for one in inner if not set(one.names) & set(person.names)]
    filled = [one for one in apart if (one.keys[is_unknown] >= 0).mean() > 0.5]
    return min(filled, key=lambda one: one.distinct).names if filled else []


def _rank(candidate: Candidate) -> tuple[bool, bool, bool, int]:
    is_filled = bool((candidate.keys >= 0).mean() > 0.5)
    # Of an id and a name for the same people, the id has no namesakes, and so a few more values.
    return candidate.is_clear, is_filled, candidate.is_identifier, candidate.distinct


def _has_enough(search: Search, candidate: Candidate) -> bool:
    """A few are the table's people only if it is mostly about them."""
    own = len(candidate.with_traits)
    is_subject = candidate.is_personal and is_named_like_subject(candidate.names[0])
    is_about = is_subject or (own > 2 and 2 * own > len(search.columns))
    return candidate.distinct >= MIN_PEOPLE or is_about


def _serves(search: Search, candidate: Candidate) -> bool:
    """Whether another column gives each row a person of its own, whom this one looks after."""

    def is_own_person(column: Profile) -> bool:
        return column.distinct == column.filled > search.rows / 2 and is_personal(column)

    is_few = candidate.distinct < min(FEW_SERVING, search.rows / MANY_SERVED)
    return is_few and len(candidate.traits) < 2 and any(map(is_own_person, search.columns))


def _serves_another(search: Search, candidate: Candidate, others: Sequence[Candidate]) -> bool:
    """Whether each of these few has many of another candidate, who are people more surely."""
    name = candidate.names[0]
    is_staff = name_hint(name) == NameHint.PERSON and not is_named_like_subject(name)
    return candidate.distinct < FEW_SERVING and any(
        other.is_human and is_within(search, other, candidate)
        for other in others
        if other.distinct > MANY_SERVED * candidate.distinct
        and (other.is_personal or is_staff or not candidate.is_personal)
    )
