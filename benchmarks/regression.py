"""How surely `compare --fail-if-slower 2%` tells a slower kernel from noise.

    python benchmarks/regression.py

Each trial runs three sweeps: two of the same source, and one whose kernels do 5% more work. One
kernel is bound by arithmetic and one by memory, and each runs with two block sizes.
"""

import argparse
import contextlib
import io
import statistics
import tempfile
from pathlib import Path

import runner
from runner import api
from runner.records.comparison import Pair

THRESHOLD = 0.02
SOURCE = """
__global__ void arithmetic(int steps, float one, const float* x, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
  for (int step = 0; step < steps / 100 * WORK; ++step) value *= one;
  out[i] = value;
}

__global__ void memory(int vectors, float4* room, const float* x, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = out[i] = x[i];
  for (int at = i; at < vectors / 100 * WORK; at += gridDim.x * blockDim.x)
    room[at] = make_float4(value, value, value, value);
}
"""
EXPERIMENT = """
n: 1048576
steps: 8000
vectors: 60000000
block: 256
presets: {small: {n: 1024, steps: 200, vectors: 100000}}
arrays:
  x: {dtype: float32, shape: [n]}
  out: {dtype: float32, shape: [n], role: out}
reference: work.py:reference
source: work.cu
variants:
  arithmetic:
    launches: [{kernel: arithmetic, grid: n // block, block: block, args: [steps, 1, x, out]}]
  memory:
    arrays: {room: {dtype: float32, shape: [5 * vectors], role: scratch}}
    launches: [{kernel: memory, grid: n // block, block: block, args: [vectors, room, x, out]}]
"""


def sweep(folder: Path, work_percent: int, overrides: list[str]) -> str:
    (folder / "work.cu").write_text(f"#define WORK {work_percent}\n{SOURCE}")
    axes = [folder / "work.yaml", "variant=arithmetic,memory", "block=256,512"]
    with contextlib.redirect_stderr(io.StringIO()) as remarks:
        results = runner.sweep([*axes, *overrides], db=folder / "runs.db")
    if any(result.status != "ok" for result in results):
        raise SystemExit(remarks.getvalue())
    return str(results[0].sweep_id)


def trial(folder: Path, overrides: list[str]) -> tuple[list[Pair], list[Pair]]:
    first, again, slowed = (sweep(folder, percent, overrides) for percent in (100, 100, 105))
    db = str(folder / "runs.db")
    same, slower = (api.compare(first, each, db, THRESHOLD, print) for each in (again, slowed))
    return same.pairs, slower.pairs


def changes(pairs: list[Pair]) -> str:
    return "  ".join(f"{pair.change:+.2%} {pair.verdict:7}" for pair in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("overrides", nargs="*", help="such as device=cpu preset=small")
    arguments = parser.parse_args()
    identical, slowed = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "work.yaml").write_text(EXPERIMENT)
        (folder / "work.py").write_text("def reference(x):\n    return x\n")
        for _ in range(arguments.trials):
            same, slower = trial(folder, arguments.overrides)
            print(f"identical: {changes(same)}  slowed: {changes(slower)}", flush=True)
            identical.append(same)
            slowed.append(slower)
    times = ", ".join(f"{p.before.variant} {p.before.median_ms:.3f} ms" for p in identical[0])
    alarms = sum(any(pair.verdict == "slower" for pair in pairs) for pairs in identical)
    caught = sum(all(pair.verdict == "slower" for pair in pairs) for pairs in slowed)
    drift = max(abs(pair.change) for pairs in identical for pair in pairs)
    slowdown = statistics.median(pair.change for pairs in slowed for pair in pairs)
    print(f"{identical[0][0].before.device_name}: {times}")
    runs = {r.run_id: r for pairs in identical + slowed for p in pairs for r in (p.before, p.after)}
    print(f"throttled: {sum(bool(run.throttled) for run in runs.values())} of {len(runs)} runs")
    print(f"identical: {alarms} alarms in {len(identical)} pairs; largest change {drift:.2%}")
    print(f"slowed: every kernel caught in {caught} of {len(slowed)}; median {slowdown:+.2%}")


if __name__ == "__main__":
    main()
