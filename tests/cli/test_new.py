import json
import re
from pathlib import Path

import pytest

from runner.cli.main import main


def statuses(done):
    return [run["status"] for run in json.loads(done.stdout)]


def test_a_new_experiment_runs_at_once(cli):
    assert cli("new", "my folder/my-axpy").stdout.count("my folder/my-axpy.") == 3
    done = cli("my folder/my-axpy.yaml", "n=1001", "--format=json")
    assert (done.returncode, statuses(done)) == (0, ["ok"])


def test_a_new_variant_compiles_and_lacks_only_its_body(cli):
    assert cli("new", "mine", "--workload", "conv2d").stdout == "mine.yaml\nmine.cu\n"
    assert statuses(cli("mine.yaml", "preset=small", "--format=json")) == ["wrong"]


def test_nothing_is_written_if_one_file_exists(folder, capsys):
    Path("axpy.cu").write_text("mine")
    assert main(["new", "axpy"]) == 2
    assert "axpy.cu" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"axpy.cu": "mine"}


@pytest.mark.parametrize("name", ["copy", "numpy", "runner"])
def test_the_reference_never_hides_a_python_module(folder, name):
    assert main(["new", name]) == 0
    assert [path.name for path in folder.glob("*.py")] == [f"{name}_reference.py"]


@pytest.mark.parametrize("name", ["", "..", "2d", "a: b", "a\nb"])
def test_a_name_that_no_kernel_can_have_is_refused(folder, name):
    assert main(["new", name]) == 2
    assert not list(folder.iterdir())


def test_a_new_variant_takes_no_parameter_that_only_sets_a_tolerance(folder):
    assert main(["new", "mine", "--workload", "matmul"]) == 0
    assert "args: [a, b, out, m, n, k]\n" in Path("mine.yaml").read_text()


OWN_FILE = """
    #define WIDE
    #ifdef WIDE
    typedef double real;
    #else
    typedef float real;
    #endif
    namespace lab {
    struct Line { real slope, shift; const real* data; };
    template <class T, int BLOCK>
    __global__ void __launch_bounds__(BLOCK) fit(T* __restrict__ in, Line line, float2 range,
                                                 size_t seed, int rows,
                                                 real* total, unsigned out[]) {
      const size_t i = blockIdx.x * BLOCK + threadIdx.x;
      if (i < rows) out[i] = in[i] * line.slope + line.data[i] > range.x, total[i] += 1;
    }
    }
    __global__ void twice(const float* x, float* y, int n) {
      if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] = 2 * x[i];
    }
    void run_twice(float* y, const float* x, int n, cudaStream_t stream = 0) {
      twice<<<(n + 63) / 64, 64, 0, stream>>>(x, y, n);
    }
    int main() { run_twice(0, 0, 0); }
"""


def test_an_experiment_is_written_from_a_kernels_signature(cli, write):
    write("my src/own.cu", OWN_FILE)

    assert main(["new", "exp/fit", "--from", "my src/own.cu", "--kernel", "fit"]) == 0

    text = Path("exp/fit.yaml").read_text()
    assert 'kernel: "lab::fit<float, block>"' in text
    assert "in_: {dtype: float32, shape: [rows], role: in}" in text
    assert "total: {dtype: float64, shape: [rows], role: inout}" in text
    assert "out: {dtype: uint32, shape: [rows], role: out}" in text
    assert "{slope: slope, shift: shift, data: data_}, [range_x, range_y], seed_," in text
    assert statuses(cli("exp/fit.yaml", "rows=100", "--format=json")) == ["unchecked"]


def test_an_experiment_from_a_launcher_lacks_only_its_reference(cli, write):
    write("own.cu", OWN_FILE)
    assert main(["new", "own", "--from", "own.cu", "--host", "run_twice"]) == 0

    yaml, reference = Path("own.yaml"), Path("own.py")
    yaml.write_text(yaml.read_text().replace("# reference:", "reference:"))
    reference.write_text(re.sub("raise .*", "return 2 * x", reference.read_text()))

    assert statuses(cli("own.yaml", "n=100", "--format=json")) == ["ok"]


def test_a_draft_takes_nested_template_arguments_and_a_structs_own_aliases(write):
    write(
        "own.cu",
        "struct Params { using index_t = unsigned; index_t stride; };\n"
        "template <int A, class B> struct Traits {};\n"
        "template <class T, class U> __global__ void k(Params params) {}",
    )
    assert main(["new", "own", "--from", "own.cu", "--kernel", "k<Traits<1, float>, int>"]) == 0

    text = Path("own.yaml").read_text()
    assert '"k<Traits<1, float>, int>"' in text
    assert "{stride: stride}" in text


def test_a_draft_guesses_no_number_for_a_template_argument_that_is_none(write):
    write("own.cu", "enum class Mode { a };\ntemplate <Mode M, int N> __global__ void k() {}")
    assert main(["new", "own", "--from", "own.cu"]) == 0

    text = Path("own.yaml").read_text()
    assert "TODO: M is a Mode" in text
    assert "N: 32" in text
    assert "M: 32" not in text


def test_a_draft_marks_an_optional_argument_and_what_its_reference_should_not_take(write):
    write("own.cu", "void run(float* x, std::optional<int> limit, int blocks) {}")
    assert main(["new", "own", "--from", "own.cu", "--host", "run"]) == 0

    assert "TODO: limit is optional" in Path("own.yaml").read_text()
    assert "TODO: remove the arguments that only tune" in Path("own.py").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "--kernel: lab::fit, twice\n  --host: run_twice"),
        (["--kernel", "twise"], "Did you mean 'twice'"),
        (["--host", "twice"], "'twice' is a kernel"),
        (["absent.cu"], "there is no file 'absent.cu'"),
    ],
)
def test_the_function_to_start_from_must_be_clear(write, capsys, flags, words):
    write("own.cu", OWN_FILE)

    assert main(["new", "own", "--from", "own.cu", *flags]) == 2
    assert words in capsys.readouterr().err
    assert not Path("own.yaml").exists()


LAYERS = """
    #define LAUNCH(kernel, ...) kernel<<<1, 64>>>(__VA_ARGS__)
    template <int NUM_THREADS = 512 / 4>
    __global__ void product(int M, int N, int K, float* A, float* B, float* C) {
      C[threadIdx.x] += A[threadIdx.x] * B[threadIdx.x];
    }
    void product(float* C, float* A, float* B, int M, int N, int K) {
      product<64> <<<1, 64>>>(M, N, K, A, B, C);
    }
    void choose(int version, float* B, float* C, float* A, int M, int N, int K) {
      if (version == 1) product(C, A, (float*)B, M, N, K);
    }
    void by_macro(float* x) { LAUNCH(product<64>, 1, 1, 1, x, x, x); }
    int doubled(int n) { return n << 1; }
    torch::Tensor shade(torch::Tensor image, torch::Tensor weights, torch::Tensor rows) {
      TORCH_CHECK(image.dtype() == torch::kByte && image.size(2) == 3);
      auto grey = torch::empty({image.size(0)}, image.options().dtype(torch::kBFloat16));
      use(reinterpret_cast<const half*>(weights.data_ptr()), rows.data_ptr<int64_t>());
      return grey;
    }
    torch::Tensor sharpen(torch::Tensor image) { return std::move(image); }
    PYBIND11_MODULE(lab, m) { m.def("choose", &choose); m.def("forward", &shade, "Grey"); }
"""


def draft_of(write, *flags):
    assert main(["new", "own", "--from", str(write("own.cu", LAYERS)), *flags]) == 0
    return Path("own.yaml").read_text()


def test_all_functions_that_lead_to_a_launch_are_offered(write, capsys):
    write("own.cu", LAYERS + "__global__ void other() {}")

    assert main(["new", "own", "--from", "own.cu"]) == 2
    assert capsys.readouterr().err.endswith("--host: product, choose, by_macro\n")


@pytest.mark.parametrize(
    ("function", "hint"),
    [
        ("forward", "That is Python's name for 'shade': give the name in C++."),
        ("backward", "Choose from: by_macro, choose, doubled, product, shade, sharpen."),
    ],
)
def test_an_extensions_bindings_lead_to_its_functions(write, capsys, function, hint):
    write("own.cu", LAYERS)

    assert main(["new", "own", "--from", "own.cu", "--host", function]) == 2
    assert capsys.readouterr().err.endswith(f"has no function '{function}'. {hint}\n")


@pytest.mark.parametrize("function", ["product", "choose"])
def test_a_launchers_arrays_get_their_roles_from_its_kernels(write, function):
    text = draft_of(write, "--host", function)

    assert f"host: {function}\n" in text
    assert "A: {dtype: float32, shape: [M, K], role: in}" in text
    assert "B: {dtype: float32, shape: [K, N], role: in}" in text
    assert "C: {dtype: float32, shape: [M, N], role: inout}" in text


def test_a_templates_count_of_threads_follows_the_block(write):
    assert "kernel: product<block>\n    grid: [ceil(M * N / block)]" in draft_of(write)


def test_tensors_get_their_types_from_the_function_that_takes_them(write):
    text = draft_of(write, "--host", "shade")

    assert "image: {dtype: uint8, shape: [n, n, n], role: in}\n" in text
    assert "weights: {dtype: float16, shape: [n, n], role: in}\n" in text
    assert "rows: {dtype: int64," in text
    assert "result: {dtype: bfloat16," in text


@pytest.mark.parametrize(
    ("kind", "value", "second"),
    [
        ("std::vector<torch::Tensor>", "{sums, picks}", "picks"),
        ("std::tuple<at::Tensor, at::Tensor>", "std::make_tuple(sums, std::move(picks))", "picks"),
        ("std::pair<Tensor, Tensor>", "std::pair<Tensor, Tensor>(sums, f(x, 2))", "result2"),
    ],
)
def test_each_returned_tensor_is_an_output(write, kind, value, second):
    body = f"auto sums = torch::empty({{1}}, torch::kFloat64); return {value};"
    write("own.cu", f"{kind} both(torch::Tensor x) {{ {body} }}")

    assert main(["new", "own", "--from", "own.cu", "--host", "both"]) == 0

    outputs = re.findall(r"(\w+): {dtype: (\w+).*role: out", Path("own.yaml").read_text())
    assert outputs == [("sums", "float64"), (second, "float32")]


def test_a_kernel_that_indexes_by_y_gets_a_grid_of_two_dimensions(cli, write):
    write(
        "own.cu",
        """__global__ void k(const float* in, float* out, int rows, int columns) {
          int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
          if (x < columns && y < rows) out[y * columns + x] = in[y * columns + x] + 1;
        }""",
    )
    assert main(["new", "own", "--from", "own.cu"]) == 0
    write("own.py", "def reference(in_): return in_ + 1")
    write("own.yaml", Path("own.yaml").read_text().replace("# reference:", "reference:"))

    assert statuses(cli("own.yaml", "rows=20", "columns=70", "--format=json")) == ["ok"]


def test_a_tensor_that_is_given_and_returned_is_changed_in_place(write):
    text = draft_of(write, "--host", "sharpen")

    assert "image: {dtype: float32, shape: [n, n], role: inout}" in text
    assert "result" not in text


CONSTANTS = """
    #define TILE 16  // threads along an edge
    #define FULL_MASK 0xffffffff
    #define UNUSED 3
    constexpr int WARPS = 4;
    __global__ void fill(unsigned* out, int n) {
      const int first = 0, step = n;
      const int half = 2 * n;
      out[first] = TILE * WARPS * step * half & FULL_MASK;
    }
    void run(unsigned* out, int n) { const int threads = 64; fill<<<1, threads>>>(out, n); }
    int main() { const int n = 1024; run(0, n); }
"""


@pytest.mark.parametrize(
    ("flags", "defines"),
    [([], "TILE: 16, WARPS: 4"), (["--host", "run"], "TILE: 16, WARPS: 4, threads: 64")],
)
def test_a_draft_offers_the_constants_that_its_function_reaches(write, flags, defines):
    write("own.cu", CONSTANTS)

    assert main(["new", "own", "--from", "own.cu", *flags]) == 0
    assert f"# defines: {{{defines}}}\n" in Path("own.yaml").read_text()


def test_a_draft_gives_an_array_of_vectors_room_for_all_their_parts(write):
    write("own.cu", "__global__ void copy(const float4* x, uchar3* y, int n) {}")

    assert main(["new", "own", "--from", "own.cu"]) == 0
    assert "x: {dtype: float32, shape: [n, 4], role: in}" in Path("own.yaml").read_text()
    assert "y: {dtype: uint8, shape: [n, 3], role: out}" in Path("own.yaml").read_text()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_signature_may_be_continued_with_backslashes(folder, ending):
    text = "__global__ void copy(const float* x, \\\n  float* y, \\\n  int n) { y[0] = x[0]; }"
    Path("own.cu").write_bytes(text.replace("\n", ending).encode())

    assert main(["new", "own", "--from", "own.cu"]) == 0
    assert "y: {dtype: float32, shape: [n], role: out}" in Path("own.yaml").read_text()
    assert "args: [x, y, n]" in Path("own.yaml").read_text()


@pytest.mark.parametrize("rows", ["float** rows", "float* rows[2]"])
def test_a_draft_does_not_take_pointers_for_numbers(write, rows):
    write("own.cu", f"__global__ void first({rows}, float* y) {{ y[0] = rows[0][0]; }}")

    assert main(["new", "own", "--from", "own.cu"]) == 0
    assert "# TODO: rows holds pointers" in Path("own.yaml").read_text()
    assert "args: [null, y]" in Path("own.yaml").read_text()


def test_a_pointer_to_rows_is_an_array(write):
    write("own.cu", "__global__ void k(const int (*x)[4], double (*y)[4]) { y[0][0] = x[0][0]; }")

    assert main(["new", "own", "--from", "own.cu"]) == 0
    assert "x: {dtype: int32, shape: [n], role: in}" in Path("own.yaml").read_text()
    assert "y: {dtype: float64, shape: [n], role: out}" in Path("own.yaml").read_text()
