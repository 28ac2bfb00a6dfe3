// Shuffles, votes, matches and reductions: each lane offers a value, and then sees all of them.
#pragma once

namespace runner_cpu {

template <class To, class From>
inline To bits_as(const From& from) {
  To to{};
  __builtin_memcpy((void*)&to, (const void*)&from,
                   sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

inline int lane() { return thread_rank() % WARP_SIZE; }

// As CUDA's overloads do, this widens bool, char, short and enums to int.
template <class T>
using Shuffled = typename std::conditional<std::is_scalar<T>::value && sizeof(T) < 4, int, T>::type;

template <class T>
inline T shuffle(unsigned mask, T value, int source, Site site) {
  static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
  const Meeting& meeting = wait(Wait::warp, mask, bits_as<uint64_t>(value), site);
  return bits_as<T>(meeting.peers[lane()] >> source & 1 ? meeting.values[source] : 0);
}

template <class T, class Combine>
inline T fold(unsigned mask, T value, T result, Site site, Combine combine) {
  const Meeting& meeting = wait(Wait::warp, mask, bits_as<uint64_t>(value), site);
  for (unsigned rest = meeting.peers[lane()]; rest; rest &= rest - 1)
    result = combine(result, bits_as<T>(meeting.values[__builtin_ctz(rest)]));
  return result;
}

struct Match {
  unsigned equal, peers;
};

inline Match match(unsigned mask, uint64_t offered, uint64_t wanted, Site site) {
  const Meeting& meeting = wait(Wait::warp, mask, offered, site);
  unsigned equal = 0;
  for (unsigned other = 0; other < WARP_SIZE; ++other)
    equal |= unsigned(meeting.values[other] == wanted) << other;
  return {equal & meeting.peers[lane()], meeting.peers[lane()]};
}

}  // namespace runner_cpu

inline void __syncwarp(unsigned mask = ~0u, runner_cpu::Site site = {}) {
  runner_cpu::wait(runner_cpu::Wait::warp, mask, 0, site);
}

inline unsigned __activemask(runner_cpu::Site site = {}) {
  return runner_cpu::wait(runner_cpu::Wait::converge, site.line, 0, site).peers[runner_cpu::lane()];
}

// `self` is the calling lane, and `first` the first of its group of `width`.
#define __RUNNER_SHUFFLE(name, source)                                                           \
  template <class T>                                                                             \
  inline runner_cpu::Shuffled<T> name(unsigned mask, T value, int operand, int width = warpSize, \
                                      runner_cpu::Site site = {}) {                              \
    const int self = runner_cpu::lane(), first = self & -width, step = operand & 31;             \
    return runner_cpu::shuffle<runner_cpu::Shuffled<T>>(mask, value, (source) & 31, site);       \
  }
__RUNNER_SHUFFLE(__shfl_sync, first + (step & (width - 1)))
__RUNNER_SHUFFLE(__shfl_up_sync, self - step >= first ? self - step : self)
__RUNNER_SHUFFLE(__shfl_down_sync, self + step < first + width ? self + step : self)
__RUNNER_SHUFFLE(__shfl_xor_sync, (self ^ step) < first + width ? self ^ step : self)

inline unsigned __ballot_sync(unsigned mask, int predicate, runner_cpu::Site site = {}) {
  return runner_cpu::match(mask, predicate != 0, 1, site).equal;
}
inline int __any_sync(unsigned mask, int predicate, runner_cpu::Site site = {}) {
  return __ballot_sync(mask, predicate, site) != 0;
}
inline int __all_sync(unsigned mask, int predicate, runner_cpu::Site site = {}) {
  return __ballot_sync(mask, !predicate, site) == 0;
}
inline int __uni_sync(unsigned mask, int predicate, runner_cpu::Site site = {}) {
  const auto found = runner_cpu::match(mask, predicate != 0, predicate != 0, site);
  return found.equal == found.peers;
}

template <class T>
inline unsigned __match_any_sync(unsigned mask, T value, runner_cpu::Site site = {}) {
  const auto bits = runner_cpu::bits_as<uint64_t>(value);
  return runner_cpu::match(mask, bits, bits, site).equal;
}
template <class T>
inline unsigned __match_all_sync(unsigned mask, T value, int* same, runner_cpu::Site site = {}) {
  const auto bits = runner_cpu::bits_as<uint64_t>(value);
  const auto found = runner_cpu::match(mask, bits, bits, site);
  *same = found.equal == found.peers;
  return *same ? mask : 0;
}

#define __RUNNER_REDUCE(name, start, combined)                                                \
  template <class T>                                                                          \
  inline auto name(unsigned mask, T value, runner_cpu::Site site = {}) {                      \
    using Word = decltype(+value);                                                            \
    static_assert(std::is_integral<Word>::value && sizeof(Word) == 4, #name " takes an int"); \
    return runner_cpu::fold<Word>(mask, value, start, site,                                   \
                                  [](Word a, Word b) { return Word(combined); });             \
  }
__RUNNER_REDUCE(__reduce_add_sync, 0, unsigned(a) + unsigned(b))
__RUNNER_REDUCE(__reduce_min_sync, value, a < b ? a : b)
__RUNNER_REDUCE(__reduce_max_sync, value, a < b ? b : a)
__RUNNER_REDUCE(__reduce_and_sync, value, a& b)
__RUNNER_REDUCE(__reduce_or_sync, 0, a | b)
__RUNNER_REDUCE(__reduce_xor_sync, 0, a ^ b)
