"""What a user of PyTorch or CuPy would write for the lab workloads."""


def _tensors(*arrays):
    if not hasattr(arrays[0], "__cuda_array_interface__"):
        raise NotImplementedError("PyTorch is a peer only on an NVIDIA GPU")
    import torch

    return torch, *(torch.as_tensor(array, device="cuda") for array in arrays)


def _cupy_arrays(*arrays):
    if not hasattr(arrays[0], "__cuda_array_interface__"):
        raise NotImplementedError("CuPy needs an NVIDIA GPU")
    import cupy

    return cupy, *map(cupy.asarray, arrays)


def torch_add(a, b, out):
    torch, a, b, out = _tensors(a, b, out)
    torch.add(a, b, out=out)


def torch_sum(values):
    _, values = _tensors(values)
    return values.sum()


def torch_cumsum(values, out):
    torch, values, out = _tensors(values, out)
    torch.cumsum(values, 0, out=out)


def torch_copy(image, out):
    _, image, out = _tensors(image, out)
    out.copy_(image)


def cupy_sum(values):
    _, values = _cupy_arrays(values)
    return values.sum()


def cupy_cumsum(values):
    _, values = _cupy_arrays(values)
    return values.cumsum()
