// half and half2.
#pragma once
#include "runner_cpu/narrow.h"

#define ONE __half
#define TWO __half2
#define ONE_RAW __half_raw
#define TWO_RAW __half2_raw
#define FORMAT runner_cpu::Narrow<5>
#define NAMED(before, after) before##half##after
#include "runner_cpu/narrow_type.h"

using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;

inline __half2 __half2half2(__half x) { return {x, x}; }

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
