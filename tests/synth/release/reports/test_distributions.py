import numpy as np
import pyarrow as pa
import pytest

from synth.release.reports.distributions import Holders, distribution
from synth.spec.columns import Role


def plot(real, synthetic=None, role=Role.NUMBER):
    columns = (pa.chunked_array([v]) for v in (real, real if synthetic is None else synthetic))
    return distribution(*columns, role, Holders(np.arange(len(real)), 5))


def test_a_histogram_has_round_edges_and_true_shares():
    values = np.arange(1000) / 10 + 0.037
    shown = plot(values, values / 2)
    assert shown.ends == ("0", "100")
    assert [bar.real for bar in shown.bars] == pytest.approx([0.05] * 20)
    assert [bar.synthetic for bar in shown.bars] == pytest.approx([0.1] * 10 + [0] * 10)


def test_a_long_tail_gets_a_log_scale():
    shown = plot(np.append(np.zeros(900), np.geomspace(10, 9000, 100)))
    assert shown.is_logarithmic
    assert (shown.bars[0].label, shown.bars[0].real) == ("0 to 5", 0.9)


def test_a_bar_of_four_people_is_left_out():
    shown = plot(["a"] * 50 + ["b"] * 4 + [None] * 6, role=Role.CATEGORY)
    assert [(bar.label, bar.real > 0) for bar in shown.bars] == [("a", True), ("all others", False)]
    assert shown.nulls.real == pytest.approx(0.1)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([-1.7e308, 1.7e308] * 20),
        pa.array([0, 1.7e308] * 20),
        pa.array([0.0] * 60 + [5e-324] * 20),
        pa.array([np.nan, np.inf, -np.inf, 1.5] * 20),
        pa.array([2**64 - 1, 2**64 - 3] * 20, pa.uint64()),
        pa.array([-(2**63) + 1, 2**63 - 1] * 20, pa.timestamp("s")),
        pa.array([-(2**63) + 1, 2**63 - 1] * 20, pa.duration("s")),
        pa.array([0, 86_399] * 20, pa.time32("s")),
        pa.array([0, 86_400_000] * 20, pa.date64()),
        pa.array(np.arange(40, dtype=np.float16)),
    ],
    ids=lambda values: str(values.type),
)
@pytest.mark.parametrize("role", [Role.NUMBER, Role.CATEGORY])
def test_every_row_is_in_some_bar(values, role):
    shown = plot(values, role=role)
    assert sum(bar.synthetic for bar in [*shown.bars, shown.nulls] if bar) == pytest.approx(1)
