// Asynchronous copies into shared memory. They are made at once, so there is nothing to wait for.
#pragma once

namespace runner_cpu {
template <class Word>
__forceinline__ void copy_word(void* target, const void* source, size_t zeros) {
  Word word = {};
  if (zeros)
    for (size_t byte = 0; byte + zeros < sizeof word; ++byte)
      ((char*)&word)[byte] = ((const char*)source)[byte];
  else
    word = *static_cast<const Word*>(source);
  *static_cast<Word*>(target) = word;
}
}  // namespace runner_cpu

__forceinline__ void __pipeline_memcpy_async(void* target, const void* source, size_t bytes,
                                             size_t zeros = 0, runner_cpu::Site site = {}) {
  if (bytes == 4)
    runner_cpu::copy_word<int>(target, source, zeros);
  else if (bytes == 8)
    runner_cpu::copy_word<int2>(target, source, zeros);
  else if (bytes == 16)
    runner_cpu::copy_word<int4>(target, source, zeros);
  else
    runner_cpu::fail(runner_cpu::Fault::assertion, "the copy has 4, 8 or 16 bytes", site);
}

inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
