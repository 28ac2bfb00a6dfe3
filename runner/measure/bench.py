"""One device, measuring job after job. What the jobs of a problem share stays resident."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import UTC, datetime

from msgspec.structs import replace

from runner.devices.binary import Binary
from runner.devices.interface import Device
from runner.devices.toolchain import usable_cores
from runner.measure.buffers import Memory
from runner.measure.checking import Checker
from runner.measure.compiled import Compiled, Compiler, as_reference, timeout_of
from runner.measure.elements import part_of
from runner.measure.execution import Resident
from runner.measure.inspector import Inspector, compile_inspector
from runner.measure.once import Subject
from runner.measure.problem import Problem, outputs_of, problem_key
from runner.measure.profiler import profile
from runner.measure.sanitizer import sanitize
from runner.measure.trial import Trial, Watch
from runner.measure.workspace import Workspace
from runner.records.errors import CrashedError, RunError, SkippedError, WrongError
from runner.records.files import Files
from runner.records.job import Job
from runner.records.recipe import DType
from runner.records.run import Run
from runner.records.schedule import Schedule

IDLE_S = 0.25  # after this long without work a device is warmed up again


class Bench:
    def __init__(self, device: Device, files: Files, watch: Watch, gpu_index: int = 0) -> None:
        self._gpu_index = gpu_index
        self._device = device
        self._files = files
        self._watch = watch
        self._compiler = Compiler(device, files)
        self._pool = ThreadPoolExecutor(usable_cores())
        self._compiling: set[Future[Compiled]] = set()
        self._inspector_binaries: dict[DType, Future[Binary]] = {}
        self._inspectors: dict[DType, Inspector] = {}
        self._memory = Memory(device)
        self._problem: Problem | None = None
        self._last_run_at = -IDLE_S

    def compile_ahead(self, job: Job) -> Future[Compiled]:
        for name in outputs_of(job):
            self._inspector_binary(job.recipe.program.arrays[name].dtype, job)
        future = self._pool.submit(self._compiler.compile, job)
        self._compiling.add(future)
        future.add_done_callback(self._compiling.discard)
        return future

    def measure(self, job: Job, ahead: Future[Compiled], save: bool = False) -> Run:
        """Raises `CrashedError`, after which the bench is of no more use, `RuledOutError` and
        `RefusedError`. Every other failure is the run's status."""
        started_at, space = datetime.now(UTC), None
        try:
            self._watch("compiling", float("inf"))  # each compilation keeps its own time
            compiled = ahead.result()
            if job.settings.sanitize and self._device.info.gpu:
                sanitize(self._subject(job))
            space = self._workspace(job, compiled)
            self._watch("loading the variant", None)
            trial = Trial(compiled, space, self._watch)
            self._keep_cores_free()
            run = trial.run(started_at, time.monotonic() - self._last_run_at > IDLE_S, save)
            self._last_run_at = time.monotonic()
            if trial.strayed:  # it may have reached the problem's own arrays as well
                self._forget_problem()
            if job.settings.profile and run.samples_ms:
                run = self._profiled(job, run)
        except CrashedError:
            raise
        except (RunError, MemoryError) as error:
            failure = error if isinstance(error, RunError) else SkippedError("out of host memory")
            info = self._device.info
            run = Run(
                status=failure.status, message=str(failure), started_at=started_at, device=info
            )
        if space:
            space.release()
        self._memory.release()
        return run

    def _subject(self, job: Job) -> Subject:
        self._watch("running NVIDIA's tools", float("inf"))  # each keeps its own time
        return Subject(job, self._files, self._gpu_index, timeout_of(job, self._device.info))

    def _profiled(self, job: Job, run: Run) -> Run:
        """A run whose counters cannot be read keeps its time."""
        if not self._device.info.gpu:
            return replace(run, message="not profiled: Nsight Compute needs a GPU")
        try:
            return replace(run, metrics=run.metrics | profile(self._subject(job)))
        except RunError as error:
            return replace(run, message=f"not profiled: {error}")

    def _keep_cores_free(self) -> None:
        if not self._device.info.gpu:  # a compiler would share the cores that are being timed
            self._watch("compiling", float("inf"))
            while self._compiling:
                wait(self._compiling.copy())

    def _workspace(self, job: Job, compiled: Compiled) -> Workspace:
        self._watch("making the inputs and the reference", None)
        for name in outputs_of(job):
            self._inspector(job.recipe.program.arrays[name].dtype, job)
        if not self._problem or self._problem.key != problem_key(job):
            self._forget_problem()
            self._memory.free()
            problem = Problem(job, self._device, self._files)
            try:
                problem.make(job, compiled.whole)
                if (trusted := compiled.trusted) and not problem.expected:
                    space = self._space_for(job, problem, compiled)
                    as_reference(lambda: self._trust(trusted, space))
            except (RunError, MemoryError) as error:
                if not isinstance(error, CrashedError):
                    problem.memory.free()
                raise
            self._problem = problem
        return self._space_for(job, self._problem, compiled)

    def _space_for(self, job: Job, problem: Problem, compiled: Compiled) -> Workspace:
        return Workspace(
            job=job,
            device=self._device,
            files=self._files,
            problem=problem,
            memory=self._memory,
            binaries=compiled.binaries,
            inspector=lambda dtype: self._inspector(dtype, job),
            guarded=not job.settings.sanitize or self._device.info.gpu,
        )

    def _trust(self, schedule: Schedule, space: Workspace) -> None:
        """Runs the reference variant, and keeps its outputs as the expected ones."""
        problem, stream = space.problem, self._device.stream(0)
        space.variant_inputs = problem.variant_inputs(schedule, space.job.settings.seed)
        execution = Resident(schedule, space)
        execution.reset(0)
        self._watch("the reference variant", timeout_of(space.job, self._device.info))
        execution.queue()
        self._device.synchronize()
        self._watch("checking the reference variant", None)
        verdict = Checker(execution, space).check(0)
        if verdict.fault or verdict.checksum == "nan":
            raise WrongError(verdict.fault or "its output has NaN, or elements never written")
        for name in outputs_of(space.job):
            buffer = execution.buffers[name]
            problem.expected[name] = problem.memory.allocate(name, buffer.nbytes)
            stream.copy(problem.expected[name], buffer.address, buffer.nbytes)
        space.release()

    def _forget_problem(self) -> None:
        if self._problem:
            self._problem.memory.free()
        self._problem = None

    def _inspector_binary(self, dtype: DType, job: Job) -> Future[Binary]:
        part, known = part_of(dtype), self._inspector_binaries
        if part not in known or (known[part].done() and known[part].exception()):
            compiler = job.settings.compiler
            known[part] = self._pool.submit(compile_inspector, self._device, part, compiler)
        return known[part]

    def _inspector(self, dtype: DType, job: Job) -> Inspector:
        part = part_of(dtype)
        if part not in self._inspectors:
            binary = self._inspector_binary(part, job).result()
            self._inspectors[part] = Inspector(self._device, part, binary)
        return self._inspectors[part]
