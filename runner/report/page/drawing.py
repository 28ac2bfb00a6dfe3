"""What all charts share: their look, their data, and the way to SVG and PNG.

A chart's fields have fixed names. Users' text is only ever a value or a title, so Vega never
reads it as a field's path or as an expression.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import altair as alt
import vl_convert

from runner.report.page.groups import Entry, Group
from runner.report.page.words import milliseconds

Item = TypeVar("Item")
Row = Mapping[str, Any]
Layers = alt.LayerChart | alt.FacetChart  # what `alt.layer` says that it returns

INK, MUTED, RULE, QUIET = "#1d2733", "#5d6b7a", "#e3e8ee", "#a9b8c8"
BLUE, GREEN, ORANGE = "#2a6fbb", "#12876f", "#e08a1e"
PALETTE = (BLUE, ORANGE, GREEN, "#c8465a", "#8160b8", "#38a7c4", "#8c6239", "#d673b1", "#66727f")
WIDE, NARROW = 940, 440
LOG_FROM = 8  # a linear axis over a wider ratio leaves the fast runs no room
PNG_SCALE = 2

_VEGA_LITE = ".".join(alt.SCHEMA_VERSION.split(".")[:2])
_GUIDE = {"labelColor": MUTED, "titleColor": MUTED, "labelFontSize": 11, "titleFontSize": 12}
_LOOK = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",  # of equal widths
    "background": "white",
    "padding": 12,
    "view": {"stroke": None},
    "title": {
        **{"anchor": "start", "color": INK, "fontSize": 14, "offset": 10, "limit": WIDE},
        **{"subtitleColor": MUTED, "subtitleFontSize": 11, "subtitlePadding": 4},
    },
    "axis": _GUIDE
    | {"gridColor": RULE, "domainColor": QUIET, "tickColor": QUIET, "titleFontWeight": "normal"}
    | {"titleLimit": NARROW, "titlePadding": 8},
    "legend": _GUIDE | {"titleFontWeight": "normal", "symbolOpacity": 1},
    "text": {"color": INK, "fontSize": 11},
}


@dataclass(frozen=True)
class Figure:
    name: str  # for its files
    draw: Callable[[], alt.TopLevelMixin]  # only those that the page has room for are drawn

    @cached_property
    def _spec(self) -> dict[str, Any]:
        # Altair would check each part against the schema as it is made, which takes seconds.
        with alt.utils.schemapi.debug_mode(False):
            return self.draw().to_dict(validate=False) | {"config": _LOOK}

    @cached_property
    def svg(self) -> str:
        return vl_convert.vegalite_to_svg(self._spec, _VEGA_LITE, allowed_base_urls=[])

    def png(self) -> bytes:
        return vl_convert.svg_to_png(self.svg, scale=PNG_SCALE)


def chart_of(rows: Iterable[Row]) -> alt.Chart:
    return alt.Chart({"values": list(rows)})


def title_of(group: Group, subject: str = "") -> alt.TitleParams:
    text = f"{group.title}: {subject}" if subject else group.title
    return alt.TitleParams(text, subtitle=group.method)


def tip_of(group: Group, entry: Entry) -> str:
    """A mark's description, which screen readers speak and the page shows under the pointer."""
    return f"run {entry.result.run_id}: {group.label(entry)}, {milliseconds(entry.ms)}"


def time_axis(times: Sequence[float]) -> alt.Y:
    if max(times) < LOG_FROM * min(times):
        scale = alt.Scale(domain=[0, max(times) * 1.1], nice=False)
        axis = alt.Axis(tickCount=5, format="~g")
        return alt.Y("ms:Q", title="median ms", scale=scale, axis=axis)
    scale = alt.Scale(type="log", nice=False, domain=[min(times) / 1.3, max(times) * 1.3])
    ticks = log_ticks(min(times) / 1.3, max(times) * 1.3)
    axis = alt.Axis(values=ticks, format="~g")
    return alt.Y("ms:Q", title="median ms (log scale)", scale=scale, axis=axis)


def log_ticks(low: float, high: float) -> list[float]:
    steps = (1, 2, 5) if high < 1000 * low else (1,)
    ticks = (float(f"{step}e{power}") for power in range(-12, 16) for step in steps)
    return [tick for tick in ticks if low <= tick <= high]


def colours(names: Sequence[str], group: Group) -> alt.Color:
    """A variant keeps its colour through the charts of its group, while there are enough."""
    known = list(dict.fromkeys([*(entry.series for entry in group.entries), *names]))
    order = known if len(known) <= len(PALETTE) else list(names)
    chosen = {n: PALETTE[index % len(PALETTE)] for index, n in enumerate(order) if n in names}
    scale = alt.Scale(domain=list(chosen), range=list(chosen.values()))
    legend = alt.Legend(title=None, orient="bottom", columns=5)
    return alt.Color("series:N", scale=scale, legend=legend if len(names) <= len(PALETTE) else None)


def thinned(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Evenly spaced, with the first and the last."""
    if len(items) <= most:
        return items
    return [items[index * (len(items) - 1) // (most - 1)] for index in range(most)]
