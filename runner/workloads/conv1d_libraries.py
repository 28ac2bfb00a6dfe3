"""`conv1d` by cuDNN and by CuPy."""

import warnings

import numpy as np
from numpy.typing import NDArray


def cudnn(signal: object, mask: object) -> object:
    if isinstance(signal, np.ndarray):
        raise NotImplementedError("cuDNN needs an NVIDIA GPU")
    import torch

    if not (torch.cuda.is_available() and torch.backends.cudnn.is_available()):
        raise NotImplementedError("this build of PyTorch has no cuDNN for this GPU")
    samples = torch.as_tensor(signal, device="cuda")
    weights = torch.as_tensor(mask, device="cuda")
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        out = torch.nn.functional.conv1d(
            samples[None, None], weights[None, None], padding=len(weights) // 2
        )
    return out[0, 0, : len(samples)]  # an even mask gives one output too many


def flip(mask: NDArray[np.floating]) -> dict[str, NDArray[np.floating]]:
    """`fftconvolve` flips its mask, so it is given one that is back to front."""
    return {"flipped": mask[::-1].copy()}


def fftconvolve(signal: object, flipped: object) -> object:
    if isinstance(signal, np.ndarray):
        raise NotImplementedError("CuPy needs an NVIDIA GPU")
    import cupy

    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of CuPy's own insides
        import cupyx.scipy.signal

    return cupyx.scipy.signal.fftconvolve(cupy.asarray(signal), cupy.asarray(flipped), mode="same")
