"""What one job has on the device: its arrays and its loaded modules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.devices.binary import Binary
from runner.devices.interface import Device, Module
from runner.measure.buffers import Buffer, Memory
from runner.measure.elements import HostArray
from runner.measure.inspector import Inspector
from runner.measure.problem import Problem
from runner.records.files import Files
from runner.records.job import Job
from runner.records.recipe import DType
from runner.records.schedule import Build, Tensor


@dataclass
class Workspace:
    job: Job
    device: Device
    files: Files
    problem: Problem
    memory: Memory
    binaries: Mapping[Build, Binary]
    inspector: Callable[[DType], Inspector]
    guarded: bool  # false where a sanitizer needs exact allocations
    variant_inputs: dict[str, HostArray] = field(default_factory=dict)
    buffers: list[Buffer] = field(default_factory=list)
    _modules: dict[Build, Module] = field(default_factory=dict)

    def content(self, name: str) -> HostArray | None:
        """What an array starts with, unless that is poison."""
        return self.problem.inputs.get(name, self.variant_inputs.get(name))

    def shaped(self, tensor: Tensor) -> Tensor:
        if tensor.shape is not None:
            return tensor
        return replace(tensor, shape=self.variant_inputs[tensor.name].shape)

    def whole(self, tensor: Tensor) -> Buffer:
        """A full-sized array in its starting state."""
        initial = self.problem.initial.get(tensor.name)
        if tensor.name in self.variant_inputs:
            initial = self.memory.store(tensor.name, self.variant_inputs[tensor.name])
        buffer = self.buffer(self.shaped(tensor), initial)
        if tensor.role == "in":
            buffer.reset(self.device.stream(0), 0)
        return buffer

    def buffer(self, tensor: Tensor, initial: int | None) -> Buffer:
        self.buffers.append(self.memory.buffer(tensor, initial, self.guarded))
        return self.buffers[-1]

    def module(self, build: Build) -> Module:
        if build not in self._modules:
            self._modules[build] = self.device.load(self.binaries[build])
        return self._modules[build]

    def release(self) -> None:
        self.device.synchronize()
        for module in self._modules.values():
            module.unload()
        self._modules.clear()
        self.buffers.clear()
        self.memory.release()
