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


def timed(caches: Path, *arguments: str | Path) -> tuple[float, str]:
    environment = os.environ | {name: str(caches / name) for name in CACHES}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return time.perf_counter() - start, done.stdout


def ours(caches: Path, db: Path, name: str) -> float:
    options = (f"name={name}", "device=cuda", "--format=json", f"--db={db}")
    seconds, output = timed(caches, "-m", "runner", STENCIL / "stencil.yaml", *options)
    rows = json.loads(output)
    assert [row["status"] for row in rows] == ["ok"] * 256
    samples, best = min(row["samples"] for row in rows), min(row["median_ms"] for row in rows)
    print(f"runner, {name}: {seconds:.2f} s, {samples} samples or more, best {best:.4f} ms")
    return seconds


def theirs(caches: Path, *arguments: str) -> float:
    seconds, output = timed(caches, STENCIL / "peer.py", *arguments)
    count, samples, best = output.split()[-3:]
    print(
        f"Kernel Tuner, {' '.join(arguments)}: {seconds:.2f} s for {count}, "
        f"{samples} samples, best {float(best):.4f} ms"
    )
    return seconds


def compare(caches: Path, backend: str, db: Path) -> None:
    cold, warm = ours(caches, db, "nothing-cached"), ours(caches, db, "binaries-cached")
    ratios = {
        "nothing cached, both verifying": theirs(caches, backend, "verify") / cold,
        "binaries cached, both verifying": theirs(caches, backend, "verify") / warm,
        "binaries cached, only we verify": theirs(caches, backend, "trust") / warm,
    }
    for case, ratio in ratios.items():
        print(f"{case}: {ratio:.2f}× as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=BACKENDS, default=BACKENDS[0])
    parser.add_argument("--pilot", nargs="*", choices=BACKENDS)
    parser.add_argument("--db", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.pilot is None:
            return compare(folder, arguments.backend, arguments.db or folder / "sweep.db")
        for backend in arguments.pilot or BACKENDS:
            for checking in ("verify", "trust"):  # with nothing cached, then with the binaries
                theirs(folder / backend, backend, checking, "pilot")
    return None


if __name__ == "__main__":
    main()
