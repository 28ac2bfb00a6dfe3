// Atomics, fences, and the loads and stores that carry hints for a GPU's caches.
#pragma once

namespace runner_cpu {

#ifdef __RUNNER_WATCH__
#define __RUNNER_ATOMIC_STEP __RUNNER_UNWATCHED
#else
#define __RUNNER_ATOMIC_STEP inline
#endif

template <size_t bytes>
struct WordOf;
template <>
struct WordOf<2> {
  using type = uint16_t;
};
template <>
struct WordOf<4> {
  using type = uint32_t;
};
template <>
struct WordOf<8> {
  using type = uint64_t;
};

// Replaces *address by change(*address), and returns what was there.
template <class T, class Change>
__RUNNER_ATOMIC_STEP T update(T* address, Change change) {
#ifdef __RUNNER_SANITIZE__
  runner_cpu_access(Access::atomic, uintptr_t(address), sizeof(T), __builtin_return_address(0));
#endif
  using Word = typename WordOf<sizeof(T)>::type;
  Word* word = reinterpret_cast<Word*>(address);
  Word seen = __atomic_load_n(word, __ATOMIC_RELAXED), wanted;
  for (;;) {
    T old;
    __builtin_memcpy((void*)&old, &seen, sizeof(T));
    const T next = change(old);
    __builtin_memcpy(&wanted, (const void*)&next, sizeof(T));
    if (uintptr_t(address) - arena() < ARENA_BYTES) {  // no other core sees shared memory
      __atomic_store_n(word, wanted, __ATOMIC_RELAXED);
      return old;
    }
    if (__atomic_compare_exchange_n(word, &seen, wanted, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
      return old;
  }
}

// Adding a literal zero is how kernels poll a flag, which a thread of the same block may set.
template <class T>
__forceinline__ void pause_if_polling(T operand) {
  if (__builtin_constant_p(operand) && operand == 0) take_turns();
}

}  // namespace runner_cpu

#define __RUNNER_SCOPED(define, name, ...) \
  define(name, __VA_ARGS__) define(name##_block, __VA_ARGS__) define(name##_system, __VA_ARGS__)

#define __RUNNER_UPDATE(name, T, next)                                        \
  __forceinline__ T name(T* address, T value) {                               \
    return runner_cpu::update(address, [value](T old) -> T { return next; }); \
  }
#define __RUNNER_POLLING(name, T, next)                                       \
  __forceinline__ T name(T* address, T value) {                               \
    runner_cpu::pause_if_polling(value);                                      \
    return runner_cpu::update(address, [value](T old) -> T { return next; }); \
  }
#define __RUNNER_SWAP(name, T)                                                             \
  __forceinline__ T name(T* address, T expected, T value) {                                \
    const T found =                                                                        \
        runner_cpu::update(address, [=](T old) { return old == expected ? value : old; }); \
    if (found != expected) runner_cpu::take_turns();                                       \
    return found;                                                                          \
  }
#define __RUNNER_ORDERED(T)                                                 \
  __RUNNER_SCOPED(__RUNNER_UPDATE, atomicMin, T, value < old ? value : old) \
  __RUNNER_SCOPED(__RUNNER_UPDATE, atomicMax, T, value > old ? value : old) \
  __RUNNER_SCOPED(__RUNNER_UPDATE, atomicAnd, T, old& value)                \
  __RUNNER_SCOPED(__RUNNER_POLLING, atomicOr, T, old | value)               \
  __RUNNER_SCOPED(__RUNNER_UPDATE, atomicXor, T, old ^ value)
#define __RUNNER_INTEGER_ATOMICS(T)                                   \
  __RUNNER_ORDERED(T)                                                 \
  __RUNNER_SCOPED(__RUNNER_POLLING, atomicAdd, T, old + 0ull + value) \
  __RUNNER_SCOPED(__RUNNER_UPDATE, atomicExch, T, value)              \
  __RUNNER_SCOPED(__RUNNER_SWAP, atomicCAS, T)

__RUNNER_INTEGER_ATOMICS(int)
__RUNNER_INTEGER_ATOMICS(unsigned)
__RUNNER_INTEGER_ATOMICS(unsigned long long)
__RUNNER_ORDERED(long long)
__RUNNER_SWAP(atomicCAS, unsigned short)
__RUNNER_SCOPED(__RUNNER_UPDATE, atomicSub, int, old + 0u - value)
__RUNNER_SCOPED(__RUNNER_UPDATE, atomicSub, unsigned, old - value)
__RUNNER_SCOPED(__RUNNER_UPDATE, atomicInc, unsigned, old >= value ? 0 : old + 1)
__RUNNER_SCOPED(__RUNNER_UPDATE, atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
__RUNNER_SCOPED(__RUNNER_UPDATE, atomicAdd, float, old + value)
__RUNNER_SCOPED(__RUNNER_UPDATE, atomicAdd, double, old + value)
__RUNNER_SCOPED(__RUNNER_UPDATE, atomicExch, float, value)

inline float2 atomicAdd(float2* address, float2 v) {
  return {atomicAdd(&address->x, v.x), atomicAdd(&address->y, v.y)};
}
inline float4 atomicAdd(float4* address, float4 v) {
  return {atomicAdd(&address->x, v.x), atomicAdd(&address->y, v.y), atomicAdd(&address->z, v.z),
          atomicAdd(&address->w, v.w)};
}

namespace runner_cpu {
static __RUNNER_ATOMIC_STEP void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
}  // namespace runner_cpu
inline void __threadfence() { runner_cpu::fence(); }
inline void __threadfence_system() { runner_cpu::fence(); }
inline void __threadfence_block() { __asm__ __volatile__("" ::: "memory"); }

template <class T>
inline T __ldg(const T* address) {
  return *address;
}
template <class T>
inline T __ldca(const T* address) {
  return *address;
}
template <class T>
inline T __ldcs(const T* address) {
  return *address;
}
template <class T>
inline T __ldlu(const T* address) {
  return *address;
}
// These two pass a GPU's first cache, so kernels use them to see other blocks' writes.
template <class T>
inline T __ldcg(const T* address) {
  return __threadfence_block(), *address;
}
template <class T>
inline T __ldcv(const T* address) {
  return __threadfence_block(), *address;
}

#define __RUNNER_STORE(name)                                             \
  template <class T>                                                     \
  inline void name(T* address, typename std::remove_cv<T>::type value) { \
    *address = value;                                                    \
  }
__RUNNER_STORE(__stwb)
__RUNNER_STORE(__stcg)
__RUNNER_STORE(__stcs)
__RUNNER_STORE(__stwt)

inline unsigned __isShared(const void* address) {
  return uintptr_t(address) - runner_cpu::arena() < runner_cpu::SHARED_ZONE_BYTES;
}
inline unsigned __isGlobal(const void* address) {
  return uintptr_t(address) - runner_cpu::arena() >= runner_cpu::ARENA_BYTES;
}
inline size_t __cvta_generic_to_shared(const void* address) {
  return uintptr_t(address) - runner_cpu::arena();
}
inline void* __cvta_shared_to_generic(size_t offset) {
  return (void*)(runner_cpu::arena() + offset);
}
