"""Which table's rows own which. A family is a root row with all that it owns."""

from collections.abc import Collection
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

from synth.spec.database import ForeignKey, RelatedTable, foreign_keys
from synth.storage.stored import Stored


class Link(NamedTuple):
    """A foreign key: `columns` of `child` hold the key of a row of `parent`."""

    child: str
    columns: tuple[str, ...]
    parent: str

    def __str__(self) -> str:
        return f"{self.child}.{'+'.join(self.columns)}"


class LateLink(Stored):
    """A foreign key that is not learned. Its parent is chosen once both tables are written."""

    link: ForeignKey
    free: list[str]
    """The columns that it writes. The parent must match the others as they stand."""
    filled: float = 1.0
    """The share of rows that have a parent."""
    spread: float = 0.0
    """The variance of the parents' popularity, over its squared mean."""
    agrees: list[tuple[str, str]] = []
    """Further columns of the child and of the parent that are equal, as a manager works in the
    store that points at them."""
    unique_beside: list[str] | None = None
    """No two rows share a parent and these columns."""
    must_be_unique: bool = False
    """Whether a key says so. A row that would repeat another is then left out."""


class Graph(Stored):
    """The links that are learned, which form no cycle. A table's first link names its owner.

    `sole` are the links through which no two rows share a parent, as when each holder of an
    account is one client. If nothing else owns such a parent, the row that points at it does.
    """

    root: str
    public: list[str]
    """The tables whose rows are the same in every sample: the spec's, and the `small` ones."""
    tables: dict[str, RelatedTable]
    sole: list[Link] = []
    late: list[LateLink] = []
    small: list[str] = []
    """Private tables that too few people hold to learn from, and which are made up."""
    shown: dict[str, list[str]] = {}
    """Of each public table that is not copied whole, the columns that learning may see."""
    copied: dict[str, list[str]] = {}
    """Those of a small table's that learned rows copy. Their rare values are made up."""
    people: list[str] = []
    """The tables, other than the root, whose rows seem to be people."""
    of_people: list[str] = []
    """The small tables whose rows are people, or belong to them."""

    @cached_property
    def parents_first(self) -> list[str]:
        """A table may refer to itself."""
        parents: dict[str, list[str]] = {name: [] for name in self.tables}
        for link in (link for link in self.links if link.parent != link.child):
            parents[link.child].append(link.parent)
        return list(TopologicalSorter(parents).static_order())

    @cached_property
    def foreign_keys(self) -> dict[Link, ForeignKey]:
        return {Link(*one[:3]): one for one in foreign_keys(self.tables)}

    @cached_property
    def links(self) -> list[Link]:
        return list(self.foreign_keys)

    def referenced(self, link: Link) -> tuple[str, ...]:
        """The parent's columns that the link's own hold."""
        return self.foreign_keys[link].keys

    @cached_property
    def owning(self) -> dict[str, Link | None]:
        """Each private table's link to its owner, owners first. A top has none: that is the root,
        or a table whose rows families share, such as the staff who serve them."""
        owning: dict[str, Link | None] = {}
        private = [name for name in self.parents_first if name not in self.public]
        for top in sorted(private, key=lambda name: (name != self.root, name not in self.people)):
            found: list[tuple[str, Link | None]] = [] if top in owning else [(top, None)]
            while found:
                owning |= dict(found[:1])
                for name in private:
                    if name not in owning and (link := self._first_link(name, owning)):
                        owning[name] = link
                found = [
                    (link.parent, link)
                    for link in self.sole
                    if link.child in owning and link.parent not in (*owning, *self.public)
                ]
        return owning

    @cached_property
    def drawing_order(self) -> list[str]:
        """The private tables, each after its owner and its elder siblings."""
        tops = [name for name, link in self.owning.items() if link is None]
        return [name for top in tops for name in self.tree(top)]

    def tree(self, top: str) -> list[str]:
        return [top, *(name for child in self.owned(top) for name in self.tree(child))]

    def owner(self, name: str) -> str | None:
        link = self.owning[name]
        return link and (link.parent if link.child == name else link.child)

    def siblings_under(self, name: str) -> str | None:
        """Its owner; but rows that are each owned by one pointing row go together as those do,
        like the clients who hold one account."""
        link, above = self.owning[name], self.ancestors(name)
        is_pointed_at = link is not None and link.child != name and not self.tables[name].order
        return above[1] if is_pointed_at and len(above) > 1 else self.owner(name)

    def ancestors(self, name: str) -> list[str]:
        """Its owner, that table's owner, and so on."""
        owner = self.owner(name)
        return [owner, *self.ancestors(owner)] if owner else []

    def owned(self, name: str) -> list[str]:
        """In the spec's order, which is the order in which they are drawn."""
        return [own for own in self.tables if own in self.owning and self.owner(own) == name]

    def side_links(self, name: str) -> list[Link]:
        """The table's foreign keys that say nothing of who owns what."""
        owning = self.owning.values()
        return [link for link in self.links if link.child == name and link not in owning]

    def linking_place(self, link: Link) -> tuple[bool, int, bool]:
        """Second parents are chosen in this order, so a choice can read the earlier ones."""
        is_private = link.parent not in self.public
        return (
            is_private,
            self.parents_first.index(link.parent) * is_private,
            link.parent == link.child,
        )

    def foreign_columns(self, name: str) -> list[str]:
        own = [link.columns for link in self.links if link.child == name]
        late = [one.free for one in self.late if one.link.child == name]
        return list(dict.fromkeys(column for columns in (*own, *late) for column in columns))

    def own_key(self, name: str) -> list[str]:
        """The part of the key that no parent gives."""
        return [c for c in self.tables[name].key if c not in self.foreign_columns(name)]

    def key_holds_owner(self, name: str) -> bool:
        """Such a key is unique if it differs among siblings, as an order's line numbers do."""
        link = self.owning[name]
        return bool(link and link.child == name and set(link.columns) <= set(self.tables[name].key))

    def fresh_column(self, name: str) -> str | None:
        """The part of the key that must be made up for the whole to be unique."""
        key = self.own_key(name)
        return key[-1] if key and not self.key_holds_owner(name) else None

    def _first_link(self, name: str, parents: Collection[str]) -> Link | None:
        return next((k for k in self.links if k.child == name and k.parent in parents), None)
