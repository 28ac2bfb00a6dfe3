// Checks each access of a sanitized kernel: against the arrays' bounds, and for races in shared
// memory. Two accesses race unless a barrier, or a chain of warp intrinsics, lies between them.
#pragma once
#include <stdlib.h>

#include "faults.h"

namespace runner_cpu {

struct Touch {
  uint64_t phase;
  uintptr_t pc;
  uint32_t time;  // on the clock of the thread's warp
  uint16_t thread;
  Access kind;
};

// Of a byte's readers two are kept, as far apart as can be: no writer is in step with both.
struct History {
  Touch write, reads[2];
};

// Threads that store the same value do not race, which shows only once the store has been made.
struct Overwrite {
  uintptr_t offset, size;
  unsigned char before[16];
  Touch touch, earlier;
};

struct Shadow {
  uint64_t phase;  // counts barriers and blocks, so that nothing need be cleared
  uint32_t clocks[MAX_WARPS];
  uint32_t known[MAX_THREADS][WARP_SIZE];  // a thread comes after what a lane did before this time
  uint64_t wrote_in[MAX_THREADS];          // the phase of each thread's last store
  Overwrite overwrite;
  History bytes[];
};

inline bool open_shadow(Core& core) {
  uintptr_t size = 0;
  for (unsigned i = 0; i < core.launch->shared_count; ++i) size += core.launch->shared[i].size;
  free(core.shadow);
  core.shadow = static_cast<Shadow*>(calloc(1, sizeof(Shadow) + size * sizeof(History)));
  return core.shadow;
}

inline const char* verb_of(Access kind) {
  if (kind == Access::atomic) return "updates";
  return kind == Access::read || kind == Access::volatile_read ? "reads" : "writes";
}

[[noreturn]] inline void report_race(Core& core, uintptr_t offset, Touch touch, Touch earlier) {
  Finding& finding = open_finding(core, Fault::race);
  finding.address = offset;
  finding.thread = touch.thread, finding.other_thread = earlier.thread;
  finding.pc = touch.pc, finding.other_pc = earlier.pc;
  snprintf(finding.text, sizeof finding.text, "%s %s", verb_of(touch.kind), verb_of(earlier.kind));
  escape(core);
}

inline void judge_overwrite(Core& core) {
  Overwrite& pending = core.shadow->overwrite;
  if (pending.size && memcmp(storage_of(core) + pending.offset, pending.before, pending.size))
    report_race(core, pending.offset, pending.touch, pending.earlier);
  pending.size = 0;
}

inline bool is_volatile(Access kind) {
  return kind == Access::volatile_read || kind == Access::volatile_write;
}

inline bool races(const Shadow& shadow, const Touch& touch, const Touch& earlier) {
  if (earlier.phase != touch.phase || earlier.thread == touch.thread) return false;
  const auto plain = [](Access kind) { return kind == Access::read || kind == Access::write; };
  if (!plain(touch.kind) && !plain(earlier.kind)) return false;
  if (earlier.thread / WARP_SIZE != touch.thread / WARP_SIZE) return true;
  return !is_volatile(touch.kind) && !is_volatile(earlier.kind) &&
         earlier.time >= shadow.known[touch.thread][earlier.thread % WARP_SIZE];
}

inline void note_read(Core& core, History& history, uintptr_t offset, const Touch& touch) {
  if (races(*core.shadow, touch, history.write)) report_race(core, offset, touch, history.write);
  history.reads[history.reads[0].phase == touch.phase && history.reads[0].thread != touch.thread] =
      touch;
}

inline void note_write(Core& core, History& history, Region access, const Touch& touch) {
  for (const Touch& read : history.reads)
    if (races(*core.shadow, touch, read)) report_race(core, access.start, touch, read);
  Overwrite& pending = core.shadow->overwrite;
  if (!pending.size && races(*core.shadow, touch, history.write)) {
    if (touch.kind == Access::atomic || history.write.kind == Access::atomic)
      report_race(core, access.start, touch, history.write);
    const uintptr_t size =
        access.size < sizeof pending.before ? access.size : sizeof pending.before;
    pending = {access.start, size, {}, touch, history.write};
    memcpy(pending.before, storage_of(core) + access.start, size);
  }
  history.write = touch;
}

// False if the access lies in none of the shared arrays.
inline bool note_shared(Core& core, Region access, bool writes, const Touch& touch) {
  History* history = core.shadow->bytes;
  for (unsigned i = 0; i < core.launch->shared_count; ++i) {
    const Region& array = core.launch->shared[i];
    const uintptr_t first = access.start - array.start;
    if (first < array.size && first + access.size <= array.size) {
      if (writes) judge_overwrite(core);
      for (uintptr_t byte = first; byte < first + access.size; ++byte)
        writes ? note_write(core, history[byte], access, touch)
               : note_read(core, history[byte], access.start, touch);
      return true;
    }
    history += array.size;
  }
  return false;
}

// Guard pages catch the rest; this finds what falls in the page of an array's first or last byte.
inline bool just_outside_an_array(const Launch& launch, uintptr_t address, uintptr_t size) {
  for (unsigned i = 0; i < launch.array_count; ++i) {
    const Region& array = launch.arrays[i];
    if (address - (array.start - GUARD_BYTES) < array.size + 2 * GUARD_BYTES)
      return address < array.start || address + size > array.start + array.size;
  }
  return false;
}

RUNNER_EXPORT void runner_cpu_access(Access kind, uintptr_t address, uintptr_t size,
                                     void* caller) noexcept {
  if (!running)  // the constructor of a global variable, as the module is loaded
    return;
  Core& core = *running;
  const uintptr_t offset = address - arena_of(core), pc = uintptr_t(caller) - 1;
  const bool shared = offset < SHARED_ZONE_BYTES;
  if (!size || offset - TLS_OFFSET < BUILTIN_BYTES || (!shared && offset < ARENA_BYTES)) return;
  Shadow& shadow = *core.shadow;
  const bool writes = kind != Access::read && kind != Access::volatile_read;
  if (writes) shadow.wrote_in[core.thread] = shadow.phase;
  const Touch touch = {shadow.phase, pc, shadow.clocks[core.warp], uint16_t(core.thread), kind};
  if (shared ? note_shared(core, {offset - TLS_OFFSET, size}, writes, touch)
             : !just_outside_an_array(*core.launch, address, size))
    return;
  open_bad_access(core, writes ? Fault::write : Fault::read, address).pc = pc;
  escape(core);
}

inline void note_meeting(Core& core, unsigned lanes) {
  Shadow& shadow = *core.shadow;
  auto* known = shadow.known + core.warp * WARP_SIZE;
  const uint32_t now = ++shadow.clocks[core.warp];
  uint32_t joined[WARP_SIZE] = {};
  for (unsigned rest = lanes; rest; rest &= rest - 1)
    for (unsigned other = 0; other < WARP_SIZE; ++other) {
      const uint32_t time = lanes >> other & 1 ? now : known[__builtin_ctz(rest)][other];
      joined[other] = time > joined[other] ? time : joined[other];
    }
  for (unsigned rest = lanes; rest; rest &= rest - 1)
    memcpy(known[__builtin_ctz(rest)], joined, sizeof joined);
}

// A thread may leave before a barrier, as in `if (i >= n) return;`. One that stored something on
// its way out went round the barrier instead.
inline void note_barrier(Core& core) {
  const auto waits = [&](unsigned t) {
    return core.warps[t / WARP_SIZE].live >> t % WARP_SIZE & 1;
  };
  unsigned first = 0;
  while (!waits(first)) ++first;
  const Fiber& model = core.fibers[first];
  for (unsigned thread = 0; thread < core.shape->threads; ++thread) {
    const Fiber& fiber = core.fibers[thread];
    if (waits(thread) ? fiber.line == model.line && !strcmp(fiber.file, model.file)
                      : core.shadow->wrote_in[thread] != core.shadow->phase)
      continue;
    open_finding(core, Fault::divergence).other_thread = thread;
    blame_waiting(core, first);
    if (waits(thread)) blame_other_waiting(core, thread);
    escape(core);
  }
  ++core.shadow->phase;
}

}  // namespace runner_cpu
