import itertools

import pytest

from runner.records.result import Result

_ORDINARY = dict.fromkeys(Result.__struct_fields__) | {
    "sweep_id": 1,
    "started_at": "2026-01-02T03:04:05Z",
    "workload": "conv2d",
    "variant": "basic",
    "status": "ok",
    "checksum": "122756344698240",
    "timed": "kernel",
    "cache": "cold",
    "samples": 10,
    "device_id": 1,
    "device": "cuda",
    "device_name": "NVIDIA H200",
    "problem_hash": "problem",
}


@pytest.fixture
def result():
    """Makes results with rising ids: `result(variant, median_ms, **other_columns)`."""
    ids = itertools.count(1)

    def make(variant, median_ms, **columns):
        given = {"run_id": next(ids), "variant": variant, "median_ms": median_ms, "params": {}}
        if columns.get("streams"):
            given["timed"] = "end_to_end"
        if columns.get("device") == "cpu":
            given["device_name"] = "Xeon"
        return Result(**_ORDINARY | given | columns)

    return make
