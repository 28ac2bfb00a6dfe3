"""Stalls neither accuse a right job nor acquit one that remembers. The clock is a stand-in."""

from pathlib import Path

import pytest

CLOCK = """
import runner.devices.cpu.device as device

device.world = world = getattr(device, "world", {"ns": 0, "met": {}, "loads": 0, "stalled": 0})
device.perf_counter_ns = lambda: world["ns"]
world["loads"] += 1
mine = []  # the inputs of this instance's launches

def run(x):
    mine.append(key := x.tobytes())
    world["met"][key] = times = world["met"].get(key, 0) + 1
    world["ns"] += 1_000_000 * ms(key, times, list(world["met"]).index(key))
    return 2 * x
"""
NEW_INPUTS_STALL_LIKE_SOME_REPEATS = """
def ms(key, times, number):
    return 9 if 0 < number < 30 and (times == 1 or times == 2 and number % 2) else 1
"""
RESTARTS_STALL_LIKE_SOME_REPEATS = """
def ms(key, times, number):
    restart_stalls = len(mine) == 4 and mine[0] != key and world["loads"] < 30
    repeat_stalls = world["loads"] > 1 and len(mine) > 4 and len(mine) % 3 == 0
    return 9 if number or restart_stalls or repeat_stalls else 1
"""
KEEPS_THE_FIRST_AND_STALLS_ONCE = """
def ms(key, times, number):
    if world["loads"] > 1 and len(mine) > 4 and not world["stalled"]:
        world["stalled"] = 1
        return 9
    return 1 if key == mine[0] and len(mine) > 1 else 9
"""
KEEPS_ALL_AND_STALLS_ON_TWO_REPEATS = """
def ms(key, times, number):
    return 9 if times == 1 or (number and times <= 3 and number < 3) else 1
"""
KEEPS_ALL_AND_STALLS_ON_A_PROBLEM_THAT_IT_KNEW = """
def ms(key, times, number):
    return 1 if not number else 2 if times > 1 else 3 if number == 1 else 9
"""


@pytest.mark.parametrize(
    ("times", "status"),
    [
        (NEW_INPUTS_STALL_LIKE_SOME_REPEATS, "ok"),
        (RESTARTS_STALL_LIKE_SOME_REPEATS, "ok"),
        (KEEPS_THE_FIRST_AND_STALLS_ONCE, "wrong"),
        (KEEPS_ALL_AND_STALLS_ON_TWO_REPEATS, "wrong"),
        (KEEPS_ALL_AND_STALLS_ON_A_PROBLEM_THAT_IT_KNEW, "wrong"),
    ],
    ids=["new_inputs_stall", "restarts_stall", "keeps_the_first", "keeps_all", "knew_it"],
)
def test_stalls_do_not_change_the_verdict(sweep, doubling, times, status):
    (run,) = sweep(doubling(CLOCK + times), "timing.min_samples=1")

    assert run.status == status, run.message
    assert status == "ok" or "it remembers results" in run.message


KEEPS_QUICK_WORK = """
def ms(key, times, number):
    return 0.11 if times == 1 else 0.02
"""
KEEPS_A_PART = """
def ms(key, times, number):
    return 1.5 if times == 1 else 1
"""
WAKES_SLOWLY = """
def reference(x):  # the device is idle while new inputs are made
    world["woke"] = world["ns"]
    return 2 * x
def ms(key, times, number):
    return 1.5 if world["ns"] - world.get("woke", 0) < 4_000_000 else 1
"""
BRANCHES_ARE_LEARNT = """
def ms(key, times, number):
    return max(0.02, 0.15 * 0.85 ** mine.count(key))
"""


@pytest.mark.parametrize(
    ("times", "status"),
    [
        (KEEPS_QUICK_WORK, "wrong"),
        (KEEPS_A_PART, "wrong"),
        (WAKES_SLOWLY, "ok"),
        (BRANCHES_ARE_LEARNT, "ok"),
    ],
    ids=["quick_cache", "partial_cache", "idle_device", "predictor"],
)
def test_a_cache_is_told_from_the_hardware_warming_up(sweep, doubling, times, status):
    (run,) = sweep(doubling(CLOCK + times), "timing.min_samples=40")

    assert run.status == status, run.message
    assert status == "ok" or "it remembers results" in run.message


def test_one_miss_on_a_further_input_is_told(sweep, doubling):
    misses_the_third = """
        met = {}
        def run(x):
            return 2 * x + (met.setdefault(x.tobytes(), len(met)) == 2)
        """

    (run,) = sweep(doubling(misses_the_third))

    assert run.status == "ok"
    assert run.message.startswith("wrong on a further input (seed=")


@pytest.mark.parametrize(
    ("fill", "low", "high"),
    [("{uniform: [-4, 0]}", -2, 0), ("{uniform: [1, 2]}", 1, 2), ("{integers: [0, 9]}", 0, 9)],
)
def test_a_further_input_is_halved_only_within_its_fills_range(sweep, doubling, fill, low, high):
    records_its_range = """
        met = {}
        def run(x):
            met[x.tobytes()] = f"{x.min()} {x.max()}"
            open("range.txt", "w").write(list(met.values())[-1])
            return 2 * x
        """

    (run,) = sweep(doubling(records_its_range), f"arrays.x.fill={fill}")

    assert run.status == "ok"
    assert [round(float(each)) for each in Path("range.txt").read_text().split()] == [low, high]
