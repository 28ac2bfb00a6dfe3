"""One GPU, on the primary context that libraries share."""

import struct
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pycuda.driver as cuda

from runner.devices.binary import Binary, Unit
from runner.devices.cuda.clock import tracing
from runner.devices.cuda.compiler import compile_for
from runner.devices.cuda.faults import driver_call
from runner.devices.cuda.info import gpu_info
from runner.devices.cuda.library import CudaLibrary
from runner.devices.cuda.module import CudaModule
from runner.devices.cuda.nvml import Monitor
from runner.devices.cuda.stream import CudaStream, Gate
from runner.devices.dlpack import View
from runner.devices.interface import Bytes, Conditions, Stream
from runner.devices.own_source import compile_own
from runner.records.errors import SkippedError
from runner.records.files import Files

_EVICTION_FACTOR = 2  # writing this many times L2's size leaves none of a kernel's data in it
_READ_THREADS = 256
_READ_BYTES = 16 * _READ_THREADS  # by a block of read_back


class CudaDevice:
    @driver_call
    def __init__(self, index: int) -> None:
        cuda.init()
        gpu = cuda.Device(index)
        self._index = index
        self.info = gpu_info(index)
        self._arch = "sm_{}{}".format(*gpu.compute_capability())
        self._context = gpu.retain_primary_context()
        self._context.push()
        self._monitor = Monitor(gpu.pci_bus_id(), index)
        self._allocations: dict[int, Any] = {}
        self._streams: dict[int, CudaStream] = {}
        self._compiler = "nvcc"
        eviction_bytes = _EVICTION_FACTOR * self.info.l2_bytes
        self._eviction = (self.allocate(eviction_bytes, "the cache flush"), eviction_bytes)

    def compile(self, unit: Unit, files: Files, timeout_s: float) -> Binary:
        binary = compile_for(self._arch, unit, files, timeout_s)
        self._compiler = unit.compiler  # known to work here, so the gate is built with it too
        return binary

    def load(self, binary: Binary) -> CudaModule:
        return CudaModule(binary, self.info)

    def load_library(self, binary: Binary) -> CudaLibrary:
        return CudaLibrary(binary, self._index, self.info)

    @driver_call
    def allocate(self, nbytes: int, name: str, margin: int = 0) -> int:
        try:
            allocation = cuda.mem_alloc(max(nbytes + 2 * margin, 1))
        except (cuda.MemoryError, OverflowError):
            free, _ = cuda.mem_get_info()
            raise SkippedError(
                f"out of device memory: '{name}' needs {nbytes:,} bytes, and {free:,} are free"
            ) from None
        address = int(allocation) + margin
        self._allocations[address] = allocation
        return address

    @driver_call
    def free(self, address: int) -> None:
        self._allocations.pop(address).free()

    @driver_call
    def host_bytes(self, nbytes: int, pinned: bool) -> Bytes:
        if not (pinned and nbytes):
            return np.empty(nbytes, np.uint8)
        try:
            host: Bytes = cuda.pagelocked_empty(nbytes, np.uint8)
        except cuda.MemoryError:
            raise SkippedError(f"cannot pin {nbytes:,} bytes of host memory") from None
        return host

    def view(self, address: int, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> object:
        return View(address, shape, dtype, self._index)

    @cached_property
    def _timing(self) -> CudaModule:
        path, kernels = Path(__file__).with_name("timing.cu"), ("gate", "empty", "read_back")
        return self.load(compile_own(self.compile, path, kernels, self._compiler))

    @cached_property
    def _gate(self) -> Gate:
        return Gate(self._timing.kernel("gate"))

    @driver_call
    def stream(self, index: int) -> CudaStream:
        if index not in self._streams:
            self._streams[index] = CudaStream(self._gate)
        return self._streams[index]

    @driver_call
    def synchronize(self) -> None:
        cuda.Context.synchronize()

    def flush_cache(self, clean: bool) -> None:
        stream, (address, nbytes) = self.stream(0), self._eviction
        stream.fill(address, bytes(4), nbytes // 4)
        if clean:
            self._read_back(stream)

    @cached_property
    def _read_back(self) -> Callable[[Stream], None]:
        address, nbytes = self._eviction
        grid, args = (nbytes // _READ_BYTES, 1, 1), [struct.pack("Q", address)]
        return self._timing.kernel("read_back").bind(grid, (_READ_THREADS, 1, 1), 0, args)

    def own_clock(self) -> AbstractContextManager[None]:
        return tracing(self._run_empty)

    def _run_empty(self, count: int) -> None:
        stream = self.stream(0)
        launch = self._timing.kernel("empty").bind((1, 1, 1), (1, 1, 1), 0, ())
        self.synchronize()
        with stream.gate():
            for _ in range(count):
                launch(stream)
        self.synchronize()

    def gate_stalled(self) -> bool:
        return self._gate.stalled()

    def conditions(self) -> Conditions:
        return self._monitor.conditions()

    def energy_j(self) -> float:
        return self._monitor.energy_j()
