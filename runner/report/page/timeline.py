"""When each chunk was uploaded, computed and downloaded, stream by stream."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import altair as alt

from runner.report.page import drawing
from runner.report.page.drawing import BLUE, GREEN, ORANGE, WIDE, Figure, chart_of
from runner.report.page.groups import Entry, Group, leaders
from runner.report.page.words import milliseconds, slug
from runner.store import Store

MOST_RUNS = 4
MOST_BARS = 900  # in a figure; one run has up to 768
_PHASES = {"upload": BLUE, "compute": GREEN, "download": ORANGE}
_PIPELINE = ("streams", "chunks", "pinned")

_Lanes = tuple[Entry, list[drawing.Row]]


def figures(groups: Sequence[Group], store: Store) -> Iterator[Figure]:
    for group in groups:
        runs: list[_Lanes] = []
        for entry in _chosen(group):
            bars = list(_bars(entry, store.details(entry.result.run_id).metrics))
            if bars and len(bars) + sum(len(others) for _, others in runs) <= MOST_BARS:
                runs.append((entry, bars))
        if runs:
            yield Figure(slug("streams", group.title), partial(_draw, group, runs[::-1]))


def _chosen(group: Group) -> Sequence[Entry]:
    """The fastest run of each pipeline, from the best of those to the worst."""
    piped = (entry for entry in group.timed if entry.result.streams)
    fastest = leaders(piped, lambda entry: tuple(entry.values.get(key) for key in _PIPELINE))
    return drawing.thinned(fastest, MOST_RUNS)


def _bars(entry: Entry, metrics: Mapping[str, float]) -> Iterator[drawing.Row]:
    for chunk in itertools.count():
        moments = [metrics.get(f"chunk.{chunk}.{name}_ms", math.nan) for name in (*_PHASES, "end")]
        if not all(map(math.isfinite, moments)):
            return
        for phase, (start, end) in zip(_PHASES, itertools.pairwise(moments), strict=True):
            yield {
                "stream": chunk % (entry.result.streams or 1),
                "start": start,
                "end": end,
                "phase": phase,
                "tip": f"chunk {chunk}: {phase}, {milliseconds(end - start)}",
            }


def _draw(group: Group, runs: list[_Lanes]) -> alt.VConcatChart:
    longest = max(entry.ms for entry, _ in runs)
    panels = [_panel(group, entry, bars, longest) for entry, bars in runs]
    return alt.vconcat(*panels, title=drawing.title_of(group), spacing=14)


def _panel(group: Group, entry: Entry, bars: list[drawing.Row], longest_ms: float) -> alt.Chart:
    lanes = len({bar["stream"] for bar in bars})
    phases = alt.Scale(domain=list(_PHASES), range=list(_PHASES.values()))
    streams = alt.Axis(ticks=False, domain=False, labelPadding=6, labelOverlap=True)
    panel: alt.Chart = (
        chart_of(bars)
        .mark_bar(stroke="white", strokeWidth=0.5 if len(bars) < 100 * lanes else 0)
        .encode(
            x=alt.X("start:Q", title="ms").scale(domain=[0, longest_ms]).axis(tickCount=10),
            x2="end:Q",
            y=alt.Y("stream:O", title="stream", axis=streams),
            color=alt.Color("phase:N", scale=phases).legend(title=None, orient="bottom"),
            description="tip:N",
        )
        .properties(
            title=alt.TitleParams(drawing.tip_of(group, entry), fontSize=12, fontWeight="normal"),
            width=WIDE - 40,
            height=min(24 * lanes, 256),
        )
    )
    return panel
