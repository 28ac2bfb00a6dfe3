"""`devices`: what this machine can run kernels on."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import astuple

from runner import api
from runner.cli.commands import OK
from runner.cli.output import emit
from runner.report.devices import DEVICE_COLUMNS, devices_lines


def configure(parser: ArgumentParser) -> None:
    pass


def run(arguments: Namespace) -> int:
    devices = api.devices()
    rows = map(astuple, devices)
    emit(arguments.format, DEVICE_COLUMNS, rows, lambda screen: devices_lines(devices, screen))
    return OK
