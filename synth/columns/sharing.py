"""Proof from the values alone that several rows are several people's.

An id proves nothing: a customer's name is on many orders, and beside many products.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import rare_share
from synth.parsing import arrow

_CONTACT = r"^[^@\s]+@[^@\s]+\.\w\w+$|^\+\d[\d ()-]{8,}$|^\d{3}-\d\d-\d{4}$"
# Half of all births spread over this many years, and a quarter of them lie before that year.
MIN_BIRTH_YEARS, LATEST_BIRTH_YEAR = 12, 1990


def differ_between_people(distinct: pa.Array) -> bool:
    """Whether these are birth dates, email addresses, or phone or social security numbers."""
    tried = arrow.spread(distinct).drop_null()
    if len(tried) and arrow.is_instant(tried.type):
        early, late = np.quantile(pc.year(tried), [0.25, 0.75])
        return bool(late - early >= MIN_BIRTH_YEARS and early < LATEST_BIRTH_YEAR)
    return arrow.is_text(tried.type) and arrow.matching_share(tried, _CONTACT) > 0.8


def shared_rows(codes: np.ndarray, people: np.ndarray, min_rows: int) -> float:
    """Of the rows with a value, the share whose value enough people hold. -1 is none of either."""
    return 1 - rare_share(codes, people.astype(np.int64) + 1, min_rows)
