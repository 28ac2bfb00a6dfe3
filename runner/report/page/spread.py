"""The samples behind the fastest runs' medians."""

import math
import statistics
from collections.abc import Iterator, Sequence
from functools import partial

import altair as alt

from runner.report.page import drawing
from runner.report.page.drawing import BLUE, INK, NARROW, Figure, chart_of, thinned
from runner.report.page.groups import Entry, Group
from runner.report.page.words import milliseconds, plain, slug
from runner.store import Store

MOST_RUNS = 10
MOST_SAMPLES = 50  # of a run, evenly spaced by rank
CLOSE = 1.25  # medians within this ratio share an axis of times, on which a tie shows


def figures(groups: Sequence[Group], store: Store) -> Iterator[Figure]:
    for group in groups:
        if sampled := [entry for entry in group.timed if entry.result.samples > 1][:MOST_RUNS]:
            yield Figure(slug("samples", group.title), partial(_draw, group, sampled, store))


def _draw(group: Group, entries: list[Entry], store: Store) -> alt.LayerChart | alt.FacetChart:
    close = entries[-1].ms <= CLOSE * entries[0].ms
    boxes, dots = [], []
    for entry in entries:
        found = store.details(entry.result.run_id).samples_ms
        samples = sorted(ms for ms in found if math.isfinite(ms)) or [entry.ms]
        places = samples if close else [ms / entry.ms - 1 for ms in samples]
        name = f"{plain(group.label(entry), 44)} (run {entry.result.run_id})"
        low, _, high = statistics.quantiles(places * 2, method="inclusive")
        extent = f"{milliseconds(samples[0])} to {milliseconds(samples[-1])}"
        boxes.append(
            {"name": name, "x": low, "high": high, "median": entry.ms if close else 0}
            | {"text": milliseconds(entry.ms)}
            | {"tip": f"{drawing.tip_of(group, entry)}; {len(samples):,} samples, {extent}"}
        )
        dots += [{"name": name, "x": place} for place in thinned(places, MOST_SAMPLES)]
    width = NARROW + 180
    names = alt.Axis(title=None, ticks=False, domain=False, labelLimit=340, labelPadding=8)
    y = alt.Y("name:N", scale=alt.Scale(domain=[box["name"] for box in boxes]), axis=names)
    x = partial(
        alt.X,
        title="ms" if close else "distance from the run's own median",
        scale=alt.Scale(zero=False, nice=False, padding=12),
        axis=alt.Axis(tickCount=6, format="~g" if close else "+~%"),
    )
    box = chart_of(boxes).encode(y=y, description="tip:N")
    return alt.layer(
        box.mark_bar(height=16, color="#d3e3f5").encode(x=x("x:Q"), x2="high:Q"),
        chart_of(dots)
        .mark_circle(size=22, opacity=0.5, color=BLUE, aria=False)
        .encode(x("x:Q"), y),
        box.mark_tick(size=18, thickness=2, color=INK, opacity=1).encode(x=x("median:Q")),
        box.mark_text(align="left", x=width + 10).encode(text="text:N"),
        title=drawing.title_of(group),
        width=width,
        height=24 * len(boxes),
    )
