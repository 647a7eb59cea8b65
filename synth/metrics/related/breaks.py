"""Which rows break a relation that reaches beyond one row."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from synth.columns import arrow
from synth.constraints.ties import Bound, Copy, Counter, Running, Tie, Total
from synth.fitting.related.real_rows import RealRows
from synth.fitting.related.ties import slack
from synth.tables.related.database import taken_rows


def breaks(tie: Tie, name: str, rows: Mapping[str, RealRows]) -> np.ndarray:
    real = rows[name]
    own = real.frame[tie.column]
    terms: np.ndarray | int
    match tie:
        case Bound():
            return ~tie.holds({tie.column: own, tie.above.key: real.above(tie.above, tie.link)})
        case Counter():
            return np.asarray(own.numbers != real.places + tie.start)
        case Copy():
            return _differs(tie, real)
        case Running():
            expected, terms = tie.compute(real.frame, real.before(tie.column), real.places == 0), 1
        case Total():
            lines = rows[tie.child]
            expected = tie.compute(own, lines.frame, lines.owners)
            terms = np.bincount(lines.owners[lines.owners >= 0], minlength=len(own))
    return np.asarray(
        np.abs(expected.numbers - own.numbers) > slack(own.numbers[own.present]) * terms
    )


def _differs(copy: Copy, real: RealRows) -> np.ndarray:
    tables = real.database.tables
    rows = real.database.parents[copy.link] if copy.link else real.lineage(copy.table)
    both = [tables[real.name][copy.column], taken_rows(tables[copy.table][copy.source], rows)]
    own, source = np.split(arrow.codes(pa.chunked_array(map(arrow.plain, both))), 2)
    return np.asarray((rows >= 0) & (own != source))
