"""What there is to run: the answer to `list`."""

from runner.records.expressions import Expression, Scalar
from runner.records.recipe import DType, Record, Role


class ArrayEntry(Record, frozen=True):
    name: str
    dtype: DType  # at the default parameters
    shape: tuple[Expression, ...]
    role: Role


class VariantEntry(Record, frozen=True):
    name: str
    description: str = ""
    parameters: dict[str, Scalar] = {}  # those that it adds, or gives another default


class WorkloadEntry(Record, frozen=True):
    name: str
    description: str = ""
    default_variant: str | None = None
    variants: tuple[VariantEntry, ...] = ()
    parameters: dict[str, Scalar] = {}
    presets: dict[str, dict[str, Scalar]] = {}  # `standard` first; each holds what it changes
    arrays: tuple[ArrayEntry, ...] = ()
    operands: tuple[str, ...] = ()  # the parameters and derived names that a kernel may need


class ExperimentEntry(Record, frozen=True):
    name: str
    description: str = ""


class Catalog(Record, frozen=True):
    workloads: tuple[WorkloadEntry, ...]
    experiments: tuple[ExperimentEntry, ...]
    default_workload: str | None = None
