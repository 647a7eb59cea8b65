"""Draw from a model, keep the rows that meet every condition and relation, and go on until done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch

from synth.columns.values import Allowed, Frame, Values, concatenated
from synth.constraints.base import Formula
from synth.constraints.declared.drawing import DeclaredRows
from synth.constraints.gaps import Gap
from synth.constraints.group_ranges import GroupRange
from synth.constraints.plan import Plan
from synth.constraints.unique import TakenCombinations
from synth.constraints.unique_sets import warn_of_given_up
from synth.dataset.folding import ROWS
from synth.errors import InputError, SynthError, TrainingError
from synth.fitted.transformer import Transformer
from synth.models.base import Model
from synth.models.device import working_on
from synth.models.layout import Encoded, Wanted
from synth.sampling.blocks import Block
from synth.sampling.grouping import unique_groups
from synth.sampling.repair import repaired
from synth.sampling.request import MAX_ROW_TRIES, MIN_ROW_YIELD, Stratum
from synth.seeds import derive_rng

MAX_BLOCK_ROWS = 65_536
MAX_BLOCK_CELLS = 4_000_000
MIN_TRIES = 256


@dataclass(frozen=True)
class Sampler:
    """`model` is None for a table that leaves nothing to learn."""

    transformer: Transformer
    model: Model | None
    device: str

    @property
    def block_size(self) -> int:
        return min(MAX_BLOCK_ROWS, MAX_BLOCK_CELLS // len(self.transformer.columns.formats))

    def check(self, stratum: Stratum) -> None:
        """Raise if its conditions plainly cannot be met."""
        self._wanted(stratum)

    def draw(self, block: Block) -> dict[str, pa.Table]:
        rng = derive_rng(block.seed, "block", block.start)
        if not block.index:
            warn_of_given_up(self.transformer.plan.unique_sets, block.total)
        taken = self.transformer.plan.taken_combinations(block.index, block.count, block.total)
        parts = [part for own, rows in block.quotas for part in self._draw(rows, own, taken, rng)]
        return {ROWS: self.written(_shuffled(parts, rng), block, rng)}

    def written(self, frame: Frame, block: Block, rng: np.random.Generator) -> pa.Table:
        groups = unique_groups(self.transformer, frame, block, rng)
        return self.transformer.columns.write(frame, block.start, block.total, block.seed, groups)

    def propose(
        self, tries: int, stratum: Stratum, rng: np.random.Generator
    ) -> tuple[dict[str, Values], np.ndarray]:
        """Up to `tries` rows, before any constraint, and which hold valid, wanted values."""
        narrowed, wanted = self._wanted(stratum)
        if self.model is None:
            encoded = Encoded(torch.empty(tries, 0, dtype=torch.long), torch.empty(tries, 0))
        else:
            generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
            with torch.no_grad(), working_on(self.device):
                encoded = self.model.sample(tries, generator, wanted)
        if not encoded.alphas.isfinite().all():
            raise TrainingError("The model gives values that are not finite. Train it again.")
        frame, is_valid = self.transformer.decode(encoded, rng, narrowed)
        for name, allowed in stratum.conditions.items():
            is_valid &= allowed.meets(frame[name])
        return frame, is_valid

    def _draw(
        self, rows: int, stratum: Stratum, taken: TakenCombinations, rng: np.random.Generator
    ) -> Iterator[Frame]:
        found = tried = 0
        declared = DeclaredRows(self.transformer.plan.declared, self.transformer.columns)
        while found < rows:
            if tried >= MAX_ROW_TRIES and found < MIN_ROW_YIELD * tried:
                raise _too_rare(stratum, self.transformer.plan, found, tried)
            needed = (rows - found) * (tried + 1) / (found + 1) * (1.1 if tried else 1)
            tries = int(np.clip(needed, MIN_TRIES, self.block_size))
            frame, is_valid = self.propose(tries, stratum, rng)
            frame, is_valid = repaired(self.transformer, frame, is_valid, rng, stratum.conditions)
            is_valid, keys = declared.judged(frame, is_valid)
            kept = taken.admit(frame | keys, np.flatnonzero(is_valid), rows - found)
            found, tried = found + len(kept), tried + tries
            yield {name: frame[name][kept] for name in self.transformer.columns.formats}

    def _wanted(self, stratum: Stratum) -> tuple[dict[str, Allowed], Wanted]:
        transformer, wanted = self.transformer, {}
        narrowed = transformer.plan.narrow(dict(stratum.conditions))
        for key, allowed in narrowed.items():
            holder = transformer.encoders.get(key) or transformer.plan.supports.get(key)
            if holder is None:
                continue
            chances = holder.chances(allowed)
            if not chances.any():
                raise InputError(
                    f"No row can meet {_quoted(stratum)}: the source has no such rows, "
                    "or too few for them to be kept."
                )
            if key in transformer.learned:
                scaled = torch.tensor(chances / chances.max(), dtype=torch.float32)
                wanted[transformer.learned.index(key)] = scaled.to(self.device)
        return narrowed, wanted


def _shuffled(parts: Sequence[Frame], rng: np.random.Generator) -> Frame:
    order = rng.permutation(sum(len(next(iter(part.values()))) for part in parts))
    return {name: values[order] for name, values in concatenated(parts).items()}


def _quoted(stratum: Stratum) -> str:
    return " and ".join(map(repr, stratum.words))


def _too_rare(stratum: Stratum, plan: Plan, found: int, tried: int) -> SynthError:
    if stratum.words:
        rebuilt = [
            one.column for one in plan.rewrites if isinstance(one, Formula | Gap | GroupRange)
        ]
        causes = [
            f" {name!r} is worked out from other columns, so a condition on those is met sooner."
            for name in rebuilt
            if name in stratum.conditions
        ]
        causes += [
            f" In the source, {pair.words()}."
            for pair in plan.exclusions.pairs
            if {pair.first, pair.second} <= stratum.conditions.keys()
        ]
        return InputError(
            f"Only {found} of {tried:,} drawn rows met {_quoted(stratum)}. Widen the condition."
            + "".join(causes)
        )
    return TrainingError(
        f"Only {found} of {tried:,} drawn rows kept the table's rules and relations. If the "
        "table has few rows or people, protection may have left no values that can keep them. "
        "Else train for longer, set relations: false, or loosen the rules."
    )
