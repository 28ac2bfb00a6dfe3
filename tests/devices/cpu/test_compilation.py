import numpy as np
import pytest

from runner.devices.cpu.info import cpu_info
from runner.records.errors import CompileError, SkippedError


def test_an_error_points_at_the_users_file_and_line(build):
    header = "__device__ int twice(int x) {\n  return 2 * y;\n}\n"
    source = '#include "lib/twice.cuh"\n__global__ void k(int* p) { twice(1); __syncthread(); }'
    with pytest.raises(CompileError) as caught:
        build(source, "k", headers={"lib/twice.cuh": header})
    message = str(caught.value)
    assert message.startswith("lib/twice.cuh:2: error:")
    assert "kernel.cu:2: error:" in message
    assert "/tmp" not in message


def test_an_error_inside_an_intrinsic_points_at_its_call(build):
    with pytest.raises(CompileError, match=r"^kernel.cu:2: error.*at most 8 bytes") as caught:
        build("__global__ void k(float4* p) {\n *p = __shfl_sync(~0u, *p, 0); }", "k")
    assert len(str(caught.value).splitlines()) <= 3


def test_a_misspelt_kernel_is_told_which_exist(build):
    with pytest.raises(CompileError, match=r"no kernel 'saxpi'.*saxpy.*other"):
        build("__global__ void saxpy() {}\n__global__ void other() {}", "saxpi")


def test_a_function_without_a_body_is_named(build):
    with pytest.raises(CompileError, match=r"never defined: absent\(int\)"):
        build("__device__ int absent(int);\n__global__ void k(int* p) { *p = absent(1); }", "k")


def test_host_variables_that_a_macro_makes_need_no_library(build):
    source = """
    extern void* (*look_up)(const char*);
    #ifdef ELSEWHERE
    #define ENTRY(name) extern void* name
    #else
    #define ENTRY(name) void* name = look_up(#name)
    #endif
    ENTRY(draw);
    ENTRY(clear);
    __global__ void k(int* p) { *p = 7; }
    """
    build(source, "k").run("k", p=(p := np.zeros(1, np.int32)))
    assert p[0] == 7


def test_alignas_may_follow_a_memory_space(build):
    source = """
    __constant__ alignas(64) int table[2] = {5, 6};
    __global__ void k(int* p) {
      __shared__ char first[1];
      __shared__ alignas(
          alignof(float4) * 4) char second[1];
      static __shared__ alignas(float4) char third[1];
      extern __shared__ alignas(16) char rest[];
      char* volatile places[] = {first, second, third, rest};
      p[0] = size_t(places[1]) % 64 + size_t(places[2]) % 16 + size_t(places[3]) % 16;
      p[1] = table[1], p[2] = __LINE__;
    }
    """
    build(source, "k").run("k", shared_bytes=16, p=(p := np.ones(3, np.int32)))
    assert p.tolist() == [0, 6, 11]


def test_a_function_whose_result_is_unused_may_lack_its_return(build):
    source = """
    __device__ int store(int* p, int n) { for (int i = 0; i < n; ++i) p[i] = i; }
    __global__ void k(int* p, int n) { store(p, n); p[n] = 7; }
    """
    build(source, "k").run("k", p=(p := np.zeros(4, np.int32)), n=np.int32(3))
    assert p.tolist() == [0, 1, 2, 7]


@pytest.mark.parametrize(
    ("head", "body", "reason"),
    [
        ("#include <mma.h>\nusing namespace nvcuda;", "wmma::fill_fragment(p, 0);", "nvcuda|wmma"),
        ("#include <cub/cub.cuh>", "cub::BlockReduce<int, 32> r;", "'cub'"),
        ("#include <cub/cub.cuh>\nnamespace cub {}", "BlockScan<int, 32> s;", "'BlockScan'"),
        ("", "*p = tex1Dfetch<int>(0, 0);", "tex1Dfetch"),
        ("__global__ void c(int) {}", "c<<<1, 1>>>(1);", r"launch from a kernel \(kernel.cu:2\)"),
        ("", "*p = __vadd4(1, 2);", "__vadd4"),
        ("", "__shared__ int s[12289]; s[*p] = 1; *p = s[p[1]];", "49,156 bytes of static shared"),
        ("__constant__ int c[16385];", "*p = c[*p];", "65,540 bytes of constant"),
    ],
)
def test_what_the_device_cannot_run_is_skipped(build, head, body, reason):
    with pytest.raises(SkippedError, match=reason):
        build(
            f"{head}\n__global__ void k(int* p) {{ {body} }}", "k", symbols=("c",) * ("c[" in head)
        )


def test_a_missing_compiler_is_skipped_with_the_fix(build, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert cpu_info().driver == "no C++ compiler"
    with pytest.raises(SkippedError, match=r"no-such-compiler.*Install g\+\+"):
        build("__global__ void k() {}", "k")


def test_more_memory_than_the_host_has_is_skipped(cpu):
    with pytest.raises(SkippedError, match="out of memory: 'huge'"):
        cpu.allocate(cpu.info.global_bytes + 1, "huge")


def test_streams_fill_copy_and_move_pitched_rows(cpu):
    stream, address = cpu.stream(0), cpu.allocate(24, "rows", margin=256)
    assert address % 256 == 0
    stream.fill(address, b"\1\2", 12)
    stream.upload(address, np.arange(12, dtype=np.uint8).reshape(2, 6)[:, :3], pitch=4)
    stream.copy(address + 8, address, 8)
    stream.download(rows := np.zeros((2, 2), np.uint8), address + 2, pitch=10)
    view = cpu.view(address, (6, 4), np.dtype(np.uint8))
    cpu.free(address)
    assert rows.tolist() == [[2, 2], [6, 7]]
    assert view[2:5].tolist() == [[0, 1, 2, 2], [6, 7, 8, 2], [1, 2, 1, 2]]


@pytest.mark.parametrize("convert", ["__float2int_rd", "__double2int_rz", "__float2uint_rd"])
def test_a_rounded_number_can_index_shared_memory(build, convert):
    source = f"""
    __global__ void k(const float* x, int* counts, int n) {{
      __shared__ int bins[64];
      bins[threadIdx.x] = 0;
      __syncthreads();
      for (int i = threadIdx.x; i < n; i += 64) atomicAdd(&bins[min({convert}(x[i] * 64), 63)], 1);
      __syncthreads();
      counts[threadIdx.x] = bins[threadIdx.x];
    }}"""
    x, counts = np.float32([0.0, 0.5, 0.51, 1e20]), np.zeros(64, np.int32)

    build(source, "k").run("k", block=64, x=x, counts=counts, n=np.int32(x.size))

    assert np.repeat(np.arange(64), counts).tolist() == [0, 32, 32, 63]
