"""Asks the driver which GPUs there are. Works without PyCUDA."""

import ctypes
from functools import cache

from runner.records.device import DeviceInfo

# The values of CUdevice_attribute in cuda.h.
_ATTRIBUTES = {
    "max_threads_per_block": 1,
    "max_block_x": 2,
    "max_block_y": 3,
    "max_block_z": 4,
    "max_grid_x": 5,
    "max_grid_y": 6,
    "max_grid_z": 7,
    "static_shared_bytes_per_block": 8,
    "constant_bytes": 9,
    "warp_size": 10,
    "registers_per_block": 12,
    "clock_khz": 13,
    "multiprocessors": 16,
    "integrated": 18,
    "concurrent_kernels": 31,
    "ecc": 32,
    "memory_clock_khz": 36,
    "memory_bus_bits": 37,
    "l2_bytes": 38,
    "threads_per_multiprocessor": 39,
    "copy_engines": 40,
    "major": 75,
    "minor": 76,
    "shared_bytes_per_multiprocessor": 81,
    "registers_per_multiprocessor": 82,
    "float32_to_float64_ratio": 87,
    "shared_bytes_per_block": 97,
    "blocks_per_multiprocessor": 106,
    "reserved_shared_bytes_per_block": 111,
}


@cache
def _driver() -> ctypes.CDLL | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return driver if driver.cuInit(0) == 0 else None


def _ask(function: str, *arguments: int) -> int:
    answer = ctypes.c_int64(0)
    getattr(_driver(), function)(ctypes.byref(answer), *arguments)
    return answer.value


def gpu_count() -> int:
    return _ask("cuDeviceGetCount") if _driver() else 0


def driver_version() -> str | None:
    """The newest CUDA release that the driver supports."""
    if not _driver():
        return None
    major, rest = divmod(_ask("cuDriverGetVersion"), 1000)
    return f"CUDA {major}.{rest // 10}"


def gpu_info(index: int) -> DeviceInfo:
    driver, handle = _driver(), _ask("cuDeviceGet", index)
    assert driver is not None
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), handle)
    found = {key: _ask("cuDeviceGetAttribute", code, handle) for key, code in _ATTRIBUTES.items()}
    take = found.pop
    return DeviceInfo(
        device="cuda",
        name=name.value.decode(),
        compute_capability=float(f"{take('major')}.{take('minor')}"),
        global_bytes=_ask("cuDeviceTotalMem_v2", handle),
        constant_bytes=take("constant_bytes"),
        shared_bytes_per_block=take("shared_bytes_per_block"),
        max_threads_per_block=take("max_threads_per_block"),
        max_block=(take("max_block_x"), take("max_block_y"), take("max_block_z")),
        max_grid=(take("max_grid_x"), take("max_grid_y"), take("max_grid_z")),
        warp_size=take("warp_size"),
        multiprocessors=take("multiprocessors"),
        l2_bytes=take("l2_bytes"),
        driver=driver_version() or "",
        attributes=dict(found),
    )


@cache
def gpu_uuid(index: int) -> str:
    """The same for every process, whatever its CUDA_VISIBLE_DEVICES."""
    driver, uuid = _driver(), ctypes.create_string_buffer(16)
    assert driver is not None
    driver.cuDeviceGetUuid_v2(uuid, _ask("cuDeviceGet", index))
    return uuid.raw.hex()


def make_context(index: int) -> None:
    """Makes the GPU's primary context ahead of its first use. Failures are left for that use."""
    if _driver():
        _ask("cuDevicePrimaryCtxRetain", _ask("cuDeviceGet", index))


def start_profiler() -> None:
    """Tells Nsight Compute, if it is watching, that what follows counts."""
    if driver := _driver():
        driver.cuProfilerStart()
