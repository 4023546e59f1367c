"""Line charts, such as each loss against the step."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any
from xml.etree.ElementTree import Element

from targ_jax.report.markup import element, svg

MAX_POINTS = 200
_SPLITS = ("train", "validation")
_COLOURS = ("#2563eb", "#c2410c", "#4d7c0f")
_WIDTH, _HEIGHT = 440, 200  # of the area inside the axes

Point = tuple[float, float]


def loss_curves(records: Sequence[Mapping[str, Any]]) -> list[Element]:
    """A chart for each loss that was logged. Both share one range of steps."""
    charts = []
    for task in ("selection", "generation"):
        series = {split: points(records, split, f"{task}_loss") for split in _SPLITS}
        if series := {split: line for split, line in series.items() if line}:
            last_step = max(5, *(record["step"] for record in records))  # no fractions of a step
            highest = max(loss for line in series.values() for _, loss in line) or 1
            charts.append(chart(f"{task.capitalize()} loss", "step", series, last_step, highest))
    return charts


def points(records: Sequence[Mapping[str, Any]], split: str, name: str) -> list[Point]:
    """A metric by step. Neighbours are averaged if there are more than `MAX_POINTS`."""
    values = {  # where a resumed run repeats a step, the later record counts
        record["step"]: record[name]
        for record in records
        if record["split"] == split and math.isfinite(record.get(name, math.nan))
    }
    steps = sorted(values)
    size = math.ceil(len(steps) / MAX_POINTS) or 1
    groups = (steps[start : start + size] for start in range(0, len(steps), size))
    return [(fmean(group), fmean(values[step] for step in group)) for group in groups]


def chart(
    title: str, across: str, series: Mapping[str, list[Point]], right: float, top: float
) -> Element:
    """Both axes start at zero. `across` names the horizontal one."""
    xs, ys = _ticks(right), _ticks(top)
    key = element("text", x=_WIDTH, y=-18, text_anchor="end")
    parts = [element("text", title, y=-18, font_size=14, font_weight="bold"), key]
    parts += _axes(across, xs, ys)
    for colour, (name, line) in zip(_COLOURS, series.items(), strict=False):
        places = [(_WIDTH * x / xs[-1], _HEIGHT * (1 - y / ys[-1])) for x, y in line]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        parts.append(element("polyline", points=path, fill="none", stroke=colour, stroke_width=1.5))
        key.append(element("tspan", f" ● {name}", fill=colour))
        if len(places) <= 30:  # a line through a single point would not show
            parts += [element("circle", cx=x, cy=y, r=3, fill=colour) for x, y in places]
    return svg(title, _WIDTH + 80, _HEIGHT + 80, element("g", *parts, transform="translate(46 36)"))


def _axes(across: str, xs: list[float], ys: list[float]) -> Iterator[Element]:
    for value in ys:
        y = _HEIGHT * (1 - value / ys[-1])
        yield element("line", x2=_WIDTH, y1=y, y2=y, stroke="#e5e7eb")
        yield element("text", f"{value:g}", x=-8, y=y + 4, text_anchor="end")
    for value in xs:
        x = _WIDTH * value / xs[-1]
        yield element("text", f"{value:,.9g}", x=x, y=_HEIGHT + 18, text_anchor="middle")
    yield element("text", across, x=_WIDTH / 2, y=_HEIGHT + 36, text_anchor="middle")


def _ticks(largest: float) -> list[float]:
    """A few round numbers, from zero to `largest` or just beyond."""
    unit = 10.0 ** math.floor(math.log10(largest / 6))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= largest / 6)
    return [index * gap for index in range(math.ceil(largest / gap) + 1)]
