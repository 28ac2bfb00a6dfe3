import ml_dtypes
import numpy as np
import pytest

CASES = {
    "__popc(0xf0f0) + __clz(0) + __ffs(8) + __clzll(1)": 8 + 32 + 4 + 63,
    "__brev(6)": 0x60000000,
    "__umulhi(0x80000000u, 6) + __mulhi(-1, 1)": 2,
    "__mul24(0x1ffffff, 5)": -5,
    "__byte_perm(0x33221100, 0x77665544, 0x7531)": 0x77553311,
    "__funnelshift_l(0x80000000, 1, 33)": 3,
    "__funnelshift_rc(1, 7, 40)": 7,
    "__dp4a(0x01ff0203, 0x01010101, 10)": 15,
    "__dp4a(0x01ff0203u, 0x01010101u, 10u)": 271,
    "min(-1, 2u) + max(1.5f, 2.5) + min(3ll, 4ll) + max(NAN, 1.f)": 8.5,
    "__float_as_int(1.f)": 0x3F800000,
    "__float2int_rn(2.5f) + __float2int_rd(-0.5f) + __float2int_rz(NAN)": 1,
    "__float2int_rz(1e20f)": 2**31 - 1,
    "__float2uint_rn(-3.f)": 0,
    "__fadd_ru(1.f, 1e-20f)": 1 + 2**-23,
    "__fmaf_rn(1 + 0x1p-20f, 1 - 0x1p-20f, -1)": -(2**-40),
    "rsqrtf(4) + rsqrt(16.0) + __sinf(0) + __expf(0) + __saturatef(7) + __fdividef(1, 4)": 3,
    "sinpif(1e6f) + cospi(3.0) + sinpi(-0.5)": -2,
    "sizeof(sqrt(1.f)) + sizeof(std::abs(1.f)) + sizeof(float3) + alignof(double2)": 36,
    "cuCimagf(cuCmulf(make_cuComplex(1, 2), make_cuComplex(3, 4)))": 10,
    "__high2float(__hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3), half2(0, 0.5f)))": 6.5,
    "float(half(2048) + half(1))": 2048,
    "__bfloat162float(__hmul(__float2bfloat16(3), __int2bfloat16_rn(2)))": 6,
    "__half2int_rn(hsqrt(half(9.f))) + (half(1) < half(2))": 4,
    "CUDART_PI": np.pi,
    "__CUDA_ARCH__": 900,
}
SOURCE = """
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>
#include <algorithm>
#include <cstdint>
__global__ void values(double* out) { CASES }
template <class Narrow> __global__ void convert(const float* in, Narrow* narrow, float* wide) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  narrow[i] = in[i];
  wide[i] = narrow[i];
}
""".replace("CASES", "\n".join(f"out[{n}] = {case};" for n, case in enumerate(CASES)))


@pytest.fixture(scope="module")
def program(build):
    defines = tuple((name, "3") for name in ("T", "N", "ONE", "a", "value"))
    return build(SOURCE, "values", "convert<half>", "convert<nv_bfloat16>", defines=defines)


def test_intrinsics_give_what_cuda_documents(program):
    out = np.zeros(len(CASES))
    program.run("values", out=out)
    assert dict(zip(CASES, out, strict=True)) == CASES


@pytest.mark.parametrize(
    ("name", "dtype"), [("half", np.float16), ("nv_bfloat16", ml_dtypes.bfloat16)]
)
def test_sixteen_bit_floats_round_as_numpy_does(program, name, dtype):
    ties = np.arange(2**20, dtype=np.uint32) << 12
    values = np.concatenate([ties, ties + 1, ties - 1]).view(np.float32)
    narrow, wide = np.zeros(values.size, dtype), np.zeros_like(values)
    program.run(f"convert<{name}>", values.size // 256, 256, x=values, narrow=narrow, wide=wide)
    with np.errstate(all="ignore"):
        expected = values.astype(dtype).astype(np.float32)
        np.testing.assert_array_equal(narrow.astype(np.float32), expected)
    np.testing.assert_array_equal(wide, expected)
