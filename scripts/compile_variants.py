"""Compiles every built-in variant for a real GPU architecture, which needs no GPU.

Arguments are overrides for all of them, as in `compiler=nvrtc`.
"""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runner.devices.binary import Unit
from runner.devices.cuda.compiler import compile_for
from runner.measure.units import units_of
from runner.plan import Request, plan
from runner.records.device import DeviceInfo
from runner.records.errors import RunError
from runner.records.files import Files
from runner.records.schedule import schedule_of

VARIANTS = Path(__file__).parents[1] / "conf" / "variant"
ARCHITECTURE = "sm_90"
TIMEOUT_S = 300
H100 = DeviceInfo(
    device="cuda",
    name="NVIDIA H100",
    compute_capability=9.0,
    global_bytes=80 * 2**30,
    constant_bytes=64 * 2**10,
    shared_bytes_per_block=227 * 2**10,
    max_threads_per_block=1024,
    max_block=(1024, 1024, 64),
    max_grid=(2**31 - 1, 65535, 65535),
    warp_size=32,
    multiprocessors=132,
    l2_bytes=50 * 2**20,
    driver="",
)


def compilations(overrides: list[str]) -> Iterator[tuple[str, Unit, Files]]:
    for path in sorted(VARIANTS.glob("*/*.yaml")):
        workload, variant = path.parent.name, path.stem
        planned = plan(Request((f"workload={workload}", f"variant={variant}", *overrides)))
        job = planned.space.job(next(planned.space.points()))
        if job.settings.device != "cpu":
            schedule = schedule_of(job.recipe.program, job.scope(H100))
            for unit in units_of(schedule, job.settings).values():
                yield f"{workload}/{variant}", unit, planned.files


def compiles(name: str, unit: Unit, files: Files) -> bool:
    try:
        binary = compile_for(ARCHITECTURE, unit, files, TIMEOUT_S)
    except RunError as error:
        print(f"{name}: {error.status}: {error}", file=sys.stderr)
        return False
    for kernel, info in binary.kernels.items():
        print(f"{name}: {kernel}, {info.registers} registers, {info.spill_bytes} bytes spilled")
    return True


def main() -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = [pool.submit(compiles, *item) for item in compilations(sys.argv[1:])]
    return 0 if outcomes and all(outcome.result() for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
