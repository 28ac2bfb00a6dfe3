"""Arrays in the host's memory, each alone in a wide zone in which any access faults."""

import ctypes
import mmap
import weakref
from ctypes import c_int, c_long, c_size_t, c_void_p

import numpy as np
import psutil

from runner.devices.interface import Bytes
from runner.records.errors import SkippedError

ALIGNMENT = 256
TIGHT_ALIGNMENT = 16  # of the widest vector type
# As far as a 32-bit index, gone negative or wrapped round, reaches into an array of doubles.
WIDE_ZONE_BYTES = 2**35 + 2**30
NARROW_ZONE_BYTES = 2**20
MAX_WIDE_ZONES = 256  # which leaves most of the address space to others
_HUGE_PAGE_BYTES = 2**21

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (c_void_p, c_size_t, c_int, c_int, c_int, c_long)
_libc.mprotect.argtypes = _libc.madvise.argtypes = (c_void_p, c_size_t, c_int)
_libc.munmap.argtypes = (c_void_p, c_size_t)


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def bytes_at(address: int, nbytes: int, owner: object = None) -> Bytes:
    return np.asarray(_Window(address, nbytes, owner)) if nbytes else np.empty(0, np.uint8)


class _Window:
    def __init__(self, address: int, nbytes: int, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": (nbytes,),
            "typestr": "|u1",
        }


class Allocation:
    """Unmapped when the last reference goes, so a view that a user's function keeps stays valid."""

    def __init__(self, nbytes: int, name: str, margin: int, zone_bytes: int) -> None:
        self.name, self.nbytes, self.margin = name, nbytes, margin
        tail = _round_up(nbytes + margin, ALIGNMENT if margin else TIGHT_ALIGNMENT)
        self.reach = tail  # the bytes from its address on that do not fault
        usable = _round_up(margin + tail, mmap.PAGESIZE)
        size = usable + 2 * zone_bytes
        start = _libc.mmap(None, size, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
        if start == -1:
            raise MemoryError
        weakref.finalize(self, _libc.munmap, start, size).atexit = False
        self.zone = range(start, start + size)
        self.address: int = start + zone_bytes + usable - tail
        if _libc.mprotect(start + zone_bytes, usable, mmap.PROT_READ | mmap.PROT_WRITE):
            raise MemoryError
        if usable >= _HUGE_PAGE_BYTES:
            _libc.madvise(start + zone_bytes, usable, mmap.MADV_HUGEPAGE)


class Memory:
    def __init__(self, capacity_bytes: int) -> None:
        self._capacity_bytes = capacity_bytes
        self.allocations: dict[int, Allocation] = {}

    def allocate(self, nbytes: int, name: str, margin: int) -> int:
        # Linux grants more than it has, and kills the process that then uses it.
        held = sum(allocation.nbytes for allocation in self.allocations.values())
        free = min(self._capacity_bytes - held, psutil.virtual_memory().available)
        zones = [WIDE_ZONE_BYTES] * (len(self.allocations) < MAX_WIDE_ZONES) + [NARROW_ZONE_BYTES]
        for zone_bytes in zones if nbytes <= free else ():
            try:
                allocation = Allocation(nbytes, name, margin, zone_bytes)
            except MemoryError:
                continue
            self.allocations[allocation.address] = allocation
            return allocation.address
        raise SkippedError(
            f"out of memory: '{name}' needs {nbytes:,} bytes, and the host has {free:,} free"
        )

    def free(self, address: int) -> None:
        del self.allocations[address]

    def around(self, address: int) -> Allocation | None:
        held = list(self.allocations.values())  # a launcher's other threads may allocate meanwhile
        return next((each for each in held if address in each.zone), None)
