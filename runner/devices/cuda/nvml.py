"""Clocks and throttling, as the driver's management library reports them."""

import contextlib

import pynvml

from runner.devices.interface import Conditions

_THROTTLED = (
    pynvml.nvmlClocksThrottleReasonSwPowerCap
    | pynvml.nvmlClocksThrottleReasonHwSlowdown
    | pynvml.nvmlClocksThrottleReasonSwThermalSlowdown
    | pynvml.nvmlClocksThrottleReasonHwThermalSlowdown
    | pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown
)


class Monitor:
    """Reports nothing where NVML is missing, as in some containers."""

    def __init__(self, pci_bus_id: str) -> None:
        self._handle = None
        with contextlib.suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(pci_bus_id)

    def conditions(self) -> Conditions:
        if (handle := self._handle) is None:
            return Conditions()
        try:
            reasons = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(handle)
            metrics = {
                "gpu.clock_mhz": pynvml.nvmlDeviceGetClockInfo(handle, pynvml.NVML_CLOCK_SM),
                "gpu.memory_clock_mhz": pynvml.nvmlDeviceGetClockInfo(
                    handle, pynvml.NVML_CLOCK_MEM
                ),
            }
        except pynvml.NVMLError:
            return Conditions()
        return Conditions(throttled=bool(reasons & _THROTTLED), metrics=metrics)
