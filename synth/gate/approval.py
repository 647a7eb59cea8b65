"""The gate's word that certain files may be published."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol

from pydantic import BaseModel

from synth.errors import GateRefusedError, SynthError
from synth.gate.judging import judge, judge_sample
from synth.gate.verdict import Verdict
from synth.metrics.figures import Figure
from synth.metrics.scores import Scorecard
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy

_FROM_THE_GATE = object()


class ScoredFile(Protocol):
    @property
    def sha256(self) -> str: ...


class Approved:
    """A pass, tied to the digests of the files that were judged. Only the gate makes one."""

    def __init__(
        self,
        verdict: Verdict,
        digests: tuple[str, ...],
        maker: object = None,
        *,
        is_sample: bool = False,
        signed_by: str | None = None,
    ) -> None:
        if maker is not _FROM_THE_GATE:
            raise TypeError("Only synth.gate.approve makes an Approved.")
        self.verdict, self.digests, self.is_sample = verdict, digests, is_sample
        self.signed_by = signed_by

    def check(self, files: Iterable[ScoredFile], *, is_sample: bool = False) -> None:
        """Raise unless `files` are the very ones that were passed, and for this same use."""
        if _digests(files) != self.digests or is_sample != self.is_sample:
            raise SynthError("These are not the files that the gate passed. Run again.")


class Unsigned(BaseModel, frozen=True):
    """A pass that still needs a person's signature. It can be stored, and publishes nothing."""

    verdict: Verdict
    digests: tuple[str, ...]

    def signed(self, by: str) -> Approved:
        if not self.verdict.passed:
            raise GateRefusedError(self.verdict.explain(), self.verdict)
        return Approved(self.verdict, self.digests, _FROM_THE_GATE, signed_by=by)


def approve(
    scores: Scorecard,
    policy: GatePolicy,
    files: Iterable[ScoredFile],
    *,
    made_by: FitSpec | None = None,
    live: Scorecard | None = None,
    audit: Figure | None = None,
    next_epsilon: float = math.inf,
) -> Approved:
    """Raise a GateRefusedError, which holds the verdict, unless the scores pass."""
    verdict = judge(
        scores, policy, made_by=made_by, live=live, audit=audit, next_epsilon=next_epsilon
    )
    return _approved(verdict, files, is_sample=False)


def approve_sample(
    scores: Sequence[Scorecard], policy: GatePolicy, files: Iterable[ScoredFile], made_by: FitSpec
) -> Approved:
    """The same for a sample, which passes fewer checks and so can never be a release."""
    return _approved(judge_sample(scores, policy, made_by), files, is_sample=True)


def _approved(verdict: Verdict, files: Iterable[ScoredFile], *, is_sample: bool) -> Approved:
    if not verdict.passed:
        raise GateRefusedError(verdict.explain(), verdict)
    return Approved(verdict, _digests(files), _FROM_THE_GATE, is_sample=is_sample)


def _digests(files: Iterable[ScoredFile]) -> tuple[str, ...]:
    return tuple(sorted(file.sha256 for file in files))
