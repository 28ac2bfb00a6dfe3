"""Makes an array on the host: from its fill, or from what a function or a file gave."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from runner.devices.interface import Device
from runner.measure import random_inputs
from runner.measure.cases import read_npy
from runner.measure.elements import HostArray, is_float, numpy_type
from runner.measure.functions import call
from runner.records.errors import RefusedError
from runner.records.expressions import Scope
from runner.records.files import Files
from runner.records.recipe import ConstantFill, FileFill, Fill, Function, RandomFill
from runner.records.schedule import Tensor


def fill_array(
    tensor: Tensor,
    fill: Fill,
    scope: Scope,
    seed: int,
    earlier: Mapping[str, HostArray],
    files: Files,
    device: Device | None = None,
) -> HostArray:
    shape, dtype = tensor.shape or (), numpy_type(tensor.dtype)
    match fill:
        case ConstantFill():
            value = float(fill.value) if is_float(tensor.dtype) else fill.value
            one = conform(value, replace(tensor, shape=()), f"arrays.{tensor.name}.fill")
            if value == value and one != one:
                raise RefusedError(f"arrays.{tensor.name}.fill: {dtype} cannot hold {value}")
            return conform(np.full(shape, one, dtype), tensor, "fill")
        case RandomFill():
            shaper = _shaper(fill, tensor, scope)
            flat = random_inputs.generate(shaper, tensor.size, dtype, seed, tensor.name)
            return conform(flat.reshape(shape), tensor, "fill")
        case FileFill():
            with tempfile.TemporaryDirectory() as folder:
                files.lay_out((fill.file,), Path(folder))
                source = f"arrays.{tensor.name}.fill: {fill.file.path}"
                return conform(read_npy(Path(folder, fill.file.path), source), tensor, source)
        case Function():
            known: dict[str, object] = {**earlier, "shape": shape, "seed": seed}
            made = call(
                fill, files, lambda name: known[name] if name in known else scope[name], device
            )
            return conform(made, tensor, f"{fill.origin}: {fill.name}()")


def may_be_halved(tensor: Tensor, fill: Fill, scope: Scope) -> bool:
    """Whether half of any value is one that the fill could have given."""
    if not (isinstance(fill, RandomFill) and fill.kind != "integers" and is_float(tensor.dtype)):
        return False
    low, high = _bounds(fill, tensor, scope)
    return low <= 0 <= high


def _bounds(fill: RandomFill, tensor: Tensor, scope: Scope) -> tuple[float, float]:
    key = f"arrays.{tensor.name}.fill"
    return scope.number(fill.low or "0", key), scope.number(fill.high or "1", key)


def _shaper(fill: RandomFill, tensor: Tensor, scope: Scope) -> random_inputs.Shaper:
    if fill.kind == "normal":
        return random_inputs.normal()
    key = f"arrays.{tensor.name}.fill"
    low, high = _bounds(fill, tensor, scope)
    if low > high:
        raise RefusedError(f"{key}: the low bound {low} is above the high bound {high}")
    if fill.kind == "uniform":
        return random_inputs.uniform(low, high)
    if tensor.dtype == "bool":
        least, most = 0, 1
    else:
        limits = np.iinfo("int64" if is_float(tensor.dtype) else tensor.dtype)
        least, most = limits.min, limits.max
    if not (isinstance(low, int) and isinstance(high, int) and least <= low and high <= most):
        raise RefusedError(f"{key}: bounds must be whole numbers from {least} to {most}")
    return random_inputs.integers(low, high)


def conform(value: object, tensor: Tensor, source: str) -> HostArray:
    """`value` as a read-only array of the tensor's type and shape, or a refusal that says why."""
    dtype = numpy_type(tensor.dtype)
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise RefusedError(f"{source} gave no array for '{tensor.name}': {error}") from None
    if array.dtype == np.dtype(f"V{dtype.itemsize}") and dtype.type.__module__ != "numpy":
        array = array.view(dtype)  # a .npy file knows bfloat16 and float8 only as plain bytes
    if array.dtype.kind not in "biuf" + ("c" if dtype.kind == "c" else "") and array.dtype != dtype:
        kind = "None" if value is None else f"{type(value).__name__} of {array.dtype}"
        raise RefusedError(f"{source} gave {kind}, but '{tensor.name}' is {tensor.dtype}")
    if tensor.shape is not None and array.shape != tensor.shape:
        if not array.size == tensor.size == 1:
            is_part = tensor.role == "out" and array.ndim == 1 and array.size < tensor.size
            raise RefusedError(
                f"{source} gave shape {array.shape}, but '{tensor.name}' has shape {tensor.shape}"
                + ". To judge only a part of an output, use a 'check' function" * is_part
            )
        array = array.reshape(tensor.shape)
    with np.errstate(all="ignore"):
        result = array.astype(dtype, order="C", copy=False).view()
    if not is_float(tensor.dtype) and array.dtype != dtype and not np.array_equal(result, array):
        misfit = array.flat[np.argmax(result != array)]
        raise RefusedError(f"{source} gave {misfit}, which '{tensor.name}' ({dtype}) cannot hold")
    result.flags.writeable = False
    return result


def by_output(returned: object, outputs: list[str], function: Function) -> dict[str, object]:
    """What a function returned, which is the only output or a dict of outputs."""
    source = f"{function.origin}: {function.name}()"
    if not isinstance(returned, dict):
        if len(outputs) != 1:
            raise RefusedError(f"{source} must return a dict of the outputs {', '.join(outputs)}")
        return {outputs[0]: returned}
    if unknown := [name for name in returned if name not in outputs]:
        raise RefusedError(
            f"{source} returned '{unknown[0]}', but the outputs are {', '.join(outputs)}"
        )
    return returned
