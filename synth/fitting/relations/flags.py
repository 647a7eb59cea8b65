"""Find neighbouring flags that exclude each other, as one-hot encoding leaves them."""

from collections.abc import Iterator

import numpy as np

from synth.fitting.relations.survey import LEAST_CHANCE_BREAKS, Survey
from synth.transform.relations.base import part_of
from synth.transform.relations.flags import OneHot


def find_one_hots(survey: Survey) -> None:
    for members in _exclusive_runs(survey):
        counts = np.array([survey.frame[name].numbers.sum() for name in members], float)
        overlaps_by_chance = (counts.sum() ** 2 - (counts**2).sum()) / 2 / survey.rows
        if overlaps_by_chance < LEAST_CHANCE_BREAKS:
            continue
        choice, is_always_set = part_of(members[0], "choice"), counts.sum() == survey.rows
        survey.labels.add(choice)
        for place, name in enumerate(members):
            group = {"members": members, "is_always_set": bool(is_always_set)} if not place else {}
            survey.adopt(OneHot(column=name, choice=choice, place=place, **group))


def _exclusive_runs(survey: Survey) -> Iterator[list[str]]:
    run: list[str] = []
    is_taken = np.zeros(survey.rows, bool)
    for name in survey.histograms:
        is_flag = name in survey.flags and name not in survey.rewrites
        is_set = survey.frame[name].numbers == 1
        if not is_flag or is_taken.all() or (is_taken & is_set).any():
            yield run
            run, is_taken = [], np.zeros(survey.rows, bool)
        if is_flag:
            run.append(name)
            is_taken |= is_set
    yield run
