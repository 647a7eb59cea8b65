"""Related tables as boxes in columns, each to the right of its parents, for an SVG to draw."""

from typing import NamedTuple

from synth.dataset.graph import Graph

PITCH, GAP, LETTER = 44, 44, 7.5


class Box(NamedTuple):
    name: str
    kind: str
    """root, private or public."""
    x: float
    y: float
    width: float


class SchemaMap(NamedTuple):
    boxes: list[Box]
    lines: list[tuple[Box, Box]]
    """From a parent to its child."""
    width: float
    height: float


def schema_map(graph: Graph) -> SchemaMap:
    links = [link for link in graph.links if link.parent != link.child]
    depths: dict[str, int] = {}
    for name in graph.parents_first:
        depths[name] = max((depths[k.parent] + 1 for k in links if k.child == name), default=0)
    boxes, x = {}, 0.0
    for depth in range(max(depths.values()) + 1):
        names = [name for name in depths if depths[name] == depth]
        width = LETTER * max(map(len, names)) + 20
        for at, name in enumerate(names):
            is_public = name in graph.public and name not in graph.small
            kind = "root" if name == graph.root else "public" if is_public else "private"
            boxes[name] = Box(name, kind, x, at * PITCH, width)
        x += width + GAP
    lines = [(boxes[link.parent], boxes[link.child]) for link in links]
    return SchemaMap([*boxes.values()], lines, x - GAP, max(b.y for b in boxes.values()) + PITCH)
