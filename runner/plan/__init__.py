"""Text in, a Space out. Only here are YAML and Hydra known."""

from runner.plan.listing import catalog, config_text
from runner.plan.planner import plan
from runner.plan.request import Request

__all__ = ["Request", "catalog", "config_text", "plan"]
