"""Find numbers that equal an earlier column far more often than chance would have it."""

from collections.abc import Iterator

import numpy as np

from synth.columns.values import Values
from synth.fitting.relations.survey import LEAST_CHANCE_BREAKS, Survey
from synth.transform.relations.echoes import Echo

LEAST_LEVELS = 30
LEAST_SHARE = 0.03
LEAST_LIFT = 3
MOST_SOURCES = 3
SPIKE_SHARE = 0.03


def find_echoes(survey: Survey) -> None:
    names = [
        name
        for name, scale in survey.scales.items()
        if scale.measures == "number" and _levels(survey, name) > LEAST_LEVELS
    ]
    if len(names) < 2:
        return
    amounts = np.stack([_amounts(survey, name, survey.trial(name)[name]) for name in names])
    for at, name in enumerate(names):
        histogram, scale = survey.histograms[name], survey.scales[name]
        is_spike = histogram.counts[: len(histogram.exact)] >= SPIKE_SHARE * survey.rows
        spikes = histogram.exact[is_spike]
        is_plain = ~np.isin(amounts[at], _amounts(survey, name, Values.of(spikes)))
        able = [j for j in range(at) if not survey.depends(names[j], name)]
        echoed = _echoed(np.where(is_plain, amounts[at], np.nan), amounts[able])
        if sources := [names[able[j]] for j in echoed]:
            echo = Echo(
                column=name,
                sources=sources,
                ratios=[survey.scales[source].unit / scale.unit for source in sources],
                is_unrounded=survey.frame[name].numbers.dtype.kind == "f",
                spikes=spikes,
            )
            survey.adopt(echo)


def _levels(survey: Survey, name: str) -> int:
    return len(np.unique(survey.trial(name)[name].numbers))


def _amounts(survey: Survey, name: str, values: Values) -> np.ndarray:
    """NaN for a cell that has no number, or one that a float cannot hold exactly."""
    numbers = values.numbers.astype(float)
    is_exact = values.present & (np.abs(numbers) < 2**53)
    return np.where(is_exact, numbers / float(1 / survey.scales[name].unit), np.nan)


def _echoed(own: np.ndarray, others: np.ndarray) -> Iterator[int]:
    """One after another, the rows of `others` that explain most of what is left of `own`."""
    for _ in range(min(MOST_SOURCES, len(others))):
        hits = np.count_nonzero(others == own, axis=1)
        best = int(hits.argmax())
        by_chance = np.count_nonzero(np.roll(others[best], 1) == own)
        if hits[best] < max(LEAST_SHARE * len(own), LEAST_LIFT * by_chance, LEAST_CHANCE_BREAKS):
            return
        own = np.where(others[best] == own, np.nan, own)
        yield best
