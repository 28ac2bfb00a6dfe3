"""A problem's inputs and expected outputs, made once and kept on the device for all its jobs."""

import time

import numpy as np

from runner.devices.interface import Bytes, Device
from runner.measure.buffers import Memory, fetch
from runner.measure.cases import Loaded, read_case
from runner.measure.elements import HostArray, as_bytes, nbytes_of
from runner.measure.functions import call
from runner.measure.inputs import by_output, conform, fill_array, may_be_halved
from runner.measure.tolerances import Magnitudes, magnitudes_of
from runner.records.errors import OutOfMemoryError, RefusedError, RunError, WrongError
from runner.records.files import Files
from runner.records.job import Job, fingerprint
from runner.records.recipe import Function
from runner.records.schedule import Invoke, Schedule, Tensor

Inputs = dict[str, HostArray]


def problem_key(job: Job) -> str:
    return fingerprint(job.problem_hash, job.recipe.reference)


class Problem:
    def __init__(self, job: Job, device: Device, files: Files) -> None:
        self.key = problem_key(job)
        self.inputs: dict[str, HostArray] = {}
        self.halved: list[str] = []  # the inputs that are half of what their fills gave
        self.initial: dict[str, int] = {}  # each input's untouched copy on the device
        self.expected: dict[str, int] = {}
        self.magnitudes: dict[str, Magnitudes] = {}  # of each expected output
        self.first_magnitudes: dict[str, Magnitudes] = {}  # if this is a second problem
        self.can_fail: dict[Function, bool] = {}  # of each `check`, once it has been tried
        self.checksums: dict[str, str] = {}  # by digest
        self.reference_s = 0.0
        self.memory = Memory(device)
        self._device = device
        self._files = files
        self._answers: dict[str, HostArray] = {}  # until they are uploaded
        self._prepared: dict[Function, tuple[str, dict[str, HostArray]]] = {}
        self._staging: dict[tuple[str, str, bool], Bytes] = {}

    def make(self, job: Job, schedule: Schedule) -> None:
        """Fills the inputs, and finds the expected outputs unless a trusted variant gives them."""
        loaded = self.make_inputs(job, schedule)
        for name in outputs_of(job):
            tensor = schedule.tensors[name]
            if (answer := name if tensor.role == "out" else f"{name}_after") in loaded:
                self._expect(tensor, loaded[answer], f"data={job.data}")
        self.ask_reference(job, schedule)

    def make_inputs(self, job: Job, schedule: Schedule, halve: bool = False) -> Loaded:
        """Returns all that the job's case holds."""
        recipe, scope = job.recipe, job.scope()
        own = [name for name, array in recipe.program.arrays.items() if not array.of_variant]
        self._check_room([schedule.tensors[name] for name in own])
        loaded = read_case(recipe.case, self._files, job.params) if recipe.case else {}
        for name in own:
            tensor, fill = schedule.tensors[name], recipe.program.arrays[name].fill
            if fill:
                seed = job.settings.seed
                self.inputs[name] = fill_array(
                    tensor, fill, scope, seed, self.inputs, self._files, self._device
                )
                if halve and may_be_halved(tensor, fill, scope):
                    self.inputs[name] = conform(self.inputs[name] / 2, tensor, "fill")
                    self.halved.append(name)
            elif name in loaded and tensor.role != "out":
                self.inputs[name] = conform(loaded[name], tensor, f"data={job.data}")
        return loaded

    def upload(self) -> None:
        self.initial = {name: self.memory.store(name, array) for name, array in self.inputs.items()}
        for name in list(self._answers):
            self.store_expected(name, self._answers.pop(name))

    def store_expected(self, name: str, answer: HostArray) -> None:
        if name not in self.magnitudes:
            self.magnitudes[name] = magnitudes_of(answer)
        self.expected[name] = self.memory.store(name, answer)

    def _check_room(self, tensors: list[Tensor]) -> None:
        """Before the host is asked for arrays that the device could never hold."""
        needed = sum(nbytes_of(t) * (1 if t.role == "scratch" else 2) for t in tensors)
        if needed > (available := self._device.info.global_bytes):
            raise OutOfMemoryError(
                f"out of device memory: the arrays and their copies for checking need "
                f"{needed:,} bytes, and the device has {available:,}"
            )

    def ask_reference(self, job: Job, schedule: Schedule) -> None:
        """For the outputs that no file gives."""
        reference, outputs = job.recipe.reference, outputs_of(job)
        if not isinstance(reference, Function) or self._answers.keys() >= set(outputs):
            return
        scope, inputs, started = job.scope(), self.inputs, time.monotonic()
        returned = call(
            reference, self._files, lambda n: inputs[n] if n in inputs else scope[n], self._device
        )
        self.reference_s = time.monotonic() - started
        source = f"{reference.origin}: {reference.name}()"
        for name, answer in by_output(returned, outputs, reference).items():
            if name not in self._answers:
                self._expect(schedule.tensors[name], answer, source)
        missing = [name for name in outputs if name not in self._answers]
        if missing and not job.recipe.check:
            raise RefusedError(f"{source} returned nothing for the output '{missing[0]}'")

    def is_still_the_answer(self, job: Job, schedule: Schedule) -> bool:
        """Whether the reference repeats it, to the last bit."""
        again = Problem(job, self._device, self._files)
        again.inputs = self.inputs
        try:
            again.ask_reference(job, schedule)
        except (RunError, RefusedError):
            return False
        return all(
            np.array_equal(
                as_bytes(new), fetch(self._device, self.expected[name], "uint8", (new.nbytes,))
            )
            for name, new in again._answers.items()
        )

    def _expect(self, tensor: Tensor, answer: object, source: str) -> None:
        """Nothing but NaN, made of ordinary inputs, is a mistake of the reference's."""
        self._answers[tensor.name] = array = conform(answer, tensor, source)
        self.magnitudes[tensor.name] = magnitudes = magnitudes_of(array)
        only_nan = 0 < magnitudes.nans == array.size
        if (
            only_nan
            and self.inputs
            and all(np.isfinite(each).all() for each in self.inputs.values())
        ):
            raise WrongError(
                f"{source} gave only NaN for '{tensor.name}', so no kernel can be checked against "
                "this reference. Mend it, or fill the inputs with values that it can take"
            )

    def variant_inputs(self, schedule: Schedule, seed: int) -> dict[str, HostArray]:
        """The inputs that a variant adds, by fills of its own or by `prepare`."""
        known = dict(self.inputs)
        for name, (array, scope) in schedule.declared.items():
            if array.fill and name not in known:
                tensor = schedule.tensors[name]
                known[name] = fill_array(
                    tensor, array.fill, scope, seed, known, self._files, self._device
                )
        for preparation in schedule.preparations:
            known |= self._prepare(preparation, known)
        for name, tensor in schedule.tensors.items():
            if tensor.role in ("in", "inout") and name not in known:
                raise RefusedError(f"nothing gives the input '{name}': no fill, data or prepare")
        return {name: array for name, array in known.items() if name not in self.inputs}

    def _prepare(self, step: Invoke, known: dict[str, HostArray]) -> dict[str, HostArray]:
        function, key = step.function, fingerprint(step)
        if function in self._prepared and self._prepared[function][0] == key:
            return self._prepared[function][1]
        source = f"{function.origin}: {function.name}()"

        def argument(name: str) -> object:
            if name in step.params:
                return step.params[name]
            tensor = step.tensors[name]
            if tensor.name not in known:
                raise RefusedError(f"{source} asks for '{name}', which is made on the device")
            return known[tensor.name].reshape(tensor.shape or known[tensor.name].shape)

        wanted = [n for n, t in step.tensors.items() if t.role == "in" and t.name not in known]
        made = by_output(call(function, self._files, argument, self._device), wanted, function)
        arrays = {step.tensors[n].name: conform(made[n], step.tensors[n], source) for n in made}
        self._prepared[function] = (key, arrays)
        return arrays

    def staging(self, tensor: Tensor, content: HostArray | None, pinned: bool) -> Bytes:
        """Host memory that the pipeline uploads `content` from, or without one downloads into."""
        key = (tensor.name, "down" if content is None else "up", pinned)
        host = self._staging.get(key)
        if host is None or host.nbytes != nbytes_of(tensor):
            host = self._staging[key] = self._device.host_bytes(nbytes_of(tensor), pinned)
        host[:] = 0xFF if content is None else as_bytes(content)
        return host


def outputs_of(job: Job) -> list[str]:
    arrays = job.recipe.program.arrays
    return [
        n for n, array in arrays.items() if array.role in ("out", "inout") and not array.of_variant
    ]
