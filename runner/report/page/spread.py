"""The samples behind the fastest runs' medians."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import altair as alt

from runner.report.page import drawing
from runner.report.page.drawing import BLUE, INK, WIDE, Figure, chart_of, thinned
from runner.report.page.groups import Entry, Group
from runner.report.page.words import milliseconds, plain, slug
from runner.store import Store

MOST_RUNS = 10
MOST_SAMPLES = 50  # of a run, evenly spaced by rank
CLOSE = 1.25  # medians within this ratio share an axis of times, on which a tie shows
FAR_OUT = 6  # boxes' widths. A sample further out is drawn at the edge, or it would flatten all
_LABEL_CHARACTERS = 44
_WIDTH = WIDE - 220


@dataclass(frozen=True)
class _Strip:
    box: drawing.Row
    places: Sequence[float]
    fence: float


def figures(groups: Sequence[Group], store: Store) -> Iterator[Figure]:
    for group in groups:
        if sampled := [entry for entry in group.timed if entry.result.samples > 1][:MOST_RUNS]:
            yield Figure(slug("samples", group.title), partial(_draw, group, sampled, store))


def _draw(group: Group, entries: list[Entry], store: Store) -> drawing.Layers:
    rivals = [entry for entry in entries if entry.ms <= CLOSE * entries[0].ms]
    close = 2 * len(rivals) > len(entries)
    strips = [_strip(group, entry, store, close) for entry in (rivals if close else entries)]
    edge = max(strip.fence for strip in strips)
    dots = chart_of(
        {
            "name": s.box["name"],
            "x": min(x, edge),
            "shape": "triangle-right" if x > edge else "circle",
        }
        for s in strips
        for x in s.places
    )
    names = alt.Axis(title=None, ticks=False, domain=False, labelLimit=340, labelPadding=8)
    y = alt.Y("name:N", scale=alt.Scale(domain=[s.box["name"] for s in strips]), axis=names)
    x = partial(
        alt.X,
        title="ms" if close else "distance from the run's own median",
        scale=alt.Scale(zero=False, nice=False, padding=12),
        axis=alt.Axis(tickCount=6, format="~g" if close else "~%"),
    )
    shape = alt.Shape("shape:N", scale=None)
    box = chart_of(strip.box for strip in strips).encode(y=y, description="tip:N")
    return alt.layer(
        box.mark_bar(height=16, color="#d3e3f5").encode(x=x("x:Q"), x2="high:Q"),
        dots.mark_point(filled=True, opacity=0.55, color=BLUE, aria=False).encode(
            x("x:Q"), y, shape
        ),
        box.mark_tick(size=18, thickness=2, color=INK, opacity=1).encode(x=x("median:Q")),
        box.mark_text(align="left", x=_WIDTH + 10).encode(text="text:N"),
        title=drawing.title_of(group),
        width=_WIDTH,
        height=24 * len(strips),
    )


def _strip(group: Group, entry: Entry, store: Store, in_ms: bool) -> _Strip:
    found = store.details(entry.result.run_id).samples_ms
    samples = sorted(ms for ms in found if math.isfinite(ms)) or [entry.ms]
    places = samples if in_ms else [ms / entry.ms - 1 for ms in samples]
    low, _, high = statistics.quantiles(places, method="inclusive") if places[1:] else places * 3
    extent = f"{milliseconds(samples[0])} to {milliseconds(samples[-1])}"
    box = {
        "name": _name(group, entry),
        "x": low,
        "high": high,
        "median": entry.ms if in_ms else 0,
        "text": milliseconds(entry.ms),
        "tip": f"{drawing.tip_of(group, entry)}; {len(samples):,} samples, {extent}",
    }
    return _Strip(box, thinned(places, MOST_SAMPLES), high + FAR_OUT * (high - low))


def _name(group: Group, entry: Entry) -> str:
    label = group.label(entry)
    if len(label) > _LABEL_CHARACTERS:  # the tip has the parameters' names
        label = f"{entry.series} {', '.join(group.choices(entry).values())}"
    return f"{plain(label, _LABEL_CHARACTERS)} (run {entry.result.run_id})"
