"""`host` steps: how a function is named and given its arguments, and what its faults cost."""

import re
import textwrap

import pytest

from runner.devices.cpu.host_compiler import host_compiler

SCALE = """
#include <cstdio>
#include <cstdlib>
template <class T> __global__ void scale(const T* x, T* y, int n, T factor) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = factor * x[i];
}
#define SCALE(x, y, n, factor) scale<<<((n) + 63) / 64, 64>>>(x, y, n, factor)
"""
PROBLEM = """
n: 1000
arrays:
  x: {dtype: float32, shape: [n], fill: normal}
  y: {dtype: float32, shape: [n], role: out}
reference: ref.py:reference
timing: {min_samples: 2, seconds: 0.01}
"""


@pytest.fixture
def launch(write, sweep, device):
    """Sweeps an experiment whose right answer is y = 3x."""

    def run(code, experiment, *overrides):
        write("k.cu", SCALE + textwrap.dedent(code))
        write("ref.py", "def reference(x):\n    return 3 * x\n")
        write("e.yaml", PROBLEM + "source: k.cu\n" + textwrap.dedent(experiment))
        return sweep("e.yaml", f"device={device}", *overrides)

    return run


def statuses(results):
    return [result.status for result in results]


def each_in_turn(*steps):
    """An experiment in which `which` chooses one step. They share a library."""
    lines = [f"  - {{when: which == {n}, {step}}}" for n, step in enumerate(steps)]
    return "\n".join(["which: 0", "launches:", *lines]), f"which=range({len(steps)})"


def in_a_row(*calls):
    """An experiment in which each call makes its own 100 elements of y."""
    lines = [
        f"  - {{host: '{name}', args: [{args.format(x=f'x + {at}', y=f'y + {at}')}]}}"
        for at, (name, args) in zip(range(0, 100 * len(calls), 100), calls, strict=True)
    ]
    return "\n".join(["launches:", *lines]), f"n={100 * len(calls)}"


def test_a_function_is_called_as_its_author_would_call_it(launch):
    code = """
    static void hidden(const float* x, float* y, size_t n) { SCALE(x, y, n, 3.f); }
    namespace lab { namespace {
    void inner(const float* __restrict__ x, float* __restrict__ y, int n, float factor = 3) {
      SCALE(x, y, n, factor);
    }
    } }
    using lab::inner;
    template <int FACTOR> void fixed(float* x, float* y, int n) { SCALE(x, y, n, 1.f * FACTOR); }
    template <class T> void deduced(T factor, const T* x, T* y, int n) { SCALE(x, y, n, factor); }
    void twin(const double* x, double* y, int n) { exit(9); }
    void twin(const float* x, float* y, int n) { SCALE(x, y, n, 3.f); }
    enum class Mode { copy, triple };
    void wide(const float4* x, void* y, Mode mode) {
      SCALE((const float*)x, (float*)y, 100, mode == Mode::triple ? 3.f : 1.f);
    }
    void wide() { exit(9); }
    class Layer {
     public:
      void forward(float* y, const float* x, const int n);
      float factor = 3;
    };
    __host__ void Layer::forward(float* y, const float* x, const int n) { SCALE(x, y, n, factor); }
    extern "C" cudaError_t queued(float* x, float* y, float* bias, bool on, cudaStream_t stream) {
      if (on && !bias) scale<float><<<2, 64, 0, stream>>>(x, y, 100, 3);
      return cudaGetLastError();
    }
    struct Rows { const float* from; float* to; int n; float2 parts; int steps[2]; };
    void gathered(const Rows& rows) {
      SCALE(rows.from, rows.to, rows.n, rows.parts.x + rows.parts.y * rows.steps[1]);
    }
    int main() { exit(9); }
    """
    [result] = launch(
        code,
        *in_a_row(
            ("hidden", "{x}, {y}, 100"),
            ("lab::inner", "{x}, {y}, 100"),
            ("inner", "{x}, {y}, 100, 3"),
            ("fixed<3>", "{x}, {y}, 100"),
            ("deduced", "3.0000001, {x}, {y}, 100"),
            ("twin", "{x}, {y}, 100"),
            ("wide", "{x}, {y}, 1"),
            ("Layer::forward", "{y}, {x}, 100"),
            ("queued", "{x}, {y}, null, true, stream"),
            ("gathered", "[{x}, {y}, 100, [2, 0.5], [0, 2]]"),
            ("gathered", "{{n: 100, to: {y}, from: {x}, parts: {{y: 0.5}}, steps: [0, 6]}}"),
        ),
    )
    assert result.status == "ok", result.message


def test_a_launch_is_found_however_it_is_spelt(launch):
    code = r"""
    #define NAMED(type) scale<type>
    #define FIRST(x, y) scale<<<2, 64>>>(x, y, 100, 3.f)
    #define SECOND(x, y) ::scale<float> \
      <<<2, 64>>>(x, y, 100, 3)
    #define WRAPPED(...) [&] { __VA_ARGS__; }()
    template <bool> struct Table { static constexpr auto kernel = scale<float>; };
    template <class T> constexpr int bytes = sizeof(T);
    void run(const float* x, float* y, int n) {
      const auto pointer = scale<float>;
      FIRST(x, y), SECOND(x + 100, y + 100);  // not scale<<<1, 1>>>(x)
      if (n) NAMED(float)<<<dim3(2), 64>>>(x + 200, y + 200, 100, 3);
      if (n) (*pointer)<<<{2, 1, 1}, 64, bytes<float> >>>(x + 300, y + 300, 100, 3);
      if (!n) return;
      else (n > 1 ? pointer : nullptr)<<<2, 64>>>(x + 400, y + 400, 100, 3);
      Table<(2 > 1)>::kernel<<<128 >> 6, 1 << 6>>>(x + 500, y + 500, 100, 3);
      int at = 500;
      WRAPPED(at += 100, pointer<<<2, 64>>>(x + at, y + at, n++ - 600, 3));
    }
    """
    [result] = launch(code, "launches: [{host: run, args: [x, y, n]}]", "n=700")
    assert result.status == "ok", result.message


def test_defines_are_swept_and_each_launched_kernel_is_described(launch, device):
    code = """
    template <int BLOCK> __global__ void staged(const float* x, float* y, int n) {
      __shared__ float tile[BLOCK];
      int i = blockIdx.x * BLOCK + threadIdx.x;
      tile[BLOCK - 1 - threadIdx.x] = i < n ? x[i] : 0;
      __syncthreads();
      if (i < n) y[i] = FACTOR * tile[BLOCK - 1 - threadIdx.x];
    }
    template <int BLOCK> void run(const float* x, float* y, int n) {
      if (n < 0) staged<1024><<<1, 1024>>>(x, y, n);
      staged<BLOCK><<<(n + BLOCK - 1) / BLOCK, BLOCK, 16>>>(x, y, n);
    }
    """
    experiment = """
    block: 64
    factor: 3
    defines: {FACTOR: factor}
    launches: [{host: run<block>, args: [x, y, n]}]
    """
    results = {
        (r.params["block"], r.params["factor"]): r
        for r in launch(code, experiment, "block=64,128", "factor=3,2")
    }
    assert [results[64, 3].status, results[128, 3].status] == ["ok", "ok"]
    assert [results[64, 2].status, results[128, 2].status] == ["wrong", "wrong"]
    assert [results[block, 3].shared_bytes for block in (64, 128)] == [256 + 16, 512 + 16]
    if device == "cuda":
        assert results[64, 3].registers > 0
        assert (results[64, 3].spill_bytes, results[64, 3].occupancy) == (0, 1)


def test_each_fault_of_a_launcher_costs_one_row(launch):
    code = """
    #include <stdexcept>
    #include <unistd.h>
    cudaError_t run(const float* x, float* y, int n, int fault) {
      if (fault == 1) { fprintf(stderr, "no such tile\\n"); exit(0); }
      if (fault == 2) scale<<<1, 2048>>>(x, y, n, 3.f);
      if (fault == 3) throw std::invalid_argument("unknown kernel number");
      if (fault == 4) return cudaErrorInvalidValue;
      if (fault == 5) sleep(100);
      SCALE(x, y, n + (fault == 6), 3.f);
      return cudaSuccess;
    }
    """
    experiment = "fault: 0\ntimeout: 2\nlaunches: [{host: run, args: [x, y, n, fault]}]"
    results = launch(code, experiment, "fault=1,2,3,4,5,6,0")
    assert statuses(results) == [*["crashed"] * 4, "timeout", "wrong", "ok"]
    exited, left, threw, returned, _, strayed, _ = (result.message for result in results)
    assert exited.startswith("run called exit(0)")
    assert "no such tile" in exited
    assert left.startswith("run left a CUDA error: invalid")
    assert threw.startswith("run threw: unknown kernel number")
    assert "cudaErrorInvalidValue" in returned
    assert "past the end of 'y'" in strayed


def test_static_state_never_reaches_the_next_job(launch):
    code = """
    template <class T> struct Kept { static inline int n = 0; };
    inline const float*& first_input() { static const float* x; return x; }
    __device__ int calls_with_other_sizes;
    __global__ void note(int n) { calls_with_other_sizes |= n; }
    void run(const float* x, float* y, int n) {
      if (!Kept<float>::n) Kept<float>::n = n;
      if (!first_input()) first_input() = x;
      int sizes;
      note<<<1, 1>>>(n);
      cudaMemcpyFromSymbol(&sizes, calls_with_other_sizes, sizeof sizes);
      if (sizes == n) SCALE(first_input(), y, Kept<float>::n, 3.f);
    }
    """
    results = launch(code, "launches: [{host: run, args: [x, y, n]}]", "n=64,128,4096")
    assert statuses(results) == ["ok"] * 3


def test_memory_that_a_launcher_keeps_is_freed_after_its_job(launch):
    code = """
    void run(const float* x, float* y, int n) {
      static void* kept;
      size_t free, total;
      cudaMemGetInfo(&free, &total);
      if (!kept && cudaMalloc(&kept, total / 50)) exit(1);
      SCALE(x, y, n, 3.f);
    }
    """
    results = launch(code, "launches: [{host: run, args: [x, y, n]}]", "n=range(2,56)")
    assert set(statuses(results)) == {"ok"}


def test_arguments_that_do_not_fit_are_named(launch):
    code = "void run(const float* x, float* y, unsigned char n) { SCALE(x, y, n, 3.f); }"
    experiment, sweep = each_in_turn(
        "host: run, args: [x, y, 2.5]",
        "host: run, args: [x, y, 70000]",
        "host: run, args: [x, 5, n]",
        "host: run, args: [counts, y, n]",
        "host: run, args: [x, y]",
        "host: rnu, args: [x, y, n]",
    )
    counts = "+arrays.counts={dtype:int32,shape:[n],role:scratch}"
    results = launch(code, experiment, sweep, counts)
    assert set(statuses(results)) == {"compile_error"}
    messages = [result.message for result in results]
    assert messages[0] == "run takes unsigned char where args gives it 2.5"
    assert messages[1] == "run takes unsigned char where args gives it 70000"
    assert messages[2] == "run takes float* where args gives it 5"
    assert messages[3] == "run takes const float* where args gives it the int32 array 'counts'"
    assert messages[4].startswith("args do not fit run: too few arguments")
    assert "k.cu has no function 'rnu'" in messages[5]


def test_several_sources_are_compiled_apart(launch, write):
    write("api.h", "struct Size { int n; };\nvoid triple(const float*, float*, Size);\n")
    write(
        "host/wrapper.cpp",
        """
        #include "../api.h"
        static int rounded(int n) { return n; }
        void forward(const float* x, float* y, int n) { triple(x, y, {rounded(n)}); }
        """,
    )
    code = """
    #include "api.h"
    static float rounded(float factor) { return int(factor); }
    void triple(const float* x, float* y, Size size) { SCALE(x, y, size.n, rounded(3.5f)); }
    """
    results = launch(
        code,
        *each_in_turn(
            "host: forward, args: [x, y, n], source: [k.cu, host/wrapper.cpp]",
            "host: forward, args: [x, y, n], source: host/wrapper.cpp",
        ),
    )
    assert statuses(results) == ["ok", "compile_error"]
    assert "triple(float const*, float*, Size). Add its file to source" in results[1].message


def test_a_source_may_hold_nothing_but_a_constant(launch, write):
    write("api.h", "extern const float ones[];\nstruct Unit { static const float one; };\n")
    write("table.cpp", '#include "api.h"\nconst float ones[] = {0, 1};\n')
    write("member.cpp", '#include "api.h"\nconst float Unit::one = 1;\n')
    write("alone.cpp", "extern const float last{1};\n")
    code = """
    #include "api.h"
    extern const float last;
    void run(const float* x, float* y, int n) { SCALE(x, y, n, ones[1] + Unit::one + last); }
    """
    step = "{host: run, args: [x, y, n], source: [k.cu, table.cpp, member.cpp, alone.cpp]}"
    assert statuses(launch(code, f"launches: [{step}]")) == ["ok"]


def test_a_cpp_file_may_define_what_only_cuda_files_are_given(launch, write):
    write(
        "factor.cpp",
        """
        static unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
        inline int max(int a, int b) { return a > b ? a : b; }
        static float min(float a, float b) { return a < b ? a : b; }
        float factor() { return min(9.f, max(umin(3, 4), 2)); }
        """,
    )
    code = """
    float factor();
    void run(const float* x, float* y, int n) { SCALE(x, y, min(n, 5000), factor()); }
    """
    step = "{host: run, args: [x, y, n], source: [k.cu, factor.cpp]}"
    assert statuses(launch(code, f"launches: [{step}]")) == ["ok"]


def test_the_device_answers_a_search_for_the_fastest_usable_one(launch):
    code = """
    void run(const float* x, float* y, int n) {
      int mode = -1, kilohertz = 0;
      cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, 0);
      cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0);
      if (mode >= 0 && mode != cudaComputeModeProhibited && kilohertz > 0) SCALE(x, y, n, 3.f);
    }
    """
    assert statuses(launch(code, "launches: [{host: run, args: [x, y, n]}]")) == ["ok"]


def test_too_much_static_shared_memory_is_skipped(launch):
    code = """
    __global__ void hoard(float* y) {
      __shared__ float all[20000];
      all[threadIdx.x] = y[0];
      __syncthreads();
      y[1] = all[int(y[2])];
    }
    void run(float* y) { hoard<<<1, 32>>>(y); }
    """
    [result] = launch(code, "launches: [{host: run, args: [y]}]")
    assert result.status == "skipped"
    assert "80,000 bytes of static shared memory" in result.message


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_the_devices_limits_are_put_back_after_a_job(launch):
    code = """
    void run(const float* x, float* y, int n) {
      static size_t before = 0;
      if (!before) cudaDeviceGetLimit(&before, cudaLimitStackSize);
      cudaDeviceSetLimit(cudaLimitStackSize, 2048);
      if (before != 2048) SCALE(x, y, n, 3.f);
    }
    """
    results = launch(code, "launches: [{host: run, args: [x, y, n]}]", "n=64,128")
    assert statuses(results) == ["ok", "ok"]


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_only_the_device_clock_can_time_every_launcher(launch):
    code = """
    __global__ void linger() { for (long long start = clock64(); clock64() - start < 400000;); }
    void run(const float* x, float* y, int n, int habit) {
      static cudaStream_t own;
      if (!own) cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
      linger<<<1, 1, 0, habit == 2 ? own : 0>>>();
      scale<<<(n + 63) / 64, 64, 0, habit == 2 ? own : 0>>>(x, y, n, 3.f);
      if (habit == 1) cudaDeviceSynchronize();
    }
    """
    experiment = "habit: 0\nlaunches: [{host: run, args: [x, y, n, habit]}]"
    plain, waits, escapes = launch(code, experiment, "habit=0,1,2")
    assert statuses([plain, waits, escapes]) == ["ok", "ok", "wrong"]
    assert "timing.clock=device" not in (plain.message or "")
    assert "host" in waits.message
    assert "timing.clock=device" in waits.message
    assert "timing.clock=device" in escapes.message
    results = launch(code, experiment, "habit=0,1,2", "timing.clock=device")
    assert [(r.status, r.timed) for r in results] == [("ok", "device")] * 3
    # The kernel counts 400,000 cycles, so no clock under 4 GHz could leave it out of these.
    assert all(result.median_ms > 0.1 for result in (plain, *results))


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_the_device_clock_counts_what_another_thread_queues_late(launch):
    code = """
    #include <thread>
    __global__ void linger() { for (long long start = clock64(); clock64() - start < 400000;); }
    void run(const float* x, float* y, int n) {
      static struct Kept { std::thread late; ~Kept() { late.join(); } } kept;
      if (kept.late.joinable()) kept.late.join();
      SCALE(x, y, n, 3.f);
      kept.late = std::thread([] { linger<<<1, 1>>>(); });
    }
    """
    [result] = launch(code, "launches: [{host: run, args: [x, y, n]}]", "timing.clock=device")
    assert result.status == "ok", result.message
    assert result.median_ms > 0.1


def test_runs_by_the_two_clocks_are_kept_apart(launch):
    code = "void run(const float* x, float* y, int n) { SCALE(x, y, n, 3.f); }"
    experiment = "launches: [{host: run, args: [x, y, n]}]"
    events, own = launch(code, experiment, "timing.clock=events,device")
    [default] = launch(code, experiment)
    assert [(r.status, r.timed) for r in (events, own)] == [("ok", "kernel"), ("ok", "device")]
    assert default.config_hash == events.config_hash != own.config_hash


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_nvidias_tools_see_a_launchers_kernels(launch, cli):
    code = "void run(const float* x, float* y, int n, int extra) { SCALE(x + extra, y, n, 3.f); }"
    experiment = "extra: 0\nlaunches: [{host: run, args: [x, y, n, extra]}]"
    [overrun] = launch(code, experiment, "extra=1", "sanitize=true")
    assert overrun.status == "crashed"
    assert "k.cu:6" in overrun.message
    [profiled] = launch(code, experiment, "profile=true")
    counters = cli("sql", "SELECT name FROM metrics WHERE value > 0").stdout
    assert "profile.instructions" in counters, profiled.message


def test_memory_from_malloc_does_not_start_as_zeros(launch):
    code = """
    __global__ void add(const float* x, float* y, int n) {
      if (threadIdx.x < n) y[threadIdx.x] += 3 * x[threadIdx.x];
    }
    void run(const float* x, float* y, int n, int cleared, bool in_order, cudaStream_t stream) {
      float* sum;
      in_order ? cudaMallocAsync(&sum, 4 * n, stream) : cudaMalloc(&sum, 4 * n);
      cudaMemsetAsync(sum, 0, cleared, stream);
      add<<<1, n, 0, stream>>>(x, sum, n);
      cudaMemcpyAsync(y, sum, 4 * n, cudaMemcpyDeviceToDevice, stream);
      in_order ? cudaFreeAsync(sum, stream) : cudaFree(sum);
    }
    """
    experiment = """
    cleared: 0
    in_order: false
    launches: [{host: run, args: [x, y, n, cleared, in_order, stream]}]
    """
    results = launch(code, experiment, "n=100", "cleared=400,100", "in_order=false,true")

    assert [(each.params["cleared"], each.status) for each in results] == [
        *[(400, "ok")] * 2,
        *[(100, "wrong")] * 2,
    ]
    assert all("y[25] is nan" in each.message for each in results[2:])
    assert "Memory from cudaMalloc starts as NaN" in results[-1].message


def test_on_the_cpu_no_zeros_follow_memory_from_malloc(launch, device):
    if device != "cpu":
        pytest.skip("only what was asked for can be poisoned on a GPU")
    code = """
    __global__ void add(const float* x, const float* pad, float* y, int at) {
      y[threadIdx.x] = 3 * x[threadIdx.x] + pad[at];
    }
    void run(const float* x, float* y, int n, int at) {
      float* pad;
      cudaMalloc(&pad, 4), cudaMemset(pad, 0, 4);
      add<<<1, n>>>(x, pad, y, at);
      cudaFree(pad);
    }
    """
    experiment = "at: 0\nlaunches: [{host: run, args: [x, y, n, at]}]"

    results = launch(code, experiment, "n=100", "at=0,1,3,4")

    assert [each.status for each in results] == ["ok", "wrong", "wrong", "crashed"]


def test_on_the_cpu_a_copy_or_fill_that_is_too_long_names_its_array(launch, device):
    if device != "cpu":
        pytest.skip("a GPU's runtime has its own errors")
    code = """
    void run(const float* x, float* y, int n, int way) {
      static float host[2000];
      char* own;
      cudaMalloc(&own, 4 * n);
      if (way == 0) cudaMemset(own, 0, 8 * n);
      if (way == 1) cudaMemcpy(own + 16, x, 4 * n, cudaMemcpyDeviceToDevice);
      if (way == 2) cudaMemcpy(host, own, 8 * n, cudaMemcpyDeviceToHost);
      if (way == 3) cudaMemset2D(own, 2 * n, 0, n, 3);
      if (way == 4) cudaMemset2D(own, 3 * n, 0, n, 2);
      SCALE(x, y, n, 3.f);
    }
    """
    experiment = "way: 0\nlaunches: [{host: run, args: [x, y, n, way]}]"

    *too_long, exact = launch(code, experiment, "way=range(5)")

    assert statuses([*too_long, exact]) == ["crashed"] * 4 + ["ok"]
    assert [each.message.partition(" of 'cudaMalloc at k.cu:")[0] for each in too_long] == [
        "cudaMemset writes 8,000 bytes from byte 0",
        "cudaMemcpy writes 4,000 bytes from byte 16",
        "cudaMemcpy reads 8,000 bytes from byte 0",
        "cudaMemset writes 5,000 bytes from byte 0",
    ]
    assert all("which has 4,000" in each.message for each in too_long)


def test_a_symbol_is_a_variable_or_a_pointer_to_const_void(launch):
    code = """
    __constant__ float factor;
    __global__ void scale(const float* x, float* y) { y[threadIdx.x] = factor * x[threadIdx.x]; }
    void run(const float* x, float* y, int n, int way) {
      const float three = 3;
      const void* address = &factor;
      if (way == 0) cudaMemcpyToSymbol(factor, &three, 4);
      if (way == 1) cudaMemcpyToSymbol(address, &three, 4);
      if (way == 2) cudaMemcpyToSymbol(&factor, &three, 4);
      scale<<<1, n>>>(x, y);
    }
    """
    experiment = "way: 0\nlaunches: [{host: run, args: [x, y, n, way]}]"

    results = launch(code, experiment, "n=100", "way=0,1,2")

    assert [each.status == "ok" for each in results] == [True, True, False]


def test_on_the_cpu_shared_memory_that_was_not_asked_for_cannot_be_used(launch, device):
    if device != "cpu":
        pytest.skip("a GPU may forgive it")
    code = """
    __global__ void staged(const float* x, float* y) {
      extern __shared__ float stage[];
      stage[threadIdx.x] = 3 * x[threadIdx.x];
      __syncthreads();
      y[threadIdx.x] = stage[threadIdx.x];
    }
    void run(const float* x, float* y, int n, int bytes) { staged<<<1, n, bytes>>>(x, y); }
    """
    experiment = "size: 0\nlaunches: [{host: run, args: [x, y, n, size]}]"

    results = launch(code, experiment, "n=100", "size=400,100,0")

    assert [each.status for each in results] == ["ok", "crashed", "crashed"]
    assert "past the end of dynamic shared memory (100 bytes)" in results[1].message


def test_a_launcher_that_allocates_nothing_is_not_told_of_malloc(launch):
    code = """
    __global__ void shifted(const float* x, float* y) { y[threadIdx.x] = 3 * x[threadIdx.x + 1]; }
    void run(const float* x, float* y, int n) { shifted<<<1, n>>>(x, y); }
    """
    (result,) = launch(code, "launches: [{host: run, args: [x, y, n]}]", "n=1")

    assert "NaN also comes from reading unwritten memory, or outside an array" in result.message


@pytest.mark.parametrize("extreme", ["fmaxf(own[i], fabsf(x[i]))", "fminf(own[i], -fabsf(x[i]))"])
def test_an_extreme_cannot_start_from_memory_from_malloc(launch, extreme):
    """Neither NaN nor zero in that memory would show."""
    code = f"""
    __global__ void keep(const float* x, float* y, float* own) {{
      const int i = threadIdx.x;
      y[i] = 3 * copysignf({extreme}, x[i]);
    }}
    void run(const float* x, float* y, int n) {{
      float* own;
      cudaMalloc(&own, 4 * n);
      keep<<<1, n>>>(x, y, own);
      cudaFree(own);
    }}
    """

    (result,) = launch(code, "launches: [{host: run, args: [x, y, n]}]")

    assert result.status == "wrong"
    assert "with old numbers in the memory from cudaMalloc" in result.message


@pytest.mark.parametrize("extreme", ["fmaxf", "fminf", "nearer"])
def test_on_the_cpu_an_extreme_cannot_start_from_shared_memory(launch, device, extreme):
    if device != "cpu":
        pytest.skip("a GPU's shared memory holds what earlier kernels left")
    code = f"""
    __device__ float nearer(float a, float b) {{ return fabsf(a) < fabsf(b) ? a : b; }}
    __global__ void keep(const float* x, float* y) {{
      __shared__ float own[1000];
      y[threadIdx.x] = 3 * {extreme}(own[threadIdx.x], x[threadIdx.x]);
      own[threadIdx.x] = 0;
    }}
    """
    step = "launches: [{kernel: keep, grid: 1, block: n, args: [x, y]}]"

    (result,) = launch(code, step, "timing.min_samples=4")

    assert result.status == "wrong"
    assert "Shared memory starts with old numbers" in result.message


def test_on_the_cpu_a_sum_cannot_start_from_an_unset_local(launch, device):
    if device != "cpu" or not host_compiler().can_poison_locals:
        pytest.skip("the compiler chooses that value")
    code = """
    __global__ void sum(const float* x, float* y) {
      float total;
      for (int turn = 0; turn < 3; turn++) total += x[threadIdx.x];
      y[threadIdx.x] = total;
    }
    """

    (result,) = launch(code, "launches: [{kernel: sum, grid: 1, block: n, args: [x, y]}]")

    assert result.status == "wrong"
    assert re.match(r"y\[0\] is (nan|-1.69)", result.message)
