"""The device's own clock, with a stand-in for CUPTI."""

import threading
from types import SimpleNamespace

import pytest

from runner.devices.cuda import clock
from runner.records.errors import SkippedError


class Gpu:
    """Takes `set_up_ns` to start each kernel, after the end of the one before."""

    ActivityKind = SimpleNamespace(RUNTIME="runtime", DRIVER="driver")

    def __init__(self):
        self.trace = clock.Trace(self.run_empty)
        self.set_up_ns = 1000
        self.host_ns = self.free_ns = 1
        self.records = []

    def get_timestamp(self):
        self.host_ns += 1
        return self.host_ns

    def activity_flush_all(self, flags):
        self.trace.note(self.records)
        self.records = []

    def launch(self, ns):
        call, start = self.get_timestamp(), self.free_ns + self.set_up_ns
        self.free_ns, thread = start + ns, threading.get_ident() % 2**32
        self.records += [
            SimpleNamespace(kind="driver", correlation_id=call, start=call, thread_id=thread),
            SimpleNamespace(kind="kernel", correlation_id=call, start=start, end=self.free_ns),
        ]

    def run_empty(self, count):
        for index in range(count):
            self.free_ns += 50_000 * (index == 5)  # another process has a turn
            self.launch(600)

    def time_ns(self, *kernels_ns):
        start = self.trace.mark(None)
        for ns in kernels_ns:
            self.launch(ns)
        return round(self.trace.mark(None).ms_since(start) * 1e6)


@pytest.fixture
def gpu(monkeypatch):
    gpu = Gpu()
    monkeypatch.setattr(clock, "_cupti", lambda: gpu)
    return gpu


def test_the_first_kernel_costs_what_later_ones_do(gpu):
    assert gpu.time_ns(2000) == 3000
    assert gpu.time_ns(2000, 2000) == 6000
    assert gpu.time_ns() == 0


def test_the_set_up_is_measured_beside_each_sample(gpu):
    gpu.set_up_ns = 5000  # an idle GPU's clocks are low
    assert gpu.time_ns(2000) == 7000
    gpu.set_up_ns = 900
    assert gpu.time_ns(2000) == 2900


def test_a_trace_that_gets_no_records_gives_no_time(gpu):
    gpu.activity_flush_all = lambda flags: None
    with pytest.raises(SkippedError, match="another profiler"):
        gpu.time_ns(2000)
