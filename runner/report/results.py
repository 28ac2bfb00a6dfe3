"""Runs side by side: what varied, what came of it, and which won."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec.structs import astuple

from runner.records.result import Result, Summary
from runner.records.run import FAILURES
from runner.report.ranking import Speedup, speedups, winners
from runner.report.table import Column, Screen, column_of, filled, fits, table
from runner.report.text import counted, figures, listed, percent, text_of

RESULT_COLUMNS: tuple[str, ...] = Result.__struct_fields__
SWEEP_COLUMNS = (*RESULT_COLUMNS, "speedup")
MOST_WINNERS_NAMED = 8  # more would push the table off the screen; their rows are still marked

_OWN_COLUMNS = frozenset({"workload", "variant", "data", "device", "streams", "timing.cache"})
_STATUS_STYLES = {"ok": "green", "unchecked": "yellow", "skipped": "yellow"}


def status_style(status: str) -> str:
    return _STATUS_STYLES.get(status, "red")


def sweep_rows(summary: Summary) -> Iterator[tuple[object, ...]]:
    """The values of `SWEEP_COLUMNS`."""
    found = speedups(summary.results, summary.baselines)
    for result in summary.results:
        speedup = found.get(result.run_id)
        yield (*astuple(result), speedup.factor if speedup else None)


def sweep_table(summary: Summary, screen: Screen) -> list[str]:
    results = summary.results
    found = speedups(results, summary.baselines)
    if all(each.over.run_id == run_id for run_id, each in found.items()):
        found = {}
    best = winners(results)
    ids, varied = _ids(results), _varied(results, always=())
    factors = [found[r.run_id].factor if r.run_id in found else None for r in results]
    main = [ids, *varied, *_outcomes(results)]
    main += filled([Column("speed-up", figures(factors, 3, "×"), right=True)])
    metrics, marks = _metrics(summary), filled([_marks(results, best)])
    if not metrics or fits([*main, *metrics, *marks], screen):
        lines = table([*main, *metrics, *marks], screen)
    else:
        lines = [*table([*main, *marks], screen), "", *table([ids, *metrics], screen)]
    notes = [
        _tally(summary),
        *_cautions(results),
        *_baseline_note(found.values()),
        *_winner_notes(results, best, varied),
    ]
    return [*lines, "", *(line for note in notes for line in screen.paragraph(note, "  "))]


def history_table(results: Sequence[Result], screen: Screen) -> list[str]:
    """Runs of any sweeps, which need not share a problem or a device."""
    context = [
        replace(column_of("sweep", [result.sweep_id for result in results]), spare=1),
        Column("started (UTC)", [r.started_at[:16].replace("T", " ") for r in results], spare=6),
    ]
    varied = _varied(results, always=("workload", "variant"))
    named = [column for column in varied if column.title in _OWN_COLUMNS]
    swept = [column for column in varied if column.title not in _OWN_COLUMNS]
    if len({result.workload for result in results}) > 1:  # or most cells would be empty
        swept = [Column("parameters", _assignments(swept, len(results)), prose=True)]
    outcomes = [replace(c, spare=2) if c.title == "checksum" else c for c in _outcomes(results)]
    columns = [_ids(results), *context, *named, *swept, *outcomes, _marks(results, [])]
    notes = [line for note in _cautions(results) for line in screen.paragraph(note, "  ")]
    return table(filled(columns), screen) + (["", *notes] if notes else [])


def _ids(results: Sequence[Result]) -> Column:
    return column_of("run", [result.run_id for result in results])


def _varied(results: Sequence[Result], always: Collection[str]) -> list[Column]:
    kinds = {result.device for result in results}
    by_name = len({result.device_name for result in results}) > len(kinds)
    before = [
        column_of("workload", [result.workload for result in results]),
        column_of("variant", [result.variant for result in results]),
        column_of("data", _case_names([result.data for result in results])),
    ]
    after = [
        column_of("device", [r.device_name if by_name else r.device for r in results]),
        column_of("streams", [result.streams for result in results]),
        column_of("timing.cache", [result.cache for result in results]),
    ]

    def shown(columns: list[Column]) -> list[Column]:
        return [each for each in columns if each.title in always or len(set(each.cells)) > 1]

    params = [column_of(key, [r.params.get(key) for r in results]) for key in _swept(results)]
    return [*shown(before), *params, *shown(after)]


def _swept(results: Sequence[Result]) -> list[str]:
    """The keys that took several values in one workload. Not using a key is no value of it."""
    values: dict[tuple[str, str], set[str]] = {}
    for result in results:
        for key, value in result.params.items():
            if key not in _OWN_COLUMNS:
                values.setdefault((result.workload, key), set()).add(text_of(value))
    return list(dict.fromkeys(key for (_, key), seen in values.items() if len(seen) > 1))


def _case_names(folders: list[str | None]) -> list[str | None]:
    """Without the parent folders that all of them share."""
    shared = os.path.commonprefix([folder for folder in folders if folder]).rfind("/") + 1
    return [folder and folder[shared:] for folder in folders]


def _assignments(columns: Sequence[Column], count: int) -> list[str]:
    return [
        " ".join(f"{column.title}={column.cells[row]}" for column in columns if column.cells[row])
        for row in range(count)
    ]


def _outcomes(results: Sequence[Result]) -> list[Column]:
    statuses = [result.status for result in results]
    return filled(
        [
            Column("status", statuses, styles=[status_style(status) for status in statuses]),
            Column("checksum", [result.checksum or "" for result in results], right=True),
            Column("median ms", figures([result.median_ms for result in results], 4), right=True),
            Column("noise", [percent(result.noise) for result in results], right=True, spare=3),
            Column("GFLOP/s", figures([r.gflops for r in results], 3), right=True, spare=4),
            Column("GB/s", figures([r.gb_per_s for r in results], 3), right=True, spare=5),
        ]
    )


def _metrics(summary: Summary) -> list[Column]:
    """A workload's own metrics and its named steps. Other dotted names are the runner's."""
    rows: list[Mapping[str, float]] = [summary.metrics.get(r.run_id, {}) for r in summary.results]
    names = dict.fromkeys(name for row in rows for name in row)
    titles = {name: name for name in names if "." not in name}
    for name in names:
        if name.startswith("step."):
            titles[name] = f"{name.removeprefix('step.').removesuffix('_ms')} ms"
    return [
        Column(title, figures([row.get(name) for row in rows], 4), right=True)
        for name, title in titles.items()
    ]


def _marks(results: Sequence[Result], best: Sequence[Result]) -> Column:
    won = {result.run_id for result in best}
    words = (
        ("winner" if r.run_id in won else "", r.precision, "throttled" if r.throttled else "")
        for r in results
    )
    styles = ["bold green" if result.run_id in won else "yellow" for result in results]
    return Column("", [" ".join(filter(None, each)) for each in words], styles=styles)


def _tally(summary: Summary) -> str:
    results = summary.results
    counts = Counter(result.status for result in results)
    ordered = sorted(counts.items(), key=lambda item: item[0] in FAILURES)
    names = dict.fromkeys(f"{result.workload}/{result.variant}" for result in results)
    subject = dict.fromkeys(result.workload for result in results) if len(names) > 1 else names
    devices = dict.fromkeys(result.device_name for result in results)
    return (
        f"Sweep {summary.sweep_id}: {counted(len(results), 'run')} of {listed(list(subject))} on "
        f"{listed(list(devices))}: {', '.join(f'{count:,} {status}' for status, count in ordered)}."
    )


def _cautions(results: Sequence[Result]) -> Iterator[str]:
    timed = [result for result in results if result.median_ms is not None]
    if any(result.device == "cpu" for result in timed):
        yield "Times on the cpu device are CPU times: a GPU may rank these kernels differently."
    if any(result.timed == "end_to_end" for result in timed):
        yield "Times with streams include the upload and the download."
    if precisions := list(dict.fromkeys(r.precision for r in timed if r.precision)):
        yield f"Reduced precision ({', '.join(precisions)}) is ranked apart from full precision."
    if any(result.throttled for result in timed):
        yield "The GPU lowered its clocks during the throttled runs."


def _baseline_note(found: Collection[Speedup]) -> Iterator[str]:
    baselines = {each.over.run_id: each.over.variant for each in found if each.of_baseline}
    firsts = list(dict.fromkeys(each.over.run_id for each in found if not each.of_baseline))
    parts = []
    if baselines:
        variants = listed(list(dict.fromkeys(baselines.values())))
        parts.append(f"the baseline, {variants} ({_runs(sorted(baselines))})")
    if firsts:
        parts.append(f"the first ok run of the same problem ({_runs(sorted(firsts))})")
    if parts:
        yield f"Speed-up is over {', or else '.join(parts)}."


def _runs(ids: Sequence[int]) -> str:
    return f"{'run' if len(ids) == 1 else 'runs'} {listed(ids, most=4)}"


def _winner_notes(
    results: Sequence[Result], best: Sequence[Result], varied: Sequence[Column]
) -> Iterator[str]:
    if len(best) > MOST_WINNERS_NAMED:
        yield f"The {len(best):,} winners are marked in the table."
        return
    ids = (result.run_id for result in results)
    settings = dict(zip(ids, _assignments(varied, len(results)), strict=True))
    for winner in best:
        kind = f" in {winner.precision}" if winner.precision else ""
        parts = (f"run {winner.run_id}", settings[winner.run_id], *figures([winner.median_ms], 4))
        yield f"Winner{kind}: {', '.join(filter(None, parts))} ms"
