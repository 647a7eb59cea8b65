"""The scores of rows that were drawn under conditions."""

from operator import attrgetter

from synth.metrics.figures import Figure, Privacy, Rows
from synth.metrics.noise import most_by_chance
from synth.metrics.scores import Scorecard


def under_conditions(whole: Scorecard, alike: Scorecard | None) -> Scorecard:
    """`whole` is scored beside all real rows, and `alike` beside those that meet the conditions,
    if they are enough.

    How often rows lie close by chance differs from one part of a table to another, so the attacks
    on whole rows are `alike`'s. A root can only copy a root that meets the conditions, but the
    rows below it can copy anyone's.
    """
    whole, tables = without_crowds(whole), {}
    if not alike:
        return whole
    for at, (name, own) in enumerate(whole.tables.items()):
        privacy = alike.tables[name].privacy
        if at and privacy and own.privacy:
            privacy = _against_everyone(privacy, own.privacy, own.rows)
        tables[name] = own.model_copy(update={"privacy": privacy or own.privacy})
    return whole.model_copy(update={"privacy": alike.privacy or whole.privacy, "tables": tables})


def without_crowds(card: Scorecard) -> Scorecard:
    """Rows that are drawn from one part of a table rightly crowd the few people who are there."""
    privacy = card.privacy and card.privacy.model_copy(update={"favoured_people": None})
    tables = {name: without_crowds(own) for name, own in card.tables.items()}
    return card.model_copy(update={"privacy": privacy, "tables": tables})


def _against_everyone(alike: Privacy, whole: Privacy, rows: Rows) -> Privacy:
    """With the worse figure of each attack whose baseline, the holdout, is fair to any rows."""
    copies = alike.unique_copies, by_holdout_alone(whole.unique_copies, rows)
    worse: dict[str, object] = {"unique_copies": max(copies, key=attrgetter("excess"))}
    for attack in ("membership_distance", "membership_density"):
        both = getattr(alike, attack), getattr(whole, attack)
        worse[attack] = max(both, key=attrgetter("auc.excess"))
    return alike.model_copy(update=worse)


def by_holdout_alone(copies: Figure, rows: Rows) -> Figure:
    """Without the bound from real twins, which holds only for rows drawn from the whole table."""
    most, ratio = min(rows.train, rows.synthetic), rows.train / rows.holdout
    bound = most_by_chance((copies.real or 0.0) * most / ratio, ratio, tests=2)
    return copies.model_copy(update={"chance": min(1.0, bound / most)})
