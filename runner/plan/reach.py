"""What an expression may read, by where it stands."""

import ast
from dataclasses import dataclass

from runner.plan.nodes import Node
from runner.records.device import DeviceInfo
from runner.records.errors import nearest
from runner.records.expressions import Expression

_DEVICE_FIELDS = {*DeviceInfo.__struct_fields__, "gpu"}


@dataclass(frozen=True)
class Reach:
    """What an expression may read beside parameters and derived names."""

    device: bool = False
    indices: frozenset[str] = frozenset()


PROBLEM = Reach()
LAUNCH = Reach(device=True)


def check_device(text: Expression, place: Node, reach: Reach) -> None:
    if not reach.device:
        raise place.refusal(
            f"'{text}' reads the device, but the problem must be the same on every device. "
            "Only launches, require and the shapes of scratch arrays may"
        )
    nodes = list(ast.walk(ast.parse(" ".join(text.split()), mode="eval")))
    fields = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    for name in fields:
        if name not in _DEVICE_FIELDS:
            raise place.refusal(
                f"the device has no field '{name}'. {nearest(name, _DEVICE_FIELDS)}"
            )
    if len(fields) < sum(isinstance(node, ast.Name) and node.id == "device" for node in nodes):
        raise place.refusal("'device' needs a field, as in device.gpu or device.multiprocessors")
