"""A whole table to tensors and back: Arrow columns, then relations, then a span a learned part."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field

from synth.columns.values import ANY, Allowed, Frame, Values
from synth.constraints.plan import Plan
from synth.encoding.columns import Columns
from synth.encoding.histogram import Histogram
from synth.encoding.modes import ModeEncoder
from synth.encoding.tokens import TokenEncoder
from synth.models.layout import Encoded, Span, Switch
from synth.storage.stored import Stored

Encoder = TokenEncoder | ModeEncoder


class Transformer(Stored):
    columns: Columns
    plan: Plan
    encoders: dict[str, Annotated[Encoder, Field(discriminator="kind")]]
    switches: dict[int, Switch] = {}

    @cached_property
    def learned(self) -> list[str]:
        """The keys that have a span. One with a single token leaves a model nothing to choose."""
        return [
            key
            for key, encoder in self.encoders.items()
            if isinstance(encoder, ModeEncoder) or len(encoder.counts) > 1
        ]

    def spans(self, target: str | None = None) -> list[Span]:
        return [
            replace(
                self.encoders[key].span(), switch=self.switches.get(at), is_target=key == target
            )
            for at, key in enumerate(self.learned)
        ]

    def support(self, column: str) -> Histogram:
        """The values that protection lets the column take."""
        return self.plan.supports.get(column) or self.encoders[column].histogram

    def read(self, table: pa.Table) -> dict[str, Values]:
        return self.plan.split(self.columns.read(table))

    def encode(self, frame: Frame, rng: np.random.Generator) -> Encoded:
        rows = len(next(iter(frame.values())))
        codes = np.empty((rows, len(self.learned)), np.int64)
        alphas = [np.empty((rows, 0))]
        for at, key in enumerate(self.learned):
            codes[:, at], alpha = self.encoders[key].encode(frame[key], rng)
            alphas += [] if alpha is None else [alpha[:, None]]
        return Encoded(torch.from_numpy(codes), torch.from_numpy(np.hstack(alphas)).float())

    def decode(
        self, rows: Encoded, rng: np.random.Generator, conditions: Mapping[str, Allowed]
    ) -> tuple[dict[str, Values], np.ndarray]:
        """Every column, and which rows hold only values that may be written."""
        rows = rows.to("cpu")
        codes = dict(zip(self.learned, rows.codes.T.contiguous().numpy(), strict=True))
        alphas = iter(rows.alphas.T.double().numpy())
        frame = {}
        for key, encoder in self.encoders.items():
            own, allowed = codes.get(key, np.zeros(len(rows), int)), conditions.get(key, ANY)
            if isinstance(encoder, ModeEncoder):
                frame[key] = encoder.decode(own, next(alphas), rng, allowed)
            else:
                frame[key] = encoder.decode(own, None, rng, allowed)
        frame, is_valid = self.plan.join(frame, rng)
        given = [key for key, one in conditions.items() if one.only or one.low == one.high]
        return self.columns.rounded(frame, given), is_valid
