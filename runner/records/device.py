"""What is known of a device. Expressions read these fields as `device.NAME`."""

from runner.records.expressions import Scalar
from runner.records.recipe import Record
from runner.records.settings import DeviceKind


class DeviceInfo(Record, frozen=True):
    device: DeviceKind
    name: str
    compute_capability: float | None  # as 9.0; a CPU has none
    global_bytes: int
    constant_bytes: int
    shared_bytes_per_block: int  # the most that a block can ask for, static and dynamic together
    max_threads_per_block: int
    max_block: tuple[int, int, int]
    max_grid: tuple[int, int, int]
    warp_size: int
    multiprocessors: int
    l2_bytes: int
    driver: str
    attributes: dict[str, Scalar] = {}

    @property
    def gpu(self) -> bool:
        return self.device == "cuda"
