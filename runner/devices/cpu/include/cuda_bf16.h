// nv_bfloat16 and nv_bfloat162.
#pragma once
#include "cuda_fp16.h"

#define ONE __nv_bfloat16
#define TWO __nv_bfloat162
#define ONE_RAW __nv_bfloat16_raw
#define TWO_RAW __nv_bfloat162_raw
#define FORMAT runner_cpu::Narrow<8>
#define NAMED(before, after) before##bfloat16##after
#include "runner_cpu/narrow_type.h"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

inline __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 x) { return {x, x}; }

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
