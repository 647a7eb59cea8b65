"""Version 1 of a database kept five lists of constraints across rows, with fields of their own."""

from typing import Any

from synth.context.keys import PLACE, Join, To, children_key, previous_key
from synth.dataset.graph import Link

Json = dict[str, Any]


def with_one_list_of_constraints(entry: Json) -> Json:
    table = dict(entry["encoding"])
    links = [dict(side) for side in table.get("links", [])]
    bounds = [*table.pop("bounds", []), *filter(None, [side.pop("bound", None) for side in links])]
    constraints = [
        *map(_ordering, bounds),
        *map(_counter, table.pop("counters", [])),
        *map(_equality, table.pop("copies", [])),
        *map(_balance, table.pop("running", [])),
        *map(_total, table.pop("totals", [])),
    ]
    steps = [
        step | {end: step.get(end) and _time(step[end]) for end in ("anchor", "ceiling")}
        for step in table.get("steps", [])
    ]
    repeats = table.pop("echoes", [])
    table |= {"constraints": constraints, "links": links, "steps": steps, "repeats": repeats}
    return entry | {"encoding": table}


def _key(table: str, column: str, link: list[Any] | None) -> str:
    return (Join.along(Link(*link)) if link else Join(To.ANCESTOR, table)).key(column)


def _time(old: Json, link: list[Any] | None = None) -> Json:
    return {"key": _key(old["table"], old["column"], link), "scale": old["scale"]}


def _ordering(old: Json) -> Json:
    other = _time(old["above"], old.get("link"))
    own, others = ("lower", "upper") if old["is_upper"] else ("upper", "lower")
    scales = {f"{own}_scale": old["scale"], f"{others}_scale": other["scale"]}
    return {
        "kind": "ordering",
        own: old["column"],
        others: other["key"],
        "is_strict": False,
    } | scales


def _counter(old: Json) -> Json:
    terms = {"sources": [PLACE], "factors": [1], "shown_factors": [1], "constant": old["start"]}
    return {"kind": "sum", "column": old["column"]} | terms


def _equality(old: Json) -> Json:
    source = _key(old["table"], old["source"], old.get("link"))
    return {"kind": "equality", "column": old["column"], "sources": [source]}


def _balance(old: Json) -> Json:
    kept = {key: value for key, value in old.items() if key not in ("amount", "sign_by")}
    signs = [old["sign_by"]] if old["sign_by"] else []
    return kept | {
        "kind": "balance",
        "sources": [previous_key(old["column"]), old["amount"], *signs],
    }


def _total(old: Json) -> Json:
    kept = {key: value for key, value in old.items() if key not in ("child", "factors")}
    sources = [children_key(old["child"], old["factors"]), children_key(old["child"])]
    return kept | {"kind": "total", "sources": sources}
