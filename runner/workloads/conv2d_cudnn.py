"""`conv2d` by cuDNN. PyTorch's binding finds faster algorithms than cuDNN's legacy search does."""

import numpy as np
from numpy.typing import NDArray


def flip(weights: NDArray[np.floating]) -> dict[str, NDArray[np.floating]]:
    """cuDNN correlates, so it is given each mask back to front."""
    return {"flipped": np.ascontiguousarray(weights[:, :, ::-1, ::-1])}


def convolve(image: object, flipped: object, mask_width: int) -> object:
    if isinstance(image, np.ndarray):
        raise NotImplementedError("cuDNN needs an NVIDIA GPU")
    import torch

    if not (torch.cuda.is_available() and torch.backends.cudnn.is_available()):
        raise NotImplementedError("this build of PyTorch has no cuDNN for this GPU")
    batch = torch.as_tensor(image, device="cuda")[None]
    masks = torch.as_tensor(flipped, device="cuda")
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        return torch.nn.functional.conv2d(batch, masks, padding=mask_width // 2)[0]
