from hypothesis import given
from hypothesis import strategies as st

from training.evaluation.report.charts import chart


@given(st.lists(st.tuples(st.integers(0, 10**8), st.floats(-40, 40)), min_size=1, max_size=5))
def test_a_few_distinct_ticks_enclose_every_point(points):
    drawn = chart("x", "y", {"model": points})
    for axis, values in zip((drawn.x, drawn.y), zip(*points, strict=True), strict=True):
        assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8
        assert all(-1e-6 <= (value - axis.low) / axis.span <= 1 + 1e-6 for value in values)
    assert all(float(tick).is_integer() for tick in drawn.x.ticks)


def test_a_figure_that_is_not_defined_is_not_drawn():
    assert chart("x", "y", {"model": [(1, None), (2, 0.5)]}).series == {"model": [(2, 0.5)]}
    assert chart("x", "y", {"model": [(1, None)]}) is None
