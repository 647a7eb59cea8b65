"""The search for a table's relations. Each is tried on a few rows, then proved on them all."""

from synth.fitting.relations.blocks import find_not_applicable
from synth.fitting.relations.calendar import find_calendar_parts, split_instants
from synth.fitting.relations.echoes import find_echoes
from synth.fitting.relations.elapsed import find_elapsed
from synth.fitting.relations.exclusions import find_exclusions
from synth.fitting.relations.flags import find_one_hots
from synth.fitting.relations.lookups import find_lookups
from synth.fitting.relations.orderings import find_orderings
from synth.fitting.relations.places import find_places
from synth.fitting.relations.products import find_products
from synth.fitting.relations.sums import find_clock_sums, find_sums
from synth.fitting.relations.survey import Survey
from synth.fitting.rules.adopting import adopt_declared_gaps, adopt_declared_nulls
from synth.transform.relations.plan import Plan

# With fewer rows, coincidences look like relations.
LEAST_ROWS = 50


def make_plan(survey: Survey, *, find_relations: bool) -> Plan:
    """Relations that take a whole column from the model come first, then those on what is left."""
    find_relations &= survey.rows >= LEAST_ROWS
    if find_relations:
        find_calendar_parts(survey)
        find_one_hots(survey)
        find_lookups(survey, survey.free_columns())
        find_clock_sums(survey)
        find_products(survey)
        find_sums(survey)
        find_elapsed(survey)
        survey.adopt_loose()
    adopt_declared_gaps(survey)
    if find_relations:
        find_orderings(survey)
        find_echoes(survey)
        find_places(survey)
    split_instants(survey)
    if find_relations:
        find_lookups(survey, survey.free_clocks())
        survey.adopt_loose()
        find_not_applicable(survey)
    adopt_declared_nulls(survey)
    if find_relations:
        find_exclusions(survey)
    return survey.plan()
