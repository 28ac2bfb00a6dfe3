// Switches between stacks: by hand on x86-64, where ucontext is ten times slower.
#pragma once
#include <ucontext.h>

#include "runner_cpu/abi.h"

#define RUNNER_EXPORT extern "C" __attribute__((visibility("default")))

#if defined(__x86_64__) && !defined(RUNNER_UCONTEXT)
#define RUNNER_OWN_SWITCH
#endif

namespace runner_cpu {

struct Stack {
  char *bottom, *top;
};

inline void prepare(ucontext_t& context, Stack stack, void (*body)()) {
  getcontext(&context);
  context.uc_stack = {stack.bottom, 0, size_t(stack.top - stack.bottom)};
  context.uc_link = nullptr;
  makecontext(&context, body, 0);
}

#ifdef RUNNER_OWN_SWITCH
using Registers = void**;  // the stack pointer, under which the rest are pushed

inline void prepare(Registers& registers, Stack stack, void (*body)()) {
  constexpr int SAVED = 6;
  registers = reinterpret_cast<void**>(stack.top) - (SAVED + 2);
  registers[SAVED] = reinterpret_cast<void*>(body);
}
#else
using Registers = ucontext_t;
#endif

struct Context {
  Registers registers;
  const Meeting* meeting;  // what its wait returns
};

struct Handover {
  Context *from, *to;
};

extern "C" __attribute__((used, visibility("hidden"))) Handover runner_cpu_reschedule(
    Wait kind, unsigned thread, unsigned mask, uint64_t value, const char* file, int line);

#ifdef RUNNER_OWN_SWITCH
// It ends in a jump: a return would be mispredicted whenever the next fiber waited elsewhere.
asm(R"(
  .pushsection .text
  .globl runner_cpu_wait
  .type runner_cpu_wait, @function
  .p2align 4
runner_cpu_wait:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  push %rax
  call runner_cpu_reschedule
  pop %rcx
  mov %rsp, (%rax)
  mov (%rdx), %rsp
  mov 8(%rdx), %rax
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rcx
  jmp *%rcx
  .popsection
)");
#else
RUNNER_EXPORT const Meeting* runner_cpu_wait(Wait kind, unsigned thread, unsigned mask,
                                             uint64_t value, const char* file, int line) noexcept {
  const Handover handover = runner_cpu_reschedule(kind, thread, mask, value, file, line);
  if (handover.from != handover.to) swapcontext(&handover.from->registers, &handover.to->registers);
  return handover.from->meeting;
}
#endif

}  // namespace runner_cpu
