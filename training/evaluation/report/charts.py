"""A chart's axes and points, as the macro `chart` in `parts.jinja` draws them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

Points = Iterable[Sequence[float | None]]  # Pairs of x and y. One with a None is not drawn.

_MAX_STEPS = 5


class Axis(NamedTuple):
    label: str
    low: float
    span: float
    ticks: dict[float, str]


class Chart(NamedTuple):
    x: Axis
    y: Axis
    series: dict[str, list[tuple[float, float]]]
    reference: str | None  # The series that the others are measured against, drawn in grey.


def chart(
    x: str,
    y: str,
    series: Mapping[str, Points],
    *,
    reference: str | None = None,
    x_tick: Callable[[int], str] | None = None,
) -> Chart | None:
    """None if there is nothing to draw."""
    drawn = {
        name: [(across, up) for across, up in points if across is not None and up is not None]
        for name, points in series.items()
    }
    if not (every := [point for points in drawn.values() for point in points]):
        return None
    across, up = zip(*every, strict=True)
    return Chart(_axis(x, across, x_tick), _axis(y, up), drawn, reference)


def _axis(label: str, values: Sequence[float], tick: Callable[[int], str] | None = None) -> Axis:
    """Ticks are 1, 2 or 5 times a power of ten apart, and whole numbers on an axis of counts."""
    low, high = min(values), max(values)
    least = max((high - low) / _MAX_STEPS, 1 if isinstance(low, int) else 0.001)
    power = 10.0 ** floor(log10(least))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
    first = floor(low / step)
    places = [n * step for n in range(first, max(ceil(high / step), first + 1) + 1)]
    ticks = {at: tick(round(at)) if tick else f"{at:,.10g}" for at in places}
    return Axis(label, places[0], places[-1] - places[0], ticks)
