"""A `call` step: a Python function that works on the device's arrays."""

import contextlib
import importlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from runner.devices.interface import Stream
from runner.measure.buffers import Buffer
from runner.measure.elements import as_bytes, numpy_type
from runner.measure.functions import blaming, load_function
from runner.measure.inputs import by_output
from runner.measure.workspace import Workspace
from runner.records.errors import WrongError
from runner.records.files import Files
from runner.records.schedule import Invoke, Schedule

_LIBRARIES = frozenset({"torch", "cupy"})


def import_libraries(schedule: Schedule, files: Files) -> None:
    """Imports take seconds, which should count neither as a launch nor as a turn on the GPU."""
    for step in schedule.actions:
        if isinstance(step, Invoke):
            with blaming(step.function):
                function = load_function(step.function, files)
            for name in _LIBRARIES & _names_reached(function):
                with contextlib.suppress(Exception):  # the call will say what is missing
                    importlib.import_module(name)


def _names_reached(function: object) -> set[str]:
    """What a function names, itself or through its module's functions."""
    names: set[str] = set()
    waiting = [function]
    while waiting:
        found = waiting.pop()
        if inspect.isfunction(found) and found.__module__ == getattr(function, "__module__", None):
            new = {name.partition(".")[0] for name in found.__code__.co_names} - names
            names |= new
            waiting += map(found.__globals__.get, new)
    return names


class LibraryCall:
    def __init__(self, step: Invoke, buffers: Mapping[str, Buffer], space: Workspace) -> None:
        self._step = step
        self._space = space
        with blaming(step.function):
            self._function = load_function(step.function, space.files)
        self._buffers = {
            name: replace(buffers[tensor.name], tensor=space.shaped(tensor))
            for name, tensor in step.tensors.items()
        }
        self._arguments: dict[str, object] = dict(step.params)
        for name in self._buffers.keys() & step.function.wants:
            buffer = self._buffers[name]
            shape, dtype = buffer.tensor.shape or (), numpy_type(buffer.tensor.dtype)
            self._arguments[name] = space.device.view(buffer.address, shape, dtype)
        self._returned: object = None  # kept until the next call, which may then reuse its memory
        self._foreign: list[Buffer] = []  # where the library's own results lie

    def __call__(self, stream: Stream) -> None:
        self._returned, self._foreign = None, []
        if "stream" in self._step.function.wants:
            self._arguments["stream"] = stream.handle
        with blaming(self._step.function), stream.current():
            self._returned = self._function(**self._arguments)

    def deliver(self, stream: Stream) -> None:
        """Copies what was returned into our arrays. After the last step this is not timed."""
        returned = self._returned
        if returned is None:
            return
        roles = ("out", "inout", "scratch") if isinstance(returned, dict) else ("out", "inout")
        outputs = [name for name, buffer in self._buffers.items() if buffer.tensor.role in roles]
        for name, array in by_output(returned, outputs, self._step.function).items():
            with blaming(self._step.function), stream.current():
                interface = getattr(array, "__cuda_array_interface__", None)
                if interface is None:
                    array = np.asarray(array)
            self._check(name, interface or array.__array_interface__)  # type: ignore[attr-defined]
            if interface is None:
                stream.upload(self._buffers[name].address, as_bytes(np.asarray(array)))
            else:
                self._copy(stream, self._buffers[name], interface)

    def _check(self, name: str, interface: Mapping[str, Any]) -> None:
        tensor, shape = self._buffers[name].tensor, tuple(interface["shape"])
        dtype = np.dtype(interface["typestr"])
        same_shape = shape == tensor.shape or np.prod(shape) == tensor.size == 1
        if not same_shape or dtype != np.dtype(numpy_type(tensor.dtype).str):
            raise WrongError(
                f"{self._step.function.name}() returned {dtype} of shape {shape}, "
                f"but '{name}' is {tensor.dtype} of shape {tensor.shape}"
            )

    def _copy(self, stream: Stream, target: Buffer, interface: Mapping[str, Any]) -> None:
        source, strides = interface["data"][0], interface.get("strides")
        if strides and target.tensor.size > 1:
            self._space.inspector(target.tensor.dtype).gather(stream, target, source, strides)
        elif source != target.address:
            stream.copy(target.address, source, target.nbytes)
        ours = any(0 <= source - b.address < b.nbytes for b in self._buffers.values())
        if not ours and all(stride > 0 for stride in strides or ()):
            self._foreign.append(replace(target, address=source))

    def scrub(self, stream: Stream) -> None:
        """Spoils the last result, or the next call could find a right answer left in its memory."""
        for buffer in self._foreign:
            buffer.poison(stream, 0)
