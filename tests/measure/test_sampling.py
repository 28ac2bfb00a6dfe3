"""The sampler's decisions, on a stand-in for a device and a job."""

import contextlib
import itertools
from types import SimpleNamespace

from runner.measure.sampling import Sampler
from runner.records.settings import Settings


class StandIn:
    def __init__(self, times_ms, gate_holds=True):
        self.times_ms = iter(times_ms)
        self.gate_holds = gate_holds
        self.log = []
        self.stalled = False

    def stream(self, index):
        return self

    def reset(self, mark):
        self.log.append("reset")

    def flush_cache(self):
        self.log.append("flush")

    @contextlib.contextmanager
    def gate(self):
        self.stalled = not self.gate_holds
        yield

    def queue(self):
        self.log.append("launch")
        return SimpleNamespace(ms=next(self.times_ms))

    def synchronize(self):
        pass

    def gate_stalled(self):
        stalled, self.stalled = self.stalled, False
        return stalled


def sample(stand_in, idle=False, **settings):
    sampler = Sampler(stand_in, stand_in, Settings(budget_s=100, **settings), lambda ms: None)
    return [taken.ms for taken in sampler.sample(1.0, idle)], sampler


def test_the_first_job_is_not_timed_before_the_device_is_warm():
    cold_start = itertools.chain([2.0, 2.0], itertools.repeat(1.0))

    assert sample(StandIn(cold_start), idle=True)[0] == [1.0] * 10


def test_each_sample_follows_a_reset_and_a_flush_unless_the_cache_is_warm():
    cold, warm = StandIn(itertools.repeat(1.0)), StandIn(itertools.repeat(1.0))
    sample(cold)
    sample(warm, cache="warm")

    assert cold.log == ["reset", "flush", "launch"] * 11
    assert warm.log == ["reset", "launch"] * 11


def test_noise_brings_more_samples_until_it_levels_off():
    assert len(sample(StandIn(itertools.cycle([1.0, 1.1])))[0]) == 20


def test_slow_kernels_get_fewer_samples():
    assert len(sample(StandIn(itertools.repeat(5000.0)))[0]) == 3


def test_work_that_stalls_the_gate_is_timed_without_it():
    times, sampler = sample(StandIn([100.0, 100.0, *[1.0] * 11], gate_holds=False))

    assert (times, sampler.gated) == ([1.0] * 10, False)
