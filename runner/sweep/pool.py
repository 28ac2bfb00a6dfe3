"""Where jobs run: on this machine, one worker for each device that the sweep needs."""

import time
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Protocol

from runner.devices.choice import choose
from runner.devices.toolchain import usable_cores
from runner.records.settings import DeviceKind
from runner.records.space import Plan
from runner.sweep.messages import Reply, Setup, Task
from runner.sweep.worker import Worker

TASKS_PER_CORE = 3  # sent ahead, so that every core has something to compile
_LONGEST_WAIT_S = 60.0


class Pool(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks it likes to hold at once."""

    def submit(self, task: Task) -> None: ...

    def wait(self) -> list[Reply]:
        """Blocks until at least one task has ended."""

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, plan: Plan, remark: Callable[[str], None]) -> None:
        self.capacity = TASKS_PER_CORE * usable_cores()
        self._files = plan.files
        self._remark = remark
        self._kinds: dict[str, DeviceKind] = {}
        self._workers: dict[DeviceKind, Worker] = {}
        for wanted in sorted(plan.space.values_of("device", "auto"), key=str):
            self._kinds[str(wanted)], why = choose(str(wanted))
            if why:
                remark(why)

    def submit(self, task: Task) -> None:
        kind = self._kinds[task.job.settings.device]
        if kind not in self._workers:
            self._workers[kind] = Worker(Setup(kind=kind, index=0, files=self._files), self._remark)
        self._workers[kind].submit(task)

    def wait(self) -> list[Reply]:
        workers = self._workers.values()
        while not (replies := [reply for worker in workers for reply in worker.poll()]):
            left_s = min(worker.deadline for worker in workers) - time.monotonic()
            descriptors = [descriptor for worker in workers for descriptor in worker.descriptors]
            wait(descriptors, min(max(left_s, 0), _LONGEST_WAIT_S))
        return replies

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()
