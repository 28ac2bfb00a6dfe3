"""A comparison of two sweeps, as rows and as a table."""

from collections import Counter
from collections.abc import Iterator

from runner.analysis.gate import Ruling
from runner.records.comparison import Comparison, Pair
from runner.records.result import Result, SweepRow
from runner.records.text import counted, figures, listed, named_runs, text_of
from runner.report import columns
from runner.report.table import Column, Screen, column_of, filled, section, table

_SHARED = ("workload", "variant", "params", "data", "streams")
_OF_EACH = ("run_id", "device_name", "status", "median_ms")
COMPARISON_COLUMNS = (
    *_SHARED,
    *(f"{name}_{side}" for name in _OF_EACH for side in ("before", "after")),
    *("change", "verdict", "output", "match"),
)
UNCLEAR = "Unclear: the samples are too few or too noisy, or the GPU was throttled or shared."
_LABELS = {*columns.OWN_COLUMNS, "preset", "experiment"}  # a run has them only if they were swept
_STYLES = {
    **dict.fromkeys(("faster", "mended"), "green"),
    **dict.fromkeys(("slower", "broken", "skipped", "unchecked", "different"), "red"),
    "unclear": "yellow",
}


def comparison_rows(comparison: Comparison) -> Iterator[tuple[object, ...]]:
    for pair in (*comparison.pairs, *comparison.retuned):
        yield (
            *(getattr(pair.after, name) for name in _SHARED),
            *(getattr(run, name) for name in _OF_EACH for run in (pair.before, pair.after)),
            *(pair.change, pair.verdict, pair.output, pair.match),
        )


def comparison_table(comparison: Comparison, screen: Screen) -> list[str]:
    lines = []
    if pairs := comparison.pairs:
        after = [pair.after for pair in pairs]
        named = [*columns.subjects(after), *columns.swept_parameters(after)]
        lines += ["", *_table(pairs, named, screen)]
    if retuned := comparison.retuned:
        after = [pair.after for pair in retuned]
        workloads, _, data = columns.subjects(after)
        fastest = [f"of {p.after.variant}" if p.match == "variant" else "of all" for p in retuned]
        changes = Column("what changed", [retuning(p.before, p.after) for p in retuned], prose=True)
        named = [workloads, data, Column("fastest", fastest), changes]
        lines += ["", *screen.heading("Winners"), *_table(retuned, named, screen)]
    return lines[1:] + screen.notes(_notes(comparison))


def _table(pairs: list[Pair], named: list[Column], screen: Screen) -> list[str]:
    before, after = [pair.before for pair in pairs], [pair.after for pair in pairs]
    times = _times([*before, *after])
    chosen = [
        Column("runs", [f"{p.before.run_id} → {p.after.run_id}" for p in pairs], right=True),
        *named,
        *columns.varying(columns.methods(after)),
        Column("ms before", times[: len(pairs)], right=True),
        Column("ms after", times[len(pairs) :], right=True),
        Column("change", list(map(_change, pairs)), right=True),
        _styled("verdict", [pair.verdict for pair in pairs]),
        _styled("output", [pair.output for pair in pairs]),
    ]
    return table(filled(chosen), screen)


def retuning(before: Result, after: Result) -> str:
    """How two winners differ, as in `tile 16 → 32`."""
    old, new = (
        {**run.params, "variant": run.variant, "streams": run.streams} for run in (before, after)
    )
    keys = [key for key in old | new if key not in _LABELS or key in old.keys() & new.keys()]
    keys = ["variant"] if old["variant"] != new["variant"] else keys
    texts = {key: [text_of(side.get(key)) or "none" for side in (old, new)] for key in keys}
    return ", ".join(f"{key} {was} → {now}" for key, (was, now) in texts.items() if was != now)


def _times(runs: list[Result]) -> list[str]:
    times = figures([run.median_ms for run in runs], 4)
    return [time or run.status for time, run in zip(times, runs, strict=True)]


def _change(pair: Pair) -> str:
    return "" if pair.change is None else f"{pair.change:+.1%}"


def _styled(title: str, words: list[str | None]) -> Column:
    cells = column_of(title, words).cells
    return Column(title, cells, styles=[_STYLES.get(cell, "") for cell in cells])


def _notes(comparison: Comparison) -> Iterator[str]:
    pairs = [*comparison.pairs, *comparison.retuned]
    counts = Counter(pair.verdict or "without a time" for pair in pairs)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())
    tally = tally or "no run has a partner"
    yield (
        f"Sweep {_named(comparison.after)} against sweep {_named(comparison.before)}: {tally}. "
        f"The threshold is {100 * comparison.threshold:g}%."
    )
    if counts["unclear"]:
        yield UNCLEAR
    yield from gaps(comparison)
    yield environment(comparison)
    yield from columns.cautions([run for p in pairs for run in (p.before, p.after)])


def _named(sweep: SweepRow) -> str:
    return f"{sweep.sweep_id} ({sweep.name})" if sweep.name else str(sweep.sweep_id)


def gaps(comparison: Comparison) -> Iterator[str]:
    """What was not compared."""
    sides = (comparison.before, comparison.only_before), (comparison.after, comparison.only_after)
    for sweep, runs in sides:
        if sweep.unfinished:
            yield f"Sweep {sweep.sweep_id} has not finished."
        if runs:
            ids = listed([run.run_id for run in runs])
            yield f"Only sweep {sweep.sweep_id} has {counted(len(runs), 'run')}: {ids}."
    if reused := [p.after.run_id for p in comparison.pairs if p.after.run_id == p.before.run_id]:
        yield f"Reused, and so not measured again: {named_runs(reused)}."


def environment(comparison: Comparison) -> str:
    changes = "; ".join(f"{d.name} {d.before} → {d.after}" for d in comparison.environment)
    return f"The environment differs: {changes}." if changes else "The environment is the same."


def ruling_sentences(ruling: Ruling) -> Iterator[str]:
    if ruling.unclear:
        yield f"the gate cannot judge {_runs(ruling.unclear, '')}"
    for fault, runs in ruling.faults.items():
        yield f"the gate fails: {_runs(runs, f' {fault}')}"


def ruling_lines(ruling: Ruling, screen: Screen) -> list[str]:
    title = "The gate fails" if ruling.faults else "The gate passes"
    found = ruling.faults | {"not judged": ruling.unclear}
    reasons = [(fault, named_runs(ids)) for fault, ids in found.items() if ids]
    return section(title, reasons, screen) or ["", *screen.heading(title)]


def _runs(ids: list[int], fault: str) -> str:
    return f"{counted(len(ids), 'run')}{fault}: {listed(ids)}"
