"""Cuts a problem into smaller ones of the same kind, for the stream pipeline."""

from dataclasses import dataclass

from runner.records.errors import RefusedError, RuledOutError, SkippedError
from runner.records.expressions import Scope
from runner.records.recipe import Program, Split
from runner.records.schedule import Schedule, Tensor, schedule_of, tensor_of


@dataclass(frozen=True)
class Piece:
    """`length` positions along `axis`: from `whole` on in the full array, `local` in a chunk's."""

    axis: int
    whole: int
    local: int
    length: int


@dataclass(frozen=True)
class Chunk:
    """Inputs that have no `uploads` are not cut: all chunks share them."""

    schedule: Schedule
    uploads: dict[str, list[Piece]]
    downloads: dict[str, Piece]


@dataclass(frozen=True)
class _Cut:
    axis: int
    extent: int
    scale: int  # positions along the axis for each unit of `over`


def chunks_of(
    program: Program, split: Split | None, scope: Scope, whole: Schedule, count: int
) -> list[Chunk]:
    if split is None:
        return [_only_chunk(whole)]
    key = f"{program.origin}: split"
    size = scope.count(split.over, key)
    before, after = (scope.count(text, f"{key}.halo") for text in split.halo)
    cuts = _cuts(whole, split.over, size, key)
    outputs = [name for name, tensor in whole.tensors.items() if tensor.role in ("out", "inout")]
    if uncut := [name for name in outputs if name not in cuts]:
        raise RefusedError(f"{key}: the shape of '{uncut[0]}' does not depend on '{split.over}'")
    length = max((-(-cuts[name].extent // cuts[name].scale) for name in outputs), default=size)
    count = min(count, length)
    if count <= 1:
        return [_only_chunk(whole)]
    chunks = []
    for index in range(count):
        start, end = length * index // count, length * (index + 1) // count
        low, high = start - before, end + max(after, size - length)
        if not split.wrap:
            low, high = max(low, 0), min(high, size)
        try:
            schedule = schedule_of(program, scope.with_values({split.over: high - low}))
        except RuledOutError as rule:
            raise SkippedError(f"a chunk with {split.over}={high - low} breaks '{rule}'") from None
        chunks.append(_chunk(schedule, cuts, low, (start, end), split.wrap, key))
    return chunks


def _only_chunk(whole: Schedule) -> Chunk:
    downloads = {
        name: Piece(0, 0, 0, (tensor.shape or (1,))[0])
        for name, tensor in whole.tensors.items()
        if tensor.role in ("out", "inout")
    }
    uploads = {name: [downloads[name]] for name in downloads if whole.tensors[name].role == "inout"}
    return Chunk(whole, uploads, downloads)


def _cuts(whole: Schedule, over: str, size: int, key: str) -> dict[str, _Cut]:
    """Finds the dimension that grows with `over` by making it one larger."""
    cuts = {}
    for name, tensor in whole.tensors.items():
        array, scope = whole.declared[name]
        if tensor.role == "scratch" or tensor.shape is None or "." in name:
            continue
        larger = tensor_of(name, array, scope.with_values({over: size + 1}), key).shape or ()
        growth = [(axis, larger[axis] - extent) for axis, extent in enumerate(tensor.shape)]
        grown = [_Cut(axis, tensor.shape[axis], scale) for axis, scale in growth if scale]
        if len(grown) > 1 or any(cut.scale < 0 for cut in grown):
            raise RefusedError(f"{key}: exactly one dimension of '{name}' may grow with '{over}'")
        if grown:
            cuts[name] = grown[0]
    return cuts


def _chunk(
    schedule: Schedule,
    cuts: dict[str, _Cut],
    low: int,
    interior: tuple[int, int],
    wrap: bool,
    key: str,
) -> Chunk:
    uploads, downloads = {}, {}
    for name, cut in cuts.items():
        tensor: Tensor = schedule.tensors[name]
        extent = (tensor.shape or ())[cut.axis]
        if tensor.role != "out":
            if not wrap and low * cut.scale + extent > cut.extent:
                raise RefusedError(f"{key}: the shape of '{name}' does not grow evenly")
            uploads[name] = _wrapped(cut, low * cut.scale, extent)
        if tensor.role != "in":
            start, end = (min(edge * cut.scale, cut.extent) for edge in interior)
            downloads[name] = Piece(cut.axis, start, start - low * cut.scale, end - start)
            if end - low * cut.scale > extent:
                raise RefusedError(f"{key}: the shape of '{name}' does not grow evenly")
    return Chunk(schedule, uploads, downloads)


def _wrapped(cut: _Cut, start: int, extent: int) -> list[Piece]:
    pieces, local = [], 0
    while local < extent:
        whole = (start + local) % cut.extent
        length = min(extent - local, cut.extent - whole)
        pieces.append(Piece(cut.axis, whole, local, length))
        local += length
    return pieces
