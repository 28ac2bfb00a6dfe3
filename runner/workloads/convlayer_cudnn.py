"""`convlayer` by cuDNN through PyTorch, in float32 or TF32, and in either layout."""

import numpy as np
from numpy.typing import NDArray

_EVERY_ALGORITHM = 0  # PyTorch would try only the first ten that cuDNN suggests


def channels_last(
    image: NDArray[np.float32], weights: NDArray[np.float32]
) -> dict[str, NDArray[np.float32]]:
    """A network that keeps its channels last never converts them, so this is not timed."""
    return {
        "image_nhwc": np.ascontiguousarray(image.transpose(0, 2, 3, 1)),
        "weights_nhwc": np.ascontiguousarray(weights.transpose(0, 2, 3, 1)),
    }


def nchw(image: object, weights: object, tf32: int = 0) -> object:
    return _convolve(image, weights, (0, 1, 2, 3), tf32)


def nhwc(image_nhwc: object, weights_nhwc: object, tf32: int = 0) -> object:
    """The result keeps its channels last too: it is a view with the workload's order of axes."""
    return _convolve(image_nhwc, weights_nhwc, (0, 3, 1, 2), tf32)


def _convolve(image: object, weights: object, axes: tuple[int, ...], tf32: int) -> object:
    if isinstance(image, np.ndarray):
        raise NotImplementedError("cuDNN needs an NVIDIA GPU")
    import torch

    if not (torch.cuda.is_available() and torch.backends.cudnn.is_available()):
        raise NotImplementedError("this build of PyTorch has no cuDNN for this GPU")
    batch = torch.as_tensor(image, device="cuda").permute(axes)
    masks = torch.as_tensor(weights, device="cuda").permute(axes)
    with torch.backends.cudnn.flags(
        enabled=True, benchmark=True, benchmark_limit=_EVERY_ALGORITHM, allow_tf32=bool(tf32)
    ):
        return torch.nn.functional.conv2d(batch, masks)
