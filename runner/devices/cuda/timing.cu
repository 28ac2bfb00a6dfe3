// Keeps a stream waiting until the host has queued all that is to be timed, so that the host's
// launch latency stays out of the time. It gives up after limit_ns and says so.
// flags: host memory; [0] is the latest ticket released, [1] is set on giving up.
extern "C" __global__ void gate(volatile unsigned long long* flags, unsigned long long ticket,
                                unsigned long long limit_ns) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  while (flags[0] < ticket) {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    if (now - start > limit_ns) {
      flags[1] = 1;
      return;
    }
  }
}

// The pause between two of these is the time that the GPU takes to set a kernel up.
extern "C" __global__ void empty() {}

// Reading the flush's zeros sends its writes to memory, so that the timed kernel need not.
extern "C" __global__ void read_back(int4* zeros) {
  int4* mine = zeros + blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  const int4 found = *mine;
  if (found.x | found.y | found.z | found.w) mine->x = 0;  // never, but it keeps the load
}
