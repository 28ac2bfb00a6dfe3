import pytest

BLUR = """
    // out[r][i] = x[r][i - 2] + x[r][i + 1] + y[r][i] * gain[0]; y doubles in place.
    __device__ float at(const float* row, int i, int n) {
      return WRAP ? row[(i + n) % n] : i >= 0 && i < n ? row[i] : 0;
    }
    __global__ void blur(int n, const float* x, const float* gain, float* y, float* out) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * n;
      if (i >= n) return;
      out[row + i] = at(x + row, i - 2, n) + at(x + row, i + 1, n) + y[row + i] * gain[0];
      y[row + i] *= 2;
    }
"""
REFERENCE = """
    import numpy as np

    def reference(x, gain, y, wrap):
        padded = np.pad(x, ((0, 0), (2, 1)), "wrap" if wrap else "constant")
        return {"out": padded[:, :-3] + padded[:, 3:] + y * gain[0], "y": 2 * y}
"""
EXPERIMENT = """
    n: 1001
    rows: 3
    before: 2
    after: 1
    wrap: false
    arrays:
      x: {dtype: float32, shape: [rows, n], fill: {integers: [1, 99]}}
      gain: {dtype: float32, shape: [1], fill: {integers: [2, 9]}}
      y: {dtype: float32, shape: [rows, n], fill: {integers: [1, 99]}, role: inout}
      out: {dtype: float32, shape: [rows, n], role: out}
    reference: blur.py:reference
    source: blur.cu
    defines: {WRAP: wrap}
    launches:
      - {name: blur, kernel: blur, grid: [ceil(n/64), rows], block: 64, args: [n, x, gain, y, out]}
"""
SPLIT = '    split: {over: n, halo: [before, after], wrap: "${wrap}"}'


@pytest.fixture
def blur(write):
    write("blur.cu", BLUR)
    write("blur.py", REFERENCE)
    return write("blur.yaml", EXPERIMENT + SPLIT)


def test_chunks_give_the_answer_of_the_whole(sweep, blur, device):
    axes = ("n=5,1001", "rows=1,3", "wrap=false,true", "streams=null,1,3", "chunks=null,7")
    runs = sweep(blur, *axes, f"device={device}", "timing.min_samples=1", "timing.noise=9")

    assert {run.status for run in runs} == {"ok"}, {run.message for run in runs}
    assert len({(run.problem_hash, run.digest) for run in runs}) == 8
    assert {(run.streams, run.timed) for run in runs} == {
        (None, "kernel"),
        (1, "end_to_end"),
        (3, "end_to_end"),
    }


def test_a_halo_that_is_short_on_either_side_is_wrong(sweep, blur, device):
    runs = sweep(blur, "streams=2", "before=1,2", "after=0,1", f"device={device}")

    assert [run.status for run in runs] == ["wrong", "wrong", "wrong", "ok"]


def test_pageable_memory_is_timed_too(sweep, blur, device):
    runs = sweep(blur, "streams=2", "pinned=true,false", f"device={device}")

    assert [run.status for run in runs] == ["ok", "ok"]
    assert runs[0].config_hash != runs[1].config_hash


def test_a_variant_without_a_split_is_one_chunk(sweep, blur, write, device, cli):
    (run,) = sweep(write("whole.yaml", EXPERIMENT), "streams=4", f"device={device}")

    chunks = cli("sql", "SELECT name FROM metrics WHERE name LIKE 'chunk.%.end_ms'", "--format=csv")
    assert run.status == "ok"
    assert chunks.stdout.split() == ["name", "chunk.0.end_ms"]


def test_transfers_steps_and_each_chunks_timeline_are_recorded(sweep, blur, device, cli):
    sweep(blur, "streams=2", "chunks=3", f"device={device}")

    rows = cli("sql", "SELECT name, value FROM metrics", "--format=csv").stdout.split()[1:]
    metrics = {name: float(value) for name, value in (row.split(",") for row in rows)}
    for name in ("transfer.upload", "transfer.compute", "transfer.download", "step.blur"):
        assert metrics[f"{name}_ms"] > 0
    timeline = [
        metrics[f"chunk.2.{phase}_ms"] for phase in ("upload", "compute", "download", "end")
    ]
    assert timeline == sorted(timeline)
