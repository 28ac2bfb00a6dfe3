"""What there is to run."""

from collections.abc import Iterator, Mapping

import msgspec

from runner.records.catalog import Catalog, WorkloadEntry
from runner.records.expressions import Scalar
from runner.report.table import Column, Screen, fields, filled, table
from runner.report.text import text_of

CATALOG_COLUMNS = (
    *("kind", "name", "description", "default_variant"),
    *("variants", "parameters", "presets", "arrays"),
)


def catalog_rows(catalog: Catalog) -> Iterator[tuple[object, ...]]:
    for entry in catalog.workloads:
        variants = [msgspec.structs.asdict(variant) for variant in entry.variants]
        arrays = [msgspec.structs.asdict(array) for array in entry.arrays]
        about = (entry.name, entry.description, entry.default_variant)
        yield ("workload", *about, variants, entry.parameters, entry.presets, arrays)
    for experiment in catalog.experiments:
        yield ("experiment", experiment.name, experiment.description, *[None] * 5)


def catalog_lines(catalog: Catalog, screen: Screen) -> list[str]:
    workloads = [
        (
            entry.name,
            f"{entry.description}\nvariants: {', '.join(v.name for v in entry.variants)}".strip(),
        )
        for entry in catalog.workloads
    ]
    default = f" (the default is {catalog.default_workload})" if catalog.default_workload else ""
    lines = [*screen.heading(f"workload={default}"), *fields(workloads, screen)]
    if experiments := [(each.name, each.description or " ") for each in catalog.experiments]:
        lines += ["", *screen.heading("experiment="), *fields(experiments, screen)]
    return lines


def workload_lines(entry: WorkloadEntry, screen: Screen) -> list[str]:
    variants, arrays = entry.variants, entry.arrays
    names = [v.name + (" (default)" if v.name == entry.default_variant else "") for v in variants]
    tables = [
        [
            Column("variant", names),
            Column("its parameters", [_assignments(v.parameters) for v in variants], prose=True),
            Column("description", [variant.description for variant in variants], prose=True),
        ],
        [
            Column("preset", list(entry.presets) or ["standard"]),
            Column("parameters", _presets(entry), prose=True),
        ],
        [
            Column("array", [array.name for array in arrays]),
            Column("role", [array.role for array in arrays]),
            Column("type", [array.dtype for array in arrays]),
            Column("shape", [f"[{', '.join(array.shape)}]" for array in arrays], prose=True),
        ],
    ]
    lines = screen.heading(": ".join(filter(None, [entry.name, entry.description])))
    for columns in filter(None, map(filled, tables)):
        lines += ["", *table(columns, screen)]
    return lines


def _presets(entry: WorkloadEntry) -> list[str]:
    """The standard one has every parameter, and the others what they change."""
    standard = entry.parameters | entry.presets.get("standard", {})
    return [_assignments(each) for each in (entry.presets | {"standard": standard}).values()]


def _assignments(values: Mapping[str, Scalar]) -> str:
    return " ".join(f"{k}={'null' if v is None else text_of(v)}" for k, v in values.items())
