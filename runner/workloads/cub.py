"""`reduce` and `scan` by CUB itself: the Python libraries that wrap it add copies or lag behind."""

from typing import Any

from runner.workloads.host_code import address, call

SOURCE = """
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

static const char* failure(cudaError_t error) {
  return error ? cudaGetErrorString(error) : nullptr;
}

extern "C" const char* reduce(void* storage, size_t bytes, const float* values, float* out,
                              size_t n, cudaStream_t stream) {
  return failure(cub::DeviceReduce::Sum(storage, bytes, values, out, int(n), stream));
}

extern "C" const char* scan(void* storage, size_t bytes, const float* values, float* out,
                            size_t n, cudaStream_t stream) {
  return failure(cub::DeviceScan::InclusiveSum(storage, bytes, values, out, int(n), stream));
}
"""


def reduce(values: object, out: object, storage: object, n: int, stream: int) -> None:
    _run("reduce", values, out, storage, n, stream)


def scan(values: object, out: object, storage: object, n: int, stream: int) -> None:
    _run("scan", values, out, storage, n, stream)


def _run(name: str, values: object, out: object, storage: Any, n: int, stream: int) -> None:
    if not hasattr(storage, "__cuda_array_interface__"):
        raise NotImplementedError("CUB needs an NVIDIA GPU")
    (room,) = storage.__cuda_array_interface__["shape"]
    call(SOURCE, (), name, address(storage), room, address(values), address(out), n, stream)
