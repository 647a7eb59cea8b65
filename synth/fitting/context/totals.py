"""Which columns add up other rows, and which of two tables gives way when both could."""

from collections.abc import Iterable, Mapping

from synth.constraints.base import Formula
from synth.constraints.extremes import Extreme, find_extremes
from synth.constraints.sibling_totals import (
    SiblingTotal,
    find_sibling_totals,
    find_usual_totals,
    is_adjustable,
    parents_total,
)
from synth.constraints.totals import Total, find_totals
from synth.context.keys import children_key
from synth.fitting.context.real_rows import RealRows

Totals = dict[str, dict[str, Total | SiblingTotal | Extreme]]
"""By table and column."""


def totals_by_table(reals: Mapping[str, RealRows], related: Mapping[str, list[str]]) -> Totals:
    totals: Totals = {}
    for name, real in reals.items():
        owned = (reals[child] for child in real.graph.owned(name))
        totals[name] = {one.column: one for rows in owned for one in find_totals(real, rows)}
    for name, owner in reals.items():
        for child in owner.graph.owned(name):
            totals[name] = {o.column: o for o in find_extremes(owner, reals[child])} | totals[name]
        _share_totals(owner, reals, related, totals)
    return totals


def _share_totals(
    owner: RealRows, reals: Mapping[str, RealRows], related: Mapping[str, list[str]], totals: Totals
) -> None:
    """Add those that the owner's children share. Of two tables that could each share the other's,
    the one whose amounts are free to change does, or else the later."""
    own, sharing, sources = totals[owner.name], set[str](), set[str]()
    later_first = owner.graph.owned(owner.name)[::-1]
    children = sorted(later_first, key=lambda n: _is_rigid(reals[n]))

    def is_added(child: str, one: SiblingTotal) -> bool:
        if is_new := totals[child].setdefault(one.column, one) is one:
            sharing.add(child)
        return is_new

    for child in children:
        for total in _tied_totals(owner, child, own.values()):
            if (shared := parents_total(reals[child], owner, total)) and is_added(child, shared):
                del own[total.column]
    for child in children:
        for other in (o for o in related[child] if not (o in sharing or child in sources)):
            for one in find_sibling_totals(reals[child], owner, reals[other], own):
                if is_added(child, one):
                    sources.add(other)
    over = {child: _over(child, own.values()) for child in children}
    # Of the tables that the owner adds up, the last leads.
    sources.update([child for child in children if over[child]][-1:])
    for child in (child for child in children if child not in sources):
        columns = [c for c in owner.numbers if c not in {one.column for one in over[child]}]
        for one in find_usual_totals(reals[child], owner, columns):
            is_added(child, one)


def _over(child: str, totals: Iterable[Formula]) -> list[Total]:
    return [t for t in totals if isinstance(t, Total) and t.sources[1] == children_key(child)]


def _is_rigid(real: RealRows) -> bool:
    return not all(is_adjustable(real, column) for column in real.numbers)


def _tied_totals(owner: RealRows, child: str, totals: Iterable[Formula]) -> list[Total]:
    """Those over `child` that a formula ties to one over another table, as what is paid is the
    lines' sum plus postage. Were both added up, the postage would be whatever they differ by.
    A total that is nothing where there are no children must come from them."""
    sums = [one for one in totals if isinstance(one, Total)]
    sums = [one for one in sums if one.childless is None or owner[one.sources[1]].numbers.all()]
    own = _over(child, sums)
    others = {one.column for one in sums if one not in own}
    return [
        one
        for one in own
        if one.column in owner.dependents(others) or others & owner.dependents([one.column])
    ]
