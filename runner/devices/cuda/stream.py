"""Streams, events and the gate."""

import contextlib
import struct
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pycuda.driver as cuda

from runner.devices.cuda.clock import Mark, mark_now
from runner.devices.cuda.faults import driver_call
from runner.devices.cuda.module import CudaKernel
from runner.devices.interface import Bytes

GATE_LIMIT_NS = 100_000_000  # long enough for Python to queue a thousand launches
_FILLS = {1: cuda.memset_d8_async, 2: cuda.memset_d16_async, 4: cuda.memset_d32_async}


class CudaEvent:
    def __init__(self, native: Any) -> None:
        self.native = native

    @driver_call
    def ms_since(self, start: Any) -> float:
        return float(self.native.time_since(start.native))


class Gate:
    def __init__(self, kernel: CudaKernel) -> None:
        self._kernel = kernel
        self._flags = cuda.pagelocked_zeros(2, np.uint64, mem_flags=cuda.host_alloc_flags.DEVICEMAP)
        self._address = struct.pack("Q", self._flags.base.get_device_pointer())

    @contextlib.contextmanager
    def hold(self, stream: "CudaStream") -> Iterator[None]:
        ticket = int(self._flags[0]) + 1
        args = (self._address, struct.pack("Q", ticket), struct.pack("Q", GATE_LIMIT_NS))
        self._kernel.bind((1, 1, 1), (1, 1, 1), 0, args)(stream)
        try:
            yield
        finally:
            self._flags[0] = ticket

    def stalled(self) -> bool:
        stalled, self._flags[1] = bool(self._flags[1]), 0
        return stalled


class CudaStream:
    """A blocking stream, so that work which a library puts on the default stream is timed too."""

    def __init__(self, gate: Gate) -> None:
        self.native = cuda.Stream()
        self._gate = gate

    @property
    def handle(self) -> int:
        return int(self.native.handle)

    @driver_call
    def upload(self, address: int, host: Bytes, pitch: int = 0) -> None:
        if not host.size:
            return
        if host.ndim == 1:
            cuda.memcpy_htod_async(address, host, self.native)
            return
        copy = cuda.Memcpy2D()
        copy.set_src_host(host)
        copy.set_dst_device(address)
        copy.src_pitch, copy.dst_pitch = host.strides[0], pitch
        copy.height, copy.width_in_bytes = host.shape
        copy(self.native)

    @driver_call
    def download(self, host: Bytes, address: int, pitch: int = 0) -> None:
        if not host.size:
            return
        if host.ndim == 1:
            cuda.memcpy_dtoh_async(host, address, self.native)
            return
        copy = cuda.Memcpy2D()
        copy.set_src_device(address)
        copy.set_dst_host(host)
        copy.src_pitch, copy.dst_pitch = pitch, host.strides[0]
        copy.height, copy.width_in_bytes = host.shape
        copy(self.native)

    @driver_call
    def copy(self, target: int, source: int, nbytes: int) -> None:
        if nbytes:
            cuda.memcpy_dtod_async(target, source, nbytes, self.native)

    @driver_call
    def fill(self, address: int, pattern: bytes, count: int) -> None:
        if count:
            _FILLS[len(pattern)](address, int.from_bytes(pattern, "little"), count, self.native)

    @driver_call
    def record(self) -> CudaEvent | Mark:
        event = cuda.Event().record(self.native)
        return mark_now(event) or CudaEvent(event)

    @driver_call
    def wait(self, event: Any) -> None:
        self.native.wait_for_event(event.native)

    def gate(self) -> contextlib.AbstractContextManager[None]:
        return self._gate.hold(self)

    def current(self) -> contextlib.AbstractContextManager[None]:
        return made_current(self.handle)


@contextlib.contextmanager
def made_current(handle: int) -> Iterator[None]:
    """In the libraries that are loaded. 0 is the default stream."""
    with contextlib.ExitStack() as stack:
        if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
            stream = torch.cuda.ExternalStream(handle) if handle else torch.cuda.default_stream()
            stack.enter_context(torch.cuda.stream(stream))
        if cupy := sys.modules.get("cupy"):
            adopt = getattr(cupy.cuda.Stream, "from_external", None)  # since CuPy 14
            ours = SimpleNamespace(__cuda_stream__=lambda: (0, handle))
            stack.enter_context(adopt(ours) if adopt else cupy.cuda.ExternalStream(handle))
        yield
