"""Launches the kernels of inspect.cu and reads what they found."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from runner.devices.binary import Binary
from runner.devices.interface import Device, Stream
from runner.devices.own_source import compile_own
from runner.measure.buffers import Buffer, Memory, fetch
from runner.measure.elements import as_bytes, is_float, numpy_type, part_of, poison
from runner.records.recipe import DType

_GPU_THREADS = 256
_BLOCKS_PER_MULTIPROCESSOR = 8
_ITEMS_PER_BLOCK = 4096  # at the least, so that small arrays take few blocks
_REGIONS_PER_LAUNCH = 32768  # within a grid's second dimension
_WORDS = 8  # in a Findings
_FLOATS = {
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
}
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}


def compile_inspector(device: Device, dtype: DType, compiler: str) -> Binary:
    part = part_of(dtype)
    integer = _INTEGERS[numpy_type(part).itemsize]
    sign = "unsigned" if part.startswith("u") else "signed"
    defines = {
        "VALUE": _FLOATS.get(part, f"{sign} {integer}"),
        "BITS": f"unsigned {integer}",
        "FLOATING": str(int(is_float(part))),
        "HALVES": {"float16": "1", "bfloat16": "2"}.get(part, "0"),
    }
    path, kernels = Path(__file__).with_name("inspect.cu"), ("survey", "find_changes", "gather")
    return compile_own(device.compile, path, kernels, compiler, tuple(defines.items()))


@dataclass(frozen=True)
class Survey:
    total: float | int  # an int for integer types, modulo 2**64
    digest: int
    max_error: float
    mismatches: int
    first: int  # the flat index of the first mismatch
    unwritten: int  # mismatches that still hold the poison


@dataclass(frozen=True)
class Region:
    """Memory that must equal `original`, or without one, hold the buffer's guard pattern."""

    buffer: Buffer
    address: int
    nbytes: int
    original: int | None = None

    def row(self) -> tuple[int, ...]:
        """As the struct in inspect.cu, with nothing found yet."""
        item_bytes, pattern = (
            numpy_type(self.buffer.tensor.dtype).itemsize,
            _word(self.buffer.guard),
        )
        return (self.address, self.original or 0, self.nbytes, item_bytes, pattern, 0, 2**64 - 1)


class Inspector:
    """For one element type; `find_changes` serves arrays of any."""

    def __init__(self, device: Device, dtype: DType, binary: Binary) -> None:
        self._device = device
        self._part = part_of(dtype)
        self._item_bytes = numpy_type(self._part).itemsize
        module = device.load(binary)
        self._kernels = {name: module.kernel(name) for name in binary.kernels}
        self._most_blocks = device.info.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
        self._layouts: dict[tuple[int, ...], int] = {}
        self._layout_memory = Memory(device)

    def _blocks(self, count: int) -> int:
        return max(1, min(self._most_blocks, count // _ITEMS_PER_BLOCK))

    def _launch(self, name: str, stream: Stream, grid: tuple[int, int], *args: float) -> None:
        block = (_GPU_THREADS if self._device.info.gpu else 1, 1, 1)
        packed = [struct.pack("d" if isinstance(value, float) else "Q", value) for value in args]
        self._kernels[name].bind((*grid, 1), block, 0, packed)(stream)

    def surveyor(
        self, buffer: Buffer, expected: int | None, tolerance: tuple[float, float], memory: Memory
    ) -> Callable[[int], Callable[[], Survey]]:
        """The result queues a survey for a poison's mark, and returns its reader."""
        count = buffer.nbytes // self._item_bytes
        parts = 2 if buffer.tensor.dtype.startswith("complex") else 1
        blocks = self._blocks(count)
        results = memory.allocate("findings", blocks * _WORDS * 8)

        def queue(mark: int) -> Callable[[], Survey]:
            pattern = _word(poison(self._part, mark))
            args = (buffer.address, expected or 0, count, parts, *map(float, tolerance), pattern)
            self._launch("survey", self._device.stream(0), (blocks, 1), *args, results)
            return lambda: self._read_survey(results, blocks, parts)

        return queue

    def _read_survey(self, results: int, blocks: int, parts: int) -> Survey:
        words = fetch(self._device, results, "uint64", (blocks, _WORDS))
        reals = words[:, :3].view(np.float64)
        integer_sum, digest, mismatches, _, unwritten = words[:, 3:].sum(axis=0).tolist()
        with np.errstate(all="ignore"):
            total = float(reals[:, 0].sum())
        if math.isfinite(total):
            total = math.fsum(reals[:, :2].ravel().tolist())
        return Survey(
            total=total if is_float(self._part) else integer_sum,
            digest=digest,
            max_error=float(reals[:, 2].max()),
            mismatches=-(-mismatches // parts),
            first=int(words[:, 6].min()) // parts,
            unwritten=-(-unwritten // parts),
        )

    def change_finder(
        self, regions: Sequence[Region], memory: Memory
    ) -> Callable[[], list[tuple[Region, int, int]]]:
        """The result lists the changed regions, each with its count of elements and the first."""
        rows = [region.row() for region in regions]
        table = np.array(rows, np.uint64).reshape(len(rows), 7)
        address = memory.allocate("regions", table.nbytes)
        blocks = self._blocks(max((region.nbytes for region in regions), default=0) // 16)

        def find() -> list[tuple[Region, int, int]]:
            stream = self._device.stream(0)
            stream.upload(address, as_bytes(table))
            for start in range(0, len(rows), _REGIONS_PER_LAUNCH):
                grid = (blocks, min(_REGIONS_PER_LAUNCH, len(rows) - start))
                self._launch("find_changes", stream, grid, address + start * table.strides[0])
            found = fetch(self._device, address, "uint64", table.shape)
            changed = np.flatnonzero(found[:, 5]).tolist()
            return [(regions[i], int(found[i, 5]), int(found[i, 6])) for i in changed]

        return find

    def gather(self, stream: Stream, target: Buffer, source: int, strides: Sequence[int]) -> None:
        """Copies an array of the target's shape, whose strides are in bytes."""
        parts = numpy_type(target.tensor.dtype).itemsize // self._item_bytes
        layout: tuple[int, ...] = (parts, 1)
        for extent, stride in reversed(list(zip(target.tensor.shape or (), strides, strict=True))):
            layout += (extent, stride // self._item_bytes)
        if layout not in self._layouts:
            self._layouts[layout] = self._layout_memory.store("layout", np.array(layout, np.int64))
        count = target.nbytes // self._item_bytes
        args = (target.address, source, count, len(layout) // 2, self._layouts[layout])
        self._launch("gather", stream, (self._blocks(count), 1), *args)


def _word(pattern: bytes) -> int:
    return int.from_bytes(pattern * (8 // len(pattern)), "little")
