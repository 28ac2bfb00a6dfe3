"""Matches a launch's arguments with the parameters that its kernel declares."""

import struct
from collections.abc import Mapping

import numpy as np

from runner.devices.binary import KernelInfo, Parameter
from runner.measure.buffers import Buffer
from runner.measure.elements import is_float, numpy_type
from runner.records.errors import CompileError
from runner.records.expressions import Scalar
from runner.records.schedule import Launch, Tensor


def pack(launch: Launch, kernel: KernelInfo, buffers: Mapping[str, Buffer]) -> list[bytes]:
    if len(launch.args) != len(kernel.parameters):
        declared = ", ".join(map(_spell, kernel.parameters))
        raise CompileError(
            f"{launch.kernel}({declared}) takes {len(kernel.parameters)} arguments, "
            f"but args has {len(launch.args)}"
        )
    packed = []
    for position, (value, parameter) in enumerate(zip(launch.args, kernel.parameters, strict=True)):
        content = _pack(value, parameter, buffers)
        if content is None:
            given = (
                f"the {value.dtype} array '{value.name}'" if isinstance(value, Tensor) else value
            )
            raise CompileError(
                f"argument {position + 1} of {launch.kernel} is declared {_spell(parameter)}, "
                f"but args gives it {'null' if given is None else given}"
            )
        packed.append(content)
    return packed


def _pack(value: Tensor | Scalar, wanted: Parameter, buffers: Mapping[str, Buffer]) -> bytes | None:
    if wanted.pointer:
        if isinstance(value, Tensor) and wanted.dtype in (None, value.dtype):
            return struct.pack("Q", buffers[value.name].address)
        return bytes(8) if value is None else None
    if wanted.dtype is None or not isinstance(value, int | float):
        return None
    if is_float(wanted.dtype):
        with np.errstate(over="ignore"):
            return np.array(float(value)).astype(numpy_type(wanted.dtype)).tobytes()
    if not isinstance(value, int) or (wanted.dtype == "bool" and value not in (0, 1)):
        return None
    try:
        return value.to_bytes(wanted.size, "little", signed=wanted.dtype.startswith("int"))
    except OverflowError:
        return None


def _spell(parameter: Parameter) -> str:
    if parameter.pointer:
        return f"{parameter.dtype}*" if parameter.dtype else "a pointer"
    return parameter.dtype or f"a struct of {parameter.size} bytes"
