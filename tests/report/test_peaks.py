import pytest
from msgspec.structs import replace

from runner.devices.choice import all_devices
from runner.records.peaks import peaks_of, share_of_peak
from runner.records.result import Summary
from runner.report.summary import sweep_table
from runner.report.table import Screen


def gpu(capability, multiprocessors, clock_mhz, memory_clock_mhz, bus_bits, ratio):
    attributes = {
        "clock_khz": clock_mhz * 1000,
        "memory_clock_khz": memory_clock_mhz * 1000,
        "memory_bus_bits": bus_bits,
        "float32_to_float64_ratio": ratio,
    }
    return replace(
        cpu(), compute_capability=capability, multiprocessors=multiprocessors, attributes=attributes
    )


def cpu():
    return next(device for device in all_devices() if not device.gpu)


H200 = (9.0, 132, 1980, 3201, 6016, 2)
A100 = (8.0, 108, 1410, 1215, 5120, 2)
RTX_4090 = (8.9, 128, 2520, 10501, 384, 64)


@pytest.mark.parametrize(
    ("figures", "published"),
    [(H200, (67000, 33500, 4800)), (A100, (19500, 9700, 1555)), (RTX_4090, (82600, 1290, 1008))],
)
def test_peaks_are_the_published_ones(figures, published):
    peaks = peaks_of(gpu(*figures))
    found = (peaks.float32_gflops, peaks.float64_gflops, peaks.gb_per_s)
    assert found == pytest.approx(published, rel=0.005)


def test_a_cpu_and_a_gpu_that_hides_its_clocks_have_no_peak():
    assert peaks_of(cpu()) is None
    assert peaks_of(replace(gpu(*H200), attributes={})) is None


@pytest.mark.parametrize(
    ("columns", "float64", "share"),
    [
        ({"gflops": 16750, "gb_per_s": 480}, False, 0.25),
        ({"gflops": 16750, "gb_per_s": 480}, True, 0.5),
        ({"gflops": 16750, "gb_per_s": 3600}, True, 0.75),
        ({"gflops": 134000, "gb_per_s": 480, "precision": "tf32"}, False, 2),
        ({"gflops": 16750, "gb_per_s": 48, "streams": 2}, False, None),
        ({}, False, None),
    ],
)
def test_the_share_is_that_of_the_nearer_limit(result, columns, float64, share):
    found = share_of_peak(result("tuned", 1.0, **columns), peaks_of(gpu(*H200)), float64)
    assert found == (share and pytest.approx(share, rel=0.005))


def test_the_table_shows_the_shares_that_are_known(result):
    results = [result("basic", 2.0), result("tuned", 1.0)]
    summary = Summary(sweep_id=1, results=results, peak_shares={2: 0.8351})
    title, _, basic, tuned, *_ = sweep_table(summary, Screen())
    column = slice(title.index("% peak"), title.index("% peak") + len("% peak"))
    assert (basic[column].strip(), tuned[column].strip()) == ("", "83.5")
