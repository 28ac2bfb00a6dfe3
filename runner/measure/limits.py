"""What a device cannot launch. The `cpu` device keeps a GPU's limits."""

import math

from runner.records.device import DeviceInfo
from runner.records.errors import SkippedError
from runner.records.schedule import Launch


def check_limits(launch: Launch, info: DeviceInfo, static_shared_bytes: int = 0) -> None:
    threads = math.prod(launch.block)
    if threads > info.max_threads_per_block:
        shape = "×".join(str(extent) for extent in launch.block if extent > 1)
        raise SkippedError(
            f"a block of {shape} has {threads:,} threads; "
            f"the device allows {info.max_threads_per_block:,}"
        )
    for kind, extents, limits in (
        ("block", launch.block, info.max_block),
        ("grid", launch.grid, info.max_grid),
    ):
        for axis, extent, limit in zip("xyz", extents, limits, strict=True):
            if extent > limit:
                raise SkippedError(f"{kind}.{axis} is {extent:,}; the device allows {limit:,}")
    shared_bytes = launch.shared_bytes + static_shared_bytes
    if shared_bytes > info.shared_bytes_per_block:
        raise SkippedError(
            f"a block needs {shared_bytes:,} bytes of shared memory; "
            f"the device allows {info.shared_bytes_per_block:,}"
        )
