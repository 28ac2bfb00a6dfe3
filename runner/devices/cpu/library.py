"""A library of host functions on the cpu device, and the services that runtime_api.h asks for."""

import ctypes
import struct
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from runner.devices.binary import Binary
from runner.devices.cpu.memory import Memory, bytes_at
from runner.devices.cpu.module import CpuKernel, CpuModule
from runner.devices.cpu.native import Index
from runner.devices.host.library import HostLibrary
from runner.records.device import DeviceInfo
from runner.records.errors import CrashedError, SkippedError
from runner.records.run import Resources
from runner.records.schedule import Extent

_CONNECT = "runner_cpu_connect"
_Launch = CFUNCTYPE(c_bool, c_char_p, c_void_p, c_void_p, POINTER(Index), POINTER(Index), c_size_t)
_Allocate = CFUNCTYPE(c_void_p, c_size_t, c_char_p, c_int)
_Free = CFUNCTYPE(c_bool, c_void_p)
_Fits = CFUNCTYPE(c_bool, c_char_p, c_void_p, c_size_t)


class _Services(ctypes.Structure):
    _fields_ = (
        *(("launch", _Launch), ("allocate", _Allocate), ("free", _Free), ("fits", _Fits)),
        *(("global_bytes", c_size_t), ("multiprocessors", c_int), ("l2_bytes", c_int)),
    )


class _Module(CpuModule):
    """Its kernels are not exported, so they are found by their offsets."""

    launchers = True

    def address_of(self, name: str) -> int:
        start = super().address_of(_CONNECT) - self.layout.offset_of(_CONNECT)
        return start + self.layout.offset_of(name)


class CpuLibrary(HostLibrary):
    def __init__(self, binary: Binary, memory: Memory, info: DeviceInfo) -> None:
        self._module = module = _Module(binary, memory, info.multiprocessors)
        assert module.library
        super().__init__(module.library, None)
        self._memory = memory
        self._kernels = {
            module.address_of(symbol): kernel
            for symbol, kernel in binary.kernels.items()
            if symbol in module.layout
        }
        self._launches: dict[tuple[int, int, Extent, Extent, int], Callable[[Any], None]] = {}
        self._allocations: set[int] = set()
        self._poison = 0
        self._services = _Services(
            *(_Launch(self._launch), _Allocate(self._allocate), _Free(self._free)),
            _Fits(self._fits),
            *(info.global_bytes, info.multiprocessors, info.l2_bytes),
        )
        CFUNCTYPE(None, POINTER(_Services))(module.address_of(_CONNECT))(self._services)

    def launched(self) -> list[Resources]:
        return [self._kernels[entry].needs(shared) for entry, *_, shared in self._launches]

    def poison_allocations(self, byte: int) -> None:
        self._poison = byte

    def unload(self) -> None:
        super().unload()  # first, since static objects may free their own
        for address in list(self._allocations):
            self._free(address)

    def _launch(
        self, name: bytes, entry: int, closure: int, grid: Any, block: Any, shared_bytes: int
    ) -> bool:
        """A launch is kept, since a repeated one runs its warps in another order."""
        key = (entry, closure, tuple(grid.contents), tuple(block.contents), shared_bytes)
        try:
            if key not in self._launches:
                kernel = CpuKernel(self._module, name.decode(), self._kernels[entry])
                self._launches[key] = kernel.bind(*key[2:], [struct.pack("P", closure)])
            self._launches[key](None)
        except BaseException as error:  # it cannot pass through C++
            self.failure = error
            return False
        return True

    def _allocate(self, nbytes: int, file: bytes, line: int) -> int | None:
        name = f"cudaMalloc at {file.decode(errors='replace').removeprefix('./')}:{line}"
        try:
            self._allocations.add(address := self._memory.allocate(nbytes, name, 0))
        except SkippedError:
            return None
        if self._poison:
            bytes_at(address, self._memory.allocations[address].reach).fill(self._poison)
            self.allocates = True
        return address

    def _fits(self, access: bytes, address: int, nbytes: int) -> bool:
        array = self._memory.around(address)
        if not array or (offset := address - array.address) + nbytes <= array.reach:
            return True
        self.failure = CrashedError(
            f"{access.decode()} {nbytes:,} bytes from byte {offset:,} of '{array.name}', "
            f"which has {array.nbytes:,}"
        )
        return False

    def _free(self, address: int) -> bool:
        if known := address in self._allocations:
            self._allocations.remove(address)
            self._memory.free(address)
        return known
