"""One scorecard for rows that were drawn at other shares than the source's, from several.

- Beside all real rows they are searched for every leak, and held to the source's relations.
- Each class is also attacked alone, beside all real rows of that class. A copy of a rare class
  would otherwise pass as a small share of the table. The worse figure stands.
- Their distributions are compared with real rows that are thinned to the shares.
"""

import hashlib
from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

from synth.metrics.conditioned import by_holdout_alone
from synth.metrics.figures import Difference, Figure, Membership, Privacy, Record
from synth.metrics.leaks.identifiers import MAX_KEPT
from synth.metrics.scores import PRIVATE_COLUMN_FIGURES, Scorecard
from synth.metrics.table import MIN_ROWS
from synth.spec.shares import Shares, shares_in_words

Scored = TypeVar("Scored", bound=Record)
Attacked = TypeVar("Attacked", Privacy, Difference)

_OF_ANY_ROWS = {*PRIVATE_COLUMN_FIGURES, "repeated", "grouping"}
"""A column's figures that do not follow the shares."""
_OF_A_CLASS = ("real_values", "inference")
"""A column's leaks that are sought in each class. A made-up value is rare only in all rows."""
_NOT_JUDGED = ("exact_copies", "closer_to_train", "singling_out_control")
_DISTRIBUTED = ("shape", "second parent", "lost dependence")
"""The kinds of link that follow the shares."""


def with_likeness(whole: Scorecard, thinned: Scorecard, shares: Shares) -> Scorecard:
    """With the fidelity that the rows have beside the `thinned` real ones."""
    alike = {one.name: one for one in thinned.columns}
    columns = [
        alike.get(one.name, one).model_copy(update={k: getattr(one, k) for k in _OF_ANY_ROWS})
        for one in whole.columns
    ]
    links = [one for one in whole.links if one.kind not in _DISTRIBUTED]
    basis = repr([whole.basis, shares_in_words(shares)])
    parts = {name: getattr(thinned, name) for name in ("fidelity", "likelihood", "pairs")} | {
        "columns": columns,
        "links": links + [one for one in thinned.links if one.kind in _DISTRIBUTED],
        "tables": {
            name: with_likeness(own, thinned.tables[name], shares) if own.is_learned else own
            for name, own in whole.tables.items()
        },
        "unscored": thinned.unscored | whole.unscored,
        "thinned": thinned.rows,
        "basis": whole.basis and hashlib.sha256(basis.encode()).hexdigest()[:16],
    }
    return whole.model_copy(update=parts)


def with_classes(whole: Scorecard, classes: Sequence[Scorecard]) -> Scorecard:
    """With the leaks that are found in any class. One that could not be attacked is no pass."""
    tables = {
        name: with_classes(own, [one.tables[name] for one in classes]) if own.is_learned else own
        for name, own in whole.tables.items()
    }
    # A class may rightly have next to no rows in a table below the root.
    classes = [one for one in classes if one.rows.synthetic >= MIN_ROWS]
    unscored = {f"{part} of a class": why for one in classes for part, why in one.unscored.items()}
    columns = [{own.name: own for own in one.columns} for one in classes]
    groups = [group for one in (whole, *classes) for group in one.copied_groups]
    privacy = whole.privacy and worst_attacks(
        # Real twins tell how often a row is met by chance only at the source's own shares.
        whole.privacy.model_copy(
            update={"unique_copies": by_holdout_alone(whole.privacy.unique_copies, whole.rows)}
        ),
        [(one.privacy, one.rows.synthetic) for one in classes if one.privacy],
    )
    parts = {
        "privacy": privacy,
        "copied_groups": sorted(groups, key=lambda group: -group.figure.excess)[:MAX_KEPT],
        "columns": [
            _worst(one, [own[one.name] for own in columns if one.name in own], _OF_A_CLASS)
            for one in whole.columns
        ],
        "tables": tables,
        "unscored": whole.unscored or unscored,
    }
    return whole.model_copy(update=parts)


def worst_attacks(whole: Attacked, classes: Sequence[tuple[Attacked, int]]) -> Attacked:
    """`classes` come with their numbers of synthetic rows."""
    # Rows lie beside real ones more often in some classes than in others.
    total = sum(rows for _, rows in classes)
    mixed = sum((one.near_copies.chance or 0.0) * rows / total for one, rows in classes)
    near = whole.near_copies.allowing(max(0.0, mixed - (whole.near_copies.chance or 0.0)))
    whole = whole.model_copy(update={"near_copies": near})
    judged = [name for name, _ in whole if name not in _NOT_JUDGED]
    return _worst(whole, [one for one, _ in classes], judged)


def _worst(whole: Scored, classes: Sequence[Scored], fields: Sequence[str]) -> Scored:
    """A limit is one on the excess, so the figure with the most passes only if all of them do."""
    worst: dict[str, object] = {}
    for name in fields:
        found = [own for one in (whole, *classes) if (own := getattr(one, name))]
        if found and isinstance(found[0], Figure | Membership):
            excess = "auc.excess" if isinstance(found[0], Membership) else "excess"
            worst[name] = max(found, key=attrgetter(excess))
        elif found:
            worst[name] = max(found, key=lambda groups: max(one.figure.excess for one in groups))
    return whole.model_copy(update=worst)
