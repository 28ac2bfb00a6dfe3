"""Turns the driver's errors into a run's."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import pycuda.driver as cuda

from runner.records.errors import CrashedError

P = ParamSpec("P")
T = TypeVar("T")


def driver_call(function: Callable[P, T]) -> Callable[P, T]:
    """A kernel's fault surfaces in whichever call comes next, so that call's name is left out."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except cuda.Error as error:
            call, _, cause = str(error).partition(" failed: ")
            if "illegal" in cause or "misaligned" in cause:
                raise CrashedError(f"{cause}. sanitize=true finds the line") from error
            known = "assert" in cause or "launch failure" in cause
            raise CrashedError(cause if known else f"{cause} (in {call})") from error

    return guarded
