import torch
import triton
import triton.language as tl


@triton.jit
def softplus(x, y, n, block: tl.constexpr):
    index = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(x + index, mask=index < n)
    tl.store(y + index, tl.log(1 + tl.exp(values)), mask=index < n)


def launch(x, y, n, block):
    if not hasattr(x, "__cuda_array_interface__"):  # the cpu device passes NumPy arrays
        raise NotImplementedError("Triton needs a GPU")
    x, y = torch.as_tensor(x, device="cuda"), torch.as_tensor(y, device="cuda")
    softplus[(triton.cdiv(n, block),)](x, y, n, block)
