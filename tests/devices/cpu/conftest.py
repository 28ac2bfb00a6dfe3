import numpy as np
import pytest

from runner.devices.binary import Unit
from runner.devices.cpu.device import CpuDevice
from runner.records.files import FileRef, Files, content_hash
from runner.records.recipe import Source


class Program:
    """Source text, compiled and loaded, whose kernels run on NumPy arrays."""

    def __init__(self, device, text, *kernels, headers=None, **unit):
        texts = {"kernel.cu": text, **(headers or {})}
        contents = {content_hash(text.encode()): text.encode() for text in texts.values()}
        refs = tuple(FileRef(path, content_hash(text.encode())) for path, text in texts.items())
        self.device = device
        self.binary = device.compile(
            Unit(source=Source(files=refs), kernels=kernels, **unit), Files(contents), 120
        )
        self.module = device.load(self.binary)

    def run(self, kernel, grid=1, block=1, shared_bytes=0, margin=0, launches=1, **args):
        """Arrays are updated in place; scalars are NumPy's."""
        device, stream = self.device, self.device.stream(0)
        arrays = {n: a.reshape(-1).view(np.uint8) for n, a in args.items() if np.ndim(a)}
        addresses = {n: device.allocate(array.size, n, margin) for n, array in arrays.items()}
        packed = [
            (np.uint64(addresses[n]) if n in arrays else a).tobytes() for n, a in args.items()
        ]
        grid, block = ((*np.atleast_1d(extent).tolist(), 1, 1)[:3] for extent in (grid, block))
        try:
            for name, array in arrays.items():
                stream.upload(addresses[name], array)
            launch = self.module.kernel(kernel).bind(grid, block, shared_bytes, packed)
            for _ in range(launches):
                launch(stream)
            for name, array in arrays.items():
                stream.download(array, addresses[name])
        finally:
            for address in addresses.values():
                device.free(address)


@pytest.fixture(scope="session")
def cpu():
    return CpuDevice()


@pytest.fixture(scope="session")
def build(cpu):
    return lambda text, *kernels, **unit: Program(cpu, text, *kernels, **unit)
