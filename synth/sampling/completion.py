"""Draw the cells that a caller's rows lack, by sampling-importance-resampling.

Each row is tried many times under its own conditions. One try is kept, in proportion to the chance
that the model would have drawn the given cells with it. That tends to the true conditional.
"""

import logging

import numpy as np
import torch

from synth.columns.values import Frame, State, Values, concatenated
from synth.constraints.declared.drawing import DeclaredRows
from synth.constraints.products import Product
from synth.constraints.sums import Sum
from synth.encoding.numbers import NumberFormat
from synth.models.base import CompletingModel
from synth.models.device import working_on
from synth.models.layout import Encoded
from synth.sampling.given import Given
from synth.sampling.sampler import Sampler

# The rows share TRIES, within these bounds for each.
TRIES, MIN_ROW_TRIES, MAX_ROW_TRIES = 400_000, 32, 512
BLOCK_TRIES = 8192
# In nats. A try with fewer faults always wins, and then one that leaves fewer cells null.
FAULT, NULL_LEFT = 1e7, 1e3
NEAR = 0.02
"""A rebuilt number counts as the given one within about this share of the column's values."""

log = logging.getLogger(__name__)


def completed(sampler: Sampler, given: Given, count: int, rng: np.random.Generator) -> Frame:
    order = np.arange(count)
    frame, costs = _best_tries(sampler, given, order, [], rng)
    if len(again := np.flatnonzero(costs >= FAULT)):
        retried, costs = _best_tries(sampler, given, again, _inputs_of_named(given), rng)
        order[again] = count + np.arange(len(again))
        frame = _taken(concatenated([frame, retried]), order)
    if broken := (costs >= FAULT).sum():
        message = "The given values are kept, so %d of %d rows break a rule, a relation or a range."
        log.warning(message, broken, count)
    return {name: v.marked(v.states == State.UNKNOWN, State.NULL) for name, v in frame.items()}


def _best_tries(
    sampler: Sampler, given: Given, rows: np.ndarray, movable: list[str], rng: np.random.Generator
) -> tuple[Frame, np.ndarray]:
    """The columns of a try for each row, and its cost. A try that breaks a constraint may take
    each of the `movable` keys from another, since no one try may have them all right."""
    tries, found = int(np.clip(TRIES // len(rows), MIN_ROW_TRIES, MAX_ROW_TRIES)), []
    for own in np.array_split(rows, -(-len(rows) * tries // BLOCK_TRIES)):
        places = np.arange(len(own) * tries).reshape(-1, tries)
        drawn, weights = _drawn(sampler, given, own.repeat(tries), rng)
        costs = _settled(given, drawn, own.repeat(tries))[1]
        keys = weights - costs + rng.gumbel(size=places.size)
        chosen = places[:, 0] + keys[places].argmax(1)
        best, costs = _taken(drawn, chosen), costs[chosen]
        for key in movable:
            if len(at := np.flatnonzero(costs >= FAULT)):
                mixed = _taken(best, at.repeat(tries)) | {key: drawn[key][places[at].ravel()]}
                others = _settled(given, mixed, own[at].repeat(tries))[1].reshape(-1, tries)
                givers, is_better = chosen.copy(), np.zeros(len(own), bool)
                givers[at], is_better[at] = places[at, others.argmin(1)], others.min(1) < costs[at]
                best[key] = best[key].replaced(is_better, drawn[key][givers])
                costs[at] = np.minimum(costs[at], others.min(1))
        found.append(_settled(given, best, own))
    return concatenated([frame for frame, _ in found]), np.concatenate([one for _, one in found])


def _inputs_of_named(given: Given) -> list[str]:
    plan = given.transformer.plan
    rebuilt = [name for name in given.named if name in plan.by_column]
    return [key for key in given.transformer.learned if any(plan.depends(n, key) for n in rebuilt)]


def _taken(frame: Frame, rows: np.ndarray) -> dict[str, Values]:
    return {key: own[rows] for key, own in frame.items()}


def _drawn(
    sampler: Sampler, given: Given, rows: np.ndarray, rng: np.random.Generator
) -> tuple[Frame, np.ndarray]:
    """One try for each of `rows`, and the log of its weight."""
    codes, weights = torch.empty(len(rows), 0, dtype=torch.long), torch.zeros(len(rows))
    if isinstance(sampler.model, CompletingModel):
        generator = torch.Generator(sampler.device).manual_seed(int(rng.integers(2**63)))
        with torch.no_grad(), working_on(sampler.device):
            wanted = given.wanted(rows, sampler.device)
            codes, weights = sampler.model.draw_weighted(len(rows), generator, wanted)
    frame, _ = sampler.transformer.decode(Encoded.of_codes(codes), rng, {})
    return frame, weights.double().cpu().numpy()


def _settled(given: Given, drawn: Frame, rows: np.ndarray) -> tuple[Frame, np.ndarray]:
    """The columns of each try with the known cells put in, and what is wrong with it, in nats."""
    frame, distances = _rebuilt(given, drawn, rows)
    if solved := _solved(given, frame, rows):
        frame, _ = _rebuilt(given, frame | solved, rows)
    frame = given.transformer.columns.rounded(frame)
    own = {name: given.over(name, frame[name], rows) for name in given.transformer.columns.formats}
    nulls = sum(own[name].states == State.NULL for name in given.named)
    return own, FAULT * _faults(given, own) + NULL_LEFT * nulls + distances / NEAR


def _rebuilt(given: Given, drawn: Frame, rows: np.ndarray) -> tuple[dict[str, Values], np.ndarray]:
    """With the known cells, and what follows from them. Also how far the known cells of rebuilt
    columns are from what the try made of them."""
    frame = {key: given.over(key, own, rows) for key, own in drawn.items()}
    distances = np.zeros(len(rows))
    for rewrite in given.transformer.plan.joining_order:
        key, joined = rewrite.column, rewrite.join(frame)
        joined = joined.replaced(joined.states == State.UNKNOWN, drawn[key])
        frame[key] = given.over(key, joined, rows)
        if frame[key] is not joined:
            distances += _distances(given, key, joined, frame[key])
    return frame, distances


def _distances(given: Given, key: str, first: Values, second: Values) -> np.ndarray:
    """Between two numbers, the share of the column's values. Otherwise 0 if equal, or else 1."""
    transformer, differs = given.transformer, ~first.equals(second)
    support = transformer.plan.supports.get(key)
    is_number = isinstance(transformer.columns.formats.get(key), NumberFormat)
    if not (support and support.first_state and is_number):
        return differs
    centres = np.sort(support.centres[: support.first_state])
    ranks = np.linspace(0, 1, len(centres))
    one, other = (np.interp(own.numbers.astype(float), centres, ranks) for own in (first, second))
    return np.where(first.present & second.present, abs(one - other), differs)


def _solved(given: Given, frame: Frame, rows: np.ndarray) -> dict[str, Values]:
    """Where a sum or a product is known, one of its drawn terms is set to give exactly that."""
    transformer, solved = given.transformer, dict[str, Values]()
    free = transformer.encoders.keys() & transformer.columns.formats.keys()
    for formula in transformer.plan.joining_order:
        if not isinstance(formula, Sum | Product) or formula.column not in given.named:
            continue
        for source in (one for one in formula.sources if one in free):
            now = {**frame, **solved}
            is_open = given.is_known[formula.column][rows] & ~given.is_known[source][rows]
            if (is_open := is_open & ~formula.holds(now)).any():
                root = _secant_root(formula, now, source)
                is_open &= formula.holds(now | {source: root})
                is_open &= transformer.support(source).supports(root)
                solved[source] = now[source].replaced(is_open, root)
    return solved


def _secant_root(formula: Sum | Product, frame: Frame, source: str) -> Values:
    """Exact where the formula is linear in `source`."""
    own = frame[source]
    step = abs(own.numbers) + 1000
    moved = {**frame, source: Values(own.numbers + step, own.states)}
    here, there = (formula.compute(one).numbers.astype(float) for one in (frame, moved))
    with np.errstate(all="ignore"):
        shifts = (frame[formula.column].numbers - here) / (there - here) * step
    shifts = np.where(abs(shifts := shifts.astype(float)) < 2**53, shifts, 0)
    is_whole = own.numbers.dtype.kind != "f"
    return Values(own.numbers + (np.rint(shifts).astype(int) if is_whole else shifts), own.states)


def _faults(given: Given, columns: Frame) -> np.ndarray:
    plan, everywhere = given.transformer.plan, np.ones(len(next(iter(columns.values()))), bool)
    frame = plan.split(columns)
    is_valid, _ = DeclaredRows(plan.declared, given.transformer.columns).judged(frame, everywhere)
    return plan.breaches(frame) + (~is_valid).astype(int)
