"""Our kernels against NVIDIA's libraries and the hardware's floors, on one GPU and by one method.

python benchmarks/kernels.py --db new.db     # measures (a GPU, PyTorch and CuPy), then prints
python benchmarks/kernels.py                 # prints the ratios in benchmarks/h200.db
"""

import argparse
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import runner

HERE = Path(__file__).resolve().parent
STANDARD = "conv2d,conv1d,conv3d,vecadd,reduce,scan,matmul,spmv,histeq"
PIPELINES = ("streams=3,4", "chunks=16,24,32,48")
SWEEPS = {
    "kernels": [f"workload={STANDARD}", "variant=glob(*)"],
    "dilated": ["experiment=dilated", "preset=large"],
    "masks": ["variant=tuned,cudnn", "mask_width=3,5,7,9", "dtype=float64,float32"],
    "vecadd-peers": ["variants/vecadd_peers.yaml"],
    "reduce-peers": ["variants/reduce_peers.yaml"],
    "scan-peers": ["variants/scan_peers.yaml"],
    "fill": ["variants/conv2d_fill.yaml"],
    "copy": ["variants/histeq_copy.yaml"],
    "pipeline": ["workload=sinsum", "variant=tuned", *PIPELINES],
    "transfers": ["variants/sinsum_transfers.yaml", *PIPELINES],
    "streams": ["workload=sinsum", "variant=basic", "streams=1,2,4,8"],
    "chunks": ["workload=sinsum", "variant=basic", *PIPELINES],
    "ladder": ["experiment=ladder"],
    "ceilings": ["experiment=ceilings"],
}


def _variant(workload: str, variant: str, sweep: str = "kernels", **params: object) -> str:
    conditions = [f"name = '{sweep}'", f"workload = '{workload}'", f"variant = '{variant}'"]
    conditions += [f"json_extract(params, '$.{key}') = {value!r}" for key, value in params.items()]
    return " AND ".join(conditions)


def _pair(workload: str, ours: str, peer: str, sweep: str = "kernels", **params: object) -> tuple:
    title = " ".join([workload, *(f"{key}={value}" for key, value in params.items())])
    return title, *(_variant(workload, variant, sweep, **params) for variant in (ours, peer))


def _against_libraries(workload: str, built_in: str) -> tuple:
    peers = f"({_variant(workload, built_in)}) OR name = '{workload}-peers'"
    return workload, _variant(workload, "tuned"), peers


# A title, then the runs of ours and of the peer: the fastest of each counts.
RATIOS = [
    _pair("conv2d", "tuned", "cudnn"),
    ("conv2d", _variant("conv2d", "tuned"), "name = 'fill'"),
    *(
        _pair("conv2d", "tuned", "cudnn", "masks", dtype=dtype, mask_width=width)
        for dtype in ("float64", "float32")
        for width in (3, 5, 7, 9)
    ),
    _pair("conv1d", "tuned", "cudnn"),
    _pair("conv1d", "fft", "cupy"),
    _pair("dilated", "tuned", "basic", "dilated"),
    _pair("conv3d", "tuned", "cupy"),
    _against_libraries("reduce", "cub"),
    _against_libraries("scan", "cub"),
    _against_libraries("vecadd", "cupy"),
    _pair("matmul", "tuned", "cublas"),
    _pair("spmv", "tuned", "cusparse"),
    _pair("spmv", "staged", "cusparse"),
    ("histeq", _variant("histeq", "tuned"), "name = 'copy'"),
    ("sinsum end to end", "name = 'pipeline'", "name = 'transfers'"),
    (
        "sinsum, streams against one",
        "name IN ('streams', 'chunks')",
        "name = 'streams' AND streams = 1",
    ),
    _pair("convlayer", "tuned", "cudnn", "ladder", layer=1),
    _pair("convlayer", "tuned", "cudnn", "ladder", layer=2),
    _pair("convlayer", "tensor", "cudnn_tf32", "ladder", layer=2),
]


def measure(db: Path, names: list[str]) -> None:
    os.chdir(HERE)  # so that the stored commands name no folder of this machine
    for name in names or SWEEPS:
        runs = runner.sweep([*SWEEPS[name], f"name={name}", "device=cuda"], db=db)
        untimed, throttled = (
            sum(not r.median_ms for r in runs),
            sum(bool(r.throttled) for r in runs),
        )
        print(f"{name}: {len(runs)} runs, {untimed} untimed, {throttled} throttled", flush=True)


def fastest(store: sqlite3.Connection, condition: str) -> tuple[str, float] | None:
    latest = "sweep_id IN (SELECT MAX(sweep_id) FROM sweeps GROUP BY name)"
    return store.execute(
        f"SELECT variant, median_ms FROM results JOIN sweeps USING (sweep_id) "
        f"WHERE ({condition}) AND {latest} AND median_ms IS NOT NULL ORDER BY median_ms LIMIT 1"
    ).fetchone()


def show(db: Path) -> None:
    print("| problem | ours | ms | peer | ms | peer / ours |\n|---|---|---|---|---|---|")
    with closing(sqlite3.connect(f"{db.as_uri()}?mode=ro", uri=True)) as store:
        for title, *conditions in RATIOS:
            ours, peer = (fastest(store, condition) for condition in conditions)
            if ours and peer:
                times = " | ".join(f"`{variant}` | {ms:.4g}" for variant, ms in (ours, peer))
                print(f"| {title} | {times} | {peer[1] / ours[1]:.3g} |")
            else:
                print(f"| {title} | not measured |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", nargs="+", choices=SWEEPS, default=[])
    arguments = parser.parse_args()
    if arguments.db:
        measure(arguments.db, arguments.only)
    show(arguments.db or HERE / "h200.db")
