import pytest

QUICK = ("timing.min_samples=1", "timing.noise=9")
ARRAYS = """
arrays:
  x: {dtype: float32, shape: [64], fill: {integers: [1, 9]}}
  out: {dtype: float32, shape: [64], role: out}
reference: k.py:reference
source: k.cu
"""


@pytest.fixture
def run(sweep, write, device):
    def run_kernel(source, keys, reference, *overrides):
        write("k.cu", source)
        write("k.py", f"def reference{reference}")
        return sweep(write("k.yaml", ARRAYS + keys), *QUICK, f"device={device}", *overrides)

    return run_kernel


def test_defines_win_over_the_files_own_and_reach_pragmas(run):
    source = """
        #define TIMES 1
        __global__ void repeat(const float* x, float* out) {
          float sum = 0;
        #pragma unroll TIMES
          for (int i = 0; i < TIMES; i++) sum += x[threadIdx.x];
          out[threadIdx.x] = sum;
        }
    """
    keys = """
time: 1
defines: {TIMES: time}
launches: [{kernel: repeat, grid: 1, block: 64, args: [x, out]}]
"""
    runs = run(source, keys, "(x, time): return time * x", "time=2,3")

    assert [(run.status, run.params["time"]) for run in runs] == [("ok", 2), ("ok", 3)]


def test_scalars_take_the_declared_types_and_constants_are_filled(run):
    source = """
        namespace lab { __constant__ float table[64]; }
        template <class T> __global__ void mix(char a, double b, short c, T* out, bool d,
                                               unsigned long long e, const int* none, float f) {
          out[threadIdx.x] = lab::table[threadIdx.x] + a + b + c + d + (e >> 40) + !none + f;
        }
    """
    keys = """
a: -3
constants: {"lab::table": x}
launches:
  - {kernel: mix<float>, grid: 1, block: 64, args: [a, 0.5, -300, out, true, 5 << 40, null, 2]}
"""
    fits, too_large = run(source, keys, "(x): return x - 293.5", "a=-3,128")

    assert fits.status == "ok", fits.message
    assert too_large.status == "compile_error"
    assert "argument 1 of mix<float> is declared int8, but args gives it 128" in too_large.message


def test_dynamic_shared_memory_goes_past_48_kib_up_to_the_devices_limit(run):
    source = """
        __global__ void far(const float* x, float* out, int floats) {
          extern __shared__ float room[];
          room[floats - 1 - threadIdx.x] = x[threadIdx.x];
          out[threadIdx.x] = room[floats - 1 - threadIdx.x];
        }
    """
    keys = """
kib: 1
launches: [{kernel: far, grid: 1, block: 64, shared_bytes: kib * 1024, args: [x, out, kib * 256]}]
"""
    runs = run(source, keys, "(x): return x", "kib=60,1000")

    assert [run.status for run in runs] == ["ok", "skipped"]
    assert runs[0].shared_bytes == 60 * 1024
    assert "1,024,000 bytes of shared memory" in runs[1].message


def test_the_cpu_device_exposes_a_missing_barrier_without_shared_memory(sweep, write):
    source = """
        __global__ void relay(const float* x, float* box, float* out, int writer) {
          for (int i = 0; i < 64; i++) if (threadIdx.x == writer) box[i] = x[i];
          for (int i = 0; i < 64; i++) if (threadIdx.x == 63 - writer) out[i] = box[i];
        }
    """
    keys = """
writer: 0
launches: [{kernel: relay, grid: 1, block: 64, args: [x, box, out, writer]}]
"""
    write("k.cu", source)
    write("k.py", "def reference(x): return x")
    box = "arrays:\n  box: {dtype: float32, shape: [64], role: scratch}"

    runs = sweep(
        write("k.yaml", ARRAYS.replace("arrays:", box) + keys), "writer=0,63", "device=cpu"
    )

    assert [run.status for run in runs] == ["wrong", "wrong"]
