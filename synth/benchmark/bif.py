"""Reads a discrete Bayesian network in the Bayesian Interchange Format."""

import graphlib
import math
import re

import numpy as np

from synth.benchmark.networks import Network, Node
from synth.errors import InputError
from synth.storage.location import Location

MAX_TABLE_CELLS = 10_000_000
ROUNDING = 0.02
"""How far from 1 a row of rounded probabilities may sum."""

_IGNORED = re.compile(
    r'("[^"]*")|//[^\n]*|/\*.*?\*/|(?<=[{;])\s*property\s(?:"[^"]*"|[^;"])*;', re.S
)
_VARIABLE = re.compile(r'\bvariable\s+("[^"]*"|[^\s{]+)\s*\{[^{}]*\{([^{}]*)\}')
_PROBABILITY = re.compile(r"\bprobability\s*\(([^)]*)\)\s*\{([^{}]*)\}")
_ENTRY = re.compile(r"\s*(?:(table|default)\s|\((.*)\))(.*)", re.S)
_WORD = re.compile(r'"[^"]*"|[^\s,|"]+')

States = dict[str, tuple[str, ...]]


def read_bif(location: str) -> Network:
    try:
        return parse_bif(Location(location).read().decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{location} cannot be read as a BIF network: {error}") from None


def parse_bif(text: str) -> Network:
    text = _IGNORED.sub(lambda match: match[1] or " ", text)
    states = {name.strip('"'): _words(listed) for name, listed in _VARIABLE.findall(text)}
    if not states:
        raise ValueError("it declares no discrete variable")
    nodes = {}
    for header, body in _PROBABILITY.findall(text):
        name, *parents = _words(header)
        if unknown := [word for word in (name, *parents) if word not in states]:
            raise ValueError(f"{unknown[0]!r} is used but not declared")
        try:
            nodes[name] = Node(states[name], tuple(parents), _table(name, parents, body, states))
        except ValueError as error:
            raise ValueError(f"the probabilities of {name!r} are wrong: {error}") from None
    if missing := [name for name in states if name not in nodes]:
        raise ValueError(f"{missing[0]!r} has no probabilities")
    try:
        order = list(
            graphlib.TopologicalSorter({n: nodes[n].parents for n in states}).static_order()
        )
    except graphlib.CycleError as error:
        raise ValueError("it has the cycle " + " -> ".join(error.args[1])) from None
    return Network({name: nodes[name] for name in order}, tuple(states))


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.strip('"') for word in _WORD.findall(text))


def _table(name: str, parents: list[str], body: str, states: States) -> np.ndarray:
    shape = [len(states[variable]) for variable in (*parents, name)]
    if math.prod(shape) > MAX_TABLE_CELLS:
        raise ValueError(f"there are more than {MAX_TABLE_CELLS:,}")
    table = np.full(shape, np.nan)
    for statement in filter(str.strip, body.split(";")):
        if not (entry := _ENTRY.match(statement)):
            raise ValueError(f"{statement.strip()[:40]!r} is not an entry")
        keyword, given, numbers = entry.groups()
        values = np.array(_words(numbers), dtype=float)
        if keyword == "table":
            # In a whole table the variable's own state changes slowest.
            table = np.moveaxis(values.reshape(shape[-1], *shape[:-1]), 0, -1)
        elif keyword == "default":
            table = np.where(np.isnan(table), values, table)
        else:
            table[_position(parents, _words(given), states)] = values
    sums = table.sum(-1, keepdims=True)
    if not ((table >= 0).all() and (np.abs(sums - 1) <= ROUNDING).all()):
        raise ValueError("each state of the parents needs a row that sums to 1")
    return table / sums


def _position(parents: list[str], given: tuple[str, ...], states: States) -> tuple[int, ...]:
    pairs = list(zip(parents, given, strict=False))
    if len(given) != len(parents) or any(state not in states[parent] for parent, state in pairs):
        raise ValueError(f"({', '.join(given)}) is not a state of its parents")
    return tuple(states[parent].index(state) for parent, state in pairs)
