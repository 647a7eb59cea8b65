"""The checks that only related tables have. `judge` and `approve` take them as `extra`."""

from collections.abc import Iterator

from synth.gate.checks import TRAIN_LESS, Check, Kind
from synth.metrics.figures import Figure
from synth.metrics.related.figures import DatabaseScores, LinkScore
from synth.metrics.scorecard import Scorecard
from synth.spec.gate import GatePolicy

TRAIN_MORE = "Train for longer (--max-minutes, --epochs, or the option steps)."
SECOND_PARENT = (
    "Protection flattens the largest parents. If the table is no secret, list it under `public`; "
    "else train for longer."
)
# Where the spec does not set max_column_error and max_dependence_loss.
SHAPE_ERROR = 0.1
DEPENDENCE_LOSS = 0.5


def family_checks(
    scores: DatabaseScores, policy: GatePolicy, *, keeps_relations: bool = True
) -> list[Check]:
    """With `relations: false`, a broken link across tables only warns."""
    own = list(_of_families(scores.families, policy)) if scores.families else []
    return own + [_of_link(link, policy, keeps_relations) for link in scores.links]


def _of_families(card: Scorecard, policy: GatePolicy) -> Iterator[Check]:
    if card.privacy is None or card.fidelity is None:
        cause = "; ".join(card.unscored.values())
        yield Check("unscored families", Figure(value=1.0), 0.0, f"The cause: {cause}.", "leak")
        return
    for name, figure, tolerance in [
        ("copied families", card.privacy.unique_copies, policy.max_copies),
        ("nearly copied families", card.privacy.near_copies, policy.max_near_copies),
        ("family membership by distance", card.privacy.membership_distance.auc, policy.max_attack),
        ("family membership by density", card.privacy.membership_density.auc, policy.max_attack),
    ]:
        yield Check(name, figure, tolerance, TRAIN_LESS, "leak")
    yield Check("family detection", card.fidelity.detection, policy.max_detection, TRAIN_MORE)


def _of_link(link: LinkScore, policy: GatePolicy, keeps_relations: bool) -> Check:
    kind: Kind = "advice" if link.kind == "broken link" and not keeps_relations else "basic"
    shape = SHAPE_ERROR if policy.max_column_error is None else policy.max_column_error
    loss = DEPENDENCE_LOSS if policy.max_dependence_loss is None else policy.max_dependence_loss
    tolerance, remedy = {
        "broken keys": (0.0, f"It must hold that {link.words}."),
        "backward steps": (0.0, "The order must never fall within a parent."),
        "broken link": (policy.max_broken, f"In the source, {link.words}. Leave `relations` on."),
        "shape": (shape, TRAIN_MORE),
        "second parent": (shape, SECOND_PARENT),
        "lost dependence": (loss, TRAIN_MORE),
    }[link.kind]
    return Check(link.name, link.figure, tolerance, remedy, kind, link.columns, link.table)
