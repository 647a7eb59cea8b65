"""All that fitting decided about one private table of a database."""

from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from synth.columns.values import Frame, Values
from synth.constraints.alignment import Alignment
from synth.constraints.base import Constraint, Formula, is_free
from synth.constraints.equalities import Equality
from synth.constraints.plan import AcrossRows, Plan
from synth.constraints.sibling_totals import SiblingTotal
from synth.constraints.unique_sets import UniqueSet
from synth.constraints.usual_copies import UsualCopy
from synth.context.groups import Group
from synth.context.keys import Join, To, children_key, part_of, previous_key, reaches, shown
from synth.context.number_steps import NumberStep
from synth.context.steps import Step
from synth.dataset.graph import Graph, Link
from synth.encoding.avoidance import Avoidance
from synth.encoding.histogram import Histogram
from synth.encoding.scale import Scale, scales_of
from synth.encoding.tokens import TokenEncoder
from synth.fitted.transformer import Transformer
from synth.spec.columns import Role
from synth.storage.stored import Stored


class Stage(Enum):
    """When a constraint across rows is enforced, which is as soon as all that it reads is known."""

    BEFORE_ROW = auto()
    """A formula of other rows alone. The network is given its value, and draws the rest to suit."""
    AFTER_ROW = auto()
    """A formula that also reads the row itself."""
    TEST = auto()
    """No formula: a row that breaks it is drawn again."""
    AFTER_CHILDREN = auto()
    """A formula of the children, or of a sibling table's rows."""
    LINKING = auto()
    """No formula, and it reads a second parent: that parent is chosen to keep it."""

    @classmethod
    def of(cls, constraint: Constraint) -> "Stage":
        if not isinstance(constraint, Formula):
            return cls.LINKING if To.LINK in map(reaches, constraint.subjects) else cls.TEST
        reached = set(map(reaches, constraint.sources))
        if To.CHILDREN in reached or isinstance(constraint, SiblingTotal):
            return cls.AFTER_CHILDREN
        return cls.AFTER_ROW if None in reached else cls.BEFORE_ROW


class SideLink(Stored):
    """A foreign key that owns nothing. Both its ends descend from one row of `within`, if any.

    A row draws the `traits` of a private parent, and in a tree its own level. A public parent
    `is_joined` to the rows that it looks up, unless an earlier release fitted it. It is
    often the same as that of an ancestor's link `usually`, as a client's district is the account's.
    In each pair of `groups`, the row's is the parent's. A link `is_mutual` as spouses are.
    """

    link: Link
    within: str | None
    is_nullable: bool
    traits: list[str] = []
    has_levels: bool = False
    is_joined: bool = False
    usually: Link | None = None
    groups: list[tuple[Group, Group]] = []
    is_mutual: bool = False

    @property
    def shared(self) -> list[tuple[Group, Group]]:
        """The `groups`, and the ancestor that both ends are `within`."""
        return [(Group(top), Group(top)) for top in filter(None, [self.within])] + self.groups

    @property
    def copy_key(self) -> str:
        """The part that is 1 in a row that points where its ancestor does."""
        return part_of(str(self.link), "is copy")

    @property
    def copied_key(self) -> str:
        assert self.usually
        return Join(To.ANCESTOR, self.usually.child).key(link_key(self.usually))

    @property
    def parts(self) -> list[str]:
        """The keys that are drawn to choose the parent by."""
        traits = [trait_key(self.link, name) for name in self.traits]
        return [level_key(self.link)] * self.has_levels + traits


class FittedTable(Stored):
    """`transformer` has the table's own columns. `extra` encodes what else is drawn for a row:
    gaps, links, how many children it has, and which earlier row each of `repeats` repeats.

    Rows are *alike* if they have the same `kinds`, such as two payments of one sort. `loose` is how
    many rows with no owner there are for each root, and `size` how many in all.
    """

    transformer: Transformer
    order: str | None = None
    extra: dict[str, TokenEncoder] = {}
    steps: list[Step] = []
    number_steps: list[NumberStep] = []
    constraints: list[AcrossRows] = []
    """Those that read other rows. What one reads decides when it is enforced: see `Stage`."""
    usual_copies: list[UsualCopy] = []
    links: list[SideLink] = []
    unique_sets: list[UniqueSet] = []
    """What the rows of one parent never share."""
    counts: list[str] = []
    has_siblings: bool = False
    kinds: list[str] = []
    repeats: list[str] = []
    seasons: dict[str, list[int]] = {}
    """For some keys, how many rows back further values are told, such as a week's."""
    recurring: list[str] = []
    """Made-up columns whose values come back within a parent, as a payee's account does."""
    related: list[str] | None = None
    """The sibling tables of which its rows are told. None for all."""
    alignments: list[Alignment] = []
    """Those in which it is the leader or the follower."""
    loose: float = 0.0
    size: float = 1.0
    tokens: list[str] = []
    """The names of a network's tokens, in the order of its weights. A flat table has no need of
    them: its tokens are its encoders, by name and in order."""

    @cached_property
    def encoders(self) -> dict[str, TokenEncoder]:
        own = self.transformer.encoders
        return {k: e for k, e in own.items() if isinstance(e, TokenEncoder)} | self.extra

    @cached_property
    def scales(self) -> dict[str, Scale]:
        return scales_of(self.transformer.columns)

    @cached_property
    def stages(self) -> dict[Stage, list[Any]]:
        return {at: [one for one in self.constraints if Stage.of(one) == at] for at in Stage}

    @cached_property
    def context_keys(self) -> list[str]:
        """What a row reads of the rows that are drawn before it."""
        early = [one for one in self.constraints if Stage.of(one) != Stage.AFTER_CHILDREN]
        keys = [key for one in early for key in one.subjects]
        keys += [key for step in self.steps for key in step.context_keys]
        keys += [one.counterpart.key for one in self.usual_copies if one.counterpart]
        keys += [side.copied_key for side in self.links if side.usually]
        keys += [previous_key(self.order)] if self.order else []
        known = (To.PLACE, To.PREVIOUS, To.ANCESTOR)
        return [key for key in dict.fromkeys(keys) if reaches(key) in known]

    @cached_property
    def plan_after(self) -> Plan:
        """The constraints within a row, once the balances and totals have been worked out."""
        later = (*self.stages[Stage.AFTER_ROW], *self.stages[Stage.AFTER_CHILDREN])
        plan = self.transformer.plan
        return plan.without({one.column for one in later}) if later else plan

    @property
    def worked_out(self) -> set[str]:
        """The columns that follow from other rows."""
        return {one.column for one in self.constraints if isinstance(one, Formula)}

    @property
    def copies(self) -> list[Equality]:
        return [one for one in self.constraints if isinstance(one, Equality)]

    @property
    def sibling_totals(self) -> list[SiblingTotal]:
        return [one for one in self.constraints if isinstance(one, SiblingTotal)]

    @property
    def written_copies(self) -> list[Equality | UsualCopy]:
        """Those that are made once the rows are written."""
        return [*self.copies, *(one for one in self.usual_copies if not one.counterpart)]

    @property
    def derived_columns(self) -> set[str]:
        """The totals and the copies, which keep to no values of their own."""
        return {one.column for one in (*self.stages[Stage.AFTER_CHILDREN], *self.copies)}

    @property
    def fresh_columns(self) -> list[str]:
        """The made-up columns that differ in every row."""
        treatments = self.transformer.columns.treatments
        return [one.name for one in treatments if one.role == Role.KEY]

    def alignment(self, name: str) -> Alignment | None:
        """The one in which this table, `name`, is the follower."""
        return next((one for one in self.alignments if one.follower == name), None)

    def changed(self, **fields: Any) -> "FittedTable":
        """Unlike `model_copy`, it carries over nothing that was cached."""
        return FittedTable(**{key: getattr(self, key) for key in FittedTable.model_fields} | fields)

    def with_avoidances(self, avoidances: dict[str, Avoidance]) -> "FittedTable":
        columns = self.transformer.columns.model_copy(update={"avoidances": avoidances})
        return self.changed(transformer=self.transformer.model_copy(update={"columns": columns}))

    def rounded(self, frame: Frame) -> dict[str, Values]:
        """The frame as it will be written. A copy stays: its source keeps off the real values."""
        rounded = self.transformer.columns.rounded(frame)
        for one in self.usual_copies:
            if one.column in self.transformer.columns.avoidances:
                is_copy = frame[one.key].numbers == 1
                rounded[one.column] = rounded[one.column].replaced(is_copy, frame[one.column])
        return rounded

    def support(self, column: str) -> Histogram:
        """The values that protection lets the column, or one of the `extra` keys, take."""
        return (
            self.extra[column].histogram
            if column in self.extra
            else self.transformer.support(column)
        )

    def ends(self, column: str) -> tuple[Any, Any]:
        """The least and the greatest number in its support."""
        support = self.support(column)
        edges = support.ranges.edges[[0, -1]].tolist() if support.ranges else []
        numbers = [*support.exact[:1].tolist(), *support.exact[-1:].tolist(), *edges]
        return min(numbers, default=0), max(numbers, default=0)

    def is_within(self, column: str, values: Values) -> np.ndarray:
        low, high = self.ends(column)
        return ~values.present | ((values.numbers >= low) & (values.numbers <= high))

    def fits_type(self, column: str, values: Values) -> np.ndarray:
        kind = self.transformer.columns.plain_type(column)
        most = 10**kind.precision - 1 if pa.types.is_decimal(kind) else np.inf
        if pa.types.is_integer(kind):
            most = np.iinfo(kind.to_pandas_dtype()).max
        return np.abs(values.numbers) <= most

    def is_free(self, column: str) -> bool:
        return is_free(self.transformer.plan.by_column, self.transformer.columns, column)

    def parts_of(self, column: str, values: Values, rest: Frame | None = None) -> dict[str, Values]:
        """What the network draws in place of a column. All but a free one need the row's `rest`."""
        frame = {column: values}
        if rewrite := self.transformer.plan.by_column.get(column):
            frame |= rewrite.split({**(rest or {}), **frame})
        return {key: own for key, own in frame.items() if key in self.encoders}

    def describe(self) -> list[str]:
        ordered = [f"{self.order!r} never falls within a parent"] if self.order else []
        across = [line for one in self.constraints for line in one.describe()]
        return [
            *self.plan_after.describe(),
            *ordered,
            *across,
            *(u.words() for u in self.unique_sets),
            *(one.words() for one in self.usual_copies),
            *(one.words() for one in self.alignments if one.count_key not in self.counts),
        ]


def link_key(link: Link | str) -> str:
    """The rank of a public row; of a private one, only whether there is one."""
    return part_of(str(link), "link")


def level_key(link: Link) -> str:
    return part_of(str(link), "level")


def trait_key(link: Link, trait: str) -> str:
    return part_of(str(link), f"trait {shown(trait)}")


def count_key(link: Link) -> str:
    """How many rows point at this one through the link."""
    return part_of(str(link), "count")


def drawn_counts(graph: Graph, name: str) -> dict[str, str]:
    """By the key that counts a row's children, the one that is drawn for it before they exist."""
    links = {child: graph.owning[child] for child in graph.owned(name)}
    return {children_key(child): count_key(link) for child, link in links.items() if link}


def repeat_key(key: str) -> str:
    return part_of(key, "repeats")


def lag_key(column: str) -> str:
    """How many of the parent's values back a made-up one was last used; 0 for a new one."""
    return part_of(column, "lag")
