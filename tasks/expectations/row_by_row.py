"""Which of a user's expectations hold for any few rows of a table that meets them."""

from great_expectations.expectations import expectation
from great_expectations.expectations.registry import get_expectation_impl

from prefect_synth.tasks.expectations.planned import Planned

_OF_EACH_ROW = (
    expectation.ColumnMapExpectation,
    expectation.ColumnPairMapExpectation,
    expectation.MulticolumnMapExpectation,
)
_EXCEPTIONS = {
    "expect_column_distinct_values_to_be_in_set": True,
    "expect_column_value_z_scores_to_be_less_than": False,  # It reads the column's mean.
    "expect_column_values_to_not_be_outliers": False,
}


def holds_row_by_row(one: Planned) -> bool:
    """With `mostly`, an expectation is of a share, which a few chosen rows need not keep."""
    is_of_each_row = issubclass(get_expectation_impl(one.type), _OF_EACH_ROW)
    return _EXCEPTIONS.get(one.type, is_of_each_row) and one.kwargs.get("mostly", 1) == 1
