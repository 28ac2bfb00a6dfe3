"""The host as a `Device`. Its streams do their work at once."""

import contextlib
import ctypes
import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from time import perf_counter_ns  # bound now, before a user's function could replace it

import numpy as np

from runner.devices.binary import Binary, Unit
from runner.devices.cpu.compilation import compile_unit
from runner.devices.cpu.info import cpu_info
from runner.devices.cpu.library import CpuLibrary
from runner.devices.cpu.library_compiler import compile_library
from runner.devices.cpu.memory import Memory, bytes_at
from runner.devices.cpu.module import CpuModule
from runner.devices.host.library import HostLibrary
from runner.devices.interface import Bytes, Conditions, Event, Module, Stream
from runner.records.errors import RefusedError, SkippedError
from runner.records.files import Files


@dataclass(frozen=True)
class _Moment:
    ns: int

    def ms_since(self, start: Event) -> float:
        assert isinstance(start, _Moment)
        return (self.ns - start.ns) / 1e6


def _like(host: Bytes, address: int, pitch: int) -> Bytes:
    """Device memory, in the shape of a host array."""
    if host.ndim == 1 or not pitch or not host.size:
        return bytes_at(address, host.size).reshape(host.shape)
    rows, width = host.shape
    whole = bytes_at(address, (rows - 1) * pitch + width)
    return np.ndarray(host.shape, np.uint8, whole, strides=(pitch, 1))


class _Stream:
    handle = 0

    def upload(self, address: int, host: Bytes, pitch: int = 0) -> None:
        np.copyto(_like(host, address, pitch), host)

    def download(self, host: Bytes, address: int, pitch: int = 0) -> None:
        np.copyto(host, _like(host, address, pitch))

    def copy(self, target: int, source: int, nbytes: int) -> None:
        ctypes.memmove(target, source, nbytes)

    def fill(self, address: int, pattern: bytes, count: int) -> None:
        word = np.frombuffer(pattern, f"u{len(pattern)}")
        bytes_at(address, count * len(pattern)).view(word.dtype).fill(word[0])

    def record(self) -> Event:
        return _Moment(perf_counter_ns())

    def wait(self, event: Event) -> None:
        """The event has already happened."""

    def gate(self) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def current(self) -> AbstractContextManager[None]:
        return contextlib.nullcontext()


class CpuDevice:
    def __init__(self) -> None:
        self.info = cpu_info()
        self._memory = Memory(self.info.global_bytes)

    def compile(self, unit: Unit, files: Files, timeout_s: float) -> Binary:
        return (compile_library if unit.calls else compile_unit)(unit, files, timeout_s)

    def load(self, binary: Binary) -> Module:
        return CpuModule(binary, self._memory, self.info.multiprocessors)

    def load_library(self, binary: Binary) -> HostLibrary:
        return CpuLibrary(binary, self._memory, self.info)

    def allocate(self, nbytes: int, name: str, margin: int = 0) -> int:
        """With no margin the array ends at a guard page, and is aligned to 16 bytes only."""
        return self._memory.allocate(nbytes, name, margin)

    def free(self, address: int) -> None:
        self._memory.free(address)

    def host_bytes(self, nbytes: int, pinned: bool) -> Bytes:
        try:
            return np.empty(nbytes, np.uint8)
        except MemoryError:
            raise SkippedError(f"out of memory: the host cannot spare {nbytes:,} bytes") from None

    def view(self, address: int, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> object:
        nbytes = math.prod(shape) * dtype.itemsize
        return bytes_at(address, nbytes, self._memory.around(address)).view(dtype).reshape(shape)

    def stream(self, index: int) -> Stream:
        return _Stream()

    def synchronize(self) -> None:
        """Nothing is ever pending."""

    def flush_cache(self, clean: bool) -> None:
        """A CPU's caches are left as they are: their misses say nothing about a GPU's."""

    def own_clock(self) -> AbstractContextManager[None]:
        """It has only the one."""
        return contextlib.nullcontext()

    def gate_stalled(self) -> bool:
        return False

    def conditions(self) -> Conditions:
        return Conditions()

    def energy_j(self) -> float:
        raise RefusedError(
            "cannot measure energy on the cpu device: it is read from an NVIDIA GPU's counter. "
            "Use device=cuda, or leave out objective=energy and timing.energy"
        )
