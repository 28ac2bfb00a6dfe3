#pragma once
__device__ inline float4 load(const float4* p) {
#if defined(__CUDA_ON_CPU__) || LOADS == 0
  return *p;
#elif LOADS == 1
  return __ldcs(p);
#else
  float4 v;
#if LOADS == 2
  asm volatile("ld.global.nc.L1::no_allocate.L2::256B.v4.f32 {%0,%1,%2,%3}, [%4];"
               : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
               : "l"(p));
#else
  asm volatile("ld.global.cs.L2::256B.v4.f32 {%0,%1,%2,%3}, [%4];"
               : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
               : "l"(p));
#endif
  return v;
#endif
}
__device__ inline void store(float4* p, float4 v) {
#if STORES == 1
  __stcs(p, v);
#else
  *p = v;
#endif
}
