import itertools
from types import SimpleNamespace

import pytest

from runner.measure import energy
from runner.records.errors import RefusedError


class Clock:
    """Stands in for the time and for the event that ends the measurement."""

    now = 0.033

    def wait(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(energy, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_power_is_the_slope_through_the_moves_of_a_coarse_counter(clock):
    def counter():
        clock.now += 0.003
        return 5e6 + 300 * (clock.now // 0.1) / 10

    assert energy.mean_watts(counter, clock) == pytest.approx(300, rel=0.01)


def test_a_counter_that_stands_still_is_refused(clock):
    with pytest.raises(RefusedError, match="stood still"):
        energy.mean_watts(itertools.repeat(7.0).__next__, clock)
