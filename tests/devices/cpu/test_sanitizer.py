import numpy as np
import pytest

from runner.records.errors import CrashedError, WrongError

SOURCE = """\
__shared__ float tile[64], next[64];

#define t threadIdx.x
#define KERNEL(name) __global__ void name(float* data)
KERNEL(no_first) { tile[t] = data[t];
  data[t] = tile[t ^ 32]; }
KERNEL(no_second) { tile[t] = data[t]; __syncthreads(); data[t] = tile[63 - t];
  tile[t] = 0; __syncthreads(); data[t] += tile[1]; }
KERNEL(in_warp) { tile[t] = data[t]; data[t] = tile[t ^ 1]; }
KERNEL(both_write) { tile[0] = t; __syncthreads(); data[t] = tile[0]; }
KERNEL(two_barriers) { if (t < 32) __syncthreads();
  else __syncthreads(); }
KERNEL(skips_barrier) { if (t < 16) __syncthreads(); data[t] = 1; }
KERNEL(overrun) { tile[t + 1] = next[t] = 1; __syncthreads(); data[t] = tile[t] + next[t]; }
KERNEL(dynamic) { extern __shared__ float rest[]; data[t] = rest[t]; }
KERNEL(misaligned) { float4 v = *(float4*)(data + 1); data[0] = v.x; }
KERNEL(just_past) { data[0] = data[65]; }
KERNEL(just_before) { data[0] = data[-1]; }
KERNEL(right) {
  __shared__ int count, flag;
  if (t >= 48) return;
  if (t == 0) count = 0;
  tile[t] = t, flag = 1;
  __syncwarp();
  float other = tile[t ^ 1];
  __syncthreads();
  atomicAdd(&count, flag);
  tile[t] = other;
  __syncthreads();
  if (blockIdx.x) data[t] = tile[47 - t] + count;
}
"""
FINDINGS = {
    "no_first": (WrongError, r"race in no_first at kernel.cu:[56].*shared 'tile'.*kernel.cu:[56]"),
    "no_second": (WrongError, r"kernel.cu:[78].*(writes.*reads|reads.*writes) at kernel.cu:[78]"),
    "in_warp": (WrongError, "no __syncwarp or __syncthreads between"),
    "both_write": (WrongError, r"it writes byte 0 of shared 'tile', which thread \(0, 0, 0\) wr"),
    "two_barriers": (WrongError, r"divergent barrier.*kernel.cu:11.*another at kernel.cu:12"),
    "skips_barrier": (WrongError, r"kernel.cu:13.*thread \(16, 0, 0\) went round it"),
    "overrun": (CrashedError, r"write just past the end of shared 'tile'.*cu:14.*thread \(63,"),
    "dynamic": (CrashedError, r"read just past the end of dynamic shared memory \(64 bytes\)"),
    "misaligned": (CrashedError, r"misaligned access at byte 4 of 'data'.*cu:16.*multiple of 16"),
    "just_past": (CrashedError, r"read just past the end of 'data'.*kernel.cu:17"),
    "just_before": (CrashedError, r"read 4 bytes before the start of 'data'"),
}


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, *FINDINGS, "right", sanitize=True)


@pytest.mark.parametrize("kernel", FINDINGS)
def test_a_finding_names_its_line(program, kernel):
    error, pattern = FINDINGS[kernel]
    with pytest.raises(error, match=pattern):
        program.run(kernel, 1, 64, shared_bytes=64, data=np.zeros(65, np.float32))


def test_early_exits_syncwarp_atomics_and_equal_stores_are_no_findings(program):
    data = np.zeros(48, np.float32)
    program.run("right", 2, 64, launches=2, data=data)
    assert (data == ((47 - np.arange(48)) ^ 1) + 48).all()
