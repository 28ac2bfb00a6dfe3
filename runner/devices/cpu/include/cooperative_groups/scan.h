// Prefix sums over a group of lanes.
#pragma once
#include "reduce.h"

namespace cooperative_groups {

template <class T, class Operation = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Operation operation = {}, Site site = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const T earlier = group.shfl_up(value, step, site);
    if (group.thread_rank() >= step) value = operation(earlier, value);
  }
  return value;
}

template <class T, class Operation = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Operation operation = {}, Site site = {}) {
  const T earlier = group.shfl_up(inclusive_scan(group, value, operation, site), 1, site);
  return group.thread_rank() ? earlier : T{};
}

}  // namespace cooperative_groups
