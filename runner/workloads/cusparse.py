"""`spmv` by cuSPARSE itself, which analyses a matrix once where its wrappers do so at each call."""

import ctypes
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from runner.workloads.host_code import address

# From cusparse.h and library_types.h.
_INT32, _FROM_ZERO, _FLOAT32, _NOT_TRANSPOSED = 2, 0, 0, 0
_ALGORITHMS = {1: 2, 2: 3}


class _Product:
    """One matrix and two vectors, described to cuSPARSE."""

    def __init__(
        self, arrays: tuple[object, ...], sizes: tuple[int, ...], algorithm: int, stream: int
    ) -> None:
        import torch

        self.arrays = arrays
        self._library = _library()
        *parts, x, out = (c_void_p(address(array)) for array in arrays)
        rows, columns, entries = map(c_int64, sizes)
        self._handle, self._matrix, self._x, self._out = (c_void_p() for _ in range(4))
        self._call("Create", byref(self._handle))
        self._call("SetStream", self._handle, c_void_p(stream))
        types = (_INT32, _INT32, _FROM_ZERO, _FLOAT32)
        self._call("CreateCsr", byref(self._matrix), rows, columns, entries, *parts, *types)
        self._call("CreateDnVec", byref(self._x), columns, x, _FLOAT32)
        self._call("CreateDnVec", byref(self._out), rows, out, _FLOAT32)

        one, zero, size = byref(c_float(1)), byref(c_float(0)), c_size_t()
        operands = (one, self._matrix, self._x, zero, self._out)
        product = (self._handle, _NOT_TRANSPOSED, *operands, _FLOAT32, _ALGORITHMS[algorithm])
        self._call("SpMV_bufferSize", *product, byref(size))
        self._storage = torch.empty(size.value, dtype=torch.uint8, device="cuda")
        self._arguments = (*product, c_void_p(self._storage.data_ptr()))
        if hasattr(self._library, "cusparseSpMV_preprocess"):  # since CUDA 12.4
            self._call("SpMV_preprocess", *self._arguments)

    def queue(self, stream: int) -> None:
        self._call("SetStream", self._handle, c_void_p(stream))
        self._call("SpMV", *self._arguments)

    def close(self) -> None:
        self._call("DestroySpMat", self._matrix)
        self._call("DestroyDnVec", self._x)
        self._call("DestroyDnVec", self._out)
        self._call("Destroy", self._handle)

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, f"cusparse{name}")(*arguments):
            text = self._library.cusparseGetErrorString(status).decode()
            raise RuntimeError(f"cusparse{name} failed: {text}")


def _library() -> Any:
    """The copy that PyTorch has loaded."""
    try:
        library = ctypes.CDLL("libcusparse.so.12")
    except OSError:
        raise NotImplementedError("this build of PyTorch has no cuSPARSE 12") from None
    library.cusparseGetErrorString.restype = ctypes.c_char_p
    return library


_current: list[_Product] = []


def multiply(
    row_starts: object,
    column_of: object,
    values: object,
    x: object,
    out: object,
    rows: int,
    columns: int,
    entries: int,
    algorithm: int,
    stream: int,
) -> None:
    if isinstance(x, np.ndarray):
        raise NotImplementedError("cuSPARSE needs an NVIDIA GPU")
    if entries > rows * columns:
        raise NotImplementedError("cuSPARSE takes no matrix with more entries than rows × columns")
    # A job passes the same objects at each launch, so only its first, untimed one analyses.
    if _current and _current[0].arrays[0] is not row_starts:
        _current.pop().close()
    if not _current:
        arrays = (row_starts, column_of, values, x, out)
        _current.append(_Product(arrays, (rows, columns, entries), algorithm, stream))
    _current[0].queue(stream)
