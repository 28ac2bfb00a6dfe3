"""A workload's own `check` and `metrics` functions, and `save=`: outputs as the host sees them."""

import io
import numbers
from collections.abc import Callable, Sequence

import numpy as np

from runner.measure.buffers import Buffer, fetch
from runner.measure.elements import HostArray
from runner.measure.functions import blaming, describe, load_function
from runner.measure.workspace import Workspace
from runner.records.errors import RefusedError
from runner.records.recipe import Function


def _download(space: Workspace, buffer: Buffer) -> HostArray:
    return fetch(space.device, buffer.address, buffer.tensor.dtype, buffer.tensor.shape)


def _bound(function: Function, space: Workspace, outputs: Sequence[Buffer]) -> Callable[[], object]:
    scope, inputs = space.job.scope(), space.problem.inputs
    buffers = {buffer.tensor.name: buffer for buffer in outputs}

    def argument(name: str) -> object:
        if name in buffers:
            return _download(space, buffers[name])
        if name in scope:
            return scope[name]
        return inputs[name if name in inputs else name.removesuffix("_before")]

    arguments = {name: argument(name) for name in function.wants}
    return lambda: load_function(function, space.files)(**arguments)


def judge(space: Workspace, outputs: Sequence[Buffer]) -> str | None:
    """What the `check` function finds wrong."""
    check = space.job.recipe.check
    if check is None:
        return None
    ask = _bound(check, space, outputs)
    with blaming(check):
        try:
            answer = ask()
        except AssertionError as error:
            return describe(check, error)
    if answer is None or isinstance(answer, bool | np.bool_):
        return f"{check.name}() returned False" if answer is not None and not answer else None
    if not isinstance(answer, str):
        raise RefusedError(
            f"{check.origin}: {check.name}() must return True, False, None or a message, "
            f"not {type(answer).__name__}"
        )
    return f"{check.name}(): {answer}"


def own_metrics(space: Workspace, outputs: Sequence[Buffer]) -> dict[str, float]:
    function = space.job.recipe.metrics
    if function is None:
        return {}
    ask = _bound(function, space, outputs)
    with blaming(function):
        metrics = ask()
    if not isinstance(metrics, dict) or not all(
        isinstance(value, numbers.Real) for value in metrics.values()
    ):
        raise RefusedError(f"{function.origin}: {function.name}() must return a dict of numbers")
    return {str(name): float(value) for name, value in metrics.items()}


def saved_files(space: Workspace, outputs: Sequence[Buffer]) -> dict[str, bytes]:
    files = {}
    for buffer in outputs:
        array, content = _download(space, buffer), io.BytesIO()
        np.save(content, array)
        files[f"{buffer.tensor.name}.npy"] = content.getvalue()
        if array.dtype == np.uint8 and array.size and array.ndim >= 2:
            files |= _as_image(buffer.tensor.name, array)
    return files


def _as_image(name: str, pixels: HostArray) -> dict[str, bytes]:
    if pixels.shape[2:] not in ((), (3,), (4,)):
        return {}
    from PIL import Image

    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", compress_level=1)
    return {f"{name}.png": content.getvalue()}
