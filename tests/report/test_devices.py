from runner.records.device import DeviceInfo
from runner.report.devices import devices_lines
from runner.report.table import Screen

GPU = DeviceInfo(
    device="cuda",
    name="A GPU",
    compute_capability=9.0,
    global_bytes=80 * 2**30,
    constant_bytes=65536,
    shared_bytes_per_block=232448,
    max_threads_per_block=1024,
    max_block=(1024, 1024, 64),
    max_grid=(2147483647, 65535, 65535),
    warp_size=32,
    multiprocessors=132,
    l2_bytes=50 * 2**20,
    driver="13.0",
)


def test_gpus_are_counted_and_each_shows_its_limits():
    lines = [" ".join(line.split()) for line in devices_lines([GPU, GPU], Screen(80))]
    assert lines[0] == "2 GPUs"
    assert set(lines) >= {
        "GPU 1: A GPU",
        "compute capability 9.0",
        "global memory 80 GiB (85899345920 bytes)",
        "constant memory 64 KiB (65536 bytes)",
        "shared memory per block 227 KiB (232448 bytes)",
        "largest block 1024 × 1024 × 64",
        "largest grid 2147483647 × 65535 × 65535",
        "warp size 32",
    }
