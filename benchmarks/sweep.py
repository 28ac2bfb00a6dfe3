"""Whole-process wall time of one 256-configuration sweep: ours against Kernel Tuner's.

    python benchmarks/sweep.py [--backend CUPY] [--db FILE]
    python benchmarks/sweep.py --pilot          # 16 configurations on each of its back ends

Needs a GPU, `kernel_tuner`, and CuPy or cuda-python for its NVRTC back ends.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STENCIL = Path(__file__).resolve().parent / "stencil"
BACKENDS = ("CUPY", "NVCUDA", "PYCUDA")
CACHES = ("RUNNER_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "PYCUDA_CACHE_DIR")


def timed(caches: Path, *arguments: str | Path, limit_s: float | None = None) -> tuple[float, str]:
    environment = os.environ | {name: str(caches / name) for name in CACHES}
    command, start = [sys.executable, *arguments], time.perf_counter()
    output = subprocess.check_output(command, env=environment, text=True, timeout=limit_s)
    return time.perf_counter() - start, output


def ours(caches: Path, db: Path, name: str) -> float:
    options = (f"name={name}", "device=cuda", "--format=json", f"--db={db}")
    seconds, output = timed(caches, "-m", "runner", STENCIL / "stencil.yaml", *options)
    rows = json.loads(output)
    assert [row["status"] for row in rows] == ["ok"] * 256
    samples, best = min(row["samples"] for row in rows), min(row["median_ms"] for row in rows)
    print(f"runner, {name}: {seconds:.2f} s, {samples} samples or more, best {best:.4f} ms")
    return seconds


def theirs(caches: Path, *arguments: str, limit_s: float | None = None) -> float:
    seconds, output = timed(caches, STENCIL / "peer.py", *arguments, limit_s=limit_s)
    count, samples, best = output.split()[-3:]
    print(
        f"Kernel Tuner, {' '.join(arguments)}: {seconds:.2f} s for {count}, "
        f"{samples} samples, best {float(best):.4f} ms"
    )
    return seconds


def compare(caches: Path, backend: str, db: Path, deadline: float) -> None:
    cold, warm = ours(caches, db, "nothing-cached"), ours(caches, db, "binaries-cached")
    for case, checking, our_s in (
        ("nothing cached, both verifying", "verify", cold),
        ("binaries cached, only we verify", "trust", warm),
        ("binaries cached, both verifying", "verify", warm),
    ):
        left_s = deadline - time.perf_counter()
        try:
            ratio = theirs(caches, backend, checking, limit_s=left_s) / our_s
        except subprocess.TimeoutExpired:
            print(f"{case}: over {left_s / our_s:.2f}× as fast; stopped after {left_s:.1f} s")
            return
        print(f"{case}: {ratio:.2f}× as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=BACKENDS, default=BACKENDS[0])
    parser.add_argument("--pilot", nargs="*", choices=BACKENDS)
    parser.add_argument("--db", type=Path)
    parser.add_argument("--seconds", type=float, default=3600, help="then the peer is stopped")
    arguments = parser.parse_args()
    deadline = time.perf_counter() + arguments.seconds
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.pilot is None:
            return compare(folder, arguments.backend, arguments.db or folder / "sweep.db", deadline)
        for backend in arguments.pilot or BACKENDS:
            for checking in ("verify", "trust"):  # with nothing cached, then with the binaries
                theirs(folder / backend, backend, checking, "pilot")
    return None


if __name__ == "__main__":
    main()
