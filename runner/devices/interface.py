"""What `measure` asks of a device. Memory is named by plain addresses.

A fault raises `CrashedError`, at once or at the next wait; what the device cannot do raises
`SkippedError`; a race or a divergent barrier that it notices raises `WrongError`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from runner.devices.binary import Binary, Unit
from runner.devices.host.library import HostLibrary
from runner.records.device import DeviceInfo
from runner.records.files import Files
from runner.records.recipe import Record
from runner.records.schedule import Extent

Bytes = NDArray[np.uint8]


class Conditions(Record, frozen=True):
    throttled: bool | None = None
    metrics: dict[str, float] = {}


class Event(Protocol):
    def ms_since(self, start: "Event") -> float:
        """Valid once the device has been synchronised."""


class Kernel(Protocol):
    @property
    def max_threads(self) -> int:
        """The largest block that its registers and launch bounds allow."""

    def occupancy(self, threads: int, shared_bytes: int) -> float | None: ...

    def bind(
        self,
        grid: Extent,
        block: Extent,
        shared_bytes: int,
        args: Sequence[bytes],
        cluster: Extent | None = None,
        cooperative: bool = False,
    ) -> Callable[["Stream"], None]:
        """A launch that can be queued many times. Each argument is its parameter's own bytes."""


class Module(Protocol):
    """One load of a binary, with global variables of its own in their initial state."""

    def kernel(self, name: str) -> Kernel: ...

    def symbol(self, name: str) -> tuple[int, int]:
        """The address and size in bytes of one of the unit's symbols."""

    def unload(self) -> None: ...


class Stream(Protocol):
    """Work on one stream happens in order. The `cpu` device does it at once."""

    @property
    def handle(self) -> int: ...

    def upload(self, address: int, host: Bytes, pitch: int = 0) -> None:
        """`host` is flat, or has rows, which may be strided and lie `pitch` apart on the device."""

    def download(self, host: Bytes, address: int, pitch: int = 0) -> None: ...

    def copy(self, target: int, source: int, nbytes: int) -> None: ...

    def fill(self, address: int, pattern: bytes, count: int) -> None:
        """Writes `count` copies of a pattern of 1, 2 or 4 bytes."""

    def record(self) -> Event: ...

    def wait(self, event: Event) -> None: ...

    def gate(self) -> AbstractContextManager[None]:
        """Holds back what is queued inside the block until its end, or for a short time at most."""

    def current(self) -> AbstractContextManager[None]:
        """Makes this the stream on which the libraries that are loaded queue their work."""


class Device(Protocol):
    @property
    def info(self) -> DeviceInfo: ...

    def compile(self, unit: Unit, files: Files, timeout_s: float) -> Binary:
        """Cached, and safe to call from any thread. Raises a `RunError` when it fails."""

    def load(self, binary: Binary) -> Module: ...

    def load_library(self, binary: Binary) -> HostLibrary:
        """For the binary of a unit with calls."""

    def allocate(self, nbytes: int, name: str, margin: int = 0) -> int:
        """An address aligned to 256 bytes, with `margin` usable bytes before and after the array.

        Faults near it are reported by `name`. Raises `SkippedError` when memory runs out.
        """

    def free(self, address: int) -> None: ...

    def host_bytes(self, nbytes: int, pinned: bool) -> Bytes: ...

    def view(self, address: int, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> object:
        """An array as a `call` gets it: with `__cuda_array_interface__`, or a NumPy array."""

    def stream(self, index: int) -> Stream: ...

    def synchronize(self) -> None: ...

    def flush_cache(self, clean: bool) -> None:
        """On stream 0. Unless it is `clean`, the cache is left with writes that must go out."""

    def own_clock(self) -> AbstractContextManager[None]:
        """Inside the block, the time between two events is that from the start of the first work
        that was queued between them, on any stream, to the end of the last."""

    def gate_stalled(self) -> bool:
        """Whether a gate has had to open by itself since this was last asked."""

    def conditions(self) -> Conditions: ...

    def energy_j(self) -> float:
        """A counter that moves in steps, for any thread. Raises `RefusedError` if there is none."""
