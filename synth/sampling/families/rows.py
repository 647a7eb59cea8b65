"""Draw one table's rows for parents that are already drawn, one step of every history at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from synth.columns.values import Allowed, Frame, State, Values
from synth.constraints.balances import Balance
from synth.constraints.declared.drawing import DeclaredRows
from synth.constraints.unique import TakenCombinations
from synth.context.joined import Rows
from synth.context.keys import LEFT, previous_key
from synth.encoding.tokens import TokenEncoder
from synth.errors import TrainingError
from synth.fitted.dataset import FittedDataset
from synth.fitted.sequence import RowBatch, TokenSequence
from synth.fitted.table import Stage, drawn_counts
from synth.models.autoregressive.ancestral import pick
from synth.models.autoregressive.conditionals import Conditionals
from synth.sampling.families.masks import TokenMask, token_masks
from synth.sampling.families.taken import TakenBySiblings

# How many times each row that is still missing is drawn, round after round.
TRIES = (1, 4, 16, 64)
MAX_TRIED_ROWS = 32_768


@dataclass
class _DrawnBatch(RowBatch):
    network: Conditionals | None = None
    names: Sequence[str] = ()
    generator: torch.Generator = field(default_factory=torch.Generator)
    masks: Sequence[TokenMask] = ()
    given: Frame = field(default_factory=dict)

    def choose(
        self, key: str, encoder: TokenEncoder, is_free: np.ndarray, most: np.ndarray | None
    ) -> tuple[Values, np.ndarray]:
        if key not in self.given:
            return self._drawn(key, encoder, is_free, most)
        given = self.given[key][self.at]
        is_given = is_free & (given.states != State.UNKNOWN) & (given.states != State.UNUSED)
        values, codes = self._drawn(key, encoder, is_free & ~is_given, most)
        codes[is_given] = encoder.encode(given[is_given], self.rng)[0]
        return values.replaced(is_given, given), codes

    def _drawn(
        self, key: str, encoder: TokenEncoder, is_free: np.ndarray, most: np.ndarray | None
    ) -> tuple[Values, np.ndarray]:
        codes, rows = np.zeros(len(self.at), np.int64), np.flatnonzero(is_free)
        if len(encoder.counts) > 1 and len(rows):
            chances = self._chances(key, encoder, rows)
            if most is not None:
                chances = _at_most(chances, _lowest(encoder), most[rows])
            for mask in (mask for mask in self.masks if mask.key == key):
                masked = chances * torch.from_numpy(mask.weights(self.frame, rows))
                chances = masked.where(masked.sum(1, keepdim=True) > 0, chances.to(masked.dtype))
            codes[rows] = pick(chances, self.generator).numpy()
        return encoder.decode(codes, None, self.rng), codes

    def _chances(self, key: str, encoder: TokenEncoder, rows: np.ndarray) -> torch.Tensor:
        if not (self.network and self.network.draws(place := self.names.index(key))):
            # In no real row was it free to be drawn.
            return torch.from_numpy(encoder.counts).expand(len(rows), -1)
        earlier = np.array([self.tokens[name].codes for name in self.names[:place]], np.int64)
        codes = torch.from_numpy(np.ascontiguousarray(earlier.reshape(place, len(self.at)).T[rows]))
        chances = self.network.chances(codes, place)[:, : len(encoder.counts)]
        if not chances.isfinite().all():
            raise TrainingError("The model gives values that are not finite. Train it again.")
        return chances


class Given(NamedTuple):
    """What is known of a table's rows before they are drawn; UNKNOWN where nothing is. A row that
    `is_settled` stays as it is, and is only read for the sake of those that follow."""

    frame: Frame
    is_settled: np.ndarray


@dataclass
class TableDraw:
    """`rows` has the tables before this one, and this one's owners. A row that does not meet the
    `conditions` is left out, and not drawn again."""

    dataset: FittedDataset
    name: str
    rows: Mapping[str, Rows]
    network: Conditionals | None
    taken: TakenCombinations
    rng: np.random.Generator
    conditions: Mapping[str, Allowed]
    given: Given | None = None

    def __post_init__(self) -> None:
        self._sequence = TokenSequence(self.dataset, self.name, self.rows)
        self._fitted, self._previous = self._sequence.fitted, self._sequence.previous
        self._generator = torch.Generator().manual_seed(int(self.rng.integers(2**63)))
        self._siblings = TakenBySiblings(self.dataset.graph, self.name, self._fitted)
        transformer = self._fitted.transformer
        self._declared = DeclaredRows(transformer.plan.declared, transformer.columns)
        provisional = self.dataset.provisional_totals(self.name)
        self._plan, self._plan_after = (
            plan.unchecked(provisional) for plan in (transformer.plan, self._fitted.plan_after)
        )
        self._masks = token_masks(self.dataset, self.name, int(self._previous.left.max(initial=0)))
        self._is_unwanted = np.zeros(len(self._previous.places), bool)

    def fill(self) -> np.ndarray:
        """Returns which rows were made. A row that cannot be made ends its history, and
        voids it if histories end only in certain ways."""
        is_made = np.zeros(len(self._previous.places), bool)
        for at in self._previous.steps():
            at = at[(self._previous.places[at] == 0) | is_made[at - 1]]
            if self.given and len(settled := at[self.given.is_settled[at]]):
                self._read(settled, self.given.frame)
                is_made[settled] = True
            for tries in TRIES:
                if len(at := at[~(is_made | self._is_unwanted)[at]]):
                    copies = min(tries, max(MAX_TRIED_ROWS // len(at), 1))
                    is_made[self._try(np.tile(at, copies), tries)] = True
        if LEFT in self._fitted.context_keys:
            is_made &= is_made[np.arange(len(is_made)) + self._previous.left]
        return is_made

    def _visited(self, at: np.ndarray) -> _DrawnBatch:
        is_first = not self._previous.places[at[0]]
        network = self.network.opening if self.network and is_first else self.network
        batch = _DrawnBatch(
            at,
            self.rng,
            network=network,
            names=self._fitted.tokens,
            generator=self._generator,
            masks=self._masks,
            given=self.given.frame if self.given else {},
        )
        self._sequence.visit(batch)
        return batch

    def _read(self, at: np.ndarray, frame: Frame) -> None:
        batch, every = self._visited(at), np.arange(len(at))
        batch.frame |= {key: values[at] for key, values in frame.items()}
        self._siblings.add(self._siblings.keys(batch.frame, self._previous.groups[at]), every)
        owners = self.rows[self.name].owners[at]
        self._declared.add(self._declared.judged(batch.frame, every >= 0, owners)[1], every)
        self._sequence.keep(batch, every)

    def _try(self, at: np.ndarray, tries: int) -> np.ndarray:
        batch, is_last = self._visited(at), tries == TRIES[-1]
        batch.frame, is_valid = self._completed(batch.frame, weighs_balances=tries == TRIES[0])
        owners = self.rows[self.name].owners[at]
        is_valid, declared_keys = self._declared.judged(batch.frame, is_valid, owners)
        # A pair that the source never has is still better than a history cut short.
        if not is_last:
            is_valid &= self._fitted.transformer.plan.exclusions.holds(batch.frame)
        keys = self._siblings.keys(batch.frame, self._previous.groups[at])
        valid = self._siblings.unrepeated(keys, np.flatnonzero(is_valid), is_last)
        chosen = np.sort(valid[np.unique(at[valid], return_index=True)[1]])
        for column, allowed in self.conditions.items():
            self._is_unwanted[at[chosen]] |= ~allowed.meets(batch.frame[column][chosen])
        chosen = chosen[~self._is_unwanted[at[chosen]]]
        chosen = self.taken.admit(batch.frame | declared_keys, chosen, len(chosen))
        self._declared.add(declared_keys, chosen)
        self._siblings.add(keys, chosen)
        self._sequence.keep(batch, chosen)
        return at[chosen]

    def _completed(
        self, drawn: Frame, weighs_balances: bool
    ) -> tuple[dict[str, Values], np.ndarray]:
        """Every column, and which rows keep all constraints and limits."""
        fitted, formulas = self._fitted, self._fitted.stages[Stage.AFTER_ROW]
        frame, is_valid = self._plan.join(drawn)
        # Asked of every try, this would leave far fewer overdrawn than the source has.
        balances = [
            f.is_expected(frame, fitted.support(f.column))
            for f in formulas
            if isinstance(f, Balance) and weighs_balances
        ]
        for formula in formulas:
            frame[formula.column] = formula.applied(frame)
        if formulas:
            frame, is_valid = self._plan_after.join(frame)
        frame = fitted.rounded(frame)
        checks = self._plan_after.passes(frame)
        counts = {
            k: frame[drawn] for k, drawn in drawn_counts(self.dataset.graph, self.name).items()
        }
        checks += [one.holds(frame | counts) for one in fitted.stages[Stage.TEST]]
        computed = [one.column for one in fitted.steps] + [one.column for one in formulas]
        computed += [one.column for one in fitted.number_steps]
        checks += [fitted.is_within(column, frame[column]) for column in computed]
        if fitted.order:  # It never falls, and nulls come last.
            own, last = frame[fitted.order], frame[previous_key(fitted.order)]
            is_later = last.present & (own.numbers >= last.numbers)
            checks.append(~own.present | (last.states == State.UNUSED) | is_later)
        return frame, np.logical_and.reduce([is_valid, *balances, *checks])


def _at_most(chances: torch.Tensor, lowest: np.ndarray, most: np.ndarray) -> torch.Tensor:
    """States lose as much as the numbers do, or null would grow likelier as the room runs out."""
    is_state = torch.from_numpy(np.isnan(lowest))
    numbers = chances * ~is_state
    kept = numbers * torch.from_numpy(~(lowest > most[:, None]))
    share = kept.sum(1, keepdim=True) / numbers.sum(1, keepdim=True).clamp(min=1e-30)
    return kept + chances * is_state * share.where(share > 0, 1)


def _lowest(encoder: TokenEncoder) -> np.ndarray:
    """The centre of each token's lowest cell; NaN for a state."""
    lowest = np.full(len(encoder.counts), np.nan)
    np.fmin.at(lowest, encoder.tokens, encoder.histogram.centres)
    return lowest
