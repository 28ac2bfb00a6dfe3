"""A loaded binary and its kernels."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import pycuda.driver as cuda
from pycuda.compiler import SourceModule

from runner.devices.binary import Binary
from runner.devices.cuda.faults import driver_call
from runner.records.device import DeviceInfo
from runner.records.schedule import Extent

_REGISTER_GRAIN = 256  # registers are given to a warp in multiples of this
_SHARED_GRAIN = 128
_SCHEDULERS = 4  # each has its own quarter of a multiprocessor's registers


class CompiledSourceModule(SourceModule):  # type: ignore[misc]
    """A `SourceModule` whose source was compiled ahead of the device, or found in the cache."""

    def __init__(self, image: bytes) -> None:
        self.module = cuda.module_from_buffer(image)
        self.get_global = self.module.get_global


class CudaModule:
    @driver_call
    def __init__(self, binary: Binary, info: DeviceInfo) -> None:
        self._binary = binary
        self._info = info
        self._module = CompiledSourceModule(binary.image)

    @driver_call
    def kernel(self, name: str) -> "CudaKernel":
        return CudaKernel(self._module.get_function(self._binary.kernels[name].symbol), self._info)

    @driver_call
    def symbol(self, name: str) -> tuple[int, int]:
        address, nbytes = self._module.get_global(self._binary.symbols[name])
        return address, nbytes

    def unload(self) -> None:
        del self._module  # PyCUDA unloads it along with the last of its kernels


class CudaKernel:
    def __init__(self, function: Any, info: DeviceInfo) -> None:
        self._function = function
        self._info = info

    def _attribute(self, name: str) -> int:
        return int(self._function.get_attribute(getattr(cuda.function_attribute, name)))

    @property
    def max_threads(self) -> int:
        return self._attribute("MAX_THREADS_PER_BLOCK")

    def occupancy(self, threads: int, shared_bytes: int) -> float | None:
        """The share of a multiprocessor's warps that can be resident."""
        limits: dict[str, Any] = self._info.attributes
        warp = self._info.warp_size
        warps = math.ceil(threads / warp)
        registers = _round_up(max(self._attribute("NUM_REGS"), 1) * warp, _REGISTER_GRAIN)
        warps_by_registers = limits["registers_per_multiprocessor"] // _SCHEDULERS // registers
        shared_bytes += self._attribute("SHARED_SIZE_BYTES")
        shared_bytes += limits["reserved_shared_bytes_per_block"]
        most_warps = limits["threads_per_multiprocessor"] // warp
        blocks = min(
            limits["blocks_per_multiprocessor"],
            most_warps // warps,
            warps_by_registers * _SCHEDULERS // warps,
            limits["shared_bytes_per_multiprocessor"]
            // _round_up(shared_bytes or 1, _SHARED_GRAIN),
        )
        return float(blocks * warps / most_warps)

    @driver_call
    def bind(
        self, grid: Extent, block: Extent, shared_bytes: int, args: Sequence[bytes]
    ) -> Callable[[Any], None]:
        function = self._function
        if shared_bytes and shared_bytes > self._attribute("MAX_DYNAMIC_SHARED_SIZE_BYTES"):
            limit = cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES
            function.set_attribute(limit, shared_bytes)
        packed = b""
        for argument in args:  # each is aligned to its own size
            packed += bytes(-len(packed) % len(argument)) + argument

        return functools.partial(_launch, function, (grid, block, packed, shared_bytes))


@driver_call
def _launch(function: Any, arguments: tuple[object, ...], stream: Any) -> None:
    # The public calls keep one argument format on the function, and pack it every time.
    function._launch_kernel(*arguments, stream.native)


def _round_up(value: int, grain: int) -> int:
    return -(-value // grain) * grain
